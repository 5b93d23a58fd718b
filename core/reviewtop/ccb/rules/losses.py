"""What follows from a gap in CCB's records: whether it is only late, what to report, and what it hides."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from reviewtop.ccb.model import Chain, Gap, LogName
from reviewtop.ccb.parse.logs import ChainEvidence
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.model.text import plural
from reviewtop.model.times import EARLIEST, LATEST
from reviewtop.model.verdict import Attention, Conclusion, Finding, Ref, Severity, Step

# CCB has no transaction across its files, and writes those of one step within a tenth of a second.
LATE_BY_AT_MOST = timedelta(seconds=2)
_ONE_STEP = timedelta(seconds=1)
_FIX = "Restore it from a backup, or see in CCB's panes how the work stands."
_RULE = "A record that one of CCB's files tells of, and that its own file lacks, was lost."


def between_steps(evidence: ChainEvidence, now: datetime) -> tuple[ChainEvidence, datetime]:
    """The evidence less any step that CCB may be halfway through writing, and until when it may be."""
    if not evidence.gaps:
        return evidence, LATEST
    last_written = evidence.logs.last_written()

    def is_fresh(at: datetime) -> bool:
        return abs(now - at) < LATE_BY_AT_MOST and last_written - at < _ONE_STEP

    damaged = {gap.file for gap in evidence.gaps if not (gap.at and is_fresh(gap.at))} | evidence.logs.blank
    late = [
        gap.at for gap in evidence.gaps if gap.at and gap.file not in damaged and not gap.log.is_of_a_loop
    ]
    if not late:
        return evidence, LATEST
    before = evidence_at(evidence, min(late) - timedelta.resolution)
    return replace(before, lease=evidence.lease, lease_lost=evidence.lease_lost), min(late) + LATE_BY_AT_MOST


def gap_findings(evidence: ChainEvidence) -> list[tuple[Finding, datetime]]:
    """One for each file that is not already reported as unreadable, with the time of its newest gap."""
    unreadable = {p.ref.file for p in evidence.problems if p.ref and p.ref.line is None}
    by_file: dict[str, list[Gap]] = {}
    for gap in evidence.gaps:
        if gap.file not in unreadable:
            by_file.setdefault(gap.file, []).append(gap)
    return [(gap_finding(gaps), max(gap.at or LATEST for gap in gaps)) for gaps in by_file.values()]


def gap_finding(gaps: list[Gap]) -> Finding:
    first, ref = gaps[0], Ref(gaps[0].file)
    others = f" {plural(len(gaps) - 1, 'more row')} cannot be matched in it." if gaps[1:] else ""
    message = f"{ref.label} lacks {first.what}, which {first.witness.label} tells of.{others}"
    return Finding("records_missing", Severity.WARNING, message, _FIX, ref)


def hiding_a_chain(evidence: ChainEvidence) -> list[Gap]:
    """Until its first hop, only the text of its job shows a task outside a loop to be a chain."""
    placed = {id(gap) for chain in evidence.chains for gap in chain.gaps}
    return [
        gap
        for gap in evidence.gaps
        if gap.log is LogName.JOBS and gap.request is None and id(gap) not in placed
    ]


def stand_in_for(gaps: list[Gap]) -> Chain:
    return Chain(gaps=tuple(gaps), active_at=max(gap.at or EARLIEST for gap in gaps))


def whole_records(chain: Chain) -> tuple[Step, Conclusion] | None:
    """None unless a gap leaves the chain's verdict in doubt."""
    gaps = [gap for gap in chain.gaps if gap.log.is_vital or not chain.root_job_id]
    gaps = gaps or [gap for gap in chain.gaps if gap.log is LogName.LOOP_STATE]
    if not gaps:
        return None
    finding = gap_finding([gap for gap in gaps if gap.file == gaps[0].file])
    step = Step("Are CCB's records whole?", False, finding.message, (gaps[0].witness,), _RULE)
    headline = f"Records are missing from {Ref(gaps[0].file).label}"
    return step, Conclusion(Attention.UNKNOWN, "records_missing", headline, _FIX)
