"""Which task a review is about, when several have its id."""

import re
from collections import defaultdict
from collections.abc import Sequence

from reviewtop.runs.facts import LIFTING, Review
from reviewtop.runs.tasks import Task

_WORD = re.compile(r"[^\W_]+")
_MOST_TWINS = 50  # which keeps the work linear


class Subjects:
    """Ask it about each review, in the file's order."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, task in enumerate(tasks):
            self._positions[task.id].append(position)
        self._reached = 0  # the furthest task that was reviewed
        self._passed: set[int] = set()

    def of(self, review: Review, task_id: str) -> Task | None:
        if not (twins := self._positions.get(task_id)):
            return None
        position = twins[0] if len(twins) == 1 else self._choose(review, twins[:_MOST_TWINS])
        self._reached = max(self._reached, position)
        (self._passed.add if review.status in LIFTING else self._passed.discard)(position)
        return self._tasks[position]

    def _choose(self, review: Review, twins: list[int]) -> int:
        """The one that its title is most like. Among equals, a reviewer works down the list."""
        said = _words(review.title)
        likeness = {
            n: (_overlap(said, _words(self._tasks[n].title)), len(said & _words(self._tasks[n].phase)))
            for n in twins
        }
        best = max(likeness.values())
        alike = [n for n in twins if likeness[n] == best]
        if review.status in LIFTING:
            alike = [n for n in alike if self._tasks[n].done and n not in self._passed] or alike
        return min(alike, key=lambda n: (abs(n - self._reached), -n))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one and other else 0
