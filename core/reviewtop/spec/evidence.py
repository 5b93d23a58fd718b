"""Everything that the rules know of a spec run, live or replayed, and what it takes to add to it."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from reviewtop.io.git import Branch
from reviewtop.model.activity import Activity
from reviewtop.model.decisions import RoundAction
from reviewtop.spec.parse.files import SpecFiles


class Placement(Struct, frozen=True):
    """What its project says of a run. None of this has a history."""

    project: Path
    is_current: bool = False  # the pointer names it
    plugin_enabled: bool = True
    in_hand: bool = False  # the checkout is working on it, so any commit there is a sign of life


class Evidence(Struct, frozen=True):
    place: Placement
    files: SpecFiles
    written: dict[str, datetime] = {}  # when each file last changed: its commit's time if it equals HEAD
    branch: Branch | None = None
    git_note: str = ""  # why there is no branch
    actions: tuple[RoundAction, ...] = ()
    activity: tuple[Activity, ...] = ()  # any source may add to it
    gaps: tuple[str, ...] = ()  # what a source could not find out
    moved_to: Path | None = None  # the worktree that has a more recent copy


class Source(Protocol):
    def add_to(self, evidence: Evidence, at: datetime | None) -> Evidence:
        """The evidence with this source's part filled in: as last read or, with `at`, as it then was.
        The past may be asked for on any thread."""


def gather(folder: Path, place: Placement, sources: Iterable[Source], at: datetime | None = None) -> Evidence:
    evidence = Evidence(place, SpecFiles(folder))
    for source in sources:
        evidence = source.add_to(evidence, at)
    return evidence
