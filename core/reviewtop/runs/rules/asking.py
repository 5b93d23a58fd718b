"""A verdict is made of questions. Each gives its answer, and any conclusion that follows with its rank."""

from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.model.verdict import Conclusion, Ref, Step
from reviewtop.runs.case import Case
from reviewtop.runs.evidence import Activity
from reviewtop.runs.rules.liveness import AnyCase


class Rank(IntEnum):
    """The first rank decides and, within it, the first question asked."""

    LONG_OVER = auto()  # what a dormant run is left as
    SIGNAL = auto()  # a request that dates itself, and holds even in a finished run
    OBJECTED = auto()  # it finished over a FAIL
    DONE = auto()
    UNSURE = auto()
    LIKELY_OVER = auto()
    WAITS = auto()  # for a person
    VANISHED = auto()
    UNREADABLE = auto()
    CONTRADICTED = auto()
    FROZEN = auto()
    LAST_PROMPT = auto()
    FINISHING = auto()
    AGENT = auto()
    SILENT = auto()
    CIRCLING = auto()
    RISK = auto()
    ALIVE = auto()
    UNRECORDED = auto()
    CALM = auto()


class Aside(NamedTuple):
    """An answer that is shown only if it decides."""

    step: Step


Outcome = tuple[Rank, Conclusion]
# A question yields its answer first. One that does not bear on the run yields nothing.
Asked = Iterator[Step | Aside | Outcome]
Question = Callable[[AnyCase], Asked]


def waiting(case: Case, conclusion: Conclusion, even_if_frozen: bool = False) -> Iterator[Outcome]:
    """That the run waits for a person, as far as its tasks can be seen to be open."""
    if case.files.location.ticks not in case.files.unreadable and (even_if_frozen or not case.frozen_by):
        caveat = " (unless finished: its tasks were not recorded)" if case.files.tasks_unrecorded else ""
        yield Rank.WAITS, replace(conclusion, headline=conclusion.headline + caveat)


def risk(case: Case, conclusion: Conclusion, rank: Rank = Rank.RISK) -> Iterator[Outcome]:
    if not case.life.at_rest:
        yield rank, conclusion


def sign_said(case: Case, sign: Activity | None) -> tuple[str, tuple[Ref, ...]]:
    """A step's detail and references."""
    if case.evidence.awaiting_git:
        return "git has yet to say which file times are a checkout's", ()
    if not sign:
        return "nothing is dated before now", ()
    return f"{sign.what} {case.ago(sign.time)} ago", (sign.ref,) if sign.ref else ()


def read_dispute(case: Case, task: str) -> str:
    return f"read its dispute ({case.how.to('v', 'why', '--task', task)})"
