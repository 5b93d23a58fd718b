"""Every known version of a run's files: from git, from the journal, and as they are today."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from reviewtop.io.files import Unreadable, digest, read_within, stamp
from reviewtop.io.git import FileVersion, GitUnavailable
from reviewtop.journal import versions
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.events import Basis
from reviewtop.runs.files import Location, Parsed, Parsers, parse_file
from reviewtop.runs.sources.git import GitSource


class KnownVersion(Struct, frozen=True):
    """A file's contents from `time` on. `key` is a journal id, a blob id, today's bytes, or None."""

    time: datetime
    basis: Basis
    key: int | str | bytes | None
    modified: datetime | None
    commit: str | None = None  # that it is known from
    bases: tuple[str, ...] = ()  # the blobs that this commit changed

    @classmethod
    def of(cls, version: FileVersion) -> "KnownVersion":
        return cls(version.commit.time, Basis.COMMIT, version.blob, None, version.commit.sha, version.bases)

    @property
    def witnessed(self) -> bool:
        return self.basis is Basis.SEEN


class FileHistory(Struct, frozen=True):
    """Its methods take a file's role."""

    location: Location
    project: Path
    parsers: Parsers
    journal: Journal
    git: GitSource

    def parse(self, name: str, data: bytes, last_good: Any = None) -> Parsed:
        return parse_file(self.parsers[name], self.location.path(name), data, last_good)

    def committed(self, name: str) -> list[FileVersion]:
        """Oldest first."""
        return self.git.log.versions.get(self.location.id, {}).get(name, [])

    def own_commits(self) -> set[str]:
        return {
            version.commit.sha
            for found in self.git.log.versions.get(self.location.id, {}).values()
            for version in found
        }

    def known_versions(self, name: str) -> list[KnownVersion]:
        """Oldest first. Commits fill only the stretches that no watcher saw."""
        path = self.location.path(name)
        seen: list[versions.Version] = []
        with suppress(JournalError):
            seen = versions.of_file(self.journal, path)
        known = [
            KnownVersion(
                v.time,
                Basis.SEEN if v.witnessed else Basis.DERIVED,
                None if v.size is None else v.id,
                v.modified,
            )
            for v in seen
        ]
        found, today = stamp(path), None
        with suppress(Unreadable):
            today = read_within(path, self.project)
        checksum = None if today is None else digest(today).checksum
        watched_to_the_end = bool(seen) and seen[-1].checksum == checksum
        times = [version.time for version in known]
        committed = self.committed(name)
        for version in committed:
            following = bisect_right(times, version.commit.time)
            if not following or not (
                seen[following].witnessed if following < len(seen) else watched_to_the_end
            ):
                known.append(KnownVersion.of(version))
        if (
            found
            and today is not None
            and not watched_to_the_end
            and not (committed and committed[-1].holds(today))
        ):
            known.append(
                KnownVersion(max([found.modified, *times[-1:]]), Basis.DERIVED, today, found.modified)
            )
        return sorted(known, key=lambda version: version.time)

    def contents(self, name: str, keys: Sequence[int | str | bytes | None]) -> Iterator[bytes | None]:
        """The bytes for each key, in order. What can no longer be read is None."""
        ids = [key for key in keys if isinstance(key, str)]
        blobs = self.git.repository.blobs(ids) if self.git.repository else iter(())
        for key in keys:
            data = key if isinstance(key, bytes) else None
            with suppress(GitUnavailable, JournalError):
                if isinstance(key, str):
                    data = next(blobs, None)
                elif isinstance(key, int):
                    data = versions.contents(self.journal, self.location.path(name), key)
            yield data
