"""The main screen: which run is shown, whether it is live or replayed, and what each key does."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.reactive import var
from textual.screen import Screen

from reviewtop.actions.jump import jump_to
from reviewtop.model.decisions import Decision
from reviewtop.model.dispute import Dispute
from reviewtop.model.events import Event, neighbour
from reviewtop.model.times import is_pretend, parse_time
from reviewtop.model.verdict import deciding_ref, ranked
from reviewtop.runs.history.disputes import subject_of
from reviewtop.watch.acknowledgements import acknowledge, fingerprint
from reviewtop.watch.disputes import dispute_of
from reviewtop.watch.history import HistoryQuery
from reviewtop.watch.snapshot import Run, Snapshot
from reviewtop_tui import keys, themes
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.digest import DigestView
from reviewtop_tui.dialogs.dispute import DisputeView
from reviewtop_tui.dialogs.help import help_sheet
from reviewtop_tui.dialogs.interventions import Interventions
from reviewtop_tui.dialogs.problems import problem_list
from reviewtop_tui.dialogs.why import decision_list, why_view
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.panels.board import Board
from reviewtop_tui.panels.runs import RunsPanel
from reviewtop_tui.panels.timeline import TimelinePanel
from reviewtop_tui.state.history import HistoryLoader
from reviewtop_tui.state.session import Session
from reviewtop_tui.widgets.bars import (
    STALLED_AFTER_SECONDS,
    clock_label,
    header_line,
    nothing_found,
    problem_line,
    projects_label,
    tally_line,
)
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.search import SearchBox
from reviewtop_tui.widgets.style import key_hints, muted

WATCHDOG_SECONDS = 5
_FULL_SIZE = Size(100, 30)


class Dashboard(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("main", "replay")
    VERTICAL_BREAKPOINTS = [(0, "-short"), (46, "-tall")]  # noqa: RUF012
    ALLOW_IN_MAXIMIZED_VIEW = "#header, #bottom"
    ESCAPE_TO_MINIMIZE = False

    snapshot: var[Snapshot | None] = var(None, init=False, always_update=True)
    replay_at: var[datetime | None] = var(None, init=False)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.board = Board(session.first_run)
        self.selected_id: str | None = None
        self._loader = HistoryLoader(self, session.monitor)
        self._live_events: list[Event] = []  # what replay steps through
        self._header, self._problems, self._footer = (
            Lines(id="header"),
            Lines(id="problems"),
            Lines(id="footer"),
        )
        self._counts, self._place = Content(), ""

    @property
    def now(self) -> datetime:
        return self.snapshot.now if self.snapshot else self.session.clock()

    @property
    def live_run(self) -> Run | None:
        return self.snapshot.find(self.selected_id) if self.snapshot else None

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.board
        yield Vertical(self._problems, self._footer, id="bottom")

    def on_mount(self) -> None:
        self.on_resize()
        self.board.empty.show(muted("Reading the runs…"))
        self.snapshot = self.session.monitor.latest
        # The monitor drives the clock. This only notices if it has stopped.
        self.set_interval(WATCHDOG_SECONDS, self._look_after_itself)

    def on_resize(self) -> None:
        width, height = self.app.size
        self.set_class(width < _FULL_SIZE.width or height < _FULL_SIZE.height, "-compact")
        self._draw()

    def watch_snapshot(self, before: Snapshot | None, snapshot: Snapshot | None) -> None:
        if snapshot and (not before or before.runs is not snapshot.runs):
            self.board.runs.snapshot = snapshot
            self._counts, self._place = tally_line(snapshot), projects_label(snapshot)
        self._draw()

    def watch_replay_at(self) -> None:
        self._draw()

    def on_runs_panel_selected(self) -> None:
        self._draw()

    def on_history_loader_loaded(self, message: HistoryLoader.Loaded) -> None:
        history = message.history
        if history.run.id == self.selected_id and history.replayed == bool(self.replay_at):
            self._live_events = self._live_events if history.replayed else history.events
            self.board.history = history
            self._draw()

    def on_history_loader_reported(self, message: HistoryLoader.Reported) -> None:
        self.board.timeline.border_subtitle = Content(message.status)

    def remember_looking(self) -> None:
        if self.selected_id:
            self.session.remember_looking(self.selected_id, self.now)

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
        self.mount(box, before=self._footer)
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

    def action_acknowledge(self) -> None:
        if (run := self.live_run) and not self._refused_in_replay():
            undo = self.session.marks.get(run.id, "acknowledged") == fingerprint(run)
            acknowledge(self.session.marks, run, undo)
            self.session.monitor.hint(set())

    def action_go_to_agent(self) -> None:
        if (run := self.live_run) and not self._refused_in_replay():
            in_background(
                self,
                partial(jump_to, run.agents),
                lambda pane: self.notify(f"Jumped to tmux pane {pane}.", markup=False, timeout=2),
            )

    def action_toggle_theme(self) -> None:
        self.app.theme = (themes.LIGHT if self.app.current_theme.dark else themes.DARK).name

    def action_replay(self) -> None:
        if self.replay_at:
            self.replay_at = None
        elif self.live_run:
            chosen = (
                self.board.timeline.list.current if self.board.focused_panel is self.board.timeline else None
            )
            self._replay_from(chosen.time if chosen and chosen.time else self.now)

    def action_step(self, direction: int) -> None:
        if self.replay_at:
            self._travel(direction, "event", self._live_events)

    def action_jump(self, direction: int) -> None:
        self._travel(direction, "deferral, round or escalation", [e for e in self._live_events if e.mark])

    def action_why(self) -> None:
        if decision := self.board.focused_panel.decision():
            self.action_decisions(decision)
        elif run := self.board.run:
            self._open(why_view(run, self.board.spec_run, self.board.now))

    def action_decisions(self, selected: Decision | None = None) -> None:
        history = self.board.history
        if run := self.board.run:
            self._open(decision_list(run, history.decisions if history else [], self.board.now, selected))

    def action_problems(self) -> None:
        run = self.board.run
        if snapshot := Snapshot(self.board.now, (run,)) if self.replay_at and run else self.snapshot:
            self._open(problem_list(snapshot, run))

    def action_help(self) -> None:
        self._open(help_sheet())

    def action_edit(self) -> None:
        steps = self.board.run.verdict.steps if self.board.run else ()
        open_in_editor(self.app, self.board.focused_panel.evidence() or deciding_ref(steps))

    def action_open(self) -> None:
        panel = self.board.focused_panel
        if panel is self.board.runs and self.board.runs.on_fold:
            self.action_fold()
        elif panel.run and (task := panel.disputed(panel.run)):
            self.open_dispute(task)
        elif panel.run and (dialog := panel.detail(panel.run)):
            self._open(dialog)
        else:
            self.action_why()

    def action_dispute(self) -> None:
        run, spec = self.board.run, self.board.spec_run
        panel = self.board.focused_panel
        selected = panel.disputed(panel.run) if panel.run else None
        if task := selected or (subject_of(spec) if spec else run and run.name):
            self.open_dispute(task)
        else:
            self.notify("No task is open or in dispute. Enter in panel 2 lists them all.")

    def open_dispute(self, task: str) -> None:
        if run := self.board.run:
            now, history = self.board.now, self.board.history
            query = HistoryQuery(now, replay=self.replay_at is not None, most_heartbeats=1)

            def read() -> Dispute:
                return dispute_of(
                    history if history and history.run is run else self.session.history(run, query), task
                )

            may_signal = self.board.spec_run and not self.replay_at and not self.session.read_only
            self._open(DisputeView(run, read, now, self.action_signal if may_signal else None))

    def action_digest(self) -> None:
        if (snapshot := self.snapshot) and snapshot.runs and not self._refused_in_replay():
            self._open(
                DigestView(partial(self.session.digest, snapshot), snapshot.now, self.session.away_since)
            )

    def action_bootstrap(self) -> None:
        self._intervene("The bootstrap", Interventions.bootstrap)

    def action_gate(self) -> None:
        self._intervene("The heartbeat gate", Interventions.gate)

    def action_apply_gate(self) -> None:
        self._intervene("The heartbeat gate", Interventions.applied_gate, writes=True)

    def action_signal(self, task: str = "") -> None:
        self._intervene("A signal", partial(Interventions.signal, task=task), writes=True)

    def _open(self, dialog: Dialog) -> None:
        self.app.push_screen(dialog, self._replay_from)

    def _replay_from(self, moment: datetime | None) -> None:
        if moment:
            self.replay_at = min(moment, self.now)
            while not self.is_active:
                self.app.pop_screen()

    def _intervene(self, what: str, act: Callable[[Interventions], None], writes: bool = False) -> None:
        if self._refused_in_replay():
            return
        if not self.board.run:
            self.notify("There is no run to act on.")
        elif not self.board.spec_run:
            self.notify(
                f"{what} is for spec runs. A chain moves by verdicts, and CCB's state is never written."
            )
        elif writes and self.session.read_only:
            self.notify("Read-only: this key writes, so it is off.", severity="warning")
        else:
            act(Interventions(self.app, self.session, self.board.spec_run))

    def _refused_in_replay(self) -> bool:
        if self.replay_at:
            self.notify("Actions are off in replay. Esc returns to live.")
        return self.replay_at is not None

    def _travel(self, direction: int, what: str, events: list[Event]) -> None:
        moment = neighbour(events, self.replay_at or self.now, direction)
        if moment and moment <= self.now:
            self.replay_at = moment
        else:
            self.notify(f"No {'later' if direction > 0 else 'earlier'} {what}.", timeout=2)

    def _draw(self) -> None:
        if not (snapshot := self.snapshot):
            return
        board, width = self.board, self.app.size.width - 2
        if board.runs.selected_id != self.selected_id:
            self.remember_looking()
            self.selected_id, self._live_events = board.runs.selected_id, []
            board.timeline.reset(
                parse_time(self.session.marks.get(self.selected_id or "", "looked")), self.now
            )
            board.history = self.replay_at = None
        live, history = self.live_run, board.history
        replayed = history if self.replay_at and history and history.replayed else None
        board.runs.replayed = replayed.run if replayed else None
        board.now, board.run = (replayed.time, replayed.run) if replayed else (snapshot.now, live)
        if live and self.session.started:
            self._loader.follow(live, snapshot.now, self.replay_at)
        if not live:
            unmatched = muted(f'No run matches "{board.runs.search}". Esc clears the filter.')
            board.empty.show(
                *(unmatched if snapshot.runs else nothing_found(snapshot.searched)).split(allow_blank=True)
            )
        self._draw_header(snapshot, snapshot.now)
        findings = ranked((*snapshot.problems, *(board.run.findings if board.run else ())))
        self._problems.show(*([problem_line(findings, width)] if findings else []))
        self._footer.show(key_hints(keys.for_footer(bool(self.replay_at)), width, self.session.read_only))

    def _draw_header(self, snapshot: Snapshot, now: datetime) -> None:
        session, width = self.session, self.app.size.width - 2
        clock = clock_label(
            snapshot, now, session.demo_speed, self.replay_at, width >= 100, is_pretend(session.clock)
        )
        counts = Content() if self.board.runs.replayed else self._counts
        mode = "READ-ONLY" if session.read_only else "♥ BEAT ON" if session.beat else ""
        self._header.show(header_line(counts, self._place, clock, mode, width))

    def _look_after_itself(self) -> None:
        now = self.session.clock()
        if self.snapshot and (now - self.snapshot.now).total_seconds() > STALLED_AFTER_SECONDS:
            self._draw_header(self.snapshot, now)
        # A toast's holder stays for ever if the toast lapses just as another arrives.
        for rack in self.query_children("ToastRack"):
            rack.remove_children(
                [holder for holder in rack.children if holder.is_mounted and not holder.children]
            )
