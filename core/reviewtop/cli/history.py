"""`history`: one run's timeline and decisions."""

from datetime import datetime

import click

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.documents import Json, print_document, ref_json, step_json, time_json
from reviewtop.cli.options import ONE_RUN, SINCE, command, together
from reviewtop.cli.prose import table
from reviewtop.live.search import SEARCH_HELP, select, since, unknown_kinds
from reviewtop.model.errors import UsageError
from reviewtop.model.events import Basis, Event, Kind
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.spec.rules.overview import Figures


@command("history", "one run's timeline and decisions")
@together(ONE_RUN, SINCE)
@click.option("--filter", "query", default="", metavar="QUERY", help=SEARCH_HELP)
@with_context
def history(context: Context, as_json: bool, query: str) -> int:
    if unknown := unknown_kinds(query):
        raise UsageError(f"There is no kind {one_line(unknown[0], 40)}; choose from {', '.join(Kind)}.")
    timeline, start = context.history(), context.since
    events = select(since(timeline.events, start), query)
    figures = timeline.overview.figures if timeline.overview else None
    if as_json:
        decisions = [
            {
                "time": time_json(entry.time),
                "kind": entry.kind,
                "outcome": entry.outcome,
                "task": entry.task or None,
                "summary": entry.summary,
                "detail": entry.detail or None,
                "steps": list(map(step_json, entry.steps)),
            }
            for entry in since(timeline.decisions, start)
        ]
        print_document(
            {
                "now": iso(timeline.time),
                "name": timeline.run.name,
                "timeline": list(map(_event_json, events)),
                "decisions": decisions,
                "figures": figures and _figures_json(figures),
            }
        )
        return 0
    rows = [
        (
            _when(m.time, m.basis),
            m.kind.value,
            one_line(m.agent, 20),
            m.text + (f"  ({m.ref.label})" if m.ref else ""),
        )
        for m in events
    ]
    nothing = "No entry matches." if query else "Nothing is recorded for this run and period."
    print("\n".join(table(rows)) or nothing)
    if any(event.basis.unsure for event in events):
        print("\n~ marks a time that is derived, or only claimed. Each file keeps its own order.")
    if figures and figures.rows():
        print("", *table(figures.rows()), sep="\n")
    return 0


def _when(time: datetime | None, basis: Basis) -> str:
    return f"{'~' if basis.unsure else ' '}{iso(time) if time else 'undated'}"


def _event_json(event: Event) -> Json:
    return {
        "time": time_json(event.time),
        "basis": event.basis.value,
        "kind": event.kind.value,
        "agent": event.agent or None,
        "task": event.task or None,
        "text": event.text,
        "mark": event.mark and event.mark.value,
        "ref": ref_json(event.ref),
    }


def _figures_json(figures: Figures) -> Json:
    lengths = {
        "seconds_per_task": figures.time_per_task,
        "blocked_seconds": figures.blocked,
        "estimated_remaining_seconds": figures.remaining,
    }
    return {
        name: None if length is None else int(length.total_seconds()) for name, length in lengths.items()
    } | {
        "tasks_reviewed": figures.reviewed,
        "passed_first_review": figures.passed_first_time,
        "escalations_deferred": figures.deferrals,
    }
