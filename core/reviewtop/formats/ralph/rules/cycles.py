"""The answers that a verdict, a forced gate and a past review cycle have in common."""

from datetime import datetime

from reviewtop.formats.ralph.parse.files import REVIEWS, SIGNALS, SpecFiles
from reviewtop.formats.ralph.rules import convergence, heartbeat
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT, Cycle, TaskHistory
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.verdict import Step
from reviewtop.runs.facts import Review


def heartbeat_step(files: SpecFiles, beat: Heartbeat, now: datetime, settings: Settings) -> Step:
    ref = beat.event.ref if beat.event else files.ref(SIGNALS)
    said, rule = beat.explain(now, settings), heartbeat.rule(settings)
    # Most runs send none.
    return Step("Heartbeat fresh?", beat.fresh, said, (ref,), rule, hoped=True if beat.event else None)


def issue_step(files: SpecFiles, issue: TaskHistory | None) -> Step:
    return Step(
        "Task unresolved?",
        issue is not None,
        f"{issue.task_id} is still {issue.verdict.status}" if issue else "no standing FAIL or WARNING",
        (issue.verdict.ref if issue else files.ref(REVIEWS),),
        "A FAIL stands until a PASS or a resolution. So does a last WARNING, if critical or on an open task.",
        hoped=False,
    )


def rounds_step(issue: TaskHistory | None, rounds: int) -> Step:
    counted = [cycle.source for cycle in issue.open_cycles if not cycle.deferred] if issue else []
    return Step(
        "Three rounds yet?",
        rounds >= ROUND_LIMIT,
        f"{rounds} counted, {issue.deferrals} deferred" if issue else "nothing to count",
        tuple(source.ref for source in counted[-3:] if isinstance(source, Review)),
        convergence.RULE,
        inferred=True,
        hoped=False,
    )


def cycle_steps(files: SpecFiles, cycle: Cycle, settings: Settings) -> tuple[Step, ...]:
    """Why one past cycle was counted or deferred."""
    source = cycle.source
    if isinstance(source, RoundAction):
        first = Step("Review cycle?", True, "the gate was applied")
        gate = Step("Heartbeat fresh?", source.deferred, source.reason, rule=heartbeat.rule(settings))
    else:
        detail = f"{source.status} on {cycle.task}: {source.summary}"
        first = Step("Review cycle?", True, detail, (source.ref,), convergence.RULE)
        if cycle.heartbeat and source.time:
            gate = heartbeat_step(files, cycle.heartbeat, source.time, settings)
        else:
            detail = f"the entry's time is unusable ({source.reviewed_at or 'none'})"
            gate = Step(
                "Heartbeat fresh?", None, detail, (source.ref,), "An undated cycle counts as a round."
            )
    outcome = f"{'stays at' if cycle.deferred else 'rises to'} {cycle.rounds} of {ROUND_LIMIT}"
    return (
        first,
        Step(gate.question, gate.answer, gate.detail, gate.refs, gate.rule, deciding=True),
        Step(
            "Round counted?", not cycle.deferred, f"the count {outcome}", rule=convergence.RULE, inferred=True
        ),
    )


def cycle_reason(cycle: Cycle, settings: Settings) -> str:
    if isinstance(cycle.source, RoundAction):
        return f"heartbeat: {cycle.source.reason}"
    if cycle.heartbeat and cycle.heartbeat.state == "absent":
        return "the executor had sent no heartbeat"
    if cycle.heartbeat and cycle.time:
        return f"heartbeat: {cycle.heartbeat.explain(cycle.time, settings)}"
    return "its time is unusable"
