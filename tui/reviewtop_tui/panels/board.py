"""Hands the run on screen to the panels. This is where the dashboard tells the two kinds apart."""

from datetime import datetime
from typing import Any, assert_never

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.reactive import var
from textual.widgets import Input

from reviewtop.ccb.model import ChainRun
from reviewtop.model.times import EARLIEST
from reviewtop.runs.case import SpecRun
from reviewtop.watch.history import History
from reviewtop.watch.snapshot import Run
from reviewtop_tui.panels.base import Panel
from reviewtop_tui.panels.convergence import ConvergencePanel
from reviewtop_tui.panels.daemon import DaemonPanel
from reviewtop_tui.panels.executor import ExecutorPanel
from reviewtop_tui.panels.heartbeat import HeartbeatPanel
from reviewtop_tui.panels.hops import HopsPanel
from reviewtop_tui.panels.pace import PacePanel
from reviewtop_tui.panels.request import RequestPanel
from reviewtop_tui.panels.reviews import ReviewsPanel
from reviewtop_tui.panels.rework import ReworkPanel
from reviewtop_tui.panels.runs import RunsPanel
from reviewtop_tui.panels.spec import SpecPanel
from reviewtop_tui.panels.tasks import TasksPanel
from reviewtop_tui.panels.timeline import TimelinePanel
from reviewtop_tui.widgets.bars import banner
from reviewtop_tui.widgets.lines import Lines


class Board(Vertical):
    run: var[Run | None] = var(None, toggle_class="-has-run")
    spec_run: var[SpecRun | None] = var(None)
    # Each of panels 3 to 5 has two forms, and the run goes to the one that has something to say.
    with_heartbeats: var[SpecRun | None] = var(None)
    without_heartbeats: var[SpecRun | None] = var(None)
    with_reviews: var[SpecRun | None] = var(None)
    without_reviews: var[SpecRun | None] = var(None)
    history: var[History | None] = var(None)  # None while it is being read
    chain_run: var[ChainRun | None] = var(None)
    now: var[datetime] = var(EARLIEST)

    def __init__(self, first_run: str | None) -> None:
        super().__init__()
        self.runs, self.timeline = RunsPanel(first_run), TimelinePanel()
        self.empty, self._banner = Lines(id="empty"), Lines(id="banner")

    def compose(self) -> ComposeResult:
        yield self.runs.data_bind(Board.run)
        yield self._banner
        with Horizontal(id="facts"):
            yield SpecPanel().data_bind(Board.now, run=Board.spec_run)
            yield HeartbeatPanel().data_bind(Board.now, run=Board.with_heartbeats)
            yield ExecutorPanel().data_bind(Board.now, run=Board.without_heartbeats)
            yield ConvergencePanel().data_bind(Board.now, run=Board.with_reviews)
            yield PacePanel().data_bind(Board.now, Board.history, run=Board.without_reviews)
            yield RequestPanel().data_bind(Board.now, run=Board.chain_run)
            yield DaemonPanel().data_bind(Board.now, run=Board.chain_run)
            yield ReworkPanel().data_bind(Board.now, run=Board.chain_run)
        with Horizontal(id="details"):
            yield ReviewsPanel().data_bind(Board.now, run=Board.with_reviews)
            yield TasksPanel().data_bind(Board.now, run=Board.without_reviews)
            yield HopsPanel().data_bind(Board.now, run=Board.chain_run)
            yield self.timeline.data_bind(Board.now, Board.run, Board.history)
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

    def watch_run(self, run: Run | None) -> None:
        focused = self.focused_panel
        match run:
            case SpecRun():
                self.spec_run, self.chain_run = run, None
            case ChainRun():
                self.spec_run, self.chain_run = None, run
            case None:
                self.spec_run = self.chain_run = None
            case _:
                assert_never(run)
        self._draw_banner()
        if not isinstance(self.screen.focused, Input):
            self.call_later(self._keep_focus, focused)

    def watch_spec_run(self, run: SpecRun | None) -> None:
        beats, reviewed = (
            run is not None and run.sends_heartbeats,
            run is not None and bool(run.files.reviews),
        )
        self.with_heartbeats, self.without_heartbeats = (run, None) if beats else (None, run)
        self.with_reviews, self.without_reviews = (run, None) if reviewed else (None, run)

    def _keep_focus(self, panel: Panel[Any]) -> None:
        """A panel that has no run hands the focus, and the zoom, to the one with its number."""
        if not self.screen.focused or not panel.has_class("-has-run"):
            self.go_to(panel.number, panel.is_maximized)

    def on_resize(self) -> None:
        self._draw_banner()

    def _draw_banner(self) -> None:
        self._banner.show(*(banner(self.run, self.app.size.width - 2).split() if self.run else ()))
