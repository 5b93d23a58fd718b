"""Contradictions and stuck signs in a spec run, each with its evidence and its fix."""

from collections.abc import Iterator
from itertools import islice

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import TASKS, SpecFiles
from reviewtop.formats.ralph.parse.signals import HEARTBEATS
from reviewtop.formats.ralph.rules.lost_hold import lost_hold_findings
from reviewtop.formats.ralph.rules.review_findings import in_the_reviews
from reviewtop.formats.ralph.rules.state_findings import active_prototypes, in_the_state
from reviewtop.model.settings import NO_PROGRESS_AFTER, QUIET_AFTER
from reviewtop.model.text import plural
from reviewtop.model.times import rough_span
from reviewtop.model.verdict import Finding, Ref, Severity
from reviewtop.runs.rules.agents import is_really_working
from reviewtop.runs.rules.liveness import CLOCK_SKEW
from reviewtop.runs.tasks import role

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
_MOST_OF_A_KIND = 5


def in_the_run(case: RalphCase) -> Iterator[Finding]:
    files = case.files
    yield from _bad_lines(files)
    yield from _task_layout(files)
    yield from islice(_unseen_blockers(case), _MOST_OF_A_KIND)
    yield from lost_hold_findings(case)
    yield from in_the_reviews(case)
    yield from _heartbeat(case)
    yield from active_prototypes(case)
    if not files.complete:
        yield from _loop_gate(case) if case.harness.may_read_signals else ()
        yield from in_the_state(case)
        for blocker in [b for b in case.standing.ignored if role(b.sender) != "human"][:1]:
            message = f"The {blocker.label} was ignored: tasks were ticked after it."
            fix = (
                f"If it no longer matters, release it ({case.how.to_release()}); "
                "otherwise stop the executor in its session."
            )
            yield Finding("blocker_ignored", WARNING, message, fix, blocker.ref)


def _task_layout(files: SpecFiles) -> Iterator[Finding]:
    if files.tasks.unrecognised:
        message = f"{TASKS} has text, but no task that reviewtop or the harness can count."
        fix = "Write each task as `- [ ] 1.1 Title`."
        yield Finding("tasks_not_recognised", WARNING, message, fix, files.ref(TASKS))
    if refs := files.tasks.open_subtasks:
        message = (
            f"{plural(len(refs), 'numbered sub-item')} under a checked task "
            f"{'is' if len(refs) == 1 else 'are'} still open."
        )
        fix = (
            f"Check or remove them, from {refs[0].label} on: "
            "smart-ralph's loop goes on while any box is open."
        )
        yield Finding("open_subtasks", WARNING, message, fix, refs[0])
    if refs := files.tasks.uncounted:
        ref, missed = files.tasks.missed_task or refs[0], files.tasks.missed_task
        more = f", nor {'is' if len(refs) == 2 else 'are'} {len(refs) - 1:,} more" if len(refs) > 1 else ""
        message = f"The open box at {ref.label} is not counted as a task{more}."
        fix = "If it is work left, write it as `- [ ] 1.1 Title` at the margin; otherwise check it."
        yield Finding("box_not_counted", WARNING if missed else NOTE, message, fix, ref)


def _heartbeat(case: RalphCase) -> Iterator[Finding]:
    facts, life, now = case.facts, case.life, case.now
    heartbeat, beat = case.heartbeat, case.heartbeat.event
    if facts.files.complete and not heartbeat.fresh:
        return
    ignored = next((e for e in reversed(facts.files.signals.events) if e.name in HEARTBEATS), None)
    if ignored and (not beat or (ignored.ref.line or 0) > (beat.ref.line or 0)):
        message = f"The reviewer ignores the {ignored.name} at {ignored.ref.label}, which is off format."
        fix = 'Have the executor send "type":"control" with "signal":"ALIVE" or "STILL".'
        yield Finding("heartbeat_off_format", WARNING, message, fix, ignored.ref)
    issue = facts.convergence.issue
    if issue and not heartbeat.fresh and case.harness.may_read_signals and is_really_working(case):
        message = f"With no heartbeat, task {issue.task_id} risks a false DEADLOCK."
        fix = "Start reviewtop with --beat to send them while the executor works."
        yield Finding("false_deadlock_risk", WARNING, message, fix, issue.verdict.ref)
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
    if (
        heartbeat.fresh
        and life.spinning
        and life.spinning >= NO_PROGRESS_AFTER
        and not beat.on_behalf
        and not facts.files.complete
    ):
        message = f"Heartbeats have shown no new step, task or commit for {rough_span(life.spinning)}."
        fix = "Look at the executor's session: it may be going in circles."
        yield Finding("alive_without_progress", WARNING, message, fix, beat.ref)
    commit = life.last_commit
    if heartbeat.state == "stale" and commit and -CLOCK_SKEW <= now - commit.time < QUIET_AFTER:
        message = f"The heartbeat is stale, yet {commit.what} was made {rough_span(now - commit.time)} ago."
        fix = f"Remind the executor to send heartbeats ({case.how.to_say()}), or start reviewtop with --beat."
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


