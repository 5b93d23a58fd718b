"""A list that draws only its visible rows, so that a hundred thousand cost what ten do."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from reviewtop_tui import keys
from reviewtop_tui.widgets.lines import painted, same
from reviewtop_tui.widgets.style import ACCENT

Row = TypeVar("Row")


class RowList(ScrollView, Generic[Row], can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = """
    RowList {
        overflow: hidden auto;
        text-wrap: nowrap;
        text-overflow: ellipsis;

        & > .row--cursor { background: $foreground 7%; }
        &:focus > .row--cursor { background: $primary 22%; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("list")
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row--cursor"}
    ALLOW_SELECT = False
    rows_below: ClassVar[int] = 0  # kept in view under the cursor

    class Moved(Message):
        """The user moved the cursor."""

    def __init__(
        self,
        draw: Callable[[Row, int], Content],
        selectable: Callable[[Row], bool] = lambda row: True,
        id: str | None = None,
        always_marked: bool = True,
    ) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._painted: dict[int, tuple[Content, bool]] = {}
        self._draw, self._selectable, self._always_marked = draw, selectable, always_marked

    @property
    def current(self) -> Row | None:
        row = self.rows[self.cursor] if self.cursor < len(self.rows) else None
        return row if row is not None and self._selectable(row) else None

    @property
    def shows_last_row(self) -> bool:
        return self.scroll_target_y >= self.max_scroll_y

    def show(self, rows: Sequence[Row], cursor: int | None = None) -> None:
        """With no `cursor`, neither it nor the scroll position moves."""
        self.rows = rows
        self.virtual_size = Size(0, len(rows))
        self.cursor = self._nearest(self.cursor if cursor is None else cursor, 1)
        if cursor is not None:
            self.reveal()
        self._repaint()

    def reveal(self) -> None:
        height = self.scrollable_content_region.height
        if height:
            heading = self.cursor > 0 and not self._selectable(self.rows[self.cursor - 1])
            below = min(self.rows_below, height // 2)
            top = max(min(round(self.scroll_y), self.cursor - heading), self.cursor + below - height + 1)
            self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        line, marked = self._painted[y] = self._line(y)
        style = self.get_visual_style("row--cursor") if marked else self.visual_style
        return painted(self, line, width, style)

    def _line(self, y: int) -> tuple[Content, bool]:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= len(self.rows) or width < 5:
            return Content(), False
        row = self.rows[index]
        marked = index == self.cursor and self._selectable(row) and (self._always_marked or self.has_focus)
        drawn = self._draw(row, width - 3).truncate(width - 3, ellipsis=True)
        return Content.assemble(("▌ " if marked else "  ", ACCENT), drawn), marked

    def _repaint(self) -> None:
        for y in range(self.size.height):
            if y not in self._painted or not same(self._painted[y][0], self._line(y)[0]):
                self.refresh(Region(0, y, self.size.width, 1))

    def on_resize(self) -> None:
        self.reveal()

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._go(offset.y + self.scroll_offset.y, -1)

    def action_move(self, step: int) -> None:
        self._go(self.cursor + step, step)

    def action_page(self, direction: int) -> None:
        self._go(self.cursor + direction * max(1, self.scrollable_content_region.height - 1), direction)

    def action_edge(self, direction: int) -> None:
        self._go(direction * len(self.rows), direction)

    def _go(self, index: int, direction: int) -> None:
        self.cursor = self._nearest(index, direction)
        self.reveal()
        self._repaint()
        self.post_message(self.Moved())

    def _nearest(self, index: int, direction: int) -> int:
        index = max(0, min(index, len(self.rows) - 1))
        for step in (direction, -direction):
            for candidate in range(index, len(self.rows) if step > 0 else -1, step):
                if candidate < len(self.rows) and self._selectable(self.rows[candidate]):
                    return candidate
        return index
