"""Panel 1: which runs are listed, in what order, and how each row reads."""

import os.path
from collections.abc import Collection
from typing import NamedTuple

from textual.content import Content

from reviewtop.chain.model import ChainRun
from reviewtop.live.snapshot import Run, Snapshot, extent
from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Attention
from reviewtop_tui.views.style import ACCENT, MUTED, badge, column, muted, spread, text

FOLD = "fold"


class FleetRow(NamedTuple):
    """A run, the fold of finished runs, or (with no id) a loop's heading."""

    id: str
    label: str
    run: Run | None = None
    acknowledged: bool = False


def arrange(
    snapshot: Snapshot, search: str, acknowledged: Collection[str], unfolded: bool, selected: str | None
) -> list[FleetRow]:
    titles, terms = snapshot.titles(), search.casefold().split()

    def matches(run: Run) -> bool:
        kind = f"chain {run.loop or ''}" if isinstance(run, ChainRun) else "spec"
        words = f"{titles[run.id]} {kind} {run.verdict.attention.label} {run.verdict.headline}".casefold()
        return all(term in words for term in terms)

    groups: dict[object, list[Run]] = {}
    for run in sorted(
        filter(matches, snapshot.runs), key=lambda run: (_is_finished(run), run.id in acknowledged)
    ):
        groups.setdefault(
            (run.project, run.loop) if isinstance(run, ChainRun) and run.loop else run.id, []
        ).append(run)
    finished = [runs for runs in groups.values() if all(map(_is_finished, runs))]
    may_fold = bool(finished) and not terms and len(finished) < len(groups)

    rows, hidden = [], 0
    for runs in groups.values():
        if may_fold and not unfolded and all(_is_finished(run) and run.id != selected for run in runs):
            hidden += len(runs)
            continue
        first = runs[0]
        if isinstance(first, ChainRun) and first.loop:
            project = (
                titles[first.id].partition("/")[0]
                if titles[first.id].startswith(f"{first.project.name}/")
                else ""
            )
            rows.append(FleetRow("", " · ".join(filter(None, (project, f"loop {first.loop}", first.task)))))
            branches = [*"├" * (len(runs) - 1), "└"]
            labels = [f"{branch} {run.name}" for branch, run in zip(branches, runs, strict=True)]
        else:
            labels = [titles[first.id]]
        rows += [
            FleetRow(r.id, label, r, r.id in acknowledged) for r, label in zip(runs, labels, strict=True)
        ]
    return [*rows, FleetRow(FOLD, f"{plural(hidden, 'finished run')} folded away")] if hidden else rows


def fleet_row(row: FleetRow, width: int, name_width: int) -> Content:
    if row.id == FOLD:
        return text(
            column(badge(Attention.DONE), 13),
            muted(f"{row.label}; "),
            ("f", f"bold {ACCENT}"),
            muted(" unfolds"),
        )
    if not (run := row.run):
        return text(" " * 13, muted(row.label))
    mark = muted(badge(run.verdict.attention).plain) if row.acknowledged else badge(run.verdict.attention)
    room = min(name_width, width // 3)
    # The run's own name matters more than its project's.
    label = f"…{row.label[1 - room :]}" if len(row.label) > room > len(run.name) else row.label
    name = column((label, "bold" if not row.acknowledged and not _is_finished(run) else ""), room)
    said = muted(f"(acknowledged) {run.verdict.headline}") if row.acknowledged else text(run.verdict.headline)
    if width < 96:
        return text(column(mark, 13), name, "  ", said)
    kind = "chain  " if isinstance(run, ChainRun) else "spec   "
    return spread(text(column(mark, 13), name, "  ", (kind, MUTED), said), muted(extent(run)), width)


def only_row(run: Run, width: int) -> Content:
    """The banner just below has the verdict, so this says only which run it is."""
    kind = "chain" if isinstance(run, ChainRun) else "spec"
    where = one_line(os.path.relpath(run.path, run.project))
    return spread(text((run.name, "bold"), muted(f"  {kind} in {where}")), muted(extent(run)), width)


def _is_finished(run: Run) -> bool:
    return run.verdict.attention is Attention.DONE or run.verdict.cause == "frozen_copy"
