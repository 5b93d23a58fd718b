"""Which task each of a run's commits was made for, and how that is known."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.model.text import one_line
from reviewtop.runs.history.run_commits import RunCommit
from reviewtop.runs.rules.ties import Ties

NAMES_IT = "it names the task"


class BoxChange(NamedTuple):
    task: str
    checked: bool
    time: datetime
    commit: str | None  # None until one holds it
    arrived: bool = False  # it was checked in the first version of the list


def changes_its_file(path: str) -> str:
    return f"it changes {one_line(os.path.basename(path))}, which the task names"


def attributed(
    commits: Sequence[RunCommit], boxes: Sequence[BoxChange], ties: Ties, current: str | None
) -> list[RunCommit]:
    """`commits`, oldest first, with their `tasks` filled in. `current` is the task that is being done."""
    work = _Attribution([each for each in commits if not each.later], boxes, ties, current)
    # From the surest evidence to the weakest, since each step fills only the gaps of those before it.
    work.by_what_they_say()
    work.by_the_ticks_around_them()
    work.by_files_for_tasks_with_no_work()
    work.by_time_for_tasks_with_no_work()
    return [
        replace(each, tasks=_changed_later(each, ties) if each.later else work.of(each)) for each in commits
    ]


class _Attribution:
    """Commits go by their positions. A tick that is not yet committed is one past the end."""

    def __init__(
        self, work: Sequence[RunCommit], boxes: Sequence[BoxChange], ties: Ties, current: str | None
    ) -> None:
        self._work, self._boxes, self._ties, self._current = work, boxes, ties, current
        self._positions = positions = {each.commit.sha: position for position, each in enumerate(work)}
        self._reasons: list[dict[str, str]] = [{} for _ in work]
        self._files = [{} if each.plans else ties.by_files(each.sources) for each in work]
        self._ticked: dict[int, list[str]] = defaultdict(list)
        for box in (box for box in boxes if box.checked):
            after = (position for position, each in enumerate(work) if each.commit.time > box.time)
            position = positions[box.commit] if box.commit in positions else next(after, len(work))
            self._ticked[position].append(box.task)
        self._ticked[len(work)] += [current] if current else []
        self._stops = sorted(self._ticked)
        self._ticked_at = {name: stop for stop in reversed(self._stops) for name in self._ticked[stop]}

    def of(self, found: RunCommit) -> dict[str, str]:
        return self._reasons[self._positions[found.commit.sha]]

    def by_what_they_say(self) -> None:
        for position, each in enumerate(self._work):
            planned = _nearest(self._ties.by_message(each.commit.subject), self._ticked_at, position)
            self._reasons[position] = dict.fromkeys(self._ties.by_id(each.commit.subject), NAMES_IT)
            self._reasons[position] |= dict.fromkeys(planned, "it has the task's commit message")
        for box in self._boxes:
            if box.commit in self._positions:
                verb = "checked" if box.checked else "unchecked"
                why = "the task arrived in it, already checked" if box.arrived else f"it {verb} the task"
                self._reasons[self._positions[box.commit]].setdefault(box.task, why)

    def by_the_ticks_around_them(self) -> None:
        for position, coming, last in self._unexplained():
            files, subject = self._files[position], self._work[position].commit.subject
            if alike := self._ties.by_likeness(subject, (*coming, *last)):
                self._reasons[position] = {alike: "its message is like the task's"}
            else:
                self._reasons[position] = _naming(files, coming) or _naming(files, last)

    def by_files_for_tasks_with_no_work(self) -> None:
        """Several tasks may be done in one commit, and ticked one at a time."""
        for name in self._without_work():
            touching = [position for position, named in enumerate(self._files) if name in named]
            for position in [p for p in touching if p <= self._ticked_at[name]][-1:] or touching[:1]:
                self._reasons[position][name] = changes_its_file(self._files[position][name])

    def by_time_for_tasks_with_no_work(self) -> None:
        bare = set(self._without_work())
        for position, coming, _ in self._unexplained():
            if len(coming) == 1 and coming[0] in bare:
                self._reasons[position] = {coming[0]: "it was made while this task was in hand"}

    def _unexplained(self) -> Iterator[tuple[int, list[str], list[str]]]:
        """Each commit of no task so far, with the tasks ticked next and those ticked last."""
        for position, each in enumerate(self._work):
            if each.sources and not each.plans and not self._reasons[position]:
                stop = bisect_left(self._stops, position)
                last = self._ticked[self._stops[stop - 1]] if stop else []
                yield position, self._ticked[self._stops[stop]], last

    def _without_work(self) -> list[str]:
        """The checked tasks whose commits change only the run's own files. A merge brings its work along."""
        pairs = zip(self._work, self._reasons, strict=True)
        served = {name for each, why in pairs if each.sources or each.commit.parents[1:] for name in why}
        return [name for name in self._ticked_at if name not in served and name != self._current]


def _nearest(names: Sequence[str], ticked_at: Mapping[str, int], position: int) -> Sequence[str]:
    """Checkpoints often share one message, which is then that of the one ticked next, or else last."""
    distances = {name: ticked_at[name] - position for name in names if name in ticked_at}
    best = min(distances.values(), key=lambda distance: (abs(distance), distance < 0), default=None)
    return [name for name, distance in distances.items() if distance == best] or names[:1]


def _naming(files: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    return {name: changes_its_file(files[name]) for name in names if name in files}


def _changed_later(found: RunCommit, ties: Ties) -> dict[str, str]:
    files = ties.by_files(found.sources)
    return dict.fromkeys(ties.by_id(found.commit.subject), NAMES_IT) | _naming(files, files)
