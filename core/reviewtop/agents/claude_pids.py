"""The file that each running Claude Code process keeps about itself."""

import os
import re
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

    path: Path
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

    def life(self) -> Life:
        life = processes.check(self.pid, self.started_at, self.start_ticks, self.domain)
        return Life.UNKNOWN if life is Life.DEAD and processes.is_anothers(self.path) else life


class PidFiles:
    """All of one root's, shared by the projects."""

    def __init__(self, root: Path) -> None:
        self.unreadable: list[Path] = []
        self.found: dict[Path, PidFile] = {}
        self._folder = root / "sessions"
        self._stamps: dict[Path, Stamp | None] = {}

    def refresh(self) -> None:
        try:
            # Nothing else there may be opened: it also holds keys.
            paths = [
                self._folder / name for name in os.listdir(self._folder) if re.fullmatch(r"\d+\.json", name)
            ]
        except OSError as error:
            self.found, self._stamps = {}, {}
            self.unreadable = [self._folder] if isinstance(error, PermissionError) else []
            return
        stamps = {path: stamp(path) for path in paths}
        changed = [path for path in paths if stamps[path] != self._stamps.get(path)]
        # It is rewritten in place, so one that does not parse keeps its last good value.
        found = self.found | {path: read for path in changed if (read := _read_pid_file(path))}
        self.found, self._stamps = {path: found[path] for path in paths if path in found}, stamps
        self.unreadable = [path for path in paths if path not in found]


def _read_pid_file(path: Path) -> PidFile | None:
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
    )
