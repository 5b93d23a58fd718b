"""The signs of life in a run, as of a given moment."""

from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.activity import Activity, ActivityKind, Role
from reviewtop.model.settings import DORMANT_AFTER, NO_PROGRESS_AFTER, QUIET_AFTER
from reviewtop.model.times import MINUTE
from reviewtop.spec.evidence import Evidence
from reviewtop.spec.parse.files import CHAT, SIGNALS
from reviewtop.spec.parse.names import role
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.heartbeat import Heartbeat, judge

# Clocks differ by this much without anybody lying.
CLOCK_SKEW = MINUTE


class Liveness(Struct, frozen=True):
    heartbeat: Heartbeat
    latest: Activity | None
    last_commit: Activity | None
    quiet: bool  # no fresh heartbeat, file change or commit lately
    dormant: bool
    without_progress: timedelta | None  # how long fresh heartbeats have shown none, once that is too long


def liveness(analysis: Analysis, evidence: Evidence, now: datetime) -> Liveness:
    heartbeat = judge(analysis.last_heartbeat, now, analysis.settings)
    writes = (_by_an_agent(name, time, analysis) for name, time in sorted(evidence.written.items()))
    signs = [*evidence.activity, *filter(None, writes)]
    last_commit = next((sign for sign in signs if sign.kind is ActivityKind.COMMIT), None)
    if heartbeat.event and heartbeat.time:
        signs.insert(
            0,
            Activity(Role.EXECUTOR, ActivityKind.HEARTBEAT, heartbeat.time, "heartbeat", heartbeat.event.ref),
        )
    latest = max(
        (sign for sign in signs if sign.time <= now + CLOCK_SKEW), key=lambda s: s.time, default=None
    )
    silence = now - latest.time if latest else timedelta.max
    return Liveness(
        heartbeat=heartbeat,
        latest=latest,
        last_commit=last_commit,
        quiet=not heartbeat.fresh and silence >= QUIET_AFTER,
        dormant=not heartbeat.fresh and silence >= DORMANT_AFTER,
        without_progress=_without_progress(analysis, last_commit, heartbeat),
    )


def _by_an_agent(name: str, written: datetime, analysis: Analysis) -> Activity | None:
    """A person's message or release must not make a dead run look alive."""
    files, beat = analysis.files, analysis.last_heartbeat
    changed = Activity(Role.EXECUTOR, ActivityKind.WRITE, written, f"{name} changed", files.ref(name))
    if name == CHAT and not files.tasks.finished:
        records = ((said.writer, said.time, said.ref) for said in reversed(files.chat.messages))
    elif name == SIGNALS and (events := files.signals.events):
        if beat and (beat.ref.line or 0) > (events[-1].ref.line or 0):
            return changed
        records = ((event.sender, event.time, event.ref) for event in reversed(events))
    else:
        return changed
    last = next(records, None)
    if not last or role(last[0]) != "human":
        return changed
    claims = (
        replace(changed, time=time, ref=ref) for by, time, ref in records if time and role(by) != "human"
    )
    return next((claim for claim in claims if claim.time <= written), None)


def _without_progress(
    analysis: Analysis, last_commit: Activity | None, heartbeat: Heartbeat
) -> timedelta | None:
    first = analysis.same_step_since
    if not (heartbeat.fresh and heartbeat.time and first and first.time):
        return None
    since = max(first.time, last_commit.time) if last_commit else first.time
    return heartbeat.time - since if heartbeat.time - since >= NO_PROGRESS_AFTER else None
