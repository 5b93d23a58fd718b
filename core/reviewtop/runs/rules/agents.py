"""What the agents' own records and processes make of a run."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from reviewtop.model.agents import STOPPED_GRACE, Agent, AgentState, Reason, Role
from reviewtop.model.text import capitalised, one_line, plural
from reviewtop.model.times import EARLIEST, MINUTE, rough_span, span, wall_time
from reviewtop.model.verdict import Attention, Conclusion, Step
from reviewtop.runs.case import Case
from reviewtop.runs.rules.asking import Asked, Rank

WAITING_GRACE = timedelta(seconds=30)
RESET_GRACE = timedelta(minutes=5)
RESTART_GRACE = timedelta(minutes=1)
# A tool that outlives its agent, or a commit hook, may still write for a moment.
LAST_WRITES = timedelta(seconds=30)
AGENT_RULE = (
    "An executor that died needs you at once; one that waits for you, after 30s; a headless one that exited, "
    "after 1m; one whose turn ended with tasks open, after 2m. A usage limit is a risk until 5m after its "
    "reset, and a stop if it has none. Retries are a risk after 2m."
)
_WAITS = {
    Reason.QUESTION: "your answer to a question",
    Reason.LOGIN: "you to log in, or see to billing",
    Reason.DIALOG: "you to close a dialog",
    Reason.SUSPENDED: "you to bring it back with fg",
}
_STOPS = {
    AgentState.TURN_ENDED: "ended its turn",
    AgentState.INTERRUPTED: "was interrupted",
    AgentState.LIMITED: "stopped on a rate or usage limit",
}
_ENDINGS: dict[Reason | None, tuple[str, str]] = {
    None: ("its process died", "process has died"),
    Reason.EXITED: ("it exited", "session has ended"),
    Reason.ERROR: ("it exited on an error", "session has ended on an error"),
}


def session_of(agent: Agent | None, case: Case) -> str:
    """Where a person finds it."""
    there = f" on {case.how.host}" if case.how.host else ""
    if agent and agent.pane and agent.alive is not False:
        return f"tmux pane {agent.pane}{there}{case.how.aside('J')}"
    who = agent.role if agent else Role.EXECUTOR
    pid = f" (pid {agent.pid})" if agent and agent.pid and agent.alive else ""
    return f"the {who}'s session{pid}{there}" if who else f"that session{pid}{there}"


def awaited(agent: Agent) -> str:
    """Completes "It waits for ..."."""
    if agent.reason is Reason.PERMISSION and agent.tool == "ExitPlanMode":
        return "you to approve its plan"
    if agent.reason is Reason.PERMISSION:
        return "your permission" + (f" to run {agent.tool}" if agent.tool else "")
    return _WAITS.get(agent.reason, "you") if agent.reason else "you"


def describe_agent(agent: Agent, now: datetime) -> str:
    """Its state in a few words, with no length of time."""
    match agent.state:
        case AgentState.WORKING if agent.wakes_at:
            return f"waiting to be woken at {wall_time(agent.wakes_at, now)}"
        case AgentState.WORKING if agent.reason is Reason.BACKGROUND:
            return "waiting on a background command"
        case AgentState.WORKING:
            return f"running {agent.tool}" if agent.tool else "thinking"
        case AgentState.WAITING:
            return f"waiting for {awaited(agent)}"
        case AgentState.LIMITED:
            if not agent.resets_at:
                return "stopped on a rate or usage limit"
            return f"at its usage limit, which resets at {wall_time(agent.resets_at, now)}"
        case AgentState.RETRYING:
            return "retrying its model"
        case AgentState.TURN_ENDED:
            return "stopped on an error" if agent.reason is Reason.ERROR else "idle: its turn ended"
        case AgentState.INTERRUPTED:
            return "interrupted"
        case AgentState.GONE:
            return f"gone: {_ENDINGS[agent.reason][0]}"


def is_overtaken(agent: Agent, case: Case) -> bool:
    """Whether the run's own work has gone on since its last record, in a session that we cannot see."""
    sign = case.life.last_work
    since = max(agent.last_event or EARLIEST, agent.since or EARLIEST)
    return sign is not None and sign.time > since + LAST_WRITES


def may_be_restarted(agent: Agent, now: datetime) -> bool:
    """A shell loop starts a headless executor anew for each turn."""
    exited = agent.headless and agent.state is AgentState.GONE and agent.reason is Reason.EXITED
    return exited and now - (agent.since or EARLIEST) < RESTART_GRACE


