"""What every action has in common: a plan to show, and a careful way to carry it out."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, suppress
from datetime import datetime
from pathlib import Path
from typing import Concatenate, ParamSpec

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.actions.writes import (
    Append,
    ChangedMeanwhile,
    Write,
    all_or_nothing,
    locked,
    read_for_edit,
    require_inside,
    with_final_newline,
)
from reviewtop.io.files import digest
from reviewtop.journal import entries, own_writes, versions
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import Decision, FlagHold, RoundAction
from reviewtop.model.errors import UsageError, WriteError
from reviewtop.model.text import one_line
from reviewtop.model.times import Clock, is_pretend, system_clock

ATTEMPTS = 20
_LONGEST_TEXT = 20_000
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


Acts = Sequence[RoundAction]


class NothingToDo(Exception):
    """Planned again under the locks, it turns out that another watcher got there first."""


class Target(Struct, frozen=True):
    """The run that is acted on."""

    id: str
    project: Path
    folder: Path
    # By path: each file's time as it was judged, and when an agent had last written it.
    times: Mapping[str, tuple[datetime, datetime | None]]


class Action(Struct, frozen=True):
    target: Target
    plan: Callable[[Acts, datetime], Plan]  # from the files as they are this instant, and the journal's acts
    locks: tuple[str, ...] = ()  # in the run's folder
    afterwards: Callable[[Acts, bool], list[str]] = lambda acts, applied: []  # how things then stand


class Offer(Struct, frozen=True):
    """Something that a run's loop can obey. The command line and the dashboard both work from these."""

    command: str
    title: str
    effect: str
    prepare: Callable[[str | None, str], Action]  # given a task, if one is named, and the person's words
    lesser: "Offer | None" = None  # the same with a part left out
    question: str = ""  # whether to do that part too


class Operator:
    """Acts on runs for a person, or for a reviewer agent."""

    def __init__(self, journal: Journal, clock: Clock, read_only: bool = False) -> None:
        self.journal = journal
        self.clock = clock
        self.read_only = read_only

    def plan(self, action: Action) -> Plan:
        plan, project = action.plan(self.acts(action), self.clock()), action.target.project
        require_inside(project, (write.path for write in plan.writes))
        links = (
            f"{path.name} is a link to {one_line(os.path.relpath(path.resolve(), project), 400)}"
            for path in (write.path for write in plan.writes)
            if path.is_symlink()
        )
        return replace(plan, edits=(*links, *plan.edits))

    def apply(self, action: Action, shown: Plan | None = None) -> tuple[Plan, list[str]]:
        """Plan again under the locks, and write, lifting no blocker that the `shown` plan did not name.
        Returns what was done, and any warnings."""
        if self.read_only:
            raise WriteError("Nothing was written: reviewtop is read-only.")
        target = action.target
        locks = [target.folder / name for name in action.locks]
        require_inside(target.project, locks)
        with locked(*locks):
            for attempts_left in reversed(range(ATTEMPTS)):
                plan = self.plan(action)
                if shown and (unseen := [name for name in plan.lifts if name not in shown.lifts]):
                    raise WriteError(
                        f"Nothing was written: {unseen[0]} is new since the preview. Look again."
                    )
                try:
                    self._write(target, plan)
                    break
                except ChangedMeanwhile:
                    if not attempts_left:
                        raise
        return plan, [*plan.warnings, *([] if plan.needs_journal else self.record(target, plan.entry))]

    def afterwards(self, action: Action, applied: bool = True) -> list[str]:
        return action.afterwards(self.acts(action), applied)

    def record(self, target: Target, entry: Decision) -> list[str]:
        """Journal what has happened. A failure here undoes nothing, so it comes back as a warning."""
        try:
            entries.add(self.journal, target.id, entry)
        except JournalError as error:
            return [f"This was not journalled. {error}"]
        return []

    def acts(self, action: Action) -> Acts:
        try:
            return entries.all_actions(self.journal).get(key(action.target.id), ())
        except JournalError:
            return ()  # an action that depends on them fails when it comes to write its own

    def _write(self, target: Target, plan: Plan) -> None:
        edited = [write.path for write in plan.writes if not isinstance(write, Append)]
        with ExitStack() as undo:
            if plan.hold:
                hold_id = own_writes.add_hold(self.journal, target.id, plan.hold)
                undo.callback(self._quietly, own_writes.withdraw_hold, hold_id)
            self._keep_versions(edited, edited=False)
            for write in plan.writes:
                self._disown(target, write)
            entry = entries.adding(self.journal, target.id, plan.entry, plan.actions)
            with all_or_nothing() as perform, entry if plan.needs_journal else nullcontext():
                perform(plan.writes)
            undo.pop_all()
        self._keep_versions(edited, edited=True)
        if plan.ends_hold:
            self._quietly(own_writes.release_holds, target.id, self.clock())

    def _disown(self, target: Target, write: Write) -> None:
        """Beforehand, so that no watcher takes the write for an agent's, even for a moment."""
        found, data = read_for_edit(write.path)
        modified, written = target.times.get(str(write.path), (None, None))
        before = found.modified if found and found.modified != modified else written if found else None
        after = with_final_newline(data) + write.text.encode() if isinstance(write, Append) else write.data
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


def checked_text(text: str, if_empty: str) -> str:
    if not text.strip():
        raise UsageError(if_empty)
    if len(text) > _LONGEST_TEXT:
        raise UsageError(f"The text is over {_LONGEST_TEXT:,} characters.")
    return text.encode(errors="replace").decode()
