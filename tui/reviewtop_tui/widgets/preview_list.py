"""A list, and beside it all about the selected row. On a narrow terminal the preview goes underneath."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from reviewtop_tui.background import in_background
from reviewtop_tui.widgets.cells import Line, Page, with_code
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.rows import RowList

Row = TypeVar("Row")

_SIDE_BY_SIDE = 100
_WIDEST_LIST = 96
_BORDERS = 2


class PreviewList(Widget, Generic[Row]):
    DEFAULT_CSS = """
    PreviewList {
        height: 1fr;
        layout: horizontal;

        & > #items, & > #preview {
            height: 100%;
            border: round $foreground 22%;
            border-title-color: $foreground;
            border-title-style: bold;
            border-subtitle-color: $foreground 55%;
        }
        & > #items:focus, & > #preview:focus { border: heavy $primary; }
        & > #preview { width: 1fr; height: 1fr; }
        &.-stacked { layout: vertical; }
        &.-zoomed > #items { display: none; }
    }
    """

    def __init__(
        self,
        draw: Callable[[Row, int], Line],
        detail: Callable[[Row], Callable[[], Page] | None],
        share: float,
    ) -> None:
        """`detail` gives what reads a row's preview, on another thread, or None for a heading. The list gets
        `share` of the width."""
        super().__init__()
        self.list = RowList[Row](draw, lambda row: detail(row) is not None, id="items")
        self.preview = Pages(id="preview")
        self.widest = _WIDEST_LIST
        self._detail, self._share = detail, share

    def compose(self) -> ComposeResult:
        yield self.list
        yield self.preview

    @property
    def zoomed(self) -> bool:
        return self.has_class("-zoomed")

    def zoom(self, zoomed: bool) -> None:
        """The preview takes the whole screen."""
        self.set_class(zoomed, "-zoomed")
        self.screen.set_focus(self.preview if zoomed else self.list)

    def show(self, rows: Sequence[Row], cursor: int | None) -> None:
        self.list.show(rows, cursor)
        self.on_resize()

    def load(self, title: str, note: str, from_the_top: bool = True) -> None:
        """The selected row's preview. The last one stays until it is ready, so that nothing flickers."""

        def show(page: Page) -> None:
            self.preview.border_title, self.preview.border_subtitle = with_code(Content(title)), Content(note)
            self.preview.show(page, from_the_top)

        row = self.list.current
        in_background(self, (None if row is None else self._detail(row)) or list, show, instead_of="preview")

    def on_resize(self) -> None:
        width, height = self.size
        stacked, styles = width < _SIDE_BY_SIDE, self.list.styles
        self.set_class(stacked, "-stacked")
        styles.width = width if stacked else min(int(width * self._share), self.widest)
        # One line is to spare, for the selected row to wrap into.
        styles.height = min(len(self.list.rows) + 1 + _BORDERS, height * 9 // 20) if stacked else height
