"""Keeps every run under the given paths read and assessed. One bad run spoils no other."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from reviewtop.journal.store import Journal
from reviewtop.live.copies import leading_copies
from reviewtop.live.discovery import Project, discover, starting_points
from reviewtop.live.history import HistoryReader
from reviewtop.live.snapshot import Run, Snapshot, by_urgency
from reviewtop.live.tracked_chains import TrackedChains
from reviewtop.live.tracked_spec import TrackedSpec
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, system_clock
from reviewtop.spec.sources.files import Revision
from reviewtop.spec.sources.git import GitLog, GitSource
from reviewtop.spec.sources.journal import JournalSource


class Workspace:
    """Used by one thread at a time, but for `GitSource.ask` and the history readers."""

    def __init__(self, paths: Sequence[str | Path], settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.git: dict[Path, GitSource] = {}  # by project
        self._only: Collection[str] | None = None
        self._points = starting_points(paths)
        self._projects: list[Project] = []
        self._actions = JournalSource(journal)
        self._specs: dict[Path, TrackedSpec] = {}
        self._chains: dict[Path, TrackedChains] = {}
        self._shown: list[TrackedSpec | TrackedChains] = []
        self._trackers: dict[str, TrackedSpec | TrackedChains] = {}  # by run
        self._runs: tuple[Run, ...] = ()
        self._logs: dict[Path, GitLog] = {}  # those that the runs were last judged by
        self._valid: tuple[datetime, datetime] | None = None

    def refresh(self, hints: Collection[Path] | None = None) -> list[tuple[Path, Revision]]:
        """Look at the hinted folders, or at everything. Returns the spec files that changed."""
        chains = [chain for chain in self._chains.values() if not chain.folders.isdisjoint(hints or ())]
        if hints is not None and self.only_specs(set(hints).difference(*(chain.folders for chain in chains))):
            specs = [self._specs[hint] for hint in hints if hint in self._specs]
        else:
            self._discover()
            specs, chains = list(self._specs.values()), list(self._chains.values())
        revisions = [(spec.folder, revision) for spec in specs for revision in spec.refresh(hints is None)]
        for chain in chains:
            chain.refresh()
        if self._actions.refresh():
            self.invalidate()
        if any(spec.outdated for spec in specs) or any(chain.outdated for chain in chains):
            self._valid = None
        return revisions

    def only_specs(self, folders: Collection[Path]) -> bool:
        return all(folder in self._specs for folder in folders)

    @property
    def unsettled(self) -> bool:
        return any(spec.reader.unsettled for spec in self._specs.values())

    def invalidate(self) -> None:
        """A source that the runs share has news."""
        self._valid = None
        for spec in self._specs.values():
            spec.outdated = True

    def folders(self) -> set[Path]:
        """The folders whose changes matter; never a whole tree."""
        folders = {
            *self._points,
            *self._specs,
            *(f for chain in self._chains.values() for f in chain.folders),
        }
        for project in self._projects:
            folders.update((project.root, *project.searched))
            if project.repository:
                folders.add(project.repository.git_dir / "logs")
        return folders

    def snapshot(self, now: datetime) -> Snapshot:
        if any(git.log is not self._logs.get(root) for root, git in self.git.items()):
            self._logs = {root: git.log for root, git in self.git.items()}
            self.invalidate()
        if self._valid is None:
            for spec in self._specs.values():
                spec.gather()
            self._shown = [*self._chains.values(), *leading_copies(self._specs.values())]
        if self._valid is None or not self._valid[0] <= now < self._valid[1]:
            found = [(run, tracked) for tracked in self._shown for run in tracked.runs(now)]
            self._trackers = {run.id: tracked for run, tracked in found}
            self._runs = by_urgency(run for run, _ in found)
            self._valid = now, min((run.valid_until for run in self._runs), default=LATEST)
        problems = [
            *(problem for project in self._projects for problem in project.problems),
            *(problem for chain in self._chains.values() for problem in chain.problems.values()),
            *(git.problem for git in self.git.values()),
            *(self._actions.problem, self.journal.set_aside),
        ]
        return Snapshot(
            now=now,
            runs=self._runs,
            searched=tuple(path for project in self._projects for path in project.searched),
            problems=tuple(filter(None, problems)),
            checked_at=now,
            provisional=any(log.awaited for log in self._logs.values()),
        )

    def replayed(self, live: Snapshot, moment: datetime) -> Snapshot:
        runs = by_urgency(run for tracked in self._shown for run in tracked.runs_at(moment))
        return Snapshot(moment, runs, live.searched, live.problems)

    def history_reader(self, run_id: str) -> HistoryReader:
        return self._trackers[run_id].history_reader(run_id)

    def ask_git_now(self, with_history: bool = True) -> None:
        """For commands, which wait for git; the monitor asks on another thread."""
        if not self._projects:
            self._discover()
        for git in self.git.values():
            if git.is_due():
                git.ask(with_history)

    def read_once(self, now: datetime, with_history: bool = True) -> Snapshot:
        self.refresh()
        self.ask_git_now(with_history)
        return self.snapshot(now)

    def narrow_to(self, name: str | None) -> None:
        """Read only the specs that --run `name` could mean, if there are any."""
        projects = discover(self._points)
        if name is None:
            self._only = {project.current.name for project in projects if project.current} or None
        else:
            self._only = {os.path.basename(name), os.path.basename(os.path.realpath(name))}

    def widen(self) -> None:
        self._only = None

    def _discover(self) -> None:
        projects = discover(self._points)
        if self._only is not None:
            projects = [replace(p, specs=tuple(s for s in p.specs if s.name in self._only)) for p in projects]
        if projects == self._projects:
            return
        self._projects = projects
        self.git = {project.root: self.git.get(project.root) or GitSource() for project in projects}
        self._chains = {
            project.root: self._chains.get(project.root) or TrackedChains(project.root, self.journal)
            for project in projects
            if project.has_ccb
        }
        specs: dict[Path, TrackedSpec] = {}
        for project in projects:
            git = self.git[project.root]
            git.follow(project.repository, project.specs)
            for folder in project.specs:
                known = self._specs.get(folder)
                if not known or known.project.root != project.root:
                    known = TrackedSpec(folder, project, git, self._actions, self.settings)
                known.project = project
                specs.setdefault(folder, known)
        self._specs = specs
        self.invalidate()


def run_names(projects: Iterable[Project]) -> set[str]:
    """Without reading any spec."""
    names = set()
    for project in projects:
        names |= {one_line(spec.name) for spec in project.specs}
        if project.has_ccb:
            chains = TrackedChains(project.root, Journal())
            chains.refresh()
            names |= {run.name for run in chains.runs(system_clock())}
    return names
