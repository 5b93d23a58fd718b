"""When a Claude Code session has asked to be woken."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from reviewtop.agents.notes import words
from reviewtop.io.jsonl import Record
from reviewtop.model.times import EARLIEST, MINUTE

_SHORTEST_SLEEP, _LONGEST_SLEEP = 60, 3600  # seconds; Claude Code clamps to these
_MOST_JOBS = 50
_LATENESS = 0.1  # of its period: the scheduler spreads recurring jobs out


class _Job(NamedTuple):
    cron: str
    created: datetime
    recurring: bool


class WakeUps:
    def __init__(self) -> None:
        self._alarm: tuple[str, datetime] | None = None  # with the call that set it
        self._jobs: dict[str, _Job] = {}  # by the call that made each, until its result names it

    def asked(self, call: str, tool: str, given: Record, time: datetime | None) -> None:
        if tool == "ScheduleWakeup":
            self._alarm, delay = None, given.get("delaySeconds")
            if time and isinstance(delay, int | float) and not given.get("stop"):
                due = time + timedelta(seconds=min(_LONGEST_SLEEP, max(_SHORTEST_SLEEP, delay)))
                self._alarm = call, due + (EARLIEST - due) % MINUTE  # it fires on a whole minute
        elif tool == "CronCreate" and time and len(self._jobs) < _MOST_JOBS:
            self._jobs[call] = _Job(words(given.get("cron")), time, given.get("recurring") is not False)
        elif tool == "CronDelete" and not self._jobs.pop(words(given.get("id")), None):
            self._jobs.clear()  # which one is not known, and none may be counted on

    def answered(self, call: str, failed: bool, job_id: str) -> None:
        if failed and self._alarm and self._alarm[0] == call:
            self._alarm = None
        if (job := self._jobs.pop(call, None)) and not failed:
            self._jobs[job_id or call] = job

    def interrupted(self) -> None:
        self._alarm = None

    def next_after(self, ended: datetime, resumed: bool) -> datetime | None:
        """For a turn that ended then. An alarm is lost with the process that set it."""
        alarm = self._alarm[1] if self._alarm and not resumed else None
        times = [alarm, *(_due(job, ended) for job in self._jobs.values())]
        return min((time for time in times if time and time > ended), default=None)


def _due(job: _Job, ended: datetime) -> datetime | None:
    from cronsim import CronSim, CronSimError

    with suppress(CronSimError, StopIteration, OverflowError):
        local = (ended if job.recurring else job.created).astimezone().replace(tzinfo=None)
        times = CronSim(job.cron, local)
        due = next(times)
        if not job.recurring:
            return due.astimezone(UTC)
        # A daily chore says nothing of when the run goes on.
        if (period := next(times) - due) <= timedelta(seconds=_LONGEST_SLEEP):
            return (due + period * _LATENESS).astimezone(UTC)
    return None
