"""Which folder and thread each of Codex's rollouts is for. They are filed by date, not by project."""

from datetime import datetime
from glob import escape, glob
from pathlib import Path
from typing import BinaryIO

from reviewtop.agents.folders import LATELY, newest_files, real_folder
from reviewtop.agents.look import Look
from reviewtop.agents.notes import mapping, words
from reviewtop.agents.tail import lines_with, open_regular, record_at
from reviewtop.model.times import EARLIEST

_FIRST_SEARCHED = 64 * 1024
_MOST_OLD = 40  # of those not written lately


class Rollout:
    def __init__(self, path: Path) -> None:
        self.path, self.written = path, EARLIEST
        self.thread = self.parent = ""
        self.base = ""  # the thread that it goes on from
        self.folder = ""  # of its latest turn, since it can be resumed in another
        self.problem = ""  # why its folder cannot be told
        self._searched = 0

    def refresh(self, written: datetime) -> None:
        if written == self.written and not self.problem:
            return
        self.written, self.problem = written, ""
        try:
            with open_regular(self.path) as file:
                if not self.folder:
                    self._read_header(file)
                self._find_last_turn(file)
                if not (self.folder or self.thread) and lines_with(file, [b"\n"], 0, self._searched):
                    self.problem = "holds no record that can be read"
        except FileNotFoundError:
            pass  # archived since it was listed
        except OSError as error:
            self.problem = "" if self.folder else f"cannot be read: {error.strerror}"

    def _read_header(self, file: BinaryIO) -> None:
        meta = mapping(record_at(file, 0).get("payload"))
        spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
        self.thread, self.folder = words(meta.get("id")), real_folder(words(meta.get("cwd")))
        self.parent = words(meta.get("parent_thread_id") or spawn.get("parent_thread_id"))
        self.base = words(mapping(meta.get("history_base")).get("thread_id"))

    def _find_last_turn(self, file: BinaryIO) -> None:
        size = end = file.seek(0, 2)
        # What was last searched may have ended within a line.
        floor, step = max(0, min(self._searched, size) - _FIRST_SEARCHED), _FIRST_SEARCHED
        while end > floor:
            start = max(floor, end - step)
            for offset in reversed(lines_with(file, [b'"turn_context"'], start, min(size, end + step))):
                record = record_at(file, offset)
                folder = real_folder(words(mapping(record.get("payload")).get("cwd")))
                if folder and record.get("type") == "turn_context":
                    self.folder, start = folder, floor
                    break
            end, step = start, step * 4
        self._searched = size


class Rollouts:
    """One root's, shared by the projects."""

    def __init__(self, root: Path) -> None:
        self.found: dict[str, Rollout] = {}  # by path, newest first
        self.unreadable: list[Rollout] = []  # written lately, so any may be a watched project's executor
        self._pattern = f"{escape(str(root))}/sessions/[0-9]*/[0-9]*/[0-9]*"

    def refresh(self, look: Look) -> None:
        # A session that is still going may have begun, and so be filed, long ago.
        newest = list(newest_files(glob(self._pattern), "rollout-", look.since))
        recent = sum(look.now - written <= LATELY for written, _ in newest)
        known, self.found = self.found, {}
        for written, path in newest[: recent + _MOST_OLD]:
            self.found[path] = rollout = known.get(path) or Rollout(Path(path))
            rollout.refresh(written)
        self.unreadable = [rollout for rollout in list(self.found.values())[:recent] if rollout.problem]
