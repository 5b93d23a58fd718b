"""Parses signals.jsonl as the stream of JSON values that it really is."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.jsonl import JsonFault, ValueStream, decode_object
from reviewtop.io.lines import excerpt, split_lines
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, parse_time, time_in
from reviewtop.model.verdict import Ref

BLOCKING = ("HOLD", "PENDING", "URGENT", "DEADLOCK")
DEFICIENCY = "SPEC-DEFICIENCY"
ON_BEHALF = "reviewtop"  # `via`, in the heartbeats of --beat
_NAMES_BLOCKER = re.compile(rf"(?:signal|type|op)\W{{1,8}}({'|'.join(BLOCKING)})\b(?!_)", re.IGNORECASE)
_SHOUTS_BLOCKER = re.compile(rf"\b({'|'.join(BLOCKING)})\b")
_OTHER_SIGNAL = re.compile(r"signal\W{1,8}\w")
_SETTLED = re.compile(r"status\W{1,8}(?:resolved|superseded)", re.IGNORECASE)
HEARTBEATS = ("ALIVE", "STILL")

LIMIT_CODES = {
    JsonFault.TOO_LARGE: "record_too_large",
    JsonFault.TOO_LONG: "record_too_large",
    JsonFault.TOO_DEEP: "nested_too_deeply",
}


class Signal(Struct, frozen=True, gc=False):
    name: str  # upper case, whichever key held it
    status: str  # lower case
    sender: str
    task: str
    by_position: bool  # `task` came from taskIndex or taskId
    timestamp: str
    time: datetime | None
    reason: str
    prior_timestamp: str
    counted: bool  # spelled exactly as the harness's gate requires
    ref: Ref
    on_behalf: bool = False


class BadLine(Struct, frozen=True, gc=False):
    fault: JsonFault
    ref: Ref
    blocker: str = ""  # the blocking signal that it seems to raise
    time: datetime | None = None

    @property
    def code(self) -> str:
        return LIMIT_CODES.get(self.fault, "bad_signal_line")


class Heartbeats:
    """The events that the protocol's gate selects, in file order. There may be very many, so each is
    decoded in full only when asked for."""

    def __init__(self, file: str = "") -> None:
        self._file = file
        self.lines = array("L")
        self.sources: list[str] = []
        self.timestamps: list[object] = []
        # A log that only grew takes these over, and works out only what is new.
        self._times: list[datetime | None] = []
        self._stretches: dict[timedelta, tuple[int, list[tuple[datetime, datetime]]]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> Signal:
        return _heartbeat(self._file, self.lines[index], self.sources[index])

    def __reversed__(self) -> Iterator[Signal]:
        return (self[index] for index in reversed(range(len(self))))

    def newest(self, most: int) -> list[Signal]:
        return [self[index] for index in range(max(0, len(self) - most), len(self))]

    def copy(self) -> "Heartbeats":
        twin = Heartbeats(self._file)
        twin.lines, twin.sources, twin.timestamps = self.lines[:], self.sources[:], self.timestamps[:]
        twin._times, twin._stretches = self._times, self._stretches
        return twin

    @cached_property
    def times(self) -> list[datetime | None]:
        self._times = self._times + [parse_time(written) for written in self.timestamps[len(self._times) :]]
        return self._times

    @cached_property
    def _earliest_from(self) -> list[datetime]:
        # Times run backwards now and then; the earliest time from each position on never does.
        earliest, floors = LATEST, []
        for time in reversed(self.times):
            if time is not None and time < earliest:
                earliest = time
            floors.append(earliest)
        return floors[::-1]

    def fresh_stretches(self, limit: timedelta) -> list[tuple[datetime, datetime]]:
        """From the first heartbeat of each unbroken series until its last one turns stale."""
        count, known = self._stretches.get(limit, (0, []))
        stretches: list[tuple[datetime, datetime]] = []
        for start, end in sorted([*known, *((time, time + limit) for time in self.times[count:] if time)]):
            if stretches and start < stretches[-1][1]:
                stretches[-1] = stretches[-1][0], max(end, stretches[-1][1])
            else:
                stretches.append((start, end))
        self._stretches = {limit: (len(self), stretches)}
        return stretches

    def last_by(self, time: datetime) -> Signal | None:
        """The last in file order among those dated no later than `time`."""
        position = bisect_right(self._earliest_from, time)
        return self[position - 1] if position else None


class SignalLog(Struct, frozen=True):
    heartbeats: Heartbeats = msgspec.field(default_factory=Heartbeats)
    events: tuple[Signal, ...] = ()  # all but the heartbeats
    bad_lines: tuple[BadLine, ...] = ()
    complete_lines: int = 0  # if not 0, nothing appended after that many can change how they read

    cut_off: BadLine | None = None  # a last line that may still be being written

    @property
    def is_garbage(self) -> bool:
        """Nothing in it was even meant as an event."""
        bad_lines = self.bad_lines
        return (
            bool(bad_lines)
            and not self.count
            and not any(b.ref.excerpt.lstrip()[:1] == "{" for b in bad_lines)
        )

    @property
    def count(self) -> int:
        return len(self.heartbeats) + len(self.events)

    @property
    def syntax_error(self) -> BadLine | None:
        """Where the harness's jq gives up."""
        return next((bad for bad in self.bad_lines if bad.fault is JsonFault.NOT_JSON), None)


