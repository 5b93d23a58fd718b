"""Every finding, with its evidence and its fix."""

from functools import partial

from textual.content import Content

from reviewtop.model.verdict import Severity
from reviewtop.watch.snapshot import Run, Snapshot
from reviewtop_tui.dialogs.base import Browser, Dialog, Item, Sheet
from reviewtop_tui.dialogs.evidence import finding_in_full, finding_row
from reviewtop_tui.widgets.style import text


def problem_list(snapshot: Snapshot, selected: Run | None) -> Dialog:
    titles = snapshot.titles()
    runs = sorted(
        (run for run in snapshot.runs if run.findings),
        key=lambda run: (run is not selected, list(Severity).index(run.findings[0].severity)),
    )
    groups = [
        ("reviewtop itself", snapshot.problems, None),
        *((titles[r.id], r.findings, r.past_contents) for r in runs),
    ]
    items = []
    for name, findings, past in groups:
        if findings:
            items.append(Item(text((name, "bold"))))
        items += [Item(finding_row(f), partial(finding_in_full, f, past), f.ref) for f in findings]
    return (
        Browser("Problems", Content(), items) if items else Sheet("Problems", text("No findings in any run."))
    )
