"""The decisions made on a run before, and every run's findings."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from reviewtop.model.decisions import Decision
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import plural
from reviewtop.model.verdict import Severity
from reviewtop.runs.detail import Detail
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.browser import Browser, Item, heading
from reviewtop_tui.dialogs.evidence import (
    PastContents,
    decision_item,
    finding_in_full,
    finding_row,
    time_column,
)
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.style import colour, column, muted, named_keys, text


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
        when = muted(time)
        outcome = column((entry.outcome.replace("_", " "), colour(entry.outcome)), 11)
        items.append(decision_item(entry, run.past_contents, Cells(text(when, outcome), entry.summary)))
    deferred = sum(entry.is_deferral for entry in entries)
    has_cycles = deferred or any(entry.kind == "cycle" for entry in entries)
    cycles = f", {deferred} deferred. Cycles are derived from the files." if has_cycles else ""
    intro = muted(plural(len(entries), "decision") + cycles)
    return Browser(
        title, "Decisions", items, newest_first.index(selected) if selected else 0, [intro], share=0.55
    )


def problem_list(snapshot: Snapshot, selected: Detail | None, keymap: Keymap) -> Dialog:
    titles = snapshot.titles()
    runs = sorted(
        (run for run in snapshot.runs if run.findings),
        key=lambda run: (
            not selected or run.id != selected.id,
            list(Severity).index(run.findings[0].severity),
        ),
    )
    groups = [
        ("reviewtop itself", "", snapshot.problems, None),
        *((titles[r.id], r.id, r.findings, _past_contents(r, selected)) for r in runs),
    ]
    items = []
    for name, run_id, findings, past in groups:
        if findings:
            items.append(heading(name))
        for found in findings:
            detail, offers = partial(finding_in_full, found, past), keymap.actions(named_keys(found.fix))
            title, task = f"{found.severity.capitalize()}: {found.code}", found.task or ""
            items.append(
                Item(finding_row(found), detail, title, found.ref, task=task, run_id=run_id, offers=offers)
            )
    return Browser("Problems", "Findings", items) if items else Sheet("Problems", ["No findings in any run."])


def _past_contents(run: RunSummary, selected: Detail | None) -> PastContents:
    """Only the selected run can be a replayed one. CCB's records are never quoted from disk."""
    return (
        selected.past_contents if selected and selected.id == run.id else {} if run.kind == "chain" else None
    )
