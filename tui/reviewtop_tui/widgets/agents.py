"""A run's agents, a line each."""

from datetime import datetime

from textual.content import Content

from reviewtop.model.agents import Agent, AgentState, Reason
from reviewtop.model.times import exact_span
from reviewtop.runs.rules.agents import describe_agent
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, muted, text

_STYLES = {
    AgentState.WORKING: GOOD,
    AgentState.WAITING: BAD,
    AgentState.GONE: BAD,
    AgentState.LIMITED: WARN,
    AgentState.RETRYING: WARN,
}


def agent_style(agent: Agent) -> str:
    return _STYLES.get(agent.state, WARN) if agent.role else MUTED


def agent_line(agent: Agent, now: datetime) -> Content:
    lasted = f", {exact_span(now - agent.since)}" if agent.since else ""
    name = ("~" if agent.inferred else "") + (agent.role or "session").capitalize()
    # The full sentence would lose the tool's name to the panel's edge.
    asks = agent.reason is Reason.PERMISSION and agent.tool
    doing = f"asks to run {agent.tool}" if asks else describe_agent(agent, now)
    return text(muted(f"{name:<8} "), (doing, agent_style(agent)), muted(lasted))


def process_line(agent: Agent) -> Content:
    life = {True: "alive", False: "not running", None: "cannot be checked"}[agent.alive]
    pid = f", pid {agent.pid}" if agent.pid and agent.alive else ""
    return text(agent.title, muted(f"{pid}, {life}"))
