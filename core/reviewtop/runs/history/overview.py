"""A run at a glance: stretches over time, and the figures that its record supports."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.events import LATER, Event, Kind, Mark
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.text import plural
from reviewtop.model.times import MINUTE, span
from reviewtop.runs.case import Case
from reviewtop.runs.detail import HistoryQuery
from reviewtop.runs.history.story import Held, Story

Condition = Literal["none", "stale", "fresh", "blocked"]
Stretch = tuple[datetime, datetime]
_FEWEST_GAPS = 2


class Tally(Struct, frozen=True, gc=False):
    time: datetime
    done: int
    total: int


class Cell(Struct, frozen=True):
    state: Condition
    mark: Mark | None
    done: float | None  # the share of tasks checked


class Figures(Struct, frozen=True):
    """None where the record does not support a figure."""

    time_per_task: timedelta | None
    passed_first_time: int
    reviewed: int
    blocked: timedelta | None
    deferrals: int
    remaining: timedelta | None

    def rows(self) -> list[tuple[str, str]]:
        rows = []
        if self.time_per_task:
            rows.append(("Time per task", f"{span(self.time_per_task)} (median)"))
        if self.reviewed:
            share = self.passed_first_time / self.reviewed
            rows.append(("Passed first review", f"{self.passed_first_time} of {self.reviewed} ({share:.0%})"))
        if self.deferrals:
            rows.append(("Deferred", plural(self.deferrals, "escalation")))
        if self.blocked:
            rows.append(("Blocked", span(self.blocked)))
        if self.remaining:
            rows.append(("Remaining", f"about {span(self.remaining)} (estimate)"))
        return rows


class Overview(Struct, frozen=True):
    start: datetime
    end: datetime
    fresh: list[Stretch]
    blocked: list[Stretch]
    marks: list[tuple[datetime, Mark]]
    tallies: list[Tally]
    figures: Figures
    holds: Sequence[Held]

    def cells(self, width: int) -> list[Cell]:
        def column(time: datetime) -> int:
            return max(0, min(width - 1, int((time - self.start) / (self.end - self.start) * width)))

        states: list[Condition] = ["none"] * width
        stale = [(self.fresh[0][0], self.end)] if self.fresh else []
        layers: list[tuple[Condition, list[Stretch]]] = [
            ("stale", stale),
            ("fresh", self.fresh),
            ("blocked", self.blocked),
        ]
        for state, stretches in layers:
            for begin, end in stretches:
                if end >= self.start:
                    states[column(begin) : column(end) + 1] = [state] * (column(end) + 1 - column(begin))
        order = list(Mark)
        marks = {
            column(time): mark for time, mark in sorted(self.marks, key=lambda pair: order.index(pair[1]))
        }
        shares = {column(tally.time): tally.done / tally.total for tally in self.tallies if tally.total}
        share: float | None = None
        return [Cell(states[x], marks.get(x), share := shares.get(x, share)) for x in range(width)]


def overview(
    case: Case, story: Story, events: list[Event], tallies: list[Tally], query: HistoryQuery, is_working: bool
) -> Overview:
    now, since = query.time, query.since
    times = [m.time for m in events if m.time and m.time <= now and not m.is_verdict and m.label != LATER]
    end = max(times) if times and (case.life.finished or now - max(times) > AT_REST_AFTER) else now
    start = min(since or min(times, default=end), end - MINUTE)
    fresh = _union(story.fresh, start, end)
    gains = [after.time for before, after in pairwise(tallies) if after.done > before.done]
    holds = list(_time_held(story.holds or (), gains, now))
    marks = [(m.time, m.mark) for m in events if m.mark and m.time and start <= m.time <= end]
    blocked = _union(holds, start, now)
    figures = _figures(case, events, tallies, sum(mark is Mark.DEFERRAL for _, mark in marks), is_working)
    if story.holds is not None:
        figures = replace(figures, blocked=sum((end - begin for begin, end in blocked), timedelta()))
    return Overview(start, end, fresh, blocked, marks, tallies, figures, story.holds or ())


def _time_held(holds: Iterable[Held], ticks: list[datetime], now: datetime) -> Iterator[Stretch]:
    """A blocker that the run went past blocked nothing. A person's hold counts once it took effect."""
    for hold in holds:
        ended = hold.end or now
        during = [time for time in ticks if hold.start < time < ended]
        if hold.by_person:
            yield max([hold.start, *during]), ended
        elif not during and not hold.ignored:
            yield hold.start, ended


def _figures(
    case: Case, events: list[Event], tallies: list[Tally], deferrals: int, is_working: bool
) -> Figures:
    tasks = case.facts.tasks
    gains = [after for before, after in pairwise(tallies) if after.done > before.done]
    gaps = sorted((b.time - a.time) / (b.done - a.done) for a, b in pairwise(gains) if b.done > a.done)
    per_task = (gaps[len(gaps) // 2] + gaps[(len(gaps) - 1) // 2]) / 2 if len(gaps) >= _FEWEST_GAPS else None
    # An objection with no place in the file was edited away.
    erased = {task: e.label for e in events if e.kind is Kind.REVIEW and not e.ref for task in e.tasks}
    firsts = [
        erased.get(history.task_id) or history.first_status
        for history in case.facts.convergence.histories.values()
        if history.task
    ]
    return Figures(
        time_per_task=per_task,
        passed_first_time=firsts.count("PASS"),
        reviewed=len(firsts) - firsts.count(None),
        blocked=None,
        deferrals=deferrals,
        remaining=per_task * (tasks.total - tasks.done) if per_task and is_working else None,
    )


def _union(stretches: Iterable[Stretch], start: datetime, end: datetime) -> list[Stretch]:
    joined: list[Stretch] = []
    for begin, finish in sorted(stretches):
        begin, finish = max(begin, start), min(finish, end)
        if joined and begin <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(finish, joined[-1][1])
        elif begin <= finish:
            joined.append((begin, finish))
    return joined