def whereabouts(case: Case) -> str:
    """To end a headline."""
    where = f"on task {case.current.name[:40]}" if case.current else case.position
    return where and f", {where}"


def doing_now(case: Case) -> str:
    """A headline for a working executor; empty if its records do not say."""
    agent = case.evidence.agent(Role.EXECUTOR)
    if not agent or agent.state is not AgentState.WORKING or not agent.since:
        return ""
    if not agent.alive and is_overtaken(agent, case):
        return ""
    task = f" on task {one_line(case.current.label, 80)}" if case.current else f" {case.position}".rstrip()
    lasted = "" if agent.wakes_at else f" for {case.ago(agent.since)}"
    if agent.delegate:
        return f"The {agent.delegate.role} is {describe_agent(agent, case.now)}{lasted}{task}"
    return f"{capitalised(describe_agent(agent, case.now))}{lasted}{task}"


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
        # With its transcript gone, it may be the executor, unless that is known to be another.
        may_be_ours = not agent.recorded and case.life.live and not (executor and executor.alive)
        matters = (agent.role or may_be_ours) and still_there
        if matters and agent.state is AgentState.WAITING and lasted >= WAITING_GRACE:
            role = agent.delegate.role if agent.delegate else agent.role
            who = f"the {role}" if role else "a session with no transcript"
            headline = (
                f"Needs {awaited(agent)}: {who} has waited {span(lasted) if lasted >= MINUTE else '30s'}"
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
    task = whereabouts(case)
    # A risk with no end in sight must not keep the run from being called stopped.
    overlong = (case.life.silence or timedelta()) >= 2 * case.life.quiet_limit
    limited = agent.state is AgentState.LIMITED
    if agent.state is AgentState.GONE and not may_be_restarted(agent, case.now):
        ended, age = _ENDINGS[agent.reason][1], case.ago(agent.last_event or case.now)
        moved = f" (it had moved to {one_line(agent.moved_to, 400)})" if agent.moved_to else ""
        folder = one_line(agent.cwd, 400) + moved
        advice = f"Start {agent.title} again in {folder}, and resume the run {resume}."
        headline = f"The executor's {ended}; its last record is {age} old{task}"
        yield Conclusion(Attention.NEEDS_YOU, "agent_gone", headline, advice)
    elif limited and agent.resets_at and case.now >= agent.resets_at + RESET_GRACE:
        headline = f"The executor's usage limit reset {case.ago(agent.resets_at)} ago, and it has not gone on"
        yield Conclusion(Attention.NEEDS_YOU, "agent_limited", headline, f"Resume it {resume} in {where}.")
    elif limited and agent.resets_at:
        headline = f"For {rough_span(lasted)} the executor has been {describe_agent(agent, case.now)}"
        advice = f"Wait for the reset, or change the plan or model in {where}."
        yield Conclusion(Attention.AT_RISK, "agent_limited", headline, advice)
    elif agent.state in _STOPS and lasted >= STOPPED_GRACE:
        did = "stopped on an error" if agent.reason is Reason.ERROR else _STOPS[agent.state]
        left = case.facts.tasks.total - case.facts.tasks.done
        unfinished = (
            case.position or f"with {plural(left, 'task') + ' open' if left else 'its run unfinished'}"
        )
        headline = f"The executor {did} {span(lasted)} ago, {unfinished}"
        advice = ("No reset time is given, so nothing will resume it. " if limited else "") + "Resume it"
        yield Conclusion(Attention.NEEDS_YOU, "agent_stopped", headline, f"{advice} {resume} in {where}.")
    elif agent.state is AgentState.RETRYING and lasted >= STOPPED_GRACE and not overlong:
        headline = f"The executor has been retrying its model for {span(lasted)}"
        yield Conclusion(Attention.AT_RISK, "agent_retrying", headline, f"See the error in {where}.")


def is_really_working(case: Case) -> bool:
    """Alive for certain, in a turn, and with a record inside the run's quiet limit."""
    agent = case.evidence.agent(Role.EXECUTOR)
    if not (agent and agent.alive and agent.state is AgentState.WORKING and agent.last_event):
        return False
    return case.life.live and timedelta(minutes=-1) < case.now - agent.last_event < case.life.quiet_limit
