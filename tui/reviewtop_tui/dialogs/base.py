"""The two shapes of view that open over the dashboard. Both hold still while they are read."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Static

from reviewtop.model.verdict import Ref
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.widgets.pages import Hanging
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.search import SearchBox
from reviewtop_tui.widgets.style import key_hints, stack

_WORTH_SEARCHING = 20


class Item(NamedTuple):
    """A row of a `Browser`. `detail` may read files; with none, the row is a heading."""

    label: Content
    detail: Callable[[], Content] | None = None
    ref: Ref | None = None
    time: datetime | None = None
    comparison: Callable[[], Content] | None = None
    task: str = ""  # whose dispute Enter opens


class DisputeWanted(Message):
    """Only the dashboard has the history that a dispute is made from."""

    def __init__(self, view: "Dialog", task: str) -> None:
        super().__init__()
        self.view, self.task = view, task


class Dialog(ModalScreen[datetime | None]):
    """Closes with the moment to replay from, if that was asked for."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 70%;

        & #dialog {
            width: 100%;
            max-width: 116;
            height: auto;
            max-height: 100%;
            border: heavy $primary;
            border-title-color: $foreground;
            border-title-style: bold;
            border-subtitle-color: $foreground;
            background: $surface;
            padding: 0 1;
        }
        &.-full #dialog { height: 100%; max-height: 46; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("reader")

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.frame = Vertical(id="dialog")
        self.frame.border_title = Content(heading)

    def offer(self, **labels: str | bool | None) -> None:
        """Show the keys of these actions, under their own labels or the ones given."""
        offered = [
            key._replace(label=label) if isinstance(label, str) else key
            for key in keys.in_scope("form", "pager", "reader")
            if (
                label := labels.get(key.action)
                or labels.get(key.action.partition("(")[0], key.action == "back")
            )
        ]
        self.frame.border_subtitle = key_hints(offered, self.app.size.width - 8)

    def copy(self, words: str) -> None:
        self.app.copy_to_clipboard(words)
        self.notify("Sent to the terminal's clipboard.", timeout=2)

    def close(self, moment: datetime | None = None) -> None:
        """Textual's `dismiss` pops whichever screen is on top."""
        if self.is_active:
            self.dismiss(moment)

    def action_back(self) -> None:
        self.close()


class Sheet(Dialog):
    """One text, which may have to be read first. With `confirm`, Enter does what `question` says."""

    DEFAULT_CSS = """
    Sheet {
        & #sheet { height: auto; max-height: 80vh; padding: 0 1; }
        & #question { padding: 1 1 0 1; }
    }
    """

    def __init__(
        self,
        heading: str,
        body: Content | Callable[[], Content],
        question: Content | None = None,
        confirm: tuple[str, Callable[[], None]] | None = None,
        ref: Ref | None = None,
        time: datetime | None = None,
    ) -> None:
        super().__init__(heading)
        self._source, self._body, self._static = body, Content(), Static()
        self._question, self._confirm, self._ref, self._time = question, confirm, ref, time

    def compose(self) -> ComposeResult:
        with self.frame:
            with VerticalScroll(id="sheet"):
                yield self._static
            if self._question:
                yield Static(self._question, id="question")

    def on_mount(self) -> None:
        self.offer(
            confirm=self._confirm and self._confirm[0],
            copy=True,
            edit=bool(self._ref),
            replay=bool(self._time),
        )
        if isinstance(self._source, Content):
            self._show(self._source)
        else:
            in_background(self, self._source, self._show)

    def _show(self, body: Content) -> None:
        self._body = body
        self._static.update(Hanging(body))

    def action_confirm(self) -> None:
        confirm, self._confirm = self._confirm, None  # a second Enter must not act twice
        self.close()
        if confirm:
            confirm[1]()

    def action_copy(self) -> None:
        self.copy(self._body.plain)

    def action_edit(self) -> None:
        open_in_editor(self.app, self._ref)

    def action_replay(self) -> None:
        if self._time:
            self.close(self._time)


class Browser(Dialog):
    """A list, over the detail of its selected row."""

    DEFAULT_CLASSES = "-full"
    DEFAULT_CSS = """
    Browser {
        & #intro { padding: 0 1 1 1; }
        & #items { max-height: 45%; }
        & #detail { height: 1fr; padding: 0 1; border-top: solid $foreground 22%; }
        & #detail:focus { border-top: heavy $primary; }
    }
    """

    def __init__(
        self, heading: str, intro: Content, items: Sequence[Item], selected: int = 0, comparing: bool = False
    ) -> None:
        super().__init__(heading)
        self.list = RowList[Item](
            lambda item, _: item.label, lambda item: item.detail is not None, id="items"
        )
        self.detail = Static()
        self._scroller = VerticalScroll(id="detail")
        self._intro, self._items, self._selected = intro, items, selected
        self._detail_text = Content()
        self._comparing = comparing
        self._search = ""

    def compose(self) -> ComposeResult:
        with self.frame:
            if self._intro:
                yield Static(self._intro, id="intro")
            yield self.list
            with self._scroller:
                yield self.detail

    def on_mount(self) -> None:
        self.list.styles.height = len(self._items)
        self.list.show(self._items, self._selected)
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        item = self.list.current or Item(Content())
        comparing = self._comparing and item.comparison
        compare = "Whole hop" if comparing else bool(item.comparison)
        self.offer(
            confirm="Dispute" if item.task else "Whole",
            copy=True,
            edit=bool(item.ref),
            replay=bool(item.time),
            compare=compare,
            filter=len(self._items) > _WORTH_SEARCHING,
        )
        in_background(
            self, (item.comparison if comparing else item.detail) or Content, self._show, instead_of="detail"
        )

    def action_confirm(self) -> None:
        if (item := self.list.current) and item.task:
            self.post_message(DisputeWanted(self, item.task))
        elif item:
            self.app.push_screen(Sheet(" ".join(item.label.plain.split()), self._detail_text, ref=item.ref))

    def action_copy(self) -> None:
        self.copy(stack((self._intro, *(item.label for item in self._items), "", self._detail_text)).plain)

    def action_edit(self) -> None:
        open_in_editor(self.app, self.list.current.ref if self.list.current else None)

    def action_replay(self) -> None:
        if (item := self.list.current) and item.time:
            self.close(item.time)

    def action_filter(self) -> None:
        box = SearchBox(self._search, "Show only the rows with these words", self._narrow, self._focus_list)
        self.frame.mount(box, before=self.list)
        self.set_focus(box)

    def _focus_list(self) -> None:
        self.set_focus(self.list)

    def _narrow(self, words: str) -> None:
        self._search, terms = words, words.casefold().split()
        rows = [item for item in self._items if all(term in item.label.plain.casefold() for term in terms)]
        exact = (n for n, item in enumerate(rows) if set(terms) <= set(item.label.plain.casefold().split()))
        self.list.show(rows, next(exact, 0) if terms else self._selected)
        self.on_row_list_moved()

    def action_compare(self) -> None:
        self._comparing = not self._comparing
        self.on_row_list_moved()

    def _show(self, content: Content) -> None:
        self._detail_text = content
        self.detail.update(Hanging(content))
        self._scroller.scroll_home(animate=False)
