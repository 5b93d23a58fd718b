"""Merges the files' records into one order, when the times on them cannot all be believed."""

from bisect import bisect_right
from datetime import datetime
from itertools import pairwise

from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Moment


def merge(streams: list[list[Moment]], now: datetime) -> list[Moment]:
    """Each stream keeps its own order, whatever its times say."""
    moments = [moment for stream in streams for moment in stream]
    places = [place for stream in streams for place in _places(stream, now)]
    return [moments[position] for position in sorted(range(len(moments)), key=places.__getitem__)]


def _places(stream: list[Moment], now: datetime) -> list[datetime]:
    """Believes the longest run of times that never goes backwards; the rest stay by their neighbours."""
    times = [moment.time for moment in stream if moment.time]
    if len(times) == len(stream) and all(earlier <= later for earlier, later in pairwise([*times, now])):
        return times
    tails: list[datetime] = []
    tail_positions: list[int] = []
    before = [-1] * len(stream)
    for position, moment in enumerate(stream):
        if moment.time is not None:
            time = min(moment.time, now)
            length = len(tails) if tails and tails[-1] <= time else bisect_right(tails, time)
            before[position] = tail_positions[length - 1] if length else -1
            tails[length : length + 1], tail_positions[length : length + 1] = [time], [position]
    believed: list[datetime | None] = [None] * len(stream)
    position = tail_positions[-1] if tails else -1
    while position >= 0:
        believed[position] = min(stream[position].time or now, now)
        position = before[position]
    place = next(filter(None, believed), EARLIEST)
    return [place := time or place for time in believed]
