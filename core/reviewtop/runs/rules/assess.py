"""Decides how much attention a run needs, and for how long that answer is good."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from reviewtop.model.agents import Role
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.times import EARLIEST, LATEST, MINUTE, next_change, span
from reviewtop.model.verdict import Attention, Conclusion, Step, dormant_conclusion
from reviewtop.runs.case import Case
from reviewtop.runs.rules.agents import agent_deadlines
from reviewtop.runs.rules.asking import Aside, Question, Rank
from reviewtop.runs.rules.liveness import AnyCase
from reviewtop.runs.rules.objections import unanswered
from reviewtop.runs.rules.questions import is_it_dormant, next_up
from reviewtop.runs.tasks import role


def decide(case: AnyCase, questions: Iterable[Question[AnyCase]]) -> tuple[Conclusion, Step, list[Step]]:
    """The conclusion, the answer that brought it, and all the answers in the order asked."""
    answers: dict[object, Step | Aside] = {}
    outcomes: list[tuple[Rank, Conclusion, object]] = []
    for question in questions:
        for said in question(case):
            if isinstance(said, Step | Aside):
                answers[question] = said
            else:
                outcomes.append((*said, question))
    rank, conclusion, deciding = min(outcomes, key=lambda outcome: outcome[0])
    if is_it_dormant in answers and case.life.latest and rank is not Rank.LONG_OVER:
        rested = case.now - case.life.latest.time
        yours = (case.to_let_go(each.task) for each in case.blockers if role(each.sender) == "human")
        conclusion = dormant_conclusion(rested, _left_with(case, conclusion), next(yours, ""))
        deciding = is_it_dormant
    steps = {
        question: answer.step if isinstance(answer, Aside) else answer
        for question, answer in answers.items()
        if question is deciding or not isinstance(answer, Aside)
    }
    return conclusion, steps[deciding], list(steps.values())


def _left_with(case: Case, conclusion: Conclusion) -> str:
    calls = conclusion.attention in (Attention.NEEDS_YOU, Attention.UNKNOWN)
    return (
        conclusion.headline if calls and conclusion.cause not in ("stopped", "agent_gone") else next_up(case)
    )


def valid_until(case: Case) -> datetime:
    """Most thresholds are whole minutes from a time that is shown, so they fall on a change of its span."""
    life, evidence, now = case.life, case.evidence, case.now
    anchors = [life.latest.time if life.latest else None, *life.upcoming]
    deadlines = [time for agent in evidence.agents for time in agent_deadlines(agent) if time > now]
    if not life.dormant:
        anchors += [*case.anchors, *(blocker.since for blocker in case.blockers[:20])]
        anchors += [sign.time for sign in (life.executor, life.reviewer, life.last_commit) if sign]
        anchors += [
            time for agent in evidence.agents for time in (agent.since, agent.last_event, agent.resets_at)
        ]
    return min([next_change(now, anchors, finest=MINUTE), *deadlines])


def settled_until(case: Case) -> datetime:
    """When a finished run next moves down the list, or out of it."""
    since = case.life.latest.time if case.life.latest else EARLIEST
    times = since + AT_REST_AFTER, since + case.evidence.settings.dormant_after
    return min((time for time in times if time > case.now), default=LATEST)


def would_change(case: Case) -> Iterator[str]:
    life, limit = case.life, case.life.quiet_limit
    if life.finished and not life.dormant and unanswered(case):
        yield "A PASS, your release or acknowledgement, or dormancy: done."
    if life.live and life.silence is not None and life.silence < limit:
        yield f"{span(limit)} without a sign of the executor: overdue. {span(2 * limit)}: stopped."
    elif life.live or (life.dormant and not life.finished):
        yield "Any sign of the executor: working again."


def not_known(case: Case) -> Iterator[str]:
    executor, outlook = case.evidence.agent(Role.EXECUTOR), case.standing.outlook
    if case.life.finished:
        return
    unknown = "Whether the executor's process is alive"
    if not executor:
        yield f"{unknown}: no session of it was found, so its files alone decide."
    elif executor.alive is None:
        yield f"{unknown}: it cannot be checked from here."
    if outlook and outlook.continues and outlook.caveat:
        yield outlook.caveat
