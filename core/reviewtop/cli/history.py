"""`history`: one run's timeline and decisions."""

from argparse import Namespace
from datetime import datetime

from reviewtop.cli.context import Context, SlowProgress
from reviewtop.cli.documents import Json, print_document, ref_json, step_json, time_json
from reviewtop.cli.prose import table
from reviewtop.live.search import select, since, unknown_kinds
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.model.verdict import Basis, Kind, Moment
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.overview import Figures, glance
from reviewtop.spec.rules.timeline import Historian


def history(arguments: Namespace) -> int:
    if unknown := unknown_kinds(arguments.filter):
        raise UsageError(f"There is no kind {one_line(unknown[0], 40)}; choose from {', '.join(Kind)}.")
    context = Context(arguments)
    start, snapshot = context.past_time("since"), context.snapshot(with_branch=True)
    run = context.run(snapshot)
    timeline = Historian(run, context.journal).timeline(run, snapshot.now, SlowProgress())
    moments = select(since(timeline.moments, start), arguments.filter)
    figures = glance(run, timeline, snapshot.now, start).figures if isinstance(run, SpecRun) else None
    if arguments.json:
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
                "now": iso(snapshot.now),
                "name": run.name,
                "timeline": list(map(_moment_json, moments)),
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
        for m in moments
    ]
    nothing = "No entry matches." if arguments.filter else "Nothing is recorded for this run and period."
    print("\n".join(table(rows)) or nothing)
    if any(moment.basis.unsure for moment in moments):
        print("\n~ marks a time that is derived, or only claimed. Each file keeps its own order.")
    if figures and figures.rows():
        print("", *table(figures.rows()), sep="\n")
    return 0


def _when(time: datetime | None, basis: Basis) -> str:
    return f"{'~' if basis.unsure else ' '}{iso(time) if time else 'undated'}"


def _moment_json(moment: Moment) -> Json:
    return {
        "time": time_json(moment.time),
        "basis": moment.basis.value,
        "kind": moment.kind.value,
        "agent": moment.agent or None,
        "task": moment.task or None,
        "text": moment.text,
        "mark": moment.mark and moment.mark.value,
        "ref": ref_json(moment.ref),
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
