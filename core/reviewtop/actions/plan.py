"""What every action has in common: a plan to show, and a careful way to carry it out."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.actions.writes import Append, ChangedMeanwhile, Replace, Write, locked, perform, read_for_edit
from reviewtop.journal import entries, versions
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import Decision, RoundAction
from reviewtop.model.errors import WriteError
from reviewtop.model.settings import Settings
from reviewtop.model.times import Clock, is_pretend, system_clock
from reviewtop.spec.rules.analysis import Analysis, analyse
from reviewtop.spec.sources.files import read_spec

ATTEMPTS = 20


class Plan(Struct, frozen=True):
    entry: Decision  # for the journal
    writes: tuple[Write, ...] = ()
    edits: tuple[str, ...] = ()  # describes each change that is not a plain append
    actions: tuple[RoundAction, ...] = ()
    warnings: tuple[str, ...] = ()
    needs_journal: bool = False  # it counts a round, or holds the only copy of what it edits
    lifts: tuple[str, ...] = ()  # the blockers that it ends

    @property
    def preview(self) -> list[str]:
        appends = [write for write in self.writes if isinstance(write, Append)]
        return [*self.edits, *(line for w in appends for line in describe_append(w.path.name, w.text))]


def describe_append(name: str, text: str) -> list[str]:
    return [f"Append to {name}:", *(f"  {line}" for line in text.strip().split("\n"))]


Planner = Callable[[Analysis, datetime], Plan]


class Operator:
    """Acts on spec folders for a person, or for a reviewer agent."""

    def __init__(self, journal: Journal, clock: Clock, settings: Settings, read_only: bool = False) -> None:
        self.journal = journal
        self.clock = clock
        self.settings = settings
        self.read_only = read_only

    def read(self, folder: Path) -> Analysis:
        """The run as it is on disk this instant."""
        try:
            actions = entries.all_actions(self.journal).get(key(folder), ())
        except JournalError:
            actions = ()  # an action that depends on them fails when it comes to write its own
        return analyse(read_spec(folder), actions, self.settings)

    def plan(self, folder: Path, planner: Planner) -> Plan:
        return planner(self.read(folder), self.clock())

    def apply(
        self, folder: Path, planner: Planner, locks: tuple[str, ...], shown: Plan | None = None
    ) -> tuple[Plan, list[str]]:
        """Plan again under the locks, and write, lifting no blocker that the `shown` plan did not name.
        Returns what was done, and any warnings."""
        if self.read_only:
            raise WriteError("Nothing was written: reviewtop is read-only.")
        with locked(*(folder / name for name in locks)):
            for attempts_left in reversed(range(ATTEMPTS)):
                plan = self.plan(folder, planner)
                if shown and (unseen := [name for name in plan.lifts if name not in shown.lifts]):
                    raise WriteError(
                        f"Nothing was written: {unseen[0]} is new since the preview. Look again."
                    )
                try:
                    self._write(folder, plan)
                    break
                except ChangedMeanwhile:
                    if not attempts_left:
                        raise
        return plan, [*plan.warnings, *([] if plan.needs_journal else self.record(folder, plan.entry))]

    def record(self, folder: Path, entry: Decision) -> list[str]:
        """Journal what has happened. A failure here undoes nothing, so it comes back as a warning."""
        try:
            entries.add(self.journal, str(folder), entry)
        except JournalError as error:
            return [f"This was not journalled. {error}"]
        return []

    def _write(self, folder: Path, plan: Plan) -> None:
        entry_id = (
            entries.add(self.journal, str(folder), plan.entry, plan.actions) if plan.needs_journal else None
        )
        replaced = [write.path for write in plan.writes if isinstance(write, Replace)]
        self._keep_versions(replaced, edited=False)
        try:
            perform(plan.writes)
        except WriteError:
            if entry_id is not None:
                with suppress(JournalError):
                    entries.withdraw(self.journal, entry_id)
            raise
        self._keep_versions(replaced, edited=True)

    def _keep_versions(self, paths: list[Path], edited: bool) -> None:
        """With no watcher running, an edit in place would otherwise rewrite what replay shows."""
        now = system_clock() if is_pretend(self.clock) else self.clock()
        for path in paths:
            with suppress(WriteError):
                versions.record(self.journal, path, *read_for_edit(path), now, watching=edited)
