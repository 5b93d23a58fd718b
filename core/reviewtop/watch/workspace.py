"""Keeps every run under the given paths read and assessed. One bad run spoils no other."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec.structs import replace

from reviewtop.agents.roster import Roster
from reviewtop.journal.marks import Marks
from reviewtop.journal.store import Journal
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, system_clock
from reviewtop.model.verdict import Directions, Finding
from reviewtop.runs.sources.agents import AgentSource
from reviewtop.runs.sources.files import Revision
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.sources.journal import JournalSource
from reviewtop.watch.acknowledgements import acknowledged
from reviewtop.watch.discovery import Project, default_point, discover, path_to, starting_points
from reviewtop.watch.history import History, HistoryQuery, HistoryReader
from reviewtop.watch.lost import LostRuns
from reviewtop.watch.placing import leading_copies, placements, related_names
from reviewtop.watch.snapshot import Run, Snapshot, by_urgency
from reviewtop.watch.tracked_chains import TrackedChains
from reviewtop.watch.tracked_spec import TrackedSpec


class Workspace:
    """Used by one thread at a time, but for `GitSource.ask` and the history readers."""

    def __init__(self, paths: Sequence[str | Path], settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.marks = Marks(journal)
        self.waits_for_git = True
        self.advises_by_keys = False
        self.git: dict[Path, GitSource] = {}  # by project
        self._only: Collection[str] | None = None
        self._points = starting_points(paths)
        self._projects: list[Project] = []
        self._actions = JournalSource(journal)
        self._roster = Roster(settings)
        self._agents: dict[Path, AgentSource] = {}  # by project
        self._specs: dict[Path, TrackedSpec] = {}
        self._chains: dict[Path, TrackedChains] = {}
        self._shown: list[TrackedSpec | TrackedChains] = []
        self._trackers: dict[str, TrackedSpec | TrackedChains] = {}  # by run
        self._runs: tuple[Run, ...] = ()
        self._git_revisions: dict[Path, int] = {}  # those that the runs were last judged by
        self._marks_revision = 0
        self._provisional = False
        self._acknowledged: frozenset[str] = frozenset()
        self._seen: list[Run] = []  # less the stand-ins
        self._lost = LostRuns(self.marks, settings, self._directions_to)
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
        self.marks.refresh()
        if any(spec.outdated for spec in specs) or any(chain.outdated for chain in chains):
            self._valid = None
        return revisions

    def refresh_agents(self, now: datetime, thorough: bool = True) -> None:
        """No file event tells of a death, so a watcher asks this every second."""
        projects = [project for project in self._projects if project.specs]
        self._roster.refresh([project.root for project in projects], now, thorough)
        for project in projects:
            agents, problems = self._roster.agents[project.root], self._roster.problems[project.root]
            if changed := self._agents[project.root].update(agents, problems, project.roots):
                for spec in map(self._specs.__getitem__, project.specs):
                    if spec.folder in changed or (None in changed and spec.place.in_hand):
                        spec.outdated, self._valid = True, None

    def restless_folders(self) -> set[Path]:
        """Those of the runs that are neither finished nor dormant."""
        specs = (folder for folder, spec in self._specs.items() if not spec.resting)
        return {*specs, *(folder for chain in self._chains.values() for folder in chain.folders)}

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
        revisions = {root: git.revision for root, git in self.git.items()}
        for spec in self._specs.values() if revisions != self._git_revisions else ():
            if revisions[spec.project.root] != self._git_revisions.get(spec.project.root):
                spec.outdated, self._valid = True, None
        self._git_revisions = revisions
        settled = self._gather(now) if self._valid is None else True
        in_date = self._valid is not None and self._valid[0] <= now < self._valid[1]
        if not in_date or self._marks_revision != self.marks.revision:
            self._judge(now)
            self._valid = (
                (now, min((run.valid_until for run in self._runs), default=LATEST)) if settled else None
            )
        problems = [
            *self._project_problems(),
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
            provisional=self._provisional,
            acknowledged=self._acknowledged,
        )

    def _gather(self, now: datetime) -> bool:
        """Whether git had caught up with the files."""
        by_project: dict[Path, list[TrackedSpec]] = defaultdict(list)
        for spec in self._specs.values():
            by_project[spec.project.root].append(spec)
        settled = True
        for root, specs in by_project.items():
            if any(spec.outdated for spec in specs):
                self.git[root].patient = self.waits_for_git
                behind = self.git[root].is_behind()
                settled = settled and not behind
                for spec in specs:
                    spec.gather(now, behind)
                for spec, place in list(placements(specs[0].project, specs)):
                    if place != spec.place:
                        spec.place, spec.outdated = place, True
                        spec.gather(now, behind)
        self._shown = [*self._chains.values(), *leading_copies(self._specs.values())]
        self._provisional = any(spec.evidence.awaiting_git for spec in self._specs.values())
        return settled

    def _judge(self, now: datetime) -> None:
        found = [(run, tracked) for tracked in self._shown for run in tracked.runs(now)]
        self._trackers = {run.id: tracked for run, tracked in found}
        self._lost.note(self._seen, {*self._trackers, *map(str, self._specs)})
        self._seen, self._marks_revision = [run for run, _ in found], self.marks.revision
        stand_ins = self._lost.stand_ins(self._is_watched, self._project_problems(), now)
        self._runs = by_urgency((*self._seen, *stand_ins), now)
        self._acknowledged = acknowledged(self.marks, self._runs)

    def _directions_to(self, project: Path) -> Directions:
        if self.advises_by_keys:
            return Directions(by_keys=True)
        return Directions(target=path_to(project, self._default_point))

    @cached_property
    def _default_point(self) -> Path | None:
        return default_point()  # once, since in a folder of projects it looks into every one

    def _project_problems(self) -> list[Finding]:
        return [problem for project in self._projects for problem in project.problems]

    def _is_watched(self, path: Path) -> bool:
        places = (*self._points, *(folder for project in self._projects for folder in project.searched))
        return any(map(path.is_relative_to, places)) and not os.path.lexists(path)

    def replayed(self, live: Snapshot, moment: datetime) -> Snapshot:
        runs = by_urgency((run for tracked in self._shown for run in tracked.runs_at(moment)), moment)
        return Snapshot(moment, runs, live.searched, live.problems)

    def history_reader(self, run_id: str) -> HistoryReader:
        def read(query: HistoryQuery) -> History:
            if tracked := self._trackers.get(run_id):
                return reader_of(tracked)(query)
            if not (run := next((r for r in self._runs if r.id == run_id), None)):
                raise UsageError("That run has gone.")
            return History(run, query.time, query.replay, [], [])

        # A run that vanishes and comes back has a new tracker.
        @lru_cache(maxsize=1)
        def reader_of(tracked: TrackedSpec | TrackedChains) -> HistoryReader:
            return tracked.history_reader(run_id)

        return read

    def ask_git_now(self, with_history: bool = True) -> None:
        """For commands, which wait for git; the monitor asks on another thread."""
        if not self._projects:
            self._discover()
        for git in self.git.values():
            if git.is_due():
                git.ask(with_history)

    def read_once(self, now: datetime, with_history: bool = True) -> Snapshot:
        self.refresh()
        self.refresh_agents(now)
        self.ask_git_now(with_history)
        return self.snapshot(now)

    def narrow_to(self, name: str | None) -> None:
        """Read only the specs that --run `name` could mean, if there are any."""
        projects = discover(self._points)
        if name is None:
            self._only = {spec.name for project in projects for spec in project.current} or None
        else:
            self._only = {os.path.basename(name), os.path.basename(os.path.realpath(name))}

    def widen(self) -> None:
        self._only = None

    def _discover(self) -> None:
        projects = discover(self._points)
        if self._only is not None:
            needed = [related_names(project, set(self._only)) for project in projects]
            projects = [
                replace(project, specs=tuple(spec for spec in project.specs if spec.name in names))
                for project, names in zip(projects, needed, strict=True)
            ]
        if projects == self._projects:
            return
        self._projects = projects
        self.git = {project.root: self.git.get(project.root) or GitSource() for project in projects}
        self._agents = {p.root: self._agents.get(p.root) or AgentSource(self.journal) for p in projects}
        self._chains = {
            project.root: self._chains.get(project.root)
            or TrackedChains(project.root, self.journal, self.settings, self._directions_to(project.root))
            for project in projects
            if project.has_ccb
        }
        specs: dict[Path, TrackedSpec] = {}
        for project in projects:
            git, how = self.git[project.root], self._directions_to(project.root)
            git.follow(project.repository, project.specs)
            for folder in project.specs:
                known = self._specs.get(folder)
                if not known or known.project.root != project.root:
                    known = TrackedSpec(
                        folder, project, git, self._actions, self._agents[project.root], self.settings, how
                    )
                known.move_into(project)
                specs.setdefault(folder, known)
        self._specs = specs
        self.invalidate()


def run_names(projects: Iterable[Project]) -> set[str]:
    """Without reading any spec."""
    names = set()
    for project in projects:
        names |= {one_line(spec.name) for spec in project.specs}
        if project.has_ccb:
            chains = TrackedChains(project.root, Journal(), Settings(), Directions())
            chains.refresh()
            names |= {run.name for run in chains.runs(system_clock())}
    return names
