"""Who each sign of life belongs to. A person's write, and reviewtop's own, are nobody's."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import CHAT, REVIEWS, SIGNALS, TASKS, SpecFiles
from reviewtop.io.git import Commit
from reviewtop.model.agents import Role
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence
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


def commit_activity(commit: Commit) -> Activity:
    by = Role.REVIEWER if role(commit.author) == "reviewer" else Role.EXECUTOR
    return Activity(by, ActivityKind.COMMIT, commit.time, f"commit {commit.sha[:7]}")


def signs_of_life(evidence: Evidence, analysis: Analysis) -> list[Activity]:
    """Newest first, and among equals the most telling first."""
    signs = []
    for agent in evidence.agents:
        if agent.role and agent.last_event:
            signs.append(Activity(agent.role, ActivityKind.RECORD, agent.last_event, f"{agent.title} record"))
    if (beat := analysis.last_own_heartbeat) and beat.time:
        signs.append(Activity(Role.EXECUTOR, ActivityKind.HEARTBEAT, beat.time, "heartbeat", beat.ref))
    signs += evidence.activity
    for name, time in sorted(evidence.written.items(), key=lambda pair: (pair[0] != TASKS, pair[0])):
        signs += _writes(evidence.files, name, time)
    # A pointer that was left on an abandoned or finished run must not lend it every later commit.
    reach = AT_REST_AFTER if evidence.files.complete else analysis.settings.dormant_after
    own = max((sign.time for sign in signs), default=EARLIEST)
    if evidence.head and evidence.place.in_hand and evidence.head.time - own < reach:
        signs.insert(0, commit_activity(evidence.head))
    return sorted(signs, key=lambda sign: sign.time, reverse=True)


def _writes(files: SpecFiles, name: str, time: datetime) -> Iterator[Activity]:
    """The write belongs to whoever made the last record. The other role has only the time that it claims."""
    change = Activity(Role.EXECUTOR, ActivityKind.WRITE, time, f"{one_line(name)} changed", files.ref(name))
    records = list(_records(files, name))
    # A review file with no review in it is the template, which the executor's session puts there.
    writer = (
        records[0].role if records else Role.REVIEWER if name == REVIEWS and files.reviews else Role.EXECUTOR
    )
    if writer:
        yield replace(change, role=writer)
    for other in Role:
        claims = (record for record in records if record.role is other and other is not writer)
        if claim := next((record for record in claims if record.time and record.time <= time), None):
            yield replace(change, role=other, time=claim.time, ref=claim.ref)


def _records(files: SpecFiles, name: str) -> Iterable[_Record]:
    """Last first."""
    if name == CHAT:
        messages = islice(reversed(files.chat.messages), _MOST_RECORDS)
        return (_Record(role_of(said.writer), said.time, said.ref) for said in messages)
    if name == SIGNALS:
        events = [*files.signals.events[-_MOST_RECORDS:], *files.signals.heartbeats.newest(1)]
        events.sort(key=lambda event: event.ref.line or 0, reverse=True)
        return (_Record(None if e.on_behalf else role_of(e.sender), e.time, e.ref) for e in events)
    return ()
