"""Turns file events, a stat sweep and the clock into a stream of snapshots."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io.files import stamp
from reviewtop.journal.store import Journal
from reviewtop.live.checkout import Checkout
from reviewtop.live.file_events import Watcher
from reviewtop.live.recorder import Recorder
from reviewtop.live.snapshot import Snapshot
from reviewtop.live.workspace import Workspace
from reviewtop.model.text import one_line
from reviewtop.model.times import Clock
from reviewtop.model.verdict import Finding, Severity
from reviewtop.spec.sources.files import Revision

SWEEP_SECONDS = 10.0  # while file events can be relied on; otherwise every tick
LONGEST_SWEEP_SECONDS = 30.0  # for a large fleet, since a sweep's cost grows with the runs
_LARGE_FLEET = 100
_SETTLE_SECONDS = 0.25


class Monitor:
    """Calls `publish` on its own thread after every change, and every `tick_seconds`: the key event,
    silence, is one that no watcher reports."""

    def __init__(self, workspace: Workspace, clock: Clock, tick_seconds: float = 1.0) -> None:
        self.workspace = workspace
        self.clock = clock
        self.latest: Snapshot | None = None
        self.journal_revision: object = None  # differs once anybody has written to the journal
        self.recorder = Recorder(Journal(workspace.journal.path.parent))
        self.watcher = Watcher(self.hint)
        self._tick_seconds = tick_seconds
        self._guard = threading.Lock()
        self._wake = threading.Event()
        self._stopped = False
        self._hints: set[Path] = set()
        self._sweep_at = 0.0
        self._checked_at: datetime | None = None
        self._git_queue: list[Checkout] = []
        self._git_thread: threading.Thread | None = None
        self._git_answered = False
        self._thread: threading.Thread | None = None
        self._prefetch: threading.Thread | None = None
        self._unrecorded: list[tuple[Path, Revision]] = []

    @property
    def started(self) -> bool:
        return self._thread is not None

    def prefetch(self) -> threading.Thread:
        """Take the first look ahead of `start`, so that nothing else competes with the first frame."""

        def first_look() -> None:
            with suppress(Exception):  # the loop will meet it again, and report it
                self._unrecorded = self.workspace.refresh()
                self.latest = self.workspace.snapshot(self.clock())

        if self._prefetch is None:
            self._prefetch = threading.Thread(target=first_look, name="prefetch", daemon=True)
            self._prefetch.start()
        return self._prefetch

    def start(self, publish: Callable[[Snapshot], None]) -> None:
        self._thread = threading.Thread(target=self._run, args=(publish,), name="monitor", daemon=True)
        self._thread.start()
        self.recorder.start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        if self._thread:
            self._thread.join(2)
        self.watcher.stop()
        self.recorder.stop()

    def hint(self, folders: set[Path] | None = None) -> None:
        """Look at these folders soon; with None, at everything."""
        with self._guard:
            if folders is None:
                self._sweep_at = 0.0
            else:
                self._hints |= folders
        self._wake.set()

    def look(self, publish: Callable[[Snapshot], None]) -> None:
        """One turn of the loop."""
        with self._guard:
            hints, self._hints = self._hints, set()
            sweep = time.monotonic() >= self._sweep_at
            if sweep:
                self._sweep_at = time.monotonic() + self._sweep_interval()
            git_answered, self._git_answered = self._git_answered, False
        revisions = self.workspace.refresh(None if sweep else hints) if sweep or hints else []
        if git_answered:
            self.workspace.invalidate()
        now = self.clock()
        if sweep:
            self._checked_at = now
        snapshot = self.workspace.snapshot(now)
        own = (self.watcher.problem, self.recorder.problem, self.recorder.journal.set_aside)
        problems = {
            problem.code + problem.message: problem for problem in (*snapshot.problems, *own) if problem
        }
        self.latest = replace(snapshot, checked_at=self._checked_at, problems=tuple(problems.values()))
        self.journal_revision = stamp(f"{self.workspace.journal.path}-wal")
        publish(self.latest)
        self.recorder.note(self.latest, self._unrecorded + revisions)
        self._unrecorded = []
        if sweep or hints:
            self._follow_up(rediscovered=sweep or not self.workspace.only_specs(hints))

    def _sweep_interval(self) -> float:
        if not self.watcher.reliable:
            return self._tick_seconds / 2
        large = self.latest is not None and len(self.latest.runs) > _LARGE_FLEET
        return LONGEST_SWEEP_SECONDS if large else SWEEP_SECONDS

    def _follow_up(self, rediscovered: bool) -> None:
        if self.workspace.unsettled:
            with self._guard:
                self._sweep_at = time.monotonic() + _SETTLE_SECONDS
        if rediscovered:
            self.watcher.follow(self.workspace.folders())
            for checkout in self.workspace.checkouts.values():
                if checkout.git_is_due():
                    self._ask_git(checkout)

    def _run(self, publish: Callable[[Snapshot], None]) -> None:
        if self._prefetch:
            self._prefetch.join()
        while not self._stopped:
            self._wake.clear()
            try:
                self.look(publish)
            except Exception as error:
                # The last snapshot stays up, and its growing age shows that it is no longer live.
                message = f"Checking the files failed: {one_line(repr(error))}."
                problem = Finding("monitor_error", Severity.ERROR, message, "It is tried again every second.")
                last = self.latest or Snapshot(self.clock(), ())
                self.latest = replace(last, now=self.clock(), problems=(problem,))
                publish(self.latest)
                self._sweep_at = 0.0
            self._wake.wait(self._tick_seconds - time.time() % self._tick_seconds)

    def _ask_git(self, checkout: Checkout) -> None:
        with self._guard:
            if checkout not in self._git_queue:
                self._git_queue.append(checkout)
            if self._git_thread is None:
                self._git_thread = threading.Thread(target=self._read_git, name="git", daemon=True)
                self._git_thread.start()

    def _read_git(self) -> None:
        while True:
            with self._guard:
                if not self._git_queue or self._stopped:
                    self._git_thread = None
                    return
                checkout = self._git_queue.pop(0)
            checkout.read_git(with_branch=True)
            with self._guard:
                self._git_answered = True
            self._wake.set()
