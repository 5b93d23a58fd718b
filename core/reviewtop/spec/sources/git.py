"""What git says of one project's specs. Nothing else about a run starts git, bar showing a commit."""

import math
import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.io.git import NO_REPOSITORY, Branch, Commit, FileVersion, GitUnavailable, Repository
from reviewtop.model.activity import Activity, ActivityKind, Role
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, internal_error
from reviewtop.spec.evidence import Evidence

RETRY_SECONDS = 30.0
_QUICK_TO_HASH = 1024 * 1024


class GitLog(Struct, frozen=True):
    commits: tuple[Commit, ...] = ()  # newest first
    versions: dict[Path, dict[str, list[FileVersion]]] = {}  # by spec and file, oldest first
    branch: Branch | None = None
    note: str = ""  # why there is none of this
    awaited: bool = False
    failed: bool = False


class GitSource:
    """`ask` may be slow, and may run on another thread: it replaces `log` whole."""

    def __init__(self) -> None:
        self.repository: Repository | None = None
        self.log = GitLog(note=NO_REPOSITORY)
        self.problem: Finding | None = None
        self._specs: tuple[Path, ...] = ()
        self._asked_at: object = None
        self._retry_at = math.inf
        self._compared: dict[str, tuple[Stamp | None, FileVersion, bool]] = {}

    def follow(self, repository: Repository | None, specs: tuple[Path, ...]) -> None:
        repository = repository if specs else None
        if repository != self.repository:
            self._asked_at = None
            self.log = GitLog(note="reading git…", awaited=True) if repository else GitLog(note=NO_REPOSITORY)
        self.repository, self._specs = repository, specs

    def is_due(self) -> bool:
        """Only once HEAD has moved, so that no git runs while nothing changes."""
        if not self.repository:
            return False
        return (
            self.repository.fingerprint(),
            self._specs,
        ) != self._asked_at or time.monotonic() >= self._retry_at

    def ask(self, with_history: bool = True) -> None:
        """Without `with_history` it skips the branch and all commits but the last."""
        if not (repository := self.repository):
            return
        asked_at, specs, self._retry_at, self.problem = repository.fingerprint(), self._specs, math.inf, None
        try:
            self.log = _read_log(repository, specs, with_history)
        except Exception as error:
            if not isinstance(error, GitUnavailable):
                self.problem = internal_error(
                    "git's answer could not be read", error, Ref(str(repository.root))
                )
            self.log = GitLog(note=f"git unavailable: {one_line(str(error))}", failed=True)
            self._retry_at = time.monotonic() + RETRY_SECONDS
        self._asked_at = asked_at, specs

    def add_to(self, evidence: Evidence, at: datetime | None) -> Evidence:
        log, written = self.log, dict(evidence.written)
        committed = log.versions.get(evidence.files.folder, {})
        for name in written:
            version = next(
                (v for v in reversed(committed.get(name, ())) if not at or v.commit.time <= at), None
            )
            if version and self._equals(version, evidence.files.past_contents):
                written[name] = version.commit.time
        head = next((commit for commit in log.commits if not at or commit.time <= at), None)
        activity = evidence.activity
        if head and evidence.place.in_hand:
            activity += (Activity(Role.EXECUTOR, ActivityKind.COMMIT, head.time, f"commit {head.sha[:7]}"),)
        evidence = replace(evidence, written=written, activity=activity)
        if not at:
            return replace(evidence, branch=log.branch, git_note=log.note)
        gaps = (*evidence.gaps, log.note) if log.failed else evidence.gaps
        return replace(
            evidence, git_note=f"at {head.label}" if head else "not recorded at this time", gaps=gaps
        )

    def _equals(self, version: FileVersion, past_contents: dict[str, bytes] | None) -> bool:
        if past_contents is not None:
            return version.holds(past_contents.get(os.path.basename(version.path)))
        found = stamp(version.path)
        compared_at, compared_with, equal = self._compared.get(version.path, (None, None, False))
        if (compared_at, compared_with) != (found, version):
            # A large file that changes is compared again only when git has a new version of it.
            worth_hashing = compared_with != version or (found is not None and found.size < _QUICK_TO_HASH)
            equal = False
            with suppress(Unreadable):
                equal = worth_hashing and version.holds(read_bytes(version.path))
            self._compared[version.path] = found, version, equal
        return equal


def _read_log(repository: Repository, specs: tuple[Path, ...], with_history: bool) -> GitLog:
    versions: dict[str, dict[str, list[FileVersion]]] = {str(spec): {} for spec in specs}
    folders = specs if len(specs) == 1 else sorted({spec.parent for spec in specs})
    for version in reversed(list(repository.versions(folders))):
        folder = os.path.dirname(version.path)
        while folder not in versions and len(folder) > len(str(repository.root)):
            folder = os.path.dirname(folder)
        if folder in versions:
            versions[folder].setdefault(version.path[len(folder) + 1 :], []).append(version)
    return GitLog(
        commits=tuple(repository.commits("HEAD") if with_history else repository.commits("HEAD", most=1)),
        versions={spec: versions[str(spec)] for spec in specs},
        branch=repository.branch() if with_history else None,
    )
