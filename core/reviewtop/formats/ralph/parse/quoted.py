"""Which lines of a review file are quoted or commented out, though its fences are often left open."""

import re
from collections.abc import Callable, Iterator

_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
PAST = re.compile(r"\b(?:previous|prior|earlier|original|old|former|superseded|anterior)\b", re.IGNORECASE)


def fences(lines: list[str], starts_entry: Callable[[int], bool]) -> dict[int, int]:
    """From each opening line to its closing one. One stray fence would turn all the later ones inside out,
    so if any is left open, none reaches past the start of an entry."""
    marks = {
        n: mark
        for n, line in enumerate(lines)
        if ("```" in line or "~~~" in line) and (mark := _FENCE.match(line[:200]))
    }
    pairs = list(_paired(marks, set()))
    if any(end is None for _, end in pairs):
        pairs = list(_paired(marks, set(filter(starts_entry, range(len(lines))))))
    return {start: end for start, end in pairs if end}


def _paired(marks: dict[int, re.Match[str]], barriers: set[int]) -> Iterator[tuple[int, int | None]]:
    opened: int | None = None
    for index in sorted({*marks, *barriers}):
        mark = marks.get(index)
        if opened is None:
            opened = index if mark else None
        elif not mark or mark[1].startswith(marks[opened][1]):
            closes = mark and not mark[2].strip()
            yield opened, index if closes else None
            opened = index if mark and not closes else None
    if opened is not None:
        yield opened, None


def set_aside(lines: list[str]) -> dict[int, int]:
    """Likewise for comments, and for folded sections that say they hold an earlier review."""
    spans: dict[int, int] = {}
    opened, closer = 0, ""
    for index, line in enumerate(lines):
        if line.startswith("<!--"):
            opened, closer = index, "-->"
        elif line.startswith("<details") and PAST.search(" ".join(lines[index : index + 2])[:400]):
            opened, closer = index, "</details>"
        if closer and closer in line:
            spans[opened], closer = index, ""
    return spans
