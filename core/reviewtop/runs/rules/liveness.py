"""How a run stands against the clock."""

from datetime import datetime, timedelta

from msgspec import Struct

from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import TASKS, SpecFiles
from reviewtop.formats.ralph.rules.activity import signs_of_life
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat, judge
from reviewtop.formats.ralph.rules.standing import Standing
from reviewtop.model.agents import Role
from reviewtop.model.settings import AT_REST_AFTER, QUIET_AFTER
from reviewtop.model.times import MINUTE
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence

# Clocks differ by this much without anybody lying.
CLOCK_SKEW = MINUTE


class Liveness(Struct, frozen=True):
    heartbeat: Heartbeat
    latest: Activity | None  # of either role
    executor: Activity | None
    reviewer: Activity | None
    last_commit: Activity | None
    progressed_at: datetime | None  # the last tick, commit or new heartbeat step
    silence: timedelta | None  # the executor's
    quiet: bool  # nobody has been active lately
    at_rest: bool
    dormant: bool
    finished: bool
    live: bool  # the project's live run, and executing
    spinning: timedelta | None  # how long heartbeats or counters have moved without progress


def liveness(analysis: Analysis, evidence: Evidence, standing: Standing, now: datetime) -> Liveness:
    heartbeat = judge(analysis.last_heartbeat, now, analysis.settings)
    signs = [sign for sign in signs_of_life(evidence, analysis) if sign.time <= now + CLOCK_SKEW]
    latest = next(iter(signs), None)
    executor, reviewer = (next((sign for sign in signs if sign.role is by), None) for by in Role)
    commits = (sign for sign in signs if sign.kind is ActivityKind.COMMIT and sign.role is Role.EXECUTOR)
    last_commit = next(commits, None)
    step = analysis.same_step_since
    moves = [
        last_commit and last_commit.time,
        step and step.time,
        *(tick.time for tick in evidence.ticks[-1:]),
    ]
    if not evidence.ticks:
        moves.append(evidence.written.get(TASKS))
    progressed_at = max((time for time in moves if isinstance(time, datetime)), default=None)
    rested = now - latest.time if latest else None
    silence = now - executor.time if executor else None
    finished = _is_finished(evidence, standing, silence)
    return Liveness(
        heartbeat=heartbeat,
        latest=latest,
        executor=executor,
        reviewer=reviewer,
        last_commit=last_commit,
        progressed_at=progressed_at,
        silence=silence,
        quiet=rested is None or rested >= QUIET_AFTER,
        at_rest=rested is None or rested >= AT_REST_AFTER,
        dormant=rested is not None and rested >= analysis.settings.dormant_after,
        finished=finished,
        live=evidence.place.in_hand and standing.executing and not finished,
        spinning=_spinning(analysis, evidence, progressed_at, now - standing.quiet_limit),
    )


def counts_disagree(files: SpecFiles) -> bool:
    state = files.state
    if not (state and state.executing and files.tasks.finished):
        return False
    return (state.total_tasks or 0) > max(files.tasks.total, state.task_index or 0)


def _is_finished(evidence: Evidence, standing: Standing, silence: timedelta | None) -> bool:
    files, place = evidence.files, evidence.place
    if place.is_epic and not place.waits_for:
        return True
    if not files.complete or counts_disagree(files):
        return False
    if not standing.executing:
        return True
    past_the_limit = silence is None or silence >= standing.quiet_limit
    return files.tasks.finished and past_the_limit and not standing.outlook.continues


def _spinning(
    analysis: Analysis, evidence: Evidence, progressed_at: datetime | None, lately: datetime
) -> timedelta | None:
    state, beat = evidence.files.state, analysis.last_own_heartbeat
    moved = [beat.time] if beat else []
    # Starting or resuming a run writes its state too, with the counters at 1.
    if state and max(state.global_iteration, state.task_iteration) > 1:
        moved.append(evidence.written.get(evidence.files.state_name))
    last = max((time for time in moved if time and time > lately), default=None)
    return last - progressed_at if last and progressed_at else None
