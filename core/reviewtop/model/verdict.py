"""The words that spec runs and chain runs share: evidence, reasoning, findings and moments."""

import os.path
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from reviewtop.model.text import one_line

NOTHING_TO_DO = "Nothing to do."


class Attention(StrEnum):
    """Most urgent first."""

    NEEDS_YOU = "needs_you"
    AT_RISK = "at_risk"
    WORKING = "working"
    IDLE = "idle"
    DONE = "done"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        return self.replace("_", " ").upper()


class Severity(StrEnum):
    """Most serious first."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Ref(Struct, frozen=True, gc=False):
    """Where a value was read. `excerpt` is that line as it stood; a record may run on to `last_line`."""

    file: str
    line: int | None = None
    excerpt: str = ""
    last_line: int | None = None

    @property
    def label(self) -> str:
        name = one_line(os.path.basename(self.file))
        return f"{name}:{self.line}" if self.line else name

    def includes(self, other: "Ref") -> bool:
        return (self.line or 0) <= (other.line or 0) <= (self.last_line or self.line or 0)


class Step(Struct, frozen=True):
    """One question that a rule asked. `answer` is None where the files cannot tell."""

    question: str
    answer: bool | None
    detail: str
    refs: tuple[Ref, ...] = ()
    rule: str = ""
    inferred: bool = False
    deciding: bool = False

    @property
    def word(self) -> str:
        return {True: "YES", False: "NO", None: "?"}[self.answer]


class Verdict(Struct, frozen=True):
    """A conclusion with its reasoning. `cause` is a stable code for the rule that decided."""

    attention: Attention
    cause: str
    headline: str
    next_step: str
    steps: tuple[Step, ...] = ()
    would_change: tuple[str, ...] = ()
    not_known: tuple[str, ...] = ()


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    message: str
    fix: str
    ref: Ref | None = None


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    order = list(Severity)
    return tuple(sorted(findings, key=lambda finding: order.index(finding.severity)))


class Basis(StrEnum):
    """How a moment's time is known, most trusted first."""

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


class Mark(StrEnum):
    """The moments that replay jumps between."""

    DEFERRAL = "deferral"
    ROUND = "round"
    ESCALATION = "escalation"


class Moment(Struct, frozen=True, gc=False):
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
