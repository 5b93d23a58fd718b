"""Reads one run's files, and re-reads only what changed."""

import fnmatch
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import UNREACHABLE, Digest, Stamp, Unreadable, check_lines, digest, read_within, stamp
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.times import Moment
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import (
    Location,
    Parsed,
    Parsers,
    RunFiles,
    assemble,
    failed,
    parse_appended,
    parse_file,
)
from reviewtop.runs.sources.past import with_past_files
from reviewtop.runs.sources.remains import Copy, papers, remains
from reviewtop.runs.sources.versions import FileHistory

_COARSEST_SECONDS = 3


class Revision(Struct, frozen=True):
    """A file that may have changed, for the journal."""

    run: str
    file: str
    project: Path
    watched: bool  # the version before it was read too
    # As it was read; None for an absent file. Whole runs come without, so that a large fleet starts small.
    read: tuple[Stamp | None, bytes | None] | None = None


class RunReader:
    def __init__(self, location: Location, project: Path, parsers: Parsers, keeps: bool = False) -> None:
        self.files = RunFiles(location)
        self.keeps = keeps  # the last copy of each file, for when its tool has deleted them
        self.copies: dict[str, Copy] = {}
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, Digest] = {}
        self._location, self._project, self._parsers = location, project, parsers
        self._paths = {role: location.path(role) for role in location.files}
        self._parsed: dict[str, Parsed] = {}
        self._lines: dict[str, int] = {}
        self._shrunk: dict[str, Stamp | None] = {}
        self._had_tasks = False
        self._folder_stamp: Stamp | None = None
        self._listed: list[str] = []

    @property
    def unsettled(self) -> bool:
        return bool(self._shrunk)

    def refresh(self, settle: bool = True) -> list[Revision]:
        """Read what changed. A file that shrank in place may be half rewritten, so it is believed
        only when a later call with `settle` finds it unchanged."""
        revisions, changed, relisted = [], False, self._list_if_changed()
        for role, path in self._paths.items():
            before, name = self.stamps.get(role), self._location.files[role]
            # A link may be listed, and lead nowhere yet.
            now = stamp(path) if before or relisted or name in self._listed or "/" in name else None
            if now != before and self._may_be_half_written(role, before, now, settle):
                continue
            self._shrunk.pop(role, None)
            if now == before:
                continue
            if now:
                self.stamps[role] = now
            else:
                del self.stamps[role]
            if role in self._parsers:
                changed = True
                revisions += self._read(role, now)
        if changed:
            has_tasks = self._location.ticks in self._parsed
            self._had_tasks |= has_tasks
            files = assemble(self._location, self._parsed)
            self.files = replace(files, lost_tasks=self._had_tasks and not has_tasks)
        return revisions + self._note_others()

    def papers(self, names: Iterable[str]) -> list[Revision]:
        location = self._location
        names = fnmatch.filter((name for name in names if name not in self._paths), location.papers)
        return [Revision(location.id, location.path(name), self._project, True) for name in names]

    def _list_if_changed(self) -> bool:
        """An unchanged folder has gained no file. Its time is coarse, so a recent one is no proof."""
        before, found = self._folder_stamp, stamp(self._location.folder)
        self._folder_stamp = (
            found if found and time.time() - found.changed_ns / 1e9 > _COARSEST_SECONDS else None
        )
        if before and found == before:
            return False
        with suppress(OSError):
            self._listed = os.listdir(self._location.folder)
        return True

    def _note_others(self) -> list[Revision]:
        names, changed = {name for name in self.stamps if name not in self._paths}, []
        for name in names.union(fnmatch.filter(self._listed, self._location.others)):
            if found := stamp(self._location.path(name)):
                changed += [name] if found != self.stamps.get(name) else []
                self.stamps[name] = found
            else:
                self.stamps.pop(name, None)
        return self.papers(changed)

    def _may_be_half_written(self, role: str, before: Stamp | None, now: Stamp | None, settle: bool) -> bool:
        shrank = before and now and now.inode == before.inode and now.size < before.size
        gives_itself_away = role in self._parsers and self._parsers[role].fails_if_cut
        if (gives_itself_away or not shrank) and (now or not (self.keeps or role == self._location.ticks)):
            return False
        if settle and role in self._shrunk and self._shrunk[role] == now:
            return False
        self._shrunk[role] = now
        return True

    def _read(self, role: str, now: Stamp | None) -> list[Revision]:
        before, known = self._parsed.pop(role, Parsed()), self.digests.pop(role, Digest())
        path, parser = self._paths[role], self._parsers[role]
        try:
            data = read_within(path, self._project, counts_lines=False)
            growth = known.growth(data or b"")
            counted, new = (
                (self._lines[role], growth) if known.size and growth is not None else (0, data or b"")
            )
            self._lines[role] = check_lines(path, counted + new.count(b"\n"))
        except Unreadable as error:
            # Without its tasks a run is unknown, however well it stood before.
            self._parsed[role] = failed(error, None if role == self._location.ticks else before.value)
            return []
        if data is not None:
            if self.keeps and now:
                self.copies[role] = Copy(data, now.modified)
            self.digests[role] = digest(data) if growth is None else known.extended(growth)
            resumed = parse_appended(parser, path, growth, before) if growth and known.size else None
            self._parsed[role] = resumed or parse_file(parser, path, data, before.value)
        return [Revision(self._location.id, path, self._project, True, (now, data))]


