"""Reads one spec folder, and re-reads only what changed."""

import os
import zlib
from pathlib import Path

from msgspec import Struct

from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.spec.parse.files import (
    PARSERS,
    STATE,
    TASKS,
    Parsed,
    SpecFiles,
    assemble,
    failed,
    parse_appended,
    parse_file,
)

# Not parsed, but writing them is all the activity there is before execution starts.
PLANNING_FILES = ("research.md", "requirements.md", "design.md")


class Revision(Struct, frozen=True):
    """A file's contents as they were read; None if it is absent."""

    name: str
    stamp: Stamp | None
    data: bytes | None
    first: bool = False  # a first reading comes without its bytes, so that a large fleet starts small


class SpecReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: SpecFiles = assemble(folder, {})
        self.stamps: dict[str, Stamp] = {}
        self.checksums: dict[str, tuple[int, int]] = {}  # size and CRC
        self._paths = {name: os.path.join(folder, name) for name in (*PARSERS, *PLANNING_FILES)}
        self._parsed: dict[str, Parsed] = {}
        self._shrunk: dict[str, Stamp] = {}

    @property
    def unsettled(self) -> bool:
        return bool(self._shrunk)

    def refresh(self, settle: bool = True) -> list[Revision]:
        """Read what changed. A file that shrank in place may be half rewritten, so it is believed
        only when a later call with `settle` finds it unchanged."""
        revisions = []
        changed = False
        for name, path in self._paths.items():
            before, now = self.stamps.get(name), stamp(path)
            if now == before or self._may_be_half_written(name, before, now, settle):
                continue
            self._shrunk.pop(name, None)
            if now:
                self.stamps[name] = now
            else:
                del self.stamps[name]
            if name in PARSERS:
                changed = True
                revisions += self._read(name, now)
        if changed:
            self.files = assemble(self.folder, self._parsed)
        return revisions

    def _may_be_half_written(self, name: str, before: Stamp | None, now: Stamp | None, settle: bool) -> bool:
        # A short state file gives itself away by not parsing.
        if name == STATE or not (before and now and now.inode == before.inode and now.size < before.size):
            return False
        if settle and self._shrunk.get(name) == now:
            return False
        self._shrunk[name] = now
        return True

    def _read(self, name: str, now: Stamp | None) -> list[Revision]:
        before, known = self._parsed.pop(name, Parsed()), self.checksums.pop(name, None)
        size = known[0] if known else 0
        try:
            data = read_bytes(self._paths[name], size)
        except Unreadable as error:
            # Without its tasks a run is unknown, however well it stood before.
            self._parsed[name] = failed(error, None if name == TASKS else before.value)
            return []
        if data is not None:
            start = zlib.crc32(memoryview(data)[:size])
            self.checksums[name] = len(data), zlib.crc32(memoryview(data)[size:], start)
            appended = (
                parse_appended(self.folder / name, data[size:], before) if known == (size, start) else None
            )
            self._parsed[name] = appended or parse_file(self.folder / name, data, before.value)
        return [Revision(name, now, data)]


def read_spec(folder: Path) -> SpecFiles:
    reader = SpecReader(folder)
    reader.refresh()
    return reader.files
