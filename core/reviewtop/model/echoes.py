"""One happening is often written down in several places. A timeline tells it once."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from reviewtop.model.events import Event, Kind

PEOPLE = ("you", "human", "operator")  # what the records call the person
_AT_ONCE = timedelta(seconds=60)
_REACH = 4  # entries on either side


def without_echoes(events: Sequence[Event]) -> list[Event]:
    first_verdict = next((event for event in events if event.kind is Kind.GATE and event.is_verdict), None)
    return [
        event
        for place, event in enumerate(events)
        # The first verdict is how a watcher found the run, and no change in it.
        if event.kind not in _ECHOING or not (event is first_verdict or _is_echo(event, _near(events, place)))
    ]


_ECHOING = frozenset((Kind.SIGNAL, Kind.CHAT, Kind.GATE, Kind.ACTION))


def _is_echo(event: Event, near: Iterator[Event]) -> bool:
    if event.kind is Kind.ACTION:
        return event.decision is not None and event.decision.only_asked
    if event.kind is Kind.GATE:
        # A change of verdict is news only if nothing else tells of it, as when time alone brings it.
        return event.is_verdict and any(not other.routine for other in near)
    if event.agent.casefold() in PEOPLE:
        return any(other.kind is Kind.ACTION and other.agent in PEOPLE for other in near)
    # Of a signal and its message, the message says more.
    return event.kind is Kind.SIGNAL and any(
        other.kind is Kind.CHAT
        and (other.label, other.task) == (event.label, event.task)
        and not event.resolves
        for other in near
    )


def _near(events: Sequence[Event], place: int) -> Iterator[Event]:
    if time := events[place].time:
        for other in (*events[max(0, place - _REACH) : place], *events[place + 1 : place + 1 + _REACH]):
            if other.time and abs(other.time - time) <= _AT_ONCE:
                yield other
