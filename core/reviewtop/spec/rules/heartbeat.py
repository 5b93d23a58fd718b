"""The reviewer's heartbeat gate, exactly as its protocol states it."""

import re
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from reviewtop.model.settings import NO_PROGRESS_AFTER, Settings
from reviewtop.model.times import rough_span
from reviewtop.spec.parse.names import role
from reviewtop.spec.parse.signals import Heartbeats, Signal

_STEP = re.compile(r"step \d+ ?/ ?\d+", re.IGNORECASE)
_LOOK_BACK = 500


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
        return f"{rough_span(age)} is {'under' if self.fresh else 'not under'} {limit}"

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
    recent = (beats[index] for index in reversed(range(max(0, len(beats) - _LOOK_BACK), len(beats))))
    return next((beat for beat in recent if role(beat.sender) == "executor"), None)


def same_step_since(beats: Heartbeats) -> Signal | None:
    """The first of the closing run of heartbeats that all name one task and step."""
    first = last = None
    for seen, beat in enumerate(reversed(beats)):
        last = last or beat
        if not beat.time or not last.time or _position(beat) != _position(last):
            break
        if first and first.time and first.time - beat.time >= NO_PROGRESS_AFTER:
            break  # that was silence, not heartbeats
        first = beat
        if seen > _LOOK_BACK and last.time - beat.time >= NO_PROGRESS_AFTER:
            break
    return first


def _position(beat: Signal) -> tuple[str, str]:
    step = _STEP.search(beat.reason)
    return beat.task, step[0].lower() if step else beat.reason
