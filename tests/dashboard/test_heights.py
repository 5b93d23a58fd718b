"""Widgets that are as tall as what they hold."""

import pytest
from textual.app import App
from textual.content import Content

from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.rows import RowList
from tests.stage import drives, until

KINDS = {
    "lines": (Lines, lambda widget, lines: widget.show(*map(Content, lines))),
    "rows": (lambda: RowList(lambda row, width: Cells("", row)), RowList.show),
    "pages": (lambda: Pages("page"), Pages.show),
}


@pytest.mark.parametrize(("first", "second"), [(1, 3), (3, 1)])
@pytest.mark.parametrize(("make", "show"), KINDS.values(), ids=KINDS)
@drives
async def test_a_height_follows_two_changes_with_a_layout_between(make, show, first, second):
    widget = make()
    widget.styles.height = "auto"
    async with App().run_test() as pilot:
        await pilot.app.mount(widget)
        await pilot.pause()
        show(widget, ["a line"] * first)
        pilot.app.screen._clear_arrangement_cache()
        pilot.app.screen._refresh_layout()
        show(widget, ["a line"] * second)
        await until(pilot, lambda: widget.size.height == second)
