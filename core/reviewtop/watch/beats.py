"""Sends the heartbeats of --beat, on another thread, since a lock may be held."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from reviewtop.actions.plan import Action, NothingToDo, Operator
from reviewtop.io.background import start
from reviewtop.model.errors import ReviewtopError
from reviewtop.runs.detail import Detail
from reviewtop.watch.snapshot import Snapshot


class Beater:
    def __init__(self, operator: Operator, report: Callable[[str], object]) -> None:
        self._operator, self._report = operator, report
        self._sending: dict[str, Future[None]] = {}
        self._failures: dict[str, str] = {}

    def consider(self, snapshot: Snapshot) -> None:
        for run in snapshot.opened.values():
            busy = run.id in self._sending and not self._sending[run.id].done()
            if run.summary.agents and not busy and (beat := run.beat(snapshot.now)):
                self._sending[run.id] = start("Sending a heartbeat", partial(self._send, run, beat))

    def _send(self, run: Detail, beat: Action) -> None:
        try:
            self._operator.apply(beat)
            self._failures.pop(run.id, None)
        except NothingToDo:
            pass
        except ReviewtopError as error:
            if self._failures.get(run.id) != str(error):
                self._failures[run.id] = str(error)
                self._report(f"No heartbeat could be sent for {run.name}. {error}")
