"""One project, and what git last said of it."""

import os
import time
from datetime import datetime

from msgspec import Struct

from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.io.git import NO_REPOSITORY, Branch, Commit, FileVersion, GitUnavailable, Repository, is_blob
from reviewtop.live.discovery import Project
from reviewtop.live.tracked_chains import TrackedChains
from reviewtop.spec.parse.files import PARSERS
from reviewtop.spec.sources.files import PLANNING_FILES

GIT_RETRY_SECONDS = 30.0
_QUICK_TO_HASH = 1024 * 1024


class InHead(Struct, frozen=True, gc=False):
    """A file's version in HEAD, and whether the file equalled it when it had `stamp`."""

    version: FileVersion
    stamp: Stamp | None
    equal: bool

    def commit_time(self, found: Stamp) -> datetime | None:
        """If the file equals HEAD now. A large one is compared again only when HEAD moves."""
        equal = self.equal if found == self.stamp else found.size < _QUICK_TO_HASH and _on_disk(self.version)
        return self.version.commit.time if equal else None


class GitFacts(Struct, frozen=True):
    head: Commit | None = None
    branch: Branch | None = None
    note: str = ""
    committed: dict[str, InHead] = {}


class Checkout:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.chains: TrackedChains | None = None
        self.git = GitFacts(note="reading git…" if project.repository else NO_REPOSITORY)
        self._asked_at: object = None
        self._retry_at: float | None = None
        self._answered = False

    def update(self, project: Project) -> None:
        if (project.repository, project.specs) != (self.project.repository, self.project.specs):
            self._asked_at = None
        if not project.repository:
            self.git = GitFacts(note=NO_REPOSITORY)
        self.project = project
        self.chains = (self.chains or TrackedChains(project.root)) if project.has_ccb else None

    @property
    def awaits_git(self) -> bool:
        return bool(self.project.repository and self.project.specs) and not self._answered

    def git_is_due(self) -> bool:
        """True once for each move of HEAD, so that no git runs while nothing changes."""
        if not (self.project.repository and self.project.specs):
            return False
        fingerprint = self.project.repository.fingerprint()
        if fingerprint == self._asked_at and (self._retry_at is None or time.monotonic() < self._retry_at):
            return False
        self._asked_at, self._retry_at = fingerprint, None
        return True

    def read_git(self, with_branch: bool) -> None:
        """May be slow, and may run on another thread."""
        project = self.project
        try:
            if repository := project.repository:
                branch = repository.branch() if with_branch else None
                self.git = GitFacts(repository.head(), branch, "", self._committed(repository, project))
        except GitUnavailable as error:
            self.git = GitFacts(note=f"git unavailable: {error}")
            self._retry_at = time.monotonic() + GIT_RETRY_SECONDS
        self._answered = True

    def _committed(self, repository: Repository, project: Project) -> dict[str, InHead]:
        wanted = {os.path.join(spec, name) for spec in project.specs for name in (*PARSERS, *PLANNING_FILES)}
        committed = {}
        for version in repository.versions(sorted({spec.parent for spec in project.specs})):
            if version.path in wanted:
                wanted.remove(version.path)
                found, known = stamp(version.path), self.git.committed.get(version.path)
                unchanged = known and (known.version, known.stamp) == (version, found)
                committed[version.path] = (
                    known if known and unchanged else InHead(version, found, _on_disk(version))
                )
        return committed


def _on_disk(version: FileVersion) -> bool:
    try:
        data = read_bytes(version.path)
    except Unreadable:
        return False
    return data is not None and version.blob is not None and is_blob(data, version.blob)
