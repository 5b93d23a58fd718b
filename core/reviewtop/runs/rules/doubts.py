"""How the audit's doubts show in a run's findings, and in what is said of it once it is done."""

from collections.abc import Iterator

from reviewtop.model.audit import Inspection, reservations
from reviewtop.model.verdict import Finding, Severity
from reviewtop.runs.case import Case
from reviewtop.runs.tasks import Task


def to_the_audit(case: Case) -> str:
    return f"read its audit ({case.how.to('m', 'audit')})"


def doubt_findings(case: Case) -> Iterator[Finding]:
    inspection = _inspection(case)
    refs = {task.name: task.ref for task in case.facts.tasks.tasks} if inspection.doubts else {}
    for doubt in case.facts.summed_up(inspection.doubts):
        fix = f"To judge it, {to_the_audit(case)}."
        ref = doubt.ref or refs.get(doubt.task or "")
        yield Finding(doubt.code, Severity.WARNING, doubt.message, fix, ref, doubt.task, is_doubt=True)
    if inspection.fault:
        message = f"Its ticks could not be audited ({inspection.fault})."
        fix = "Please report this, with the run's files."
        yield Finding("internal_error", Severity.ERROR, message, fix, is_doubt=True)


def unreviewed(case: Case) -> list[Task]:
    """Of its checked tasks, where it has a reviewer."""
    return case.facts.unreviewed if case.facts.has_reviewer else []


def reservations_about(case: Case) -> str:
    """Empty if there are none."""
    inspection = _inspection(case)
    others = sum(not doubt.task for doubt in inspection.doubts)
    return ", ".join(reservations(len(inspection.tasks), others, len(unreviewed(case))))


def _inspection(case: Case) -> Inspection:
    """Its format's own doubts need no audit."""
    return case.evidence.inspection or Inspection(case.facts.doubts)
