"""One Claude Code session's transcripts, and its process."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from reviewtop.agents import processes
from reviewtop.agents.claude_notes import ClaudeNotes, Last
from reviewtop.agents.claude_pids import PidFile, PidFiles
from reviewtop.agents.delegates import delegate_in, description_of
from reviewtop.agents.folders import newest_files, real_folder
from reviewtop.agents.look import Look, Unseen
from reviewtop.agents.processes import Life
from reviewtop.agents.tail import Tail
from reviewtop.io.files import Stamp, stamp
from reviewtop.model.agents import Clues, Delegate
from reviewtop.model.times import EARLIEST

_MOST_SUBAGENTS = 12
_IN_TURN = (Last.MID_TURN, Last.RETRY)
_LONGEST_FOLDER_NAME = 200
_FIRST_WITH_PID_FILES = (2, 1, 126)  # the oldest known to write one


class ClaudeSession:
    def __init__(self, path: Path, clues: Sequence[Clues], pid_files: PidFiles) -> None:
        self._new_notes = partial(ClaudeNotes, clues)
        self._clues = clues
        self._delegates: dict[str, Delegate | None] = {}  # by transcript
        self.id = path.stem
        self.main = Tail(path, self._new_notes)
        self.subagents: dict[str, Tail[ClaudeNotes]] = {}
        self.file: PidFile | None = None  # the one that names it
        self.last_file: PidFile | None = None  # kept when that goes, for the process is still known
        self._pid_files = pid_files
        self._filed = path.parent.name[:_LONGEST_FOLDER_NAME]
        self._folder = os.path.join(os.path.splitext(path)[0], "subagents")
        self._folder_stamp: Stamp | None = None
        self._unseen = Unseen()
        self._unlisted: bool | None = None

    @property
    def notes(self) -> ClaudeNotes:
        return self.main.notes

    @property
    def home(self) -> str:
        """The folder that it is filed under. A record's own follows each `cd`; a worktree moves the file."""
        return real_folder(_folder_filed_as(self._filed, self.notes.cwd) or self.notes.first_cwd)

    def find_its_file(self) -> None:
        files = self._pid_files.by_session.get(self.id, [])
        # After a kill and --continue, two files name one session. The dead one must not have the last word.
        running = [file for file in files if self._pid_files.life(file).alive] if len(files) > 1 else files
        self.file = max(running or files, key=lambda file: (file.status != "idle", file.pid), default=None)
        self.last_file = self.file or self.last_file

    def refresh_subagents(self, thorough: bool) -> None:
        if (found := stamp(self._folder)) != self._folder_stamp or (thorough and found):
            self._folder_stamp = found
            newest = newest_files((folder for folder, _, _ in os.walk(self._folder)), "agent-")
            self.subagents = {
                path: self.subagents.get(path) or Tail(Path(path), self._new_notes)
                for _, path in islice(newest, _MOST_SUBAGENTS)
            }
        for tail in self.subagents.values():
            tail.refresh()

    @property
    def delegate(self) -> Delegate | None:
        """The one last heard from that is in a turn, unless it was cut off and another has begun since."""
        working = {
            p: tail.notes.last_event for p, tail in self.subagents.items() if tail.notes.last in _IN_TURN
        }
        path = max(working, key=lambda path: working[path] or EARLIEST, default="")
        later = (tail.notes for tail in self.subagents.values() if tail.notes.first_event)
        if not path or any((notes.first_event or EARLIEST) > (working[path] or EARLIEST) for notes in later):
            return None
        if path not in self._delegates and (description := description_of(path)) is not None:
            self._delegates[path] = delegate_in(description, self._clues)
        return self._delegates.get(path)

    def life(self, file: PidFile | None, look: Look) -> Life:
        """Exiting, or closing the terminal, removes its pid file. So may a sandbox."""
        notes, pid_files = self.notes, self._pid_files
        if notes.continued_in and look.is_recent(notes.last_event):
            return Life.UNKNOWN  # the process that takes it over is still starting
        if file or notes.closed_at:
            self._unseen, self._unlisted = Unseen(), None
            return pid_files.life(file) if file else Life.DEAD
        if known := self.last_file:
            moved_on = any(other.process == known.process for other in pid_files.found)
            life = Life.DEAD if moved_on else pid_files.life(known)
            if life is not Life.UNKNOWN:
                return life
        if notes.version < _FIRST_WITH_PID_FILES or pid_files.unreadable:
            return Life.UNKNOWN
        events = (each.last_event for each in (notes, *(tail.notes for tail in self.subagents.values())))
        last_event = max(filter(None, events), default=None)
        life = self._unseen.life(last_event, look)
        if (
            life is Life.DEAD
            and last_event
            and (self._unlisted is None or (self._unlisted and look.thorough))
        ):
            listed = {other.pid for other in pid_files.found}
            self._unlisted = processes.may_be_running("claude", self.home, last_event, listed)
        return Life.UNKNOWN if self._unlisted else life


@lru_cache(maxsize=1024)
def _folder_filed_as(name: str, cwd: str) -> str:
    return next((str(f) for f in (Path(cwd), *Path(cwd).parents) if folder_name(f) == name), "")


def folder_name(project: str | Path) -> str:
    """A dash for each UTF-16 unit that is not a letter or a digit. A long name ends in a hash, left off."""
    name = re.sub(r"[^A-Za-z0-9]", lambda found: "--" if ord(found[0]) > 0xFFFF else "-", str(project))
    return name[:_LONGEST_FOLDER_NAME]
