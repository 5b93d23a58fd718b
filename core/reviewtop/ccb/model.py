"""What is known of a review chain. All text here is safe to show."""

from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from reviewtop.model.text import plural
from reviewtop.model.times import span
from reviewtop.model.verdict import Directions, Finding, Ref, Verdict


class HopVerdict(StrEnum):
    PASS = "pass"
    REWORK_REQUIRED = "rework_required"
    BLOCKED = "blocked"
    NON_CONVERGED = "non_converged"
    MALFORMED = "malformed"  # the reviewer answered, but not with a valid status line
    NO_VERDICT = "no_verdict"  # the review ended without an answer


class Terminal(StrEnum):
    DONE = "done"
    BLOCKED = "blocked"
    NEEDS_REWORK = "needs_rework"
    MALFORMED = "malformed"  # the coder ended without a valid status line, or without an answer


class Source(StrEnum):
    """Where a request's or reply's text was found."""

    INLINE = "inline"
    ARTIFACT = "artifact"
    LOOP_STATE = "loop_state"
    PREVIEW = "preview"
    LOST = "lost"


class Fault(Struct, frozen=True):
    """Why a reply has no status. `reason` completes "The reply ...", and `line` is the offending one."""

    kind: str  # missing | malformed | duplicate | unanswered | lost
    reason: str
    line: str = ""
    line_number: int | None = None


class Field(Struct, frozen=True):
    """One labelled part of a request. It is neither present nor missing if the text was cut before it."""

    label: str
    values: tuple[str, ...] = ()
    present: bool = False
    missing: bool = False


class Request(Struct, frozen=True):
    text: str
    fields: tuple[Field, ...]
    missing_statuses: tuple[str, ...]  # the status lines that it fails to offer the reviewer
    source: Source = Source.INLINE
    cut: bool = False
    ref: Ref | None = None

    @property
    def missing_fields(self) -> tuple[str, ...]:
        return tuple(field.label for field in self.fields if field.missing)

    def values(self, label: str) -> tuple[str, ...]:
        return next((field.values for field in self.fields if field.label == label), ())


class Reply(Struct, frozen=True):
    """A reviewer's answer or the coder's last word. It has either a `status` or a `fault`."""

    text: str
    status: str | None
    fault: Fault | None
    findings: tuple[str, ...]  # the lines that say something, after the status line
    job_id: str | None
    at: datetime | None
    source: Source
    cut: bool
    ref: Ref


class Hop(Struct, frozen=True, kw_only=True):
    """One request for review. `verdict` and `reply` are None while it is awaited."""

    number: int
    job_id: str
    edge_state: str
    edge_failure: str
    reviewer: str
    verdict: HopVerdict | None
    asked_at: datetime | None
    request: Request
    reply: Reply | None
    attempts: int
    silenced: bool
    artifact_reply: bool | None  # None where no record says
    repeats_findings: bool  # asks for the same rework as the hop before
    ref: Ref

    @property
    def answered_at(self) -> datetime | None:
        return self.reply.at if self.reply else None

    @property
    def duration(self) -> timedelta | None:
        return self.answered_at - self.asked_at if self.answered_at and self.asked_at else None

    @property
    def outcome(self) -> str:
        said = in_words(self.verdict or "awaited")
        return said + (f" after {span(self.duration)}" if self.duration else "")

    @property
    def fault(self) -> Fault | None:
        return self.reply.fault if self.reply else None

    @property
    def findings(self) -> tuple[str, ...]:
        return self.reply.findings if self.reply else ()


class SideAsk(Struct, frozen=True):
    """An ask that the coder sent outside the chain."""

    job_id: str
    target: str
    silenced: bool
    broadcast: bool
    at: datetime
    ref: Ref


class Stage(StrEnum):
    CODER = "coder"
    REVIEWER = "reviewer"
    HANDOVER = "handover"  # the review is over, and CCB has yet to continue the coder


class Wait(Struct, frozen=True):
    """Who has the turn. `started` is False while their job is still queued."""

    stage: Stage
    agent: str
    since: datetime | None
    started: bool
    ref: Ref | None


class DaemonState(StrEnum):
    RUNNING = "running"
    SILENT = "silent"
    STOPPED = "stopped"
    NOT_RECORDED = "not_recorded"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Daemon(Struct, frozen=True):
    state: DaemonState
    last_heartbeat: datetime | None = None
    ref: Ref | None = None
    lease_lost: Finding | None = None


