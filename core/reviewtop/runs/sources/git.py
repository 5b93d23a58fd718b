"""What git says of one project's specs. Nothing else about a run starts git, bar showing a commit."""

import math
import os
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.rules.activity import commit_activity
from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.io.git import NO_REPOSITORY, Branch, Commit, FileVersion, GitUnavailable, Repository, blob_ids
from reviewtop.model.text import one_line
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Finding, Ref, internal_error
from reviewtop.runs.evidence import Evidence

Answer = TypeVar("Answer")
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
        self._hashed: dict[str, tuple[Stamp | None, str, set[str]]] = {}
        self._answers: dict[Hashable, tuple[object, Any]] = {}
        self._questions: dict[Hashable, tuple[object, Callable[[], object]]] = {}
        self.patient = True  # a command waits for git; a watcher leaves its questions for `ask`
        self.revision = 0

    def follow(self, repository: Repository | None, specs: tuple[Path, ...]) -> None:
        repository = repository if specs else None
        if repository != self.repository:
            self._asked_at = None
            self.log = GitLog(note="reading git…", awaited=True) if repository else GitLog(note=NO_REPOSITORY)
            self.revision += 1
        self.repository, self._specs = repository, specs

    def is_due(self) -> bool:
        """Only once HEAD has moved or there is a new question, so that no git runs while nothing changes."""
        return bool(self._questions) or self._log_is_due()

    def is_behind(self) -> bool:
        """Whether a file's new time may be a checkout's, which the log has yet to show."""
        if self.patient or not self.repository or self.log.failed:
            return False
        return self.repository.may_be_checking_out() or self._log_is_due()

    def answer(self, topic: Hashable, question: object, job: Callable[[], Answer]) -> Answer | None:
        """What `job` finds out, asked once for each `question`. Until then it is the topic's last answer."""
        if topic not in self._answers or self._answers[topic][0] != question:
            self._questions[topic] = question, job
            if self.patient:
                self._answer(topic)
        found: Answer | None = self._answers.get(topic, (None, None))[1]
        return found

    def ask(self, with_history: bool = True) -> None:
        """Without `with_history` it skips the branch and all commits but the last."""
        if self.repository and self._log_is_due():
            self._ask_for_log(self.repository, with_history)
        for topic in list(self._questions):
            self._answer(topic)
        self.revision += 1

    def _answer(self, topic: Hashable) -> None:
        asked = question, job = self._questions[topic]
        try:
            self._answers[topic] = question, job()
        finally:
            if self._questions[topic] is asked:
                del self._questions[topic]

    def _log_is_due(self) -> bool:
        if not self.repository:
            return False
        return (
            self.repository.fingerprint(),
            self._specs,
        ) != self._asked_at or time.monotonic() >= self._retry_at

    def _ask_for_log(self, repository: Repository, with_history: bool) -> None:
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

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        log, files, written = self.log, evidence.files, dict(evidence.written)
        committed = {
            name: seen
            for name, found in log.versions.get(files.folder, {}).items()
            if (seen := [version for version in found if moment.has_seen(version.commit.time)])
        }
        for name in written.keys() & committed.keys():
            if version := self._committed_as(committed[name], files.past_contents):
                written[name] = min(written[name], version.commit.time)
        # Deleting a run's files is tidying up, often of many runs at once, and no sign of its executor.
        kept = (found[-1].commit for found in committed.values() if found[-1].blob)
        own = max(kept, key=lambda commit: commit.time, default=None)
        head = next((commit for commit in log.commits if moment.has_seen(commit.time)), None)
        activity = (*evidence.activity, *([commit_activity(own)] if own else []))
        evidence = replace(evidence, written=written, activity=activity, head=head, awaiting_git=log.awaited)
        gaps = (*evidence.gaps, log.note) if log.failed else evidence.gaps
        if not moment.past:
            return replace(evidence, branch=log.branch, git_note=log.note, gaps=gaps)
        return replace(
            evidence, git_note=f"at {head.label}" if head else "not recorded at this time", gaps=gaps
        )

    def blob_ids_of(self, path: str, like: str) -> set[str]:
        found = stamp(path)
        hashed_at, compared_with, ids = self._hashed.get(path, (None, "", set[str]()))
        # A large file that changes is hashed again only when git has a new version of it.
        large = found is not None and found.size >= _QUICK_TO_HASH
        if hashed_at != found or (compared_with != like and not ids):
            ids = set()
            with suppress(Unreadable):
                if compared_with != like or not large:
                    ids = blob_ids(read_bytes(path) or b"", like)
            self._hashed[path] = found, like, ids
        return ids

    def _committed_as(self, versions: list[FileVersion], past: dict[str, bytes] | None) -> FileVersion | None:
        """The newest with the file's contents. After a merge that need not be the newest of all."""
        path, like = versions[-1].path, next((v.blob for v in reversed(versions) if v.blob), "")
        ids = self.blob_ids_of(path, like) if past is None else blob_ids(past[os.path.basename(path)], like)
        return next((version for version in reversed(versions) if version.blob in ids), None)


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
