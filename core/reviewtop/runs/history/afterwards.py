"""What other commits did to a task's files once it was done."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from reviewtop.model.commits import FileChange
from reviewtop.model.text import one_line, plural
from reviewtop.runs.history.run_commits import RunCommit
from reviewtop.runs.history.work import Work

_FEWEST_REMOVED = 3


class Afterwards:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._changing: dict[str, list[int]] = {}  # by path, the positions of the commits
        self._files: dict[str, set[str]] = {}  # by task
        for position, each in enumerate(work.commits):
            for path in each.sources:
                self._changing.setdefault(path, []).append(position)
            # A commit of several tasks does not show whose each file is.
            for name in each.tasks if len(each.tasks) == 1 else ():
                self._files.setdefault(name, set()).update(each.sources)
        for path in self._changing:
            for name in work.ties.by_files([path]):
                self._files.setdefault(name, set()).add(path)

    def commits(self, name: str, since: datetime) -> Iterator[tuple[RunCommit, set[str]]]:
        """Oldest first, each with the task's files that it changed."""
        files = self._files.get(name, set())
        for position in sorted({position for path in files for position in self._changing[path]}):
            each = self._work.commits[position]
            if each.commit.time > since:
                yield each, files.intersection(each.sources)


def gutting(changes: Sequence[FileChange], paths: Iterable[str]) -> str:
    """Says so, if it takes far more out of one of them than it puts in."""
    gutted = (c for c in changes if c.path in paths and c.removed >= max(_FEWEST_REMOVED, 2 * c.added))
    worst = max(gutted, key=lambda change: change.removed, default=None)
    return f"it takes {plural(worst.removed, 'line')} out of {one_line(worst.path)}" if worst else ""
