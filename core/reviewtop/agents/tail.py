"""Follows a transcript from near its end, in memory that does not grow with it."""

import os
import stat
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from reviewtop.agents.notes import Notes
from reviewtop.io.files import Stamp, decode, stamp
from reviewtop.io.jsonl import BadJson, Record, decode_object

_WINDOW = 128 * 1024
_LONGEST_LINE = 32 * 1024 * 1024
Kept = TypeVar("Kept", bound=Notes)


class Tail(Generic[Kept]):
    """Each record is handed to `notes`, and then dropped."""

    def __init__(self, path: Path, new_notes: Callable[[], Kept]) -> None:
        self.path, self.notes = path, new_notes()
        self.problem = ""  # why nothing can be made of it
        self._new_notes = new_notes
        self._stamp: Stamp | None = None
        self._offset = self._good = self._bad = 0

    @property
    def exists(self) -> bool:
        return self._stamp is not None

    def refresh(self) -> bool:
        """Whether it changed."""
        before, self._stamp = self._stamp, stamp(self.path)
        if self._stamp == before or not self._stamp:
            return self._stamp != before
        size = self._stamp.size
        grew = (
            before and before.inode == self._stamp.inode and before.size < size < self._offset + _LONGEST_LINE
        )
        try:
            with open_regular(self.path) as file:
                if grew and self._offset:
                    self._read(file, self._offset, size)
                else:
                    self._start_afresh(file, size)
            self.problem = "holds no record that can be read" if self._bad and not self._good else ""
        except OSError as error:
            self.problem, self._offset = f"cannot be read: {error.strerror}", 0
        return True

    def _start_afresh(self, file: BinaryIO, size: int) -> None:
        """The opening says who the agent is. The end is widened until it says what the agent is doing."""
        window = _WINDOW
        while (skipped := self._read_ends(file, size, window)) and window <= 2 * _LONGEST_LINE:
            if self.notes.has_conversation:
                break
            window *= 4
        if skipped and (landmarks := lines_with(file, self.notes.landmarks, *skipped)):
            self._read_ends(file, size, window, landmarks)

    def _read_ends(
        self, file: BinaryIO, size: int, window: int, between: Iterable[int] = ()
    ) -> tuple[int, int] | None:
        """Also the lines that start at the offsets `between`. Returns the stretch that was skipped."""
        self.notes, self._good, self._bad = self._new_notes(), 0, 0
        self._read(file, 0, min(size, _WINDOW))
        if size - window <= (start := self._offset):
            self._read(file, start, size)
            return None
        for offset in between:
            self._read(file, offset, offset + 1)
        self.notes.skip_ahead()
        file.seek(size - window - 1)
        _skip_line(file)
        self._read(file, end := file.tell(), size)
        return start, end

    def _read(self, file: BinaryIO, start: int, end: int) -> None:
        """The lines that start before `end`. A half-written last one is left for the next time."""
        self._offset = file.seek(start)
        while self._offset < end:
            line = file.readline(_LONGEST_LINE)
            if not line.endswith(b"\n") and (len(line) < _LONGEST_LINE or not _skip_line(file)):
                return
            self._offset = file.tell()
            try:
                self.notes.take(decode_object(decode(line), _LONGEST_LINE))
                self._good += 1
            except BadJson:
                self._bad += not line.isspace()


def record_at(file: BinaryIO, offset: int) -> Record:
    """Empty if there is none yet."""
    file.seek(offset)
    try:
        return decode_object(decode(file.readline(_LONGEST_LINE)), _LONGEST_LINE)
    except BadJson:
        return {}


def lines_with(file: BinaryIO, marks: Collection[bytes], start: int, end: int) -> list[int]:
    """Where each line that holds a mark starts. Searching is many times faster than parsing."""
    found: set[int] = set()
    line, overlap = start, max(map(len, marks), default=0)
    for offset in range(start, end if marks else start, _WINDOW):
        file.seek(offset)
        piece = file.read(min(_WINDOW + overlap, end - offset))
        for mark in marks:
            at = -1
            while 0 <= (at := piece.find(mark, at + 1)) < _WINDOW:
                newline = piece.rfind(b"\n", 0, at)
                found.add(offset + newline + 1 if newline >= 0 else line)
        if (newline := piece.rfind(b"\n", 0, _WINDOW)) >= 0:
            line = offset + newline + 1
    return sorted(found)


def open_regular(path: Path) -> BinaryIO:
    """Never blocks on a pipe."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError(0, "it is not a regular file")
    return open(path, "rb")


def _skip_line(file: BinaryIO) -> bool:
    """Whether it had an end."""
    while piece := file.readline(_WINDOW):
        if piece.endswith(b"\n"):
            return True
    return False
