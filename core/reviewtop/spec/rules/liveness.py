"""The signs of life in a run, as of a given moment."""

from datetime import datetime, timedelta

from msgspec import Struct

from reviewtop.model.settings import DORMANT_AFTER, NO_PROGRESS_AFTER, QUIET_AFTER
from reviewtop.model.times import MINUTE
from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.files import CHAT, SIGNALS, Change, Surroundings
from reviewtop.spec.parse.names import role
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.heartbeat import Heartbeat, judge

# Clocks differ by this much without anybody lying.
CLOCK_SKEW = MINUTE


class Activity(Struct, frozen=True):
    time: datetime
    what: str
    ref: Ref | None


class Liveness(Struct, frozen=True):
    heartbeat: Heartbeat
    latest: Activity | None
    quiet: bool  # no fresh heartbeat, file change or commit lately
    dormant: bool
    without_progress: timedelta | None  # how long fresh heartbeats have shown none, once that is too long


def liveness(analysis: Analysis, around: Surroundings, now: datetime) -> Liveness:
    heartbeat = judge(analysis.last_heartbeat, now, analysis.policy)
    signs = [sign for change in around.changes if (sign := _by_an_agent(change, analysis))]
    if around.last_commit:
        signs.insert(0, Activity(around.last_commit.time, f"commit {around.last_commit.sha[:7]}", None))
    if heartbeat.event and heartbeat.time:
        signs.insert(0, Activity(heartbeat.time, "heartbeat", heartbeat.event.ref))
    latest = max(
        (sign for sign in signs if sign.time <= now + CLOCK_SKEW), key=lambda s: s.time, default=None
    )
    silence = now - latest.time if latest else timedelta.max
    return Liveness(
        heartbeat=heartbeat,
        latest=latest,
        quiet=not heartbeat.fresh and silence >= QUIET_AFTER,
        dormant=not heartbeat.fresh and silence >= DORMANT_AFTER,
        without_progress=_without_progress(analysis, around, heartbeat),
    )


def _by_an_agent(change: Change, analysis: Analysis) -> Activity | None:
    """A person's message or release must not make a dead run look alive."""
    files, beat = analysis.files, analysis.last_heartbeat
    changed = Activity(change.time, f"{change.name} changed", files.ref(change.name))
    if change.name == CHAT and not files.tasks.finished:
        records = ((said.writer, said.time, said.ref) for said in reversed(files.chat.messages))
    elif change.name == SIGNALS and (events := files.signals.events):
        if beat and (beat.ref.line or 0) > (events[-1].ref.line or 0):
            return changed
        records = ((event.sender, event.time, event.ref) for event in reversed(events))
    else:
        return changed
    last = next(records, None)
    if not last or role(last[0]) != "human":
        return changed
    claims = (Activity(time, changed.what, ref) for by, time, ref in records if time and role(by) != "human")
    return next((claim for claim in claims if claim.time <= change.time), None)


def _without_progress(analysis: Analysis, around: Surroundings, heartbeat: Heartbeat) -> timedelta | None:
    first = analysis.same_step_since
    if not (heartbeat.fresh and heartbeat.time and first and first.time):
        return None
    since = max(first.time, around.last_commit.time) if around.last_commit else first.time
    return heartbeat.time - since if heartbeat.time - since >= NO_PROGRESS_AFTER else None
