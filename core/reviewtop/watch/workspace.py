"""Joins what each provider has under the given paths into one snapshot."""

import os
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from reviewtop.agents.roster import agent_roots
from reviewtop.agents.start_folders import StartFolders
from reviewtop.journal import sleeps
from reviewtop.journal.marks import Marks
from reviewtop.journal.store import Journal
from reviewtop.model.addresses import address_of, parse_address
from reviewtop.model.errors import UsageError
from reviewtop.model.settings import Settings
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import clean
from reviewtop.model.times import system_clock
from reviewtop.model.verdict import Directions, Finding
from reviewtop.runs.detail import Detail
from reviewtop.watch.acknowledgements import acceptances, acknowledge, acknowledged
from reviewtop.watch.discovery import Project, default_point, discover, narrowed, path_to, starting_points
from reviewtop.watch.kept import KeptRuns
from reviewtop.watch.lost import LostRuns
from reviewtop.watch.snapshot import Snapshot, by_urgency
from reviewtop.watch.spec_runs import SpecRuns
from reviewtop.watch.usual_paths import UsualPaths

if TYPE_CHECKING:
    from reviewtop.hosts.provider import Hosts


class Provider(Protocol):
    """A source of runs. It is used by one thread at a time, but for `open` and `as_of`."""

    opened: dict[str, Detail]  # those that it holds whole, as of its last summaries
    wanted: str | None  # one to hold whole, even at rest

    @property
    def problems(self) -> Iterable[Finding]: ...

    def folders(self) -> Collection[Path]:
        """Those in which a change is its own to look into."""

    def refresh(self, hints: Collection[Path] | None) -> None:
        """Look at the hinted folders, or at everything."""

    def summaries(self, now: datetime) -> tuple[RunSummary, ...]:
        """The same tuple for as long as nothing changes."""

    def open(self, run_id: str, moment: datetime | None = None) -> Detail | None:
        """As it is, or as it was at `moment`. It may read files and ask git."""

    def as_of(self, moment: datetime) -> Iterable[Detail]: ...


