"""Plays the demo's script into a folder, on a fast clock."""

import os
import time
from collections import deque
from datetime import datetime, timedelta
from pathlib import Path

from reviewtop.demo.ccb import CcbProject
from reviewtop.demo.claude import ClaudeWriter
from reviewtop.demo.gift_cards import GiftCards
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
        self.root, tills = root, root.with_name("tills")
        self.projects = [root, second_project(root), tills]
        self.start = start
        self._ccb = CcbProject(root)
        # Beside the project, so that the demo reads nobody's real sessions.
        agents = root.with_name(f"{root.name}-agents")
        more_agents = root.with_name("tills-agents")  # since a folder has one session for each pid
        self.settings = Settings(agent_dirs=(str(agents), str(more_agents)))
        session = ClaudeWriter(agents, second_project(root), agent_pid or os.getpid())
        gift_cards = GiftCards(tills, ClaudeWriter(more_agents, tills, agent_pid or os.getpid(), "session-2"))
        stories = (*scenes(root, self._ccb, session), *gift_cards.scenes())
        self._scenes = deque(sorted(stories, key=lambda scene: scene[0]))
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
