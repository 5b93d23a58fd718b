"""A spec's tasks."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace
from textual.content import Content

from reviewtop.model.audit import Doubt
from reviewtop.runs.case import Case
from reviewtop.runs.facts import TaskReviews
from reviewtop.runs.tasks import Task
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.browser import Browser, Item, heading
from reviewtop_tui.dialogs.evidence import task_in_full
from reviewtop_tui.widgets.cells import Cells, Page, labelled
from reviewtop_tui.widgets.style import (
    ACCENT,
    DOUBT,
    GOOD,
    MUTED,
    WARN,
    coloured,
    muted,
    text,
)

LONGEST_CHAIN = 7
TASKS_AHEAD = 6  # kept in view, so that a list does not end at the current task
_WIDEST_ID = 9


def task_list(run: Case) -> Dialog:
    listed, histories, name = run.facts.tasks, run.facts.convergence.histories, run.files.location.name
    if not listed.total:
        return Sheet(f"Tasks: {name}", [muted(f"No tasks: {no_tasks(run)}.")])

    def detail(task: Task) -> Page:
        doubts = [Cells((DOUBT, WARN), doubt.message) for doubt in doubts_about(run, task)]
        history = histories.get(task.id)
        said = [Cells(" " * 11, f"“{history.verdict.summary}”")] if history and history.active else []
        reviews: Page = ["", labelled("Reviews", verdicts(history), 9), *said] if history else []
        return [*doubts, *[""] * bool(doubts), *task_in_full(task.ref, run.files.past_contents), *reviews]

    width = id_width(task.id for task in listed.tasks)
    items, phase, selected, current = [], "", 0, run.current
    has_phases = len({task.phase for task in listed.tasks}) > 1
    for task in listed.tasks:
        if has_phases and task.phase != phase:
            items.append(heading(phase := task.phase))
        selected = len(items) if task is current else selected
        label, tags = task_row(task, run, width), ["checked" if task.done else "open"]
        if history := histories.get(task.id):
            label = replace(label, tail=text(label.tail, " ", coloured(history.verdict.status)))
        tags += ["doubt"] if doubts_about(run, task) else []
        items.append(Item(label, partial(detail, task), task.label, task.ref, task=task.name, tags=tags))
    title = f"Tasks: {name}, {listed.done}/{listed.total} checked"
    view = Browser(title, "Tasks", items, selected, offers=("audit", "reopen"))
    view.panes.list.rows_below = TASKS_AHEAD
    return view


def doubts_about(run: Case, task: Task) -> list[Doubt]:
    inspection = run.evidence.inspection
    return [doubt for doubt in inspection.doubts if doubt.task == task.name] if inspection else []


def no_tasks(run: Case) -> str:
    return run.files.absence(run.files.location.ticks) or f"{run.files.tasks_name} lists none"


def id_width(ids: Iterable[str]) -> int:
    """Of the column of ids, which an odd long one overflows."""
    return max((len(name) for name in ids if len(name) <= _WIDEST_ID), default=0)


def task_row(task: Task, run: Case | None, width: int) -> Cells:
    in_doubt = run is not None and bool(doubts_about(run, task))
    if run and task is run.current:
        box = text(("► ", ACCENT))
    elif (
        run
        and run.current
        and task.id
        and not task.done
        and (task.ref.line or 0) < (run.current.ref.line or 0)
    ):
        box = text(("↷ ", WARN))
    elif in_doubt:
        box = text((DOUBT, f"bold {WARN}"))
    else:
        box = text(("✓ ", GOOD)) if task.done else muted("○ ")
    lead = text(box, (f"{task.id:<{width}} " if width else "", "bold"))
    title = (task.title, MUTED if task.done and not in_doubt else "")
    return Cells(lead, title, ("in doubt" if in_doubt else "", WARN))


def verdicts(history: TaskReviews, most: int = LONGEST_CHAIN) -> Content:
    chain = text((" › ", MUTED)).join(coloured(review.status) for review in history.reviews[-most:])
    resolved = history.reviews[-1].resolved and history.reviews[-1].is_cycle
    return text(
        muted("… › " if len(history.reviews) > most else ""), chain, muted(" resolved" if resolved else "")
    )
