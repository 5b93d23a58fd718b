"""Remembers where the runs were whose tools delete their files, so that they are still found afterwards."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.git import find_repository
from reviewtop.journal.marks import Marks
from reviewtop.journal.versions import KEEP_FOR
from reviewtop.model.times import system_clock
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location
from reviewtop.runs.format import Found
from reviewtop.watch.discovery import Project
from reviewtop.watch.tracked import TrackedRun


class _Whereabouts(Struct, frozen=True):
    format: str
    project: str
    repository: str  # its common folder, by which a worktree that was removed is still known for its own
    roots: tuple[str, ...]
    folder: str
    files: dict[str, str]
    ticks: str
    others: str
    title: str
    papers: str
    seen: date

    @property
    def location(self) -> Location:
        return Location(Path(self.folder), self.files, self.ticks, self.others, self.title, self.papers)


class KeptRuns:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._read: tuple[int, list[_Whereabouts]] = -1, []

    def note(self, runs: Iterable[TrackedRun], projects: Sequence[Project]) -> None:
        """Only a watcher does, as only it journals their files."""
        for run in runs:
            location, summary, repository = run.location, run.summary, run.shared.git.repository
            if not summary or summary.dormant or summary.is_unjudged or not _is_there(location):
                continue
            if run.run and run.run.may_vanish():
                continue
            found = (
                f for p in projects if p.root == run.home.project for its, f in p.found if its is run.format
            )
            kept = _Whereabouts(
                run.format.name,
                str(run.home.project),
                str(repository.common_dir) if repository else "",
                tuple(str(root) for each in found for root in each.roots),
                location.id,
                dict(location.files),
                location.ticks,
                location.others,
                location.title,
                location.papers,
                system_clock().date(),
            )
            self._marks.set(location.id, "kept", json.dumps(msgspec.to_builtins(kept)))

    def added_to(self, projects: list[Project], points: Sequence[Path]) -> list[Project]:
        """With the runs under `points`, or in their worktrees, whose files have gone."""
        by_root = {project.root: project for project in projects}
        whole = [project for project in projects if any(map(project.root.is_relative_to, points))]
        repositories = {str(project.repository.common_dir) for project in whole if project.repository}
        for kept in self._all():
            location, root = kept.location, Path(kept.project)
            in_view = kept.repository in repositories or any(map(location.folder.is_relative_to, points))
            if projects and in_view and not _is_there(location):
                # A worktree that is no project any more has its commits, if anywhere, in the repository.
                kin = (
                    p.repository
                    for p in whole
                    if p.repository and str(p.repository.common_dir) == kept.repository
                )
                nothing = tuple((format, Found()) for format, _ in projects[0].found)
                project = by_root.get(root) or Project(
                    root, find_repository(root) or next(kin, None), nothing, False, ()
                )
                by_root[root] = _with_run(project, kept)
        return list(by_root.values())

    def _all(self) -> list[_Whereabouts]:
        if self._read[0] != self._marks.revision:
            self._read = self._marks.revision, list(self._decoded())
        return self._read[1]

    def _decoded(self) -> Iterator[_Whereabouts]:
        for written in self._marks.named("kept").values():
            with suppress(ValueError, msgspec.ValidationError):
                kept = msgspec.convert(json.loads(written), _Whereabouts)
                if system_clock().date() - kept.seen < KEEP_FOR:
                    yield kept


def _is_there(location: Location) -> bool:
    return os.path.lexists(location.path(location.ticks))


def _with_run(project: Project, kept: _Whereabouts) -> Project:
    """In place of whatever its format makes of a folder that is half deleted."""

    def added(found: Found) -> Found:
        others = (run for run in found.runs if run[0].id != kept.folder)
        roots = tuple(dict.fromkeys((*found.roots, *map(Path, kept.roots))))
        return replace(found, runs=(*others, (kept.location, Placement(project.root))), roots=roots)

    found = ((format, added(each) if format.name == kept.format else each) for format, each in project.found)
    return replace(project, found=tuple(found))
