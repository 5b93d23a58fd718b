"""Everything that the rules know of a spec run, live or replayed, and what it takes to add to it."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.harnesses import Harness
from reviewtop.io.files import Digest
from reviewtop.io.git import Branch, Commit
from reviewtop.model.agents import Agent, Role
from reviewtop.model.decisions import FlagHold, RoundAction
from reviewtop.model.times import EARLIEST, Moment
from reviewtop.model.verdict import Directions, Finding, Ref


class Hook(Struct, frozen=True):
    """What one harness's stop hook finds in a project."""

    harness: Harness
    enabled: bool
    spec: Path | None  # where its pointer leads
    installed_by: Ref | None  # the settings that show it to be in use


class Placement(Struct, frozen=True):
    """What its project says of a run. None of this has a history."""

    project: Path
    is_current: bool = False  # the pointer names it
    in_hand: bool = False  # the checkout is working on it, so a commit there is a sign of life
    hooks: tuple[Hook, ...] = ()
    epic: str | None = None
    waits_for: tuple[str, ...] = ()  # the unfinished specs that it depends on or, for an epic, consists of
    is_epic: bool = False
    directions: Directions = Directions()  # to its project


class ActivityKind(StrEnum):
    HEARTBEAT = "heartbeat"
    COMMIT = "commit"
    WRITE = "write"
    RECORD = "record"  # in an agent's own transcript


class Activity(Struct, frozen=True):
    role: Role
    kind: ActivityKind
    time: datetime
    what: str  # for people: "commit 7be01c4", "chat.md changed"
    ref: Ref | None = None


class Tick(Struct, frozen=True):
    """Tasks found newly checked. If not `witnessed`, they were checked at some time up to then."""

    time: datetime
    tasks: tuple[str, ...]
    witnessed: bool = True


class Evidence(Struct, frozen=True):
    place: Placement
    files: SpecFiles
    digests: dict[str, Digest] = {}
    modified: dict[str, datetime] = {}  # each file's own time
    written: dict[str, datetime] = {}  # when an agent last changed it: a checkout or a write of ours did not
    ticks: tuple[Tick, ...] = ()  # the recent ones, oldest first
    head: Commit | None = None
    branch: Branch | None = None
    git_note: str = ""  # why there is no branch
    awaiting_git: bool = False  # so no time here can be believed yet
    actions: tuple[RoundAction, ...] = ()
    hold: FlagHold | None = None
    agents: tuple[Agent, ...] = ()
    activity: tuple[Activity, ...] = ()  # any source may add to it
    problems: tuple[Finding, ...] = ()  # likewise
    gaps: tuple[str, ...] = ()  # what a source could not find out
    moved_to: Path | None = None  # the worktree that has a more recent copy

    @property
    def last_written(self) -> datetime:
        return max(self.written.values(), default=EARLIEST)

    def agent(self, role: Role) -> Agent | None:
        return next((agent for agent in self.agents if agent.role is role), None)


class Source(Protocol):
    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        """The evidence with this source's part filled in: as last read or, for a past moment, as it then
        was. The past may be asked for on any thread."""


def gather(folder: Path, place: Placement, sources: Iterable[Source], moment: Moment) -> Evidence:
    evidence = Evidence(place, SpecFiles(folder))
    for source in sources:
        evidence = source.add_to(evidence, moment)
    return evidence
