"""Tells a watcher's user of each change, and at the start of whatever nobody has been alerted to."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reviewtop.alerts.changes import Change, ChangeDetector
from reviewtop.alerts.ledger import Ledger, matter_of
from reviewtop.alerts.notifier import Notifier
from reviewtop.journal.store import Journal
from reviewtop.model.summary import RunSummary
from reviewtop.watch.snapshot import Snapshot

_JOURNAL_WAIT_SECONDS = 1.0


class Announcer:
    """With no `state_folder`, as on a clock that is not the real one, the state at the start is no news."""

    def __init__(
        self, notifier: Notifier, report: Callable[[str], object], state_folder: Path | None
    ) -> None:
        self._notifier, self._report = notifier, report
        self._detector = ChangeDetector()
        self._ledger = Ledger(Journal(state_folder, _JOURNAL_WAIT_SECONDS)) if state_folder else None
        self._guard = threading.Lock()  # so that an alert is entered before its failure strikes it out
        self._runs: tuple[RunSummary, ...] = ()
        self._matters: dict[str, str] = {}
        self._inherited: set[str] = set()  # first seen with no alert, and not yet looked up in the ledger

    def announce(self, snapshot: Snapshot) -> list[Change]:
        """Every change, for the caller to show. Those that alert have been sent on."""
        with self._guard:
            changes = {change.run.id: change for change in self._detector.changes(snapshot)}
            for run in self._unalerted(snapshot, changes):
                change = changes.get(run.id) or Change(snapshot.now, run, None, alerts=True)
                changes[run.id] = replace(change, alerts=True, is_inherited=True)
            alerted = {run_id for run_id, change in changes.items() if change.alerts}
            self._remember(snapshot, alerted)
            for change in changes.values():
                if change.alerts:
                    self._notifier.send(change, partial(self._failed, change.run.id))
        return list(changes.values())

    def _unalerted(self, snapshot: Snapshot, changes: dict[str, Change]) -> list[RunSummary]:
        if not self._ledger:
            return []
        self._inherited |= {run_id for run_id, change in changes.items() if change.previous is None}
        self._inherited -= {run_id for run_id, change in changes.items() if change.alerts}
        if not self._inherited or not snapshot.is_settled:
            return []
        wanted, self._inherited = self._inherited - snapshot.acknowledged, set()
        matters = {run.id: matter for run in snapshot.runs if run.id in wanted and (matter := matter_of(run))}
        mine = self._ledger.claim(matters)
        return [run for run in snapshot.runs if run.id in mine]

    def _remember(self, snapshot: Snapshot, alerted: set[str]) -> None:
        if not self._ledger:
            return
        if snapshot.is_settled and (alerted or snapshot.runs is not self._runs):
            self._runs = snapshot.runs
            matters = dict.fromkeys(self._matters, "") | {
                run.id: self._matters.get(run.id, "") if run.is_cut_off else matter_of(run)
                for run in snapshot.runs
            }
        else:
            matters = (
                {run.id: matter_of(run) for run in snapshot.runs if run.id in alerted} if alerted else {}
            )
        changed = {
            run: now for run, now in matters.items() if now != self._matters.get(run) or run in alerted
        }
        self._ledger.follow(self._matters, changed, alerted)
        self._matters |= changed

    def _failed(self, run_id: str, message: str) -> None:
        if self._ledger:
            with self._guard:
                self._ledger.strike_out(run_id)
        self._report(message)
