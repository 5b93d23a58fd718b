"""What every view that opens over the dashboard has, and the plainest of them: one text in a box."""

from collections.abc import Callable
from datetime import datetime
from typing import ClassVar, Protocol, cast

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from reviewtop.model.verdict import Ref
from reviewtop.runs.detail import Detail, History
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.widgets.cells import Page, as_text
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.style import key_hints


class Host(Protocol):
    """Carries out the keys that work anywhere, as only the dashboard knows the run."""

    keymap: Keymap

    def refusal(self, action: str, task: str = "") -> str: ...

    def is_of_use(self, action: str, task: str = "") -> bool: ...

    def label(self, action: str) -> str: ...

    def perform(self, action: str, task: str = "", run_id: str = "") -> None: ...


class _Hosted(Protocol):
    commands: Host


class Dialog(ModalScreen[datetime | None]):
    """Closes with the moment to replay from, if that was asked for."""

    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("run", "reader")
    opened_by = ""  # the command, so that the same view is never stacked twice

    @property
    def host(self) -> Host:
        return cast("_Hosted", self.app).commands

    def follow(self, run: Detail, history: History | None) -> None:
        """The run on the dashboard may have changed. Most views hold still while they are read."""

    def hints(self, width: int, **labels: str | bool | None) -> Content:
        """The keys of these actions, under their own labels or the ones given."""
        table = self.host.keymap.in_scope("form", "pager", "reader", "run")
        offered = []
        for key in sorted(table, key=_place):
            if label := labels.get(key.action) or labels.get(
                key.action.partition("(")[0], key.action == "back"
            ):
                rank = min(key.rank, 3) if key.scope == "run" else key.rank
                offered.append(key._replace(label=label if isinstance(label, str) else key.label, rank=rank))
        return key_hints(offered, width)

    def copy(self, words: str) -> None:
        self.app.copy_to_clipboard(words)
        self.notify("Sent to the terminal's clipboard.", timeout=2)

    def close(self, moment: datetime | None = None) -> None:
        """Textual's `dismiss` pops whichever screen is on top."""
        if self.is_active:
            self.dismiss(moment)

    def action_back(self) -> None:
        self.close()


def _place(key: keys.Key) -> int:
    """What the view is for comes first, and the way out last."""
    return {"confirm": 1, "back": 4}.get(key.action) or {"run": 2, "reader": 3}.get(key.scope, 0)


class Box(Dialog):
    """A frame in the middle of the screen or, if it is docked, at its foot."""

    DEFAULT_CSS = """
    Box {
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
        }
        &.-docked { align: center bottom; background: $background 15%; }
        &.-docked #dialog { max-width: 100%; }
    }
    """

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.frame = Vertical(id="dialog")
        self.frame.border_title = Content(heading)

    def offer(self, **labels: str | bool | None) -> None:
        self.frame.border_subtitle = self.hints(self.app.size.width - 8, **labels)


class Sheet(Box):
    """One text, which may have to be read first. With `confirm`, Enter does what `question` says."""

    DEFAULT_CSS = """
    Sheet {
        & #sheet { height: auto; max-height: 80vh; background: $surface; }
        &.-docked #sheet { max-height: 60vh; }
        & #question { padding: 1 1 0 1; }
    }
    """

    def __init__(
        self,
        heading: str,
        body: Page | Callable[[], Page],
        question: Content | None = None,
        confirm: tuple[str, Callable[[], None]] | None = None,
        ref: Ref | None = None,
        time: datetime | None = None,
    ) -> None:
        super().__init__(heading)
        self._source, self._pages = body, Pages(id="sheet")
        self._question, self._confirm, self._ref, self._time = question, confirm, ref, time

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._pages
            if self._question:
                yield Static(self._question, id="question")

    def on_mount(self) -> None:
        self.offer(
            confirm=self._confirm and self._confirm[0],
            copy=True,
            edit=bool(self._ref),
            replay=bool(self._time),
        )
        if callable(self._source):
            in_background(self, self._source, self._pages.show)
        else:
            self._pages.show(self._source)

    def action_command(self, action: str) -> None:
        """A write that waits for its answer is left only by Enter or Esc."""
        if not self._confirm and action != self.opened_by:
            if action != "toggle_theme" and not self.host.refusal(action):
                self.close()
            self.host.perform(action)

    def action_confirm(self) -> None:
        confirm, self._confirm = self._confirm, None  # a second Enter must not act twice
        self.close()
        if confirm:
            confirm[1]()

    def action_scroll(self, direction: int) -> None:
        self._pages.action_page(direction)

    def action_copy(self) -> None:
        self.copy(as_text(self._pages.page))

    def action_edit(self) -> None:
        open_in_editor(self.app, self._ref)

    def action_replay(self) -> None:
        if self._time:
            self.close(self._time)
