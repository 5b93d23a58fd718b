"""Steps through the versions of a task list, parsing only the stretch that each one changed."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

from reviewtop.model.text import clean
from reviewtop.runs.tasks import Task

_LONGEST_TASK = 12_000
_FENCES = ("```", "~~~", "<<")  # the last opens a here-document


class Wording(NamedTuple):
    """A task as one version of its list has it."""

    id: str
    title: str  # whole, and with its emphasis
    body: str
    done: bool
    name: str  # as the rest of reviewtop knows it


def wording_of(task: Task, lines: Sequence[str]) -> Wording:
    first, *rest = lines[(task.ref.line or 1) - 1 : task.ref.last_line or task.ref.line]
    title = task.tags + first[task.title_start : _LONGEST_TASK].strip()
    return Wording(task.id, clean(title), clean("\n".join(rest)[:_LONGEST_TASK]), task.done, task.name)


class Cursor:
    """A list of hundreds of tasks has as many versions, so parsing each whole would be quadratic."""

    def __init__(self, parse: Callable[[str], Sequence[Task]]) -> None:
        self.tasks: list[Wording] = []
        self._parse = parse
        self._lines: list[str] = []
        self._starts: list[int] = []

    def move_to(self, lines: list[str]) -> tuple[list[Wording], list[Wording]]:
        """The stretch of tasks that may have changed: as it was, and as it is."""
        was, growth = self._lines, len(lines) - len(self._lines)
        head = shared_start(was, lines)
        tail = shared_start(was[head:][::-1], lines[head:][::-1])
        # An unchanged task on either side shows whether the stretch reads the same by itself.
        first = max(0, bisect_right(self._starts, head - 1) - 2)
        end = min(len(self.tasks), bisect_right(self._starts, len(was) - tail) + 1)
        top = self._starts[first] if first else 0
        bottom = self._starts[end] if end < len(self.tasks) else len(was)
        starts, tasks = self._read(lines, top, bottom + growth)
        changed = "\n".join((*was[head : len(was) - tail], *lines[head : len(lines) - tail]))
        if (
            any(fence in changed for fence in _FENCES)
            or (first and tasks[:1] != self.tasks[first : first + 1])
            or (end < len(self.tasks) and tasks[-1:] != self.tasks[end - 1 : end])
        ):
            first, end, (starts, tasks) = 0, len(self.tasks), self._read(lines, 0, len(lines))
        before = self.tasks[first:end]
        below = [start + growth for start in self._starts[end:]] if growth else self._starts[end:]
        self._lines, self._starts[first:], self.tasks[first:end] = lines, starts + below, tasks
        return before, tasks

    def _read(self, lines: list[str], top: int, bottom: int) -> tuple[list[int], list[Wording]]:
        stretch = lines[top:bottom]
        tasks = self._parse("\n".join(stretch))
        return [top + (task.ref.line or 1) - 1 for task in tasks], [wording_of(t, stretch) for t in tasks]


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines, or characters, they open with alike."""
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))
