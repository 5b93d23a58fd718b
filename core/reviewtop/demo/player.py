"""Plays the demo's script into a folder, on a fast clock."""

import os
import time
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path

from reviewtop.demo.ccb import CcbProject
from reviewtop.demo.claude import ClaudeWriter
from reviewtop.demo.script import scenes, second_project
from reviewtop.io.background import Loop
from reviewtop.model.settings import Settings
from reviewtop.model.times import MINUTE

SPEED = 40
# At this speed CCB's 15 s pass between two writes, so its heartbeat is dated ahead to cover the gap.
_LEASE = 2 * MINUTE


class Player:
    def __init__(self, root: Path, start: datetime, agent_pid: int | None = None) -> None:
        """Its neighbours are written beside `root`. The scripted agent passes for this process."""
        self.root = root
        self.projects = [root, second_project(root)]
        self.start = start
        self._ccb = CcbProject(root)
        # Beside the project, so that the demo reads nobody's real sessions.
        agents = root.with_name(f"{root.name}-agents")
        self.settings = Settings(agent_dirs=(str(agents),))
        session = ClaudeWriter(agents, second_project(root), agent_pid or os.getpid())
        self._scenes = deque(scenes(root, self._ccb, session))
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
