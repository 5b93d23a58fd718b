"""What the agents' own records and processes make of a run."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from reviewtop.model.agents import Agent, AgentState, Reason, Role
from reviewtop.model.text import capitalised, one_line, plural
from reviewtop.model.times import EARLIEST, MINUTE, rough_span, span, wall_time
from reviewtop.model.verdict import Attention, Conclusion, Step
from reviewtop.runs.case import Case
from reviewtop.runs.rules.asking import Asked, Rank

WAITING_GRACE = timedelta(seconds=30)
STOPPED_GRACE = timedelta(minutes=2)
RESET_GRACE = timedelta(minutes=5)
# A tool that outlives its agent, or a commit hook, may still write for a moment.
_LAST_WRITES = timedelta(seconds=30)
AGENT_RULE = (
    "An executor that died needs you at once; one that waits for you, after 30s; one whose turn ended with "
    "tasks open, after 2m. A usage limit is a risk until 5m after its reset, and retries are one after 2m."
)
_WAITS = {
    Reason.QUESTION: "your answer to a question",
    Reason.LOGIN: "you to log in, or see to billing",
    Reason.DIALOG: "you to close a dialog",
    Reason.SUSPENDED: "you to bring it back with fg",
}


def session_of(agent: Agent | None, case: Case) -> str:
    """Where a person finds it."""
    if agent and agent.pane and agent.alive is not False:
        return f"tmux pane {agent.pane}{case.how.aside('j')}"
    who = agent.role if agent and agent.role else Role.EXECUTOR
    pid = f" (pid {agent.pid})" if agent and agent.pid and agent.alive else ""
    return f"the {who}'s session{pid}"


def awaited(agent: Agent) -> str:
    """Completes "It waits for ..."."""
    if agent.reason is Reason.PERMISSION:
        return "your permission" + (f" to run {agent.tool}" if agent.tool else "")
    return _WAITS.get(agent.reason, "you") if agent.reason else "you"


def describe_agent(agent: Agent, now: datetime) -> str:
    """Its state in a few words, with no length of time."""
    match agent.state:
        case AgentState.WORKING:
            return f"running {agent.tool}" if agent.tool else "thinking"
        case AgentState.WAITING:
            return f"waiting for {awaited(agent)}"
        case AgentState.LIMITED:
            reset = f", which resets at {wall_time(agent.resets_at, now)}" if agent.resets_at else ""
            return f"at its usage limit{reset}"
        case AgentState.RETRYING:
            return "retrying its model"
        case AgentState.TURN_ENDED:
            return "stopped on an error" if agent.reason is Reason.ERROR else "idle: its turn ended"
        case AgentState.INTERRUPTED:
            return "interrupted"
        case AgentState.GONE:
            return "gone: it exited" if agent.reason is Reason.EXITED else "gone: its process died"


def is_overtaken(agent: Agent, case: Case) -> bool:
    """Whether something else has moved the run since its last record: a session that we cannot see."""
    sign = case.life.executor
    since = max(agent.last_event or EARLIEST, agent.since or EARLIEST)
    return sign is not None and sign.time > since + _LAST_WRITES


def doing_now(case: Case) -> str:
    """A headline for a working executor; empty if its records do not say."""
    agent = case.evidence.agent(Role.EXECUTOR)
    if not agent or agent.state is not AgentState.WORKING or not agent.since:
        return ""
    if not agent.alive and is_overtaken(agent, case):
        return ""
    task = f" on task {one_line(case.current.label, 80)}" if case.current else ""
    return f"{capitalised(describe_agent(agent, case.now))} for {case.ago(agent.since)}{task}"


def is_finishing(case: Case) -> bool:
    silence = case.life.silence
    return case.facts.tasks.finished and silence is not None and silence < case.life.quiet_limit


def is_its_executor_at_work(case: Case) -> Asked:
    if case.evidence.agents and not case.life.finished:
        yield _step(case)
        for found in _conclusions(case):
            yield (
                Rank.LAST_PROMPT if found.cause == "agent_waiting" and is_finishing(case) else Rank.AGENT,
                found,
            )


def _step(case: Case) -> Step:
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


def _conclusions(case: Case) -> Iterator[Conclusion]:
    executor = case.evidence.agent(Role.EXECUTOR)
    if executor and case.life.live and not is_overtaken(executor, case):
        found = list(_of_the_executor(case, executor))
    else:
        found = []
    for agent in case.evidence.agents:
        lasted = case.now - (agent.since or case.now)
        still_there = agent.alive or not is_overtaken(agent, case)
        if agent.role and agent.state is AgentState.WAITING and lasted >= WAITING_GRACE and still_there:
            headline = (
                f"The {agent.role} has waited "
                f"{span(lasted) if lasted >= MINUTE else '30s'} for {awaited(agent)}"
            )
            found.append(
                Conclusion(
                    Attention.NEEDS_YOU, "agent_waiting", headline, f"Answer it in {session_of(agent, case)}."
                )
            )
    yield from sorted(found, key=lambda conclusion: conclusion.attention is not Attention.NEEDS_YOU)


def agent_deadlines(agent: Agent) -> Iterator[datetime]:
    """When time alone may change what is made of it."""
    if agent.since:
        yield agent.since + WAITING_GRACE
    if agent.resets_at:
        yield agent.resets_at + RESET_GRACE


def _of_the_executor(case: Case, agent: Agent) -> Iterator[Conclusion]:
    lasted, where, resume = (
        case.now - (agent.since or case.now),
        session_of(agent, case),
        case.standing.resume,
    )
    task = f", on task {case.current.name[:40]}" if case.current else ""
    # A risk with no end in sight must not keep the run from being called stopped.
    overlong = (case.life.silence or timedelta()) >= 2 * case.life.quiet_limit
    if agent.state is AgentState.GONE:
        ended = "session has ended" if agent.reason is Reason.EXITED else "process has died"
        headline = (
            f"The executor's {ended}; its last record is {case.ago(agent.last_event or case.now)} old{task}"
        )
        advice = f"Start {agent.title} again in {one_line(agent.cwd, 400)}, and resume the run {resume}."
        yield Conclusion(Attention.NEEDS_YOU, "agent_gone", headline, advice)
    elif agent.state in (AgentState.TURN_ENDED, AgentState.INTERRUPTED) and lasted >= STOPPED_GRACE:
        did = "stopped on an error" if agent.reason is Reason.ERROR else "ended its turn"
        did = "was interrupted" if agent.state is AgentState.INTERRUPTED else did
        left = case.facts.tasks.total - case.facts.tasks.done
        headline = f"The executor {did} {span(lasted)} ago, with {plural(left, 'task')} open"
        yield Conclusion(Attention.NEEDS_YOU, "agent_stopped", headline, f"Resume it {resume} in {where}.")
    elif agent.state is AgentState.LIMITED:
        if agent.resets_at and case.now >= agent.resets_at + RESET_GRACE:
            headline = (
                f"The executor's usage limit reset {case.ago(agent.resets_at)} ago, and it has not gone on"
            )
            yield Conclusion(
                Attention.NEEDS_YOU, "agent_limited", headline, f"Resume it {resume} in {where}."
            )
        elif agent.resets_at or not overlong:
            headline = f"For {rough_span(lasted)} the executor has been {describe_agent(agent, case.now)}"
            yield Conclusion(
                Attention.AT_RISK,
                "agent_limited",
                headline,
                f"Wait for the reset, or change the plan or model in {where}.",
            )
    elif agent.state is AgentState.RETRYING and lasted >= STOPPED_GRACE and not overlong:
        headline = f"The executor has been retrying its model for {span(lasted)}"
        yield Conclusion(Attention.AT_RISK, "agent_retrying", headline, f"See the error in {where}.")


def is_really_working(case: Case) -> bool:
    """Alive for certain, in a turn, and with a record inside the run's quiet limit."""
    agent = case.evidence.agent(Role.EXECUTOR)
    if not (agent and agent.alive and agent.state is AgentState.WORKING and agent.last_event):
        return False
    return case.life.live and timedelta(minutes=-1) < case.now - agent.last_event < case.life.quiet_limit
