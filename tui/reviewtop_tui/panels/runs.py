"""Panel 1: every run, most urgent first. It keeps the selection, the filter and the fold."""

import os
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from textual.message import Message
from textual.reactive import var

from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Attention
from reviewtop.runs.detail import Detail
from reviewtop.watch.snapshot import Snapshot, put_away_label
from reviewtop_tui.panels.base import ListPanel
from reviewtop_tui.widgets.cells import Cells, Line
from reviewtop_tui.widgets.style import KEY, badge, column, divider, muted, text

FOLD = "fold"
_DATED = re.compile(r"^(?:…/)?\d{4}-\d\d-\d\d-")
_MOST_MEASURED = 24  # a longer list scrolls, so its height holds still anyway


class RunRow(NamedTuple):
    """A run, the fold of finished runs, or (with no id) a group's heading."""

    id: str
    label: str
    run: RunSummary | None = None


class RunsPanel(ListPanel[Detail, RunRow]):
    DEFAULT_CSS = """
    RunsPanel {
        height: auto;
        max-height: 34vh;

        &.-single, &.-single:focus-within { border: none; }
    }
    """

    number, label = 1, "Runs"
    search_hint = "Filter the runs by name, state or headline"

    class Selected(Message):
        """The selection, or what it is chosen from, may have changed."""

    snapshot: var[Snapshot | None] = var(None)
    replayed: var[RunSummary | None] = var(None)  # then the only one listed
    search: var[str] = var("")
    unfolded: var[bool] = var(False)
    selected_id: str | None = None

    def __init__(self, first_run: str | None, fold_key: str) -> None:
        super().__init__(always_marked=True)
        self._first_run, self._name_width = first_run, 0
        self._fold_key, self._flavour_width, self._extent_width = fold_key, 0, 0
        self.can_fold = False
        self._settled = False  # until git has answered, the most urgent run is not known

    def on_mount(self) -> None:
        for name in ("snapshot", "replayed", "search", "unfolded"):
            self.watch(self, name, self._list, init=False)

    def draw(self, run: Detail) -> None:
        """It lists all runs, whichever is shown."""

    def is_selectable(self, row: RunRow) -> bool:
        return bool(row.id)

    def on_row_list_moved(self) -> None:
        self._settled = True
        if self.current and self.current.run:
            self._select(self.current.id)

    @property
    def _acknowledged(self) -> frozenset[str]:
        return self.snapshot.acknowledged if self.snapshot else frozenset()

    @property
    def on_fold(self) -> bool:
        return self.current is not None and self.current.id == FOLD

    def _is_first(self, run: RunSummary) -> bool:
        return self._first_run in (run.name, run.id, run.full_name) if self._first_run else False

    def choose(self, run_id: str) -> None:
        self._settled, self.selected_id, self.search = True, run_id, ""
        self._list()

    def _select(self, run_id: str | None) -> None:
        self.selected_id = run_id
        self.post_message(self.Selected())

    def _list(self) -> None:
        if not self.snapshot:
            return
        rows, total = self._arranged(self.snapshot), len(self.snapshot.runs)
        listed = [row.run for row in rows if row.run]
        # The selection stays put while it is listed.
        kept = [run for run in listed if run.id == self.selected_id and self._settled]
        preferred = [run for run in listed if self._is_first(run)]
        self._select(next((run.id for run in (*kept, *preferred, *listed)), None))
        self._settled = self._settled or not (self.snapshot.provisional or self.snapshot.awaited)
        if self.replayed:
            rows, total = [RunRow(self.replayed.id, self.replayed.name, self.replayed)], 1
        search, ids = "" if self.replayed else self.search, [row.id for row in rows]
        wanted = FOLD if self.on_fold and FOLD in ids else self.selected_id
        cursor = ids.index(wanted) if wanted in ids else 0
        self.set_class(
            total == len(rows) == 1 and not search and not any(run.host for run in listed), "-single"
        )
        self._name_width = max((len(row.label) for row in rows if row.run), default=0)
        flavours = {run.flavour for run in listed}
        self._flavour_width = max(map(len, flavours)) + 2 if len(flavours) > 1 else 0
        self._extent_width = max((len(run.extent) for run in listed), default=0)
        # Revealing it on every change would undo the user's scrolling.
        self.show(rows, cursor if len(rows) != len(self.rows) or cursor != self.cursor else None)
        matching = f"{len(listed)} of " if search else ""
        self.entitle(
            f'"{search}"' if search else "",
            note=f"{matching}{plural(total, 'run')}" + ", most urgent first" * (total > 1),
        )

    def _arranged(self, snapshot: Snapshot) -> list[RunRow]:
        titles, terms = snapshot.titles(), self.search.casefold().split()

        def matches(run: RunSummary) -> bool:
            said = f"{run.conclusion.attention.label} {run.conclusion.headline}"
            words = f"{titles[run.id]} {run.kind} {run.flavour} {run.group or ''} {said}"
            return all(term in words.casefold() for term in terms)

        old = {run.id for run in snapshot.runs if _is_old(run, snapshot)}
        put_away = {run.id for run in snapshot.runs if run.is_put_away and (run.id in old or not run.is_done)}
        self.can_fold = 0 < len(put_away) < len(snapshot.runs)
        found = filter(matches, snapshot.runs) if terms else snapshot.runs
        groups: dict[object, list[RunSummary]] = defaultdict(list)
        # Last night's runs come before the old ones, which their group does not pull up with them.
        for run in sorted(
            found, key=lambda r: (r.id in put_away, r.id in old, r.id in snapshot.acknowledged)
        ):
            groups[(run.project, run.group, run.id in old) if run.group else run.id].append(run)
        members = Counter((run.project, run.group) for run in snapshot.runs)
        finished = Counter((run.project, run.group) for run in snapshot.runs if run.is_done)
        folds = not (terms or self.unfolded or len(put_away) == len(snapshot.runs))
        foldable = put_away - {self.selected_id if self._settled else None} if folds else set()
        foldable -= set() if self._settled else {run.id for run in snapshot.runs if self._is_first(run)}
        rows: list[RunRow] = []
        hidden: list[RunSummary] = []
        for runs in groups.values():
            hidden += [run for run in runs if run.id in foldable]
            if not (runs := [run for run in runs if run.id not in foldable]):
                continue
            if (first := runs[0]).group:
                project = (
                    f"{first.project.name} · "
                    if not first.host and f"{first.project.name}/" in titles[first.id]
                    else ""
                )
                done, total = finished[first.project, first.group], members[first.project, first.group]
                rows.append(
                    RunRow("", f"{project}{first.group}" + (f" · {done} of {total} done" if done else ""))
                )
                rows += [RunRow(run.id, f"{'└' if run is runs[-1] else '├'} {run.name}", run) for run in runs]
            else:
                rows.append(RunRow(first.id, titles[first.id], first))
        return [*rows, RunRow(FOLD, put_away_label(hidden))] if hidden else rows

    @property
    def _most_lines(self) -> int:
        return 2

    def _spare(self) -> int:
        measured = self.rows if len(self.rows) <= _MOST_MEASURED and self._room > 1 else ()
        return max((len(self.wrapped(row)) - 1 for row in measured if row.run), default=0)

    def draw_row(self, row: RunRow, width: int) -> Line:
        if row.id == FOLD:
            return text(muted(f"▸ {row.label}; "), (self._fold_key, KEY), muted(" unfolds"))
        if not (run := row.run):
            return divider(muted(row.label), width)
        if self.has_class("-single"):
            # The banner just below has the verdict, so this says only which run it is.
            where = one_line(os.path.relpath(run.path, run.project))
            kind = "" if run.flavour == run.name else f"{run.flavour} "
            said = text((run.name, "bold"), muted(f"  {kind}in {where}"))
            return Cells("", said, muted(run.extent)).line(width)
        acknowledged, mark = run.id in self._acknowledged, badge(run.conclusion.attention)
        room = min(self._name_width, width // 3 if width >= 96 else width // 4 + 2)
        label = shortened(row.label, run.host, run.name, room)
        name = column((label, "" if acknowledged or run.is_put_away else "bold"), room)
        start = text(column(muted(mark.plain) if acknowledged else mark, 13), name, "  ")
        headline = run.conclusion.headline
        said = muted(f"{headline} (acknowledged)") if acknowledged else text(headline)
        flavour = column(muted(run.flavour), self._flavour_width if width >= 110 else 0)
        return Cells(text(start, flavour), said, muted(run.extent.rjust(self._extent_width) * (width >= 96)))


def shortened(label: str, host: str | None, name: str, room: int) -> str:
    """Its host and its own name matter more than its project, and than the date that the name starts with."""
    there = f"{host}:" if host and label.startswith(f"{host}:") else ""
    label, room = label.removeprefix(there), room - len(there)
    if len(label) > room and label.endswith(f"/{name}"):
        label = f"…/{name}"
    return there + (_DATED.sub("…", label) if len(label) > room else label)


def _is_old(run: RunSummary, snapshot: Snapshot) -> bool:
    is_at_rest = run.conclusion.attention in (Attention.IDLE, Attention.DONE)
    return is_at_rest and snapshot.now - (run.active_at or EARLIEST) >= AT_REST_AFTER
