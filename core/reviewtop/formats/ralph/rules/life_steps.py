"""The questions about whether a run is alive, each answered with its evidence and the limit in force."""

from reviewtop.formats.ralph.parse.files import TASKS
from reviewtop.formats.ralph.rules.reviewer import REVIEWER_RULE, ignored_review, ticked_past_the_reviewer
from reviewtop.model.agents import AgentState, Role
from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.text import some
from reviewtop.model.times import rough_span, span
from reviewtop.model.verdict import Ref, Step, dormant_rule
from reviewtop.runs.case import Case
from reviewtop.runs.evidence import Activity
from reviewtop.runs.rules.agents import AGENT_RULE, describe_agent
from reviewtop.runs.rules.pace import FEWEST_GAPS, QUIET_RULE


def _sign(case: Case, sign: Activity | None) -> tuple[str, tuple[Ref, ...]]:
    if case.evidence.awaiting_git:
        return "git has yet to say which file times are a checkout's", ()
    if not sign:
        return "nothing is dated before now", ()
    return f"{sign.what} {case.ago(sign.time)} ago", (sign.ref,) if sign.ref else ()


def activity_step(case: Case) -> Step:
    rule = (
        f"Any sign of either agent within {rough_span(QUIET_AFTER)}: a heartbeat, "
        "a commit, a write to the run's "
        "files or the current task's, or a record in its session. A checkout or a person's write is none."
    )
    answer = None if case.evidence.awaiting_git else not case.life.quiet
    return Step("Active lately?", answer, *_sign(case, case.life.latest), rule)


def dormant_step(case: Case) -> Step:
    return Step("Dormant?", True, *_sign(case, case.life.latest), dormant_rule(case.analysis.settings))


def live_step(case: Case) -> Step:
    place, files, standing = case.evidence.place, case.files, case.standing
    if not standing.executing:
        detail = (
            f"phase is {files.state.phase or 'not set'}" if files.state else files.absence(files.state_name)
        )
    elif not place.in_hand:
        detail = "the project is on another run"
    else:
        detail = (
            "it is the current spec"
            if place.is_current
            else "it was active last, and no spec is set as current"
        )
        detail += (
            "; its state says execution"
            if files.state and files.state.executing
            else "; it ticked past its state"
        )
    rule = (
        "The live run is the one that the pointer names or, with none, "
        "the executing one that was active last. "
        "Only it can be overdue or stopped."
    )
    refs = (files.state.ref("phase"),) if files.state else ()
    return Step(
        "Live and executing?", case.life.live, detail, refs, rule, case.life.live and not place.is_current
    )


def limit_step(case: Case) -> Step:
    limit, gaps, silence = case.standing.quiet_limit, len(case.standing.gaps), case.life.silence
    seen, refs = _sign(case, case.life.executor)
    basis = f"from {gaps} gaps between ticks" if gaps >= FEWEST_GAPS else "the default"
    answer = None if silence is None else silence < limit
    return Step("Within its quiet limit?", answer, f"{seen}; limit {span(limit)} ({basis})", refs, QUIET_RULE)


def progress_step(case: Case) -> Step:
    life, limit = case.life, 2 * case.standing.quiet_limit
    detail = f"last {case.ago(life.progressed_at)} ago" if life.progressed_at else "none yet"
    rule = (
        "Progress is a tick, a commit or a new heartbeat step. "
        "Counters or heartbeats that move without any are a risk."
    )
    spinning = life.spinning is not None and life.spinning >= limit
    return Step(
        "Going in circles?",
        spinning,
        f"progress: {detail}; limit {span(limit)}",
        (case.files.ref(TASKS),),
        rule,
    )


def reviewer_step(case: Case) -> Step:
    detail, refs = _sign(case, case.life.reviewer)
    ignored, unseen = ignored_review(case), ticked_past_the_reviewer(case)
    if ignored:
        detail, refs = (
            f"tasks were ticked after its critical FAIL on {ignored.task_id}",
            (ignored.reviews[-1].ref,),
        )
    elif unseen:
        detail += f"; ticked since: {some(unseen)}"
    return Step("Reviewer heard?", not ignored and not unseen, detail, refs, REVIEWER_RULE, inferred=True)


def agent_step(case: Case) -> Step:
    agents = [agent for agent in case.evidence.agents if agent.role] or list(case.evidence.agents)
    said = [
        f"{agent.role or 'a session'} ({agent.title}) is "
        f"{describe_agent(agent, case.now)}; tied by {agent.tie}"
        + (f"; {agent.role_evidence}" if agent.role_evidence else "")
        for agent in agents[:3]
    ]
    executor = case.evidence.agent(Role.EXECUTOR)
    at_work = executor.state is AgentState.WORKING if executor else None
    return Step(
        "Executor at work?", at_work, ". ".join(said), (), AGENT_RULE, any(a.inferred for a in agents)
    )