class Ruling(Struct, frozen=True, kw_only=True):
    """What CCB's loop scheduler made of the node. It lags behind the hops."""

    status: str
    rework_count: int | None = None
    failure_source: str | None = None
    failure_reasons: tuple[str, ...] = ()
    loop_result: str | None = None
    loop_failure: str | None = None  # the code that aborted the loop, if it names this node
    at: datetime | None = None
    ref: Ref

    @property
    def failed(self) -> bool:
        return self.status.endswith("_failed") or self.loop_failure is not None

    @property
    def summary(self) -> str:
        reasons = [*self.failure_reasons, *filter(None, [self.loop_failure])]
        status = in_words(self.status)
        return f"{status} ({'; '.join(map(in_words, reasons))})" if reasons else status


_CODES = {
    "worker_terminal_not_done_blocked": "the coder ended by saying that it is blocked",
    "worker_terminal_not_done_needs_rework": "the coder ended by saying that it needs rework",
    "review_chain_child_not_completed": "a review did not complete at its first try",
    "review_chain_tree_digest_mismatch": "the work changed after it was reviewed",
    "review_chain_final_rework_required": "the last review asked for rework",
    "review_chain_final_malformed": "the last review had no valid verdict",
    "review_chain_rework_limit_exceeded": "it took more rework rounds than allowed",
    "worker_owned_review_chain_invalid": "the reviews did not follow the protocol",
    "review_chain_missing": "the coder asked for no review",
    "provider_created_authority_commit": "the coder made a commit, which only CCB may",
    "worker_pending": "waiting for the coder",
}


def in_words(code: str) -> str:
    return _CODES.get(code) or code.replace("_", " ")


class LogName(StrEnum):
    """The first four are paths from the state root."""

    EDGES = "ccbd/callbacks/edges.jsonl"
    REPLIES = "ccbd/replies/replies.jsonl"
    ATTEMPTS = "ccbd/attempts/attempts.jsonl"
    MESSAGES = "ccbd/messages/messages.jsonl"
    JOBS = "jobs.jsonl"
    LOOP_STATE = "loop state"
    LOOP_EVENTS = "loop events"

    @property
    def is_vital(self) -> bool:
        """Whether a chain cannot be judged without it."""
        return self in (LogName.EDGES, LogName.REPLIES, LogName.ATTEMPTS)

    @property
    def is_of_a_loop(self) -> bool:
        return self in (LogName.LOOP_STATE, LogName.LOOP_EVENTS)


class Gap(Struct, frozen=True):
    """A record that `file` lacks, though the row at `witness`, written `at` that time, tells of it."""

    log: LogName
    file: str
    what: str
    witness: Ref
    at: datetime | None
    ids: tuple[str, ...]  # of the jobs, messages or loops that it belongs to
    request: str | None = None  # what the lost hop or job asked for, if that survives; never shown
    only_in_a_chain: bool = False  # elsewhere, it is no sign of damage


class Chain(Struct, frozen=True, kw_only=True):
    """The facts, which no passing of time changes."""

    how: Directions = Directions()
    root_job_id: str = ""
    root_message_id: str | None = None
    loop: str | None = None
    task: str | None = None
    node: str | None = None
    coder: str = ""
    reviewer: str = ""
    max_rework_rounds: int | None = None
    allowed_paths: tuple[str, ...] = ()
    assignment: str = ""  # the task that the coder was given
    started_at: datetime | None = None
    active_at: datetime | None = None
    hops: tuple[Hop, ...] = ()
    terminal: Terminal | None = None
    final_reply: Reply | None = None
    waiting: Wait | None = None
    side_asks: tuple[SideAsk, ...] = ()
    early_claims: tuple[Ref, ...] = ()  # turns that said done while their review was still out
    ruling: Ruling | None = None
    violations: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    ref: Ref | None = None

    @property
    def rework_rounds(self) -> int:
        return max(0, len(self.hops) - 1)

    @property
    def is_incomplete(self) -> bool:
        return any(gap.log.is_vital for gap in self.gaps)


class ChainRun(Chain, frozen=True, kw_only=True):
    """A chain as judged at one moment. `findings` holds its violations and any trouble reading CCB."""

    id: str
    name: str
    path: Path
    project: Path
    verdict: Verdict
    findings: tuple[Finding, ...]
    daemon: Daemon
    valid_until: datetime
    dormant: bool = False

    @property
    def extent(self) -> str:
        return plural(len(self.hops), "hop") if self.hops else "no review yet"
