"""Writes what a watcher saw into the journal, on its own thread, so that a slow journal delays nothing."""

import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io.background import Loop
from reviewtop.io.files import Unreadable, read_within, stamp
from reviewtop.journal import agent_states, entries, versions
from reviewtop.journal.store import Journal, JournalError
from reviewtop.journal.turns import Turns
from reviewtop.model.agents import Agent
from reviewtop.model.verdict import Attention, Finding
from reviewtop.runs.sources.files import Revision
from reviewtop.watch.snapshot import Run, Snapshot, signature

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
        self._runs: tuple[Run, ...] = ()
        self._agents: dict[str, tuple[Agent, ...]] = {}  # as last noted
        self._recorded: set[int] = set()
        self._pruned_at: datetime | None = None
        self._writes = 0

    @property
    def idle(self) -> bool:
        return not self._backlog and not self._flushing.locked()

    def note(self, snapshot: Snapshot, revisions: list[tuple[Path, Revision]]) -> None:
        now = snapshot.now
        for folder, revision in revisions:
            record, afresh = (
                partial(self._record, folder, each, now)
                for each in (revision, replace(revision, data=None, first=True))
            )
            self.add(
                partial(self._in_turn, str(folder), revision.name, record, afresh), len(revision.data or b"")
            )
        if snapshot.runs is not self._runs and not snapshot.provisional:
            before, self._runs = {run.id: run for run in self._runs}, snapshot.runs
            for run in snapshot.runs:
                earlier = before.get(run.id)
                if run is not earlier and agent_states.worth_noting(self._agents.get(run.id, ()), run.agents):
                    self._agents[run.id] = run.agents
                    write = partial(agent_states.add, self.journal, run.id, now, run.agents)
                    self.add(partial(self._in_turn, run.id, "agents", write, write))
                if run is not earlier and (not earlier or signature(run) != signature(earlier)):
                    write = partial(
                        entries.add_verdict, self.journal, run.id, run.as_decision(now), signature(run)
                    )
                    self.add(partial(self._in_turn, run.id, "verdict", write, write))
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
            finished = [run.id for run in snapshot.runs if run.verdict.attention is Attention.DONE]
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

    def _record(self, folder: Path, revision: Revision, now: datetime) -> None:
        file, data = folder / revision.name, revision.data
        if revision.first and revision.stamp:
            try:
                data = read_within(file, revision.project)
            except Unreadable:
                return
            if stamp(file) != revision.stamp:
                return  # the next revision takes its place
        watching = not revision.first and hash(file) in self._recorded
        versions.record(self.journal, file, revision.stamp, data, now, watching)
        self._recorded.add(hash(file))
