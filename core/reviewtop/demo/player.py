"""Plays the demo's script into a folder, on a fast clock."""

import time
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path

from reviewtop.demo.ccb import CcbProject
from reviewtop.demo.script import scenes
from reviewtop.io.background import Loop
from reviewtop.model.times import MINUTE

SPEED = 40
# At this speed CCB's 15 s pass between two writes, so its heartbeat is dated ahead to cover the gap.
_LEASE = 2 * MINUTE


class Player:
    def __init__(self, root: Path, start: datetime) -> None:
        self.root = root
        self.start = start
        self._ccb = CcbProject(root)
        self._scenes = deque(scenes(root, self._ccb))
        self._began: float | None = None
        self.loop = Loop("Playing the demo", self._step)

    def clock(self) -> datetime:
        return self.start + timedelta(seconds=(time.monotonic() - self._began) * SPEED if self._began else 0)

    def advance(self, now: datetime) -> None:
        """Write everything that has happened by `now`."""
        while self._scenes and (at := self.start + self._scenes[0][0] * MINUTE) <= now:
            self._scenes.popleft()[1](at)
        self._ccb.heartbeat(now + _LEASE)

    def play(self) -> None:
        self.advance(self.start)
        self._began = time.monotonic()
        self.loop.start()

    def _step(self) -> float:
        self.advance(self.clock())
        return 0.1
