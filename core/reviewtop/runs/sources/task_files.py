"""Uncommitted edits to the files that the current task names: the only sign of a long task's work."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io.files import Stamp, stamp
from reviewtop.io.git import GitUnavailable
from reviewtop.model.agents import Role
from reviewtop.model.commits import Commit
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence
from reviewtop.runs.rules.pace import current_task
from reviewtop.runs.sources.git import CommitSource, Errand, GitSource


class TaskFileSource:
    def __init__(self, git: GitSource, commits: CommitSource, waits: bool) -> None:
        self._git, self._commits = git, commits
        self._errand = Errand[dict[str, str] | None](git, waits)
        self.stamps: dict[str, Stamp | None] = {}

    @property
    def changed(self) -> bool:
        return any(stamp(path) != before for path, before in self.stamps.items())

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        if moment.past:
            return evidence
        place, facts = evidence.place, evidence.facts
        task = current_task(evidence) if place.in_hand and facts.running and not facts.complete else None
        paths = [os.path.realpath(place.project / name) for name in task.files] if task else []
        self.stamps = {path: stamp(path) for path in paths if _is_source(Path(path), evidence)}
        stamps = {path: found for path, found in self.stamps.items() if found and os.path.isfile(path)}
        committed = self._committed(tuple(stamps), evidence.head) if stamps else None
        if committed is None:
            return evidence
        edits = [
            Activity(
                Role.EXECUTOR, ActivityKind.WRITE, found.modified, f"{Ref(path).label} edited", Ref(path)
            )
            for path, found in stamps.items()
            if path not in committed
            or committed[path] not in self._commits.blob_ids_of(path, committed[path])
        ]
        return replace(evidence, activity=(*evidence.activity, *edits))

    def _committed(self, paths: tuple[str, ...], head: Commit | None) -> dict[str, str] | None:
        """None while git has not said, since the files' times may then be a checkout's."""
        if not (repository := self._git.repository) or not head:
            return None if self._git.log.awaited or self._git.log.failed else {}

        def ask() -> dict[str, str] | None:
            with suppress(GitUnavailable):
                return repository.committed(paths)
            return None

        return self._errand.answer((head.sha, paths), ask)


def _is_source(path: Path, evidence: Evidence) -> bool:
    """The run's own files are judged by who wrote them."""
    return path.is_relative_to(evidence.place.project) and path.parent != evidence.files.folder
