"""Decides what `w`, Enter and `e` mean for whatever has the focus, and opens it."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.chain.model import ChainRun, Hop
from reviewtop.journal.entries import Entry
from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.model.verdict import Kind, Moment, Ref
from reviewtop.spec.parse.tasks import Task
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.convergence import TaskHistory
from reviewtop.spec.rules.timeline import Historian
from reviewtop_tui.background import in_background
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.past_feed import Answer
from reviewtop_tui.screens import readers
from reviewtop_tui.screens.board import CONVERGENCE, HEARTBEAT, REVIEWS, SPEC, TIMELINE, Board
from reviewtop_tui.screens.dialogs import Dialog, Sheet


class Opener:
    def __init__(
        self,
        board: Board,
        snapshot: Snapshot | None,
        run: Run | None,
        past: Answer | None,
        historian: Historian | None,
        replay_from: Callable[[datetime | None], None],
    ) -> None:
        self._board, self._snapshot, self._run = board, snapshot, run
        self._historian, self._replay_from = historian, replay_from
        self._decisions = past.timeline.decisions if past else []
        self._panel = board.focused_panel
        self._moment = board.timeline.list.current if self._panel == TIMELINE else None
        row = board.reviews.current if self._panel == REVIEWS else None
        self._reviewed = row.target if row else None

    def help(self) -> None:
        self._push(readers.help_sheet())

    def problems(self) -> None:
        if self._snapshot:
            self._push(readers.problems(self._snapshot, self._run))

    def decisions(self, selected: Entry | None = None) -> None:
        if self._run and self._snapshot:
            self._push(readers.decisions(self._run, self._decisions, self._snapshot.now, selected))

    def why(self) -> None:
        if self._moment and (entry := self._decision_behind(self._moment)):
            self.decisions(entry)
        elif self._run and self._snapshot:
            self._push(readers.why(self._run, self._snapshot.now))

    def selection(self) -> None:
        run, reviewed = self._run, self._reviewed
        if not run or not self._snapshot:
            return
        now = self._snapshot.now
        if self._moment and self._moment.kind not in (Kind.GATE, Kind.ACTION):
            self._open_moment(run, self._moment)
        elif isinstance(run, SpecRun) and isinstance(reviewed, TaskHistory):
            self._push(readers.task_reviews(run, reviewed, now))
        elif isinstance(run, SpecRun) and (self._panel == SPEC or isinstance(reviewed, Task)):
            self._push(readers.tasks(run, reviewed if isinstance(reviewed, Task) else None))
        elif isinstance(run, SpecRun) and self._panel == CONVERGENCE and run.analysis.convergence.issue:
            self._push(readers.task_reviews(run, run.analysis.convergence.issue, now))
        elif isinstance(run, ChainRun) and run.hops and self._panel in (SPEC, CONVERGENCE, REVIEWS):
            self._push(readers.hops(run, reviewed if isinstance(reviewed, Hop) else run.hops[-1], now))
        else:
            self.why()

    def edit(self) -> None:
        open_in_editor(self._board.app, self._evidence())

    def _evidence(self) -> Ref | None:
        if self._moment:
            return self._moment.ref
        if self._reviewed:
            return (
                self._reviewed.reviews[-1] if isinstance(self._reviewed, TaskHistory) else self._reviewed
            ).ref
        if self._panel in (SPEC, HEARTBEAT, CONVERGENCE) and (
            view := self._board.facts[self._panel - SPEC].view
        ):
            return view.ref
        return readers.deciding_ref(self._run.verdict.steps) if self._run else None

    def _decision_behind(self, moment: Moment) -> Entry | None:
        for entry in self._decisions:
            if entry.kind == "cycle" and moment.ref in entry.steps[0].refs:
                return entry
            if entry.kind != "cycle" and entry.time == moment.time and moment.body.startswith(entry.summary):
                return entry
        return None

    def _open_moment(self, run: Run, moment: Moment) -> None:
        def show(body: Content) -> None:
            self._push(
                Sheet(
                    f"{moment.kind.capitalize()}: {moment.agent or moment.task}",
                    body,
                    ref=moment.ref,
                    time=moment.time,
                )
            )

        details = (
            self._historian.past.commit_details if self._historian and moment.kind is Kind.COMMIT else None
        )
        in_background(self._board, partial(readers.moment_text, run, moment, details), show)

    def _push(self, dialog: Dialog) -> None:
        self._board.app.push_screen(dialog, self._replay_from)
