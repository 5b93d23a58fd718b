"""Panel 5 of a spec run with no reviewer: its tasks or, before it has any, its goal."""

from textual.content import Content

from reviewtop.formats.ralph.parse.files import TASKS
from reviewtop.formats.ralph.parse.tasks import Task
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import SpecRun
from reviewtop_tui.dialogs.tasks import id_width, task_row
from reviewtop_tui.panels.base import ListPanel
from reviewtop_tui.widgets.style import muted, text


class TasksPanel(ListPanel[SpecRun, Task | Content]):
    number, label = 5, "Tasks"
    rows_below = 6
    _drawn: SpecRun | None = None
    _id_width = 0

    def draw(self, run: SpecRun) -> None:
        before, self._drawn, files = self._drawn, run, run.files
        same_run = before is not None and before.id == run.id
        if before and same_run and (before.files, before.current) == (files, run.current):
            return
        tasks = files.tasks.tasks
        if not tasks:
            said = muted(f"None yet: {files.absence(TASKS) or 'tasks.md lists none'}.")
            goal = " ".join(note.text for note in files.progress.goal)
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
        self.entitle(f"{len(left)} open" if left else "", note=TASKS, brief=brief)
        kept = self.cursor if same_run and self.has_focus else None
        cursor = tasks.index(run.current) if run.current else len(tasks) - 1
        self.show(tasks, cursor if kept is None else kept)

    def draw_row(self, row: Task | Content, width: int) -> Content:
        return row if isinstance(row, Content) else task_row(row, self._drawn, self._id_width)

    def is_selectable(self, row: Task | Content) -> bool:
        return isinstance(row, Task)

    def evidence(self) -> Ref | None:
        return self.current.ref if isinstance(self.current, Task) else None

    def disputed(self, run: SpecRun) -> str | None:
        return self.current.name if isinstance(self.current, Task) else None
