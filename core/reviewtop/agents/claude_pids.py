"""The file that each running Claude Code process keeps about itself."""

import os
import re
from collections.abc import Collection
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.agents import processes
from reviewtop.agents.folders import real_folder
from reviewtop.agents.notes import epoch_time, words
from reviewtop.agents.processes import Life
from reviewtop.io.files import Stamp, read_optional, stamp
from reviewtop.io.jsonl import BadJson, decode_object
from reviewtop.model.agents import Reason
from reviewtop.model.text import one_line

_PANE = re.compile(r"[^\s\x00-\x1f]{1,80}%\d+")
_WAITING_FOR = {"input": Reason.QUESTION, "dialog": Reason.DIALOG, "worker": Reason.DIALOG}


class PidFile(Struct, frozen=True):
    """One running process's own view of itself."""

    path: str
    pid: int
    session: str
    cwd: str
    status: str
    waiting_for: Reason
    started_at: datetime | None
    start_ticks: str
    domain: str
    pane: str | None
    agent: str  # what it was started as
    status_at: datetime | None
    session_at: datetime | None  # when the process took up this session, if it is not its first
    in_background: bool  # it took the session over from a terminal

    @property
    def process(self) -> tuple[object, ...]:
        return self.pid, self.domain, self.start_ticks, self.started_at


class PidFiles:
    """All of one root's, shared by the projects."""

    def __init__(self, root: Path) -> None:
        self.unreadable: list[Path] = []
        self.by_session: dict[str, list[PidFile]] = {}
        self._found: dict[str, PidFile] = {}
        self._dead: set[PidFile] = set()
        self._folder = root / "sessions"
        self._stamps: dict[str, Stamp | None] = {}

    @property
    def found(self) -> Collection[PidFile]:
        return self._found.values()

    def refresh(self) -> None:
        refused = []
        try:
            # Nothing else there may be opened: it also holds keys.
            names = [name for name in os.listdir(self._folder) if re.fullmatch(r"[0-9]+\.json", name)]
        except OSError as error:
            names, refused = [], [self._folder] if isinstance(error, PermissionError) else []
        stamps = {name: stamp(f"{self._folder}/{name}") for name in names}
        if stamps != self._stamps:
            changed = [name for name in names if stamps[name] != self._stamps.get(name)]
            # It is rewritten in place, so one that does not parse keeps its last good value.
            files = ((name, _read(f"{self._folder}/{name}")) for name in changed)
            found = self._found | {name: file for name, file in files if file}
            self._found, self._stamps = {name: found[name] for name in names if name in found}, stamps
            self._dead &= set(self.found)
            self.by_session = {}
            for file in self.found:
                self.by_session.setdefault(file.session, []).append(file)
        broken = (self._folder / name for name in names if name not in self._found)
        self.unreadable = refused or [path for path in broken if processes.exists(int(path.stem))]

    def has_died(self, file: PidFile) -> bool:
        """As far as earlier looks have shown."""
        return file in self._dead

    def life(self, file: PidFile) -> Life:
        if file in self._dead:
            return Life.DEAD
        life = processes.check(file.pid, "claude", file.started_at, file.start_ticks, file.domain)
        if life is Life.DEAD:
            if processes.is_anothers(file.path):
                return Life.UNKNOWN
            self._dead.add(file)
        return life


def _read(path: str) -> PidFile | None:
    try:
        record = decode_object(read_optional(path))
    except BadJson:
        return None
    pid, session, pane = record.get("pid"), words(record.get("sessionId")), words(record.get("tmux"))
    if not isinstance(pid, int) or pid <= 0 or not re.fullmatch(r"[\w-]{1,100}", session):
        return None
    return PidFile(
        path=path,
        pid=pid,
        session=session,
        cwd=real_folder(words(record.get("cwd"))),
        status=words(record.get("status")),
        waiting_for=_WAITING_FOR.get(words(record.get("waitingFor")).partition(" ")[0], Reason.PERMISSION),
        started_at=epoch_time(record.get("startedAt"), 1000),
        start_ticks=str(record.get("procStart") or "")[:18],
        domain=words(record.get("pidDomain")),
        pane=one_line(pane) if _PANE.fullmatch(pane) else None,
        agent=words(record.get("agent")),
        status_at=epoch_time(record.get("statusUpdatedAt") or record.get("updatedAt"), 1000),
        session_at=epoch_time(record.get("sessionSince"), 1000),
        in_background=record.get("kind") == "bg",
    )
