"""What a review cycle would do now."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.rules.convergence import REVIEW_PERIOD, ROUND_LIMIT, TaskHistory
from reviewtop.formats.ralph.rules.cycles import heartbeat_step, issue_step, rounds_step
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat, judge
from reviewtop.model.decisions import RoundAction
from reviewtop.model.times import span
from reviewtop.model.verdict import Step
from reviewtop.runs.tasks import ALL_TASKS, role

ESCALATION_PREFIX = "reviewtop gate:"

GateDecision = Literal["deferred", "clear", "counted", "escalated"]


class GateResult(Struct, frozen=True):
    decision: GateDecision
    rounds: int  # with this cycle
    task: str | None
    heartbeat: Heartbeat
    summary: str
    log: str | None
    steps: tuple[Step, ...]
    actions: tuple[RoundAction, ...]  # the cycles that applying it adds
    repeated: bool  # it is too close to another cycle to be one
    deadlock_reason: str | None  # what applying it writes; None if nothing

    def heading(self, applied: bool) -> str:
        hypothetical = not applied and self.decision in ("counted", "escalated")
        return self.decision.upper() + (" if applied" if hypothetical else "")


def evaluate(facts: RalphFacts, now: datetime) -> GateResult:
    files, settings = facts.files, facts.settings
    heartbeat = judge(facts.last_heartbeat, now, settings)
    reason = heartbeat.explain(now, settings)
    issues = facts.convergence.issues
    new_for = {issue.task_id for issue in issues if not issue.has_cycle_near(now)}

    def rounds_with_this_cycle(issue: TaskHistory) -> int:
        return issue.rounds + (issue.task_id in new_for and not heartbeat.fresh)

    issue = max(issues, key=rounds_with_this_cycle, default=None)
    rounds = rounds_with_this_cycle(issue) if issue else 0
    steps = [heartbeat_step(files, heartbeat, now, settings), issue_step(files, issue)]
    deadlock_reason = None
    decision: GateDecision
    if heartbeat.fresh:
        decision, deciding = "deferred", 0
        summary = f"The heartbeat is fresh ({reason}), so nothing is counted or escalated."
    elif issue is None:
        decision, deciding = "clear", 1
        summary = "No task has an active issue, so there is nothing to count."
    else:
        is_new = issue.task_id in new_for
        detail = f"{'no other cycle' if is_new else 'it repeats a cycle'} within {span(REVIEW_PERIOD)}"
        steps += [
            Step("A new cycle?", is_new, detail, rule="The reviewer looks about every 3 minutes."),
            rounds_step(issue, rounds),
        ]
        decision, deciding = "escalated" if rounds >= ROUND_LIMIT else "counted", 3
        summary = f"No fresh heartbeat: round {rounds} of {ROUND_LIMIT} on task {issue.task_id}"
        summary += "." if is_new else f", unchanged, as {detail}."
        if decision == "escalated" and _deadlock_is_open(facts, issue.task_id):
            summary += " A DEADLOCK is already open."
        elif decision == "escalated":
            summary += " DEADLOCK is due."
            deadlock_reason = f"{ESCALATION_PREFIX} task {issue.task_id} is unresolved after {rounds} rounds"
    steps[deciding] = replace(steps[deciding], deciding=True)
    actions = [
        RoundAction("gate", i.task_id, now, *i.anchor(), heartbeat.fresh, reason)
        for i in issues
        if i.task_id in new_for
    ]
    return GateResult(
        decision=decision,
        rounds=rounds,
        task=issue.task_id if issue else None,
        heartbeat=heartbeat,
        summary=summary,
        log=heartbeat.deferral_line(now),
        steps=tuple(steps),
        actions=tuple(actions),
        repeated=not heartbeat.fresh and issue is not None and issue.task_id not in new_for,
        deadlock_reason=deadlock_reason,
    )


def _deadlock_is_open(facts: RalphFacts, task: str) -> bool:
    return any(
        blocker.task in (task, ALL_TASKS, "")
        or (role(blocker.sender) == "human" and blocker.reason.startswith(ESCALATION_PREFIX))
        for blocker in facts.blockers
        if blocker.is_open_signal and blocker.signal == "DEADLOCK"
    )
