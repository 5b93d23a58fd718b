"""Follows a transcript from near its end, in memory that does not grow with it."""

import os
import stat
from collections.abc import Callable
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
        while True:
            self.notes, self._good, self._bad = self._new_notes(), 0, 0
            self._read(file, 0, min(size, _WINDOW))
            if size - window <= self._offset:
                self._read(file, self._offset, size)
                return
            self.notes.skip_ahead()
            file.seek(size - window - 1)
            _skip_line(file)
            self._read(file, file.tell(), size)
            if self.notes.has_conversation or window > 2 * _LONGEST_LINE:
                return
            window *= 4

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


def first_record(path: Path) -> Record:
    """Empty if there is none yet."""
    try:
        with open_regular(path) as file:
            return decode_object(decode(file.readline(_LONGEST_LINE)), _LONGEST_LINE)
    except (OSError, BadJson):
        return {}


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
