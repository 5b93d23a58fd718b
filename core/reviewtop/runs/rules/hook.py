"""The files say what a stop hook should do. The executor's transcript says what it did."""

from msgspec.structs import replace

from reviewtop.model.agents import Agent, AgentState, Reason, Role
from reviewtop.model.verdict import Step
from reviewtop.runs.case import Outlook
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.agents import LAST_WRITES

_RULE = (
    "The hook runs only when a turn ends. Once the agent has stopped, nothing in the files starts it again."
)


def with_the_last_word(outlook: Outlook, evidence: Evidence) -> Outlook:
    agent = evidence.agent(Role.EXECUTOR)
    if not agent or not agent.last_event or not (said := _last_word(agent)):
        return outlook
    if evidence.ticks and evidence.ticks[-1].time > agent.last_event + LAST_WRITES:
        return outlook  # a session that we cannot see has taken over
    checks = (*outlook.checks, Step("Sent on at its last pause?", False, said, rule=_RULE))
    return replace(outlook, continues=False, checks=checks)


def _last_word(agent: Agent) -> str:
    if agent.hook_let_go:
        return f"the hook let the agent stop, because {agent.hook_let_go}"
    if agent.state is AgentState.INTERRUPTED:
        return "the agent was interrupted, which runs no hook"
    if agent.state is AgentState.TURN_ENDED and agent.reason is not Reason.ERROR:
        return "the agent's turn ended, and no hook sent it on"
    if agent.state is AgentState.GONE:
        return "the agent's process has ended, so no hook will run"
    limited_for_good = agent.state is AgentState.LIMITED and not agent.resets_at
    if limited_for_good or agent.reason in (Reason.ERROR, Reason.LOGIN):
        return "the agent's turn ended on an error, which runs no stop hook"
    return ""
