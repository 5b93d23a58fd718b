"""What every action has in common: a plan to show, and a careful way to carry it out."""

import os
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Concatenate, ParamSpec

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.actions.writes import (
    Append,
    ChangedMeanwhile,
    Replace,
    Write,
    all_or_nothing,
    locked,
    read_for_edit,
    require_inside,
    with_final_newline,
)
from reviewtop.formats.ralph.facts import Analysis, analyse
from reviewtop.io.files import digest
from reviewtop.journal import entries, own_writes, versions
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import Decision, FlagHold, RoundAction
from reviewtop.model.errors import WriteError
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import Clock, is_pretend, system_clock
from reviewtop.runs.case import SpecRun
from reviewtop.runs.sources.files import read_spec

ATTEMPTS = 20
Given = ParamSpec("Given")


class Plan(Struct, frozen=True):
    entry: Decision  # for the journal
    writes: tuple[Write, ...] = ()
    edits: tuple[str, ...] = ()  # describes each change that is not a plain append
    actions: tuple[RoundAction, ...] = ()
    warnings: tuple[str, ...] = ()
    needs_journal: bool = False  # it counts a round, or holds the only copy of what it edits
    lifts: tuple[str, ...] = ()  # the blockers that it ends
    hold: FlagHold | None = None  # the one that it makes
    ends_hold: bool = False
    effect: str = ""  # when the agents will notice

    @property
    def preview(self) -> list[str]:
        appends = [write for write in self.writes if isinstance(write, Append)]
        lines = [*self.edits, *(line for w in appends for line in describe_append(w.path.name, w.text))]
        return [*lines, self.effect] if lines and self.effect else lines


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

    def read(self, run: SpecRun) -> Analysis:
        """The run as it is on disk this instant."""
        try:
            actions = entries.all_actions(self.journal).get(key(run.id), ())
        except JournalError:
            actions = ()  # an action that depends on them fails when it comes to write its own
        return analyse(read_spec(run.path, run.project), actions, self.settings)

    def plan(self, run: SpecRun, planner: Planner) -> Plan:
        plan = planner(self.read(run), self.clock())
        require_inside(run.project, (write.path for write in plan.writes))
        links = (
            f"{path.name} is a link to {one_line(os.path.relpath(path.resolve(), run.project), 400)}"
            for path in (write.path for write in plan.writes)
            if path.is_symlink()
        )
        return replace(plan, edits=(*links, *plan.edits))

    def apply(
        self, run: SpecRun, planner: Planner, locks: tuple[str, ...], shown: Plan | None = None
    ) -> tuple[Plan, list[str]]:
        """Plan again under the locks, and write, lifting no blocker that the `shown` plan did not name.
        Returns what was done, and any warnings."""
        if self.read_only:
            raise WriteError("Nothing was written: reviewtop is read-only.")
        folder = run.path
        require_inside(run.project, (folder / name for name in locks))
        with locked(*(folder / name for name in locks)):
            for attempts_left in reversed(range(ATTEMPTS)):
                plan = self.plan(run, planner)
                if shown and (unseen := [name for name in plan.lifts if name not in shown.lifts]):
                    raise WriteError(
                        f"Nothing was written: {unseen[0]} is new since the preview. Look again."
                    )
                try:
                    self._write(run, plan)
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

    def _write(self, run: SpecRun, plan: Plan) -> None:
        edited = [write.path for write in plan.writes if isinstance(write, Replace)]
        with ExitStack() as undo:
            if plan.hold:
                undo.callback(
                    self._quietly,
                    own_writes.withdraw_hold,
                    own_writes.add_hold(self.journal, run.id, plan.hold),
                )
            self._keep_versions(edited, edited=False)
            for write in plan.writes:
                self._disown(run, write)
            entry = entries.adding(self.journal, run.id, plan.entry, plan.actions)
            with all_or_nothing() as perform, entry if plan.needs_journal else nullcontext():
                perform(plan.writes)
            undo.pop_all()
        self._keep_versions(edited, edited=True)
        if plan.ends_hold:
            self._quietly(own_writes.release_holds, run.id, self.clock())

    def _disown(self, run: SpecRun, write: Write) -> None:
        """Beforehand, so that no watcher takes the write for an agent's, even for a moment."""
        (found, data), name, evidence = read_for_edit(write.path), write.path.name, run.evidence
        before = found.modified if found else None
        if evidence.modified.get(name) == before:
            before = evidence.written.get(name)
        after = write.data if isinstance(write, Replace) else with_final_newline(data) + write.text.encode()
        self._quietly(own_writes.add_write, write.path, system_clock(), digest(after), before)

    def _quietly(
        self, write: Callable[Concatenate[Journal, Given], object], *given: Given.args, **named: Given.kwargs
    ) -> None:
        with suppress(JournalError):
            write(self.journal, *given, **named)

    def _keep_versions(self, paths: list[Path], edited: bool) -> None:
        """With no watcher running, an edit in place would otherwise rewrite what replay shows."""
        now = system_clock() if is_pretend(self.clock) else self.clock()
        for path in paths:
            with suppress(WriteError):
                versions.record(self.journal, path, *read_for_edit(path), now, watching=edited)
