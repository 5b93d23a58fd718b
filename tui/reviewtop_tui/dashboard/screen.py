"""The main screen: which run is shown, whether it is live or replayed, and the keys that move about it."""

import asyncio
from datetime import datetime
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.geometry import Size
from textual.reactive import Reactive, var
from textual.screen import Screen
from textual.widget import Widget

from reviewtop.model.events import Event, neighbour
from reviewtop.model.times import is_pretend, parse_time
from reviewtop.model.verdict import Ref, deciding_ref
from reviewtop.runs.detail import Detail
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui import keys
from reviewtop_tui.dashboard.availability import Situation
from reviewtop_tui.dashboard.bars import (
    STALLED_AFTER_SECONDS,
    clock_label,
    header_line,
    nothing_found,
    projects_label,
    tally_line,
)
from reviewtop_tui.dashboard.board import Board
from reviewtop_tui.dashboard.commands import Commands
from reviewtop_tui.dashboard.footer import BottomBar
from reviewtop_tui.dashboard.history import HistoryLoader
from reviewtop_tui.dashboard.hosts import is_in_sight, open_on_its_host
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.panels.runs import RunsPanel
from reviewtop_tui.panels.timeline import TimelinePanel
from reviewtop_tui.session import Session
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.search import SearchBox
from reviewtop_tui.widgets.style import muted

WATCHDOG_SECONDS = 5
_FULL_SIZE = Size(100, 30)


