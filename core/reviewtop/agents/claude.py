"""Claude Code's sessions in one project: each transcript, joined to its process."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from reviewtop.agents.claude_pids import PidFile, PidFiles
from reviewtop.agents.claude_session import ClaudeSession, claude_agent
from reviewtop.agents.folders import is_inside, newest_files, real_folder, unreadable_records
from reviewtop.agents.processes import Life
from reviewtop.model.agents import Agent, Clues
from reviewtop.model.verdict import Finding

_MOST_ENDED_SESSIONS = 6
_LONGEST_FOLDER_NAME = 200
_FIRST_WITH_PID_FILES = (2, 1, 126)  # the oldest known to write one


class ClaudeProject:
    def __init__(self, root: Path, project: Path, pid_files: PidFiles, clues: Sequence[Clues]) -> None:
        self._clues = clues
        self.problems: list[Finding] = []
        self._folder, self._project, self._pid_files = root / "projects", project, pid_files
        self._sessions: dict[str, ClaudeSession] = {}
        self._running: object = None

    def read(self, since: datetime, thorough: bool) -> list[Agent]:
        """Folders are listed only when `thorough`, or when a process has come or gone."""
        running = [file for file in self._pid_files.found.values() if is_inside(file.cwd, self._project)]
        named = {file.session for file in running}
        if thorough or named != self._running or not named <= self._sessions.keys():
            self._running = named
            paths = self._transcripts(named, since)
            self._sessions = {
                path.stem: self._sessions.get(path.stem) or ClaudeSession(path, self._clues) for path in paths
            }
        for name, session in self._sessions.items():
            if (
                thorough
                or name in named
                or not session.main.notes.last_event
                or any(not f.domain for f in running)
            ):
                session.refresh(thorough)
        faults = [(s.main.path, s.main.problem) for s in self._sessions.values() if s.main.problem]
        faults += [(path, "cannot be read") for path in self._pid_files.unreadable if self._sessions]
        self.problems = [unreadable_records(*fault) for fault in faults[:1]]
        owners = self._owners(running)
        return [
            claude_agent(session, *owners.get(name, (None, self._life_without_pid_file(session))))
            for name, session in self._sessions.items()
            if not session.main.problem
            and (name in owners or is_inside(real_folder(session.main.notes.cwd), self._project))
        ]

    def _transcripts(self, named: set[str], since: datetime) -> Iterator[Path]:
        prefix = folder_name(self._project)[:_LONGEST_FOLDER_NAME]
        try:
            names = os.listdir(self._folder)
        except OSError:
            return
        own = [self._folder / name for name in names if name.startswith(prefix)]
        yield from newest_files(own, "", _MOST_ENDED_SESSIONS + len(named), since)
        for session in named:
            # The folder may have been given another name.
            folders = (*own, *(self._folder / name for name in names))
            paths = (folder / f"{session}.jsonl" for folder in folders)
            yield from islice(filter(os.path.exists, paths), 1)

    def _owners(self, running: list[PidFile]) -> dict[str, tuple[PidFile | None, Life]]:
        owners: dict[str, tuple[PidFile | None, Life]] = {}
        # After a kill and --continue, two files name one session. The dead one must not have the last word.
        for file, life in sorted(((f, f.life()) for f in running), key=lambda pair: pair[1] is not Life.DEAD):
            owners[self._after_clearing(file) if life.alive else file.session] = file, life
        return owners

    def _after_clearing(self, file: PidFile) -> str:
        """Older versions go on naming the first transcript after /clear has begun another."""
        first = self._sessions.get(file.session)
        if file.domain or not first or not (ended := first.main.notes.last_event):
            return file.session
        named = {other.session for other in self._pid_files.found.values()}
        later = {
            name: notes.first_event
            for name, session in self._sessions.items()
            if name not in named
            and (notes := session.main.notes).first_event
            and notes.first_event >= ended
            and notes.version == first.main.notes.version
            and real_folder(notes.cwd) == file.cwd
        }
        return max(later, key=later.__getitem__, default=file.session)

    def _life_without_pid_file(self, session: ClaudeSession) -> Life:
        """Exiting, or closing the terminal, removes it."""
        writes_them = session.main.notes.version >= _FIRST_WITH_PID_FILES
        return Life.DEAD if writes_them and not self._pid_files.unreadable else Life.UNKNOWN


def folder_name(project: Path) -> str:
    """A dash for each UTF-16 unit that is not a letter or a digit."""
    return re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", str(project))
