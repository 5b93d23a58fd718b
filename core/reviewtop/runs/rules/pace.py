"""What a run's ticks say: how long a silence is normal for it, and which task it is on."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil

from reviewtop.model.times import MINUTE
from reviewtop.runs.evidence import Evidence, Tick
from reviewtop.runs.tasks import Task

DEFAULT_QUIET_LIMIT = timedelta(minutes=30)
_SHORTEST_LIMIT, _LONGEST_LIMIT = timedelta(minutes=20), timedelta(minutes=60)
FEWEST_GAPS = 5
QUIET_RULE = (
    "The quiet limit is three times the run's 90th-percentile gap between ticks, kept between 20m and 60m; "
    f"30m with under {FEWEST_GAPS} gaps. Past it the live run is overdue, and past twice that, stopped."
)


def tick_gaps(ticks: Sequence[Tick]) -> list[timedelta]:
    times = sorted({tick.time for tick in ticks if tick.witnessed})
    return [later - earlier for earlier, later in pairwise(times)]


def quiet_limit(gaps: Sequence[timedelta]) -> timedelta:
    if len(gaps) < FEWEST_GAPS:
        return DEFAULT_QUIET_LIMIT
    slow = sorted(gaps)[ceil(0.9 * len(gaps)) - 1]
    # In whole minutes, since that is how it is shown, and how often a run is judged again.
    return min(max(ceil(3 * slow / MINUTE) * MINUTE, _SHORTEST_LIMIT), _LONGEST_LIMIT)


def current_task(evidence: Evidence, named: Task | None = None) -> Task | None:
    """`named` is the one that the executor says it is on."""
    tasks = evidence.facts.tasks
    if named and not named.done:
        return named
    still_open = [task for task in tasks.tasks if not task.done]
    still_open = [task for task in still_open if task.id] or still_open
    if not still_open or not evidence.ticks:
        return next(iter(still_open), None)
    latest = evidence.ticks[-1]
    ticked = [task for task in tasks.tasks if task.done and task.name in latest.tasks]
    line = max((task.ref.line or 0 for task in ticked if task.id or not still_open[0].id), default=0)
    # With no history the latest tick is only a guess, which the loop's own pointer can correct.
    pointed = None if latest.witnessed else evidence.facts.pointed
    return next(
        (task for task in still_open if task is pointed or (task.ref.line or 0) > line), still_open[0]
    )


def ticked_since(evidence: Evidence, time: datetime, beyond: Task | None) -> list[str]:
    """With no history, only the tasks listed after `beyond` are taken to be new."""
    line = beyond.ref.line or 0 if beyond else 0
    further = {task.name for task in evidence.facts.tasks.tasks if beyond and (task.ref.line or 0) > line}
    later = (tick for tick in evidence.ticks if tick.time > time)
    return list(dict.fromkeys(name for t in later for name in t.tasks if t.witnessed or name in further))
