"""A long text, of which only the lines in view are drawn."""

from typing import ClassVar

from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from reviewtop_tui import keys
from reviewtop_tui.widgets.cells import Page, laid_out
from reviewtop_tui.widgets.lines import painted
from reviewtop_tui.widgets.remeasured import Remeasured

_MARGINS = 3  # one on the left; one and the scroll bar on the right


class Pages(ScrollView, Remeasured, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = "Pages { height: 1fr; overflow: hidden auto; text-wrap: nowrap; }"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("list")

    class LaidOut(Message):
        """Whether it overflows may have changed."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.page: Page = ()
        self._lines: list[Content] = []
        self._width = 0

    def show(self, page: Page, from_the_top: bool = True) -> None:
        self.page, self._width = page, 0
        self.on_resize()
        if from_the_top:
            self.scroll_home(animate=False, immediate=True)

    def on_resize(self) -> None:
        if self.size.width != self._width:
            self._width = self.size.width
            self._lines = laid_out(self.page, max(10, self._width - _MARGINS))
            self.virtual_size = Size(0, len(self._lines))
            self.refresh()
        self.post_message(self.LaidOut())

    @property
    def overflows(self) -> bool:
        return len(self._lines) > self.size.height

    def render_line(self, y: int) -> Strip:
        line = self._lines[y + self.scroll_offset.y :][:1]
        shown = Content.assemble(" ", *line)
        return painted(self, shown, self.scrollable_content_region.width, self.visual_style)

    def action_move(self, step: int) -> None:
        self.scroll_relative(y=step, animate=False, immediate=True)

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 2))

    def action_edge(self, direction: int) -> None:
        self.action_move(direction * len(self._lines))