def _loop_gate(case: RalphCase) -> Iterator[Finding]:
    facts, standing = case.facts, case.standing.gate
    gate, release = facts.loop_gate, f"Release it ({case.how.to_release()})"

    def finding(code: str, message: str, ref: Ref, stands: bool) -> Finding:
        if stands:
            return Finding(code, ERROR, message, f"{release}, then resume the run.", ref)
        message += " So far the run has gone on past it."
        return Finding(code, WARNING, message, f"{release}, or the loop stops at its next pause.", ref)

    if starter := next((marker for marker in gate.markers if marker.from_starter), None):
        message = f"The template's example {starter.ref.excerpt} is no real hold, yet it stops the loop."
        yield finding("starter_marker_stops_loop", message, starter.ref, starter in standing.markers)
    if others := [marker for marker in gate.markers if not marker.from_starter]:
        message = f"The loop stops for {plural(len(others), 'line')} like {others[0].ref.excerpt} in chat.md."
        stands = any(not marker.from_starter for marker in standing.markers)
        yield finding("chat_marker_stops_loop", message, others[0].ref, stands)
    still_open = {event.ref.line for hold in facts.holds if not hold.closed_by for event in hold.events}
    if stale := [event for event in gate.counted if event.ref.line not in still_open]:
        message = f"The {stale[0].name} at {stale[0].ref.label} was resolved, but the harness still counts it"
        message += f", and {len(stale) - 1:,} more." if len(stale) > 1 else "."
        yield finding("resolved_but_still_counted", message, stale[0].ref, stale[-1] in standing.counted)


def _unseen_blockers(case: RalphCase) -> Iterator[Finding]:
    facts, harness, release = case.facts, case.harness, case.how.to_release()
    counted = {event.ref.line for event in facts.loop_gate.counted if harness.may_read_signals}
    fix = f"If it is settled, release it ({release})."
    if not (case.gate_stops_loop or case.life.finished):
        fix += f" If not, hold the run ({case.how.to_hold()})."
    for hold in facts.holds:
        if not hold.closed_by and not any(event.ref.line in counted for event in hold.events):
            event = hold.events[-1]
            if not harness.may_read_signals:
                why = "its harness does not read the signal log"
            elif event.counted:
                why = "it comes after a bad line"
            elif event.status != "active":
                why = f"its status is {event.status or 'missing'}, not active"
            else:
                why = "its name or status is not spelled as the harness expects"
            where = f" on {hold.task}" if hold.task else ""
            message = f"The loop does not see the {hold.name}{where}: {why}."
            yield Finding("blocker_unseen_by_loop", ERROR, message, fix, event.ref)
    for blocker in case.blockers:
        in_chat = blocker.source == "chat" and blocker.signal in ("HOLD", "DEADLOCK")
        if in_chat and not any(blocker.ref.includes(marker.ref) for marker in facts.loop_gate.markers):
            message = f"The loop does not see the {blocker.label}: it is only in chat, and seems unreleased."
            severity = ERROR if blocker.signal == "DEADLOCK" else WARNING
            yield Finding("blocker_unseen_by_loop", severity, message, fix, blocker.ref)
    unsettled = {issue.task_id for issue in facts.convergence.issues}
    for blocker in facts.leftovers:
        if blocker.signal == "DEADLOCK" and blocker.task in unsettled:
            message = f"The run finished past the {blocker.label} in chat, and that task never passed."
            fix = f"Decide it before merging, then release it ({release})."
            yield Finding("blocker_unseen_by_loop", ERROR, message, fix, blocker.ref)
