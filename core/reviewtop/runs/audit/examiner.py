"""Gathers what the audit of one run needs, reading only what is new since it was last made."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any

from msgspec.structs import replace

from reviewtop.io import background
from reviewtop.io.files import Unreadable, decode, read_within
from reviewtop.io.git import GitUnavailable, Repository
from reviewtop.io.lines import markdown_lines
from reviewtop.journal.summaries import code_mark
from reviewtop.model.audit import Audit
from reviewtop.model.commits import Commit, FileChange
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import DAY, EARLIEST, LATEST
from reviewtop.runs.audit.apart import Apart, wording_role
from reviewtop.runs.audit.cursor import Cursor, wording_of
from reviewtop.runs.audit.doubts import inspect
from reviewtop.runs.audit.examined import Examined
from reviewtop.runs.audit.ledger import Edit, past_of
from reviewtop.runs.audit.reader import COMMITS_AT_ONCE, Memory, read_commits, read_versions, step
from reviewtop.runs.case import Case
from reviewtop.runs.detail import OnProgress
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.format import Format
from reviewtop.runs.history.erased import PastVerdicts
from reviewtop.runs.history.work import WorkReader
from reviewtop.runs.sources.ticks import tasks_then
from reviewtop.runs.sources.versions import FileHistory, KnownVersion
from reviewtop.runs.tasks import Task

_MOST_COMMITS = 50_000
_NEEDS_HISTORY = "rewritten criteria, untouched files, weakened tests and changes after a review"


class Examiner:
    """Any thread may use it."""

    def __init__(self, history: FileHistory, format: Format[Any], memory: Memory | None = None) -> None:
        self.memory = memory if memory and memory.code == code_mark() else Memory(code_mark())
        self._history, self._format = history, format
        self._verdicts = PastVerdicts(history, format.reviews_role, format.reviews_in)
        self._apart = Apart(history, format.facts)
        self._work = WorkReader(history)
        self._sizes: dict[str, Sequence[FileChange]] = {}  # by commit
        self._lock = threading.RLock()

    def audit(self, case: Case, progress: OnProgress) -> Audit:
        from reviewtop.runs.audit.assemble import Assembly, commits_to_show  # a list needs only the doubts

        with self._lock:
            # The commits that changed the list take git the longest, and are known from the start.
            listed = [version.commit for version in self._history.committed(self._history.location.ticks)]
            counting = background.start("Counting lines", partial(self._count, listed, lambda *_: None))
            run = self.examine(case.evidence, progress)
            inspection, work = inspect(run), self._work.read(case, run.boxes, LATEST)
            try:
                counting.result()
                self._count(commits_to_show(run, work), progress)
            except GitUnavailable as error:
                work = replace(work, trouble=f"git unavailable: {error}")
            return Assembly(case, run, inspection, work, self._sizes, self._format.remarks(case)).audit()

    def _count(self, commits: Sequence[Commit], progress: OnProgress) -> None:
        unread = [commit.sha for commit in commits if commit.sha not in self._sizes]
        for start in range(0, len(unread), COMMITS_AT_ONCE):
            progress(start, len(unread))
            if repository := self._history.git.repository:
                self._sizes.update(repository.changes(unread[start : start + COMMITS_AT_ONCE]))
        progress(len(unread), len(unread))

    def examine(self, evidence: Evidence, progress: OnProgress) -> Examined:
        with self._lock:
            gaps: list[str] = []
            history, role = self._history, self._history.location.ticks
            versions = [KnownVersion.of(version) for version in history.committed(role) if version.blob]
            # A list that git ignores has only the versions that a watcher saw.
            versions = versions or [v for v in history.known_versions(role) if isinstance(v.key, int)]
            commits = self._commits(evidence, versions, gaps, progress)
            if self._format.ticks_apart or wording_role(evidence.facts):
                tasks, ledger, boxes = self._apart.pasts(evidence)
                readings = dict(self.memory.commits)
                return Examined(
                    evidence, history, tasks, ledger, boxes, commits, readings, self._verdicts, gaps
                )
            return self._with_tasks(evidence, versions, commits, gaps, progress)

    def _commits(
        self, evidence: Evidence, versions: Sequence[KnownVersion], gaps: list[str], progress: OnProgress
    ) -> list[Commit]:
        git, location = self._history.git, self._history.location
        if not (repository := git.repository) or git.log.failed or not git.log.commits:
            why = one_line(git.log.note or "there are no commits").removeprefix("git unavailable: ")
            gaps.append(f"Without git ({why}), these could not be looked for: {_NEEDS_HISTORY}.")
            return []
        if git.log.partial or git.log.is_cut_short(location.id):
            clone = "partial" if git.log.partial else "shallow"
            gaps.append(
                f"This is a {clone} clone. In the history that it lacks, {_NEEDS_HISTORY} are not seen."
            )
        try:
            commits = self._in_its_time(repository, evidence, versions)
            read_commits(self.memory, repository, commits, progress)
        except GitUnavailable as error:
            gaps.append(f"Git gave up ({one_line(str(error))}), so its commits could not be looked at.")
            return []
        readings = self.memory.commits
        self.memory.commits = {
            commit.sha: readings[commit.sha] for commit in commits if commit.sha in readings
        }
        git.note_paths({sha: reading.paths for sha, reading in self.memory.commits.items()})
        return [commit for commit in commits if commit.sha in self.memory.commits]

    def _in_its_time(
        self, repository: Repository, evidence: Evidence, versions: Sequence[KnownVersion]
    ) -> list[Commit]:
        """Oldest first. Work is often committed a little before its plan, or after its last tick."""
        log, written = self._history.git.log, evidence.written.values()
        times = [version.time for version in versions] or list(written)
        if wording_role(evidence.facts):  # a log may be begun, or first committed, long after the work
            cited = {span.head[:7] for span in evidence.facts.spans}
            times += [*written, *(commit.time for commit in log.commits if commit.sha[:7] in cited)]
        start = min(times, default=LATEST) - DAY
        is_over = evidence.facts.complete or not evidence.place.in_hand
        end = min(max((*times, *written), default=EARLIEST), LATEST - DAY) + DAY if is_over else LATEST
        if began := evidence.facts.began:
            start, versions = began, [version for version in versions if version.time >= began]
            end = max(evidence.facts.moments, default=end) if evidence.facts.complete else end
        commits: Sequence[Commit] = log.commits
        if commits[-1].parents and commits[-1].time > start:
            commits = repository.commits("HEAD", _MOST_COMMITS)
        own = {version.commit for version in versions}
        return [commit for commit in reversed(commits) if start <= commit.time <= end or commit.sha in own]

    def _with_tasks(
        self,
        evidence: Evidence,
        versions: Sequence[KnownVersion],
        commits: list[Commit],
        gaps: list[str],
        progress: OnProgress,
    ) -> Examined:
        history, files, memory = self._history, evidence.files, self.memory
        role, today = files.location.ticks, b""

        def parse(text: str) -> Sequence[Task]:
            found = tasks_then(history, self._format.tasks_in, files, text.encode())
            return found.tasks if found else ()

        with suppress(Unreadable):
            path = files.location.path(role)
            today = (files.past_contents or {}).get(path) or read_within(path, history.project) or b""
        cursor, committed = Cursor(parse), history.committed(role)
        read_versions(memory, history, versions, cursor, progress)
        ledger, boxes = dict(memory.ledger), list(memory.boxes)
        is_new = today and versions and not (committed and committed[-1].holds(today))
        if is_new and (last := next(history.contents(role, [versions[-1].key]))):
            cursor.move_to(markdown_lines(decode(last)))
            boxes += step(ledger, cursor, today, Edit(_written(evidence, role), None))
        if memory.lost:
            gaps.append(f"{plural(memory.lost, 'version')} of {files.tasks_name} could not be read.")
        if not versions and history.git.repository:
            gaps.append(f"{files.tasks_name} is not committed, so what its tasks asked before is not known.")
        lines = markdown_lines(decode(today))
        tasks = [(task, past_of(ledger, wording_of(task, lines))) for task in parse(decode(today))]
        return Examined(
            evidence, history, tasks, ledger, boxes, commits, dict(memory.commits), self._verdicts, gaps
        )


def _written(evidence: Evidence, role: str) -> datetime:
    return evidence.modified.get(role, evidence.last_written)
