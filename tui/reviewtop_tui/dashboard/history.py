"""Loads the selected run's history in a worker. Requests merge instead of queueing."""

import time
from datetime import datetime
from functools import partial

from textual.message import Message
from textual.widget import Widget
from textual.worker import Worker

from reviewtop.model.text import one_line
from reviewtop.runs.detail import Detail, History, HistoryQuery
from reviewtop.watch.monitor import Monitor
from reviewtop_tui.background import in_thread

# Each is decoded again for every change, and older ones are routine. `reviewtop history` lists all.
MOST_HEARTBEATS = 1000
_PROGRESS_AFTER_SECONDS = 1.0
# Rebuilding a timeline this long competes with the keys, so changes to it are taken in batches.
_LONG_TIMELINE, _BATCH_SECONDS = 5000, 3.0


class HistoryLoader:
    class Loaded(Message):
        def __init__(self, history: History) -> None:
            super().__init__()
            self.history = history

    class Reported(Message):
        def __init__(self, status: str) -> None:
            super().__init__()
            self.status = status

    def __init__(self, screen: Widget, monitor: Monitor) -> None:
        self._screen, self._monitor = screen, monitor
        self._asked_for: tuple[object, ...] = ()
        self._wanted: tuple[Detail, HistoryQuery] | None = None
        self._earlier: History | None = None
        self._worker: Worker[None] | None = None
        self._began = 0.0
        self._rests_until = 0.0

    def follow(self, run: Detail, now: datetime, replay_at: datetime | None) -> None:
        """Ask again, if anything that the history is built from has changed."""
        live = None if replay_at else (run, self._monitor.journal_revision, now.timestamp() // 60)
        inputs, is_another = (run.id, replay_at, live), self._asked_for[:1] != (run.id,)
        following = self._asked_for[:2] == (run.id, None) == inputs[:2]
        if inputs == self._asked_for or (following and time.monotonic() < self._rests_until):
            return
        query = HistoryQuery(replay_at or now, bool(replay_at), None, MOST_HEARTBEATS, self._report_progress)
        self._asked_for, self._wanted = inputs, (run, query)
        if is_another:
            self._earlier = None
        if is_another or not self._worker:
            self._worker = self._screen.run_worker(self._load, group="history", exclusive=True)

    async def _load(self) -> None:
        while self._wanted:
            wanted, self._wanted, self._began = self._wanted, None, time.monotonic()
            try:
                history = self._earlier = await in_thread(partial(self._read, *wanted, self._earlier))
            except Exception as error:
                self._screen.post_message(self.Reported(f"The timeline failed: {one_line(repr(error))}"))
            else:
                self._rests_until = time.monotonic() + _BATCH_SECONDS * (len(history.events) > _LONG_TIMELINE)
                self._screen.post_message(self.Loaded(history))
        self._worker = None

    def _read(self, run: Detail, query: HistoryQuery, earlier: History | None) -> History:
        shown = self._monitor.workspace.open(run.id, query.time) if query.replay else run
        return shown.history(query, earlier)

    def _report_progress(self, done: int, total: int) -> None:
        if time.monotonic() - self._began > _PROGRESS_AFTER_SECONDS and done % 8 == 0:
            self._screen.post_message(self.Reported(f"reading history: {done} of {total}"))
