"""A spec's tasks."""

from collections.abc import Iterable
from functools import partial

from textual.content import Content

from reviewtop.runs.case import Case
from reviewtop.runs.facts import TaskReviews
from reviewtop.runs.tasks import Task
from reviewtop_tui.dialogs.base import Browser, Dialog, Item, Sheet
from reviewtop_tui.dialogs.evidence import sources
from reviewtop_tui.widgets.style import (
    ACCENT,
    GOOD,
    MUTED,
    WARN,
    coloured,
    column,
    muted,
    stack,
    text,
)

LONGEST_CHAIN = 7
_WIDEST_ID = 9


def task_list(run: Case) -> Dialog:
    listed, histories = run.facts.tasks, run.facts.convergence.histories
    if not listed.total:
        return Sheet(f"Tasks: {run.files.location.name}", muted(f"No tasks: {no_tasks(run)}."))

    def detail(task: Task) -> Content:
        history = histories.get(task.id)
        state = text(muted("Reviews: "), verdicts(history)) if history else muted("Not reviewed.")
        return stack((state, *sources([task.ref], run.files.past_contents, context=0)))

    width = id_width(task.id for task in listed.tasks)
    items, phase, selected, current = [], "", 0, run.current
    for task in listed.tasks:
        if task.phase != phase:
            items.append(Item(muted(phase := task.phase)))
        selected = len(items) if task is current else selected
        state = coloured(history.verdict.status) if (history := histories.get(task.id)) else Content()
        label = text(column(state, 8 if histories else 0), task_row(task, run, width))
        items.append(Item(label, partial(detail, task), task.ref, task=task.name))
    return Browser(
        f"Tasks: {run.files.location.name}, {listed.done}/{listed.total} checked", Content(), items, selected
    )


def no_tasks(run: Case) -> str:
    return run.files.absence(run.files.location.ticks) or f"{run.files.tasks_name} lists none"


def id_width(ids: Iterable[str]) -> int:
    """Of the column of ids, which an odd long one overflows."""
    return max((len(name) for name in ids if len(name) <= _WIDEST_ID), default=0)


def task_row(task: Task, run: Case | None, width: int) -> Content:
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
    else:
        box = text(("✓ ", GOOD)) if task.done else muted("○ ")
    return text(
        box, (f"{task.id:<{width}} " if width else "", "bold"), (task.title, MUTED if task.done else "")
    )


def verdicts(history: TaskReviews, most: int = LONGEST_CHAIN) -> Content:
    chain = text((" › ", MUTED)).join(coloured(review.status) for review in history.reviews[-most:])
    resolved = history.reviews[-1].resolved and history.reviews[-1].is_cycle
    return text(
        muted("… › " if len(history.reviews) > most else ""), chain, muted(" resolved" if resolved else "")
    )
