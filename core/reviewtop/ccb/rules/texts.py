"""Recovers what an agent wrote from wherever it survives, and judges it."""

import re

from msgspec import Struct

from reviewtop.ccb.model import Fault, Reply, Source
from reviewtop.ccb.parse.logs import Index
from reviewtop.ccb.parse.rows import ReplyRow, Stored
from reviewtop.ccb.parse.status import findings_in, read_status
from reviewtop.model.text import clean, one_line
from reviewtop.model.verdict import Ref

_CUT_MARK = "\n...[truncated]"
_ASSIGNMENT_LINE = re.compile(r"^(Loop|Task|Node|Assigned reviewer|Maximum rework rounds):(.*)", re.MULTILINE)


class Passage(Struct, frozen=True):
    """Text that has not been cleaned yet."""

    raw: str
    source: Source
    cut: bool
    ref: Ref


def recover(stored: Stored, row: Ref, index: Index) -> Passage:
    if stored.inline is not None:
        return Passage(stored.inline, Source.INLINE, False, row)
    preview = (stored.preview or "").removesuffix(_CUT_MARK)
    artifact = index.artifacts.get(stored.artifact or "")
    # A file shorter than its own preview is still being written, or was damaged.
    if artifact and len(artifact.text) >= len(preview.strip()):
        return Passage(artifact.text, Source.ARTIFACT, False, Ref(artifact.file))
    if stored.preview is None:
        return Passage("", Source.LOST, True, row)
    return Passage(preview, Source.PREVIEW, preview != stored.preview, row)


def assignment_in(task: str) -> dict[str, str]:
    """The labelled lines of a coder's task. The first of each counts, as the task may quote others."""
    lines: dict[str, str] = {}
    for label, value in _ASSIGNMENT_LINE.findall(task):
        lines.setdefault(label, one_line(value).strip("`"))
    return lines


def judge_reply(row: ReplyRow, allowed: tuple[str, ...], index: Index, copy: Passage | None = None) -> Reply:
    """`copy` is the loop scheduler's, which stands in for an expired artifact."""
    attempt = index.attempts.get(row.attempt_id)
    passage = recover(row.text, row.ref, index)
    if passage.raw.startswith("CCB_COMPLETE ") and "result=hidden" in passage.raw:
        # A silenced reply survives in its job's record alone.
        job = index.jobs.get(attempt.job_id) if attempt else None
        passage = recover(job.reply, job.ref, index) if job else recover(Stored(), row.ref, index)
    if copy and passage.cut:
        passage = copy

    outcome = _outcome(row, passage, allowed)
    fault = outcome if isinstance(outcome, Fault) else None
    ref = passage.ref
    if fault and fault.line_number and passage.source is Source.ARTIFACT:
        ref = Ref(ref.file, fault.line_number, fault.line)
    return Reply(
        text=clean(passage.raw),
        status=outcome if isinstance(outcome, str) else None,
        fault=fault,
        findings=findings_in(passage.raw),
        job_id=attempt.job_id if attempt else None,
        at=row.at,
        source=passage.source,
        cut=passage.cut,
        ref=ref,
    )


def _outcome(row: ReplyRow, passage: Passage, allowed: tuple[str, ...]) -> str | Fault:
    because = f" ({row.reason})" if row.reason else ""
    if not row.status:
        return Fault("lost", "has a record that does not say how its job ended")
    if row.status != "completed":
        return Fault("unanswered", f"never came, as the job ended {row.status}{because}")
    if row.is_notice:
        return Fault("unanswered", f"is a notice from CCB, not the agent's own{because}")
    if passage.source is Source.LOST:
        return Fault("lost", "is no longer on disk")
    return read_status(passage.raw, allowed)
