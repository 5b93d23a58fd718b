"""One reading of a repository's history for a project's runs, and what it could not see."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from reviewtop.io.git import ChangedPaths, FileVersion, GitUnavailable, Repository
from reviewtop.model.commits import Branch, Commit
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Finding, Severity
from reviewtop.runs.files import Location

_LATEST_COMMITS = 40
_MOST_NAMED = 50  # runs of one parent folder


class GitLog(Struct, frozen=True):
    commits: tuple[Commit, ...] = ()  # newest first
    latest: tuple[ChangedPaths, ...] = ()  # likewise
    versions: dict[str, dict[str, list[FileVersion]]] = {}  # by run and role, oldest first
    branch: Branch | None = None
    note: str = ""  # why there is none of this
    awaited: bool = False
    failed: bool = False
    partial: bool = False  # a clone with a filter
    ends: frozenset[str] = frozenset()  # commits before which nothing can be seen, though there was more

    def is_cut_short(self, run: str) -> bool:
        """Whether that run's files are older than the history that is here."""
        return any(found[0].commit.sha in self.ends for found in self.versions.get(run, {}).values())


def blind_spot(log: GitLog, run: str) -> Finding | None:
    if log.failed:
        message = f"A checkout cannot be told from work, and no commit is seen: {log.note.rstrip('.')}."
        fix = "Check on the run yourself, and see to what `git log` says there."
        if "dubious ownership" in log.note:
            fix = "Check on the run yourself. If you trust the repository, add it to git's safe.directory."
        return Finding("git_unavailable", Severity.WARNING, message, fix)
    if not (log.partial or log.is_cut_short(run)):
        return None
    message = (
        f"This is a {'partial' if log.partial else 'shallow'} clone, so the run's earlier ticks and commits "
        "may be missing, and its last activity may be older than it seems."
    )
    remedy = "use a clone made without --filter" if log.partial else "run `git fetch --unshallow`"
    fix = f"For its whole history, {remedy}."
    return Finding("git_history_incomplete", Severity.WARNING, message, fix)


@lru_cache(maxsize=32)
def latest_up_to(repository: Repository, sha: str) -> list[ChangedPaths]:
    return repository.changed_paths(sha, _LATEST_COMMITS)


def read_log(repository: Repository, runs: tuple[Location, ...], with_history: bool) -> GitLog:
    # Any other file in a run's folder goes by its own name.
    roles: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for run in runs:
        for role in (
            role for role, name in run.files.items() if name != role or name.startswith(("/", "../"))
        ):
            roles[run.path(role)].append((run.id, role))
    folders = _covering([run.folder for run in runs])
    paths, partial = [*folders, *map(Path, roles)], repository.is_partial()
    found, ends = list(repository.versions(paths)), repository.shallow_ends()
    latest = repository.changed_paths("HEAD", _LATEST_COMMITS)
    commits = [each.commit for each in latest]
    if with_history or partial or not latest:
        commits = repository.commits("HEAD")
    if partial and (oldest := list(_beyond_sight(repository, paths, found, commits, len(latest)))):
        found, ends = found + oldest, ends | {oldest[0].commit.sha}

    versions: dict[str, dict[str, list[FileVersion]]] = {run.id: {} for run in runs}
    for version in reversed(found):
        folder = os.path.dirname(version.path)
        while folder not in versions and len(folder) > len(str(repository.root)):
            folder = os.path.dirname(folder)
        inside = [(folder, version.path[len(folder) + 1 :])] if folder in versions else []
        for run_id, role in roles.get(version.path, inside):
            versions[run_id].setdefault(role, []).append(version)
    branch = repository.branch() if with_history else None
    return GitLog(tuple(commits), tuple(latest), versions, branch, partial=partial, ends=ends)


def _covering(folders: Sequence[Path]) -> list[Path]:
    """Git is slow with very many paths, but a parent may also hold a large archive, or the whole project."""
    sizes = Counter(folder.parent for folder in folders)
    return sorted({folder.parent if sizes[folder.parent] > _MOST_NAMED else folder for folder in folders})


def _beyond_sight(
    repository: Repository, paths: Sequence[Path], found: list[FileVersion], commits: list[Commit], seen: int
) -> Iterator[FileVersion]:
    """Where old trees are missing, the files of the oldest commit in sight are known to be no newer than it.
    Otherwise they would pass for uncommitted work, as fresh as the clone. `seen` commits were compared."""
    inside = [str(path) for path in paths if path.is_relative_to(repository.root)]
    earliest = {version.path: version.commit.time for version in found}
    for commit in (*commits[seen : seen + 1], *commits[:1]) if inside else ():
        with suppress(GitUnavailable):
            files = repository.committed(inside, commit.sha)
            older = (path for path in files if earliest.get(path, LATEST) > commit.time)
            yield from (FileVersion(path, files[path], commit) for path in older)
            return
