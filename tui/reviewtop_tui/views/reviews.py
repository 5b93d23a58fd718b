"""Panel 5: each task's chain of verdicts, or a chain's hops."""

from datetime import datetime
from typing import NamedTuple

from textual.content import Content

from reviewtop.chain.model import ChainRun, Hop
from reviewtop.live.snapshot import Run
from reviewtop.model.text import one_line, plural
from reviewtop.spec.parse.files import REVIEWS
from reviewtop.spec.parse.reviews import Review
from reviewtop.spec.parse.tasks import Task
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.convergence import TaskHistory
from reviewtop_tui.views.chain import hop_line
from reviewtop_tui.views.reasoning import PastContents, sources
from reviewtop_tui.views.style import (
    BAD,
    GOOD,
    MUTED,
    WARN,
    Part,
    coloured,
    column,
    muted,
    stack,
    text,
    title,
)

_LONGEST_CHAIN = 7
_SHORTEST_LABEL = 20


class ReviewRow(NamedTuple):
    """With no target, a line of detail. `key` keeps the cursor on its row as the list changes."""

    target: TaskHistory | Task | Hop | None
    line: Content | None = None
    key: object = None


class ReviewsView(NamedTuple):
    title: Content
    rows: list[ReviewRow]
    brief: Content
    summary: str
    first: int = 0  # where the cursor starts


def reviews_view(run: Run, now: datetime) -> ReviewsView:
    return _hops(run, now) if isinstance(run, ChainRun) else _tasks(run)


def review_row(row: ReviewRow, width: int) -> Content:
    history = row.target
    if isinstance(history, Task):
        return text(tick(history), (f"{history.id} ", "bold"), (history.title, MUTED if history.done else ""))
    if not isinstance(history, TaskHistory):
        return row.line or Content()
    name = history.task.title if history.task else history.reviews[-1].title
    label = text((history.task_id, "bold"), f"  {name}")
    if history.active:
        state = text(("! OPEN", f"bold {BAD}"))
    else:
        room = width - 2 - min(label.cell_length, _SHORTEST_LABEL)
        chains = (verdicts(history, most) for most in range(min(_LONGEST_CHAIN, len(history.reviews)), 0, -1))
        state = next((chain for chain in chains if chain.cell_length <= room), verdicts(history, 1))
    return text(column(label, width - state.cell_length - 2), "  ", state)


def tick(task: Task) -> Content:
    return text(("✓ ", GOOD)) if task.done else muted("○ ")


def verdicts(history: TaskHistory, most: int = _LONGEST_CHAIN) -> Content:
    chain = text((" › ", MUTED)).join(coloured(review.status) for review in history.reviews[-most:])
    resolved = history.reviews[-1].resolved and history.reviews[-1].is_cycle
    return text(muted("… › " * (len(history.reviews) > most)), chain, muted(" resolved" * resolved))


def review_in_full(review: Review, past: PastContents) -> Content:
    """May read the file."""
    if not review.is_cycle:
        return stack(sources([review.ref], past, context=0)[1:])
    parts = {"Failed": review.criterion, "Evidence": review.evidence, "Fix hint": review.fix_hint}
    lines: list[Part] = [line for name, said in parts.items() if said for line in ((name, "bold"), said, "")]
    return stack([*(lines or [muted("The entry gives no evidence.")]), muted(review.ref.label)])


def _tasks(run: SpecRun) -> ReviewsView:
    files, convergence = run.files, run.analysis.convergence
    if not convergence.histories:
        said = muted(f"No reviews: {files.absence(REVIEWS) or 'none is written yet'}.")
        # Many runs have no reviewer, and the room is better spent on their tasks.
        current, tasks = files.tasks.first_open, files.tasks.tasks
        listed = [ReviewRow(None, said), *(ReviewRow(task, key=task.ref.line) for task in tasks)]
        first = tasks.index(current) + 1 if current else 0
        return ReviewsView(
            title(5, "Review history", "none", MUTED), listed, said, "tasks.md" * bool(tasks), first
        )
    histories = sorted(convergence.histories.values(), key=lambda history: not history.active)
    rows = []
    for history in histories:
        rows.append(ReviewRow(history, key=history.task_id))
        if history.active:
            last = history.reviews[-1]
            details = [verdicts(history), text((f"“{last.summary}”", "italic"))]
            details += [text(muted("fix: "), one_line(last.fix_hint))] * bool(last.fix_hint)
            rows += [ReviewRow(None, text("  ", line)) for line in details]
    waiting = sum(task.done and task.id not in convergence.histories for task in files.tasks.tasks)
    summary = plural(len(files.reviews), "review") + f" · {waiting} checked, not reviewed" * bool(waiting)
    brief = Content("   ").join(
        text(f"{history.task_id} ", verdicts(history, 5)) for history in histories[:6]
    )
    count = len(convergence.issues)
    return ReviewsView(title(5, "Review history", f"{count} open" * bool(count), BAD), rows, brief, summary)


def _hops(run: ChainRun, now: datetime) -> ReviewsView:
    rows = []
    for hop in reversed(run.hops):
        rows.append(ReviewRow(hop, hop_line(hop, now), hop.number))
        said: list[Part] = (
            [(f"The reply {hop.fault.reason}.", WARN), hop.fault.line]
            if hop.fault
            else list(hop.findings[:2])
        )
        rows += [ReviewRow(None, text("  ", line)) for line in said if line]
    nothing = muted("No review has been asked for.")
    brief = text((" › ", MUTED)).join(
        coloured(hop.verdict or "awaited") for hop in run.hops[-_LONGEST_CHAIN:]
    )
    return ReviewsView(
        title(5, "Hops"), rows or [ReviewRow(None, nothing)], brief or nothing, plural(len(run.hops), "hop")
    )
