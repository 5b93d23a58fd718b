"""Writes what a watcher saw into the journal, on its own thread, so that a slow journal delays nothing."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from reviewtop.io.background import Loop
from reviewtop.io.files import Unreadable, read_within, stamp
from reviewtop.journal import agent_states, entries, versions
from reviewtop.journal.store import Journal, JournalError
from reviewtop.journal.turns import Turns
from reviewtop.model.agents import Agent
from reviewtop.model.errors import UsageError
from reviewtop.model.summary import RunSummary
from reviewtop.model.verdict import Finding
from reviewtop.runs.detail import Detail
from reviewtop.runs.sources.files import Revision
from reviewtop.watch.snapshot import Snapshot

RETRY_SECONDS = 1.0
TAKE_OVER_SECONDS = 2.0
_PRUNE_EVERY = timedelta(hours=1)
_PRUNE_AFTER_WRITES = 1000
# What may wait for a journal that is locked or full. Past it, the oldest is given up.
_BACKLOG_BYTES = 64 * 1024 * 1024
_ENTRY_BYTES = 4096


class Recorder:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.problem: Finding | None = None
        self._backlog: deque[tuple[int, Callable[[], None]]] = deque()
        self._backlog_bytes = 0
        self._guard = threading.Lock()
        self._flushing = threading.Lock()
        self.loop = Loop("Writing the journal", self.flush)
        self.turns = Turns(journal.path.parent)
        # The latest of each thing that was another watcher's to record, in case that one goes first.
        self._left: dict[str, dict[str, Callable[[], None]]] = {}
        self._left_checked_at = 0.0
        self._runs: tuple[RunSummary, ...] = ()
        self._agents: dict[str, tuple[Agent, ...]] = {}  # as last noted
        self._recorded: set[int] = set()
        self._pruned_at: datetime | None = None
        self._writes = 0

    @property
    def idle(self) -> bool:
        return not self._backlog and not self._flushing.locked()

    def note(self, snapshot: Snapshot, revisions: Iterable[Revision]) -> None:
        now = snapshot.now
        for revision in revisions:
            size = len(revision.read[1] or b"") if revision.read else 0
            self.add(partial(self._record_file, revision, now), size)
        if snapshot.runs is not self._runs and not snapshot.provisional:
            before, self._runs = {run.id: run for run in self._runs}, snapshot.runs
            for run in (run for run in snapshot.runs if not run.host and run is not before.get(run.id)):
                if agent_states.worth_noting(self._agents.get(run.id, ()), run.agents):
                    self._agents[run.id] = run.agents
                    write = partial(agent_states.add, self.journal, run.id, now, run.agents)
                    self.add(partial(self._in_turn, run.id, "agents", write, write))
                if run.id not in before or run.signature != before[run.id].signature:
                    self._note_verdict(snapshot, run, is_change=run.id in before)
        self.turns.show_life()
        if self._left and time.monotonic() - self._left_checked_at > TAKE_OVER_SECONDS:
            self._left_checked_at = time.monotonic()
            self.add(self._take_over)
        if (
            not self._pruned_at
            or abs(now - self._pruned_at) > _PRUNE_EVERY
            or self._writes > _PRUNE_AFTER_WRITES
        ):
            self._pruned_at, self._writes = now, 0
            finished = [run.id for run in snapshot.runs if run.is_done]
            self.add(partial(entries.prune, self.journal, now, finished))
            self.add(partial(versions.prune, self.journal, now))

    def flush(self) -> float | None:
        """Write the backlog, or as much as the journal will take. Returns when to try the rest."""
        with self._flushing:
            while self._backlog:
                with self._guard:
                    size, write = self._backlog.popleft()
                    self._backlog_bytes -= size
                try:
                    write()
                    self.problem = None
                except JournalError as error:
                    self.problem = error.finding
                    with self._guard:
                        self._backlog.appendleft((size, write))
                        self._backlog_bytes += size
                    return RETRY_SECONDS
        return None

    def add(self, write: Callable[[], None], size: int = 0) -> None:
        self._writes += 1
        with self._guard:
            self._backlog.append((size + _ENTRY_BYTES, write))
            self._backlog_bytes += size + _ENTRY_BYTES
            while self._backlog_bytes > _BACKLOG_BYTES and len(self._backlog) > 1:
                self._backlog_bytes -= self._backlog.popleft()[0]
        self.loop.woken.set()

    def _in_turn(self, run: str, topic: str, write: Callable[[], None], later: Callable[[], None]) -> None:
        if self.turns.take(self.journal, run):
            self._left.get(run, {}).pop(topic, None)
            write()
        else:
            self._left.setdefault(run, {})[topic] = later

    def _take_over(self) -> None:
        for run in self._left.keys() - self.turns.taken_by_others(self.journal):
            for topic, write in list(self._left[run].items()):
                self._in_turn(run, topic, write, write)
            if not self._left[run]:
                del self._left[run]

    def _note_verdict(self, snapshot: Snapshot, run: RunSummary, is_change: bool) -> None:
        if opened := snapshot.opened.get(run.id):
            write = partial(
                entries.add_verdict, self.journal, run.id, opened.as_decision(snapshot.now), run.signature
            )
            self.add(partial(self._in_turn, run.id, "verdict", write, write))
        else:
            self.add(partial(self._record_rest, snapshot.opener, run, snapshot.now, is_change))

    def _record_rest(
        self, open_run: Callable[[str], Detail], run: RunSummary, now: datetime, is_change: bool
    ) -> None:
        """Its reasoning costs a parse, which a run that was never seen otherwise is not worth."""

        def write() -> None:
            with suppress(UsageError):
                opened = open_run(run.id)
                entries.add_verdict(self.journal, run.id, opened.as_decision(now), opened.summary.signature)

        if is_change or entries.last_signature(self.journal, run.id) not in (None, run.signature):
            self._in_turn(run.id, "verdict", write, write)

    def _record_file(self, revision: Revision, now: datetime) -> None:
        if not revision.read and versions.is_latest(self.journal, revision.file, stamp(revision.file)):
            self._recorded.add(hash(revision.file))
        else:
            afresh = partial(self._add_version, replace(revision, watched=False, read=None), now)
            self._in_turn(revision.run, revision.file, partial(self._add_version, revision, now), afresh)

    def _add_version(self, revision: Revision, now: datetime) -> None:
        file = revision.file
        try:
            found, data = revision.read or (stamp(file), read_within(file, revision.project))
        except Unreadable:
            return
        if revision.read or stamp(file) == found:  # or else the next revision takes its place
            versions.record(
                self.journal, file, found, data, now, revision.watched and hash(file) in self._recorded
            )
            self._recorded.add(hash(file))
