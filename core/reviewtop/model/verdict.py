"""The words that every run shares: references, reasoning, verdicts, advice and findings."""

import os.path
import shlex
from collections.abc import Iterable
from datetime import timedelta
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict, replace

from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import span

READING_GIT = "reading_git"  # the cause of a run that has yet to be judged
OVER_OBJECTION = "finished_over_objection"  # the cause whose acknowledgement accepts the run
HOST_UNREACHABLE = "host_unreachable"  # a finding, and the cause of that host and of its runs
MISSING_PATH = "missing_path"  # a finding, and the cause of the run that stands for that folder


class Attention(StrEnum):
    """Most urgent first."""

    NEEDS_YOU = "needs_you"
    AT_RISK = "at_risk"
    WORKING = "working"
    IDLE = "idle"
    DONE = "done"
    UNKNOWN = "unknown"

    @property
    def is_alarming(self) -> bool:
        """What cannot be seen may need a person too."""
        return self in (Attention.NEEDS_YOU, Attention.UNKNOWN)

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
        folder, name = os.path.split(self.file)
        # CCB has one of these for each agent.
        name = one_line(f"{os.path.basename(folder)}/{name}" if name == "jobs.jsonl" else name)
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
    hoped: bool | None = True  # the answer that is good news; None if this one is no news either way

    @property
    def is_good(self) -> bool | None:
        return None if self.answer is None or self.hoped is None else self.answer == self.hoped

    @property
    def word(self) -> str:
        return {True: "YES", False: "NO", None: "?"}[self.answer]


class Conclusion(Struct, frozen=True):
    """What one rule makes of a run. `cause` is the rule's stable code."""

    attention: Attention
    cause: str
    headline: str
    advice: str = ""  # empty if there is nothing to do
    task: str = ""  # whose dispute it is about

    @property
    def next_step(self) -> str:
        return self.advice or "Nothing to do."

    @property
    def calls_for_action(self) -> bool:
        return bool(self.advice) and self.attention is not Attention.IDLE


class Verdict(Conclusion, frozen=True):
    """The conclusion that decided, with its reasoning."""

    steps: tuple[Step, ...] = ()
    would_change: tuple[str, ...] = ()
    not_known: tuple[str, ...] = ()

    @property
    def conclusion(self) -> Conclusion:
        return Conclusion(self.attention, self.cause, self.headline, self.advice, self.task)


def decided(
    conclusion: Conclusion,
    deciding: Step,
    steps: Iterable[Step],
    would_change: Iterable[str] = (),
    not_known: Iterable[str] = (),
) -> Verdict:
    marked = tuple(replace(step, deciding=True) if step is deciding else step for step in steps)
    return Verdict(
        **asdict(conclusion), steps=marked, would_change=tuple(would_change), not_known=tuple(not_known)
    )


def deciding_ref(steps: Iterable[Step]) -> Ref | None:
    deciding_first = sorted(steps, key=lambda step: not step.deciding)
    return next((ref for step in deciding_first for ref in step.refs), None)


class Directions(Struct, frozen=True):
    """By its key in the dashboard; elsewhere, by a command that works as it is printed."""

    by_keys: bool = False
    target: tuple[str, ...] = ()  # the PATH and --run without which a command would mean another run
    host: str = ""  # what this machine is called, if the person is on another
    remapped: tuple[tuple[str, str], ...] = ()  # each key that the settings change, with its replacement

    def for_run(self, name: str) -> "Directions":
        return replace(self, target=(*self.target, "--run", one_line(name)))

    def to(self, key: str, command: str, *options: str) -> str:
        if self.by_keys:
            return f"press {self._keys(key)}"
        return f"`{shlex.join(('reviewtop', command, *self.target, *options))}`"

    def aside(self, key: str) -> str:
        """For what only the dashboard does."""
        return f" (press {self._keys(key)})" if self.by_keys else ""

    def _keys(self, key: str) -> str:
        chosen = dict(self.remapped).get(key, key)
        return f"Enter, then {chosen}" if self.host and key != "a" else chosen

    def to_say(self) -> str:
        return self.to("s", "say", "--reason", "TEXT")

    def to_hold(self) -> str:
        return self.to("s", "hold", "--reason", "TEXT")

    def to_reopen(self, task: str) -> str:
        return self.to("o", "reopen", "--task", task, "--reason", "TEXT")

    def to_release(self, task: str = "") -> str:
        return self.to("s", "release", *(("--task", task) if task else ()))


class Finding(Struct, frozen=True):
    code: str
    severity: Severity
    message: str
    fix: str
    ref: Ref | None = None
    task: str | None = None  # the one that it is about
    is_doubt: bool = False  # it came from the audit, which is made late, or for a dormant run not at all


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    order = list(Severity)
    return tuple(sorted(findings, key=lambda finding: order.index(finding.severity)))


def internal_error(what: str, error: Exception, ref: Ref) -> Finding:
    """A bug of ours is reported where it struck, and everything else goes on."""
    message = f"{what} ({one_line(repr(error))})."
    return Finding(
        "internal_error", Severity.ERROR, message, "Please report this, with the run's files.", ref
    )


def dormant_conclusion(rested: timedelta, left_with: str, first: str = "") -> Conclusion:
    """`first` is what must be done before it can go on."""
    advice = "Resume it in its session if you still want it; otherwise leave it."
    advice += f" To resume, first {first}." if first else ""
    return Conclusion(Attention.IDLE, "dormant", f"Dormant for {span(rested)}: {left_with}", advice)


def dormant_rule(settings: Settings) -> str:
    return (
        f"After {plural(settings.dormant_days, 'day')} without activity a run is "
        "folded away, and never alerts."
    )


def vanished_advice(how: Directions) -> str:
    return f"If you cancelled it or switched branch, acknowledge it ({how.to('a', 'ack')})."
