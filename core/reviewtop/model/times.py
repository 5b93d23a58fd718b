"""Reads and writes times. Every datetime in reviewtop has a zone; one in a file without it is UTC."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from msgspec import Struct

Clock = Callable[[], datetime]

SECOND = timedelta(seconds=1)
MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)
EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
LATEST = datetime(9000, 1, 1, tzinfo=UTC)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)")
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?:[a-z]{3,9},? )?(?P<day>\d\d?)[ -](?P<month>[a-z]{3,9})\.?,?[ -](?P<year>\d{4})",
    r"(?:[a-z]{3,9},? )?(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
)
_CLOCK = (
    r"(?:(?:t|,? +|_)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)? ?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?"
)

_readers_zone: tzinfo | None = None  # None is this machine's


def system_clock() -> datetime:
    return datetime.now(UTC)


class PretendClock(Struct, frozen=True):
    """The clock of --now. What is stored by time is never written or pruned by it."""

    time: datetime

    def __call__(self) -> datetime:
        return self.time


class Moment(NamedTuple):
    """When a run is judged: now or, in replay, at some past time."""

    time: datetime
    past: bool = False

    def has_seen(self, time: datetime) -> bool:
        """Live, everything on disk has happened, whatever it is dated."""
        return not self.past or time <= self.time


def is_pretend(clock: Clock) -> bool:
    return isinstance(clock, PretendClock)


def parse_time(written: object, local: bool = False) -> datetime | None:
    """The time written, or None. Spellings such as 01/02/2026, where day and month could swap, are None."""
    if not isinstance(written, str) or len(written) > 64:
        return None
    try:
        time: datetime | None = datetime.fromisoformat(written)
    except ValueError:
        time = _parse_spelled(written.strip().lower())
    if time is None:
        return None
    if time.tzinfo is None:
        is_local = local and 1970 < time.year < 9000 and not written.lower().endswith(("z", "utc", "gmt"))
        time = time.astimezone(UTC) if is_local else time.replace(tzinfo=UTC)
    return time if EARLIEST <= time < LATEST else None


def time_in(text: str) -> datetime | None:
    """The first ISO time with a zone that is written anywhere in it."""
    written = _ISO_TIME.search(text)
    return parse_time(written[0]) if written else None


def _parse_spelled(written: str) -> datetime | None:
    match = next(filter(None, (re.fullmatch(date + _CLOCK, written) for date in _DATES)), None)
    if not match:
        return None
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    try:
        month = int(match["month"]) if match["month"].isdigit() else _MONTHS.index(match["month"][:3]) + 1
        return datetime.fromisoformat(
            f"{match['year']}-{month:02}-{int(match['day']):02}"
            f"T{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{match['zone'] or ''}"
        )
    except ValueError:
        return None


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(min(max(seconds, EARLIEST.timestamp()), LATEST.timestamp()), UTC)


def iso(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def show_times_in(zone: tzinfo | None) -> None:
    """For a reader on another machine. Setting TZ would not do: an agent's schedule is in this one's zone."""
    global _readers_zone
    _readers_zone = zone


def as_local(time: datetime) -> datetime:
    """In the zone of whoever will read it."""
    return time.astimezone(_readers_zone)


def wall_time(time: datetime, now: datetime) -> str:
    """The user's local time, with the date unless it is today's."""
    local = as_local(time)
    return local.strftime("%H:%M:%S" if local.date() == as_local(now).date() else "%b %d %H:%M")


def span(length: timedelta) -> str:
    """A length of time, rounded down: 40s, 14m, 3h05m, 12d."""
    seconds = max(0, int(length.total_seconds()))
    if seconds < 60:
        return f"{seconds}s"
    if seconds < 3600:
        return f"{seconds // 60}m"
    if seconds < 2 * 86400:
        return f"{seconds // 3600}h{seconds // 60 % 60:02}m"
    return f"{seconds // 86400}d"


def rough_span(length: timedelta) -> str:
    """Like `span`, but changing only by the minute."""
    return span(length) if length >= MINUTE else "<1m"


def exact_span(length: timedelta) -> str:
    """Like `span`, with the seconds during the first hour: 14m08s."""
    seconds = int(length.total_seconds())
    return f"{seconds // 60}m{seconds % 60:02}s" if 60 <= seconds < 3600 else span(length)


def next_change(now: datetime, anchors: Iterable[datetime | None], finest: timedelta = SECOND) -> datetime:
    """The first moment after `now` at which the `span` between it and any anchor may read differently."""
    soonest = LATEST
    for anchor in anchors:
        if anchor is not None:
            age = now - anchor
            unit = finest if abs(age) <= MINUTE else DAY if age >= 2 * DAY else MINUTE
            # Counting down to an anchor, a whole minute lasts only an instant.
            wait = unit - age % unit if age % unit or anchor <= now else timedelta.resolution
            soonest = min(soonest, now + wait)
    return soonest
