"""Contradictions and stuck signs in a spec run, each with its evidence and its fix."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.text import plural, some
from reviewtop.model.times import rough_span
from reviewtop.model.verdict import Finding, Severity
from reviewtop.spec.parse.files import SpecFiles
from reviewtop.spec.parse.names import role
from reviewtop.spec.parse.signals import HEARTBEATS
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.limits import limits
from reviewtop.spec.rules.liveness import CLOCK_SKEW, Liveness

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
HIGH_ATTEMPTS = 3
_MOST_OF_A_KIND = 5
_RELEASE = "Run `reviewtop release`, then resume the run."


def in_the_files(analysis: Analysis) -> Iterator[Finding]:
    files = analysis.files
    yield from files.problems
    yield from _bad_lines(files)
    yield from islice(_unseen_blockers(analysis), _MOST_OF_A_KIND)
    yield from _reviews(analysis)
    if not files.tasks.finished:
        yield from _loop_gate(analysis)
        yield from _pointer(files)
        yield from _stuck_signs(files)


def in_the_heartbeat(analysis: Analysis, life: Liveness, now: datetime) -> Iterator[Finding]:
    heartbeat, beat = life.heartbeat, life.heartbeat.event
    if analysis.files.tasks.finished and not heartbeat.fresh:
        return
    ignored = next((e for e in reversed(analysis.files.signals.events) if e.name in HEARTBEATS), None)
    if ignored and (not beat or (ignored.ref.line or 0) > (beat.ref.line or 0)):
        message = f"The gate ignores the {ignored.name} at {ignored.ref.label}, which is off format."
        fix = 'Have the executor send "type":"control" with "signal":"ALIVE" or "STILL".'
        yield Finding("heartbeat_off_format", WARNING, message, fix, ignored.ref)
    if not beat:
        return
    if beat.time is None:
        message = (
            f"The last heartbeat's timestamp is unusable ({beat.timestamp or 'none'}), so it is not fresh."
        )
        fix = "Have the executor write `timestamp` in UTC ISO 8601, such as 2026-01-31T09:00:00Z."
        yield Finding("heartbeat_bad_timestamp", WARNING, message, fix, beat.ref)
    elif beat.time > now + CLOCK_SKEW:
        message = f"The last heartbeat is dated {rough_span(beat.time - now)} ahead, so it proves nothing."
        fix = "Check on the executor, and have it take its timestamps from `date -u`."
        yield Finding("heartbeat_in_future", WARNING, message, fix, beat.ref)
    if role(beat.sender) != "executor":
        message = f"The last heartbeat is from {beat.sender or 'an unnamed sender'}, not the executor."
        fix = "Check on the executor; only it should send ALIVE or STILL."
        yield Finding(
            "heartbeat_not_from_executor", WARNING if heartbeat.fresh else NOTE, message, fix, beat.ref
        )
    if life.without_progress and not analysis.files.tasks.finished:
        message = (
            f"Heartbeats have shown no new step, task or commit for {rough_span(life.without_progress)}."
        )
        fix = "Look at the executor's session: it may be going in circles."
        yield Finding("alive_without_progress", WARNING, message, fix, beat.ref)
    commit = life.last_commit
    if heartbeat.state == "stale" and commit and -CLOCK_SKEW <= now - commit.time < QUIET_AFTER:
        message = f"The heartbeat is stale, yet {commit.what} was made {rough_span(now - commit.time)} ago."
        fix = "The executor may be working without heartbeats; remind it before rounds add up."
        yield Finding("commit_without_heartbeat", NOTE, message, fix, beat.ref)


def _bad_lines(files: SpecFiles) -> Iterator[Finding]:
    bad_lines = files.signals.bad_lines
    for position, bad in enumerate(bad_lines[:_MOST_OF_A_KIND], 1):
        message = f"{bad.ref.label} {bad.fault}, and was skipped."
        if bad is files.signals.syntax_error:
            message += " The harness reads no further."
        if position == _MOST_OF_A_KIND < len(bad_lines):
            message += f" So were {len(bad_lines) - position:,} more."
        yield Finding(bad.code, WARNING, message, "Repair the line, or start it with #.", bad.ref)


def _loop_gate(analysis: Analysis) -> Iterator[Finding]:
    gate = analysis.loop_gate
    if starter := next((marker for marker in gate.markers if marker.from_starter), None):
        message = f"The starter file's sample {starter.ref.excerpt} is no real hold, yet it stops the loop."
        yield Finding("starter_marker_stops_loop", ERROR, message, _RELEASE, starter.ref)
    if others := [marker for marker in gate.markers if not marker.from_starter]:
        message = f"{plural(len(others), 'lone marker')} in chat.md will stop the loop until edited out."
        yield Finding("chat_marker_stops_loop", ERROR, message, _RELEASE, others[0].ref)
    still_open = {event.ref.line for hold in analysis.holds if not hold.closed_by for event in hold.events}
    if stale := [event for event in gate.counted if event.ref.line not in still_open]:
        message = f"The {stale[0].name} at {stale[0].ref.label} was resolved, but the harness still counts it"
        message += f", and {len(stale) - 1:,} more." if len(stale) > 1 else "."
        yield Finding("resolved_but_still_counted", ERROR, message, _RELEASE, stale[0].ref)


def _unseen_blockers(analysis: Analysis) -> Iterator[Finding]:
    counted = {event.ref.line for event in analysis.loop_gate.counted}
    fix = "Stop the run with `reviewtop hold`, or `reviewtop release` if this is settled."
    for hold in analysis.holds:
        if not hold.closed_by and not any(event.ref.line in counted for event in hold.events):
            event = hold.events[-1]
            if event.counted:
                why = "it comes after a bad line"
            elif event.status != "active":
                why = f"its status is {event.status or 'missing'}, not active"
            else:
                why = "its name or status is not spelled as the harness expects"
            where = f" on {hold.task}" if hold.task else ""
            message = f"The loop does not see the {hold.name}{where}: {why}."
            yield Finding("blocker_unseen_by_loop", ERROR, message, fix, event.ref)
    for blocker in analysis.blockers:
        in_chat = blocker.source == "chat" and blocker.signal in ("HOLD", "DEADLOCK")
        if in_chat and not any(blocker.ref.includes(marker.ref) for marker in analysis.loop_gate.markers):
            message = f"The loop does not see the {blocker.label}: it is only in chat, and seems unreleased."
            severity = ERROR if blocker.signal == "DEADLOCK" else WARNING
            yield Finding("blocker_unseen_by_loop", severity, message, fix, blocker.ref)
    unsettled = {issue.task_id for issue in analysis.convergence.issues}
    for blocker in analysis.left_in_chat:
        if blocker.signal == "DEADLOCK" and blocker.task in unsettled:
            message = f"The run finished past the {blocker.label} in chat, and that task never passed."
            fix = "Decide it before merging; `reviewtop release` then clears this."
            yield Finding("blocker_unseen_by_loop", ERROR, message, fix, blocker.ref)


def _pointer(files: SpecFiles) -> Iterator[Finding]:
    state, tasks, first_open = files.state, files.tasks, files.tasks.first_open
    if (
        not state
        or state.phase not in ("execution", "implement")
        or state.task_index is None
        or not first_open
    ):
        return
    pointed = tasks.pointed_at(state.task_index)
    total = state.total_tasks
    miscount = (
        f"totalTasks is {total}, but tasks.md has {tasks.total}." if total not in (None, tasks.total) else ""
    )
    if pointed is first_open:
        if miscount:
            fix = f"Set totalTasks to {tasks.total} while the run is paused."
            yield Finding("task_pointer_drift", NOTE, miscount, fix, state.ref("totalTasks"))
        return
    target = (
        f"{'checked task' if pointed.done else 'task'} {pointed.id or pointed.title}"
        if pointed
        else "no task"
    )
    due = first_open.id or first_open.title
    message = f"taskIndex {state.task_index} points at {target}; the first open one is {due}."
    # For a moment after each tick, the pointer is rightly one behind.
    just_behind = tasks.pointed_at(state.task_index + 1) is first_open
    fix = "If the run stalls or skips work, pause it and set taskIndex to the first open task."
    severity = NOTE if just_behind else WARNING
    yield Finding(
        "task_pointer_drift", severity, f"{message} {miscount}".strip(), fix, state.ref("taskIndex")
    )


def _reviews(analysis: Analysis) -> Iterator[Finding]:
    files, convergence = analysis.files, analysis.convergence
    failed = [h for h in convergence.issues if h.task and h.task.done and h.reviews[-1].status == "FAIL"]
    if failed:
        message = f"Checked, though the last review is FAIL: {some([h.task_id for h in failed])}."
        fix = "Ask the reviewer to look again, or to uncheck the task."
        yield Finding("checked_but_failed", WARNING, message, fix, failed[0].reviews[-1].ref)
    if not files.reviews and not any(role(message.writer) == "reviewer" for message in files.chat.messages):
        return
    reviewed = {h.task_id for h in convergence.histories.values() if h.reviews[-1].status != "PENDING"}
    if unreviewed := [
        task for task in files.tasks.tasks if task.done and task.id and task.id not in reviewed
    ]:
        listed = some([task.id for task in unreviewed])
        message = f"{plural(len(unreviewed), 'checked task')} with no verdict in task_review.md: {listed}."
        fix = "Check that the reviewer is still running, or ask it to catch up."
        yield Finding("unreviewed_tasks", NOTE, message, fix, unreviewed[0].ref)


def _stuck_signs(files: SpecFiles) -> Iterator[Finding]:
    if not (state := files.state):
        return
    if state.breaker_open:
        message = f"The circuit breaker is open: {state.breaker_reason or 'no reason given'}."
        fix = "Remove the cause, set circuitBreaker.state to closed, and resume the run."
        yield Finding("breaker_open", ERROR, message, fix, state.ref("circuitBreaker"))
    for limit in limits(state, files.tasks):
        fix = f"See what keeps failing; raise {limit.setting} only if the run is getting somewhere."
        if limit.reached:
            yield Finding("limit_reached", ERROR, f"A limit is reached: {limit.label}.", fix, limit.ref)
        elif limit.near:
            yield Finding("limit_near", WARNING, f"A limit is near: {limit.label}.", fix, limit.ref)
        if limit.counter == "attempts" and limit.used >= HIGH_ATTEMPTS:
            message = f"Task {limit.task} is on attempt {limit.used}, counting the times it was unchecked."
            fix = "Read the reviewer's fix hint: the task or its Verify command may be wrong."
            yield Finding("attempts_high", WARNING, message, fix, limit.ref)