def parse_signals(text: str, file: str, earlier: SignalLog | None = None) -> SignalLog:
    """With `earlier`, `text` is only what follows its `complete_lines`."""
    earlier = earlier or SignalLog(Heartbeats(file))
    beats, events = earlier.heartbeats.copy(), list(earlier.events)
    bad_lines = {bad.ref.line: bad for bad in earlier.bad_lines}
    lines = split_lines(text)
    stream = ValueStream(lines, earlier.complete_lines + 1)
    for number, source, value in stream:
        if not isinstance(value, dict):
            bad_lines[number] = _bad_line(value, file, number, source)
        elif value.get("type") == "control" and value.get("signal") in HEARTBEATS:
            beats.lines.append(number)
            beats.sources.append(source)
            beats.timestamps.append(value.get("timestamp"))
        else:
            events.append(_signal(value, _ref(file, number, source)))
    complete_lines = earlier.complete_lines + len(lines) - 1 if stream.settled else 0
    last, cut_off = earlier.complete_lines + len(lines), None
    if stream.ends_midway:
        cut_off = _bad_line(JsonFault.NOT_JSON, file, last, lines[-1])
    return SignalLog(
        beats, _with_raisings_restored(events), tuple(bad_lines.values()), complete_lines, cut_off
    )


def _bad_line(fault: JsonFault, file: str, number: int, source: str) -> BadLine:
    head = source[:4000]
    named = _NAMES_BLOCKER.search(head) or (not _OTHER_SIGNAL.search(head) and _SHOUTS_BLOCKER.search(head))
    ref = Ref(file, number, excerpt(source))
    if not named or _SETTLED.search(head):
        return BadLine(fault, ref)
    return BadLine(fault, ref, named[1].upper(), time_in(head))


def _with_raisings_restored(events: list[Signal]) -> tuple[Signal, ...]:
    """A release rewrites the raising event's status, and appends one that refers back to it. The
    first is still a raising, or the run's history would lose the hold."""
    referred_to = set()
    for index in reversed(range(len(events))):
        event = events[index]
        if event.status != "resolved":
            continue
        if event.prior_timestamp:
            referred_to.add((event.name, event.task, event.prior_timestamp))
        elif (event.name, event.task, event.timestamp) in referred_to:
            events[index] = replace(event, status="released")
    return tuple(events)


@lru_cache(maxsize=2048)  # the newest are asked for again after every change
def _heartbeat(file: str, number: int, source: str) -> Signal:
    event = decode_object(source)
    event.pop("ts", None)  # the gate reads only `timestamp`
    return _signal(event, _ref(file, number, source))


def _ref(file: str, number: int, source: str) -> Ref:
    return Ref(file, number, excerpt(source.partition("\n")[0]), number + source.count("\n"))


def _first(event: dict[str, Any], *keys: str) -> str:
    for key in keys:
        value = event.get(key)
        if value is not None and value != "":
            return one_line(",".join(map(str, value)) if isinstance(value, list) else str(value), 400)
    return ""


def _signal(event: dict[str, Any], ref: Ref) -> Signal:
    kind = _first(event, "type")
    name = _first(event, "signal") or (kind if kind.isupper() else _first(event, "op") or kind)
    timestamp = _first(event, "timestamp", "ts")
    task = _first(event, "task")
    return Signal(
        name=name.upper()[:60],
        status=_first(event, "status").lower(),
        sender=_first(event, "from", "source", "reviewer", "resolved_by", "agent"),
        task=task or _first(event, "taskIndex", "taskId"),
        by_position=not task,
        timestamp=timestamp,
        time=parse_time(timestamp),
        reason=_first(event, "reason", "detail"),
        prior_timestamp=_first(event, "prior_signal_ts"),
        counted=event.get("status") == "active" and event.get("signal") in BLOCKING,
        ref=ref,
        on_behalf=event.get("via") == ON_BEHALF,
    )
