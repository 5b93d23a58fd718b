"""What the line-by-line parsers have in common."""

import re

from reviewtop.model.text import clean
from reviewtop.model.verdict import Ref

EXCERPT_WIDTH = 300
# Patterns are matched against the start of a line only, which keeps every parser linear.
HEAD_WIDTH = 400

_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;:]{0,64}m|\[0?K|\(B)")


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` would also break at U+2028 and form feeds."""
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    return text.split("\n")


def markdown_lines(text: str) -> list[str]:
    """Without the colour codes that come with text pasted from a terminal, and would hide an entry."""
    return split_lines(_COLOUR_CODE.sub("", text) if "\x1b" in text else text)


def excerpt(line: str) -> str:
    return clean(line[:EXCERPT_WIDTH].rstrip())


def ref_to(file: str, lines: list[str], first: int, end: int | None = None) -> Ref:
    """A reference to `lines[first:end]`, less its trailing blank lines."""
    while end is not None and end > first + 1 and not lines[end - 1].strip():
        end -= 1
    return Ref(file, first + 1, excerpt(lines[first]), end)
