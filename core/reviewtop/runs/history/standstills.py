"""When a run stood still, and why, as far as its record tells."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from reviewtop.model.agents import AgentState, Role
from reviewtop.model.events import LATER, Box, Event, Kind
from reviewtop.model.times import LATEST, MINUTE
from reviewtop.runs.case import Case
from reviewtop.runs.history.story import Held

_SHORTEST_STOP = timedelta(minutes=2)
_AGENT_CAUSES: dict[str, str] = {
    AgentState.LIMITED: "on a usage limit",
    AgentState.WAITING: "waiting for you in its session",
    AgentState.RETRYING: "retrying its model",
    AgentState.TURN_ENDED: "with its turn ended",
    AgentState.INTERRUPTED: "after an interruption",
    AgentState.GONE: "with its process gone",
}


class Standstill(Struct, frozen=True):
    start: datetime
    end: datetime | None  # None while it lasts
    cause: str  # an agent's state, held or silence
    why: str  # completes "Stopped from ... to ..."


def standstills(case: Case, events: list[Event], holds: Iterable[Held], now: datetime) -> list[Standstill]:
    moves = sorted({event.time for event in events if event.time and event.time <= now and _is_work(event)})
    afterwards = {event.time for event in events if event.label == LATER}
    moves = [time for time in moves if time not in afterwards]  # such as ticks that were committed late
    known = [*_agent_stops(events, moves), *_holds(holds, moves)]
    known = [stop for stop in known if (stop.end or now) - stop.start >= _SHORTEST_STOP]
    if case.standing.ignored and (case.life.silence or timedelta()) < case.life.quiet_limit:
        known = [stop for stop in known if stop.end or stop.cause != "held"]  # it is going on regardless
    last = max([*moves[-1:], case.life.executor.time]) if case.life.executor else None
    gaps: list[tuple[datetime, datetime | None]] = [
        *pairwise(moves),
        *([(last, None)] if last and case.life.live else []),
    ]
    silences = [
        Standstill(start, end, "silence", _silence(case, start))
        for start, end in gaps
        if (end or now) - start >= case.life.quiet_limit
        and not any(stop.start < (end or now) and start < (stop.end or now) for stop in known)
    ]
    # An executor that has finished its run is not standing still.
    ticks = (event.time for event in events if event.label is Box.CHECKED and event.time)
    over = max(ticks, default=LATEST) if case.life.finished else LATEST
    found = (s for s in (*known, *silences) if not case.life.finished or (s.end and s.start < over))
    return sorted(found, key=lambda stop: stop.start)


def _is_work(event: Event) -> bool:
    said = event.kind in (Kind.CHAT, Kind.HEARTBEAT) and event.agent in ("executor", "coordinator")
    return said or (event.kind is Kind.COMMIT and event.label != LATER) or event.label is Box.CHECKED


def _next_after(times: list[datetime], start: datetime) -> list[datetime]:
    return times[bisect_right(times, start) :][:1]


def _agent_stops(events: list[Event], moves: list[datetime]) -> Iterator[Standstill]:
    states = [
        (e.time, e.agent_state) for e in events if e.agent_state and e.agent == Role.EXECUTOR and e.time
    ]
    for position, (start, state) in enumerate(states):
        if state in _AGENT_CAUSES:
            # The watcher may have gone before the run went on.
            ends = [time for time, _ in states[position + 1 : position + 2]] + _next_after(
                moves, start + MINUTE
            )
            yield Standstill(start, min(ends, default=None), str(state), _AGENT_CAUSES[state])


def _holds(holds: Iterable[Held], moves: list[datetime]) -> Iterator[Standstill]:
    """From the last work done under each, since a hold bites only when the agent pauses."""
    for hold in holds:
        start = max([hold.start, *(time for time in moves if time < (hold.end or LATEST))])
        yield Standstill(start, hold.end, "held", f"under a {hold.label}")


def _silence(case: Case, start: datetime) -> str:
    said = "with no tick, commit or message from the executor"
    standing = next((b for b in case.blockers if b.since and b.since <= start and not b.inferred), None)
    return f"{said}, while the {standing.label} stood" if standing else said
