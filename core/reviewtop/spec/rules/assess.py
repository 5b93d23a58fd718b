"""Decides how much attention a spec run needs, and says why."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.text import one_line
from reviewtop.model.times import MINUTE, next_change, rough_span
from reviewtop.model.verdict import NOTHING_TO_DO, Attention, Finding, Verdict, ranked
from reviewtop.spec.parse.files import TASKS, SpecFiles, Surroundings
from reviewtop.spec.rules import findings
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.liveness import Liveness, liveness
from reviewtop.spec.rules.reasoning import run_steps

_CHECK_EXECUTOR = "Check that the executor's session is still running."
_STATE_FIXES = {
    "APPROVAL": "Read what the phase produced, then approve it in the executor's session.",
    "INPUT": "Answer the question in the executor's session.",
    "BREAKER": "Remove the cause, close the breaker in the state file, and resume the run.",
    "LIMIT": "See what keeps failing, then raise the limit or change the task, and resume the run.",
}


class SpecRun(Struct, frozen=True):
    id: str
    name: str
    analysis: Analysis
    around: Surroundings
    life: Liveness
    verdict: Verdict
    findings: tuple[Finding, ...]
    valid_until: datetime  # the first moment at which time alone could change any of this

    @property
    def files(self) -> SpecFiles:
        return self.analysis.files

    @property
    def path(self) -> Path:
        return self.analysis.files.folder

    @property
    def project(self) -> Path:
        return self.around.project

    @property
    def active_at(self) -> datetime | None:
        return self.life.latest.time if self.life.latest else None


class _Ruling(NamedTuple):
    attention: Attention
    cause: str
    topic: str  # of the deciding step
    headline: str
    next_step: str


_NOT_RECORDED = _Ruling(
    Attention.UNKNOWN,
    "not_recorded",
    "tasks",
    "Its tasks were not recorded at this time",
    "Try a later moment.",
)


def assess_spec(analysis: Analysis, around: Surroundings, now: datetime) -> SpecRun:
    life = liveness(analysis, around, now)
    ruling = next(_rulings(analysis, around, life, now))
    steps = run_steps(analysis, life, now)
    steps[ruling.topic] = replace(steps[ruling.topic], deciding=True)
    verdict = Verdict(
        attention=ruling.attention,
        cause=ruling.cause,
        headline=ruling.headline,
        next_step=ruling.next_step,
        steps=tuple(steps.values()),
        would_change=tuple(_would_change(analysis, life)),
        not_known=tuple(_not_known(analysis, life)),
    )
    found = [*findings.in_the_files(analysis), *findings.in_the_heartbeat(analysis, life, around, now)]
    anchors = [life.heartbeat.time, *(blocker.since for blocker in analysis.blockers[:1])]
    anchors += [sign.time for sign in (life.latest, around.last_commit) if sign]
    anchors += (
        [life.heartbeat.time + analysis.policy.stale_after]
        if life.heartbeat.fresh and life.heartbeat.time
        else []
    )
    anchors += [change.time for change in around.changes if change.time > now]
    folder = analysis.files.folder
    return SpecRun(
        id=str(folder),
        name=one_line(folder.name),
        analysis=analysis,
        around=around,
        life=life,
        verdict=verdict,
        findings=() if ruling.cause == "frozen_copy" else ranked(found),
        valid_until=next_change(now, anchors, finest=MINUTE),
    )


def _rulings(analysis: Analysis, around: Surroundings, life: Liveness, now: datetime) -> Iterator[_Ruling]:
    """Each rule that applies, in order of precedence."""
    files, tasks = analysis.files, analysis.files.tasks
    if around.moved_to and life.quiet and not tasks.finished:
        headline = f"Seems a frozen copy: the run went on in {one_line(around.moved_to.name)}"
        yield _Ruling(Attention.IDLE, "frozen_copy", "activity", headline, "Follow the run in that worktree.")
    for blocker in analysis.blockers:
        if blocker.source == "signals":
            yield _blocked(blocker, "open_signal", "signals", now)
    if TASKS in files.unreadable:
        problem = next(p for p in files.problems if p.ref and p.ref.file.endswith(TASKS))
        yield _Ruling(Attention.UNKNOWN, "unreadable", "tasks", problem.message.rstrip("."), problem.fix)
    if tasks.finished:
        failed = [h for h in analysis.convergence.issues if h.reviews[-1].status == "FAIL"]
        advice = (
            f"The FAIL on {failed[0].task_id} still stands: read it before merging."
            if failed
            else NOTHING_TO_DO
        )
        yield _Ruling(
            Attention.DONE, "all_tasks_checked", "tasks", f"All {tasks.total} tasks checked", advice
        )
    if TASKS in files.not_recorded and life.dormant:
        yield _NOT_RECORDED  # it has most likely finished, and left its holds behind
    for ruling in _needs_you(analysis, life, now):
        caveat = " (unless finished: its tasks were not recorded)" * (TASKS in files.not_recorded)
        yield ruling._replace(headline=ruling.headline + caveat)
    if not life.dormant:
        yield from _at_risk(analysis, life, now)
    yield _calm(analysis, life, now)


def _blocked(blocker: Blocker, cause: str, topic: str, now: datetime) -> _Ruling:
    lasted = f" for {rough_span(now - blocker.since)}" if blocker.since and blocker.since <= now else ""
    where = " in chat (inferred)" if blocker.source == "chat" else ""
    headline = f"{blocker.label}{where}{lasted}: {one_line(blocker.reason, 120) or 'no reason given'}"
    next_step = f"Settle it with {blocker.sender or 'the agents'}, then release it and resume the run."
    if blocker.signal == "DEADLOCK":
        next_step = "Decide the matter, then release the DEADLOCK and resume the run."
    return _Ruling(Attention.NEEDS_YOU, cause, topic, headline, next_step)


def _needs_you(analysis: Analysis, life: Liveness, now: datetime) -> Iterator[_Ruling]:
    for blocker in analysis.blockers:
        if blocker.source == "state":
            headline = blocker.reason[0].upper() + blocker.reason[1:]
            cause = f"state_{blocker.signal.lower()}"
            yield _Ruling(Attention.NEEDS_YOU, cause, "blockers", headline, _STATE_FIXES[blocker.signal])
        elif blocker.source == "chat" and blocker.signal == "DEADLOCK":
            yield _blocked(blocker, "chat_deadlock", "blockers", now)
    issue = analysis.convergence.issue
    if issue and issue.rounds >= ROUND_LIMIT and not life.heartbeat.fresh:
        headline = f"DEADLOCK is due: {issue.rounds} rounds on task {issue.task_id} with no fresh heartbeat"
        next_step = f"{_CHECK_EXECUTOR} Applying the gate raises the DEADLOCK."
        yield _Ruling(Attention.NEEDS_YOU, "deadlock_due", "rounds", headline, next_step)
    if analysis.loop_gate.closed and life.quiet:
        headline = f"The loop's gate is closed: {analysis.loop_gate.summary}"
        yield _Ruling(
            Attention.NEEDS_YOU, "loop_gate_closed", "loop", headline, "Release it, then resume the run."
        )


def _at_risk(analysis: Analysis, life: Liveness, now: datetime) -> Iterator[_Ruling]:
    heartbeat, issue = life.heartbeat, analysis.convergence.issue
    rounds = (
        f"round {issue.rounds} of {ROUND_LIMIT} on task {issue.task_id}" if issue and issue.rounds else ""
    )
    if heartbeat.event and not heartbeat.fresh:
        age = heartbeat.age(now)
        headline = (
            "Last heartbeat has no usable time" if age is None else f"Executor silent for {rough_span(age)}"
        )
        words = (analysis.last_from_executor or heartbeat.event).reason
        next_step = _CHECK_EXECUTOR + (f' Its last words: "{one_line(words, 100)}"' if words else "")
        headline += f"; {rounds}" if rounds else ""
        yield _Ruling(Attention.AT_RISK, "heartbeat_stale", "heartbeat", headline, next_step)
    if issue and issue.rounds >= ROUND_LIMIT - 1:
        headline = rounds[0].upper() + rounds[1:]
        headline += "; a fresh heartbeat defers DEADLOCK" if heartbeat.fresh else "; one more means DEADLOCK"
        next_step = "Read the reviewer's fix hint, and see whether the executor is acting on it."
        yield _Ruling(Attention.AT_RISK, "rounds_counted", "rounds", headline, next_step)
    if life.without_progress:
        headline = f"Alive, but no new step, task or commit for {rough_span(life.without_progress)}"
        next_step = "Look at the executor's session: it may be going in circles."
        yield _Ruling(Attention.AT_RISK, "no_progress", "heartbeat", headline, next_step)


def _calm(analysis: Analysis, life: Liveness, now: datetime) -> _Ruling:
    heartbeat, issue, current = life.heartbeat, analysis.convergence.issue, analysis.files.tasks.first_open
    advice = NOTHING_TO_DO
    if analysis.loop_gate.closed:
        advice = f"The loop will stop at its next pause: {analysis.loop_gate.summary}. Release it."
    elif held := next((blocker for blocker in analysis.blockers if blocker.source == "chat"), None):
        advice = f"A {held.label} in chat seems unreleased: see whether it still stands."
    if heartbeat.fresh and heartbeat.event and heartbeat.time:
        when = (
            f"{rough_span(now - heartbeat.time)} ago"
            if heartbeat.time <= now
            else f"dated {rough_span(heartbeat.time - now)} ahead"
        )
        if issue:
            headline = f"Escalation deferred on task {issue.task_id}: heartbeat {when}"
            return _Ruling(Attention.WORKING, "escalation_deferred", "heartbeat", headline, advice)
        headline = f"Heartbeat {when}: {one_line(heartbeat.event.reason, 120)}".rstrip(": ")
        return _Ruling(Attention.WORKING, "heartbeat_fresh", "heartbeat", headline, advice)
    if TASKS in analysis.files.not_recorded:
        return _NOT_RECORDED
    doing = f"task {one_line(current.label, 80)}" if current else "no tasks yet"
    age = now - life.latest.time if life.latest else None
    if age is not None and not life.quiet:
        headline = f"Active {rough_span(age)} ago; {'on ' * bool(current)}{doing}"
        return _Ruling(Attention.WORKING, "recent_activity", "activity", headline, advice)
    headline = f"Quiet{'' if age is None else f' for {rough_span(age)}'}; {'next is ' * bool(current)}{doing}"
    return _Ruling(
        Attention.IDLE, "quiet", "activity", headline, "If it should be running, resume it in its session."
    )


def _would_change(analysis: Analysis, life: Liveness) -> Iterator[str]:
    if any(blocker.source == "signals" for blocker in analysis.blockers):
        yield "A release closes the signal; a fresh heartbeat does not."
    if analysis.files.tasks.finished:
        return
    if life.heartbeat.fresh:
        yield f"{analysis.policy.stale_minutes}m without a heartbeat: failed reviews count as rounds."
    if issue := analysis.convergence.issue:
        if not life.heartbeat.fresh:
            yield f"A new heartbeat: counting pauses at {issue.rounds}."
        yield f"Task {issue.task_id} passed, resolved or released: back to 0."


def _not_known(analysis: Analysis, life: Liveness) -> Iterator[str]:
    if analysis.convergence.issue:
        yield "The reviewer's own count, which it keeps in memory."
    if life.heartbeat.state == "absent" and not analysis.files.tasks.finished:
        yield "Whether the executor is alive: this run sends no heartbeats, which is normal."
