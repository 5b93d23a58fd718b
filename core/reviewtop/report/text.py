"""A digest as headings and lines of plain text, for Markdown or the screen to dress."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, TypeVar

from reviewtop.model.dispute import Dispute
from reviewtop.model.events import LATER, Event, Mark
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import one_line, plural, sentence, some
from reviewtop.model.times import DAY, as_local, span
from reviewtop.model.verdict import Finding, Ref, Severity, deciding_ref
from reviewtop.report.digest import Chapter, RunDigest
from reviewtop.runs.history.standstills import Standstill
from reviewtop.runs.tasks import Task

_MOST_TASKS, _MOST_COMMITS, _MOST_BLOCKERS, _MOST_OF_THE_REST = 25, 15, 3, 8

Listed = TypeVar("Listed")


class Line(NamedTuple):
    lead: str  # stands out
    text: str = ""
    ref: Ref | None = None
    depth: int = 1  # of its bullet; 0 for a paragraph


class Section(NamedTuple):
    level: int
    title: str
    lines: list[Line]


class DigestText:
    def __init__(self, digest: RunDigest, in_utc: bool = False) -> None:
        self._digest = digest
        self._zoned: Callable[[datetime], datetime] = (lambda t: t.astimezone(UTC)) if in_utc else as_local

    @property
    def period(self) -> str:
        start, now = self._digest.since, self._zoned(self._digest.now)
        opening = f"{self._zoned(start):%Y-%m-%d %H:%M} to" if start else "up to"
        day = "" if start and self._zoned(start).date() == now.date() else f"{now:%Y-%m-%d} "
        return f"{opening} {day}{now:%H:%M %Z}"

    @property
    def totals(self) -> str:
        """The period in a line; empty if nothing happened."""
        accounts = [chapter.account for chapter in self._digest.chapters]
        counts = {
            "finished task": sum(len(account.finished) for account in accounts),
            "doubt": sum(len(account.doubts) for account in accounts),
            "commit": sum(len(account.commits) for account in accounts),
            "dispute": sum(len(account.disputes) for account in accounts),
            "standstill": sum(len(account.standstills) for account in accounts),
        }
        return ", ".join(plural(count, noun) for noun, count in counts.items() if count)

    def sections(self) -> list[Section]:
        """None of them is empty."""
        digest = self._digest
        needs = [line for chapter in digest.chapters if chapter.urgent for line in _needs(chapter)]
        sections = [Section(1, "What needs you", needs)]
        for chapter in (chapter for chapter in digest.chapters if chapter.moved):
            run, account = chapter.run.summary, chapter.account
            summary = [] if chapter.urgent else [Line("", sentence(run.conclusion.headline), depth=0)]
            summary += [Line("", f"{name}: {value}") for name, value in account.facts]
            title = f"{chapter.title}: {run.conclusion.attention.label}" + (
                f", {run.extent}" if run.extent else ""
            )
            findings = [f for f in run.findings if f.severity is not Severity.NOTE and not f.is_doubt]
            doubted = {doubt.task for doubt in account.doubts}
            if ids := [task.name for task in account.unreviewed]:
                which = f"task{'s' * (len(ids) > 1)} {some(ids, 20)}"
                summary.append(Line("", f"Checked, with no verdict on record: {which}"))
            sections += [
                Section(1, title, summary or [Line("", sentence(run.conclusion.headline), depth=0)]),
                Section(2, "In doubt", _first(account.doubts, lambda doubt: iter([Line("", doubt.message)]))),
                Section(
                    2,
                    f"Finished: {plural(len(account.finished), 'task')}",
                    _last(account.finished, _MOST_TASKS, partial(self._tick, doubted)),
                ),
                Section(
                    2,
                    f"Committed: {plural(len(account.commits), 'commit')}",
                    _last(account.commits, _MOST_COMMITS, self._commit),
                ),
                Section(
                    2, "Changed after it finished", _last(account.later, _MOST_OF_THE_REST, self._commit)
                ),
                Section(2, "Fought over", _first(account.disputes, self._fight)),
                Section(2, "Stood still", _last(account.standstills, _MOST_OF_THE_REST, self._standstill)),
                Section(2, f"Left: {plural(len(account.left), 'task')}", _first(account.left, _open_task)),
                Section(2, "Findings", _first(findings, _finding)),
            ]
        if digest.quiet:
            names = some([f"{title} ({_resting(run)})" for title, run in digest.quiet], 12)
            sections.append(Section(1, "Quiet", [Line("", f"Nothing happened in {names}.", depth=0)]))
        return [section for section in sections if section.lines]

    def _time(self, time: datetime | None) -> str:
        """With its day, unless that is plain from the period."""
        start, now = self._digest.since, self._digest.now
        if not time:
            return "undated"
        within_a_day = start is not None and now - DAY < start <= time
        today = self._zoned(time).date() == self._zoned(now).date()
        return self._zoned(time).strftime("%H:%M" if today or within_a_day else "%b %d %H:%M")

    def _tick(self, doubted: Collection[str | None], tick: Event) -> Iterator[Line]:
        doubt = ", in doubt" if tick.task in doubted else ""
        title = tick.text.removeprefix(f"{tick.label} {tick.task}").strip()
        yield Line(tick.task, f"{one_line(title, 110)} ({self._time(tick.time)}{doubt})")

    def _commit(self, commit: Event) -> Iterator[Line]:
        yield Line("", f"{one_line(commit.text.removeprefix(LATER), 130)} ({self._time(commit.time)})")

    def _fight(self, dispute: Dispute) -> Iterator[Line]:
        yield Line(dispute.id, f"{one_line(dispute.title, 80)}: {dispute.standing}".removeprefix(": "))
        told = [entry for entry in dispute.objections if entry.event.mark is not Mark.ESCALATION][-1:]
        told += [entry for entry in dispute.thread if entry.event.mark is Mark.DEFERRAL][-1:]
        told += [entry for entry in dispute.thread if entry.event.mark is Mark.ESCALATION][-1:]
        for entry in (entry for entry in dispute.thread if entry in told):
            event, said = entry.event, entry.event.text
            said += f": {entry.notes[0][1]}" if entry.hop and entry.notes else ""
            words = one_line(said, 220) if event.mark is Mark.DEFERRAL else f"“{one_line(said, 220)}”"
            yield Line("", f"{self._time(event.time)}, {event.agent or event.kind}: {words}", event.ref, 2)
        rounds, deferred = (
            sum(e.event.mark is mark for e in dispute.thread) for mark in (Mark.ROUND, Mark.DEFERRAL)
        )
        counts = f"{plural(rounds, 'round')}, {deferred} deferred. " if deferred else ""
        yield Line("", counts + dispute.closing, depth=2)

    def _standstill(self, stop: Standstill) -> Iterator[Line]:
        start, lasted = self._time(stop.start), span((stop.end or self._digest.now) - stop.start)
        period = f"{start} to {self._time(stop.end)}" if stop.end else f"since {start}"
        yield Line("", f"{'quiet' if stop.cause == 'silence' else 'stopped'} {period} {stop.why} ({lasted})")


def _needs(chapter: Chapter) -> Iterator[Line]:
    verdict = chapter.run.verdict
    source = deciding_ref(step for step in verdict.steps if step.deciding)
    yield Line(
        f"{chapter.title}, {verdict.attention.label}:",
        verdict.headline,
        source if source and source.line else None,
    )
    yield Line("", f"Next: {verdict.next_step}", depth=2)
    others = [blocker for blocker in chapter.account.blockers if blocker.ref != source]
    for blocker in others[:_MOST_BLOCKERS]:
        name = blocker.label + (" (inferred)" if blocker.inferred else "")
        yield Line("", f"{name}: “{blocker.reason}”", blocker.ref, 2)
    if len(others) > _MOST_BLOCKERS:
        yield Line("", f"and {plural(len(others) - _MOST_BLOCKERS, 'more blocker')}", depth=2)


def _open_task(task: Task) -> Iterator[Line]:
    yield Line(task.id or "No id:", one_line(task.title, 110))


def _finding(finding: Finding) -> Iterator[Line]:
    yield Line(f"{finding.severity.capitalize()}:", f"{finding.message} {finding.fix}", finding.ref)


def _resting(run: RunSummary) -> str:
    return "dormant" if run.is_abandoned else run.conclusion.attention.label.lower()


def _first(items: Sequence[Listed], lines: Callable[[Listed], Iterator[Line]]) -> list[Line]:
    rest = (
        [Line("", f"and {len(items) - _MOST_OF_THE_REST:,} more")] if len(items) > _MOST_OF_THE_REST else []
    )
    return [*(line for item in items[:_MOST_OF_THE_REST] for line in lines(item)), *rest]


def _last(items: Sequence[Listed], most: int, lines: Callable[[Listed], Iterator[Line]]) -> list[Line]:
    rest = [Line("", f"({len(items) - most:,} earlier left out)")] if len(items) > most else []
    return [*rest, *(line for item in items[-most:] for line in lines(item))]
