"""Markdown in which agents' words stay inert."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from reviewtop.model.text import one_line
from reviewtop.report.text import Section

# A code span that stands by itself, or else any word.
_PIECE = re.compile(r"(?<!\S)(\(?`[^`]+`[.,;:)]*)(?!\S)|\S+")
# Forges make mentions, references, links and emoji of these even when they are escaped.
_LIVE = re.compile(r"@\w|[#!]\d|://|www\.|\bGH-\d|:[a-z_+][\w+-]*:|(?<!\w):[\w-]+:", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\`*\[\]<~|&$#]|(?<![^\W_])_|_(?![^\W_])")
_OPENS_A_BLOCK = re.compile(r"^(\d*)((?<!\d)[-+=>]|(?<=\d)[.)](?= |$))")


def inert(text: str) -> str:
    """It reads as written, on one line, and cannot become a link, an image, HTML, a mention or a block."""
    escaped = _PIECE.sub(_inert_piece, one_line(text, 2000))
    return _OPENS_A_BLOCK.sub(r"\1\\\2", escaped)


def _inert_piece(piece: re.Match[str]) -> str:
    if piece[1]:
        return piece[1]
    return code(piece[0]) if _LIVE.search(piece[0]) else _SPECIAL.sub(r"\\\g<0>", piece[0])


def code(word: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}" if "`" in word else f"`{word}`"


def section_lines(section: Section) -> Iterator[str]:
    yield f"\n{'#' * (section.level + 1)} {inert(section.title)}\n"
    for line, following in zip_longest(section.lines, section.lines[1:]):
        bullet = "  " * (line.depth - 1) + "- " if line.depth else ""
        parts = (
            line.lead and f"**{inert(line.lead)}**",
            inert(line.text),
            f"({code(line.ref.label)})" if line.ref else "",
        )
        yield bullet + " ".join(filter(None, parts)) + ("\n" if following and not line.depth else "")
