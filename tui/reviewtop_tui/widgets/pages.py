"""A long text, wrapped, of which only the visible page is drawn."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from reviewtop_tui.widgets.hanging import wrapped
from reviewtop_tui.widgets.lines import painted


class Pages(ScrollView, can_focus=True):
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
