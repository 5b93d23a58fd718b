"""Reads one spec folder, and re-reads only what changed."""

import fnmatch
import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import (
    PARSERS,
    TASKS,
    Parsed,
    SpecFiles,
    assemble,
    failed,
    files_of,
    parse_appended,
    parse_file,
)
from reviewtop.io.files import UNREACHABLE, Digest, Stamp, Unreadable, digest, read_within, stamp
from reviewtop.model.times import Moment
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.sources.past import with_past_files
from reviewtop.runs.sources.versions import FileHistory

_COARSEST_SECONDS = 3
_PARALLEL_NOTES = ".progress-task-*.md"


class Revision(Struct, frozen=True):
    """A file's contents as they were read; None if it is absent."""

    name: str
    stamp: Stamp | None
    data: bytes | None
    project: Path
    first: bool = False  # a first reading comes without its bytes, so that a large fleet starts small


class SpecReader:
    def __init__(self, folder: Path, project: Path | None = None) -> None:
        self.folder, self._project = folder, project or folder
        self.files: SpecFiles = SpecFiles(folder)
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, Digest] = {}
        self._paths = {name: os.path.join(folder, name) for name in files_of(folder)}
        self._parsed: dict[str, Parsed] = {}
        self._shrunk: dict[str, Stamp | None] = {}
        self._had_open_tasks = False
        self._folder_stamp: Stamp | None = None
        self._listed: list[str] = []

    @property
    def unsettled(self) -> bool:
        return bool(self._shrunk)

    def refresh(self, settle: bool = True) -> list[Revision]:
        """Read what changed. A file that shrank in place may be half rewritten, so it is believed
        only when a later call with `settle` finds it unchanged."""
        revisions = []
        changed = False
        relisted = self._list_if_changed()
        for name, path in self._paths.items():
            before = self.stamps.get(name)
            # A link may be listed, and lead nowhere yet.
            now = stamp(path) if before or relisted or name in self._listed else None
            if now != before and self._may_be_half_written(name, before, now, settle):
                continue
            self._shrunk.pop(name, None)
            if now == before:
                continue
            if now:
                self.stamps[name] = now
            else:
                del self.stamps[name]
            if name in PARSERS:
                changed = True
                revisions += self._read(name, now)
        if changed:
            self.files = replace(
                assemble(self.folder, self._parsed),
                lost_tasks=self._had_open_tasks and TASKS not in self._parsed,
            )
            if TASKS in self._parsed:
                self._had_open_tasks = not self.files.complete
        self._note_parallel_tasks()
        return revisions

    def _list_if_changed(self) -> bool:
        """An unchanged folder has gained no file. Its time is coarse, so a recent one is no proof."""
        before, found = self._folder_stamp, stamp(self.folder)
        self._folder_stamp = (
            found if found and time.time() - found.changed_ns / 1e9 > _COARSEST_SECONDS else None
        )
        if before and found == before:
            return False
        with suppress(OSError):
            self._listed = os.listdir(self.folder)
        return True

    def _note_parallel_tasks(self) -> None:
        """Each writes notes of its own, and nothing else until it is done."""
        names = {name for name in self.stamps if name not in self._paths}
        if self.files.state:
            names.update(fnmatch.filter(self._listed, _PARALLEL_NOTES))
        for name in names:
            if found := stamp(self.folder / name):
                self.stamps[name] = found
            else:
                self.stamps.pop(name, None)

    def _may_be_half_written(self, name: str, before: Stamp | None, now: Stamp | None, settle: bool) -> bool:
        shrank = before and now and now.inode == before.inode and now.size < before.size
        # A short state file gives itself away by not parsing.
        if not (shrank and name != self.files.state_name) and not (name == TASKS and not now):
            return False
        if settle and name in self._shrunk and self._shrunk[name] == now:
            return False
        self._shrunk[name] = now
        return True

    def _read(self, name: str, now: Stamp | None) -> list[Revision]:
        before, known = self._parsed.pop(name, Parsed()), self.digests.pop(name, Digest())
        try:
            data = read_within(self._paths[name], self._project)
        except Unreadable as error:
            # Without its tasks a run is unknown, however well it stood before.
            self._parsed[name] = failed(error, None if name == TASKS else before.value)
            return []
        if data is not None:
            path, growth = self.folder / name, known.growth(data)
            self.digests[name] = digest(data) if growth is None else known.extended(growth)
            resumed = parse_appended(path, growth, before) if growth and known.size else None
            self._parsed[name] = resumed or parse_file(path, data, before.value)
        return [Revision(name, now, data, self._project)]


class FileSource:
    """The run's own files, and when each was written."""

    def __init__(self, reader: SpecReader, history: FileHistory) -> None:
        self._reader, self._history = reader, history

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        if moment.past:
            return with_past_files(evidence, self._history, moment.time)
        stamps = self._reader.stamps
        modified = {name: found.modified for name, found in stamps.items() if found is not UNREACHABLE}
        return replace(
            evidence,
            files=self._reader.files,
            modified=modified,
            written=modified,
            digests=dict(self._reader.digests),
        )


def read_spec(folder: Path, project: Path | None = None) -> SpecFiles:
    reader = SpecReader(folder, project)
    reader.refresh()
    return reader.files
