"""One project's readers and git facts, and the assessments that are still good."""

import os
import time
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.chain.model import ChainRun
from reviewtop.discovery import Project
from reviewtop.files import Stamp, Unreadable, read_bytes, stamp
from reviewtop.git import NO_REPOSITORY, Branch, Commit, FileVersion, GitUnavailable, Repository, is_blob
from reviewtop.policy import Policy
from reviewtop.spec.analysis import Analysis, analyse
from reviewtop.spec.assess import SpecRun, assess_spec
from reviewtop.spec.load import PLANNING_FILES, Revision, SpecReader
from reviewtop.spec.records import PARSERS, TASKS, Act, Change, Surroundings, assemble, failed
from reviewtop.text import one_line
from reviewtop.times import from_epoch

GIT_RETRY_SECONDS = 30.0


class GitFacts(Struct, frozen=True):
    head: Commit | None = None
    branch: Branch | None = None
    note: str = ""
    committed: dict[str, tuple[Stamp, FileVersion]] = {}  # the files that equal HEAD, as they then were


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

    def _committed(self, repository: Repository, project: Project) -> dict[str, tuple[Stamp, FileVersion]]:
        wanted = {os.path.join(spec, name) for spec in project.specs for name in (*PARSERS, *PLANNING_FILES)}
        committed = {}
        for version in repository.versions(sorted({spec.parent for spec in project.specs})):
            if version.path in wanted:
                wanted.remove(version.path)
                found = stamp(version.path)
                if found and (self.git.committed.get(version.path) == (found, version) or _on_disk(version)):
                    committed[version.path] = found, version
        return committed


def _on_disk(version: FileVersion) -> bool:
    try:
        data = read_bytes(version.path)
    except Unreadable:
        return False
    return data is not None and version.blob is not None and is_blob(data, version.blob)


class TrackedSpec:
    def __init__(self, folder: Path, checkout: Checkout) -> None:
        self.folder = folder
        self.checkout = checkout
        self.reader = SpecReader(folder)
        self.changed = True
        repository = checkout.project.repository
        inside = repository and folder.is_relative_to(repository.root)
        # The same for a spec's copy in each worktree.
        self.lineage = (
            (repository.common_dir, folder.relative_to(repository.root)) if repository and inside else folder
        )
        self._read_before = False
        self._inputs: object = None
        self._prepared: tuple[Analysis, Surroundings] | None = None
        self._assessed: tuple[datetime, SpecRun] | None = None

    def refresh(self, settle: bool) -> list[Revision]:
        stamps = dict(self.reader.stamps)
        try:
            revisions = self.reader.refresh(settle)
        except Exception as error:
            self._give_up(error)
            revisions = []
        self.changed = self.changed or stamps != self.reader.stamps
        if self._read_before:
            return revisions
        self._read_before = True
        return [Revision(name, self.reader.stamps.get(name), None, first=True) for name in PARSERS]

    def changes(self) -> tuple[Change, ...]:
        changes = []
        for name, found in self.reader.stamps.items():
            as_committed, version = self.checkout.git.committed.get(
                os.path.join(self.folder, name), (None, None)
            )
            when = (
                version.commit.time
                if version and as_committed == found
                else from_epoch(found.modified_ns / 1e9)
            )
            changes.append(Change(when, name))
        return tuple(sorted(changes, key=lambda change: change.name))

    def prepare(self, acts: tuple[Act, ...], moved_to: Path | None, policy: Policy) -> None:
        project, git = self.checkout.project, self.checkout.git
        inputs = acts, moved_to, project, git
        if not self.changed and inputs == self._inputs:
            return
        analysis = self._prepared[0] if self._prepared else None
        if not analysis or analysis.files is not self.reader.files or analysis.acts != acts:
            try:
                analysis = analyse(self.reader.files, acts, policy)
            except Exception as error:
                self._give_up(error)
                analysis = analyse(self.reader.files, (), policy)
        is_current = self.folder == project.current
        in_hand = is_current or (project.current is None and project.spec_count == 1)
        around = Surroundings(
            project=project.root,
            is_current=is_current,
            plugin_enabled=project.plugin_enabled,
            changes=self.changes(),
            in_hand=in_hand,
            last_commit=git.head if in_hand else None,
            branch=git.branch,
            git_note=git.note,
            moved_to=moved_to,
        )
        self._prepared, self._inputs, self._assessed, self.changed = (analysis, around), inputs, None, False

    def runs(self, now: datetime) -> tuple[SpecRun, ...]:
        if not self._prepared:
            return ()
        if not self._assessed or not self._assessed[0] <= now < self._assessed[1].valid_until:
            self._assessed = now, assess_spec(*self._prepared, now)
        return (self._assessed[1],)

    def _give_up(self, error: Exception) -> None:
        """A bug of ours on this run's files becomes its verdict, and the other runs go on."""
        reason = f"could not be interpreted ({one_line(repr(error))})"
        problem = Unreadable(
            self.folder / TASKS, "internal_error", reason, "Please report this, with the run's files."
        )
        self.reader.files = assemble(self.folder, {TASKS: failed(problem, None)})


class TrackedChains:
    def __init__(self, project: Path) -> None:
        # Imported late, since most projects have no chains and a status line is run often.
        from reviewtop.chain.assess import assess_chains
        from reviewtop.chain.load import ChainReader

        self.reader = ChainReader(project)
        self._assess = assess_chains
        self.folders: set[Path] = set()
        self.changed = True
        self._runs: tuple[ChainRun, ...] = ()
        self._assessed_at: datetime | None = None

    def refresh(self) -> None:
        self.changed = self.reader.refresh() or self.changed
        self.folders = set(self.reader.folders())

    def runs(self, now: datetime) -> tuple[ChainRun, ...]:
        expired = any(now >= run.valid_until for run in self._runs)
        if self.changed or expired or self._assessed_at is None or now < self._assessed_at:
            self._runs, self._assessed_at, self.changed = self._assess(self.reader.records, now), now, False
        return self._runs