MakeFacts = Callable[[RunFiles, Sequence[RoundAction], Settings], Facts]


class FileSource:
    """The run's own files, what its format makes of them, and when each was written."""

    def __init__(self, reader: RunReader, history: FileHistory, make_facts: MakeFacts) -> None:
        self._reader, self._history, self._make_facts = reader, history, make_facts
        self._made_from: tuple[RunFiles, Sequence[RoundAction]] | None = None
        self._facts = Facts(files=reader.files)
        self._remains: tuple[RunFiles, Evidence] | None = None  # with the files on disk that they stand for

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        if moment.past:
            return self._as_of(evidence, moment.time)
        if left := self._left(evidence, moment.time):
            facts = self._make_facts(left.files, evidence.actions, evidence.settings)
            return replace(
                evidence, facts=facts, modified=left.modified, written=left.written, digests=left.digests
            )
        if (inputs := (self._reader.files, evidence.actions)) != self._made_from:
            files = self._reader.files
            # Tidying a finished run away is no loss.
            files = replace(files, lost_tasks=False) if files.lost_tasks and self._was_complete else files
            self._facts, self._made_from = (
                self._make_facts(files, evidence.actions, evidence.settings),
                inputs,
            )
        stamps = self._reader.stamps
        modified = {role: found.modified for role, found in stamps.items() if found is not UNREACHABLE}
        return replace(
            evidence,
            facts=self._facts,
            modified=modified,
            written=modified,
            digests=dict(self._reader.digests),
        )

    def _as_of(self, evidence: Evidence, moment: datetime) -> Evidence:
        then, history = with_past_files(evidence, self._history, moment), self._history
        kept, contents = papers(history, moment), then.files.past_contents or {}
        contents = {history.location.path(name): copy.data for name, copy in kept.items()} | contents
        written = {name: copy.modified for name, copy in kept.items()} | then.written
        then = replace(then, modified=written, written=written) if kept else then
        if self._reader.keeps and history.location.ticks not in then.files.present:
            then = remains(evidence, history, moment, {}) or then
        files = replace(then.files, replayed=True, past_contents=contents | (then.files.past_contents or {}))
        return replace(then, facts=self._make_facts(files, evidence.actions, evidence.settings))

    def _left(self, evidence: Evidence, now: datetime) -> Evidence | None:
        reader, files = self._reader, self._reader.files
        if not reader.keeps or files.location.ticks in files.present:
            self._remains = None
        elif not self._remains or self._remains[0] is not files:
            left = remains(evidence, self._history, now, reader.copies)
            self._remains = (files, left) if left else None
        return self._remains[1] if self._remains else None

    @property
    def _was_complete(self) -> bool:
        files = self._facts.files
        return self._facts.complete if files.location.ticks in files.present else not files.lost_tasks


def read_run(location: Location, project: Path, parsers: Parsers) -> RunFiles:
    reader = RunReader(location, project, parsers)
    reader.refresh()
    return reader.files
