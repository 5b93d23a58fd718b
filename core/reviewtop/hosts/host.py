"""Listens to one host, and keeps what it last said or why it cannot be heard."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.hosts.arrival import Arrival
from reviewtop.hosts.carrier import Carrier, Denied, Garbled, Unreachable
from reviewtop.hosts.link import Link
from reviewtop.hosts.messages import Acknowledge, Alive, Extras, List, Listed, Manner, Run, Wants
from reviewtop.io.background import Loop
from reviewtop.model.text import one_line
from reviewtop.model.times import system_clock
from reviewtop.model.verdict import Finding

MOST_RUNS = 20_000
_BRIEF_SECONDS, _BRIEF_IF_GARBLED_SECONDS = 1.0, 10.0  # of a link's life after its first answer
# A refused login is repeated more slowly as it goes on, since servers ban those who keep failing.
_SOONEST_RETRY_SECONDS, _LATEST_RETRY_SECONDS, _LATEST_RETRY_IF_DENIED_SECONDS = 2.0, 5.0, 60.0


class Heard(Struct, frozen=True, eq=False):
    """How a host stands. With an `outage`, its runs are as they were last seen."""

    runs: Mapping[str, Run] = {}  # by key
    problems: tuple[Finding, ...] = ()
    searched: tuple[Path, ...] = ()
    is_awaited: bool = False  # it has neither answered nor failed yet
    outage: Unreachable | None = None
    since: datetime | None = None  # of the outage


class Host:
    def __init__(self, carrier: Carrier, paths: tuple[str, ...]) -> None:
        self.carrier, self.name, self.paths = carrier, carrier.host, paths
        self.heard = Heard(is_awaited=True)
        self.manner = Manner()
        self.loop = Loop(f"Listening to {self.name}", self._listen)
        self.on_news: Callable[[], object] = lambda: None
        self._link: Link | None = None
        self._probation_seconds = 0.0

    def ask(self, wants: Wants) -> Heard:
        """Once, over a link of its own."""
        try:
            with closing(Link(self.carrier)) as link:
                return next(self._lists(link, self._order(link, wants)))[0]
        except Unreachable as outage:
            return Heard(outage=outage)

    def acknowledge(self, run: Run, undo: bool) -> None:
        if link := self._link:
            link.send(Acknowledge(run.key, run.fingerprint, undo))

    def hang_up(self) -> None:
        self.loop.stop(0)
        if link := self._link:
            link.hang_up()

    def end(self, patience_seconds: float) -> None:
        if link := self._link:
            link.end(patience_seconds)

    def _listen(self) -> float:
        try:
            with closing(Link(self.carrier)) as link:
                self._link = link
                if not self.loop.stopped:
                    self._follow(link)
        except Unreachable as outage:
            return self._lost(outage)
        except Exception as error:  # a fault of ours must not leave its runs looking calm either
            return self._lost(Unreachable(self.name, f"listening failed: {error!r}", "Please report this."))
        finally:
            self._link = None
        return 0

    def _follow(self, link: Link) -> None:
        """After a link that failed soon, the next must outlast it before it counts. Or a host that fails
        in the same way after each answer would alert every few seconds."""
        began = None
        try:
            for heard, only_older in self._lists(link, self._order(link, None)):
                began = began or time.monotonic()
                if time.monotonic() - began >= self._probation_seconds:
                    before, self.heard = self.heard, heard
                    if before.outage or not only_older:
                        self.on_news()
        except Unreachable as outage:
            if began:
                lasted = time.monotonic() - began
                is_brief = lasted < (
                    _BRIEF_IF_GARBLED_SECONDS if isinstance(outage, Garbled) else _BRIEF_SECONDS
                )
                self._probation_seconds = lasted + 2 if is_brief else 0
            raise

    def _lost(self, outage: Unreachable) -> float:
        if self.loop.stopped:
            return 0
        # Its traceback would keep the link's buffers.
        outage.__traceback__ = outage.__cause__ = outage.__context__ = None
        since = self.heard.since or system_clock()
        if str(outage) != str(self.heard.outage):
            self.heard = Heard(self.heard.runs, searched=self.heard.searched, outage=outage, since=since)
            self.on_news()
        latest = _LATEST_RETRY_IF_DENIED_SECONDS if isinstance(outage, Denied) else _LATEST_RETRY_SECONDS
        return min(max(_SOONEST_RETRY_SECONDS, (time.time() - since.timestamp()) / 10), latest)

    def _order(self, link: Link, once: Wants | None) -> List:
        link.greet()
        manner, lag = self.manner, link.clock_lag
        if not manner.now:  # with a fixed clock, both ends have the same
            manner = replace(manner, at=manner.at and manner.at - lag)
            once = once and replace(once, since=once.since and once.since - lag)
        link.send(order := List(self.name, self.paths, manner, once))
        return order

    def _lists(self, link: Link, order: List) -> Iterator[tuple[Heard, bool]]:
        """Each whole list, again at each sign of life, and whether only its ages have changed."""
        heard: Heard | None = None
        changed: dict[str, Run] = {}
        while True:
            message = link.receive()
            arrival = Arrival(self.name) if order.manner.now else Arrival(self.name, link.clock_lag)
            try:
                if isinstance(message, Listed):
                    heard, changed = _with(heard or Heard(), changed, message, arrival), {}
                elif isinstance(message, Run):
                    changed[message.key] = _arrived(message, arrival)
                elif not isinstance(message, Alive):
                    raise ValueError(f"{type(message).__name__} in a list of runs")
            except (ValueError, TypeError, OverflowError, RecursionError) as error:
                raise self.carrier.senseless(
                    f"a line that makes no sense: {one_line(str(error), 80)}"
                ) from error
            if len(changed) > MOST_RUNS or (heard and len(heard.runs) > MOST_RUNS):
                raise self.carrier.senseless(f"over {MOST_RUNS:,} runs")
            if heard and not isinstance(message, Run):
                yield heard, message.only_older if isinstance(message, Listed) else True


def _arrived(run: Run, arrival: Arrival) -> Run:
    extras = run.extras and Extras(
        arrival.value(run.extras.steps),
        arrival.document(run.extras.document),
        run.extras.metrics and arrival.metrics(run.extras.metrics),
        arrival.value(run.extras.account),
    )
    return replace(run, summary=arrival.summary(run.summary), extras=extras)


def _with(before: Heard, changed: dict[str, Run], listed: Listed, arrival: Arrival) -> Heard:
    runs = {**before.runs, **changed}
    for key in listed.removed:
        runs.pop(key, None)
    searched = tuple(Path(f"{arrival.host}:{one_line(path, 400)}") for path in listed.searched)
    return Heard(runs, tuple(map(arrival.problem, listed.problems)), searched)
