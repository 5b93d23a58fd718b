"""What happened in one run: its timeline and, for any past moment, the run as it then stood."""

from collections.abc import Callable
from datetime import datetime

from msgspec import Struct

from reviewtop.model.decisions import Decision
from reviewtop.model.events import Event
from reviewtop.runs.history.overview import Overview
from reviewtop.runs.sources.versions import OnProgress
from reviewtop.watch.snapshot import Run


class History(Struct, frozen=True):
    run: Run  # as of `time`
    time: datetime
    replayed: bool
    events: list[Event]
    decisions: list[Decision]  # review cycles and journal entries, oldest first
    overview: Overview | None = None


class HistoryQuery(Struct, frozen=True):
    time: datetime
    replay: bool = False  # judge the run as of `time`, instead of taking it as it is
    since: datetime | None = None  # where the overview and its figures start
    most_heartbeats: int | None = None
    progress: OnProgress = lambda done, total: None


# Ask the same one again, and it reads only what is new. It may run on any one thread.
HistoryReader = Callable[[HistoryQuery], History]
