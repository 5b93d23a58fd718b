"""Provides the runs of every format in the watched projects. One bad run spoils no other."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from reviewtop.agents.roster import Roster
from reviewtop.formats import FORMATS
from reviewtop.io.files import stamp
from reviewtop.journal.store import Journal, key
from reviewtop.journal.summaries import Shelf
from reviewtop.model.decisions import Acceptance
from reviewtop.model.settings import Settings
from reviewtop.model.sleeps import Sleeps
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import EARLIEST, LATEST
from reviewtop.model.verdict import READING_GIT, Attention, Conclusion, Directions, Finding
from reviewtop.runs.detail import Detail
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location
from reviewtop.runs.format import Format
from reviewtop.runs.reading import Shared
from reviewtop.runs.sources.agents import AgentSource
from reviewtop.runs.sources.files import Revision
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.sources.git_log import GitLog
from reviewtop.runs.sources.journal import JournalSource
from reviewtop.runs.sources.posts import Post
from reviewtop.watch.discovery import Project
from reviewtop.watch.placing import lesser_copies, placements
from reviewtop.watch.tracked import Manner, TrackedRun

_FEW = 3  # runs. A watcher's first snapshot waits for so many, or else for the likeliest alone
_TURN_SECONDS = 0.2  # of reading, before each of its next ones
_LISTED_PER_SECOND = 2000  # a longer list takes longer to draw, so its turns are longer
_GIT_SECONDS = 2.0  # for which the rest wait for git, without which none could be laid to rest
_UNREAD = Conclusion(Attention.UNKNOWN, READING_GIT, "Reading…", "Wait a moment.")


class SpecRuns:
    def __init__(
        self, journal: Journal, settings: Settings, directions_to: Callable[[Path], Directions]
    ) -> None:
        self.git: dict[Path, GitSource] = {}  # by project
        self.opened: dict[str, Detail] = {}
        self.wanted: str | None = None
        self.named: Collection[str] = ()  # the runs that a command was given, by id
        self.audits = True  # unless the runs are read only to be replayed
        self.keeps_all = False  # parsed, for a command that will open every one
        self.watching = False  # so git answers on another thread, and the runs are read a few at a time
        self.unread: deque[TrackedRun] | None = None  # the last to be read, in that case
        self.provisional = False
        self._settings, self._directions_to = settings, directions_to
        self._journal, self.shelf = JournalSource(journal), Shelf(journal.path.parent)
        self._roster = Roster(settings, [format.clues for format in FORMATS])
        self._shared: dict[Path, Shared] = {}
        self._roots: dict[Path, list[Path]] = {}
        self._posts: dict[Path, list[Post]] = {}
        self._nearby: dict[Path, list[Path]] = {}  # by project, where else its runs' sessions may be
        self._runs: dict[str, TrackedRun] = {}
        self._families: list[list[TrackedRun]] = []  # each of one format and project
        self._by_folder: dict[Path, list[TrackedRun]] = {}
        self._perishable_folders: frozenset[Path] = frozenset()
        self._awake: list[TrackedRun] = []
        self._touched: set[TrackedRun] = set()  # they may have revisions to give
        self._shown: list[TrackedRun] = []
        self._summaries: tuple[RunSummary, ...] = ()
        self._git_seen: dict[Path, tuple[int, GitLog]] = {}
        self._acceptances: dict[str, Acceptance] = {}
        self._was_wanted: str | None = None
        self._began = 0.0
        self._now, self._valid_until = EARLIEST, EARLIEST

    @property
    def problems(self) -> Iterable[Finding]:
        return filter(None, (*(git.problem for git in self.git.values()), self._journal.problem))

    @property
    def ids(self) -> Collection[str]:
        """With those of the copies that are not shown."""
        return self._runs.keys()

    @property
    def perishable(self) -> Iterable[TrackedRun]:
        """Those whose tools will delete their files."""
        return (run for run in self._shown if run.format.deletes_its_files)

    @property
    def unsettled(self) -> bool:
        return any(run.unsettled for run in self._runs.values())

    def folders(self) -> Collection[Path]:
        return self._by_folder.keys()

    def restless_folders(self) -> set[Path]:
        return {run.location.folder for run in self._awake}

    def follow(self, projects: Sequence[Project]) -> None:
        self._shared = {
            project.root: self._shared.get(project.root)
            or Shared(
                GitSource(), self._journal, AgentSource(self._journal.journal), self._settings, self.shelf
            )
            for project in projects
        }
        self.git = {root: shared.git for root, shared in self._shared.items()}
        self._roots = {
            p.root: [r for _, found in p.found for r in found.roots] for p in projects if p.locations
        }
        self._posts = {project.root: list(_posts(project)) for project in projects}
        self._nearby = {
            p.root: _nearby(p, projects) for p in projects if any(post.roams for post in self._posts[p.root])
        }
        runs: dict[str, TrackedRun] = {}
        audited = None if self.audits else False
        self._families, self._by_folder = [], defaultdict(list)
        for project in projects:
            shared, how = self._shared[project.root], self._directions_to(project.root)
            shared.git.follow(project.repository, tuple(project.locations))
            for format, found in project.found:
                homes = {
                    id(place): replace(place, directions=how, audited=audited) for _, place in found.runs
                }
                family = [
                    runs.setdefault(location.id, self._tracked(format, location, homes[id(place)], shared))
                    for location, place in found.runs
                    if location.id not in runs
                ]
                self._families.append(family)
        for run in runs.values():
            elsewhere = (run.location.path(role) for role, name in run.location.files.items() if "/" in name)
            for folder in {run.location.folder, *(Path(path).parent for path in elsewhere)}:
                self._by_folder[folder].append(run)
        self._runs, self._valid_until = runs, EARLIEST
        self._perishable_folders = frozenset(
            r.location.folder for r in runs.values() if r.format.deletes_its_files
        )

    def _tracked(
        self, format: Format[Any], location: Location, home: Placement, shared: Shared
    ) -> TrackedRun:
        run = self._runs.get(location.id)
        if not run or (run.format, run.location, run.shared) != (format, location, shared):
            return TrackedRun(format, location, home, shared)
        run.home = home
        return run

    def refresh(self, hints: Collection[Path] | None) -> None:
        hinted = (
            self._runs.values() if hints is None else {r for f in hints for r in self._by_folder.get(f, ())}
        )
        for run in hinted:
            run.refresh(settle=hints is None)
        self._outdate(run for run in hinted if run.outdated)
        self._touched.update(run for run in hinted if run.revisions)
        if self._journal.refresh():
            self._outdate(self._runs.values())

    def refresh_agents(self, now: datetime, thorough: bool, sleeps: Sleeps) -> None:
        if sleeps != self._journal.sleeps:
            self._journal.sleeps = sleeps
            self._outdate(self._awake)
        self._roster.refresh(dict.fromkeys(chain(self._roots, *self._nearby.values())), now, thorough, sleeps)
        for project, roots in self._roots.items():
            shared = self._shared[project]
            if changed := shared.agents.update(
                self._roster.agents[project],
                self._roster.problems[project],
                roots,
                self._perishable_folders,
                self._posts[project],
                [agent for other in self._nearby.get(project, ()) for agent in self._roster.agents[other]],
            ):
                own = (run for run in self._runs.values() if run.shared is shared)
                self._outdate(
                    r for r in own if r.location.folder in changed or (None in changed and r.place.in_hand)
                )

    def accept(self, acceptances: dict[str, Acceptance]) -> None:
        if acceptances != self._acceptances:
            self._acceptances, self._valid_until = acceptances, EARLIEST

    def take_revisions(self) -> list[Revision]:
        revisions = [revision for run in self._touched for revision in run.revisions]
        while self._touched:
            self._touched.pop().revisions = []
        return revisions

    def summaries(self, now: datetime) -> tuple[RunSummary, ...]:
        self._note_news()
        if self._now <= now < self._valid_until:
            return self._summaries
        self._now = now
        behind = {
            git: self.watching and git.is_behind()
            for git in {r.shared.git for r in self._runs.values() if r.outdated}
        }

        def manner(run: TrackedRun) -> Manner:
            may_rest = not self.keeps_all and run.location.id != self.wanted
            return Manner(not self.watching, may_rest, behind.get(run.shared.git, False))

        if self.watching:
            self._read_some(lambda run: run.look(now, manner(run)))
        for run in self._runs.values():
            if run.outline or not self.unread:
                run.look(now, manner(run))
        places = self._places()
        for run, place in places.items():
            run.put_in(self._audited(run, place), now, manner(run))
        self.shelf.write()
        listed = (run for run in self._runs.values() if not run.home.unlisted)
        self._publish([run for run in listed if run in places or not run.outline])
        return self._summaries

    def open(self, run_id: str, moment: datetime | None = None) -> Detail | None:
        if run := self._runs.get(run_id):
            return run.as_of(moment) if moment else run.open(self._now)
        return None

    def as_of(self, moment: datetime) -> Iterable[Detail]:
        return [run.as_of(moment) for run in self._shown]

    def _audited(self, run: TrackedRun, place: Placement) -> Placement:
        is_named = run.location.id == self.wanted or run.location.id in self.named
        return replace(place, audited=True) if is_named and self.audits else place

    def _outdate(self, runs: Iterable[TrackedRun]) -> None:
        for run in runs:
            run.outdated, self._valid_until = True, EARLIEST

    def _note_news(self) -> None:
        for project, git in self.git.items():
            revision, log = self._git_seen.get(project, (None, None))
            if revision != git.revision:
                self._git_seen[project] = git.revision, git.log
                # Only a new log is news to a run at rest. The others may have had a question answered.
                runs = self._awake if log is git.log else self._runs.values()
                self._outdate(run for run in runs if run.shared.git is git)
        if (wanted := self.wanted) != self._was_wanted:
            self._outdate(self._runs[name] for name in (wanted, self._was_wanted) if name in self._runs)
            self._was_wanted = wanted

    def _read_some(self, look: Callable[[TrackedRun], None]) -> None:
        """At a watcher's start, so that the runs in hand are on screen before the others are read."""
        if self.unread is None:
            self.unread, self._began = (
                deque(sorted(self._runs.values(), key=_promise, reverse=True)),
                time.monotonic(),
            )
            for _ in range(len(self.unread) if len(self.unread) <= _FEW else 1):
                look(self.unread.popleft())
            return
        turn_ends = time.monotonic() + max(_TURN_SECONDS, len(self._runs) / _LISTED_PER_SECOND)
        if time.monotonic() - self._began > _GIT_SECONDS or not any(
            git.log.awaited for git in self.git.values()
        ):
            while self.unread and time.monotonic() < turn_ends:
                look(self.unread.popleft())

    def _places(self) -> dict[TrackedRun, Placement]:
        """Of the runs that have been read, less the identical copies."""
        families = [[(run, run.outline) for run in family if run.outline] for family in self._families]
        places = {run: place for family in families for run, place in placements(family)}
        if len(self._shared) > 1:
            for run, is_identical, moved_to in lesser_copies(
                [pair for family in families for pair in family if not pair[0].home.unlisted]
            ):
                if is_identical:
                    del places[run]
                elif moved_to:
                    places[run] = replace(places[run], moved_to=moved_to)
        for run in places if self._acceptances else ():
            if acceptance := self._acceptances.get(key(run.location.id)):
                places[run] = replace(places[run], acceptance=acceptance)
        return places

    def _publish(self, shown: list[TrackedRun]) -> None:
        self._shown, self._awake = shown, [run for run in self._runs.values() if run.run]
        self._touched.update(run for run in self._runs.values() if run.revisions)
        summaries = tuple(run.summary or _unread(run) for run in shown)
        self._summaries = self._summaries if summaries == self._summaries else summaries
        self.opened = {r.run.id: r.run for r in shown if r.run and r.run.summary is r.summary}
        awake = [run.run for run in self._awake if run.run]
        self.provisional = bool(self.unread) or any(run.case.evidence.awaiting_git for run in awake)
        settled = not self.unread and not any(run.outdated for run in self._awake)
        ends = (*(summary.valid_until for summary in summaries), *(run.valid_until for run in awake))
        self._valid_until = min(ends, default=LATEST) if settled else EARLIEST


