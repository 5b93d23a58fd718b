"""Widgets that are as tall as what they hold."""

import pytest
from textual.app import App
from textual.content import Content

from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.rows import RowList
from tests.stage import drives, screen_text, until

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


@drives
async def test_a_row_that_fits_once_its_list_has_grown_takes_one_line():
    rows = RowList(lambda row, width: Cells("", row))
    rows._spare = lambda: 1  # as in the list of runs, whose height holds still
    rows.styles.height = 3
    async with App().run_test(size=(20, 10)) as pilot:
        await pilot.app.mount(rows)
        await pilot.pause()
        rows.show(["it fits, but just", "second", "third", "fourth"])
        await pilot.pause()
        rows.styles.height = 5
        pilot.app.screen._clear_arrangement_cache()
        pilot.app.screen._refresh_layout()
        assert "it fits" in screen_text(pilot.app)  # it is painted before it hears of its new size
        await until(pilot, lambda: "second" in screen_text(pilot.app).split("\n")[1])


def test_a_long_file_name_does_not_break_up_what_it_stands_beside():
    row = Cells("", "rework required  Dec 25 17:25", "job_0123456789ab-art_0123456789abcdef.txt")
    assert [line.plain for line in row.lines(56)] == ["rework required  Dec 25 17:25"]
