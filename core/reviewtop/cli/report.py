"""`report`: a Markdown account of a run, fit to paste into a pull request."""

import re
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime

from reviewtop.chain.model import ChainRun
from reviewtop.cli.context import Context, SlowProgress
from reviewtop.live.search import since
from reviewtop.live.snapshot import Run, extent
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import iso, span
from reviewtop.model.verdict import NOTHING_TO_DO, Attention, Basis, Kind, Mark, Moment, Ref
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.overview import glance
from reviewtop.spec.rules.timeline import Historian, Timeline


def report(arguments: Namespace) -> int:
    context = Context(arguments)
    start, snapshot = context.past_time("since"), context.snapshot(with_branch=True)
    run, now = context.run(snapshot), snapshot.now
    timeline = Historian(run, context.journal).timeline(run, now, SlowProgress())
    sections = {
        "Outcome": list(_outcome(run, timeline, now, start)),
        "What needs a person": list(_needs_a_person(run)),
    }
    if isinstance(run, SpecRun):
        sections["Deferrals"] = list(_deferrals(timeline, start))
        sections["Escalations"] = list(_escalations(timeline, start))
        sections["Tasks that took the most rounds"] = list(_hardest_tasks(run, start))
    else:
        sections["Hops"] = list(_hops(run, start))
    sections["Findings"] = [
        f"- **{f.severity}** `{f.code}`: {code(f.message)}{_cited(f.ref)}\n  - Fix: {code(f.fix)}"
        for f in run.findings
    ]
    period = f"from {iso(start)} to {iso(now)}" if start else f"up to {iso(now)}"
    print(f"# Run report: {code(run.name)}\n")
    print(f"Covers the run {period}. Rounds and deferrals are derived from the files.")
    for title, lines in sections.items():
        print(f"\n## {title}\n", *(lines or ["None."]), sep="\n")
    return 0


def code(text: str) -> str:
    """Inside a code span, agent text cannot become a link, an image, HTML or a mention."""
    text = one_line(text, 600) or "-"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _cited(ref: Ref | None) -> str:
    return f" ({code(ref.label)})" if ref else ""


def _outcome(run: Run, timeline: Timeline, now: datetime, start: datetime | None) -> Iterator[str]:
    yield f"**{run.verdict.attention.label}**: {code(run.verdict.headline)}\n"
    yield f"- Progress: {extent(run) or 'no tasks'}"
    if isinstance(run, SpecRun):
        if start:
            ticks = [
                m
                for m in since(timeline.moments, start)
                if m.kind is Kind.TASK and m.text.startswith("checked")
            ]
            yield f"- Seen checked in this period: {plural(len(ticks), 'task')}"
        yield f"- Branch: {code(run.around.branch.summary if run.around.branch else run.around.git_note)}"
        yield from (f"- {name}: {value}" for name, value in glance(run, timeline, now, start).figures.rows())
    elif run.ruling:
        yield f"- CCB's own ruling: {code(run.ruling.summary)}"


def _needs_a_person(run: Run) -> Iterator[str]:
    if run.verdict.next_step != NOTHING_TO_DO and run.verdict.attention is not Attention.IDLE:
        yield f"- Next: {code(run.verdict.next_step)}"
    for blocker in run.analysis.blockers if isinstance(run, SpecRun) else ():
        name = code(blocker.label) + " (inferred)" * blocker.inferred
        yield f"- {name}: {code(blocker.reason)}{_cited(blocker.ref)}"


def _deferrals(timeline: Timeline, start: datetime | None) -> Iterator[str]:
    for entry in since(timeline.decisions, start):
        if entry.outcome == "deferred":
            yield f"- {iso(entry.time) if entry.time else 'Undated'}: {code(entry.summary)}"
            yield from (
                f"  - {code(ref.label)}: {code(ref.excerpt)}"
                for step in entry.steps
                for ref in step.refs
                if ref.line
            )


def _escalations(timeline: Timeline, start: datetime | None) -> Iterator[str]:
    first: Moment | None = None
    for moment in since(timeline.moments, start):
        if moment.mark is Mark.ESCALATION:
            when = (
                iso(moment.time) + " (claimed)" * (moment.basis is Basis.CLAIMED)
                if moment.time
                else "Undated"
            )
            # One escalation is usually written to both the log and the chat.
            twin = first is not None and first.kind is not moment.kind and first.task == moment.task
            first = None if twin else moment
            yield f"{'  ' * twin}- {when}, by {code(moment.agent)}: {code(moment.text)}{_cited(moment.ref)}"


def _hardest_tasks(run: SpecRun, start: datetime | None) -> Iterator[str]:
    tried = [
        (cycles, history)
        for history in run.analysis.convergence.histories.values()
        if (cycles := [c for c in history.cycles if not (start and c.time and c.time < start)])
    ]
    tried.sort(key=lambda pair: (-sum(not cycle.deferred for cycle in pair[0]), -len(pair[0])))
    for cycles, history in tried[:10]:
        deferred = sum(cycle.deferred for cycle in cycles)
        name = history.task.label if history.task else history.task_id
        rounds = plural(len(cycles) - deferred, "round")
        yield f"- {code(name)}: {rounds}, {deferred} deferred, now {history.reviews[-1].status}"


def _hops(run: ChainRun, start: datetime | None) -> Iterator[str]:
    for hop in run.hops:
        if not (start and hop.answered_at and hop.answered_at < start):
            took = f" after {span(hop.duration)}" if hop.duration else ""
            verdict = hop.verdict or "awaited"
            yield f"- Hop {hop.number}, to {code(hop.reviewer)}: **{verdict}**{took}{_cited(hop.ref)}"
            said = [f"The reply {hop.fault.reason}"] if hop.fault else hop.findings[:3]
            yield from (f"  - {code(line)}" for line in said)
