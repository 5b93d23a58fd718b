"""One run: parsed while it is live, and only a summary once it has finished or lies dormant."""

import time
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Digest, Stamp, stamp
from reviewtop.journal.summaries import code_mark, mark_of
from reviewtop.model.summary import RunSummary
from reviewtop.runs.case import Case
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location
from reviewtop.runs.format import Format
from reviewtop.runs.reading import Reading, Shared
from reviewtop.runs.sources.files import Revision
from reviewtop.runs.spec_run import SpecRun

# A second write within one tick of the file system's clock would leave a stamp as it was.
_FINE_TICK_SECONDS, _COARSE_TICK_SECONDS = 0.02, 2.0


class Outline(Struct, frozen=True):
    """What the other runs need to know of it."""

    complete: bool
    could_be_live: bool
    done: int
    last_written: datetime
    contents: str  # the same for identical copies


class Rest(Struct, frozen=True):
    """What is kept of a run at rest, with marks of everything that it was worked out from."""

    files: int
    others: tuple[str, ...]  # the files that it has beyond its roles
    tasks_size: int
    sources: str
    since: datetime
    outline: Outline
    setting: str  # what the summary depends on, and the outline does not
    summary: RunSummary


class Manner(NamedTuple):
    waits_for_git: bool
    may_rest: bool
    git_is_behind: bool


