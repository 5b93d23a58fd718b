"""When each record first appeared in its file, as a watcher saw it or as git has it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from reviewtop.io.files import decode, digest
from reviewtop.io.lines import EXCERPT_WIDTH, excerpt, markdown_lines
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.events import Basis, Event, believed
from reviewtop.model.times import DAY, MINUTE
from reviewtop.runs.detail import OnProgress
from reviewtop.runs.files import Parser
from reviewtop.runs.sources.versions import FileHistory

_SLACK = 2000
_PIECE_BYTES = 1 << 20  # a large file is never held as text and as lines all at once
_CLOCK_SLACK = MINUTE  # agents round their times


def _identity(parser: Parser, first_line: str) -> int:
    return hash(parser.identity(first_line)[: EXCERPT_WIDTH - 20].strip())


class _Sightings:
    """A record is known by its first line and by how many lines like it came before, which holds while
    the file is edited around it."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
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
        for start in range(0, len(data), _PIECE_BYTES):
            is_old = len(data) - start > 2 * _PIECE_BYTES
            self._note(data[start : start + _PIECE_BYTES], time, self._parser.is_routine if is_old else None)

    def _note(self, piece: bytes, time: datetime | None, skips: Callable[[str], bool] | None) -> None:
        """A log may open with very many routine records. The oldest just keep the times that they claim."""
        finished, _, self._unfinished = (self._unfinished + piece).rpartition(b"\n")
        for line in markdown_lines(decode(finished)):
            if self._parser.starts_record(line) and not (skips and skips(line)):
                text = _identity(self._parser, excerpt(line))
                self.times.setdefault(hash((text, self._counts[text])), time)
                self._counts[text] += 1


class FirstSeen:
    def __init__(self, history: FileHistory, name: str) -> None:
        self._history, self._name, self._parser = history, name, history.parsers[name]
        self._watched, self._committed = _Sightings(self._parser), _Sightings(self._parser)
        self._last_version = 0
        self._blobs: list[str | None] = []
        self._commit_times: list[datetime] = []

    def refresh(self, progress: OnProgress) -> None:
        journal, path = self._history.journal, self._history.location.path(self._name)
        with suppress(JournalError):
            fresh = {version.id: version for version in versions.of_file(journal, path, self._last_version)}
            for version_id, appended, data in versions.pieces(journal, path, self._last_version):
                if not (version := fresh.get(version_id)):
                    break
                self._watched.feed(data, appended, version.time if version.witnessed else None)
                self._last_version = version_id

        committed = self._history.committed(self._name)
        blobs = [version.blob for version in committed]
        if blobs[: len(self._blobs)] != self._blobs:
            self._committed, self._blobs = _Sightings(self._parser), []
        previous, first = None, len(self._blobs)
        for done, contents in enumerate(self._history.contents(self._name, blobs[first:]), first):
            data = contents or b""
            growth = previous.growth(data) if previous else None
            self._committed.feed(
                data if growth is None else growth, growth is not None, committed[done].commit.time
            )
            previous = digest(data)
            progress(done + 1, len(blobs))
        self._blobs, self._commit_times = blobs, sorted(version.commit.time for version in committed)

    @property
    def revision(self) -> object:
        return self._last_version, self._blobs

    def date(self, claims: Iterable[Event], now: datetime) -> list[Event]:
        """Each record with the best time known by `now`."""
        events, counts = [], Counter[int]()
        by_commit: dict[datetime, list[int]] = defaultdict(list)
        for position, claim in enumerate(claims):
            text = _identity(self._parser, claim.ref.excerpt if claim.ref else "")
            key = hash((text, counts[text]))
            counts[text] += 1
            seen, committed = self._watched.times.get(key), self._committed.times.get(key)
            if seen and seen <= now:
                claim = replace(claim, time=seen, basis=Basis.SEEN)
            elif committed and committed <= now:
                by_commit[committed].append(position)
            events.append(claim)
        for committed, positions in by_commit.items():
            earlier = bisect_left(self._commit_times, committed)
            after = self._commit_times[earlier - 1] if earlier else committed - DAY
            dated = _dated_between([events[position] for position in positions], after, committed)
            for position, event in zip(positions, dated, strict=True):
                events[position] = event
        return events


def _dated_between(records: list[Event], after: datetime, committed: datetime) -> Iterator[Event]:
    """One commit's records were written since the commit before. A time that one claims is kept if it fits
    there and in the file's order; the others fall between their neighbours, or else at the commit."""
    fitting = [
        min(max(time, after), committed)
        if (time := record.time) and after - _CLOCK_SLACK <= time <= committed + _CLOCK_SLACK
        else None
        for record in records
    ]
    times = believed(fitting)
    later: datetime | None = None
    upcoming = [later := time or later for time in reversed(times)][::-1]
    for record, time, following in zip(records, times, upcoming, strict=True):
        if time:
            yield replace(
                record, time=(after := time), basis=Basis.COMMIT if time == committed else Basis.CLAIMED
            )
        elif following:
            yield replace(record, time=after + (following - after) / 2, basis=Basis.DERIVED)
        else:
            yield replace(record, time=committed, basis=Basis.COMMIT)
