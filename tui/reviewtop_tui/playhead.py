"""Where in time the selected run is shown: live, or rewound to a moment of its timeline."""

from collections.abc import Callable
from datetime import datetime

from reviewtop.live.snapshot import Run, signature
from reviewtop.model.verdict import Moment
from reviewtop.spec.rules.assess import SpecRun
from reviewtop_tui.past_feed import Answer, Request


class Playhead:
    def __init__(self, request: Callable[[Request], None]) -> None:
        self.at: datetime | None = None  # None is live
        self.answer: Answer | None = None
        self._request = request
        self._asked_for: object = None
        self._run_id = ""
        self._live_moments: list[Moment] = []

    @property
    def replayed(self) -> tuple[Run, datetime] | None:
        answer = self.answer
        return (answer.run, answer.request.moment) if self.at and answer and answer.request.replay else None

    def reset(self) -> None:
        self.at, self.answer, self._asked_for, self._live_moments = None, None, None, []

    def follow(self, run: Run, now: datetime, journal_revision: object) -> None:
        """Ask for the timeline again, if anything that it is built from has changed."""
        if self.at:
            wanted: object = run.id, self.at
        else:
            records = (
                (id(run.analysis), run.around.last_commit) if isinstance(run, SpecRun) else run.active_at
            )
            wanted = run.id, records, signature(run), journal_revision, now.timestamp() // 60
        if wanted != self._asked_for:
            self._asked_for, self._run_id = wanted, run.id
            self._request(Request(run, self.at or now, self.at is not None))

    def accept(self, answer: Answer) -> bool:
        """False if the user has moved on since it was asked for."""
        if answer.request.live.id != self._run_id or answer.request.replay != bool(self.at):
            return False
        self.answer = answer
        if not self.at:
            self._live_moments = answer.timeline.moments
        return True

    def neighbour(self, direction: int, now: datetime, marked_only: bool = False) -> datetime | None:
        """The nearest event before or after where we are."""
        here = self.at or now
        times = [
            m.time for m in self._live_moments if m.time and m.time <= now and (m.mark or not marked_only)
        ]
        if direction > 0:
            return min((time for time in times if time > here), default=None)
        return max((time for time in times if time < here), default=None)
