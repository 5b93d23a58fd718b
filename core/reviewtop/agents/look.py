"""One look at the agents, and what time makes of a session whose process it does not find."""

from datetime import datetime, timedelta
from typing import NamedTuple

from reviewtop.agents.processes import Life
from reviewtop.model.sleeps import Sleeps

_RECORDS_ARRIVE = timedelta(minutes=1)


class Look(NamedTuple):
    now: datetime
    since: datetime  # older records are left unread
    thorough: bool  # otherwise only the sessions that are running are looked at, which is cheap
    sleeps: Sleeps

    def age(self, time: datetime) -> timedelta:
        return self.sleeps.awake(time, self.now)

    def is_recent(self, record: datetime | None) -> bool:
        """Too recent for a process that cannot be found to be taken for dead."""
        return record is None or self.age(record) < _RECORDS_ARRIVE


class Unseen:
    """Dead needs proof: a sandbox can remove a pid file, and another pid namespace hides a process."""

    def __init__(self) -> None:
        self._first_missed: datetime | None = None  # its last record then

    def life(self, last_event: datetime | None, look: Look) -> Life:
        self._first_missed = self._first_missed or last_event
        writes_on = last_event != self._first_missed
        return Life.UNKNOWN if writes_on or look.is_recent(last_event) else Life.DEAD
