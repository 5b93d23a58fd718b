"""Turns file events, a stat sweep and the clock into a stream of snapshots."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io import background, garbage
from reviewtop.io.background import Loop
from reviewtop.io.files import stamp
from reviewtop.journal import sleeps
from reviewtop.journal.store import Journal
from reviewtop.model.times import Clock, from_epoch, is_pretend
from reviewtop.watch.acknowledgements import drop_lapsed
from reviewtop.watch.file_events import FileEvents
from reviewtop.watch.recorder import Recorder
from reviewtop.watch.snapshot import Snapshot
from reviewtop.watch.workspace import Workspace

SWEEP_SECONDS = 10.0  # while file events can be relied on; otherwise every tick
LONGEST_SWEEP_SECONDS = 25.0  # for the finished and dormant runs of a large fleet
_LARGE_FLEET = 100
_SETTLE_SECONDS = 0.25
_SHORTEST_SLEEP_SECONDS = 5.0
_BREATH_SECONDS = 0.02  # between turns of reading runs for the first time


class Monitor:
    """Calls `publish` on its own thread after every change, and every `tick_seconds`: the key event,
    silence, is one that no watcher reports."""

    def __init__(self, workspace: Workspace, clock: Clock, tick_seconds: float = 1.0) -> None:
        self.workspace = workspace
        self.clock = clock
        self.latest: Snapshot | None = None
        self.journal_revision: object = None  # differs once anybody has written to the journal
        self.recorder = Recorder(Journal(workspace.journal.path.parent))
        self.file_events = FileEvents(self.hint)
        self._publish: Callable[[Snapshot], None] = lambda snapshot: None
        self._looking = Loop("Checking the files", self._step)
        self._asking_git = Loop("Reading git", self._ask_git)
        self._auditing = Loop("Auditing", self._audit)
        self._loops = (
            self._looking,
            self._asking_git,
            self._auditing,
            self.file_events.loop,
            self.recorder.loop,
        )
        self._tick_seconds = tick_seconds
        self._guard = threading.Lock()
        self._hints: set[Path] = set()
        self._sweep_at = self._full_sweep_at = self._agents_at = self._all_agents_at = 0.0
        self._clock_lead = time.time() - time.monotonic()
        workspace.marks.later = workspace.specs.shelf.later = self._write_later
        workspace.specs.watching = True
        self._checked_at: datetime | None = None

    def start(self, publish: Callable[[Snapshot], None]) -> None:
        garbage.resume()
        self._publish = publish
        for loop in self._loops:
            loop.start()
        if self.workspace.hosts:
            self.workspace.hosts.start(
                self._looking.woken.set, self.workspace.advises_by_keys, self.workspace.remapped_keys
            )

    def stop(self) -> None:
        if self.workspace.hosts:
            self.workspace.hosts.stop()
        for loop in self._loops:
            loop.stop(0 if loop in (self._asking_git, self._auditing, self.recorder.loop) else 2)
        with suppress(TimeoutError):
            background.start("Writing the last of the journal", self.recorder.flush).result(2)
        self.recorder.turns.give_up()

    def hint(self, folders: set[Path] | None = None) -> None:
        """Look at these folders soon; with None, at everything."""
        with self._guard:
            if folders is None:
                self._sweep_at = self._full_sweep_at = 0.0
            else:
                self._hints |= folders
        self._looking.woken.set()

    def look(self) -> Snapshot:
        """One turn of the loop. The first may be taken before `start`."""
        workspace, before = self.workspace, self.latest
        hints, sweep, everything = self._due()
        if sweep and not everything:
            hints |= workspace.restless_folders()
        if sweep or hints:
            workspace.refresh(None if everything else hints)
        now = self.clock()
        self._notice_sleep()
        if sweep:
            self._checked_at = now
        if sweep or not hints or time.monotonic() >= self._agents_at:
            self._look_at_agents(now)
        snapshot = self._show(replace(workspace.snapshot(now), checked_at=self._checked_at))
        changed = not before or before.runs is not snapshot.runs
        revisions = workspace.specs.take_revisions()
        if not is_pretend(self.clock):
            self.recorder.note(snapshot, revisions)
            if changed or sweep:
                workspace.keep()
            if changed:
                drop_lapsed(workspace.marks, snapshot)
        if (sweep or hints) and workspace.specs.unsettled:
            with self._guard:
                self._sweep_at = self._full_sweep_at = time.monotonic() + _SETTLE_SECONDS
        if everything or (not sweep and not workspace.only_runs(hints)):
            self.file_events.follow(workspace.folders())
        if sweep or hints or changed:
            self._asking_git.woken.set()
            self._auditing.woken.set()
        return snapshot

    def _write_later(self, write: Callable[[Journal], None]) -> None:
        self.recorder.add(partial(write, self.recorder.journal))

    def _notice_sleep(self) -> None:
        """The monotonic clock stands still while the machine sleeps, and when the time of day is stepped."""
        wall = time.time()
        before, self._clock_lead = self._clock_lead, wall - time.monotonic()
        if (slept := self._clock_lead - before) > _SHORTEST_SLEEP_SECONDS and not is_pretend(self.clock):
            sleeps.add(self.workspace.marks, from_epoch(wall - slept), from_epoch(wall))
            self._agents_at = 0.0

    def _look_at_agents(self, now: datetime) -> None:
        thorough = time.monotonic() >= self._all_agents_at
        self._agents_at = time.monotonic() + self._tick_seconds
        if thorough:
            self._all_agents_at = time.monotonic() + SWEEP_SECONDS
        self.workspace.specs.refresh_agents(now, thorough, sleeps.known(self.workspace.marks))

    def _due(self) -> tuple[set[Path], bool, bool]:
        """The hinted folders, whether to sweep, and whether that takes in the runs at rest."""
        with self._guard:
            hints, self._hints, now = self._hints, set(), time.monotonic()
            large = self.latest is not None and len(self.latest.runs) > _LARGE_FLEET
            everything = now >= (self._full_sweep_at if large else self._sweep_at)
            if everything:
                self._full_sweep_at = now + LONGEST_SWEEP_SECONDS
            if sweep := everything or now >= self._sweep_at:
                self._sweep_at = now + (
                    SWEEP_SECONDS if self.file_events.reliable else self._tick_seconds / 2
                )
        return hints, sweep, everything

    def _step(self) -> float:
        if self._looking.problem:
            # The last snapshot stays up, and its growing age shows that it is no longer live.
            self._show(replace(self.latest or Snapshot(self.clock(), ()), now=self.clock(), problems=()))
            self._sweep_at = self._full_sweep_at = 0.0
        if self.look().incomplete:
            return _BREATH_SECONDS
        return self._tick_seconds - time.time() % self._tick_seconds

    def _show(self, snapshot: Snapshot) -> Snapshot:
        own = (self.file_events.problem, self.recorder.problem, self.recorder.journal.set_aside)
        problems = filter(None, (*snapshot.problems, *own, *(loop.problem for loop in self._loops)))
        self.latest = replace(snapshot, problems=tuple({(p.code, p.message): p for p in problems}.values()))
        self.journal_revision = stamp(f"{self.workspace.journal.path}-wal")
        self._publish(self.latest)
        return self.latest

    def _ask_git(self) -> None:
        for git in list(self.workspace.specs.git.values()):
            if git.is_due() and not self._asking_git.stopped:
                git.ask()
                self._looking.woken.set()

    def _audit(self) -> None:
        for git in list(self.workspace.specs.git.values()):
            while git.backlog and not self._auditing.stopped:
                git.work_off_one()
                self._looking.woken.set()
