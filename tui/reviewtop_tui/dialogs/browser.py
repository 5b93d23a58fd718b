"""The shape of why, the audit, a dispute and the like: rows, and a preview that follows the cursor."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from reviewtop.model.verdict import Ref
from reviewtop.runs.detail import Detail, History
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.widgets.cells import Line, Page, as_text, cells, with_code
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.preview_list import PreviewList
from reviewtop_tui.widgets.search import SearchBox
from reviewtop_tui.widgets.style import ACCENT, MUTED, column, divider, muted, named_keys, text

_WORTH_FILTERING = 8
_MOST_INTRO_LINES = 3  # of each paragraph


class Item(NamedTuple):
    """A row of a `Browser`. `detail` may read files; with none, the cursor passes over it."""

    label: Line
    detail: Callable[[], Page] | None = None
    title: str = ""  # of its preview
    ref: Ref | None = None
    time: datetime | None = None
    comparison: Callable[[], Page] | None = None
    task: str = ""  # which the keys act on, and whose dispute Enter opens
    opens: tuple[str, Callable[[], Dialog]] | None = None  # what Enter opens instead, and its name
    folded: Sequence["Item"] = ()  # the rows that Enter puts in its place
    tags: Sequence[str] = ()  # that the filter finds it by
    run_id: str = ""  # which the keys act on, if it is not the selected run
    offers: Sequence[str] = ()  # commands that the footer adds while it is selected
    is_heading: bool = False
    key: Hashable = None  # by which the cursor stays on it when the list changes


def heading(words: str) -> Item:
    return Item((words, f"bold {MUTED}"), is_heading=True)


def _drawn(item: Item, width: int) -> Line:
    return divider(cells(item.label).body, width) if item.is_heading else item.label


class Browser(Dialog):
    DEFAULT_CSS = """
    Browser {
        background: $background;

        & #heading, & #keys { height: 1; padding: 0 1; background: $panel; }
        & #intro { padding: 0 1; }
        &.-roomy #intro.-said { padding: 1 1; }
        & #bottom { dock: bottom; height: auto; }
    }
    """
    VERTICAL_BREAKPOINTS = [(0, "-tight"), (30, "-roomy")]  # noqa: RUF012
    search_hint = "Show only the rows with these words"

    def __init__(
        self,
        title: str,
        listed: str,
        items: Sequence[Item] = (),
        selected: int = 0,
        intro: Page = (),
        offers: Sequence[str] = (),
        share: float = 0.48,
    ) -> None:
        """`listed` names the rows. `offers` are the dashboard's commands that its footer shows."""
        super().__init__()
        self.heading, self.intro, self.listed, self._offers = title, intro, listed, offers
        self.items, self._selected = items, selected
        self.panes = PreviewList[Item](_drawn, self._detail_of, share)
        self._heading, self._intro, self._keys = Lines(id="heading"), Lines(id="intro"), Lines(id="keys")
        self._comparing, self._search = False, ""

    @property
    def item(self) -> Item:
        return self.panes.list.current or Item("")

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._intro
        yield self.panes
        yield Vertical(self._keys, id="bottom")

    def on_mount(self) -> None:
        self.show(self.items, self._selected)

    def on_resize(self) -> None:
        self.draw_bars()

    def on_pages_laid_out(self) -> None:
        self._draw_keys()

    def on_row_list_moved(self) -> None:
        self._preview()

    def follow(self, run: Detail, history: History | None) -> None:
        if self.is_mounted and self.is_active:
            self._draw_keys()

    def show(self, items: Sequence[Item], selected: int) -> None:
        """The cursor stays on its row if that is still there, and otherwise goes to `selected`."""
        self.items, self._selected, key = items, selected, self.item.key
        rows = self._matching()
        kept = next((n for n, row in enumerate(rows) if key is not None and row.key == key), None)
        self._list(rows, kept)
        self._preview(from_the_top=kept is None)
        self.draw_bars()

    def draw_bars(self) -> None:
        width = self.app.size.width - 2
        self._heading.show(
            text(("reviewtop", f"bold {ACCENT}"), "  ", with_code(text((self.heading, "bold"))))
        )
        self._intro.show(
            *(line for said in self.intro for line in cells(said).lines(width, _MOST_INTRO_LINES))
        )
        self._intro.set_class(bool(self.intro), "-said")
        self._draw_keys()

    def as_text(self) -> str:
        rows = (item.label for item in self.panes.list.rows)
        return as_text((self.heading, *self.intro, "", *rows, "", self.item.title, *self.panes.preview.page))

    def action_command(self, action: str) -> None:
        if action != self.opened_by:
            self.host.perform(action, self.item.task, self.item.run_id)

    def action_confirm(self) -> None:
        item = self.item
        if item.folded:
            place = next(n for n, each in enumerate(self.items) if each is item)
            self.show([*self.items[:place], *item.folded, *self.items[place + 1 :]], place)
        elif item.opens:
            self.app.push_screen(item.opens[1](), self._pass_on)
        elif self._opens_a_dispute:
            self.action_command("dispute")
        elif item.run_id:
            self.action_command("go_to_run")
        elif item.detail:
            self.action_zoom()

    def action_back(self) -> None:
        if self.panes.zoomed:
            self.action_zoom()
        elif self._search:
            self._narrow("")
        else:
            self.close()

    def action_zoom(self) -> None:
        self.panes.zoom(not self.panes.zoomed)
        self._draw_keys()

    def action_scroll(self, direction: int) -> None:
        self.panes.preview.action_page(direction)

    def action_copy(self) -> None:
        self.copy(self.as_text())

    def action_edit(self) -> None:
        open_in_editor(self.app, self.item.ref)

    def action_replay(self) -> None:
        self._pass_on(self.item.time)

    def action_compare(self) -> None:
        self._comparing = not self._comparing
        self._preview()

    def action_filter(self) -> None:
        self.panes.zoom(False)
        box = SearchBox(self._search, self.search_hint, self._narrow, lambda: self.panes.zoom(False))
        self.mount(box, before=self._keys)
        self.set_focus(box)

    @property
    def _opens_a_dispute(self) -> bool:
        return bool(self.item.task) and self.opened_by != "dispute"

    def _pass_on(self, moment: datetime | None) -> None:
        if moment:
            self.close(moment)

    def _detail_of(self, item: Item) -> Callable[[], Page] | None:
        return (self._comparing and item.comparison) or item.detail

    def _narrow(self, words: str) -> None:
        if words != self._search:
            self._search = words
            self._list(self._matching(), None)
            self._preview()

    def _matching(self) -> Sequence[Item]:
        if not (terms := self._search.casefold().split()):
            return self.items
        rows = [row for item in self.items for row in item.folded or (item,) if row.detail]
        tags = {tag for row in rows for tag in row.tags}
        # "open" means the open tasks, and not those that open a file.
        return [
            row
            for row in rows
            if all(term in row.tags if term in tags else term in _searched(row) for term in terms)
        ]

    def _list(self, rows: Sequence[Item], cursor: int | None) -> None:
        terms = set(self._search.casefold().split())
        if cursor is None:
            exact = (n for n, row in enumerate(rows) if terms <= set(_searched(row).split()))
            cursor = next(exact, 0) if terms else self._selected
        found = text(muted(f': {len(rows):,} with "{self._search}"')) if terms else ""
        self.panes.list.border_title = text(self.listed, found)
        self.panes.show(rows or [Item(muted("Nothing matches." if terms else ""))], cursor)

    def _preview(self, from_the_top: bool = True) -> None:
        item, rows = self.item, self.panes.list.rows
        self.panes.load(item.title, item.ref.label if item.ref else "", from_the_top)
        chosen = [row for row in rows if row.detail]
        place = next((n for n, row in enumerate(chosen, 1) if row is item), 0)
        self.panes.list.border_subtitle = Content(f"{place:,} of {len(chosen):,}" if len(chosen) > 1 else "")
        self._draw_keys()

    def _draw_keys(self) -> None:
        item, host, width = self.item, self.host, self.app.size.width - 2
        opens = item.opens[0] if item.opens else "Dispute" if self._opens_a_dispute else ""
        offered = {
            action: host.label(action) or True
            for action in (*self.offered(item), *item.offers)
            if (item.run_id or host.is_of_use(action, item.task))
            and action not in (self.opened_by, opens.lower())
        }
        hints = self.hints(
            width,
            confirm="Unfold" if item.folded else opens or (item.run_id and "Go to the run"),
            copy=True,
            edit=bool(item.ref),
            replay=bool(item.time),
            compare=bool(item.comparison) and ("This hop alone" if self._comparing else True),
            filter=len(self.items) > _WORTH_FILTERING,
            zoom="Show the list" if self.panes.zoomed else self.panes.preview.overflows,
            **{"scroll(1)": self.panes.preview.overflows and not self.panes.zoomed},
            **offered,
            **self.more_keys(),
        )
        self._keys.show(column(hints, width))

    def offered(self, item: Item) -> Sequence[str]:
        """Of the dashboard's commands. It adds those that its intro names."""
        return [*self._offers, *self.host.keymap.actions(named_keys(as_text(self.intro)))]

    def more_keys(self) -> dict[str, str | None]:
        return {}


def _searched(item: Item) -> str:
    return " ".join((cells(item.label).plain, *item.tags)).casefold()
