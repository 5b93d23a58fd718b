"""A run that is opened, whatever its kind: all that commands and views ask of it beyond its summary."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Protocol, Self

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.audit import Audit, Doubt
from reviewtop.model.decisions import Decision
from reviewtop.model.dispute import Dispute
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.events import Event, since
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Finding, Verdict
from reviewtop.runs.facts import Blocker
from reviewtop.runs.tasks import Task

if TYPE_CHECKING:  # a list of runs needs none of these
    from reviewtop.actions.plan import Action, Offer
    from reviewtop.model.documents import Json
    from reviewtop.model.prose import Sections
    from reviewtop.runs.history.overview import Overview
    from reviewtop.runs.history.standstills import Standstill
    from reviewtop.runs.history.work import Work

OnProgress = Callable[[int, int], None]


class HistoryQuery(Struct, frozen=True):
    time: datetime
    replay: bool = False  # the run was judged as of `time`, and is not the live one
    since: datetime | None = None  # where the overview and its figures start
    most_routine: int | None = None  # of heartbeats and the like, which may be very many
    progress: OnProgress = lambda done, total: None


class History(Struct, frozen=True):
    run: "Detail"
    time: datetime
    replayed: bool
    events: list[Event]
    decisions: list[Decision]  # review cycles and journal entries, oldest first
    overview: "Overview | None" = None
    work: "Work | None" = None  # a spec run's commits, each with its tasks
    memory: object = None  # lets the next reading of this run's history take only what is new


class Account(Struct, frozen=True, kw_only=True):
    """What a digest tells of one run over a period."""

    finished: Sequence[Event] = ()  # the ticks that still stand
    commits: Sequence[Event] = ()
    later: Sequence[Event] = ()  # the commits that changed its work after it had finished
    disputes: Sequence[Dispute] = ()  # those with an objection in them, and without their commits
    standstills: Sequence["Standstill"] = ()
    blockers: Sequence[Blocker] = ()
    left: Sequence[Task] = ()
    doubts: Sequence[Doubt] = ()  # these two are as they stand, whatever the period
    unreviewed: Sequence[Task] = ()
    facts: Sequence[tuple[str, str]] = ()


class Output(Protocol):
    """What the commands print of one kind of run alone."""

    def json(self, now: datetime) -> "Json": ...

    def reasoning_json(self) -> "Json": ...

    def reasoning(self) -> "Sections": ...

    def metrics(self) -> dict[str, float | None]: ...


class Detail(ABC):
    """It does not change, so any thread may use it. Its history and disputes read files, and ask git."""

    # The files as they stood, in replay; otherwise they are read from disk.
    past_contents: Mapping[str, bytes] | None = None

    def __init__(self, summary: RunSummary, verdict: Verdict, valid_until: datetime) -> None:
        self.summary, self.verdict, self.valid_until = summary, verdict, valid_until
        self.id, self.name, self.path, self.project = summary.id, summary.name, summary.path, summary.project

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.summary.findings

    def out_of_sight(self, verdict: Verdict) -> Self:
        """As it was last seen."""
        lost = copy.copy(self)
        lost.summary = replace(self.summary, conclusion=verdict.conclusion, findings=(), valid_until=LATEST)
        lost.verdict, lost.valid_until = verdict, LATEST
        return lost

    def as_decision(self, now: datetime) -> Decision:
        return Decision(
            "verdict", now, self.verdict.attention.value, self.verdict.headline, steps=self.verdict.steps
        )

    @property
    @abstractmethod
    def subject(self) -> str:
        """The task whose dispute the verdict is about, if any."""

    @abstractmethod
    def output(self) -> Output: ...

    @abstractmethod
    def history(self, query: HistoryQuery, earlier: History | None = None) -> History:
        """`earlier` saves work, and must not be in use on another thread."""

    @abstractmethod
    def dispute(self, history: History, task: str) -> Dispute:
        """Raises `UsageError` for a task that the run does not have."""

    @abstractmethod
    def account(self, history: History, start: datetime | None) -> Account: ...

    @property
    def revision(self) -> object:
        """Differs whenever its audit may. None until git has answered, as an audit would then be blind."""
        return self

    def audit(self, progress: OnProgress) -> Audit:
        """It reads files and asks git. Raises `UsageError` if there is nothing to audit."""
        raise UsageError(f"{self.name} has no tasks to audit.")

    @abstractmethod
    def refusal(self, command: str) -> ReviewtopError:
        """Why it takes no such command."""

    def may_vanish(self) -> bool:
        """Whether its going, unfinished, is no loss."""
        return False

    def offers(self) -> Sequence["Offer"]:
        return ()

    def beat(self, now: datetime) -> "Action | None":
        return None


def recent_disputes(disputes: Iterable[Dispute], start: datetime | None) -> list[Dispute]:
    """Those that wait for a person first, and the settled ones last."""
    recent = [dispute for dispute in disputes if since([entry.event for entry in dispute.thread], start)]
    return sorted(recent, key=lambda dispute: (dispute.move != "you", dispute.move == "nobody"))
