"""Parses signals.jsonl as the stream of JSON values that it really is."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import MAX_NESTING, MAX_RECORD_BYTES, nests_too_deeply
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, parse_time
from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.lines import excerpt, split_lines

BLOCKING = ("HOLD", "PENDING", "URGENT", "DEADLOCK")
HEARTBEATS = ("ALIVE", "STILL")

_MAX_OBJECT_LINES = 200
# Garbage is followed onto later lines only this often, so that a file full of it stays linear.
_MAX_BAD_LINES_FOLLOWED = 1000
_ORDINARY_LINE = 2000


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


class BadLine(Struct, frozen=True, gc=False):
    code: str
    problem: str
    stops_count: bool  # the harness's jq gives up here
    ref: Ref


class Heartbeats:
    """The events that the protocol's gate selects, in file order. There may be very many, so each is
    decoded in full only when asked for."""

    def __init__(self, file: str = "") -> None:
        self._file = file
        self.lines = array("L")
        self.sources: list[str] = []
        self.timestamps: list[object] = []
        self._times: list[datetime | None] = []

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, index: int) -> Signal:
        source = self.sources[index]
        event = json.loads(source)
        event.pop("ts", None)  # the gate reads only `timestamp`
        return _signal(event, _ref(self._file, self.lines[index], source))

    def __reversed__(self) -> Iterator[Signal]:
        return (self[index] for index in reversed(range(len(self))))

    def copy(self) -> "Heartbeats":
        twin = Heartbeats(self._file)
        twin.lines, twin.sources, twin.timestamps = self.lines[:], self.sources[:], self.timestamps[:]
        twin._times = self._times
        return twin

    @property
    def times(self) -> list[datetime | None]:
        if len(known := self._times) < len(self):
            self._times = known + [parse_time(timestamp) for timestamp in self.timestamps[len(known) :]]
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
        times = sorted(filter(None, self.times))
        gaps = [(last, following) for last, following in pairwise(times) if following - last >= limit]
        starts, ends = times[:1] + [gap[1] for gap in gaps], [gap[0] for gap in gaps] + times[-1:]
        return [(start, end + limit) for start, end in zip(starts, ends, strict=True)]

    def last_by(self, time: datetime) -> Signal | None:
        """The last in file order among those dated no later than `time`."""
        position = bisect_right(self._earliest_from, time)
        return self[position - 1] if position else None


class SignalLog(Struct, frozen=True):
    heartbeats: Heartbeats = msgspec.field(default_factory=Heartbeats)
    events: tuple[Signal, ...] = ()  # all but the heartbeats
    bad_lines: tuple[BadLine, ...] = ()
    complete_lines: int = 0  # if not 0, nothing appended after that many can change how they read

    @property
    def count(self) -> int:
        return len(self.heartbeats) + len(self.events)

    @property
    def syntax_error(self) -> BadLine | None:
        return next((bad for bad in self.bad_lines if bad.stops_count), None)


class _Head(Struct, gc=False):
    type: Any = None
    signal: Any = None
    timestamp: Any = None


_decode_head = msgspec.json.Decoder(_Head).decode
_decode_stream = json.JSONDecoder().raw_decode


def parse_signals(text: str, file: str, earlier: SignalLog | None = None) -> SignalLog:
    """With `earlier`, `text` is only what follows its `complete_lines`."""
    earlier = earlier or SignalLog(Heartbeats(file))
    lines = split_lines(text)
    reader = _Reader([""] * earlier.complete_lines + lines, file, earlier)
    beats, resume = reader.heartbeats, 0
    for number, line in enumerate(lines, earlier.complete_lines + 1):
        if number <= resume:
            continue
        if len(line) < _ORDINARY_LINE:
            try:
                head = _decode_head(line)
            except (ValueError, RecursionError):
                pass
            else:
                if head.type == "control" and head.signal in HEARTBEATS:
                    beats.lines.append(number)
                    beats.sources.append(line)
                    beats.timestamps.append(head.timestamp)
                    continue
        if line.strip() and not _is_comment(line):
            resume = reader.read_from(number)
    total, last_bad = len(reader.lines), (reader.bad_lines[-1].ref.line or 0) if reader.bad_lines else None
    complete = (
        text.endswith("\n") and resume < total and (not last_bad or total - last_bad > _MAX_OBJECT_LINES)
    )
    events = _with_raisings_restored(reader.events)
    return SignalLog(beats, events, tuple(reader.bad_lines), total - 1 if complete else 0)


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


class _Reader:
    """The careful path: several values on a line, one value over several lines, or garbage."""

    def __init__(self, lines: list[str], file: str, earlier: SignalLog) -> None:
        self.lines = lines
        self.file = file
        self.heartbeats = earlier.heartbeats.copy()
        self.events = list(earlier.events)
        self.bad_lines = list(earlier.bad_lines)

    def read_from(self, number: int) -> int:
        """Read every value that starts on line `number`, and return the last line used."""
        chunk, position, extended = self.lines[number - 1].strip(), 0, False
        if len(chunk) > MAX_RECORD_BYTES:
            self._bad(number, "record_too_large", f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
            return number
        while position < len(chunk):
            try:
                value, end = _decode_stream(chunk, position)
                if end - position > 2 * MAX_NESTING and _may_nest(chunk[position:end]):
                    _check_depth(value)
            except RecursionError:
                self._bad(number, "nested_too_deeply", f"nests more than {MAX_NESTING} deep")
                return number
            except ValueError as error:
                stopped_at = error.pos if isinstance(error, json.JSONDecodeError) else 0
                if stopped_at >= len(chunk) and not extended:
                    chunk, extended = "\n".join([chunk, *self._continuation(number)]), True
                    continue
                reached_the_end = number + chunk.count("\n", 0, stopped_at) == len(self.lines)
                if reached_the_end and (self.lines[-1].strip() or chunk.startswith("{\n")):
                    return len(self.lines)  # still being written
                self._bad(number, "bad_signal_line", "is not JSON", stops_count=True)
                return number
            self._add(value, number, chunk[position:end])
            if extended:
                return number + chunk.count("\n", 0, end)
            position = end
            while chunk[position : position + 1].isspace():
                position += 1
        return number

    def _continuation(self, number: int) -> Iterator[str]:
        """The lines onto which an unfinished value may run: those before the next event."""
        if len(self.bad_lines) >= _MAX_BAD_LINES_FOLLOWED:
            return
        size = 0
        for line in self.lines[number : number + _MAX_OBJECT_LINES]:
            size += len(line)
            if size > MAX_RECORD_BYTES or line.startswith("{") or line.lstrip().startswith('{"'):
                return
            yield "" if _is_comment(line) else line

    def _add(self, value: object, number: int, source: str) -> None:
        if not isinstance(value, dict):
            self._bad(number, "bad_signal_line", "is not a JSON object")
        elif value.get("type") == "control" and value.get("signal") in HEARTBEATS:
            self.heartbeats.lines.append(number)
            self.heartbeats.sources.append(source)
            self.heartbeats.timestamps.append(value.get("timestamp"))
        else:
            self.events.append(_signal(value, _ref(self.file, number, source)))

    def _bad(self, number: int, code: str, problem: str, stops_count: bool = False) -> None:
        ref = Ref(self.file, number, excerpt(self.lines[number - 1]))
        if self.bad_lines and self.bad_lines[-1].ref.line == number:
            self.bad_lines.pop()
        self.bad_lines.append(BadLine(code, problem, stops_count, ref))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _may_nest(source: str) -> bool:
    return source.count("[") + source.count("{") > MAX_NESTING


def _check_depth(value: object) -> None:
    if nests_too_deeply(value):
        raise RecursionError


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
    )
