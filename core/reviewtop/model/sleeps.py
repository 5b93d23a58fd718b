"""When this machine was asleep. Its agents slept with it, so that time is nobody's silence."""

from datetime import datetime, timedelta

from msgspec import Struct

_MOST_KEPT = 100


class Sleeps(Struct, frozen=True):
    spans: tuple[tuple[datetime, datetime], ...] = ()  # oldest first, and apart

    def awake(self, start: datetime, end: datetime) -> timedelta:
        """The time between the two, less what was slept."""
        overlaps = (min(end, woke) - max(start, slept) for slept, woke in self.spans)
        return end - start - sum((lap for lap in overlaps if lap > timedelta()), timedelta())

    def including(self, start: datetime, end: datetime) -> "Sleeps":
        """Several watchers may each report one sleep."""
        touching = [span for span in self.spans if span[0] <= end and start <= span[1]]
        times = [start, end, *(time for span in touching for time in span)]
        spans = sorted([*(span for span in self.spans if span not in touching), (min(times), max(times))])
        return Sleeps(tuple(spans[-_MOST_KEPT:]))
