"""The verdicts in past versions of a run's review file, since reviewers edit a FAIL into a PASS."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from reviewtop.model.events import Basis, Event, Kind
from reviewtop.model.times import EARLIEST
from reviewtop.runs.facts import Facts, Review
from reviewtop.runs.files import RunFiles
from reviewtop.runs.sources.versions import FileHistory

ReviewsIn = Callable[[Any, RunFiles], Sequence[Review]]


class Erased(NamedTuple):
    review: Review
    time: datetime  # as it claimed, or else by when it was there
    erased: datetime

    def event(self, facts: Facts) -> Event:
        review = self.review
        task = ",".join(map(facts.names.at_position, facts.names.resolve(review.task)))
        said = "" if review.summary == task else review.summary
        text = " ".join(filter(None, (review.status, task, said, "(later edited away)")))
        body = "\n".join(filter(None, (text, review.evidence, review.fix_hint)))
        basis = Basis.CLAIMED if self.time == review.time else Basis.DERIVED
        return Event(
            self.time,
            basis,
            Kind.REVIEW,
            "reviewer",
            task,
            text,
            body=body,
            label=review.status,
            objects=True,
        )


class PastVerdicts:
    """It reads each version once, and parses none that was only added to."""

    def __init__(self, history: FileHistory, role: str, reviews_in: ReviewsIn) -> None:
        self._history, self.role, self._reviews_in = history, role, reviews_in
        self._read: list[int] = []
        self._last: tuple[datetime, bytes, Sequence[Review] | None] = EARLIEST, b"", ()
        self._erased: dict[tuple[str, ...], Erased] = {}
        self._last_words: dict[str, set[int]] = {}  # by blob

    def was_committed(self, review: Review, before: datetime, files: RunFiles) -> bool:
        """Whether git had it by then, as the last word on its task."""
        versions = (v for v in reversed(self._history.committed(self.role)) if v.commit.time < before)
        if not (blob := next((version.blob for version in versions), None)):
            return False
        if blob not in self._last_words:
            reviews = self._parse(next(self._history.contents(self.role, [blob])), files)
            self._last_words[blob] = {hash(_dated(each)) for each in {r.task: r for r in reviews}.values()}
        return hash(_dated(review)) in self._last_words[blob]

    def erased(self, facts: Facts, now: datetime) -> list[Erased]:
        """The objections that had been taken out of the file by `now`."""
        history = self._history
        known = history.known_versions(self.role) if self.role in history.location.files else []
        keys = [hash(version.key) for version in known]
        if keys[: len(self._read)] != self._read:
            self._read, self._last, self._erased = [], (EARLIEST, b"", ()), {}
        unread = known[len(self._read) :]
        for version, data in zip(unread, history.contents(self.role, [v.key for v in unread]), strict=True):
            if data:
                self._move_on(version.time, data, facts.files)
        self._read = keys
        # One that came back was only on another branch, or in a file that was caught half written.
        present = set(map(_identity, facts.reviews)) if self._erased else set()
        return [each for key, each in self._erased.items() if key not in present and each.erased <= now]

    def _move_on(self, time: datetime, data: bytes, files: RunFiles) -> None:
        written, last, before = self._last
        after = None
        if not data.startswith(last):
            after = self._parse(data, files)
            for review in _lost(self._parse(last, files) if before is None else before, after):
                self._erased.setdefault(
                    _identity(review), Erased(review, min(review.time or written, written), time)
                )
        self._last = time, data, after

    def _parse(self, data: bytes | None, files: RunFiles) -> Sequence[Review]:
        value = self._history.parse(self.role, data).value if data else None
        return () if value is None else self._reviews_in(value, files)


def _dated(review: Review) -> tuple[str, ...]:
    return review.task, review.status, review.reviewed_at


def _identity(review: Review) -> tuple[str, ...]:
    return *_dated(review), review.summary


def _lost(before: Sequence[Review], after: Sequence[Review]) -> Iterator[Review]:
    """By their count, so that an objection that is only reworded is not lost."""
    fewer = Counter((r.task, r.status) for r in before) - Counter((r.task, r.status) for r in after)
    kept = set(map(_identity, after))
    for review in before:
        if review.is_cycle and fewer[review.task, review.status] > 0 and _identity(review) not in kept:
            fewer[review.task, review.status] -= 1
            yield review
