"""Panel 5 of a spec run: each task's chain of verdicts."""

from textual.content import Content

from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail
from reviewtop.runs.facts import Blocker, TaskReviews
from reviewtop_tui.dialogs.tasks import LONGEST_CHAIN, id_width, verdicts
from reviewtop_tui.panels.base import ListPanel, case_of
from reviewtop_tui.widgets.cells import Cells, Line
from reviewtop_tui.widgets.style import BAD, muted, text

_SHORTEST_LABEL = 20

Row = TaskReviews | Blocker | Content  # a task with reviews, one that has only a hold, or a line of detail


class ReviewsPanel(ListPanel[Case, Row]):
    number, label, short_label = 5, "Review history", "Reviews"
    _drawn: Case | None = None
    _id_width = _width = 0

    def subject(self, run: Detail) -> Case | None:
        return case if (case := case_of(run)) and case.facts.reviews else None

    def draw(self, run: Case) -> None:
        before, self._drawn = self._drawn, run
        same_run = before is not None and before.files.folder == run.files.folder
        if before and same_run and (_listed(before), self._width) == (_listed(run), self.size.width):
            return
        self._width = self.size.width
        rows, chosen = self._reviews(run), _task_of(self.current) if same_run and self.has_focus else None
        ids = list(map(_task_of, rows))
        self._id_width = id_width(filter(None, ids))
        self.show(rows, ids.index(chosen) if chosen and chosen in ids else 0)

    def on_resize(self) -> None:
        self.redraw()

    def draw_row(self, row: Row, width: int) -> Line:
        if isinstance(row, Content):
            return row
        if isinstance(row, Blocker):
            return Cells(
                (f"{row.task:<{self._id_width}}  ", "bold"), row.reason, (f"! {row.signal}", f"bold {BAD}")
            )
        name = text((f"{row.task_id:<{self._id_width}}  ", "bold"))
        title = row.task.title if row.task else row.verdict.title
        if row.active:
            return Cells(name, title, (f"! {row.verdict.status}", f"bold {BAD}"))
        room = width - 2 - name.cell_length - min(len(title), _SHORTEST_LABEL)
        chains = (verdicts(row, most) for most in range(min(LONGEST_CHAIN, len(row.reviews)), 0, -1))
        return Cells(
            name, title, next((chain for chain in chains if chain.cell_length <= room), verdicts(row, 1))
        )

    def is_selectable(self, row: Row) -> bool:
        return not isinstance(row, Content)

    def evidence(self) -> Ref | None:
        row = self.current
        return (
            row.verdict.ref if isinstance(row, TaskReviews) else row.ref if isinstance(row, Blocker) else None
        )

    def disputed(self, run: Case) -> str | None:
        return _task_of(self.current)

    def _reviews(self, run: Case) -> list[Row]:
        facts, convergence = run.facts, run.facts.convergence
        histories = sorted(convergence.histories.values(), key=lambda history: not history.active)
        holds = [b for b in (*run.blockers, *run.facts.leftovers) if b.task in run.facts.names]
        unreviewed = {b.task: b for b in reversed(holds) if b.task not in convergence.histories}
        rows: list[Row] = list(reversed(unreviewed.values()))
        for history in histories:
            rows.append(history)
            if history.active:
                last = history.verdict
                rows += [text("  ", verdicts(history))] if len(history.reviews) > 1 else []
                rows += self.aside((f"“{last.summary}”", "italic"))
                if last.fix_hint:
                    rows += self.aside(text(muted("fix: "), one_line(last.fix_hint)))
        waiting = sum(task.done and task.id not in convergence.histories for task in facts.tasks.tasks)
        note = plural(len(facts.reviews), "review") + (
            f" · {waiting} checked, not reviewed" if waiting else ""
        )
        brief = Content("   ").join(
            text(f"{history.task_id} ", verdicts(history, 5)) for history in histories[:6]
        )
        still_open = len(convergence.issues) + len(unreviewed)
        self.entitle(f"{still_open} open" if still_open else "", BAD, note, brief)
        return rows


def _task_of(row: Row | None) -> str | None:
    return row.task_id if isinstance(row, TaskReviews) else row.task if isinstance(row, Blocker) else None


def _listed(run: Case) -> tuple[object, ...]:
    return run.facts.reviews, run.facts.tasks, run.blockers, run.facts.leftovers
