"""How an agent and an event read, wherever they are shown."""

from datetime import datetime

from textual.content import Content

from reviewtop.model.agents import Agent, AgentState, Reason
from reviewtop.model.events import Event
from reviewtop.model.text import one_line
from reviewtop.model.times import exact_span
from reviewtop.runs.rules.agents import describe_agent
from reviewtop_tui.widgets.overview import MARKS
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, colour, muted, text


def agent_label(event: Event) -> str:
    return "coord." if event.agent == "coordinator" else one_line(event.agent or event.kind, 9)


def event_words(event: Event) -> Content:
    if event.mark:
        glyph, style = MARKS[event.mark]
        return text((f"{glyph} {event.text}", style))
    if event.routine:
        return muted(event.text)
    return text((event.label, colour(event.label)), event.text[len(event.label) :])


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
    who = agent.delegate.role if agent.delegate else agent.role or "session"
    name = ("~" if agent.inferred else "") + who.capitalize()
    # The full sentence would lose the tool's name to the panel's edge.
    asks = agent.reason is Reason.PERMISSION and agent.tool
    doing = f"asks to run {agent.tool}" if asks else describe_agent(agent, now)
    return text(muted(f"{name:<8} "), (doing, agent_style(agent)), muted(lasted))


def process_line(agent: Agent) -> Content:
    life = {True: "alive", False: "not running", None: "cannot be checked"}[agent.alive]
    pid = f", pid {agent.pid}" if agent.pid and agent.alive else ""
    return text(agent.title, muted(f"{pid}, {life}"))
