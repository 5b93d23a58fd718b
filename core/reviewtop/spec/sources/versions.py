"""Every known version of a spec's files: from git, from the journal, and as they are today."""

import os
import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.io.files import Unreadable, read_bytes, stamp
from reviewtop.io.git import Commit, FileVersion, GitUnavailable, find_repository, is_blob
from reviewtop.journal import versions
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.times import from_epoch
from reviewtop.model.verdict import Basis

Progress = Callable[[int, int], None]


class Known(Struct, frozen=True):
    """A file's contents from `time` on. `key` is a journal id, a blob id, today's bytes, or None."""

    time: datetime
    basis: Basis
    key: int | str | bytes | None
    modified: datetime | None

    @property
    def witnessed(self) -> bool:
        return self.basis is Basis.SEEN


class Past:
    def __init__(self, folder: Path, journal: Journal) -> None:
        self.folder = folder
        self.journal = journal
        self.commits: list[Commit] = []  # all of HEAD's, newest first
        self.notes: list[str] = []
        self._committed: dict[str, list[FileVersion]] = {}
        self._repository = find_repository(folder)
        self._fingerprint: object = None

    def refresh(self) -> None:
        if not self._repository or (fingerprint := self._repository.fingerprint()) == self._fingerprint:
            return
        self._committed, self.commits, self.notes = {}, [], []
        self._fingerprint = fingerprint
        try:
            for version in reversed(list(self._repository.versions([self.folder]))):
                self._committed.setdefault(os.path.relpath(version.path, self.folder), []).append(version)
            self.commits = self._repository.commits("HEAD")
        except GitUnavailable as error:
            self.notes.append(f"git unavailable: {error}")

    def committed(self, name: str) -> list[FileVersion]:
        """Oldest first."""
        return self._committed.get(name, [])

    def own_commits(self) -> set[str]:
        return {version.commit.sha for found in self._committed.values() for version in found}

    def lineage(self, name: str) -> list[Known]:
        """Oldest first. Commits fill only the stretches that no watcher saw."""
        path = self.folder / name
        seen: list[versions.Version] = []
        with suppress(JournalError):
            seen = versions.of_file(self.journal, path)
        known = [
            Known(
                v.time,
                Basis.SEEN if v.witnessed else Basis.DERIVED,
                None if v.size is None else v.id,
                v.modified,
            )
            for v in seen
        ]
        found, today = stamp(path), None
        with suppress(Unreadable):
            today = read_bytes(path)
        checksum = None if today is None else zlib.crc32(today)
        watched_to_the_end = bool(seen) and seen[-1].checksum == checksum
        times = [version.time for version in known]
        committed = self.committed(name)
        for version in committed:
            time = version.commit.time
            following = bisect_right(times, time)
            if not following or not (
                seen[following].witnessed if following < len(seen) else watched_to_the_end
            ):
                known.append(Known(time, Basis.COMMIT, version.blob, None))
        if found and today is not None and not watched_to_the_end:
            last_blob = committed[-1].blob if committed else None
            if not (last_blob and is_blob(today, last_blob)):
                modified = from_epoch(found.modified_ns / 1e9)
                known.append(Known(max([modified, *times[-1:]]), Basis.DERIVED, today, modified))
        return sorted(known, key=lambda version: version.time)

    def contents(self, name: str, keys: Sequence[int | str | bytes | None]) -> Iterator[bytes | None]:
        """The bytes for each key, in order. What can no longer be read is None."""
        ids = [key for key in keys if isinstance(key, str)]
        blobs = self._repository.blobs(ids) if self._repository else iter(())
        for key in keys:
            data = key if isinstance(key, bytes) else None
            with suppress(GitUnavailable, JournalError):
                if isinstance(key, str):
                    data = next(blobs, None)
                elif isinstance(key, int):
                    data = versions.contents(self.journal, self.folder / name, key)
            yield data

    def commit_details(self, sha: str) -> str:
        try:
            return self._repository.diff_stat(sha) if self._repository else ""
        except GitUnavailable as error:
            return f"git unavailable: {error}"
