"""The main screen: which run is selected, whether it is live or replayed, and what each key does."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import Screen

from reviewtop.snapshot import Run, Snapshot, signature
from reviewtop.spec.assess import SpecRun
from reviewtop.times import MINUTE, parse_time
from reviewtop.verdict import Moment, ranked
from reviewtop_tui import keys, themes
from reviewtop_tui.background import deliver
from reviewtop_tui.past_feed import Answer, PastFeed, Request
from reviewtop_tui.screens.board import RUNS, TIMELINE, Board
from reviewtop_tui.session import Session
from reviewtop_tui.views import fleet, overview
from reviewtop_tui.views.style import key_hints, muted
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.rows import RowList

if TYPE_CHECKING:
    from reviewtop_tui.screens.interventions import Interventions
    from reviewtop_tui.screens.opener import Opener

_WATCHDOG_SECONDS = 5


class Dashboard(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("main", "replay")

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.board = Board()
        self.snapshot: Snapshot | None = None
        self.selected_id: str | None = None
        self.replay_at: datetime | None = None
        self.past: Answer | None = None  # what the timeline shows
        self.feed = PastFeed(
            session.journal,
            lambda answer: deliver(self, partial(self._show_past, answer)),
            lambda status: deliver(self, partial(self.board.timeline.say, status)),
        )
        self._header, self._problems, self._footer = (
            Lines(id="header"),
            Lines(id="problems"),
            Lines(id="footer"),
        )
        self._live_moments: list[Moment] = []
        self._asked_for: object = None
        self._search = ""
        self._unfolded = False
        self._counts, self._place = Content(), ""

    @property
    def live_run(self) -> Run | None:
        return self.snapshot.find(self.selected_id) if self.snapshot else None

    @property
    def shown(self) -> tuple[Run, datetime] | None:
        """The run on screen, and the moment that it is shown at."""
        if self.replay_at and self.past and self.past.request.replay:
            return self.past.run, self.past.request.moment
        return (run, self.snapshot.now) if self.snapshot and (run := self.live_run) else None

    def compose(self) -> ComposeResult:
        yield from (self._header, self.board, self._problems, self._footer)

    def on_mount(self) -> None:
        self.board.show_nothing(muted("Looking for runs…"))
        # The monitor drives the clock. This only notices if it has stopped.
        self.set_interval(_WATCHDOG_SECONDS, self._notice_a_stall)

    def on_resize(self) -> None:
        self._redraw()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        row = self.board.runs.current
        if event.rows is self.board.runs and row and row.run and row.id != self.selected_id:
            self._select(row.id)
            self._draw_run()

    def show(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if not before or before.runs is not snapshot.runs or before.problems != snapshot.problems:
            self._redraw()
        else:
            self._draw_run(only_time=True)

    def remember_looking(self) -> None:
        if self.selected_id and self.snapshot:
            self.session.set_mark(self.selected_id, "looked", self.snapshot.now.isoformat())

    def replay_from(self, moment: datetime | None) -> None:
        if moment and self.snapshot:
            self.replay_at = min(moment, self.snapshot.now)
            self._redraw()

    def search(self, panel: int, words: str) -> None:
        if panel == TIMELINE:
            self.board.timeline.filter(words)
        else:
            self._search = words
            self._redraw()

    def action_panel(self, number: int) -> None:
        if self.shown:
            self.board.go_to(number)

    def action_zoom(self) -> None:
        if self.shown:
            self.board.zoom(None if self.board.zoomed else self.board.focused_panel)

    def action_filter(self) -> None:
        from reviewtop_tui.widgets.search import SearchBox

        panel = TIMELINE if self.board.focused_panel == TIMELINE else RUNS
        words = self.board.timeline.search if panel == TIMELINE else self._search
        box = SearchBox(
            words, panel == TIMELINE, partial(self.search, panel), partial(self.action_panel, panel)
        )
        self.mount(box, before=self._footer)

    def action_back(self) -> None:
        if self.board.timeline.search:
            self.search(TIMELINE, "")
        elif self._search:
            self.search(RUNS, "")
        elif self.board.zoomed:
            self.board.zoom(None)
        elif self.replay_at:
            self.action_replay()

    def action_fold(self) -> None:
        self._unfolded = not self._unfolded
        self._redraw()

    def action_acknowledge(self) -> None:
        if (run := self.live_run) and not self._refused_in_replay():
            mark = fleet.fingerprint(run)
            self.session.set_mark(
                run.id, "acknowledged", "" if self.session.mark(run.id, "acknowledged") == mark else mark
            )
            self._redraw()

    def action_toggle_theme(self) -> None:
        self.app.theme = (themes.LIGHT if self.app.current_theme.dark else themes.DARK).name

    def action_replay(self) -> None:
        if self.replay_at:
            self.replay_at = None
            self._redraw()
        elif self.snapshot and self.live_run:
            chosen = self.board.timeline.list.current if self.board.focused_panel == TIMELINE else None
            self.replay_from((chosen and chosen.time) or max(self._times(False), default=self.snapshot.now))

    def action_step(self, direction: int) -> None:
        self._travel(direction, marked_only=False)

    def action_jump(self, direction: int) -> None:
        self._travel(direction, marked_only=True)

    def action_why(self) -> None:
        self._opener().why()

    def action_decisions(self) -> None:
        self._opener().decisions()

    def action_problems(self) -> None:
        self._opener().problems()

    def action_help(self) -> None:
        self._opener().help()

    def action_edit(self) -> None:
        self._opener().edit()

    def action_open(self) -> None:
        row = self.board.runs.current
        if self.board.focused_panel == RUNS and row and row.id == fleet.FOLD:
            self.action_fold()
        else:
            self._opener().selection()

    def action_bootstrap(self) -> None:
        self._intervene("The bootstrap", lambda run: run.bootstrap())

    def action_gate(self) -> None:
        self._intervene("The heartbeat gate", lambda run: run.gate())

    def action_apply_gate(self) -> None:
        self._intervene("The heartbeat gate", lambda run: run.applied_gate(), writes=True)

    def action_signal(self) -> None:
        self._intervene("A signal", lambda run: run.signal(), writes=True)

    def _opener(self) -> "Opener":
        # The dialogs are imported on first use, to keep them out of the first frame's time.
        from reviewtop_tui.screens.opener import Opener

        shown, past = self.shown, self.past
        snapshot = Snapshot(shown[1], (shown[0],)) if self.replay_at and shown else self.snapshot
        return Opener(self.board, snapshot, shown and shown[0], past, self.feed.historian, self.replay_from)

    def _intervene(self, what: str, act: Callable[["Interventions"], None], writes: bool = False) -> None:
        from reviewtop_tui.screens.interventions import Interventions

        run = self.live_run
        if self._refused_in_replay():
            return
        if not run:
            self.notify("There is no run to act on.")
        elif not isinstance(run, SpecRun):
            self.notify(
                f"{what} is for spec runs. A chain moves by its reviewer's verdicts, and CCB's state is never written."
            )
        elif writes and self.session.read_only:
            self.notify("Read-only: this key writes, so it is off.", severity="warning")
        else:
            act(Interventions(self.app, self.session, run))

    def _refused_in_replay(self) -> bool:
        if self.replay_at:
            self.notify("Actions are off in replay. Esc returns to live.")
        return self.replay_at is not None

    def _times(self, marked_only: bool) -> list[datetime]:
        now = self.snapshot.now if self.snapshot else self.session.clock()
        return [
            m.time for m in self._live_moments if m.time and m.time <= now and (m.mark or not marked_only)
        ]

    def _travel(self, direction: int, marked_only: bool) -> None:
        if not self.snapshot or (not self.replay_at and direction > 0):
            return
        here = self.replay_at or self.snapshot.now
        times = [time for time in self._times(marked_only) if (time > here if direction > 0 else time < here)]
        if times:
            self.replay_from(min(times) if direction > 0 else max(times))
        else:
            what = "deferral, round or escalation" if marked_only else "event"
            self.notify(f"No {'later' if direction > 0 else 'earlier'} {what}.", timeout=2)

    def _select(self, run_id: str | None) -> None:
        self.remember_looking()
        self.selected_id, self.past, self._live_moments, self.replay_at = run_id, None, [], None
        looked_at = parse_time(self.session.mark(run_id, "looked")) if run_id else None
        self.board.timeline.reset(looked_at, self.snapshot.now if self.snapshot else self.session.clock())

    def _redraw(self) -> None:
        if not (snapshot := self.snapshot):
            return
        marks = {run.id: mark for run in snapshot.runs if (mark := self.session.mark(run.id, "acknowledged"))}
        acknowledged = {
            run.id for run in snapshot.runs if run.id in marks and marks[run.id] == fleet.fingerprint(run)
        }
        if not snapshot.provisional:
            for run_id in marks.keys() - acknowledged:
                self.session.set_mark(run_id, "acknowledged", "")  # so that it does not come back
        rows = fleet.arrange(snapshot, self._search, acknowledged, self._unfolded, self.selected_id)
        listed = [row.run for row in rows if row.run]
        if not any(run.id == self.selected_id for run in listed):
            first = next(
                (run for run in listed if run.name == self.session.first_run), listed[0] if listed else None
            )
            self._select(first.id if first else None)
        self._counts, self._place = overview.tally(snapshot, acknowledged), overview.place(snapshot)
        if self.replay_at and (shown := self.shown):
            rows, self._counts = [fleet.FleetRow(shown[0].id, shown[0].name, shown[0])], Content()
        on_fold = (
            (row := self.board.runs.current) and row.id == fleet.FOLD and rows and rows[-1].id == fleet.FOLD
        )
        cursor = (
            len(rows) - 1
            if on_fold
            else next((n for n, row in enumerate(rows) if row.id == self.selected_id), 0)
        )
        self.board.list_runs(
            rows, cursor, 1 if self.replay_at else len(snapshot.runs), "" if self.replay_at else self._search
        )
        self._draw_run()

    def _draw_run(self, only_time: bool = False) -> None:
        if not (snapshot := self.snapshot):
            return
        shown, width = self.shown, self.app.size.width - 2
        self._draw_header(snapshot.now)
        if shown:
            self.board.show(*shown)
            self._ask_for_the_past(snapshot)
        elif not only_time:
            unmatched = muted(f'No run matches "{self._search}". Esc clears the filter.')
            self.board.show_nothing(unmatched if snapshot.runs else overview.nothing_found(snapshot.searched))
        if not only_time:
            findings = ranked((*snapshot.problems, *(shown[0].findings if shown else ())))
            self._problems.display = bool(findings)
            self._problems.show(overview.problems(findings, width))
            self._footer.show(key_hints(keys.for_footer(bool(self.replay_at)), width, self.session.read_only))

    def _draw_header(self, now: datetime) -> None:
        if self.snapshot:
            session, width = self.session, self.app.size.width - 2
            state = overview.mode(self.snapshot, now, session.demo_speed, self.replay_at, wide=width >= 100)
            self._header.show(overview.header(self._counts, self._place, state, session.read_only, width))

    def _notice_a_stall(self) -> None:
        now = self.session.clock()
        if self.snapshot and (now - self.snapshot.now).total_seconds() > overview.STALLED_AFTER_SECONDS:
            self._draw_header(now)

    def _ask_for_the_past(self, snapshot: Snapshot) -> None:
        if not (run := self.live_run):
            return
        if self.replay_at:
            wanted: object = run.id, self.replay_at
        else:
            records = (
                (id(run.analysis), run.around.last_commit) if isinstance(run, SpecRun) else run.active_at
            )
            minute = snapshot.now.timestamp() // MINUTE.total_seconds()
            wanted = run.id, records, signature(run), self.session.monitor.journal_revision, minute
        if wanted != self._asked_for:
            self._asked_for = wanted
            self.feed.request(Request(run, self.replay_at or snapshot.now, self.replay_at is not None))

    def _show_past(self, answer: Answer) -> None:
        request = answer.request
        if request.live.id != self.selected_id or request.replay != bool(self.replay_at):
            return
        travelled = request.replay or bool(self.past and self.past.request.replay)
        self.past = answer
        self.board.timeline.show(answer.timeline.moments, answer.glance, request.moment, to_the_end=travelled)
        if request.replay:
            self._redraw()
        else:
            self._live_moments = answer.timeline.moments
