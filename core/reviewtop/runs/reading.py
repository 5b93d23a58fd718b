"""One run's sources, and its judgement for as long as that is still good."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from msgspec.structs import replace

from reviewtop.journal.store import Journal
from reviewtop.journal.summaries import Shelf
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Ref, internal_error
from reviewtop.runs.case import Case
from reviewtop.runs.evidence import Evidence, Placement, Restless, Source
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Location, Parsed, Parsers, RunFiles, assemble
from reviewtop.runs.format import Format, Found
from reviewtop.runs.sources.agents import AgentSource
from reviewtop.runs.sources.audit import AuditSource
from reviewtop.runs.sources.files import FileSource, Revision, RunReader
from reviewtop.runs.sources.git import CommitSource, GitSource
from reviewtop.runs.sources.journal import JournalSource, OwnWriteSource
from reviewtop.runs.sources.task_files import TaskFileSource
from reviewtop.runs.sources.ticks import TickSource
from reviewtop.runs.sources.versions import FileHistory
from reviewtop.runs.sources.work import WorkSource
from reviewtop.runs.spec_run import SpecRun


class Shared(NamedTuple):
    """The sources that a project's runs have in common."""

    git: GitSource
    journal: JournalSource
    agents: AgentSource
    settings: Settings
    shelf: Shelf


class Reading:
    """For one thread, bar `as_of`. Unless it `waits`, its questions to git are left for git's thread."""

    def __init__(
        self, format: Format[Any], location: Location, project: Path, shared: Shared, waits: bool
    ) -> None:
        self._format, self._location, self._settings = format, location, shared.settings
        self.reader = RunReader(location, project, format.parsers, format.deletes_its_files)
        self._history = history = FileHistory(
            location, project, format.parsers, shared.journal.journal, shared.git
        )
        commits = CommitSource(shared.git)
        self.task_files = TaskFileSource(shared.git, commits, waits)
        self._audit = AuditSource(history, format, shared.shelf, waits)
        own = format.sources(history)
        self._restless = [source for source in own if isinstance(source, Restless)]
        # In order, since a source may build on what the earlier ones found.
        self._sources: tuple[Source, ...] = (
            shared.journal,
            FileSource(self.reader, history, format.facts),
            commits,
            *own,
            OwnWriteSource(),
            TickSource(history, commits, format.tasks_in, waits),
            self.task_files,
            WorkSource(shared.git),
            shared.agents,
            self._audit,
        )
        self._fault: Exception | None = None  # in parsing the files as they now are
        self._run: SpecRun | None = None

    def refresh(self, settle: bool = True) -> tuple[bool, list[Revision]]:
        """Whether anything changed, and which files did."""
        stamps, revisions = dict(self.reader.stamps), []
        try:
            revisions = self.reader.refresh(settle)
            self._fault = self._fault if stamps == self.reader.stamps else None
        except Exception as error:
            self._fault = error
        is_due = self.task_files.changed or any(source.is_due for source in self._restless)
        return stamps != self.reader.stamps or is_due, revisions

    def judge(
        self, place: Placement, now: datetime, gather: bool = True, git_is_behind: bool = False
    ) -> SpecRun:
        """While git is behind, new contents are shown, but new times are not yet believed."""
        run = self._run
        try:
            if self._fault:
                raise self._fault
            evidence = run.case.evidence if run and not gather else self._gather(place, Moment(now))
            if git_is_behind:
                evidence = _with_times_of(run.case.evidence if run else None, evidence)
            if not run or run.case.evidence != evidence or not run.case.now <= now < run.valid_until:
                run = SpecRun(self._format, self._format.case(evidence, now), self._history, self._audit)
        except Exception as error:
            run = self._given_up(place, now, error)
        self._run = run
        return run

    def as_of(self, place: Placement, moment: datetime) -> SpecRun:
        try:
            evidence = self._gather(place, Moment(moment, past=True))
            return SpecRun(self._format, self._format.case(evidence, moment), self._history, None)
        except Exception as error:
            return self._given_up(place, moment, error)

    def _gather(self, place: Placement, moment: Moment) -> Evidence:
        evidence = Evidence(place, self._settings, Facts(files=RunFiles(self._location)))
        for source in self._sources:
            evidence = source.add_to(evidence, moment)
        return evidence

    def _given_up(self, place: Placement, now: datetime, error: Exception) -> SpecRun:
        ref = Ref(self._location.path(self._location.ticks))
        problem = internal_error(f"{ref.label} could not be interpreted", error, ref)
        files = assemble(self._location, {self._location.ticks: Parsed(None, problem)})
        return _bare(Evidence(place, self._settings, Facts(files=files)), self._history, now)


def _with_times_of(before: Evidence | None, evidence: Evidence) -> Evidence:
    if not before:
        return replace(
            evidence, written={}, ticks=(), activity=(), task_commits=(), other_commits=(), awaiting_git=True
        )
    return replace(
        evidence,
        written=before.written,
        ticks=before.ticks,
        activity=before.activity,
        task_commits=before.task_commits,
        other_commits=before.other_commits,
        awaiting_git=before.awaiting_git,
    )


class _NoFormat(Format[Case]):
    """For a run of which nothing can be read."""

    name = ""
    parsers: ClassVar[Parsers] = {}

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        return Found()

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> Facts:
        return Facts(files=files)


def _bare(evidence: Evidence, history: FileHistory, now: datetime) -> SpecRun:
    return SpecRun(_NO_FORMAT, _NO_FORMAT.case(evidence, now), replace(history, parsers={}), None)


def blank_run(folder: Path, project: Path, settings: Settings, journal: Journal, now: datetime) -> SpecRun:
    location = Location(folder, {"tasks": "the task list"}, "tasks")
    evidence = Evidence(Placement(project), settings, Facts(files=RunFiles(location)))
    return _bare(evidence, FileHistory(location, project, {}, journal, GitSource()), now)


_NO_FORMAT = _NoFormat()
