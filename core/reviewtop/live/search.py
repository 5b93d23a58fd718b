"""Searches and filters a timeline."""

from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from reviewtop.model.decisions import Decision
from reviewtop.model.events import Event, Kind

Dated = TypeVar("Dated", Event, Decision)

SEARCH_HELP = "words, kind:review, agent:executor, task:2.3; a leading - excludes"


def select(events: Iterable[Event], query: str) -> list[Event]:
    """The events that match every term. `kind:a,b` matches either."""
    selected = list(events)
    for term in query.casefold().split():
        wanted = not (term.startswith("-") and len(term) > 1)
        term = term if wanted else term[1:]
        field, _, written = term.partition(":")
        values = tuple(written.split(","))
        if field == "kind" and written:
            selected = [m for m in selected if m.kind.startswith(values) == wanted]
        elif field == "agent" and written:
            selected = [m for m in selected if any(value in m.agent.casefold() for value in values) == wanted]
        elif field == "task" and written:
            selected = [m for m in selected if set(m.task.casefold().split(",")).isdisjoint(values) != wanted]
        else:
            selected = [m for m in selected if (term in f"{m.agent} {m.text} {m.body}".casefold()) == wanted]
    return selected


def unknown_kinds(query: str) -> list[str]:
    terms = (term.removeprefix("-").partition(":") for term in query.casefold().split())
    named = [name for field, _, written in terms if field == "kind" for name in written.split(",")]
    return [name for name in named if not any(kind.startswith(name) for kind in Kind)]


def since(records: list[Dated], start: datetime | None) -> list[Dated]:
    """Those from `start` on. An undated record goes with the one before it."""
    kept, inside = [], start is None
    for record in records:
        if start and record.time:
            inside = record.time >= start
        if inside:
            kept.append(record)
    return kept
