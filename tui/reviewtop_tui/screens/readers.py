"""Fills the dialogs that only show things: why, decisions, problems, tasks, reviews, hops and help."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.chain.model import ChainRun, Hop
from reviewtop.chain.rules.compare import compare_hops
from reviewtop.journal.entries import Entry
from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.model.text import plural
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Moment, Ref, Severity, Step
from reviewtop.spec.parse.files import TASKS
from reviewtop.spec.parse.reviews import Review
from reviewtop.spec.parse.tasks import Task
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.convergence import TaskHistory
from reviewtop.spec.rules.loop import RESUME, loop_answer, loop_checks, loop_continues
from reviewtop.spec.rules.timeline import cycle_entry
from reviewtop_tui import keys
from reviewtop_tui.screens.dialogs import Browser, Dialog, Item, Sheet
from reviewtop_tui.views import chain, reasoning, reviews
from reviewtop_tui.views.reasoning import PastContents
from reviewtop_tui.views.spec import cycle_row
from reviewtop_tui.views.style import (
    ACCENT,
    ANSWER_COLOURS,
    Part,
    badge,
    colour,
    coloured,
    column,
    muted,
    stack,
    text,
)
from reviewtop_tui.views.timeline import BASES


def past_of(run: Run) -> PastContents:
    # A chain's rows are whole JSON records, of which the excerpt is all that is fit to read.
    return run.files.past_contents if isinstance(run, SpecRun) else {}


def deciding_ref(steps: Sequence[Step]) -> Ref | None:
    return next(
        (ref for step in sorted(steps, key=lambda step: not step.deciding) for ref in step.refs), None
    )


def why(run: Run, now: datetime) -> Dialog:
    verdict, past = run.verdict, past_of(run)
    items = [
        Item(row, partial(reasoning.step_in_full, step, past), deciding_ref([step]))
        for step, row in zip(verdict.steps, reasoning.step_table(verdict.steps), strict=True)
    ]
    if isinstance(run, SpecRun) and not run.files.tasks.finished:
        checks = loop_checks(run.files, run.analysis.loop_gate, run.around)
        answer = loop_answer(checks)
        stops = [check for check in checks if check.answer is False]
        label = text("  Will the loop continue? ", (answer, ANSWER_COLOURS[loop_continues(checks)]))
        items.append(
            Item(
                label,
                lambda: stack((reasoning.checklist(checks, past), "", muted(RESUME * bool(stops)))),
                deciding_ref(stops),
            )
        )
    sections = {"What would change this": verdict.would_change, "Not known": verdict.not_known}
    outlook: list[Part] = []
    for name, said in sections.items():
        outlook += [(name, "bold"), *said, ""] if said else []
    if outlook:
        items.append(Item(text("  What would change this, and what is not known"), partial(stack, outlook)))
    if isinstance(run, SpecRun) and (issue := run.analysis.convergence.issue) and issue.open_cycles:
        items.append(Item(muted(f"Review cycles on task {issue.task_id}, derived")))
        for cycle in issue.open_cycles[::-1][:100]:
            items.append(_entry_item(cycle_entry(run, cycle), past, text("  ", cycle_row(cycle, now))))
    intro = stack(
        (
            text(badge(verdict.attention), "  ", (verdict.headline, "bold")),
            text(muted("Next: "), verdict.next_step),
        )
    )
    deciding = next((position for position, step in enumerate(verdict.steps) if step.deciding), 0)
    return Browser(f"Why? {run.name}, as of {wall_time(now, now)}", intro, items, deciding)


def decisions(run: Run, entries: Sequence[Entry], now: datetime, selected: Entry | None = None) -> Dialog:
    heading, newest_first = f"Decisions: {run.name}", entries[::-1]
    if not entries:
        return Sheet(heading, muted("No review cycle, forced gate or change of verdict is on record yet."))
    items = []
    for entry, time in zip(
        newest_first, _time_column([entry.time for entry in newest_first], now), strict=True
    ):
        when = muted(f"{time}{entry.kind:<10}")
        outcome = column((entry.outcome.replace("_", " "), colour(entry.outcome)), 11)
        items.append(_entry_item(entry, past_of(run), text(when, outcome, entry.summary)))
    deferred = sum(entry.outcome == "deferred" for entry in entries)
    intro = muted(
        f"{plural(len(entries), 'decision')}, {deferred} deferred. Cycles are derived from the files."
    )
    return Browser(heading, intro, items, newest_first.index(selected) if selected else 0)


def problems(snapshot: Snapshot, selected: Run | None) -> Dialog:
    titles = snapshot.titles()
    runs = sorted(
        (run for run in snapshot.runs if run.findings),
        key=lambda run: (run is not selected, list(Severity).index(run.findings[0].severity)),
    )
    groups = [
        ("reviewtop itself", snapshot.problems, None),
        *((titles[r.id], r.findings, past_of(r)) for r in runs),
    ]
    items = []
    for name, findings, past in groups:
        items += [Item(text((name, "bold")))] * bool(findings)
        items += [
            Item(reasoning.finding_row(f), partial(reasoning.finding_in_full, f, past), f.ref)
            for f in findings
        ]
    return (
        Browser("Problems", Content(), items) if items else Sheet("Problems", text("No findings in any run."))
    )


def tasks(run: SpecRun, chosen: Task | None = None) -> Dialog:
    listed, histories = run.files.tasks, run.analysis.convergence.histories
    if not listed.total:
        return Sheet(
            f"Tasks: {run.name}", muted(f"No tasks: {run.files.absence(TASKS) or 'tasks.md lists none'}.")
        )

    def detail(task: Task) -> Content:
        history = histories.get(task.id)
        state = text(muted("Reviews: "), reviews.verdicts(history)) if history else muted("Not reviewed.")
        return stack((state, *reasoning.sources([task.ref], past_of(run), context=0)))

    items, phase, selected, first_open = [], "", 0, listed.first_open
    for task in listed.tasks:
        if task.phase != phase:
            items.append(Item(muted(phase := task.phase)))
        selected = len(items) if task is (chosen or first_open) else selected
        state = coloured(history.reviews[-1].status) if (history := histories.get(task.id)) else Content()
        box = text(("► ", ACCENT)) if task is first_open else reviews.tick(task)
        label = text(box, column(state, 8 if histories else 0), (f"{task.id} ", "bold"), task.title)
        items.append(Item(label, partial(detail, task), task.ref))
    return Browser(f"Tasks: {run.name}, {listed.done}/{listed.total} checked", Content(), items, selected)


def task_reviews(run: SpecRun, history: TaskHistory, now: datetime) -> Dialog:
    def detail(review: Review, gate: Part) -> Content:
        return stack((reviews.review_in_full(review, past_of(run)), gate))

    cycles = {cycle.source: cycle for cycle in history.cycles}
    items = []
    for review, time in zip(
        history.reviews, _time_column([r.time for r in history.reviews], now), strict=True
    ):
        cycle, when = cycles.get(review), muted(time)
        outcome = (
            text((cycle.outcome, colour("deferred" if cycle.deferred else "counted"))) if cycle else Content()
        )
        label = text(when, column(coloured(review.status), 9), column(outcome, 10), review.summary)
        entry = cycle_entry(run, cycle) if cycle else None
        gate = stack(("", *reasoning.step_table(entry.steps), (entry.detail, ACCENT))) if entry else ""
        items.append(Item(label, partial(detail, review, gate), review.ref, review.time))
    name = history.task.label if history.task else history.task_id
    return Browser(f"Reviews of {name}", Content(), items, len(items) - 1)


def hops(run: ChainRun, selected: Hop, now: datetime) -> Dialog:
    def compare(before: Hop, after: Hop) -> Content:
        return chain.comparison(compare_hops(before, after))

    width = max(chain.hop_line(hop, now).cell_length for hop in run.hops) + 2
    items = [
        Item(
            text(column(chain.hop_line(hop, now), width), next(iter(hop.findings), "")),
            partial(chain.hop_in_full, hop),
            hop.reply.ref if hop.reply else hop.ref,
            hop.answered_at or hop.asked_at,
            partial(compare, before, hop) if before else None,
        )
        for before, hop in zip((None, *run.hops), run.hops, strict=False)
    ]
    return Browser(f"Hops: {run.name}", Content(), items, selected.number - 1)


def moment_text(run: Run, moment: Moment, commit_details: Callable[[str], str] | None) -> Content:
    """Reads files, or asks git."""
    when = f"{moment.time.astimezone():%Y-%m-%d %H:%M:%S}, " if moment.time else ""
    lines: list[Part] = [muted(f"{when}{BASES[moment.basis]}")]
    if moment.body:
        return stack((*lines, "", commit_details(moment.body) if commit_details else moment.body[:50_000]))
    return stack((*lines, *reasoning.sources([moment.ref] if moment.ref else [], past_of(run), context=0)))


def help_sheet() -> Dialog:
    lines: list[Part] = []
    for scope, name in keys.SCOPE_TITLES.items():
        lines += [
            (name, "bold"),
            *(text((f"  {k.shown:<7}", f"bold {ACCENT}"), k.help) for k in keys.in_scope(scope)),
            "",
        ]
    return Sheet("Keys", stack((*lines, muted("A ~ marks what was inferred, derived or only claimed."))))


def _time_column(times: list[datetime | None], now: datetime) -> list[str]:
    written = [wall_time(time, now) if time else "undated" for time in times]
    width = max(map(len, written), default=0)
    return [f"{time:>{width}}  " for time in written]


def _entry_item(entry: Entry, past: PastContents, label: Content) -> Item:
    def detail() -> Content:
        return stack(((entry.summary, "bold"), reasoning.steps_in_full(entry.steps, entry.detail, past)))

    return Item(label, detail, deciding_ref(entry.steps), entry.time)
