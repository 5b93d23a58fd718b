"""Panel 5 of a spec run with no reviewer: its tasks or, before it has any, its goal."""

from textual.content import Content

from reviewtop.model.verdict import Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail
from reviewtop.runs.tasks import Task
from reviewtop_tui.dialogs.tasks import TASKS_AHEAD, id_width, no_tasks, task_row
from reviewtop_tui.panels.base import ListPanel, case_of
from reviewtop_tui.widgets.cells import Line
from reviewtop_tui.widgets.style import muted, text


class TasksPanel(ListPanel[Case, Task | Content]):
    number, label = 5, "Tasks"
    rows_below = TASKS_AHEAD
    _drawn: Case | None = None
    _id_width = 0

    def subject(self, run: Detail) -> Case | None:
        return case_of(run)

    def draw(self, run: Case) -> None:
        before, self._drawn, files = self._drawn, run, run.files
        same_run = before is not None and before.files.folder == files.folder
        if before and same_run and _listed(before) == _listed(run):
            return
        tasks = run.facts.tasks.tasks
        if not tasks:
            said = muted(f"None yet: {no_tasks(run)}.")
            goal = run.facts.goal
            self.entitle(brief=said)
            self.show(
                [
                    said,
                    Content(),
                    *Content(f"Goal: {goal}" if goal else "").wrap(max(20, self.size.width - 4)),
                ],
                0,
            )
            return
        self._id_width = id_width(task.id for task in tasks)
        left = [task for task in tasks if not task.done]
        brief = (
            text(muted("open: "), ", ".join(task.name for task in left[:20]))
            if left
            else muted("all are checked")
        )
        self.entitle(f"{len(left)} open" if left else "", note=files.tasks_name, brief=brief)
        kept = self.cursor if same_run and self.has_focus else None
        cursor = tasks.index(run.current) if run.current else len(tasks) - 1
        self.show(tasks, cursor if kept is None else kept)

    def draw_row(self, row: Task | Content, width: int) -> Line:
        return row if isinstance(row, Content) else task_row(row, self._drawn, self._id_width)

    def is_selectable(self, row: Task | Content) -> bool:
        return isinstance(row, Task)

    def evidence(self) -> Ref | None:
        return self.current.ref if isinstance(self.current, Task) else None

    def disputed(self, run: Case) -> str | None:
        return self.current.name if isinstance(self.current, Task) else None


def _listed(run: Case) -> tuple[object, ...]:
    return run.files, run.current, run.evidence.inspection
