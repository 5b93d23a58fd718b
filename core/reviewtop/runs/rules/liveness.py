"""How a run stands against the clock."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from reviewtop.model.agents import FUTILE_EXITS, Role
from reviewtop.model.commits import Commit
from reviewtop.model.settings import AT_REST_AFTER, QUIET_AFTER
from reviewtop.model.sleeps import Sleeps
from reviewtop.model.times import DAY, EARLIEST, MINUTE
from reviewtop.runs.case import Case, Liveness, Standing
from reviewtop.runs.evidence import Activity, ActivityKind, Evidence
from reviewtop.runs.rules.pace import current_task, quiet_limit, tick_gaps
from reviewtop.runs.tasks import role

# Clocks differ by this much without anybody lying.
CLOCK_SKEW = MINUTE
# A sign dated ahead has happened all the same. Believing it puts an alarm off by as much, hence a limit.
FAST_CLOCK = 15 * MINUTE
# Among signs of one moment, the most telling first.
_TELLING = (ActivityKind.RECORD, ActivityKind.HEARTBEAT, ActivityKind.COMMIT, ActivityKind.WRITE)

AnyCase = TypeVar("AnyCase", bound=Case)


def make_case(kind: type[AnyCase], evidence: Evidence, standing: Standing, now: datetime) -> AnyCase:
    return kind(
        evidence, standing, _liveness(evidence, standing, now), current_task(evidence, standing.named), now
    )


def writes(evidence: Evidence) -> Iterator[tuple[str, Activity]]:
    """Each file's last change, by its role, as if the executor had made it."""
    files = evidence.files
    for name, time in sorted(
        evidence.written.items(), key=lambda pair: (pair[0] != files.location.ticks, pair[0])
    ):
        ref = files.ref(name)
        yield name, Activity(Role.EXECUTOR, ActivityKind.WRITE, time, f"{ref.label} changed", ref)


def commit_activity(commit: Commit) -> Activity:
    by = Role.REVIEWER if role(commit.author) == "reviewer" else Role.EXECUTOR
    return Activity(by, ActivityKind.COMMIT, commit.time, f"commit {commit.sha[:7]}")


def _own_signs(evidence: Evidence, standing: Standing) -> list[Activity]:
    """Those that are tied to the run."""
    records = [
        Activity(agent.role, ActivityKind.RECORD, agent.last_event, f"{agent.title} record")
        for agent in evidence.agents
        if agent.role and agent.last_event
    ]
    signs = [*records, *evidence.activity, *standing.signs]
    # A pointer that was left on an abandoned or finished run must not lend it later work on the same files.
    if evidence.facts.complete and not standing.executing:
        return signs
    reach = AT_REST_AFTER if evidence.facts.complete else evidence.settings.dormant_after
    return signs + list(_following(signs, evidence.task_commits, reach))


def _following(
    signs: Iterable[Activity], commits: Sequence[Activity], reach: timedelta
) -> Iterator[Activity]:
    """The commits that each came within `reach` of a sign, or of another such commit."""
    last, candidates = EARLIEST, set(commits)
    for sign in sorted((*signs, *commits), key=lambda sign: sign.time):
        if sign in candidates:
            if sign.time - last >= reach:
                continue
            yield sign
        last = sign.time


def _newest_first(signs: Iterable[Activity]) -> list[Activity]:
    return sorted(signs, key=lambda sign: (sign.time, -_TELLING.index(sign.kind)), reverse=True)


def _liveness(evidence: Evidence, standing: Standing, now: datetime) -> Liveness:
    gaps, every_own = tick_gaps(evidence.ticks), _own_signs(evidence, standing)
    limit = quiet_limit(gaps)
    work = _newest_first(sign for sign in every_own if sign.role is Role.EXECUTOR)
    # Anybody may have made the other commits, so they keep a run alive, and bring no stopped one back.
    is_over = evidence.facts.complete and not standing.executing
    others = () if is_over else _following(work, evidence.other_commits, 2 * limit)
    every_sign = _newest_first((*every_own, *others))
    signs = [sign for sign in every_sign if sign.time <= now + FAST_CLOCK]
    latest = next(iter(signs), None)
    executor, reviewer = (next((sign for sign in signs if sign.role is by), None) for by in Role)
    commits = (sign for sign in signs if sign.kind is ActivityKind.COMMIT and sign.role is Role.EXECUTOR)
    last_commit = next(commits, None)

    ticked_at = (
        evidence.ticks[-1].time if evidence.ticks else evidence.written.get(evidence.files.location.ticks)
    )
    moves = last_commit.time if last_commit else None, standing.stepped_at, ticked_at
    progressed_at = max(filter(None, moves), default=None)
    stirrings = (*standing.stirrings, *_futile_exits(evidence, progressed_at))
    stirred_at = max((time for time in stirrings if time > now - limit), default=None)

    rested = now - min(latest.time, now) if latest else None
    silence = _excused(evidence).awake(min(executor.time, now), now) if executor else None
    # No clock or time zone is out by more than a day. A heartbeat from the future has a finding of its own.
    ahead = next((sign for sign in every_sign if now + FAST_CLOCK < sign.time <= now + DAY), None)
    ahead = None if ahead and ahead.kind is ActivityKind.HEARTBEAT else ahead
    finished = _is_finished(evidence, standing, silence is None or silence >= limit)
    is_wanted = standing.reopened_at and now - standing.reopened_at < evidence.settings.dormant_after
    return Liveness(
        latest=latest,
        executor=executor,
        reviewer=reviewer,
        last_work=next((sign for sign in work if sign.time <= now + FAST_CLOCK), None),
        last_commit=last_commit,
        upcoming=tuple(sign.time for sign in every_sign if sign.time > now),
        ahead=ahead,
        progressed_at=progressed_at,
        gaps=tuple(gaps),
        quiet_limit=limit,
        silence=silence,
        quiet=rested is None or rested >= QUIET_AFTER,
        at_rest=rested is None or rested >= AT_REST_AFTER,
        dormant=rested is not None and rested >= evidence.settings.dormant_after and not is_wanted,
        finished=finished,
        live=evidence.place.in_hand and standing.executing and not finished,
        spinning=stirred_at - progressed_at if stirred_at and progressed_at else None,
    )


def _futile_exits(evidence: Evidence, progressed_at: datetime | None) -> Sequence[datetime]:
    """A shell loop that starts one headless session after another moves no counter in the run's files."""
    agent = evidence.agent(Role.EXECUTOR)
    exits = [time for time in (agent.earlier_exits if agent else ()) if time > (progressed_at or EARLIEST)]
    return exits if len(exits) >= FUTILE_EXITS else ()


def _excused(evidence: Evidence) -> Sleeps:
    """When the executor had reason to be silent: the machine slept, or it had asked to be woken."""
    agent, sleeps = evidence.agent(Role.EXECUTOR), evidence.sleeps
    return (
        sleeps.including(agent.since, agent.wakes_at) if agent and agent.since and agent.wakes_at else sleeps
    )


def _is_finished(evidence: Evidence, standing: Standing, past_the_limit: bool) -> bool:
    facts, place = evidence.facts, evidence.place
    if place.is_epic and not place.waits_for:
        return True
    if not facts.complete or standing.contradicted:
        return False
    if not standing.executing:
        return True
    return facts.tasks.finished and past_the_limit and not (standing.outlook and standing.outlook.continues)
