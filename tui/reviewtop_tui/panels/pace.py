"""Panel 4 of a spec run with no reviewer: how fast its tasks go."""

from datetime import datetime
from itertools import pairwise

from reviewtop.model.events import Box
from reviewtop.model.text import plural
from reviewtop.model.times import rough_span, span
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import task_list
from reviewtop_tui.panels.base import PanelView, TextPanel, case_of
from reviewtop_tui.widgets.style import WARN, field, muted, text


class PacePanel(TextPanel[Case]):
    number, label = 4, "Pace"

    def subject(self, run: Detail) -> Case | None:
        return case_of(run)

    def watch_history(self) -> None:
        self.redraw()

    def detail(self, run: Case) -> Dialog:
        return task_list(run)

    def view(self, run: Case, now: datetime, width: int, height: int) -> PanelView:
        history, tasks = self.history, run.facts.tasks
        overview = history.overview if history and history.run.path == run.files.folder else None
        per_task, remaining = (
            (overview.figures.time_per_task, overview.figures.remaining) if overview else (None, None)
        )
        ticks = (
            [event for event in history.events if event.label is Box.CHECKED] if history and overview else []
        )
        times = sorted({event.time for event in ticks if event.time})
        lines = []
        if gaps := [span(later - earlier) for earlier, later in pairwise(times)]:
            while len(" ".join(gaps)) > width - 9 and len(gaps) > 1:
                del gaps[0]
            lines.append(field("Gaps", " ".join(gaps)))
        if ticks and (last := ticks[-1]).time:
            lines.append(
                field("Ticked", (last.task or "a task", "bold"), f", {rough_span(now - last.time)} ago")
            )
        elif tasks.total:
            lines.append(field("Ticked", muted("at times not on record" if tasks.done else "none yet")))
        if left := tasks.total - tasks.done:
            lines.append(
                field("Left", plural(left, "task"), muted(f", ~{span(remaining)}" if remaining else ""))
            )
        elif len(times) > 1:
            lines.append(field("Took", span(times[-1] - times[0]), muted(", first tick to last")))
        room = max(0, height - len(lines) - 1)
        lines += [
            field("" if n else "Skipped", (task.label, WARN)) for n, task in enumerate(run.skipped[:room])
        ]
        lines = lines or [muted("No tasks to time yet.")]
        note = field("Reviews", muted("none yet" if run.life.reviewer else "it has no reviewer"))
        answer = f"{span(per_task)} a task" if per_task else ""
        said = [" ".join(line.plain.split()) for line in lines[bool(gaps) :]]
        brief = text(
            f"{answer}; " if answer else "", muted("; ".join(each[:1].lower() + each[1:] for each in said))
        )
        return PanelView(answer, "", [*lines, note], brief)
