"""A run's tasks with their pasts, and the commits of its time, as the audit's rules take them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

from msgspec import Struct

from reviewtop.io.files import Stamp, Unreadable, read_within, stamp
from reviewtop.io.git import GitUnavailable, Repository, blob_ids
from reviewtop.model.commits import Commit
from reviewtop.runs.audit.ledger import Ledger, TaskPast
from reviewtop.runs.audit.reader import CommitReading
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.history.attribution import BoxChange
from reviewtop.runs.history.erased import PastVerdicts
from reviewtop.runs.rules.ties import Home, Ties, plans_of
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.tasks import Task


class Examined(Struct, frozen=True, dict=True):
    evidence: Evidence
    history: FileHistory
    tasks: Sequence[tuple[Task, TaskPast]]  # today's
    ledger: Ledger
    boxes: Sequence[BoxChange]
    commits: Sequence[Commit]  # oldest first, and not all of them the run's
    readings: Mapping[str, CommitReading]
    verdicts: PastVerdicts
    gaps: Sequence[str]

    @cached_property
    def root(self) -> str:
        return str(repository.root if (repository := self.history.git.repository) else self.history.project)

    @cached_property
    def home(self) -> Home:
        repository = self.history.git.repository
        return Home.of(self.history.location, repository.root if repository else self.history.project)

    @cached_property
    def ties(self) -> Ties:
        bodies = {task.ref: past.last.body for task, past in self.tasks}
        plans = plans_of((task for task, _ in self.tasks), bodies.__getitem__)
        return Ties(plans, os.path.relpath(self.history.project, self.root))

    @cached_property
    def naming(self) -> dict[str, list[Commit]]:
        """By task, the commits that have its id or its planned message."""
        found: dict[str, list[Commit]] = {}
        for commit in self.since_it_began:
            planned = self.ties.by_message(commit.subject)
            for name in {*self.ties.by_id(commit.subject), *(planned if len(planned) == 1 else ())}:
                found.setdefault(name, []).append(commit)
        return found

    @cached_property
    def since_it_began(self) -> list[Commit]:
        """The commits that descend from its first. If it has none, those since its first file was written."""
        own, found = self.history.own_commits(), dict[str, Commit]()
        began = min(self.evidence.written.values(), default=None)
        for commit in self.commits:
            descends = commit.sha in own or any(parent in found for parent in commit.parents)
            if descends or (not own and began and commit.time >= began):
                found[commit.sha] = commit
        return list(found.values())

    def sources_of(self, sha: str | None) -> list[str]:
        """What it changed outside the run's own files."""
        reading = self.readings.get(sha or "")
        return [path for path in reading.paths if not self.home.holds(path)] if reading else []

    @cached_property
    def tracked(self) -> dict[str, str]:
        """The blob of each file, by its path."""
        repository, commits = self.history.git.repository, self.history.git.log.commits
        with suppress(GitUnavailable):
            return _tracked_at(repository, commits[0].sha) if repository and commits else {}
        return {}

    @cached_property
    def looked_at(self) -> dict[str, Stamp | None]:
        """The files in the work tree on which the outcome depends."""
        return {}

    def on_disk(self, path: str) -> bytes | None:
        whole = os.path.normpath(os.path.join(self.root, path))
        if whole.startswith(os.path.join(self.root, "")):
            self.looked_at[whole] = stamp(whole)
            with suppress(Unreadable):
                return read_within(whole, self.root, counts_lines=False)
        return None

    def is_edited(self, path: str) -> bool:
        """Whether the work tree has what no commit does yet."""
        data, blob = self.on_disk(path), self.tracked.get(path)
        return data is not None and not (blob and blob in blob_ids(data, blob))


@lru_cache(maxsize=1)  # a project's runs all ask, and an archive can make the list long
def _tracked_at(repository: Repository, sha: str) -> dict[str, str]:
    return repository.tracked(sha)
