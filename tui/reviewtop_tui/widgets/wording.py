"""How an agent and an event read, wherever they are shown."""

from datetime import datetime

from textual.content import Content

from reviewtop.model.agents import Agent, AgentState, Reason
from reviewtop.model.commits import diff_summary
from reviewtop.model.echoes import PEOPLE
from reviewtop.model.events import Event, Kind
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import exact_span
from reviewtop.runs.detail import Detail
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.agents import describe_agent
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.overview import MARKS
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, advice, badge, colour, field, muted, text

_SHORT_NAMES = {"coordinator": "coord.", "controller": "control.", "implementer": "implem."}
_SHORT_NAMES |= dict.fromkeys(PEOPLE, "you")


def agent_label(event: Event) -> str:
    return _SHORT_NAMES.get(event.agent.casefold()) or one_line(event.agent or event.kind, 9)


def event_words(event: Event) -> Content:
    if event.mark:
        glyph, style = MARKS[event.mark]
        return text((f"{glyph} {event.text}", style))
    if event.kind is Kind.AGENT:  # the news before the program's name
        program, _, state = event.text.partition(" is ")
        return text(state, muted(f" ({program})"))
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


def answer_lines(run: Detail, name: str = "") -> list[Cells]:
    """The verdict, over its next step."""
    verdict, mark = run.verdict, text(badge(run.verdict.attention), "  ")
    said = text(muted(f"{name}: " if name else ""), (verdict.headline, "bold"))
    next_step = advice(verdict.next_step, "" if verdict.advice else MUTED)
    return [Cells(mark, said), Cells(muted("Next  ".rjust(mark.cell_length)), next_step)]


def branch_lines(evidence: Evidence) -> list[Content]:
    if not (branch := evidence.branch):
        return [field("Branch", muted(evidence.git_note))]
    if branch.base:
        gained = plural(len(branch.commits), "commit") if branch.commits else "nothing new"
        since = f"{gained} since {branch.base}"
    else:
        since = branch.note.removeprefix("no branch point: this is ")
    changes = [field("Changes", diff_summary(branch.changes))] if branch.changes else []
    return [field("Branch", branch.name, muted(f", {since}")), *changes]
