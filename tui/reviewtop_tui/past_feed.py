"""Builds the selected run's timeline, and its replay, on one thread. Requests merge instead of queueing."""

import threading
import time
from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from reviewtop.journal.store import Journal
from reviewtop.live.snapshot import Run
from reviewtop.model.text import one_line
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.overview import Glance, glance
from reviewtop.spec.rules.timeline import Historian, Timeline

_PROGRESS_AFTER_SECONDS = 1.0
_LONG_BUILD_SECONDS = 0.05
_PAUSE_SECONDS = 0.4
_LONGEST_WAIT_SECONDS = 5.0


class Request(Struct, frozen=True):
    live: Run
    moment: datetime
    replay: bool


class Answer(Struct, frozen=True):
    request: Request
    run: Run  # as of the moment
    timeline: Timeline
    glance: Glance | None


class PastFeed:
    def __init__(
        self, journal: Journal, answer: Callable[[Answer], None], say: Callable[[str], None]
    ) -> None:
        self.historian: Historian | None = None
        self.key_pressed_at = 0.0
        self._journal, self._answer, self._say = journal, answer, say
        self._run_id = ""
        self._wanted: Request | None = None
        self._guard = threading.Lock()
        self._busy = self._was_slow = False

    def request(self, request: Request) -> None:
        with self._guard:
            self._wanted = request
            if not self._busy:
                self._busy = True
                threading.Thread(target=self._work, name="timeline", daemon=True).start()

    def _work(self) -> None:
        while True:
            self._give_way()
            with self._guard:
                request, self._wanted = self._wanted, None
                if request is None:
                    self._busy = False
                    return
            began = time.monotonic()
            try:
                self._answer(self._build(request, began))
            except Exception as error:
                self._say(f"The timeline failed: {one_line(repr(error))}")
            self._was_slow = time.monotonic() - began > _LONG_BUILD_SECONDS

    def _give_way(self) -> None:
        """Updating a huge timeline would slow the keys, so it waits for a pause in them."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (
            self._was_slow
            and (wanted := self._wanted)
            and not wanted.replay
            and wanted.live.id == self._run_id
        ):
            time.sleep(_LONG_BUILD_SECONDS)
            if time.monotonic() > min(deadline, self.key_pressed_at + _PAUSE_SECONDS):
                return

    def _build(self, request: Request, began: float) -> Answer:
        from reviewtop.spec.sources.past import replay_run

        if self.historian is None or request.live.id != self._run_id:
            self.historian, self._run_id = Historian(request.live, self._journal), request.live.id

        def progress(done: int, total: int) -> None:
            if time.monotonic() - began > _PROGRESS_AFTER_SECONDS and done % 8 == 0:
                self._say(f"reading history: {done} of {total}")

        run = (
            replay_run(request.live, request.moment, self.historian.past) if request.replay else request.live
        )
        timeline = self.historian.timeline(run, request.moment, progress)
        return Answer(
            request,
            run,
            timeline,
            glance(run, timeline, request.moment) if isinstance(run, SpecRun) else None,
        )
