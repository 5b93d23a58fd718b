"""The rows of CCB's logs, cut down to what the rules use. `at` is when a row was written."""

from datetime import datetime

from msgspec import Struct

from reviewtop.ccb.parse.fields import count, flag, part, raw_text, time, word, words
from reviewtop.io.jsonl import Record
from reviewtop.model.verdict import Ref

ARTIFACT_FOLDER = "ccbd/artifacts/text"


class Stored(Struct, frozen=True, gc=False):
    """A text as CCB keeps it: inline, or spilled to an artifact of which the row holds a preview."""

    inline: str | None = None
    artifact: str | None = None  # relative to the artifact folder
    preview: str | None = None
    size: int | None = None  # in bytes
    sha256: str | None = None


def _stored(inline: str | None, reference: Record) -> Stored:
    if not reference:
        return Stored(inline)
    # Stored paths are absolute, and wrong once a project has moved. Only their end is believed.
    _, inside, name = (raw_text(reference, "path") or "").rpartition(f"/{ARTIFACT_FOLDER}/")
    is_safe = inside and "\0" not in name and not {"", ".."} & set(name.split("/"))
    preview, size = raw_text(reference, "preview"), count(reference, "bytes")
    return Stored(None, name if is_safe else None, preview, size, raw_text(reference, "sha256"))


def _is(record: Record, record_type: str, key: str) -> bool:
    return word(record, "record_type") in (record_type, "") and bool(word(record, key))


class JobRow(Struct, frozen=True, gc=False, kw_only=True):
    id: str
    agent: str
    sender: str
    status: str
    is_ask: bool
    is_turn: bool  # an ask or a continuation, and no delivery of a reply
    chained: bool
    artifact_reply: bool
    silenced: bool
    broadcast: bool
    delegated: bool
    body: Stored
    reply: Stored
    at: datetime | None
    ref: Ref


def parse_job(record: Record, ref: Ref) -> JobRow | None:
    if not _is(record, "job_record", "job_id"):
        return None
    request, decision = part(record, "request"), part(record, "terminal_decision")
    route = part(request, "route_options")
    is_ask = word(request, "message_type") == "ask"
    return JobRow(
        id=word(record, "job_id"),
        agent=word(record, "agent_name"),
        sender=word(request, "from_actor"),
        status=word(record, "status"),
        is_ask=is_ask,
        is_turn=is_ask or word(request, "message_type") == "chain_continuation",
        chained=word(route, "mode") == "chain",
        artifact_reply=flag(route, "artifact_reply"),
        silenced=flag(request, "silence_on_success"),
        broadcast=bool(word(record, "submission_id")),
        delegated=flag(decision, "delegated"),
        body=_stored(raw_text(request, "body"), part(request, "body_artifact")) if is_ask else Stored(),
        reply=_stored(raw_text(decision, "reply"), part(part(decision, "diagnostics"), "reply_artifact")),
        at=time(record, "updated_at") or time(record, "created_at"),
        ref=ref,
    )


class EdgeRow(Struct, frozen=True, gc=False, kw_only=True):
    id: str
    state: str
    failure: str
    parent_job_id: str
    parent_message_id: str
    parent_agent: str
    parent_body: Stored
    child_job_id: str
    child_message_id: str
    child_reply_id: str
    child_agent: str
    child_body: Stored
    continuation_job_id: str
    allowed_targets: tuple[str, ...]
    created_at: datetime | None
    at: datetime | None
    ref: Ref

    @property
    def is_open(self) -> bool:
        return self.state in ("pending", "child_completed")


def parse_edge(record: Record, ref: Ref) -> EdgeRow | None:
    if not _is(record, "callback_edge", "edge_id") or not word(record, "parent_message_id"):
        return None
    details = part(record, "diagnostics")
    return EdgeRow(
        id=word(record, "edge_id"),
        state=word(record, "state"),
        failure=word(details, "failure_reason"),
        parent_job_id=word(record, "parent_job_id"),
        parent_message_id=word(record, "parent_message_id"),
        parent_agent=word(record, "parent_agent"),
        parent_body=_stored(raw_text(details, "parent_body"), part(details, "parent_body_artifact")),
        child_job_id=word(record, "child_job_id"),
        child_message_id=word(record, "child_message_id"),
        child_reply_id=word(record, "child_reply_id"),
        child_agent=word(details, "child_agent"),
        child_body=_stored(raw_text(details, "child_body"), part(details, "child_body_artifact")),
        continuation_job_id=word(record, "continuation_job_id"),
        allowed_targets=words(details, "allowed_chain_targets"),
        created_at=time(record, "created_at"),
        at=time(record, "updated_at") or time(record, "created_at"),
        ref=ref,
    )


class AttemptRow(Struct, frozen=True, gc=False, kw_only=True):
    id: str
    message_id: str
    job_id: str
    agent: str
    is_first: bool
    number: int  # counts a message's retries and continuations alike
    state: str
    created_at: datetime | None
    at: datetime | None
    ref: Ref

    @property
    def queued(self) -> bool:
        return self.state == "pending"

    @property
    def open(self) -> bool:
        return self.state in ("pending", "running")


def parse_attempt(record: Record, ref: Ref) -> AttemptRow | None:
    if not _is(record, "attempt_record", "attempt_id") or not word(record, "message_id"):
        return None
    return AttemptRow(
        id=word(record, "attempt_id"),
        message_id=word(record, "message_id"),
        job_id=word(record, "job_id"),
        agent=word(record, "agent_name"),
        is_first=count(record, "retry_index") == 0,
        number=count(record, "retry_index") or 0,
        state=word(record, "attempt_state"),
        created_at=time(record, "started_at"),
        at=time(record, "updated_at") or time(record, "started_at"),
        ref=ref,
    )


class ReplyRow(Struct, frozen=True, gc=False, kw_only=True):
    id: str
    message_id: str
    attempt_id: str
    status: str
    reason: str
    is_notice: bool
    text: Stored
    at: datetime | None
    ref: Ref


def parse_reply(record: Record, ref: Ref) -> ReplyRow | None:
    if not _is(record, "reply_record", "reply_id"):
        return None
    details = part(record, "diagnostics")
    notice_kind = word(part(details, "decision_diagnostics"), "notice_kind")
    return ReplyRow(
        id=word(record, "reply_id"),
        message_id=word(record, "message_id"),
        attempt_id=word(record, "attempt_id"),
        status=word(record, "terminal_status"),
        reason=notice_kind or word(details, "reason"),
        is_notice=flag(details, "notice") or bool(notice_kind),
        text=_stored(raw_text(record, "reply"), part(record, "reply_artifact")),
        at=time(record, "finished_at"),
        ref=ref,
    )


class MessageRow(Struct, frozen=True, gc=False, kw_only=True):
    """Says who asked and how, and outlives the job logs."""

    id: str
    sender: str
    state: str
    is_ask: bool
    silenced: bool
    broadcast: bool
    at: datetime | None
    ref: Ref


def parse_message(record: Record, ref: Ref) -> MessageRow | None:
    if not _is(record, "message_record", "message_id"):
        return None
    return MessageRow(
        id=word(record, "message_id"),
        sender=word(record, "from_actor"),
        state=word(record, "message_state"),
        is_ask=word(record, "message_class") in ("ask", ""),
        silenced=flag(part(record, "reply_policy"), "silence_on_success"),
        broadcast=bool(word(record, "submission_id")),
        at=time(record, "updated_at") or time(record, "created_at"),
        ref=ref,
    )
