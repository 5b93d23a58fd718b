"""Everything that the rules know of a run, live or replayed, and what it takes to add to it."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from reviewtop.io.files import Digest
from reviewtop.model.agents import Agent, Role
from reviewtop.model.audit import Inspection
from reviewtop.model.commits import Branch, Commit
from reviewtop.model.decisions import Acceptance, FlagHold, RoundAction
from reviewtop.model.settings import Settings
from reviewtop.model.sleeps import Sleeps
from reviewtop.model.times import EARLIEST, Moment
from reviewtop.model.verdict import Directions, Finding, Ref
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import RunFiles


class Placement(Struct, frozen=True):
    """What its project says of a run. None of this has a history. A format may subclass it."""

    project: Path
    has_pointer: bool = False  # the project names the run that it is on
    is_current: bool = False  # and that is this one
    in_hand: bool = False  # the checkout is working on it, so a commit there is a sign of life
    session: str = ""  # the only one that can work on it, if its files name one
    epic: str | None = None
    is_epic: bool = False  # it consists of the runs that it needs
    needs: tuple[tuple[str, bool], ...] = ()  # each run's name, and whether it is done if it has no folder
    # The workspace fills in the rest, from the other runs and the person's marks.
    unlisted: bool = False  # nobody asked for it: it is read only to tell which run is the live one
    waits_for: tuple[str, ...] = ()  # of `needs`, the unfinished
    moved_to: Path | None = None  # the worktree that has a more recent copy
    acceptance: Acceptance | None = None
    directions: Directions = Directions()  # to its project
    audited: bool | None = None  # if None, unless it is dormant


class ActivityKind(StrEnum):
    HEARTBEAT = "heartbeat"
    COMMIT = "commit"
    WRITE = "write"
    RECORD = "record"  # in an agent's own transcript


class Activity(Struct, frozen=True):
    role: Role
    kind: ActivityKind
    time: datetime
    what: str  # for people: "commit 7be01c4", "its plan changed"
    ref: Ref | None = None


class Tick(Struct, frozen=True):
    """Tasks found newly checked. If not `witnessed`, they were checked at some time up to then."""

    time: datetime
    tasks: tuple[str, ...]
    witnessed: bool = True


class Evidence(Struct, frozen=True):
    place: Placement
    settings: Settings
    facts: Facts
    digests: dict[str, Digest] = {}  # by role, as are the next three
    ours: dict[str, dict[Digest, datetime | None]] = {}  # as we left it: when an agent had last written it
    modified: dict[str, datetime] = {}  # each file's own time
    written: dict[str, datetime] = {}  # when an agent last changed it: a checkout or a write of ours did not
    ticks: tuple[Tick, ...] = ()  # the recent ones, oldest first
    head: Commit | None = None
    # The checkout's latest commits that left the run's own files alone, newest first, if it is in hand:
    task_commits: tuple[Activity, ...] = ()  # those with a task's message, id or files
    other_commits: tuple[Activity, ...] = ()
    branch: Branch | None = None
    git_note: str = ""  # why there is no branch
    git_failed: bool = False  # so a file's time may be a checkout's
    awaiting_git: bool = False  # so no time here can be believed yet
    actions: tuple[RoundAction, ...] = ()
    hold: FlagHold | None = None
    agents: tuple[Agent, ...] = ()
    sleeps: Sleeps = Sleeps()
    inspection: Inspection | None = None  # None until its ticks have been audited
    inspecting: bool = False  # so `inspection` may be out of date
    activity: tuple[Activity, ...] = ()  # any source may add to it
    problems: tuple[Finding, ...] = ()  # likewise
    gaps: tuple[str, ...] = ()  # what a source could not find out

    @property
    def files(self) -> RunFiles:
        return self.facts.files

    @property
    def last_written(self) -> datetime:
        return max(self.written.values(), default=EARLIEST)

    def agent(self, role: Role) -> Agent | None:
        return next((agent for agent in self.agents if agent.role is role), None)


@runtime_checkable
class Restless(Protocol):
    """A source that may have news when none of the run's files has changed."""

    @property
    def is_due(self) -> bool: ...


class Source(Protocol):
    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        """The evidence with this source's part filled in: as last read or, for a past moment, as it then
        was. The past may be asked for on any thread."""