class Workspace:
    """With no `paths`, it takes those of the settings. It is used by one thread at a time, but for `open`,
    `wanted`, `acknowledge` and `GitSource.ask`. `known_as` is this machine's name to a person on another."""

    def __init__(
        self, paths: Sequence[str | Path], settings: Settings, journal: Journal, known_as: str = ""
    ) -> None:
        self._known_as = known_as
        self.settings = settings
        self.journal = journal
        self.marks = Marks(journal)
        self.advises_by_keys = False
        self.remapped_keys: tuple[tuple[str, str], ...] = ()
        self.wanted: str | None = None  # the run on screen
        self.specs = SpecRuns(journal, settings, self._directions_to)
        self._chains: dict[Path, Provider] = {}  # by project
        self._lost = LostRuns(self.marks, journal, settings, self._directions_to)
        self._kept = KeptRuns(self.marks)
        # The settings' local paths are absolute by now.
        given = {path: address_of(path) if isinstance(path, str) else None for path in paths}
        usual = {} if paths else {path: parse_address(path) for path in settings.paths}
        self._usual = UsualPaths([p for p in usual if not usual[p]], bool(known_as)) if usual else None
        local = [path for path in given if not given[path]]
        self._points = (
            self._usual.look() if self._usual else starting_points(local) if local or not paths else []
        )
        self.hosts: Hosts | None = None
        if addresses := list(filter(None, (given or usual).values())):
            from reviewtop.hosts import provider  # most people have no hosts

            self.hosts = provider.Hosts(addresses, settings, journal, self.marks)
        self._only: Collection[str] | None = None
        self._projects: list[Project] = []
        self._inputs: list[object] = []
        self._marks_seen: int | None = None
        self._opened: dict[str, Detail] = {}
        self._runs: tuple[RunSummary, ...] = ()
        self._acknowledged: frozenset[str] = frozenset()

    @property
    def _providers(self) -> list[Provider]:
        return [self.specs, *self._chains.values(), self._lost, *filter(None, [self.hosts])]

    @property
    def missing(self) -> dict[Path, Finding]:
        return self._usual.missing if self._usual else {}

    def refresh(self, hints: Collection[Path] | None = None) -> None:
        """Look at the hinted folders, or at everything."""
        if hints is None or not self.only_runs(hints):
            self._discover()
            hints = hints and {*hints, *self.restless_folders()}
        for provider in self._providers:
            provider.refresh(hints)
        self.marks.refresh()

    def only_runs(self, folders: Iterable[Path]) -> bool:
        """Whether a change in these can have brought no new run."""
        return all(any(folder in provider.folders() for provider in self._providers) for folder in folders)

    def restless_folders(self) -> set[Path]:
        """Those of the runs that are not at rest."""
        return self.specs.restless_folders().union(*(chains.folders() for chains in self._chains.values()))

    def folders(self) -> set[Path]:
        """The folders whose changes matter; never a whole tree."""
        folders = {*self._points, *(folder for provider in self._providers for folder in provider.folders())}
        for project in self._projects:
            folders.update((project.root, *project.searched))
            folders.update(folder for _, found in project.found for folder in found.watched)
            if project.repository:
                folders.add(project.repository.git_dir / "logs")
        return folders

    def snapshot(self, now: datetime) -> Snapshot:
        seeing: list[Provider] = [self.specs, *self._chains.values()]
        lost, hosts, remote = self._lost, self.hosts, self._remote_runs(now)
        for provider in seeing:
            provider.wanted = self.wanted
        if self._marks_seen != self.marks.revision:
            self._marks_seen = self.marks.revision
            self.specs.accept(acceptances(self.marks))
        lists = [provider.summaries(now) for provider in seeing]
        problems = [
            *self.missing.values(),
            *(problem for project in self._projects for problem in project.problems),
            *(problem for chains in self._chains.values() for problem in chains.problems),
        ]
        elsewhere = hosts.acknowledged if hosts else frozenset()
        if self._inputs != [*lists, remote, elsewhere, problems, self.marks.revision]:
            seen = [run for runs in lists for run in runs]
            self._lost.note(self._opened.values(), {*self.specs.ids, *(run.id for run in seen)})
            self._lost.stand_in(self._is_watched, problems, now)
            self._runs = by_urgency((*seen, *lost.summaries(now), *remote), now)
            self._acknowledged = acknowledged(self.marks, (*seen, *lost.summaries(now))) | elsewhere
            self._inputs = [*lists, remote, elsewhere, problems, self.marks.revision]
        self._opened = {name: run for provider in seeing for name, run in provider.opened.items()}
        snapshot = Snapshot(
            now=now,
            runs=self._runs,
            opened=self._opened | lost.opened,
            opener=self.open,
            searched=tuple(path for project in self._projects for path in project.searched),
            problems=(*problems, *self.specs.problems, *filter(None, [self.journal.set_aside])),
            checked_at=now,
            provisional=self.specs.provisional,
            incomplete=bool(self.specs.unread),
            acknowledged=self._acknowledged,
        )
        return _with_hosts(snapshot, hosts) if hosts else snapshot

    def _remote_runs(self, now: datetime) -> tuple[RunSummary, ...]:
        if not self.hosts:
            return ()
        self.hosts.wanted = self.wanted
        return self.hosts.summaries(now)

    def acknowledge(self, run: RunSummary, undo: bool) -> None:
        if run.host and self.hosts:
            self.hosts.acknowledge(run.id, undo)
        else:
            acknowledge(self.marks, run, undo)

    def keep(self) -> None:
        """For a watcher that journals the files: the runs that will lose theirs are to stay listed."""
        self._kept.note(self.specs.perishable, self._projects)

    def open(self, run_id: str, moment: datetime | None = None) -> Detail:
        if run := next(filter(None, (provider.open(run_id, moment) for provider in self._providers)), None):
            return run
        raise UsageError("That run has gone.")

    def replayed(self, live: Snapshot, moment: datetime) -> Snapshot:
        opened = {run.id: run for provider in self._providers for run in provider.as_of(moment)}
        runs = by_urgency((run.summary for run in opened.values()), moment)
        return Snapshot(moment, runs, opened, opened.__getitem__, live.searched, live.problems)

    def read_once(self, now: datetime, with_history: bool = True) -> Snapshot:
        """For commands, which wait for git; the monitor asks on another thread."""
        self.refresh()
        self.specs.refresh_agents(now, thorough=True, sleeps=sleeps.known(self.marks))
        for git in self.specs.git.values():
            if not with_history:
                git.ask_briefly(self.specs.shelf)
            elif git.is_due():
                git.ask()
        return self.snapshot(now)

    def narrow_to(self, name: str | None) -> None:
        """Read only the runs that --run `name` could mean, if there are any."""
        if name is None:
            runs = (run for project in self._found() for _, found in project.found for run in found.runs)
            self._only = {location.folder.name for location, place in runs if place.is_current} or None
        else:
            self._only = {os.path.basename(name), os.path.basename(os.path.realpath(name))}

    def widen(self) -> None:
        self._only = None

    def names(self) -> set[str]:
        """Of every run, reading only CCB's."""
        self._discover()
        names = {location.name for project in self._projects for location in project.locations}
        for chains in self._chains.values():
            chains.refresh(None)
            names.update(run.name for run in chains.summaries(system_clock()))
        return names

    def _found(self) -> list[Project]:
        return discover(self._points, StartFolders(agent_roots(self.settings)).under)

    def _discover(self) -> None:
        if self._usual:
            self._points = self._usual.look()
        projects = self._kept.added_to(self._found(), self._points)
        self.specs.named = set(map(str, self._points))
        if self._only is not None:
            projects = [narrowed(project, self._only) for project in projects]
        if projects != self._projects:
            self._projects = projects
            self.specs.follow(projects)
            self._chains = {
                p.root: self._chains.get(p.root) or self._new_chains(p.root) for p in projects if p.has_ccb
            }

    def _new_chains(self, project: Path) -> Provider:
        from reviewtop.ccb.chains import Chains  # most projects have no CCB

        return Chains(project, self.journal, self.settings, self._directions_to(project))

    def _directions_to(self, project: Path) -> Directions:
        if self.advises_by_keys:
            return Directions(by_keys=True, host=self._known_as, remapped=self.remapped_keys)
        if self._known_as:
            return Directions(target=(f"{self._known_as}:{clean(str(project))}",), host=self._known_as)
        return Directions(target=path_to(project, self._default_point))

    @cached_property
    def _default_point(self) -> Path | None:
        return default_point()  # once, since in a folder of projects it looks into every one

    def _is_watched(self, path: Path) -> bool:
        searched = (folder for project in self._projects for folder in project.searched)
        places = (*self._points, *self.missing, *searched)
        return any(map(path.is_relative_to, places)) and not os.path.lexists(path)


def _with_hosts(snapshot: Snapshot, hosts: "Hosts") -> Snapshot:
    return replace(
        snapshot,
        opened={**snapshot.opened, **hosts.opened},
        searched=(*snapshot.searched, *hosts.searched),
        problems=(*snapshot.problems, *hosts.problems),
        awaited=hosts.awaited,
    )