class Dashboard(Screen[None]):
    DEFAULT_CSS = """
    Dashboard {
        & #header { dock: top; height: 1; padding: 0 1; background: $panel; }

        /* On a small terminal, panels 2 to 5 are a line each. */
        &.-compact Board {
            & #facts, & #details { layout: vertical; }
            & #facts > .panel, & #details > .panel { width: 100%; }
            & #banner { padding: 0 1; }
            & #facts { margin-top: 1; }
            & #facts > .panel, & #details > ListPanel.panel {
                height: 1;
                padding: 0 1;
                border: none;
                overflow-y: hidden;
            }
            & #facts > .panel:focus, & #details > ListPanel:focus { background: $primary 22%; }
        }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("run", "main", "replay")
    ALLOW_IN_MAXIMIZED_VIEW = "#header, #bottom"
    ESCAPE_TO_MINIMIZE = False

    # Textual's own repaints the whole screen, though the two panels that it concerns repaint themselves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)
    snapshot: var[Snapshot | None] = var(None, init=False, always_update=True)
    replay_at: var[datetime | None] = var(None, init=False)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.board = Board(session.first_run, session.keymap)
        self.commands = Commands(self)
        self.selected_id: str | None = None
        self.shows_selection = asyncio.Event()  # clear while a run at rest is being opened
        self.shows_selection.set()
        self._loader = HistoryLoader(self, session.monitor)
        self._live_events: list[Event] = []  # what replay steps through
        self._counts, self._place = Content(), ""
        self._header, self._footer = Lines(id="header"), BottomBar(session.keymap)
        self._has_findings = self._has_marks = False

    @property
    def now(self) -> datetime:
        return self.snapshot.now if self.snapshot else self.session.clock()

    @property
    def live_run(self) -> Detail | None:
        return self.snapshot.opened.get(self.selected_id or "") if self.snapshot else None

    @property
    def selected_task(self) -> str:
        panel = self.board.focused_panel
        return (panel.disputed(panel.run) if panel.run else None) or ""

    @property
    def _evidence(self) -> Ref | None:
        run = self.board.run
        return self.board.focused_panel.evidence() or deciding_ref(run.verdict.steps if run else ())

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.board
        yield self._footer

    def on_mount(self) -> None:
        self.on_resize()
        self.board.empty.show(muted("Reading the runs…"))
        self.snapshot = self.session.monitor.latest
        # The monitor drives the clock. This only notices if it has stopped.
        self.set_interval(WATCHDOG_SECONDS, self._notice_a_stall)

    def on_resize(self) -> None:
        width, height = self.app.size
        self.set_class(width < _FULL_SIZE.width or height < _FULL_SIZE.height, "-compact")
        self.board.fit()
        self._draw()

    def watch_snapshot(self, before: Snapshot | None, snapshot: Snapshot | None) -> None:
        if snapshot and (not before or before.runs is not snapshot.runs):
            self.board.runs.snapshot = snapshot
            self._counts, self._place = tally_line(snapshot), projects_label(snapshot)
            self._has_findings = any(run.findings for run in snapshot.runs)
        self._follow()

    def watch_replay_at(self) -> None:
        self._follow()

    def on_runs_panel_selected(self) -> None:
        self._follow()

    def on_history_loader_loaded(self, message: HistoryLoader.Loaded) -> None:
        history = message.history
        if history.run.id == self.selected_id and history.replayed == bool(self.replay_at):
            self._live_events = self._live_events if history.replayed else history.events
            self._has_marks = any(event.mark for event in self._live_events)
            self.board.history = history
            self._follow()

    def on_history_loader_reported(self, message: HistoryLoader.Reported) -> None:
        self.board.timeline.border_subtitle = Content(message.status)

    def remember_looking(self) -> None:
        if self.selected_id:
            self.session.remember_looking(self.selected_id, self.now)

    def on_descendant_focus(self) -> None:
        self._draw()

    def on_row_list_moved(self) -> None:
        self._draw()

    def situation(self, task: str) -> Situation:
        board, snapshot, history = self.board, self.snapshot, self.board.history
        has_use = {
            "fold": board.runs.can_fold and not self.replay_at,
            "filter": (snapshot and len(snapshot.runs) > 1) or board.focused_panel is board.timeline,
            "problems": self._has_findings or (snapshot and snapshot.problems),
            "decisions": history and history.decisions,
            "step": self.replay_at,
            "jump": self._has_marks,
            "back": self.replay_at or self.maximized or board.runs.search or board.timeline.search,
            "edit": self._evidence,
        }
        return Situation(
            board.run if board.run and board.run.id == self.selected_id else None,
            task,
            self.replay_at is not None,
            self.session.read_only,
            snapshot is not None and self.selected_id in snapshot.acknowledged,
            frozenset(action for action, holds in has_use.items() if not holds),
        )

    async def select(self, run_id: str) -> None:
        """It returns once that run is on the board, under no view."""
        while not self.is_active:
            self.app.pop_screen()
        self.board.runs.choose(run_id)
        self._follow()
        await self.shows_selection.wait()

    def action_command(self, action: str) -> None:
        self.commands.perform(action, self.selected_task)

    def action_panel(self, number: int) -> None:
        in_view = not self.has_class("-compact") or number in (RunsPanel.number, TimelinePanel.number)
        leaves_zoom = self.has_class("-compact") and self.maximized is not self.board.timeline
        self.board.go_to(number, zoom=not in_view or (self.maximized is not None and not leaves_zoom))

    def action_zoom(self) -> None:
        panel = self.board.focused_panel
        only_a_line = self.maximized and self.has_class("-compact") and panel is not self.board.timeline
        self.board.go_to(RunsPanel.number if only_a_line else panel.number, zoom=not self.maximized)

    def action_filter(self) -> None:
        panel = self.board.timeline if self.board.focused_panel is self.board.timeline else self.board.runs
        search, leave = partial(setattr, panel, "search"), partial(self.action_panel, panel.number)
        box = SearchBox(panel.search, panel.search_hint, search, leave)
        self._footer.mount(box, before=-1)
        self.set_focus(box)

    def action_back(self) -> None:
        if self.board.timeline.search:
            self.board.timeline.search = ""
        elif self.board.runs.search:
            self.board.runs.search = ""
        elif self.maximized:
            self.action_zoom()
        else:
            self.replay_at = None

    def action_fold(self) -> None:
        self.board.runs.unfolded = not self.board.runs.unfolded

    def action_replay(self) -> None:
        if self.replay_at:
            self.replay_at = None
        elif self.live_run:
            chosen = (
                self.board.timeline.list.current if self.board.focused_panel is self.board.timeline else None
            )
            self.replay_from(chosen.time if chosen and chosen.time else self.now)

    def action_step(self, direction: int) -> None:
        if self.replay_at:
            self._travel(direction, "event", self._live_events)

    def action_jump(self, direction: int) -> None:
        self._travel(direction, "deferral, round or escalation", [e for e in self._live_events if e.mark])

    def action_edit(self) -> None:
        if not self._refuses("edit"):
            open_in_editor(self.app, self._evidence)

    def action_open(self) -> None:
        panel = self.board.focused_panel
        if panel is self.board.runs and self.board.runs.on_fold:
            self.action_fold()
        elif self.board.run and is_in_sight(self.board.run.summary):
            open_on_its_host(self.app, self.session, self.board.run.summary)
        elif task := self.selected_task:
            self.commands.perform("dispute", task)
        elif panel.run and (dialog := panel.detail(panel.run)):
            self.app.push_screen(dialog, self.replay_from)
        else:
            self.commands.perform("why")

    def replay_from(self, moment: datetime | None) -> None:
        if moment and not self._refuses("replay"):
            self.replay_at = min(moment, self.now)
            while not self.is_active:
                self.app.pop_screen()

    def _refuses(self, action: str) -> bool:
        if why := self.commands.refusal(action):
            self.notify(why, markup=False)
        return bool(why)

    def _travel(self, direction: int, what: str, events: list[Event]) -> None:
        moment = neighbour(events, self.replay_at or self.now, direction)
        if moment and moment <= self.now:
            self.replay_at = moment
        else:
            self.notify(f"No {'later' if direction > 0 else 'earlier'} {what}.", timeout=2)

    def _follow(self) -> None:
        """Put the selected run on the board, live or replayed. One at rest comes with the next snapshot."""
        if not (snapshot := self.snapshot):
            return
        board = self.board
        if board.runs.selected_id != self.selected_id:
            self.remember_looking()
            self.selected_id, self._live_events = board.runs.selected_id, []
            self.session.keep_open(self.selected_id)
            board.timeline.reset(
                parse_time(self.session.marks.get(self.selected_id or "", "looked")), self.now
            )
            board.history = self.replay_at = None
        live, history = self.live_run, board.history
        replayed = history if self.replay_at and history and history.replayed else None
        board.runs.replayed = replayed.run.summary if replayed else None
        if live or not self.selected_id:
            board.now, board.run = (replayed.time, replayed.run) if replayed else (snapshot.now, live)
            self.shows_selection.set()
        else:
            self.shows_selection.clear()
        if live and self.session.started:
            self._loader.follow(live, snapshot.now, self.replay_at)
        for view in self.app.screen_stack:
            if board.run and isinstance(view, Dialog):
                view.follow(board.run, history)
        self._draw()

    def _draw(self) -> None:
        if not (snapshot := self.snapshot):
            return
        board = self.board
        if not self.selected_id:
            unmatched = muted(f'No run matches "{board.runs.search}". Esc clears the filter.')
            board.empty.show(
                *(unmatched if snapshot.runs else nothing_found(snapshot.searched)).split(allow_blank=True)
            )
        self._draw_header(snapshot, snapshot.now)
        self._footer.draw(self.situation(self.selected_task), snapshot.problems, self.app.size.width - 2)

    def _draw_header(self, snapshot: Snapshot, now: datetime) -> None:
        session, width = self.session, self.app.size.width - 2
        clock = clock_label(
            snapshot, now, session.demo_speed, self.replay_at, width >= 100, is_pretend(session.clock)
        )
        counts = Content() if self.board.runs.replayed else self._counts
        mode = "READ-ONLY" if session.read_only else "♥ BEAT ON" if session.beat else ""
        mode = f"ON {session.visited_as}  {mode}".strip() if session.visited_as else mode
        self._header.show(header_line(counts, self._place, clock, mode, width))

    def _notice_a_stall(self) -> None:
        now = self.session.clock()
        if self.snapshot and (now - self.snapshot.now).total_seconds() > STALLED_AFTER_SECONDS:
            self._draw_header(self.snapshot, now)
