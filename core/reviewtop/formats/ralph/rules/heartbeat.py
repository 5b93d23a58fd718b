"""The reviewer's heartbeat gate, exactly as its protocol states it."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal

from msgspec import Struct

from reviewtop.formats.ralph.parse.signals import Heartbeats, Signal
from reviewtop.model.settings import NO_PROGRESS_AFTER, Settings
from reviewtop.model.times import rough_span
from reviewtop.runs.tasks import role

_STEP = re.compile(r"step \d+ ?/ ?\d+", re.IGNORECASE)
_LOOK_BACK = 2000


class Heartbeat(Struct, frozen=True):
    state: Literal["fresh", "stale", "absent", "malformed"]
    event: Signal | None = None

    @property
    def fresh(self) -> bool:
        return self.state == "fresh"

    @property
    def time(self) -> datetime | None:
        return self.event.time if self.event else None

    def age(self, now: datetime) -> timedelta | None:
        return now - self.time if self.time else None

    def explain(self, now: datetime, settings: Settings) -> str:
        age, limit = self.age(now), f"{settings.stale_minutes}m"
        if not self.event:
            return "no ALIVE or STILL in the log"
        if age is None:
            return f"the last one has no usable timestamp ({self.event.timestamp or 'none'})"
        if age < timedelta(0):
            return f"dated {rough_span(-age)} ahead, which counts as under {limit}"
        return f"{rough_span(age)} old, limit {limit}"

    def deferral_line(self, now: datetime) -> str | None:
        """What the protocol has the reviewer log when it defers."""
        age = self.age(now)
        if not self.fresh or not self.event or age is None:
            return None
        return (
            "REVIEWER: deferring escalation — fresh executor heartbeat "
            f"(age {int(age.total_seconds() / 60)} min, reason: {self.event.reason})"
        )


def rule(settings: Settings) -> str:
    return (
        f"The last ALIVE or STILL, from any sender, must be under {settings.stale_minutes}m old. "
        "While it is, the reviewer defers escalation and counts no round."
    )


def judge(event: Signal | None, now: datetime, settings: Settings) -> Heartbeat:
    if event is None:
        return Heartbeat("absent")
    if event.time is None:
        return Heartbeat("malformed", event)
    return Heartbeat("fresh" if now - event.time < settings.stale_after else "stale", event)


def last_from_executor(beats: Heartbeats) -> Signal | None:
    return next((beat for beat in _own(beats) if role(beat.sender) == "executor"), None)


def last_own(beats: Heartbeats) -> Signal | None:
    """The last that may be the executor's: not the reviewer's, a person's or reviewtop's."""
    return next((beat for beat in _own(beats) if role(beat.sender) not in ("reviewer", "human")), None)


def _own(beats: Heartbeats) -> Iterator[Signal]:
    return (beat for beat in islice(reversed(beats), _LOOK_BACK) if not beat.on_behalf)


def same_step_since(beats: Heartbeats) -> Signal | None:
    """The first of the closing run of heartbeats that all name one task and step."""
    first = last = None
    for beat in _own(beats):
        last = last or beat
        if not beat.time or not last.time or _position(beat) != _position(last):
            break
        if first and first.time and first.time - beat.time >= NO_PROGRESS_AFTER:
            break  # that was silence, not heartbeats
        first = beat
    return first


def _position(beat: Signal) -> tuple[str, str]:
    step = _STEP.search(beat.reason)
    return beat.task, step[0].lower() if step else beat.reason
