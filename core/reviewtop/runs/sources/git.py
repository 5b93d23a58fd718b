"""What git says of one project's runs. Nothing else about a run starts git, bar showing a commit."""

import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.io.git import (
    NO_REPOSITORY,
    ChangedPaths,
    FileVersion,
    GitUnavailable,
    Repository,
    blob_ids,
)
from reviewtop.journal.summaries import Shelf, code_mark, mark_of
from reviewtop.model.commits import Commit
from reviewtop.model.text import one_line
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Finding, Ref, internal_error
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.files import Location
from reviewtop.runs.rules.liveness import commit_activity
from reviewtop.runs.sources.git_log import GitLog, blind_spot, latest_up_to, read_log

Answer = TypeVar("Answer")
RETRY_SECONDS = 30.0
_QUICK_TO_HASH = 1024 * 1024


class _KeptLog(Struct, frozen=True):
    asked_at: str
    log: GitLog


class GitSource:
    """`ask` may be slow, and may run on another thread: it replaces `log` whole."""

    def __init__(self) -> None:
        self.repository: Repository | None = None
        self.log = GitLog(note=NO_REPOSITORY)
        self.problem: Finding | None = None
        self._runs: tuple[Location, ...] = ()
        self._asked_at: object = None
        self._retry_at = math.inf
        self._errands: dict[object, Callable[[], None]] = {}
        self.backlog: dict[object, Callable[[], None]] = {}  # long jobs, which no verdict waits for
        self._paths: dict[str, tuple[str, ...]] = {}  # by commit
        self.revision = 0

    def follow(self, repository: Repository | None, runs: tuple[Location, ...]) -> None:
        repository = repository if runs else None
        if repository != self.repository:
            self._asked_at = None
            self.log = GitLog(note="reading git…", awaited=True) if repository else GitLog(note=NO_REPOSITORY)
            self.revision += 1
        self.repository, self._runs = repository, runs

    def is_due(self) -> bool:
        """Only once HEAD has moved or there is a new question, so that no git runs while nothing changes."""
        return bool(self._errands) or self._log_is_due()

    def is_behind(self) -> bool:
        """Whether a file's new time may be a checkout's, which the log has yet to show."""
        if not self.repository or self.log.failed:
            return False
        return self.repository.may_be_checking_out() or self._log_is_due()

    def later(self, errand: object, job: Callable[[], None]) -> None:
        """It replaces any job of that errand's that is still waiting."""
        self._errands[errand] = job

    def latest(self, moment: Moment) -> Sequence[ChangedPaths]:
        """The last few commits by then, newest first. For a past moment it may ask git."""
        log = self.log
        tip = next((commit for commit in log.commits if moment.has_seen(commit.time)), None)
        if not (tip and self.repository):
            return ()
        if tip is log.commits[0]:
            return log.latest
        with suppress(GitUnavailable):
            found = latest_up_to(self.repository, tip.sha)
            return [each for each in found if moment.has_seen(each.commit.time)]
        return ()

    def paths_changed_by(self, commits: Sequence[Commit]) -> dict[str, tuple[str, ...]]:
        """By id. On any thread: it asks git about each commit once, and may raise `GitUnavailable`."""
        known = self._paths
        known.update((each.commit.sha, each.paths) for each in self.log.latest)
        unread = [commit.sha for commit in commits if commit.sha not in known]
        for each in self.repository.paths_changed_by(unread) if self.repository else ():
            known[each.commit.sha] = tuple(map(sys.intern, each.paths))
        return {commit.sha: known.get(commit.sha, ()) for commit in commits}

    def note_paths(self, paths: Mapping[str, tuple[str, ...]]) -> None:
        """What these commits changed, so that git is not asked again."""
        self._paths.update(paths)

    def work_off_one(self) -> None:
        """The latest, which is the likeliest to be looked at."""
        try:
            self.backlog.popitem()[1]()
        finally:
            self.revision += 1

    def mark(self, run: str) -> object:
        """Differs when what it has to say of that run's files does."""
        versions = self.log.versions.get(run, {})
        return (
            self.log.awaited,
            blind_spot(self.log, run),
            [[(v.blob, v.commit.sha) for v in found] for found in versions.values()],
        )

    def ask_briefly(self, shelf: Shelf) -> None:
        """For a list of runs, which needs no branch and only the last commits. The answer is kept until HEAD
        moves, so that a status bar does not start git every few seconds."""
        if not (self.repository and self._log_is_due()):
            return
        asked_at = self.repository.fingerprint(), self._runs
        row, mark = (self._runs[0].id, f"git of {len(self._runs)}"), mark_of(code_mark(), asked_at)
        if (kept := shelf.get(*row, _KeptLog)) and kept.asked_at == mark:
            self.log, self._asked_at = kept.log, asked_at
        else:
            self._ask_for_log(self.repository, with_history=False)
            if not self.log.failed:
                shelf.put(*row, _KeptLog(mark, self.log))
        self.revision += 1

    def ask(self) -> None:
        if self.repository and self._log_is_due():
            self._ask_for_log(self.repository, with_history=True)
        for errand, job in list(self._errands.items()):
            try:
                job()
            finally:
                if self._errands[errand] is job:
                    del self._errands[errand]
        self.revision += 1

    def _log_is_due(self) -> bool:
        if not self.repository:
            return False
        return (
            self.repository.fingerprint(),
            self._runs,
        ) != self._asked_at or time.monotonic() >= self._retry_at

    def _ask_for_log(self, repository: Repository, with_history: bool) -> None:
        asked_at, runs, self._retry_at, self.problem = repository.fingerprint(), self._runs, math.inf, None
        try:
            self.log = read_log(repository, runs, with_history)
        except Exception as error:
            if not isinstance(error, GitUnavailable):
                self.problem = internal_error(
                    "git's answer could not be read", error, Ref(str(repository.root))
                )
            # What it said before still tells which of the files' times are a checkout's.
            note = f"git unavailable: {one_line(str(error))}"
            self.log = replace(self.log, branch=None, note=note, awaited=False, failed=True)
            self._retry_at = time.monotonic() + RETRY_SECONDS
        self._asked_at = asked_at, runs


class Errand(Generic[Answer]):
    """One question at a time, each asked once. Unless it `waits`, that is left to git's thread."""

    def __init__(self, git: GitSource, waits: bool) -> None:
        self._git, self._waits = git, waits
        self._answered: tuple[object, Answer] | None = None

    def answer(self, question: object, job: Callable[[], Answer]) -> Answer | None:
        """None until `job` has been done."""

        def ask() -> None:
            self._answered = question, job()

        if not self._answered or self._answered[0] != question:
            if self._waits:
                ask()
            else:
                self._git.later(self, ask)
        answered = self._answered
        return answered[1] if answered and answered[0] == question else None


class CommitSource:
    """One run's commits, and which of its files' times are only a checkout's."""

    def __init__(self, git: GitSource) -> None:
        self._git = git
        self._hashed: dict[str, tuple[Stamp | None, str, set[str]]] = {}

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        log, files, written = self._git.log, evidence.files, dict(evidence.written)
        committed = {
            name: seen
            for name, found in log.versions.get(files.location.id, {}).items()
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
        if unseen := blind_spot(log, files.location.id):
            evidence = replace(evidence, problems=(*evidence.problems, unseen), git_failed=log.failed)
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
        ids = self.blob_ids_of(path, like) if past is None else blob_ids(past.get(path, b""), like)
        return next((version for version in reversed(versions) if version.blob in ids), None)
