"""A spec's tasks, and one task's reviews."""

from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.spec.parse.files import TASKS
from reviewtop.spec.parse.reviews import Review
from reviewtop.spec.parse.tasks import Task
from reviewtop.spec.rules.convergence import TaskHistory
from reviewtop.spec.rules.run import SpecRun
from reviewtop.spec.rules.timeline import cycle_decision
from reviewtop_tui.dialogs.base import Browser, Dialog, Item, Sheet
from reviewtop_tui.dialogs.evidence import PastContents, sources, step_table, time_column
from reviewtop_tui.widgets.style import (
    ACCENT,
    GOOD,
    MUTED,
    Part,
    colour,
    coloured,
    column,
    muted,
    stack,
    text,
)

LONGEST_CHAIN = 7


def task_list(run: SpecRun, chosen: Task | None = None) -> Dialog:
    listed, histories = run.files.tasks, run.analysis.convergence.histories
    if not listed.total:
        return Sheet(
            f"Tasks: {run.name}", muted(f"No tasks: {run.files.absence(TASKS) or 'tasks.md lists none'}.")
        )

    def detail(task: Task) -> Content:
        history = histories.get(task.id)
        state = text(muted("Reviews: "), verdicts(history)) if history else muted("Not reviewed.")
        return stack((state, *sources([task.ref], run.past_contents, context=0)))

    items, phase, selected, first_open = [], "", 0, listed.first_open
    for task in listed.tasks:
        if task.phase != phase:
            items.append(Item(muted(phase := task.phase)))
        selected = len(items) if task is (chosen or first_open) else selected
        state = coloured(history.reviews[-1].status) if (history := histories.get(task.id)) else Content()
        box = text(("► ", ACCENT)) if task is first_open else tick(task)
        label = text(box, column(state, 8 if histories else 0), (f"{task.id} ", "bold"), task.title)
        items.append(Item(label, partial(detail, task), task.ref))
    return Browser(f"Tasks: {run.name}, {listed.done}/{listed.total} checked", Content(), items, selected)


def task_reviews(run: SpecRun, history: TaskHistory, now: datetime) -> Dialog:
    def detail(review: Review, gate: Part) -> Content:
        return stack((review_in_full(review, run.past_contents), gate))

    cycles = {cycle.source: cycle for cycle in history.cycles}
    items = []
    for review, time in zip(
        history.reviews, time_column([r.time for r in history.reviews], now), strict=True
    ):
        cycle, when = cycles.get(review), muted(time)
        outcome = (
            text((cycle.outcome, colour("deferred" if cycle.deferred else "counted"))) if cycle else Content()
        )
        label = text(when, column(coloured(review.status), 9), column(outcome, 10), review.summary)
        entry = cycle_decision(run, cycle) if cycle else None
        gate = stack(("", *step_table(entry.steps), (entry.detail, ACCENT))) if entry else ""
        items.append(Item(label, partial(detail, review, gate), review.ref, review.time))
    name = history.task.label if history.task else history.task_id
    return Browser(f"Reviews of {name}", Content(), items, len(items) - 1)


def tick(task: Task) -> Content:
    return text(("✓ ", GOOD)) if task.done else muted("○ ")


def verdicts(history: TaskHistory, most: int = LONGEST_CHAIN) -> Content:
    chain = text((" › ", MUTED)).join(coloured(review.status) for review in history.reviews[-most:])
    resolved = history.reviews[-1].resolved and history.reviews[-1].is_cycle
    return text(
        muted("… › " if len(history.reviews) > most else ""), chain, muted(" resolved" if resolved else "")
    )


def review_in_full(review: Review, past: PastContents) -> Content:
    """May read the file."""
    if not review.is_cycle:
        return stack(sources([review.ref], past, context=0)[1:])
    parts = {"Failed": review.criterion, "Evidence": review.evidence, "Fix hint": review.fix_hint}
    lines: list[Part] = [line for name, said in parts.items() if said for line in ((name, "bold"), said, "")]
    return stack([*(lines or [muted("The entry gives no evidence.")]), muted(review.ref.label)])
