"""Forces the heartbeat gate: as a question, or as a real review cycle."""

from datetime import datetime

from msgspec import Struct

from reviewtop.actions.plan import Operator, Plan
from reviewtop.actions.writes import Append
from reviewtop.formats.ralph.actions.edits import chat_message, signal_line
from reviewtop.formats.ralph.actions.intervene import unseen_warning
from reviewtop.formats.ralph.actions.offers import action
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import CHAT, CHAT_LOCK, SIGNALS, SIGNALS_LOCK
from reviewtop.formats.ralph.rules.gate import GateResult, evaluate
from reviewtop.model.decisions import Decision


class GateOutcome(Struct, frozen=True):
    result: GateResult
    time: datetime
    applied: bool
    preview: list[str]  # what applying it writes, or wrote
    warnings: list[str]


def preview_gate(operator: Operator, case: RalphCase) -> GateOutcome:
    gate = _Gate(case)
    plan = operator.plan(gate.action)
    return GateOutcome(*gate.evaluated, False, plan.preview, list(plan.warnings))


def force_gate(operator: Operator, case: RalphCase) -> GateOutcome:
    """Says what a cycle would do now, and changes nothing but the journal."""
    gate = _Gate(case)
    gate.action.plan(operator.acts(gate.action), operator.clock())
    warnings = operator.record(gate.action.target, _entry(*gate.evaluated, only_asked=True))
    return GateOutcome(*gate.evaluated, False, [], warnings)


def apply_gate(operator: Operator, case: RalphCase) -> GateOutcome:
    gate = _Gate(case)
    plan, warnings = operator.apply(gate.action)
    return GateOutcome(*gate.evaluated, True, plan.preview, warnings)


class _Gate:
    """Remembers the evaluation behind the last plan."""

    evaluated: tuple[GateResult, datetime]

    def __init__(self, case: RalphCase) -> None:
        self.action = action(case, self._plan, SIGNALS_LOCK, CHAT_LOCK)

    def _plan(self, facts: RalphFacts, now: datetime) -> Plan:
        self.evaluated = evaluate(facts, now), now
        return _plan(facts, *self.evaluated)


def _plan(facts: RalphFacts, result: GateResult, now: datetime) -> Plan:
    files, reason, task = facts.files, result.deadlock_reason, result.task or ""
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
    summary = f"Gate {'checked, not applied. It would find:' if only_asked else 'applied.'} {result.summary}"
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
