"""Everything that CCB has logged, and the look-ups that a join needs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.ccb.model import Chain, Gap
from reviewtop.ccb.parse.fields import time, word
from reviewtop.ccb.parse.loops import Loop, dated_nodes
from reviewtop.ccb.parse.rows import AttemptRow, EdgeRow, JobRow, MessageRow, ReplyRow, Stored
from reviewtop.io.jsonl import Record
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Finding, Ref, Severity


class Artifact(Struct, frozen=True):
    file: str
    text: str


def damage_to(data: bytes, promised: Stored, file: str) -> Finding | None:
    """The checksum alone does not decide, since a copy may have had its line endings changed."""
    if len(data) < (promised.size or 0):
        harm = f"has {len(data):,} of its {promised.size:,} bytes"
    elif b"\0" in data and hashlib.sha256(data).hexdigest() != promised.sha256:
        harm = "is filled with zeros, in whole or in part"
    else:
        return None
    message = f"{Ref(file).label} {harm}, so its preview was read instead."
    fix = "Restore it from a backup, or delete it, as CCB does after a day."
    return Finding("artifact_damaged", Severity.WARNING, message, fix, Ref(file))


class Logs(Struct, frozen=True):
    """Every row in file order, superseded ones included, so that any moment can be replayed."""

    jobs: tuple[JobRow, ...] = ()
    edges: tuple[EdgeRow, ...] = ()
    attempts: tuple[AttemptRow, ...] = ()
    replies: tuple[ReplyRow, ...] = ()
    messages: tuple[MessageRow, ...] = ()
    loops: tuple[Loop, ...] = ()
    artifacts: dict[str, Artifact] = {}
    root: str = ""
    blank: frozenset[str] = frozenset()  # the logs that are there, and give no row
    # By agent. CCB deletes the log of one that is not configured, and starts another if it comes back.
    jobs_kept_since: dict[str, datetime] = {}

    def last_written(self) -> datetime:
        logs = (self.jobs, self.edges, self.attempts, self.replies, self.messages)
        return max((rows[-1].at or EARLIEST for rows in logs if rows), default=EARLIEST)

    def texts(self) -> Iterator[Stored]:
        for job in self.jobs:
            yield from (job.body, job.reply)
        for edge in self.edges:
            yield from (edge.parent_body, edge.child_body)
        for reply in self.replies:
            yield reply.text


class Index:
    """The last row of each record, by id and by message."""

    def __init__(self, logs: Logs) -> None:
        self.artifacts = logs.artifacts
        self.jobs = {job.id: job for job in logs.jobs}
        self.messages = {message.id: message for message in logs.messages}
        self.attempts = {attempt.id: attempt for attempt in logs.attempts}
        self.replies = {reply.id: reply for reply in logs.replies}
        self.nodes = {node.root_job_id: node for loop in logs.loops for node in dated_nodes(loop)}
        self.attempt_of_job = {attempt.job_id: attempt for attempt in self.attempts.values()}

        self.taken_up: dict[str, datetime] = {}
        for attempt in logs.attempts:
            if attempt.at and not attempt.queued:
                self.taken_up.setdefault(attempt.id, attempt.at)

        self._attempts_on: dict[str, list[AttemptRow]] = defaultdict(list)
        for attempt in self.attempts.values():
            self._attempts_on[attempt.message_id].append(attempt)

        self.edges_from: dict[str, list[EdgeRow]] = {}
        for edge in {edge.id: edge for edge in logs.edges}.values():
            self.edges_from.setdefault(edge.parent_message_id, []).append(edge)
        for edges in self.edges_from.values():
            # Ids are random, so file order settles ties, and everything if a time is unusable.
            if all(edge.created_at for edge in edges):
                edges.sort(key=lambda edge: edge.created_at or EARLIEST)

        self._newest_reply: dict[str, ReplyRow] = {}
        for reply in sorted(self.replies.values(), key=lambda reply: (reply.at or EARLIEST, reply.id)):
            self._newest_reply[reply.message_id] = reply

    def attempts_on(self, message_id: str) -> list[AttemptRow]:
        return self._attempts_on.get(message_id, [])

    def answer_to(self, message_id: str) -> ReplyRow | None:
        """The newest reply, unless it is a failure or a notice and the agent is still at work."""
        reply = self._newest_reply.get(message_id)
        attempts = self.attempts_on(message_id)
        if reply and attempts and attempts[-1].open:
            retried = reply.status != "completed" and reply.attempt_id != attempts[-1].id
            if retried or reply.is_notice:
                return None
        return reply


class Lease(Struct, frozen=True):
    stopped: bool
    last_heartbeat: datetime | None
    ref: Ref


def parse_lease(record: Record, ref: Ref) -> Lease:
    return Lease(word(record, "mount_state") == "unmounted", time(record, "last_heartbeat_at"), ref)


class ChainEvidence(Struct, frozen=True):
    """`blind_spot` is the problem, if any, that hides a log without which no chain can be judged.
    `lease_lost` is the one that hides whether the daemon runs."""

    project: Path
    logs: Logs = Logs()
    chains: tuple[Chain, ...] = ()
    lease: Lease | None = None
    problems: tuple[Finding, ...] = ()
    blind_spot: Finding | None = None
    lease_lost: Finding | None = None
    gaps: tuple[Gap, ...] = ()
