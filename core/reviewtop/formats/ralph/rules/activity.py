"""Who each sign of life belongs to. A person's write, and reviewtop's own, are nobody's."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.formats.ralph.facts import facts_of
from reviewtop.formats.ralph.parse.files import CHAT, REVIEWS, SIGNALS, SpecFiles
from reviewtop.model.agents import Role
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence
from reviewtop.runs.rules.liveness import writes
from reviewtop.runs.tasks import role

_MOST_RECORDS = 500
_ROLES = {"reviewer": Role.REVIEWER, "human": None}


class _Record(NamedTuple):
    role: Role | None
    time: datetime | None
    ref: Ref


def role_of(name: str) -> Role | None:
    """What names no role is the executor's."""
    return _ROLES.get(role(name), Role.EXECUTOR)


def signs_in_the_files(evidence: Evidence) -> Iterator[Activity]:
    facts = facts_of(evidence)
    if (beat := facts.last_own_heartbeat) and beat.time:
        yield Activity(Role.EXECUTOR, ActivityKind.HEARTBEAT, beat.time, "heartbeat", beat.ref)
    for name, change in writes(evidence):
        yield from _by_role(facts.files, name, change)


def _by_role(files: SpecFiles, name: str, change: Activity) -> Iterator[Activity]:
    """The write belongs to whoever made the last record. The other role has only the time that it claims."""
    last = next(_records(files, name), None)
    # A review file with no review in it is the template, which the executor's session puts there.
    writer = last.role if last else Role.REVIEWER if name == REVIEWS and files.reviews else Role.EXECUTOR
    if writer:
        yield replace(change, role=writer)
    for other in (each for each in Role if each is not writer):
        claims = (record for record in _records(files, name) if record.role is other)
        if claim := next((record for record in claims if record.time and record.time <= change.time), None):
            yield replace(change, role=other, time=claim.time, ref=claim.ref)


def _records(files: SpecFiles, name: str) -> Iterator[_Record]:
    """Last first."""
    if name == CHAT:
        messages = islice(reversed(files.chat.messages), _MOST_RECORDS)
        return (_Record(role_of(said.writer), said.time, said.ref) for said in messages)
    if name == SIGNALS:
        events = [*files.signals.events[-_MOST_RECORDS:], *files.signals.heartbeats.newest(1)]
        events.sort(key=lambda event: event.ref.line or 0, reverse=True)
        return (_Record(None if e.on_behalf else role_of(e.sender), e.time, e.ref) for e in events)
    return iter(())
