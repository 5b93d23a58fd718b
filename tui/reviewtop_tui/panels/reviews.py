"""Panel 5 of a spec run: each task's chain of verdicts or, with no reviewer, the tasks."""

from textual.content import Content

from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.files import REVIEWS, SpecFiles
from reviewtop.spec.parse.tasks import Task
from reviewtop.spec.rules.convergence import TaskHistory
from reviewtop.spec.rules.run import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import LONGEST_CHAIN, task_list, task_reviews, tick, verdicts
from reviewtop_tui.panels.base import ListPanel
from reviewtop_tui.widgets.style import BAD, MUTED, column, muted, text

_SHORTEST_LABEL = 20

Row = TaskHistory | Task | Content  # the last is a line of detail


class ReviewsPanel(ListPanel[SpecRun, Row]):
    number, label, short_label = 5, "Review history", "Reviews"
    _drawn: SpecFiles | None = None

    def draw(self, run: SpecRun) -> None:
        before, files, self._drawn = self._drawn, run.files, run.files
        same_run = before is not None and before.folder == files.folder
        if before and same_run and _listed(before) == _listed(files):
            return
        rows, cursor = self._reviews(run) if run.analysis.convergence.histories else self._tasks(files)
        if same_run and self.has_focus and self.current:
            cursor = next((n for n, row in enumerate(rows) if _key(row) == _key(self.current)), cursor)
        self.show(rows, cursor)

    def draw_row(self, row: Row, width: int) -> Content:
        if isinstance(row, Content):
            return row
        if isinstance(row, Task):
            return text(tick(row), (f"{row.id} ", "bold"), (row.title, MUTED if row.done else ""))
        label = text((row.task_id, "bold"), f"  {row.task.title if row.task else row.reviews[-1].title}")
        if row.active:
            state = text(("! OPEN", f"bold {BAD}"))
        else:
            room = width - 2 - min(label.cell_length, _SHORTEST_LABEL)
            chains = (verdicts(row, most) for most in range(min(LONGEST_CHAIN, len(row.reviews)), 0, -1))
            state = next((chain for chain in chains if chain.cell_length <= room), verdicts(row, 1))
        return text(column(label, width - state.cell_length - 2), "  ", state)

    def is_selectable(self, row: Row) -> bool:
        return not isinstance(row, Content)

    def evidence(self) -> Ref | None:
        row = self.current
        return (
            row.reviews[-1].ref
            if isinstance(row, TaskHistory)
            else row.ref
            if isinstance(row, Task)
            else None
        )

    def detail(self, run: SpecRun) -> Dialog | None:
        if isinstance(self.current, TaskHistory):
            return task_reviews(run, self.current, self.now)
        return task_list(run, self.current) if isinstance(self.current, Task) else None

    def _tasks(self, files: SpecFiles) -> tuple[list[Row], int]:
        said = muted(f"No reviews: {files.absence(REVIEWS) or 'none is written yet'}.")
        current, tasks = files.tasks.first_open, files.tasks.tasks
        self.entitle("none", MUTED, "tasks.md" if tasks else "", said)
        return [said, *tasks], tasks.index(current) + 1 if current else 0

    def _reviews(self, run: SpecRun) -> tuple[list[Row], int]:
        files, convergence = run.files, run.analysis.convergence
        histories = sorted(convergence.histories.values(), key=lambda history: not history.active)
        rows: list[Row] = []
        for history in histories:
            rows.append(history)
            if history.active:
                last = history.reviews[-1]
                rows += [text("  ", verdicts(history)), text("  ", (f"“{last.summary}”", "italic"))]
                if last.fix_hint:
                    rows.append(text(muted("  fix: "), one_line(last.fix_hint)))
        waiting = sum(task.done and task.id not in convergence.histories for task in files.tasks.tasks)
        note = plural(len(files.reviews), "review") + (
            f" · {waiting} checked, not reviewed" if waiting else ""
        )
        brief = Content("   ").join(
            text(f"{history.task_id} ", verdicts(history, 5)) for history in histories[:6]
        )
        self.entitle(f"{len(convergence.issues)} open" if convergence.issues else "", BAD, note, brief)
        return rows, 0


def _listed(files: SpecFiles) -> tuple[object, ...]:
    return files.reviews, files.tasks, files.absence(REVIEWS)


def _key(row: Row) -> object:
    """Keeps the cursor on its row as the list changes."""
    return row.task_id if isinstance(row, TaskHistory) else row.ref.line if isinstance(row, Task) else None
