"""What a format tells of a run's past, and what it has to tell it with."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.decisions import Decision
from reviewtop.model.events import Basis, Event, Kind
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import HistoryQuery
from reviewtop.runs.history.first_seen import FirstSeen
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.tasks import role


class Held(Struct, frozen=True):
    """A time for which something asked the run to stop."""

    label: str
    start: datetime
    end: datetime | None  # None while it lasts
    by_person: bool
    ignored: bool = False  # the run went on past it


class Story(Struct, frozen=True):
    streams: Sequence[list[Event]]  # each keeps its own order
    lapses: Sequence[Event] = ()  # what time alone brought about
    decisions: Sequence[Decision] = ()
    fresh: Sequence[tuple[datetime, datetime]] = ()  # when its heartbeat was
    holds: Sequence[Held] | None = None  # None if its files would not show one


class Dating:
    """Gives a file's records the best times known, reading each past version of the file only once."""

    def __init__(self, history: FileHistory) -> None:
        self.query = HistoryQuery(EARLIEST)
        self._history = history
        self._first_seen: dict[str, FirstSeen] = {}
        self._kept: dict[str, tuple[object, list[Event]]] = {}

    def __call__(self, role: str, claims: Iterable[Event]) -> list[Event]:
        return self._seen(role).date(claims, self.query.time)

    def unless_unchanged(self, role: str, claims: Iterable[Event], *made_from: object) -> list[Event]:
        """For a long stream, which most changes leave as it was."""
        now, seen = self.query.time, self._seen(role)
        inputs = made_from, seen.revision, now if self.query.replay else now.timestamp() // 60
        if role not in self._kept or self._kept[role][0] != inputs:
            self._kept[role] = inputs, seen.date(claims, now)
        return self._kept[role][1]

    def _seen(self, role: str) -> FirstSeen:
        if role not in self._first_seen:
            self._first_seen[role] = FirstSeen(self._history, role)
        self._first_seen[role].refresh(self.query.progress)
        return self._first_seen[role]


def claim(
    time: datetime | None, kind: Kind, agent: str, task: str, label: str, words: str, ref: Ref
) -> Event:
    """A record, at the time that it claims."""
    repeats = f"{words} ".startswith(f"{label} ")
    text = (words if repeats else f"{label} {words}").strip() or "(no text)"
    who = "you" if role(agent) == "human" else role(agent)
    return Event(time, Basis.CLAIMED if time else Basis.UNKNOWN, kind, who, task, text, ref, label=label)


def review_events(case: Case) -> Iterator[Event]:
    for review in case.facts.reviews:
        task = ",".join(case.facts.names.resolve(review.task))
        words = review.summary if review.summary == task else f"{task} {review.summary}"
        event = claim(review.time, Kind.REVIEW, "reviewer", task, review.status, words, review.ref)
        yield replace(event, objects=review.is_cycle or review.status == "DEADLOCK")