def _posts(project: Project) -> Iterator[Post]:
    for format, found in project.found:
        for location, place in found.runs if (hiring := format.clues.hiring) else ():
            is_named, roams = bool(hiring and hiring.run), bool(hiring and hiring.roams)
            yield Post(format.name, location.folder, is_named, place.in_hand, place.session, roams)


def _nearby(project: Project, projects: Sequence[Project]) -> list[Path]:
    """Its main checkout, if it is a worktree; and the packages of either that have runs of their own."""
    if not (repository := project.repository):
        return []
    main = [repository.common_dir.parent] if repository.common_dir.name == ".git" else []
    trees = (repository.root, *main)
    packages = (p.root for p in projects if p.locations and p.repository and p.repository.root in trees)
    return [folder for folder in dict.fromkeys((*main, *packages)) if folder != project.root]


def _promise(run: TrackedRun) -> tuple[bool, int]:
    found = stamp(run.location.path(run.location.ticks)) or stamp(run.location.folder)
    return run.home.in_hand, found.modified_ns if found else 0


def _unread(run: TrackedRun) -> RunSummary:
    location = run.location
    return RunSummary(
        id=location.id,
        kind="spec",
        name=location.name,
        project=run.home.project,
        path=location.folder,
        conclusion=_UNREAD,
    )
