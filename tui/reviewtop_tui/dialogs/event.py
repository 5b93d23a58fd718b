"""One timeline event in full."""

from functools import partial

from textual.content import Content

from reviewtop.io.git import find_repository
from reviewtop.model.echoes import PEOPLE
from reviewtop.model.events import Basis, Event, Kind
from reviewtop.model.text import one_line
from reviewtop.model.times import as_local
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.evidence import sources, steps_in_full
from reviewtop_tui.dialogs.patch import commits_view
from reviewtop_tui.widgets.cells import Page
from reviewtop_tui.widgets.style import muted
from reviewtop_tui.widgets.wording import agent_label

_BASES = {
    Basis.SEEN: "when reviewtop saw it arrive",
    Basis.LOGGED: "as logged",
    Basis.COMMIT: "the time of its commit",
    Basis.DERIVED: "derived: it gives no time that fits its place in the record",
    Basis.CLAIMED: "only claimed by the agent",
    Basis.UNKNOWN: "no time is known",
}


def event_view(run: Detail, event: Event) -> Dialog:
    if event.kind is Kind.COMMIT and (repository := find_repository(run.path)):
        return commits_view(repository, {event.body: event.text}, run.path)
    return Sheet(event_title(event), partial(event_in_full, run, event), ref=event.ref, time=event.time)


def event_title(event: Event) -> str:
    if event.kind in (Kind.GATE, Kind.TASK, Kind.NOTE, Kind.REVIEW) or not event.agent:
        return event.kind.capitalize() + (f", task {one_line(event.task, 40)}" if event.task else "")
    who = agent_label(event) if event.agent.casefold() in PEOPLE else one_line(event.agent, 40)
    return f"{event.kind.capitalize()}, from {who}"


def dated(event: Event) -> Content:
    when = f"{as_local(event.time):%Y-%m-%d %H:%M:%S}, " if event.time else ""
    return muted(f"{when}{_BASES[event.basis]}")


def event_in_full(run: Detail, event: Event) -> Page:
    if event.decision and event.kind is not Kind.REVIEW:
        decision = event.decision
        reasons = steps_in_full(decision.steps, decision.detail, run.past_contents)
        return [dated(event), "", (decision.summary, "bold"), *reasons]
    if event.body:
        return [dated(event), "", event.body[:50_000]]
    return [dated(event), *sources([event.ref] if event.ref else [], run.past_contents, context=0)]
