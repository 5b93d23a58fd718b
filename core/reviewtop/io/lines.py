"""A file as numbered lines: for the parsers, and for showing the source behind a reference."""

import re
from collections.abc import Mapping

from msgspec import Struct

from reviewtop.io.files import Unreadable, decode, read_bytes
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


_LONGEST_LINE = 4000
_MOST_LINES = 2000


class SourceLine(Struct, frozen=True):
    number: int
    text: str
    cited: bool


class Excerpt(Struct, frozen=True):
    ref: Ref
    lines: tuple[SourceLine, ...]
    note: str = ""


class SourceFiles:
    """Reads each file once: from disk or, in replay, from `past_contents`."""

    def __init__(self, past_contents: Mapping[str, bytes] | None = None) -> None:
        self._past = past_contents
        self._lines: dict[str, list[str]] = {}

    def excerpt(self, ref: Ref, context: int = 1) -> Excerpt:
        """If the line is no longer what it was when the reference was made, the excerpt taken then stands
        in for it."""
        if not ref.line:
            return Excerpt(ref, ())
        lines, opening = self.lines(ref.file), ref.excerpt.strip().rstrip("…")[:100]
        if ref.line > len(lines) or opening not in clean(lines[ref.line - 1][:_LONGEST_LINE]):
            note = "as read then; the file has changed since" if self._past is None else "as read then"
            return Excerpt(ref, (SourceLine(ref.line, ref.excerpt, True),), note)
        last = min(ref.last_line or ref.line, ref.line + _MOST_LINES, len(lines))
        shown = [
            SourceLine(number, clean(lines[number - 1][:_LONGEST_LINE]).rstrip(), number >= ref.line)
            for number in range(max(1, ref.line - context), last + 1)
            if number >= ref.line or lines[number - 1].strip()
        ]
        return Excerpt(
            ref, tuple(shown), f"the first {_MOST_LINES:,} lines" if last - ref.line >= _MOST_LINES else ""
        )

    def body(self, ref: Ref) -> str:
        """A record's text below its first line."""
        return "\n".join(line.text for line in self.excerpt(ref, context=0).lines[1:])

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            try:
                data = read_bytes(file) if self._past is None else self._past.get(file)
            except Unreadable:
                data = None
            self._lines[file] = (markdown_lines if file.endswith(".md") else split_lines)(decode(data or b""))
        return self._lines[file]