class TrackedRun:
    def __init__(self, format: Format[Any], location: Location, home: Placement, shared: Shared) -> None:
        self.format, self.location, self.shared = format, location, shared
        self.home = self.place = home  # as its format has it, and as its siblings leave it
        self.outline: Outline | None = None
        self.summary: RunSummary | None = None
        self.run: SpecRun | None = None  # while it is awake
        self.outdated = True
        self.revisions: list[Revision] = []
        self._reading: Reading | None = None
        self._rest: Rest | None = None
        self._shrunk: int | None = None
        self._drowsy = False

    @property
    def unsettled(self) -> bool:
        return self._reading.reader.unsettled if self._reading else self._shrunk is not None

    def refresh(self, settle: bool) -> None:
        if self._reading:
            changed, revisions = self._reading.refresh(settle)
            self.outdated |= changed or self._drowsy
            self.revisions += revisions
        elif rest := self._rest:
            stamps, shrunk, self._shrunk = self._stamps(rest.others), self._shrunk, None
            if (mark := _files_mark(stamps)) == rest.files:
                return
            # Woken now, it could not tell a list that is half rewritten from a short one.
            if self._tasks_size(stamps) < rest.tasks_size and not (settle and mark == shrunk):
                self._shrunk = mark
            else:
                self._rest, self.outdated = None, True

    def look(self, now: datetime, manner: Manner) -> None:
        """Brings `outline` up to date."""
        if not self.outline:
            self._note_every_file(watched=False)
            rest = self.shared.shelf.get(self.location.id, self._variant(), Rest) if manner.may_rest else None
            self._rest = rest if rest and rest.files == _files_mark(self._stamps(rest.others)) else None
        rest = self._rest
        in_date = rest and manner.may_rest and rest.since <= now < rest.summary.valid_until
        if rest and in_date and (not self.outdated or rest.sources == self._sources_mark()):
            self.outline = rest.outline
        else:
            self._judge(now, manner)

    def put_in(self, place: Placement, now: datetime, manner: Manner) -> None:
        """Brings `summary` up to date, after `look`."""
        moved, self.place = place != self.place, place
        if not (moved or (self.outdated and self._rest)):
            return
        self.outdated = True
        if self._rest and self._rest.setting == self._setting_mark():
            self.summary, self.outdated = self._rest.summary, False
        else:
            self._judge(now, manner)

    def open(self, now: datetime) -> SpecRun:
        """On any thread, as is `as_of`."""
        if (run := self.run) and run.summary is self.summary:
            return run
        reading = self._new_reading(waits=True)
        reading.refresh()
        return reading.judge(self.place, now)

    def as_of(self, moment: datetime) -> SpecRun:
        # With no pointer, a run that went on afterwards was not an abandoned one.
        went_on = (
            not self.place.has_pointer and self.outline is not None and self.outline.last_written > moment
        )
        place = replace(self.place, in_hand=self.place.in_hand or went_on, moved_to=None)
        return (self._reading or self._new_reading(waits=True)).as_of(place, moment)

    def _new_reading(self, waits: bool) -> Reading:
        return Reading(self.format, self.location, self.home.project, self.shared, waits)

    def _judge(self, now: datetime, manner: Manner) -> None:
        if not self._reading:
            self._reading, self._rest, self.outdated = self._new_reading(manner.waits_for_git), None, True
            self._reading.refresh()
            self.revisions += self._reading.reader.papers(self._reading.reader.stamps)
            if self.outline:
                self._note_every_file(watched=True)
        behind = manner.git_is_behind and self.outdated
        run = self._reading.judge(self.place, now, self.outdated, behind)
        self.outdated = behind
        if run is not self.run:
            self.run, self.outline = run, _outline(run.case, self._reading.reader.digests)
            # Waking it only to be shown must not make it unknown while git is asked again.
            if not (run.summary.is_unjudged and self.summary and self.summary.is_put_away):
                self.summary = run.summary
        self._drowsy = False
        if manner.may_rest and not behind and _is_at_rest(run) and not self._reading.task_files.stamps:
            self._lay_to_rest(self._reading, run, now)

    def _lay_to_rest(self, reading: Reading, run: SpecRun, now: datetime) -> None:
        others = tuple(name for name in reading.reader.stamps if name not in self.location.files)
        stamps = self._stamps(others)
        changed, revisions = reading.refresh(settle=False)
        self.revisions += revisions
        self.outdated, self._drowsy = changed, any(map(_may_change_unseen, stamps))
        if changed or self._drowsy or reading.reader.unsettled or not self.outline:
            return
        marks = _files_mark(stamps), others, self._tasks_size(stamps), self._sources_mark()
        self._rest = Rest(*marks, now, self.outline, self._setting_mark(), run.summary)
        self._reading = self.run = None
        self.shared.shelf.put(self.location.id, self._variant(), self._rest)

    def _note_every_file(self, watched: bool) -> None:
        location, roles = self.location, (role for role in self.location.files if role in self.format.parsers)
        self.revisions += (Revision(location.id, location.path(r), self.home.project, watched) for r in roles)

    def _stamps(self, others: Iterable[str]) -> list[Stamp | None]:
        """The file of its ticks, its folder, and the rest."""
        folder, files = self.location.id, self.location.files
        names = (
            files[self.location.ticks],
            ".",
            *(files[r] for r in files if r != self.location.ticks),
            *others,
        )
        return [stamp(name if name[0] == "/" else f"{folder}/{name}") for name in names]

    def _tasks_size(self, stamps: list[Stamp | None]) -> int:
        return stamps[0].size if stamps[0] else -1

    def _variant(self) -> str:
        settings = self.shared.settings
        return mark_of(settings.stale_minutes, settings.dormant_days, settings.harness, self.home.directions)

    def _sources_mark(self) -> str:
        location, shared = self.location, self.shared
        return mark_of(
            code_mark(),
            self.format.name,
            location,
            shared.git.mark(location.id),
            shared.journal.mark(location),
        )

    def _setting_mark(self) -> str:
        head = self.shared.git.log.commits[:1] if self.place.in_hand else ()
        return mark_of(self.place, head, self.shared.agents.of(self.location.folder, self.place.in_hand))


def _outline(case: Case, digests: Mapping[str, Digest]) -> Outline:
    complete, standing = case.facts.complete, case.standing
    could_be_live = standing.executing and (not complete or standing.contradicted)
    return Outline(
        complete,
        could_be_live,
        case.facts.tasks.done,
        case.evidence.last_written,
        mark_of(sorted(digests.items())),
    )


def _is_at_rest(run: SpecRun) -> bool:
    summary, case = run.summary, run.case
    # A file that could not be read may be readable next time, with the same stamp.
    in_trouble = any(finding.code in ("internal_error", "unreadable_file") for finding in summary.findings)
    return (summary.dormant or (summary.is_done and case.is_settled)) and not (
        in_trouble or case.evidence.awaiting_git or summary.auditing
    )


def _may_change_unseen(found: Stamp | None) -> bool:
    tick = _FINE_TICK_SECONDS if found and found.changed_ns % 10**9 else _COARSE_TICK_SECONDS
    return found is not None and abs(time.time() - found.changed_ns / 1e9) < tick


def _files_mark(stamps: list[Stamp | None]) -> int:
    return hash(tuple(found or () for found in stamps))  # a hash of numbers is the same in every process
