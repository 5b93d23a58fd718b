"""Timeline entries: how several files' worth of them are put in one order, and searched."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from itertools import groupby, pairwise
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.decisions import Decision
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref

LEARNED = "learned:"  # the label of a note among the learnings
LATER = "later change:"  # the label of a commit that changed a run's work after it had finished
_FEWEST_FOLDED = 3


class Basis(StrEnum):
    """How an event's time is known, most trusted first."""

    SEEN = "seen"
    LOGGED = "logged"  # by a program's clock: CCB's, or our journal's
    COMMIT = "commit"
    DERIVED = "derived"
    CLAIMED = "claimed"
    UNKNOWN = "unknown"

    @property
    def unsure(self) -> bool:
        return self in (Basis.CLAIMED, Basis.DERIVED)


class Kind(StrEnum):
    SIGNAL = "signal"
    HEARTBEAT = "heartbeat"
    CHAT = "chat"
    REVIEW = "review"
    TASK = "task"
    NOTE = "note"
    COMMIT = "commit"
    HOP = "hop"
    GATE = "gate"
    ACTION = "action"
    AGENT = "agent"
    ITERATION = "iteration"


class Mark(StrEnum):
    """The events that replay jumps between."""

    DEFERRAL = "deferral"
    ROUND = "round"
    ESCALATION = "escalation"


class Box(StrEnum):
    """The label of a task's event."""

    CHECKED = "checked"
    UNCHECKED = "unchecked"


class Event(Struct, frozen=True, gc=False):
    """One timeline entry. `body` is its whole text, where that is not simply the lines at `ref`."""

    time: datetime | None
    basis: Basis
    kind: Kind
    agent: str
    task: str
    text: str
    ref: Ref | None = None
    body: str = ""
    mark: Mark | None = None
    label: str = ""  # the status or signal that `text` opens with
    decision: Decision | None = None  # the journal entry or review cycle that it stands for
    agent_state: str = ""
    resolves: bool = False  # it ends the signal that it is labelled with
    objects: bool = False  # to its task
    lets_go: bool = False  # whoever objected is content

    @property
    def tasks(self) -> list[str]:
        return self.task.split(",")

    @property
    def routine(self) -> bool:
        return self.kind is Kind.HEARTBEAT or self.is_verdict

    @property
    def is_verdict(self) -> bool:
        return self.decision is not None and self.decision.kind == "verdict"


def merge(streams: list[list[Event]], now: datetime) -> list[Event]:
    """Each stream keeps its own order, whatever its times say."""
    events = [event for stream in streams for event in stream]
    places = [place for stream in streams for place in _places(stream, now)]
    return [events[position] for position in sorted(range(len(events)), key=places.__getitem__)]


def _places(stream: list[Event], now: datetime) -> list[datetime]:
    """An event whose time is not believed stays by its neighbours."""
    times = believed([event.time and min(event.time, now) for event in stream])
    place = next(filter(None, times), EARLIEST)
    return [place := time or place for time in times]


def believed(times: list[datetime | None]) -> list[datetime | None]:
    """The longest run of them that never goes backwards, with None for the rest."""
    if all(earlier <= later for earlier, later in pairwise(filter(None, times))):
        return times
    tails: list[datetime] = []
    tail_positions: list[int] = []
    before = [-1] * len(times)
    for position, time in enumerate(times):
        if time is not None:
            length = bisect_right(tails, time)
            before[position] = tail_positions[length - 1] if length else -1
            tails[length : length + 1], tail_positions[length : length + 1] = [time], [position]
    kept: list[datetime | None] = [None] * len(times)
    position = tail_positions[-1]
    while position >= 0:
        kept[position] = times[position]
        position = before[position]
    return kept


def folded(events: Iterable[Event]) -> list[Event]:
    """Each run of routine entries of one kind becomes its newest, which holds them all as its body."""
    rows: list[Event] = []
    for noun, group in groupby(events, _routine_noun):
        alike = list(group)
        if not noun or len(alike) < _FEWEST_FOLDED:
            rows += alike
        else:
            last, body = alike[-1], "\n".join(event.text for event in alike)
            rows.append(
                replace(last, text=f"{len(alike):,} {noun}, the last: {last.text}", body=body, label="")
            )
    return rows


def _routine_noun(event: Event) -> str:
    return "heartbeats" if event.kind is Kind.HEARTBEAT else "notes" if event.label == LEARNED else ""


def neighbour(events: Iterable[Event], here: datetime, direction: int) -> datetime | None:
    """The time of the nearest event before or after `here`."""
    times = [event.time for event in events if event.time]
    if direction > 0:
        return min((time for time in times if time > here), default=None)
    return max((time for time in times if time < here), default=None)


Dated = TypeVar("Dated", Event, Decision)

SEARCH_HELP = "words, kind:review, agent:executor, task:2.3; a leading - excludes"


def select(events: Iterable[Event], query: str) -> list[Event]:
    """The events that match every term. `kind:a,b` matches either."""
    selected = list(events)
    for term in query.casefold().split():
        wanted = not (term.startswith("-") and len(term) > 1)
        term = term if wanted else term[1:]
        field, _, written = term.partition(":")
        values = tuple(written.split(","))
        if field == "kind" and written:
            selected = [m for m in selected if m.kind.startswith(values) == wanted]
        elif field == "agent" and written:
            selected = [m for m in selected if any(value in m.agent.casefold() for value in values) == wanted]
        elif field == "task" and written:
            selected = [m for m in selected if set(m.task.casefold().split(",")).isdisjoint(values) != wanted]
        else:
            selected = [m for m in selected if (term in f"{m.agent} {m.text} {m.body}".casefold()) == wanted]
    return selected


def unknown_kinds(query: str) -> list[str]:
    terms = (term.removeprefix("-").partition(":") for term in query.casefold().split())
    named = [name for field, _, written in terms if field == "kind" for name in written.split(",")]
    return [name for name in named if not any(kind.startswith(name) for kind in Kind)]


def since(records: list[Dated], start: datetime | None) -> list[Dated]:
    """Those from `start` on. An undated record goes with the one before it."""
    kept, inside = [], start is None
    for record in records:
        if start and record.time:
            inside = record.time >= start
        if inside:
            kept.append(record)
    return kept
