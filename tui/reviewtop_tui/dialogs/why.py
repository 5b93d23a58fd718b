"""Why a run has its verdict, and the decisions made on it before."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.formats.ralph.rules.convergence import Cycle
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat
from reviewtop.formats.ralph.rules.loop import RESUME
from reviewtop.formats.ralph.story import cycle_decision
from reviewtop.model.decisions import Decision
from reviewtop.model.text import plural
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import deciding_ref
from reviewtop.runs.case import SpecRun
from reviewtop.watch.snapshot import Run
from reviewtop_tui.dialogs.base import Browser, Dialog, Item, Sheet
from reviewtop_tui.dialogs.evidence import (
    PastContents,
    checklist,
    step_in_full,
    step_table,
    steps_in_full,
    time_column,
)
from reviewtop_tui.widgets.style import (
    ACCENT,
    ANSWER_COLOURS,
    WARN,
    Part,
    badge,
    colour,
    coloured,
    column,
    muted,
    stack,
    text,
)


def why_view(run: Run, spec: SpecRun | None, now: datetime) -> Dialog:
    verdict, past = run.verdict, run.past_contents
    items = [
        Item(row, partial(step_in_full, step, past), deciding_ref([step]))
        for step, row in zip(verdict.steps, step_table(verdict.steps), strict=True)
    ]
    if spec and not spec.life.finished:
        outlook = spec.standing.outlook
        checks, stops = outlook.checks, outlook.obstacles
        label = text("  Will the loop continue? ", (outlook.answer, ANSWER_COLOURS[outlook.continues]))
        items.append(
            Item(
                label,
                lambda: stack((checklist(checks, past), "", muted(RESUME if stops else ""))),
                deciding_ref(stops),
            )
        )
    sections = {"What would change this": verdict.would_change, "Not known": verdict.not_known}
    caveats: list[Part] = []
    for name, said in sections.items():
        caveats += [(name, "bold"), *said, ""] if said else []
    if caveats:
        items.append(Item(text("  What would change this, and what is not known"), partial(stack, caveats)))
    if spec and (issue := spec.analysis.convergence.issue) and issue.open_cycles:
        items.append(Item(muted(f"Review cycles on task {issue.task_id}, derived")))
        for cycle in issue.open_cycles[::-1][:100]:
            items.append(_entry_item(cycle_decision(spec, cycle), past, text("  ", cycle_row(cycle, now))))
    intro = stack(
        (
            text(badge(verdict.attention), "  ", (verdict.headline, "bold")),
            text(muted("Next: "), verdict.next_step),
        )
    )
    deciding = next((position for position, step in enumerate(verdict.steps) if step.deciding), 0)
    return Browser(f"Why? {run.name}, as of {wall_time(now, now)}", intro, items, deciding)


def decision_list(
    run: Run, entries: Sequence[Decision], now: datetime, selected: Decision | None = None
) -> Dialog:
    heading, newest_first = f"Decisions: {run.name}", entries[::-1]
    if not entries:
        return Sheet(heading, muted("No review cycle, forced gate or change of verdict is on record yet."))
    items = []
    for entry, time in zip(
        newest_first, time_column([entry.time for entry in newest_first], now), strict=True
    ):
        when = muted(f"{time}{entry.kind:<10}")
        outcome = column((entry.outcome.replace("_", " "), colour(entry.outcome)), 11)
        items.append(_entry_item(entry, run.past_contents, text(when, outcome, entry.summary)))
    deferred = sum(entry.is_deferral for entry in entries)
    intro = muted(
        f"{plural(len(entries), 'decision')}, {deferred} deferred. Cycles are derived from the files."
    )
    return Browser(heading, intro, items, newest_first.index(selected) if selected else 0)


def _entry_item(entry: Decision, past: PastContents, label: Content) -> Item:
    def detail() -> Content:
        return stack(((entry.summary, "bold"), steps_in_full(entry.steps, entry.detail, past)))

    return Item(
        label, detail, deciding_ref(entry.steps), entry.time, task=entry.task if entry.kind == "cycle" else ""
    )


def cycle_row(cycle: Cycle, now: datetime) -> Content:
    when = wall_time(cycle.time, now) if cycle.time else "undated"
    outcome = text(("not counted", ACCENT)) if cycle.deferred else text((f"round {cycle.rounds}", WARN))
    return text(
        muted(f"{when:<8} "),
        column(coloured(cycle.label[:4]), 5),
        outcome,
        muted(_gate_word(cycle)),
    )


def _gate_word(cycle: Cycle) -> str:
    heartbeat = cycle.heartbeat or Heartbeat("fresh" if cycle.deferred else "stale")
    said = {"fresh": ": was alive", "absent": ": no heartbeat"}.get(heartbeat.state, ": was silent")
    return said if cycle.time else ""
