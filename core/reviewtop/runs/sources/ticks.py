"""How tasks changed from one version of their file to the next, and the recent ticks among those changes."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from reviewtop.io.git import FileVersion
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.text import plural
from reviewtop.model.times import LATEST, Moment
from reviewtop.model.verdict import Finding, Severity
from reviewtop.runs.evidence import Evidence, Tick
from reviewtop.runs.files import RunFiles
from reviewtop.runs.sources.git import CommitSource, Errand
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.tasks import Task, TaskList

_MOST_VERSIONS = 48

TasksIn = Callable[[Any, RunFiles], TaskList]


class TaskChange(NamedTuple):
    """A box that differs from the version before, in which the task may not have been."""

    before: Task | None
    after: Task


def task_changes(before: Sequence[Task], after: Sequence[Task]) -> Iterator[TaskChange]:
    """A task is known by its name, and by how many of that name came before it."""
    earlier: dict[str, deque[Task]] = defaultdict(deque)
    for task in before:
        earlier[task.name].append(task)
    pairs = [(twins.popleft() if (twins := earlier[task.name]) else None, task) for task in after]
    # One with no id is named by its title, which a reformat changes. That is no new tick.
    reworded = deque(task for twins in earlier.values() for task in twins if task.done and not task.id)
    for was, task in pairs:
        if not was and task.done and not task.id and reworded:
            was = reworded.popleft()
        if task.done != (was is not None and was.done):
            yield TaskChange(was, task)


def with_other_branches(
    so_far: Sequence[Task], bases: Sequence[Sequence[Task]], tasks: Sequence[Task]
) -> Sequence[Task]:
    """`tasks` was made from `bases`, perhaps on a branch beside the one that gave `so_far`.
    A box that it left alone stays as the other branch has it."""
    if all(base is so_far for base in bases):
        return tasks
    own = {id(change.after) for base in bases for change in task_changes(base, tasks)}
    behind = {id(after) for before, after in task_changes(so_far, tasks) if before} - own
    return tuple(replace(t, done=not t.done) if id(t) in behind else t for t in tasks) if behind else tasks


def tasks_then(
    history: FileHistory, tasks_in: TasksIn, files: RunFiles, data: bytes | None
) -> TaskList | None:
    value = history.parse(files.location.ticks, data).value if data else None
    return None if value is None else tasks_in(value, files)


class _Boxes(NamedTuple):
    tasks: Sequence[Task]
    checked: tuple[str, ...]


Seen = list[tuple[datetime, _Boxes]]


class TickSource:
    """From the latest versions in git, in the journal and on disk."""

    def __init__(self, history: FileHistory, commits: CommitSource, tasks_in: TasksIn, waits: bool) -> None:
        self._history, self._commits, self._tasks_in = history, commits, tasks_in
        self._role, self._errand = history.location.ticks, Errand[bool](history.git, waits)
        self._known: dict[object, _Boxes | None] = {}  # by blob id or digest
        self._lost: set[str] = set()  # the blobs that git could not give
        self._shared: dict[Task, Task] = {}  # most tasks are the same in most versions
        self._last: tuple[Seen, tuple[Tick, ...]] = [], ()

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        facts = evidence.facts
        if not facts.tasks.done or self._role not in evidence.written:
            return evidence
        today = _Boxes(facts.tasks.tasks, facts.tasks.checked)
        seen = [(evidence.written[self._role], today)]
        resting = moment.time - evidence.last_written > evidence.settings.dormant_after
        if not resting and not evidence.awaiting_git and (facts.running or not facts.complete):
            if len(self._known) > 4 * _MOST_VERSIONS:
                self._forget_the_oldest()
            if (committed := self._committed(evidence, moment)) is None:
                return replace(evidence, awaiting_git=True)
            evidence = self._with_losses(evidence)
            # Boxes that git had earlier came with a checkout.
            first_committed = {boxes.checked: time for time, boxes in reversed(committed)}
            uncommitted = [*self._watched(evidence.files, moment), *seen]
            seen = committed + [(t, b) for t, b in uncommitted if first_committed.get(b.checked, LATEST) > t]
            seen.sort(key=lambda pair: pair[0])
        last = self._last
        if last[0] != [*seen, (LATEST, today)]:
            last = self._last = [*seen, (LATEST, today)], tuple(_ticks(seen, set(today.checked)))
        return replace(evidence, ticks=last[1])

    def _committed(self, evidence: Evidence, moment: Moment) -> Seen | None:
        """None until git has answered."""
        found = [v for v in self._history.committed(self._role) if v.blob and moment.has_seen(v.commit.time)]
        found, known = found[-_MOST_VERSIONS:], self._known
        blobs = tuple(version.blob or "" for version in found)
        for blob in blobs[-1:] if not moment.past else ():
            if blob not in known and blob in self._commits.blob_ids_of(found[-1].path, blob):
                known[blob] = self._boxes(evidence.facts.tasks)
        if unread := tuple(blob for blob in blobs if blob not in known):
            read = partial(self._read, evidence.files, unread)
            if not (read() if moment.past else self._errand.answer(unread, read)):
                return None
        return list(self._joined(found))

    def _joined(self, found: Sequence[FileVersion]) -> Iterator[tuple[datetime, _Boxes]]:
        so_far: Sequence[Task] = ()
        for version in found:
            if boxes := self._known.get(version.blob):
                bases = [base.tasks for blob in version.bases if (base := self._known.get(blob))]
                so_far = with_other_branches(so_far, bases, boxes.tasks)
                yield version.commit.time, _Boxes(so_far, boxes.checked)

    def _read(self, files: RunFiles, blobs: tuple[str, ...]) -> bool:
        for blob, data in zip(blobs, self._history.contents(self._role, blobs), strict=True):
            if data is None:
                self._lost.add(blob)
            self._known[blob] = self._boxes(tasks_then(self._history, self._tasks_in, files, data))
        return True

    def _with_losses(self, evidence: Evidence) -> Evidence:
        log, recent = self._history.git.log, self._history.committed(self._role)[-_MOST_VERSIONS:]
        lost = sum(version.blob in self._lost for version in recent)
        if not lost or log.failed or log.partial:  # those have a finding of their own
            return evidence
        versions_lost = f"{plural(lost, 'version')} of {evidence.files.tasks_name}"
        message = f"Git could not give {versions_lost}, so ticks may be missing."
        problem = Finding("git_history_incomplete", Severity.WARNING, message, "Run `git fsck` there.")
        return replace(evidence, problems=(*evidence.problems, problem))

    def _watched(self, files: RunFiles, moment: Moment) -> Seen:
        journal, path, seen = self._history.journal, files.location.path(self._role), []
        with suppress(JournalError):
            for version in versions.recent(journal, path, moment, _MOST_VERSIONS):
                if (content := (version.size, version.checksum)) not in self._known:
                    data = versions.contents(journal, path, version.id)
                    self._known[content] = self._boxes(tasks_then(self._history, self._tasks_in, files, data))
                if boxes := self._known.get(content):
                    seen.append((version.written, boxes))
        return seen

    def _boxes(self, tasks: TaskList | None) -> _Boxes | None:
        if not tasks or not tasks.total:
            return None
        bare = (replace(task, files=()) if task.files else task for task in tasks.tasks)
        return _Boxes(tuple(self._shared.setdefault(task, task) for task in bare), tasks.checked)

    def _forget_the_oldest(self) -> None:
        """Git's stay, since the run would be unknown while they were asked for again."""
        blobs = {version.blob for version in self._history.committed(self._role)[-_MOST_VERSIONS:]}
        known = list(self._known.items())
        self._known = dict([*(pair for pair in known if pair[0] in blobs), *known[-_MOST_VERSIONS:]])
        self._shared = {}


def _ticks(seen: Seen, still_checked: set[str]) -> Iterator[Tick]:
    before: Sequence[Task] = ()
    for position, (time, boxes) in enumerate(seen):
        names = (change.after.name for change in task_changes(before, boxes.tasks) if change.after.done)
        if tasks := tuple(name for name in names if name in still_checked):
            yield Tick(time, tasks, witnessed=position > 0)
        before = boxes.tasks
