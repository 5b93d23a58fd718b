"""Forces the heartbeat gate: as a question, or as a real review cycle."""

from datetime import datetime

from msgspec import Struct

from reviewtop.actions.plan import Operator, Plan
from reviewtop.actions.writes import Append
from reviewtop.formats.ralph.actions.edits import chat_message, signal_line
from reviewtop.formats.ralph.actions.intervene import unseen_warning
from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import CHAT, CHAT_LOCK, SIGNALS, SIGNALS_LOCK
from reviewtop.formats.ralph.rules.gate import GateResult, evaluate
from reviewtop.model.decisions import Decision
from reviewtop.runs.case import SpecRun


class GateOutcome(Struct, frozen=True):
    result: GateResult
    time: datetime
    applied: bool
    preview: list[str]  # what applying it writes, or wrote
    warnings: list[str]


def preview_gate(operator: Operator, run: SpecRun) -> GateOutcome:
    analysis, now = operator.read(run), operator.clock()
    result = evaluate(analysis, now)
    plan = _plan(analysis, result, now)
    return GateOutcome(result, now, False, plan.preview, list(plan.warnings))


def force_gate(operator: Operator, run: SpecRun) -> GateOutcome:
    """Says what a cycle would do now, and changes nothing but the journal."""
    outcome = preview_gate(operator, run)
    warnings = operator.record(run.path, _entry(outcome.result, outcome.time, only_asked=True))
    return GateOutcome(outcome.result, outcome.time, False, outcome.preview, warnings)


def apply_gate(operator: Operator, run: SpecRun) -> GateOutcome:
    evaluated: list[tuple[GateResult, datetime]] = []

    def planner(analysis: Analysis, now: datetime) -> Plan:
        evaluated.append((evaluate(analysis, now), now))
        return _plan(analysis, *evaluated[-1])

    plan, warnings = operator.apply(run, planner, locks=(SIGNALS_LOCK, CHAT_LOCK))
    return GateOutcome(*evaluated[-1], True, plan.preview, warnings)


def _plan(analysis: Analysis, result: GateResult, now: datetime) -> Plan:
    files, reason, task = analysis.files, result.deadlock_reason, result.task or ""
    if not reason:
        return Plan(_entry(result, now), actions=result.actions, needs_journal=bool(result.actions))
    line = signal_line(files, "DEADLOCK", task, "active", reason, now)
    message = chat_message("Coordinator", task, "DEADLOCK", f"{reason}. A person must decide.", now)
    return Plan(
        entry=_entry(result, now, written=line),
        writes=(Append(files.folder / SIGNALS, line), Append(files.folder / CHAT, message)),
        actions=result.actions,
        warnings=unseen_warning(files),
        needs_journal=True,
    )


def _entry(result: GateResult, now: datetime, only_asked: bool = False, written: str = "") -> Decision:
    summary = f"Gate {'asked; if applied:' if only_asked else 'applied.'} {result.summary}"
    detail = result.log or written.strip()
    return Decision(
        "gate",
        now,
        result.decision,
        summary,
        result.task or "",
        result.steps,
        detail,
        only_asked,
        result.repeated,
    )
