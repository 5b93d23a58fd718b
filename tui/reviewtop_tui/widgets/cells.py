"""A row or paragraph in three parts, so that it can be cut to one line or wrapped under itself."""

import re
from collections.abc import Sequence

from msgspec import Struct
from textual.content import Content

from reviewtop_tui.widgets.style import CODE, Part, column, muted, text

# Code also ends where its line was cut short.
_CODE = re.compile(r"(?<!`)(`{1,2})([^`\n]+)(?:\1(?!`)|(?<=…)$)")
_INDENT = re.compile(r" *(?:[•*-] |\d{1,2}\. )?")
_LEAST_BODY = 12  # the tail gives way below this, and where it would be the longer
_NARROWEST = 8


def with_code(content: Content) -> Content:
    """What stands between backticks is coloured instead."""
    if "`" not in content.plain:
        return content
    parts, done = [], 0
    for code in _CODE.finditer(content.plain):
        parts += [content[done : code.start()], content[code.start(2) : code.end(2)].stylize_before(CODE)]
        done = code.end()
    return text(*parts, content[done:])


class Cells(Struct, frozen=True):
    """`lead` is a margin, `body` takes the room that is left, and `tail` keeps to the far end."""

    lead: Part
    body: Part
    tail: Part = ""
    hang: Part | None = None  # the margin of the later lines, if it is not blank
    verbatim: bool = False  # a file's own text, whose backticks stay
    is_cut: bool = False  # to one line, wherever it is shown

    @property
    def plain(self) -> str:
        return f"{text(self.lead).plain}{text(self.body).plain}  {text(self.tail).plain}".rstrip()

    def line(self, width: int) -> Content:
        lead, body, tail, room = self._fitted(width)
        if "\n" in body.plain:
            body = Content(" ").join(body.split())
        return text(lead, column(body, room), tail) if tail else text(lead, body)

    def lines(self, width: int, most: int | None = None) -> list[Content]:
        lead, body, tail, room = self._fitted(width)
        if room < _NARROWEST or self.is_cut:
            return [self.line(width).truncate(width, ellipsis=True)]
        lines = [part for line in body.split(allow_blank=True) for part in _wrapped(line, room)] or [body]
        if tail and len(lines) > 1:  # the later lines run on under the tail
            room += tail.cell_length
            rest = body[len(body.plain) - len(body.plain[len(lines[0]) :].lstrip()) :]
            lines[1:] = [part for line in rest.split() for part in _wrapped(line, room)]
        if most and len(lines) > most:
            lines[most - 1 :] = [lines[most - 1].rstrip().truncate(room - 1) + muted("…")]
        hang = " " * lead.cell_length if self.hang is None else self.hang
        first = (
            text(column(text(lead, lines[0]), width - tail.cell_length), tail)
            if tail
            else text(lead, lines[0])
        )
        return [first, *(text(hang, line) for line in lines[1:])]

    def _fitted(self, width: int) -> tuple[Content, Content, Content, int]:
        lead, body, tail = text(self.lead), text(self.body), text(self.tail)
        body, room = body if self.verbatim else with_code(body), width - lead.cell_length
        beside = room - tail.cell_length - 2
        if tail and beside >= min(body.cell_length, max(_LEAST_BODY, tail.cell_length)):
            return lead, body, text("  ", tail), beside
        return lead, body, Content(), room


Line = Part | Cells
Page = Sequence[Line]


def cells(line: Line) -> Cells:
    return line if isinstance(line, Cells) else Cells("", line)


def verbatim(part: Part) -> Cells:
    return Cells("", part, verbatim=True)


def labelled(label: str, value: Part, width: int) -> Cells:
    return Cells(muted(f"{label:<{width}}  "), value)


def laid_out(page: Page, width: int) -> list[Content]:
    return [part for line in page for part in cells(line).lines(width)]


def as_text(page: Page) -> str:
    return "\n".join(cells(line).plain for line in page)


def _wrapped(line: Content, width: int) -> list[Content]:
    """An indented line, or an item of a list, goes on under its own start."""
    if line.cell_length <= width:
        return [line]
    margin = _INDENT.match(line.plain)
    indent = margin.end() if margin and margin.end() <= width // 2 else 0
    first, *rest = [part.rstrip() for part in line[indent:].wrap(width - indent)] or [Content()]
    return [line[:indent] + first, *(text(" " * indent, part) for part in rest)]
