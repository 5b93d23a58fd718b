"""The main screen: which run is selected, whether it is live or replayed, and what each key does."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import Screen

from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.model.times import parse_time
from reviewtop.model.verdict import ranked
from reviewtop.spec.rules.assess import SpecRun
from reviewtop_tui import keys, themes
from reviewtop_tui.background import deliver
from reviewtop_tui.leftovers import drop_leftovers
from reviewtop_tui.past_feed import Answer, PastFeed
from reviewtop_tui.playhead import Playhead
from reviewtop_tui.roster import Roster
from reviewtop_tui.screens.board import RUNS, TIMELINE, Board
from reviewtop_tui.session import Session
from reviewtop_tui.views import fleet, overview
from reviewtop_tui.views.style import key_hints, muted
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.rows import RowList

if TYPE_CHECKING:
    from reviewtop_tui.screens.interventions import Interventions
    from reviewtop_tui.screens.opener import Opener

WATCHDOG_SECONDS = 5
_FIRST_LOOK_SECONDS = 0.5


class Dashboard(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("main", "replay")

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.board = Board()
        self.snapshot: Snapshot | None = None
        self.feed = PastFeed(
            session.journal,
            lambda answer: deliver(self, partial(self._show_past, answer)),
            lambda status: deliver(self, partial(self.board.timeline.say, status)),
        )
        self.roster, self.playhead = Roster(session), Playhead(self.feed.request)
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
        return self.snapshot.find(self.roster.selected_id) if self.snapshot else None

    @property
    def shown(self) -> tuple[Run, datetime] | None:
        """The run on screen, and the moment that it is shown at."""
        return self.playhead.replayed or ((run, self.now) if (run := self.live_run) else None)

    def compose(self) -> ComposeResult:
        yield from (self._header, self.board, self._problems, self._footer)

    def on_mount(self) -> None:
        # Waiting a little makes the first frame the useful one.
        self.session.monitor.prefetch().join(_FIRST_LOOK_SECONDS)
        if snapshot := self.session.monitor.latest:
            self.show(snapshot)
        else:
            self.board.show_nothing(muted("Reading the runs…"))
        # The monitor drives the clock. This only notices if it has stopped.
        self.set_interval(WATCHDOG_SECONDS, self._notice_a_stall)
        self.set_interval(WATCHDOG_SECONDS * 2, partial(drop_leftovers, self))

    def on_key(self) -> None:
        self.feed.key_pressed_at = time.monotonic()

    def on_resize(self) -> None:
        self._draw_run()

    def on_row_list_moved(self, event: RowList.Moved) -> None:
        row = self.board.runs.current
        if event.rows is self.board.runs and row and row.run and row.id != self.roster.selected_id:
            self._select(row.id)
            self._draw_run()

    def show(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if not before or before.runs is not snapshot.runs or before.problems != snapshot.problems:
            self._redraw()
        else:
            self._draw_run(only_time=True)

    def remember_looking(self) -> None:
        if self.roster.selected_id and self.snapshot:
            self.session.set_mark(self.roster.selected_id, "looked", self.snapshot.now.isoformat())

    def replay_from(self, moment: datetime | None) -> None:
        if moment and self.snapshot:
            self.playhead.at = min(moment, self.snapshot.now)
            self._redraw()

    def search(self, panel: int, words: str) -> None:
        if panel == TIMELINE:
            self.board.timeline.filter(words)
        else:
            self.roster.search = words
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
        words = self.board.timeline.search if panel == TIMELINE else self.roster.search
        box = SearchBox(
            words, panel == TIMELINE, partial(self.search, panel), partial(self.action_panel, panel)
        )
        self.mount(box, before=self._footer)

    def action_back(self) -> None:
        if self.board.timeline.search:
            self.search(TIMELINE, "")
        elif self.roster.search:
            self.search(RUNS, "")
        elif self.board.zoomed:
            self.board.zoom(None)
        elif self.playhead.at:
            self.action_replay()

    def action_fold(self) -> None:
        self.roster.unfolded = not self.roster.unfolded
        self._redraw()

    def action_acknowledge(self) -> None:
        if (run := self.live_run) and not self._refused_in_replay():
            self.roster.toggle_acknowledged(run)
            self._redraw()

    def action_toggle_theme(self) -> None:
        self.app.theme = (themes.LIGHT if self.app.current_theme.dark else themes.DARK).name

    def action_replay(self) -> None:
        if self.playhead.at:
            self.playhead.at = None
            self._redraw()
        elif self.live_run:
            chosen = self.board.timeline.list.current if self.board.focused_panel == TIMELINE else None
            self.replay_from(chosen.time if chosen and chosen.time else self.now)

    def action_step(self, direction: int) -> None:
        if self.playhead.at:
            self._travel(direction, "event", marked_only=False)

    def action_jump(self, direction: int) -> None:
        self._travel(direction, "deferral, round or escalation", marked_only=True)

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

        shown, past = self.shown, self.playhead.answer
        snapshot = Snapshot(shown[1], (shown[0],)) if self.playhead.at and shown else self.snapshot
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
                f"{what} is for spec runs. A chain moves by verdicts, and CCB's state is never written."
            )
        elif writes and self.session.read_only:
            self.notify("Read-only: this key writes, so it is off.", severity="warning")
        else:
            act(Interventions(self.app, self.session, run))

    def _refused_in_replay(self) -> bool:
        if self.playhead.at:
            self.notify("Actions are off in replay. Esc returns to live.")
        return self.playhead.at is not None

    def _travel(self, direction: int, what: str, marked_only: bool) -> None:
        if moment := self.playhead.neighbour(direction, self.now, marked_only):
            self.replay_from(moment)
        else:
            self.notify(f"No {'later' if direction > 0 else 'earlier'} {what}.", timeout=2)

    def _select(self, run_id: str | None) -> None:
        if run_id != self.roster.selected_id:
            self.remember_looking()
            self.roster.selected_id = run_id
            self.playhead.reset()
            self.board.timeline.reset(parse_time(self.session.mark(run_id or "", "looked")), self.now)

    def _redraw(self) -> None:
        if not (snapshot := self.snapshot):
            return
        roster, rows = self.roster, self.roster.rows(snapshot)
        self._select(roster.choice_among(rows))
        self._counts, self._place = overview.tally(snapshot, roster.acknowledged), overview.place(snapshot)
        if replayed := self.playhead.replayed:
            run, self._counts = replayed[0], Content()
            self.board.list_runs([fleet.FleetRow(run.id, run.name, run)], run.id, 1, "")
        else:
            self.board.list_runs(rows, roster.selected_id, len(snapshot.runs), roster.search)
        self._draw_run()

    def _draw_run(self, only_time: bool = False) -> None:
        if not (snapshot := self.snapshot):
            return
        shown, width = self.shown, self.app.size.width - 2
        self._draw_header(snapshot.now)
        if shown and (live := self.live_run):
            self.board.show(*shown)
            if self.session.monitor.started:
                self.playhead.follow(live, snapshot.now, self.session.monitor.journal_revision)
        elif not only_time:
            unmatched = muted(f'No run matches "{self.roster.search}". Esc clears the filter.')
            self.board.show_nothing(unmatched if snapshot.runs else overview.nothing_found(snapshot.searched))
        if not only_time:
            findings = ranked((*snapshot.problems, *(shown[0].findings if shown else ())))
            self._problems.display = bool(findings)
            self._problems.show(overview.problems(findings, width))
            self._footer.show(
                key_hints(keys.for_footer(bool(self.playhead.at)), width, self.session.read_only)
            )

    def _draw_header(self, now: datetime) -> None:
        if self.snapshot:
            session, width = self.session, self.app.size.width - 2
            state = overview.mode(self.snapshot, now, session.demo_speed, self.playhead.at, wide=width >= 100)
            self._header.show(overview.header(self._counts, self._place, state, session.read_only, width))

    def _notice_a_stall(self) -> None:
        now = self.session.clock()
        if self.snapshot and (now - self.snapshot.now).total_seconds() > overview.STALLED_AFTER_SECONDS:
            self._draw_header(now)

    def _show_past(self, answer: Answer) -> None:
        before = self.playhead.answer
        if self.playhead.accept(answer):
            travelled = answer.request.replay or bool(before and before.request.replay)
            self.board.timeline.show(answer.timeline.moments, answer.glance, answer.request.moment, travelled)
            if answer.request.replay:
                self._redraw()
