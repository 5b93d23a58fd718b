"""A list that draws only its visible rows, so that a hundred thousand cost what ten do.

Each row is cut to one line, but for the selected one, which is wrapped.
"""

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
from reviewtop_tui.widgets.cells import Line, cells
from reviewtop_tui.widgets.lines import painted, same
from reviewtop_tui.widgets.remeasured import Remeasured
from reviewtop_tui.widgets.style import ACCENT

Row = TypeVar("Row")

_MOST_LINES = 4
_MARGINS = 3  # the cursor's bar and a space; a space on the right


class RowList(ScrollView, Remeasured, Generic[Row], can_focus=True, inherit_bindings=False):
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
    rows_below = 0  # kept in view under the cursor

    class Moved(Message):
        """The user moved the cursor."""

    def __init__(
        self,
        draw: Callable[[Row, int], Line],
        selectable: Callable[[Row], bool] = lambda row: True,
        id: str | None = None,
        always_marked: bool = True,
    ) -> None:
        super().__init__(id=id)
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._extra = 0  # the lines that the selected row takes beyond its first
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
        self.cursor = self._nearest(self.cursor if cursor is None else cursor, 1)
        self._measure()
        if cursor is not None:
            self.reveal()
        self._repaint()

    def reveal(self) -> None:
        height = self.scrollable_content_region.height
        if height:
            heading = self.cursor > 0 and not self._selectable(self.rows[self.cursor - 1])
            below = max(self._extra, min(self.rows_below, height // 2))
            top = max(min(round(self.scroll_y), self.cursor - heading), self.cursor + below - height + 1)
            self.scroll_to(y=top, animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        line, marked = self._painted[y] = self._line(y)
        style = self.get_visual_style("row--cursor") if marked else self.visual_style
        return painted(self, line, width, style)

    def wrapped(self, row: Row) -> list[Content]:
        """As it is drawn when it is selected."""
        return cells(self._draw(row, self._room)).lines(self._room, self._most_lines)

    @property
    def _most_lines(self) -> int:
        return max(1, min(_MOST_LINES, self.size.height - 1))

    @property
    def _room(self) -> int:
        # A scroll bar that only the wrapping brings takes the margin, so that it changes no wrapping.
        return self.size.width - _MARGINS - (len(self.rows) > self.size.height)

    @property
    def _marked(self) -> Row | None:
        return self.current if self._always_marked or self.has_focus else None

    def _measure(self) -> bool:
        """Whether the selected row's height has changed."""
        row, before = self._marked, self._extra
        self._extra = len(self.wrapped(row)) - 1 if row is not None and self._room > 1 else 0
        self.virtual_size = Size(0, len(self.rows) + max(self._extra, self._spare()))
        return self._extra != before

    def _spare(self) -> int:
        """Lines that it keeps free, so that its height holds still as the cursor moves."""
        return 0

    def _row_at(self, y: int) -> tuple[int, int]:
        """Its index, and which of its lines that is."""
        line = y + self.scroll_offset.y
        part = max(0, min(line - self.cursor, self._extra))
        return line - part, part if line - part == self.cursor else 0

    def _line(self, y: int) -> tuple[Content, bool]:
        (index, part), room = self._row_at(y), self._room
        if index >= len(self.rows) or room < 2:
            return Content(), False
        row, marked = self.rows[index], index == self.cursor and self._marked is not None
        if marked and self._extra:
            drawn = Content.assemble(*self.wrapped(row)[part : part + 1])
        else:
            drawn = cells(self._draw(row, room)).line(room)
        return Content.assemble(
            ("▌ " if marked else "  ", ACCENT), drawn.truncate(room, ellipsis=True)
        ), marked

    def _repaint(self) -> None:
        for y in range(self.size.height):
            if y not in self._painted or not same(self._painted[y][0], self._line(y)[0]):
                self.refresh(Region(0, y, self.size.width, 1))

    def on_resize(self) -> None:
        if self._measure():
            self.refresh()
        self.reveal()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        if self._measure():
            self.reveal()
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._go(self._row_at(offset.y)[0], -1)

    def action_move(self, step: int) -> None:
        self._go(self.cursor + step, step)

    def action_page(self, direction: int) -> None:
        self._go(self.cursor + direction * max(1, self.scrollable_content_region.height - 1), direction)

    def action_edge(self, direction: int) -> None:
        self._go(direction * len(self.rows), direction)

    def _go(self, index: int, direction: int) -> None:
        self.cursor = self._nearest(index, direction)
        self._measure()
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
