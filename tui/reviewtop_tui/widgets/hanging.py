"""Wraps text so that a long line stays under its own indent, or beside its line number."""

import re

from textual.content import Content
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual

from reviewtop_tui.widgets.style import muted

_MARGIN = re.compile(r" *(?:\d+ (?P<rule>[┃│]) |• )?")
_NARROWEST = 12


class Hanging(Visual):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._by_width: dict[int, Content] = {}

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        return self._wrapped(width).render_strips(width, height, style, options)

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return self._wrapped(width).get_height(rules, width)

    def _wrapped(self, width: int) -> Content:
        if width not in self._by_width:
            self._by_width[width] = Content("\n").join(wrapped(self._content, width))
        return self._by_width[width]


def wrapped(content: Content, width: int) -> list[Content]:
    return [part for line in content.split(allow_blank=True) for part in _hang(line, width)]


def _hang(line: Content, width: int) -> list[Content]:
    margin = _MARGIN.match(line.plain)
    if not margin or line.cell_length <= width:
        return [line]
    if not 0 < (indent := margin.end()) <= width - _NARROWEST:
        return list(line.wrap(max(1, width)))
    first, *rest = line[indent:].wrap(width - indent) or [Content()]
    hang = muted((f"{margin['rule']} " if margin["rule"] else "").rjust(indent))
    return [line[:indent] + first, *(hang + part for part in rest)]
