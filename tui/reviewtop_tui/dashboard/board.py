"""Hands the run on screen to the panels."""

from datetime import datetime
from typing import Any

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.css.scalar import Scalar
from textual.reactive import var
from textual.widgets import Input

from reviewtop.model.times import EARLIEST
from reviewtop.runs.detail import Detail, History
from reviewtop_tui.dashboard.bars import banner
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.panels.base import Panel, TextPanel
from reviewtop_tui.panels.chain import DaemonPanel, HopsPanel, RequestPanel, ReworkPanel
from reviewtop_tui.panels.executor import ExecutorPanel
from reviewtop_tui.panels.host import HostPanel
from reviewtop_tui.panels.loop import CountPanel, IterationsPanel, LoopExecutorPanel, PromptPanel
from reviewtop_tui.panels.pace import PacePanel
from reviewtop_tui.panels.ralph.convergence import ConvergencePanel
from reviewtop_tui.panels.ralph.heartbeat import HeartbeatPanel, RalphExecutorPanel
from reviewtop_tui.panels.ralph.spec import RalphSpecPanel
from reviewtop_tui.panels.reviews import ReviewsPanel
from reviewtop_tui.panels.runs import RunsPanel
from reviewtop_tui.panels.spec import SpecPanel
from reviewtop_tui.panels.superpowers import OutcomesPanel, RoundsPanel
from reviewtop_tui.panels.tasks import TasksPanel
from reviewtop_tui.panels.timeline import TimelinePanel
from reviewtop_tui.widgets.lines import Lines

Slot = tuple[type[Panel[Any]], ...]
# Panels 2 to 5. Each slot is filled by the first of its panels that applies to the run.
_FACTS: tuple[Slot, ...] = (
    (RalphSpecPanel, PromptPanel, SpecPanel, RequestPanel),
    (HeartbeatPanel, RalphExecutorPanel, LoopExecutorPanel, ExecutorPanel, DaemonPanel),
    (ConvergencePanel, RoundsPanel, CountPanel, PacePanel, ReworkPanel),
)
_DETAILS: Slot = (OutcomesPanel, ReviewsPanel, IterationsPanel, TasksPanel, HopsPanel, HostPanel)
_BORDERS = 2


class Board(Vertical):
    DEFAULT_CSS = """
    Board {
        & > #banner { padding: 1 1; }
        & > #empty { dock: top; height: 100%; padding: 1 3; }
        & > #facts { height: auto; }
        & > #facts > .panel { width: 4fr; }
        & > #facts > .panel.-wide { width: 5fr; }
        & > #details { height: 1fr; }
        & > #details > ListPanel { width: 2fr; }
        & > #details > TimelinePanel { width: 3fr; }
    }
    """

    run: var[Detail | None] = var(None)
    history: var[History | None] = var(None)  # None while it is being read
    now: var[datetime] = var(EARLIEST)

    def __init__(self, first_run: str | None, keymap: Keymap) -> None:
        super().__init__()
        self.runs, self.timeline = (
            RunsPanel(first_run, keymap.shown("fold")),
            TimelinePanel(keymap.shown("last")),
        )
        self.empty, self._banner = Lines(id="empty"), Lines(id="banner")
        self._slots = [[kind() for kind in slot] for slot in (*_FACTS, _DETAILS)]
        self._facts, self._details = Horizontal(id="facts"), Horizontal(self.timeline, id="details")

    def compose(self) -> ComposeResult:
        yield self.runs
        yield self._banner
        yield self._facts
        yield self._details
        yield self.empty

    @property
    def focused_panel(self) -> Panel[Any]:
        nodes = self.screen.focused.ancestors_with_self if self.screen.focused else []
        return next((node for node in nodes if isinstance(node, Panel)), self.runs)

    def go_to(self, number: int, zoom: bool) -> None:
        panel = next((p for p in self.query(Panel) if p.number == number and p.has_class("-has-run")), None)
        if panel and zoom:
            self.screen.maximize(panel, container=False)
        else:
            self.screen.minimize()
        self.screen.set_focus(self.timeline.list if panel is self.timeline else panel)

    def watch_run(self, run: Detail | None) -> None:
        focused = self.focused_panel
        self.empty.display = run is None
        self._facts.display = is_local = not (run and run.summary.host)
        self.runs.run, self.timeline.run = run, run if is_local else None
        for slot in self._slots:
            left = run
            for panel in slot:
                if (subject := panel.subject(left) if left else None) is not None:
                    panel.now, panel.history, left = self.now, self.history, None
                    self._put_up(panel)
                panel.run = subject
                if subject is None:
                    panel.history = None
        self._draw_banner()
        self.fit()
        if not isinstance(self.screen.focused, Input):
            self.call_later(self._keep_focus, focused)

    def watch_now(self, now: datetime) -> None:
        for panel in self._in_use():
            panel.now = now

    def watch_history(self, history: History | None) -> None:
        for panel in self._in_use():
            panel.history = history

    def _put_up(self, panel: Panel[Any]) -> None:
        """When it is first needed, since Textual restyles even a hidden widget at every zoom."""
        if panel.parent is None:
            row = self._details if isinstance(panel, _DETAILS) else self._facts
            later = (other for other in row.query_children(Panel) if other.number > panel.number)
            panel.set_class(isinstance(panel, _FACTS[0]), "-wide")  # it has the sentences
            row.mount(panel, before=next(later, None))

    def _in_use(self) -> list[Panel[Any]]:
        return [self.timeline, *(panel for slot in self._slots for panel in slot if panel.run is not None)]

    def _keep_focus(self, panel: Panel[Any]) -> None:
        """A panel that has no run hands the focus, and the zoom, to the one with its number."""
        if not self.screen.focused or not panel.has_class("-has-run"):
            self.go_to(panel.number, panel.is_maximized)

    def on_resize(self) -> None:
        self._draw_banner()

    def on_text_panel_grew(self) -> None:
        self.fit()

    def fit(self) -> None:
        """Panels 2 to 4 are as tall as the fullest of them needs."""
        shown = [panel for panel in self._facts.query_children(TextPanel) if panel.run is not None]
        tallest = max((panel.needs for panel in shown), default=0)
        height = len(shown) if self.screen.has_class("-compact") else tallest + _BORDERS
        if self._facts.styles.height != Scalar.from_number(height):
            self._facts.styles.height = height

    def _draw_banner(self) -> None:
        self._banner.show(*(banner(self.run, self.app.size.width - 2) if self.run else ()))
