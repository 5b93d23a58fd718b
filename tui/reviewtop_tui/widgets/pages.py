"""Long texts: wrapped so that a line stays under its own indent, and drawn a page at a time."""

import re
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.css.styles import RulesMap
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual

from reviewtop_tui.widgets.lines import painted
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


class Pages(ScrollView, can_focus=True):
    DEFAULT_CSS = "Pages { height: 1fr; overflow: hidden auto; text-wrap: nowrap; margin-left: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("space", "page_down"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.content = Content()
        self._lines: list[Content] = []

    def show(self, content: Content) -> None:
        self.content = content
        self.on_resize()
        self.scroll_home(animate=False, immediate=True)

    def on_resize(self) -> None:
        self._lines = wrapped(self.content, max(10, self.size.width - 2))
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        line = self._lines[y + self.scroll_offset.y :][:1]
        return painted(
            self, line[0] if line else Content(), self.scrollable_content_region.width, self.visual_style
        )
