"""Why a run has its verdict, the decisions made on it before, and its findings."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from reviewtop.model.decisions import Decision
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import plural
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Severity, deciding_ref
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.browser import Browser, Item, heading
from reviewtop_tui.dialogs.evidence import (
    PastContents,
    checklist,
    decision_item,
    finding_in_full,
    finding_row,
    step_in_full,
    step_table,
    time_column,
)
from reviewtop_tui.dialogs.ralph import cycle_items
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.style import (
    ANSWER_COLOURS,
    Part,
    badge,
    colour,
    column,
    muted,
    text,
)


def why_view(run: Detail, now: datetime) -> Dialog:
    verdict, past = run.verdict, run.past_contents
    items = [
        Item(row, partial(step_in_full, step, past), step.question, deciding_ref([step]))
        for step, row in zip(verdict.steps, step_table(verdict.steps), strict=True)
    ]
    if isinstance(run, SpecRun) and (outlook := run.case.standing.outlook) and not run.case.life.finished:
        checks, stops = outlook.checks, outlook.obstacles
        label = text("  Will the loop continue? ", (outlook.answer, ANSWER_COLOURS[outlook.continues]))
        items.append(
            Item(
                label,
                lambda: [*checklist(checks, past), "", muted(outlook.restart if stops else "")],
                "Will the loop continue?",
                deciding_ref(stops),
            )
        )
    sections = {"What would change this": verdict.would_change, "Not known": verdict.not_known}
    caveats: list[Part] = []
    for name, said in sections.items():
        caveats += [(name, "bold"), *said, ""] if said else []
    if caveats:
        items.append(Item(text("  What would change this, and what is not known"), lambda: caveats))
    items += cycle_items(run, now)
    intro = [
        text(badge(verdict.attention), "  ", (verdict.headline, "bold")),
        text(muted("Next: "), verdict.next_step),
    ]
    deciding = next((position for position, step in enumerate(verdict.steps) if step.deciding), 0)
    return Browser(f"Why? {run.name}, as of {wall_time(now, now)}", "Questions", items, deciding, intro)


def decision_list(
    run: Detail, entries: Sequence[Decision], now: datetime, selected: Decision | None = None
) -> Dialog:
    title, newest_first = f"Decisions: {run.name}", entries[::-1]
    if not entries:
        return Sheet(title, [muted("No review cycle or change of verdict is on record yet.")])
    items = []
    for entry, time in zip(
        newest_first, time_column([entry.time for entry in newest_first], now), strict=True
    ):
        when = muted(f"{time}{entry.kind:<10}")
        outcome = column((entry.outcome.replace("_", " "), colour(entry.outcome)), 11)
        items.append(decision_item(entry, run.past_contents, Cells(text(when, outcome), entry.summary)))
    deferred = sum(entry.is_deferral for entry in entries)
    intro = muted(
        f"{plural(len(entries), 'decision')}, {deferred} deferred. Cycles are derived from the files."
    )
    return Browser(title, "Decisions", items, newest_first.index(selected) if selected else 0, [intro])


def problem_list(snapshot: Snapshot, selected: Detail | None) -> Dialog:
    titles = snapshot.titles()
    runs = sorted(
        (run for run in snapshot.runs if run.findings),
        key=lambda run: (
            not selected or run.id != selected.id,
            list(Severity).index(run.findings[0].severity),
        ),
    )
    groups = [
        ("reviewtop itself", snapshot.problems, None),
        *((titles[r.id], r.findings, _past_contents(r, selected)) for r in runs),
    ]
    items = []
    for name, findings, past in groups:
        if findings:
            items.append(heading(name))
        items += [Item(finding_row(f), partial(finding_in_full, f, past), f.code, f.ref) for f in findings]
    return Browser("Problems", "Findings", items) if items else Sheet("Problems", ["No findings in any run."])


def _past_contents(run: RunSummary, selected: Detail | None) -> PastContents:
    """Only the selected run can be a replayed one. CCB's records are never quoted from disk."""
    return (
        selected.past_contents if selected and selected.id == run.id else {} if run.kind == "chain" else None
    )
