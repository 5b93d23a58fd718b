"""One spec folder's sources, and its assessment for as long as that is still good."""

from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from reviewtop.formats.ralph.facts import analyse
from reviewtop.formats.ralph.parse.files import PARSERS, TASKS, Parsed, SpecFiles, assemble, files_of
from reviewtop.formats.ralph.story import cycle_decision
from reviewtop.journal.events import JournalEvents
from reviewtop.model.events import Kind, merge
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST, Moment
from reviewtop.model.verdict import Directions, Ref, internal_error
from reviewtop.runs.case import SpecRun
from reviewtop.runs.evidence import Evidence, Source, gather
from reviewtop.runs.history.overview import overview
from reviewtop.runs.history.timeline import SpecTimeline
from reviewtop.runs.rules.assess import assess_spec
from reviewtop.runs.sources.agents import AgentSource
from reviewtop.runs.sources.files import FileSource, Revision, SpecReader
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.sources.journal import JournalSource
from reviewtop.runs.sources.recent_ticks import TickSource
from reviewtop.runs.sources.task_files import TaskFileSource
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.watch.discovery import Project
from reviewtop.watch.history import History, HistoryQuery, HistoryReader


class TrackedSpec:
    def __init__(
        self,
        folder: Path,
        project: Project,
        git: GitSource,
        journal: JournalSource,
        agents: AgentSource,
        settings: Settings,
        how: Directions,
    ) -> None:
        self.folder, self.name, self._how = folder, one_line(folder.name), how
        self.move_into(project)
        self.place = self.home
        self.reader = SpecReader(folder, project.root)
        self.evidence = Evidence(self.place, self.reader.files, awaiting_git=True)
        self._settings = settings
        self._history = FileHistory(folder, project.root, journal.journal, git)
        self._task_files = TaskFileSource(git)
        # In order, since a source may build on what the earlier ones found.
        self._sources: tuple[Source, ...] = (
            FileSource(self.reader, self._history),
            git,
            journal,
            TickSource(self._history, settings),
            self._task_files,
            agents,
        )
        self._run: SpecRun | None = None
        self._assessed_at = LATEST
        self._read_before = False

    @property
    def resting(self) -> bool:
        return self._run is not None and (self._run.life.finished or self._run.dormant)

    def move_into(self, project: Project) -> None:
        self.project, self.outdated = project, True
        self.home = replace(project.placement(self.folder), directions=self._how)

    def refresh(self, settle: bool) -> list[Revision]:
        stamps, revisions = dict(self.reader.stamps), []
        try:
            revisions = self.reader.refresh(settle)
        except Exception as error:
            self.reader.files = self._given_up(error)
        self.outdated = self.outdated or stamps != self.reader.stamps or self._task_files.changed
        if self._read_before:
            return revisions
        self._read_before = True
        return [
            Revision(name, self.reader.stamps.get(name), None, self.project.root, first=True)
            for name in files_of(self.folder)
            if name in PARSERS
        ]

    def gather(self, now: datetime, git_is_behind: bool) -> None:
        """While git is behind, new contents are shown, but new times are not yet believed."""
        if not self.outdated:
            return
        before = self.evidence
        try:
            self.evidence = gather(self.folder, self.place, self._sources, Moment(now))
        except Exception as error:
            self.evidence = Evidence(self.place, self._given_up(error))
        if git_is_behind:
            self.evidence = replace(
                self.evidence,
                written=before.written,
                ticks=before.ticks,
                activity=before.activity,
                awaiting_git=before.awaiting_git,
            )
        self.outdated = git_is_behind

    def runs(self, now: datetime) -> tuple[SpecRun]:
        run = self._run
        if not run or run.evidence != self.evidence or not self._assessed_at <= now < run.valid_until:
            run = self._run = self._assess(self.evidence, now)
            self._assessed_at, self.evidence = now, run.evidence
        return (run,)

    def runs_at(self, moment: datetime) -> tuple[SpecRun]:
        # With no pointer, a run that went on afterwards was not an abandoned one.
        went_on = not self.project.current and self.evidence.last_written > moment
        place = replace(self.place, in_hand=self.place.in_hand or went_on)
        return (self._assess(gather(self.folder, place, self._sources, Moment(moment, past=True)), moment),)

    def history_reader(self, run_id: str) -> HistoryReader:
        timeline, journalled = SpecTimeline(self._history), JournalEvents(self._history.journal, run_id)

        def read(query: HistoryQuery) -> History:
            now = query.time
            run = self._run if self._run and not query.replay else self.runs_at(now)[0]
            timeline.read(query.progress)
            ours = journalled.until(now)
            # A heartbeat of ours is in the signal log already.
            acts = [event for event in ours if event.kind is not Kind.HEARTBEAT]
            events = merge([*timeline.streams(run, now, query.most_heartbeats), acts], now)
            cycles = (cycle for cycle in run.analysis.convergence.cycles if cycle.is_review)
            decisions = [*(cycle_decision(run, c) for c in cycles), *(e.decision for e in ours if e.decision)]
            decisions.sort(key=lambda decision: decision.time or now)
            return History(
                run,
                now,
                query.replay,
                events,
                decisions,
                overview(run, events, timeline.tallies(now), now, query.since),
            )

        return read

    def _assess(self, evidence: Evidence, now: datetime) -> SpecRun:
        analysis = self._run.analysis if self._run else None
        try:
            if not analysis or analysis.files is not evidence.files or analysis.actions != evidence.actions:
                analysis = analyse(evidence.files, evidence.actions, self._settings)
            return assess_spec(evidence, analysis, now)
        except Exception as error:
            evidence = Evidence(evidence.place, self._given_up(error))
            return assess_spec(evidence, analyse(evidence.files, (), self._settings), now)

    def _given_up(self, error: Exception) -> SpecFiles:
        problem = internal_error(f"{TASKS} could not be interpreted", error, Ref(str(self.folder / TASKS)))
        return assemble(self.folder, {TASKS: Parsed(None, problem)})
