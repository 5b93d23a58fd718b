"""When each record first appeared in its file, as a watcher saw it or as git has it."""

from collections import Counter
from contextlib import suppress
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from reviewtop.io.files import decode
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Basis, Moment
from reviewtop.spec.parse.files import PROGRESS
from reviewtop.spec.parse.lines import EXCERPT_WIDTH, excerpt
from reviewtop.spec.sources.versions import Past, Progress

_SLACK = 2000


def _identity(first_line: str) -> int:
    """A release edits an event's status, and it is still the same event."""
    return hash(first_line.replace('"resolved"', '"active"')[: EXCERPT_WIDTH - 20].strip())


class _FirstSeen:
    """A record is known by its first line and by how many lines like it came before, which holds while
    the file is edited around it."""

    def __init__(self, name: str) -> None:
        self._every_line = name == PROGRESS  # the other files mark where a record starts
        self.times: dict[int, datetime | None] = {}
        self._counts: Counter[int] = Counter()
        self._unfinished = b""

    def _forget_what_is_gone(self) -> None:
        """Once most of it is, or a log that is condensed for weeks would be remembered whole."""
        if len(self.times) > 2 * self._counts.total() + _SLACK:
            keys = (hash((text, n)) for text, count in self._counts.items() for n in range(count))
            self.times = {key: self.times[key] for key in keys}

    def feed(self, data: bytes, appended: bool, time: datetime | None) -> None:
        if not appended:
            self._forget_what_is_gone()
            self._counts, self._unfinished = Counter(), b""
        finished, _, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        for line in decode(finished).split("\n"):
            if self._every_line or line.lstrip().startswith(("#", "|", "{")) or "### [" in line:
                text = _identity(excerpt(line))
                self.times.setdefault(hash((text, self._counts[text])), time)
                self._counts[text] += 1


class _Dated(Struct):
    commits: int = 0
    now: datetime = EARLIEST
    claims: list[Moment] = []
    moments: list[Moment] = []
    counts: Counter[int] = field(default_factory=Counter)


class Arrivals:
    def __init__(self, past: Past, name: str) -> None:
        self._past, self._name = past, name
        self._watched, self._committed = _FirstSeen(name), _FirstSeen(name)
        self._dated = _Dated()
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
            self._committed, self._blobs, self._dated = _FirstSeen(self._name), [], _Dated()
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

    def date(self, claims: list[Moment], now: datetime) -> list[Moment]:
        """Each record with the best time known by `now`. A log that only grew is dated from where
        the last call left off."""
        done = self._dated
        if done.commits != len(self._blobs) or now < done.now or claims[: len(done.claims)] != done.claims:
            done = self._dated = _Dated(len(self._blobs), now)
        done.now, moments, waiting = now, done.moments[:], Counter[int]()
        for claim in claims[len(done.claims) :]:
            text = _identity(claim.ref.excerpt if claim.ref else "")
            key = hash((text, done.counts[text] + waiting[text]))
            seen, committed = self._watched.times.get(key), self._committed.times.get(key)
            if seen and seen <= now:
                moments.append(replace(claim, time=seen, basis=Basis.SEEN))
            elif committed and committed <= now:
                moments.append(replace(claim, time=committed, basis=Basis.COMMIT))
            else:
                moments.append(claim)
            # Its time is final once the journal has it, and nothing about it lies after `now`.
            if not waiting and key in self._watched.times and max(seen or now, committed or now) <= now:
                done.claims.append(claim)
                done.moments.append(moments[-1])
                done.counts[text] += 1
            else:
                waiting[text] += 1
        return moments
