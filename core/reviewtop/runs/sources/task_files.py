"""Uncommitted edits to the files that the current task names: the only sign of a long task's work."""

import os
from pathlib import Path

from msgspec.structs import replace

from reviewtop.io.files import Stamp, stamp
from reviewtop.io.git import Commit, GitUnavailable
from reviewtop.model.agents import Role
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence
from reviewtop.runs.rules.pace import current_task
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.tasks import named_files


class TaskFileSource:
    def __init__(self, git: GitSource) -> None:
        self._git = git
        self._stamps: dict[str, Stamp | None] = {}

    @property
    def changed(self) -> bool:
        return any(stamp(path) != before for path, before in self._stamps.items())

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        if moment.past:
            return evidence
        place, files = evidence.place, evidence.files
        task = current_task(evidence) if place.in_hand and files.state and not files.complete else None
        paths = [os.path.realpath(place.project / name) for name in named_files(task.body)] if task else []
        self._stamps = {path: stamp(path) for path in paths if _is_source(Path(path), evidence)}
        stamps = {path: found for path, found in self._stamps.items() if found and os.path.isfile(path)}
        committed = self._committed(files.folder, tuple(stamps), evidence.head) if stamps else None
        if committed is None:
            return evidence
        edits = [
            Activity(
                Role.EXECUTOR, ActivityKind.WRITE, found.modified, f"{Ref(path).label} edited", Ref(path)
            )
            for path, found in stamps.items()
            if path not in committed or committed[path] not in self._git.blob_ids_of(path, committed[path])
        ]
        return replace(evidence, activity=(*evidence.activity, *edits))

    def _committed(self, folder: Path, paths: tuple[str, ...], head: Commit | None) -> dict[str, str] | None:
        """None while git has not said, since the files' times may then be a checkout's."""
        if not (repository := self._git.repository) or not head:
            return None if self._git.log.awaited or self._git.log.failed else {}
        question = head.sha, paths

        def ask() -> tuple[object, dict[str, str] | None]:
            try:
                return question, repository.committed(paths)
            except GitUnavailable:
                return question, None

        answered, blobs = self._git.answer((folder, "task files"), question, ask) or (None, None)
        return blobs if answered == question else None


def _is_source(path: Path, evidence: Evidence) -> bool:
    """The run's own files are judged by who wrote them."""
    return path.is_relative_to(evidence.place.project) and path.parent != evidence.files.folder
