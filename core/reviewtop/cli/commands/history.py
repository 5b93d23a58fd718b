"""`history`: one run's timeline and decisions."""

import click

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import ONE_RUN, SINCE, command, together
from reviewtop.cli.output import print_document, when
from reviewtop.model.documents import Json, event_json, step_json, time_json
from reviewtop.model.errors import UsageError
from reviewtop.model.events import SEARCH_HELP, Kind, folded, select, since, unknown_kinds
from reviewtop.model.prose import table
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.runs.history.overview import Figures


@command("history", "one run's timeline and decisions")
@together(ONE_RUN, SINCE)
@click.option("--filter", "query", default="", metavar="QUERY", help=SEARCH_HELP)
@with_context
def history(context: Context, as_json: bool, query: str) -> int:
    if unknown := unknown_kinds(query):
        raise UsageError(f"There is no kind {one_line(unknown[0], 40)}; choose from {', '.join(Kind)}.")
    timeline, start = context.history_of(*context.one_run(with_history=True)), context.since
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
                "timeline": list(map(event_json, events)),
                "decisions": decisions,
                "figures": figures and _figures_json(figures),
            }
        )
        return 0
    rows = [
        (
            when(m),
            m.kind.value,
            one_line(m.agent, 20),
            m.text + (f"  ({m.ref.label})" if m.ref else ""),
        )
        for m in (events if query else folded(events))
    ]
    nothing = "No entry matches." if query else "Nothing is recorded for this run and period."
    print("\n".join(table(rows)) or nothing)
    if any(event.basis.unsure for event in events):
        print("\n~ marks a time that is derived, or only claimed. Each file keeps its own order.")
    if figures and figures.rows():
        print("", *table(figures.rows()), sep="\n")
    return 0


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
