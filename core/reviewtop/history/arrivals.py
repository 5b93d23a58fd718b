"""When each record first appeared in its file, as a watcher saw it or as git has it."""

from collections import Counter
from contextlib import suppress
from datetime import datetime

from reviewtop.files import decode
from reviewtop.history.past import Past, Progress
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.spec.lines import excerpt
from reviewtop.spec.records import PROGRESS
from reviewtop.verdict import Basis


class _FirstSeen:
    """A record is known by its first line and by how many lines like it came before, which holds while
    the file is edited around it."""

    def __init__(self, name: str) -> None:
        self._every_line = name == PROGRESS  # the other files mark where a record starts
        self.times: dict[int, datetime | None] = {}
        self._counts: Counter[int] = Counter()
        self._unfinished = b""

    def feed(self, data: bytes, appended: bool, time: datetime | None) -> None:
        if not appended:
            self._counts, self._unfinished = Counter(), b""
        finished, _, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        for line in decode(finished).split("\n"):
            if self._every_line or line.lstrip().startswith(("#", "|", "{")) or "### [" in line:
                text = hash(excerpt(line).strip())
                self.times.setdefault(hash((text, self._counts[text])), time)
                self._counts[text] += 1


class Arrivals:
    def __init__(self, past: Past, name: str) -> None:
        self._past, self._name = past, name
        self._watched, self._committed = _FirstSeen(name), _FirstSeen(name)
        self._last_version = 0
        self._blobs: list[str | None] = []

    def refresh(self, progress: Progress) -> None:
        journal, path = self._past.journal, self._past.folder / self._name
        with suppress(JournalError):
            fresh = {version.id: version for version in versions.of_file(journal, path, self._last_version)}
            for version_id, appended, data in versions.pieces(journal, path, self._last_version):
                if not (version := fresh.get(version_id)):
                    break
                self._watched.feed(data, appended, version.time if version.witnessed else None)
                self._last_version = version_id

        committed = self._past.committed(self._name)
        blobs = [version.blob for version in committed]
        if blobs[: len(self._blobs)] != self._blobs:
            self._committed, self._blobs = _FirstSeen(self._name), []
        previous, first = b"", len(self._blobs)
        for done, contents in enumerate(self._past.contents(self._name, blobs[first:]), first):
            data = contents or b""
            appended = bool(previous) and data.startswith(previous)
            self._committed.feed(
                data[len(previous) :] if appended else data, appended, committed[done].commit.time
            )
            previous = data
            progress(done + 1, len(blobs))
        self._blobs = blobs

    def date(
        self, first_line: str, occurrence: int, claimed: datetime | None, now: datetime
    ) -> tuple[datetime | None, Basis]:
        key = hash((hash(first_line.strip()), occurrence))
        if (seen := self._watched.times.get(key)) and seen <= now:
            return seen, Basis.SEEN
        if (committed := self._committed.times.get(key)) and committed <= now:
            return committed, Basis.COMMIT
        return claimed, Basis.CLAIMED if claimed else Basis.UNKNOWN
