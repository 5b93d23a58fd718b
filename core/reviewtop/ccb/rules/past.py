"""Winds CCB's records back to an earlier moment, by the times that the logs themselves carry."""

from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from reviewtop.ccb.parse.logs import ChainEvidence
from reviewtop.ccb.parse.loops import loop_at
from reviewtop.ccb.parse.rows import AttemptRow, EdgeRow, JobRow, MessageRow, ReplyRow
from reviewtop.ccb.rules.audit import with_logs

Row = TypeVar("Row", JobRow, EdgeRow, AttemptRow, ReplyRow, MessageRow)


def evidence_at(evidence: ChainEvidence, moment: datetime) -> ChainEvidence:
    logs, lease = evidence.logs, evidence.lease
    edges, attempts = _until(logs.edges, moment), _until(logs.attempts, moment)
    submitted = {attempt.job_id for attempt in attempts} | {edge.parent_job_id for edge in edges}
    then = replace(
        logs,
        jobs=_until(logs.jobs, moment),
        edges=edges,
        attempts=attempts,
        replies=_until(logs.replies, moment),
        messages=_until(logs.messages, moment),
        loops=tuple(loop_at(loop, moment, submitted) for loop in logs.loops),
    )
    # The lease is overwritten by each heartbeat, so it speaks only for the time since its last one.
    if lease and (lease.last_heartbeat is None or lease.last_heartbeat > moment):
        lease = None
    # The rows of one step may be dated apart, so a cut through them must not be searched for gaps.
    gaps = tuple(gap for gap in evidence.gaps if gap.at is None or gap.at <= moment)
    return with_logs(replace(evidence, lease=lease, lease_lost=None), then, gaps)


def _until(rows: tuple[Row, ...], moment: datetime) -> tuple[Row, ...]:
    return tuple(row for row in rows if row.at is not None and row.at <= moment)
