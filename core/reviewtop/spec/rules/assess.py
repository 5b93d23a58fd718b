"""Decides how much attention a spec run needs, and says why."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.text import capitalised, one_line
from reviewtop.model.times import MINUTE, next_change, rough_span
from reviewtop.model.verdict import Attention, Conclusion, decided, ranked
from reviewtop.spec.evidence import Evidence
from reviewtop.spec.parse.files import TASKS
from reviewtop.spec.rules import findings
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.liveness import Liveness, liveness
from reviewtop.spec.rules.reasoning import run_steps
from reviewtop.spec.rules.run import SpecRun

_CHECK_EXECUTOR = "Check that the executor's session is still running."
_STATE_FIXES = {
    "APPROVAL": "Read what the phase produced, then approve it in the executor's session.",
    "INPUT": "Answer the question in the executor's session.",
    "BREAKER": "Remove the cause, close the breaker in the state file, and resume the run.",
    "LIMIT": "See what keeps failing, then raise the limit or change the task, and resume the run.",
}


# The step that decides each cause.
_TOPICS = {
    "signals": ("open_signal",),
    "tasks": ("unreadable", "not_recorded", "all_tasks_checked"),
    "heartbeat": ("heartbeat_stale", "no_progress", "escalation_deferred", "heartbeat_fresh"),
    "rounds": ("deadlock_due", "rounds_counted"),
    "loop": ("loop_gate_closed",),
    "activity": ("frozen_copy", "recent_activity", "quiet"),
}
_NOT_RECORDED = Conclusion(
    Attention.UNKNOWN,
    "not_recorded",
    "Its tasks were not recorded at this time",
    "Try a later moment.",
)


def assess_spec(evidence: Evidence, analysis: Analysis, now: datetime) -> SpecRun:
    life = liveness(analysis, evidence, now)
    conclusion = next(_conclusions(analysis, evidence, life, now))
    steps = run_steps(analysis, life, now)
    topic = next((topic for topic, causes in _TOPICS.items() if conclusion.cause in causes), "blockers")
    not_known = (*_not_known(analysis, life), *evidence.gaps)
    found = [*findings.in_the_files(analysis), *findings.in_the_heartbeat(analysis, life, now)]
    anchors = [life.heartbeat.time, *(blocker.since for blocker in analysis.blockers[:1])]
    anchors += [sign.time for sign in (life.latest, life.last_commit) if sign]
    if life.heartbeat.fresh and life.heartbeat.time:
        anchors.append(life.heartbeat.time + analysis.settings.stale_after)
    anchors += [time for time in evidence.written.values() if time > now]
    folder = evidence.files.folder
    return SpecRun(
        id=str(folder),
        name=one_line(folder.name),
        evidence=evidence,
        analysis=analysis,
        life=life,
        verdict=decided(conclusion, steps[topic], steps.values(), _would_change(analysis, life), not_known),
        findings=() if conclusion.cause == "frozen_copy" else ranked(found),
        valid_until=next_change(now, anchors, finest=MINUTE),
    )


def _conclusions(
    analysis: Analysis, evidence: Evidence, life: Liveness, now: datetime
) -> Iterator[Conclusion]:
    """Each rule that applies, in order of precedence."""
    files, tasks = analysis.files, analysis.files.tasks
    if evidence.moved_to and life.quiet and not tasks.finished:
        headline = f"Seems a frozen copy: the run went on in {one_line(evidence.moved_to.name)}"
        yield Conclusion(Attention.IDLE, "frozen_copy", headline, "Follow the run in that worktree.")
    for blocker in analysis.blockers:
        if blocker.source == "signals":
            yield _blocked(blocker, "open_signal", now)
    if TASKS in files.unreadable:
        problem = next(p for p in files.problems if p.ref and p.ref.file.endswith(TASKS))
        yield Conclusion(Attention.UNKNOWN, "unreadable", problem.message.rstrip("."), problem.fix)
    if tasks.finished:
        failed = [h for h in analysis.convergence.issues if h.reviews[-1].status == "FAIL"]
        advice = f"The FAIL on {failed[0].task_id} still stands: read it before merging." if failed else ""
        yield Conclusion(Attention.DONE, "all_tasks_checked", f"All {tasks.total} tasks checked", advice)
    if TASKS in files.not_recorded and life.dormant:
        yield _NOT_RECORDED  # it has most likely finished, and left its holds behind
    for conclusion in _needs_you(analysis, life, now):
        caveat = " (unless finished: its tasks were not recorded)" if TASKS in files.not_recorded else ""
        yield replace(conclusion, headline=conclusion.headline + caveat)
    if not life.dormant:
        yield from _at_risk(analysis, life, now)
    yield _calm(analysis, life, now)


def _blocked(blocker: Blocker, cause: str, now: datetime) -> Conclusion:
    lasted = f" for {rough_span(now - blocker.since)}" if blocker.since and blocker.since <= now else ""
    where = " in chat (inferred)" if blocker.source == "chat" else ""
    headline = f"{blocker.label}{where}{lasted}: {one_line(blocker.reason, 120) or 'no reason given'}"
    next_step = f"Settle it with {blocker.sender or 'the agents'}, then release it and resume the run."
    if blocker.signal == "DEADLOCK":
        next_step = "Decide the matter, then release the DEADLOCK and resume the run."
    return Conclusion(Attention.NEEDS_YOU, cause, headline, next_step)


def _needs_you(analysis: Analysis, life: Liveness, now: datetime) -> Iterator[Conclusion]:
    for blocker in analysis.blockers:
        if blocker.source == "state":
            headline = capitalised(blocker.reason)
            cause = f"state_{blocker.signal.lower()}"
            yield Conclusion(Attention.NEEDS_YOU, cause, headline, _STATE_FIXES[blocker.signal])
        elif blocker.source == "chat" and blocker.signal == "DEADLOCK":
            yield _blocked(blocker, "chat_deadlock", now)
    issue = analysis.convergence.issue
    if issue and issue.rounds >= ROUND_LIMIT and not life.heartbeat.fresh:
        headline = f"DEADLOCK is due: {issue.rounds} rounds on task {issue.task_id} with no fresh heartbeat"
        next_step = f"{_CHECK_EXECUTOR} Applying the gate raises the DEADLOCK."
        yield Conclusion(Attention.NEEDS_YOU, "deadlock_due", headline, next_step)
    if analysis.loop_gate.closed and life.quiet:
        headline = f"The loop's gate is closed: {analysis.loop_gate.summary}"
        yield Conclusion(
            Attention.NEEDS_YOU, "loop_gate_closed", headline, "Release it, then resume the run."
        )


def _at_risk(analysis: Analysis, life: Liveness, now: datetime) -> Iterator[Conclusion]:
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
        yield Conclusion(Attention.AT_RISK, "heartbeat_stale", headline, next_step)
    if issue and issue.rounds >= ROUND_LIMIT - 1:
        headline = capitalised(rounds)
        headline += "; a fresh heartbeat defers DEADLOCK" if heartbeat.fresh else "; one more means DEADLOCK"
        next_step = "Read the reviewer's fix hint, and see whether the executor is acting on it."
        yield Conclusion(Attention.AT_RISK, "rounds_counted", headline, next_step)
    if life.without_progress:
        headline = f"Alive, but no new step, task or commit for {rough_span(life.without_progress)}"
        next_step = "Look at the executor's session: it may be going in circles."
        yield Conclusion(Attention.AT_RISK, "no_progress", headline, next_step)


def _calm(analysis: Analysis, life: Liveness, now: datetime) -> Conclusion:
    heartbeat, issue, current = life.heartbeat, analysis.convergence.issue, analysis.files.tasks.first_open
    advice = ""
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
            return Conclusion(Attention.WORKING, "escalation_deferred", headline, advice)
        headline = f"Heartbeat {when}: {one_line(heartbeat.event.reason, 120)}".rstrip(": ")
        return Conclusion(Attention.WORKING, "heartbeat_fresh", headline, advice)
    if TASKS in analysis.files.not_recorded:
        return _NOT_RECORDED
    doing = f"task {one_line(current.label, 80)}" if current else "no tasks yet"
    age = now - life.latest.time if life.latest else None
    if age is not None and not life.quiet:
        headline = f"Active {rough_span(age)} ago; {'on ' if current else ''}{doing}"
        return Conclusion(Attention.WORKING, "recent_activity", headline, advice)
    headline = (
        f"Quiet{'' if age is None else f' for {rough_span(age)}'}; {'next is ' if current else ''}{doing}"
    )
    return Conclusion(Attention.IDLE, "quiet", headline, "If it should be running, resume it in its session.")


def _would_change(analysis: Analysis, life: Liveness) -> Iterator[str]:
    if any(blocker.source == "signals" for blocker in analysis.blockers):
        yield "A release closes the signal; a fresh heartbeat does not."
    if analysis.files.tasks.finished:
        return
    if life.heartbeat.fresh:
        yield f"{analysis.settings.stale_minutes}m without a heartbeat: failed reviews count as rounds."
    if issue := analysis.convergence.issue:
        if not life.heartbeat.fresh:
            yield f"A new heartbeat: counting pauses at {issue.rounds}."
        yield f"Task {issue.task_id} passed, resolved or released: back to 0."


def _not_known(analysis: Analysis, life: Liveness) -> Iterator[str]:
    if analysis.convergence.issue:
        yield "The reviewer's own count, which it keeps in memory."
    if life.heartbeat.state == "absent" and not analysis.files.tasks.finished:
        yield "Whether the executor is alive: this run sends no heartbeats, which is normal."
