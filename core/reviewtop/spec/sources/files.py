"""Reads one spec folder, and re-reads only what changed."""

import os
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Digest, Stamp, Unreadable, digest, read_bytes, stamp
from reviewtop.spec.evidence import Evidence
from reviewtop.spec.parse.files import (
    PARSERS,
    RUN_FILES,
    STATE,
    TASKS,
    Parsed,
    SpecFiles,
    assemble,
    failed,
    parse_appended,
    parse_file,
)
from reviewtop.spec.sources.past import with_past_files
from reviewtop.spec.sources.versions import FileHistory


class Revision(Struct, frozen=True):
    """A file's contents as they were read; None if it is absent."""

    name: str
    stamp: Stamp | None
    data: bytes | None
    first: bool = False  # a first reading comes without its bytes, so that a large fleet starts small


class SpecReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: SpecFiles = SpecFiles(folder)
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, Digest] = {}
        self._paths = {name: os.path.join(folder, name) for name in RUN_FILES}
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
        before, known = self._parsed.pop(name, Parsed()), self.digests.pop(name, Digest())
        try:
            data = read_bytes(self._paths[name])
        except Unreadable as error:
            # Without its tasks a run is unknown, however well it stood before.
            self._parsed[name] = failed(error, None if name == TASKS else before.value)
            return []
        if data is not None:
            path, growth = self.folder / name, known.growth(data)
            self.digests[name] = digest(data) if growth is None else known.extended(growth)
            resumed = parse_appended(path, growth, before) if growth and known.size else None
            self._parsed[name] = resumed or parse_file(path, data, before.value)
        return [Revision(name, now, data)]


class FileSource:
    """The run's own files, and when each was written."""

    def __init__(self, reader: SpecReader, history: FileHistory) -> None:
        self._reader, self._history = reader, history

    def add_to(self, evidence: Evidence, at: datetime | None) -> Evidence:
        if at:
            return with_past_files(evidence, self._history, at)
        written = {name: found.modified for name, found in self._reader.stamps.items()}
        return replace(evidence, files=self._reader.files, written=written)


def read_spec(folder: Path) -> SpecFiles:
    reader = SpecReader(folder)
    reader.refresh()
    return reader.files
