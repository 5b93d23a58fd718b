"""The rules that decide a spec run's attention, in order of precedence."""

from collections.abc import Iterator

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import SIGNALS, TASKS
from reviewtop.formats.ralph.parse.signals import DEFICIENCY, Signal
from reviewtop.formats.ralph.rules.blockers import Blocker
from reviewtop.formats.ralph.rules.reviewer import ignored_review, ticked_past_the_reviewer
from reviewtop.model.agents import Role
from reviewtop.model.settings import AT_REST_AFTER, QUIET_AFTER, ROUND_LIMIT
from reviewtop.model.text import capitalised, one_line, plural, some
from reviewtop.model.times import EARLIEST, MINUTE, rough_span, span
from reviewtop.model.verdict import Attention, Conclusion, dormant_conclusion, vanished_advice
from reviewtop.runs.case import Case
from reviewtop.runs.rules.agents import agent_conclusions, doing_now, session_of
from reviewtop.runs.rules.liveness import counts_disagree
from reviewtop.runs.tasks import role

NEEDS_YOU, AT_RISK, WORKING = Attention.NEEDS_YOU, Attention.AT_RISK, Attention.WORKING
IDLE, DONE, UNKNOWN = Attention.IDLE, Attention.DONE, Attention.UNKNOWN
READING_GIT = "reading_git"
_CHECK_EXECUTOR = "Check that the executor's session is still running."
_STATE_FIXES = {
    "APPROVAL": "Read what the phase produced, then approve it in the executor's session.",
    "INPUT": "Answer the question in the executor's session.",
    "BREAKER": "Remove the cause, close the breaker in the state file, and resume the run.",
    "LIMIT": (
        "See what keeps failing, raise the limit in the state file or change the task, and resume the run."
    ),
    "REPAIR": "Mend the story or its spec, set repairIteration to 0 in the state file, and resume the run.",
}
_NOT_RECORDED = Conclusion(
    UNKNOWN, "not_recorded", "Its tasks were not recorded at this time", "Try a later moment, with → or --at."
)


def conclude(case: Case) -> Conclusion:
    if case.evidence.awaiting_git and not case.life.dormant:
        return _before_git_answers(case)
    found = next(_conclusions(case))
    if not (case.life.dormant and case.life.latest):
        return found
    if case.life.finished:
        return _done(case)
    if TASKS in case.files.not_recorded:
        return _NOT_RECORDED
    waited_for = found.attention in (NEEDS_YOU, UNKNOWN) and found.cause not in ("stopped", "agent_gone")
    return dormant_conclusion(
        case.now - case.life.latest.time, found.headline if waited_for else _next_up(case)
    )


def _before_git_answers(case: Case) -> Conclusion:
    """File times may be a checkout's, so only what dates itself can decide."""
    for blocker in case.blockers:
        if blocker.is_open_signal and blocker.since and case.now - blocker.since < AT_REST_AFTER:
            return _blocked(case, blocker, "open_signal")
    if case.files.complete and not case.standing.executing and not case.blockers:
        return _done(case)
    return Conclusion(
        UNKNOWN,
        READING_GIT,
        "Reading git, to tell work from a checkout…",
        "Wait for git; p lists any trouble with it.",
    )


def _conclusions(case: Case) -> Iterator[Conclusion]:
    files, life = case.files, case.life
    for blocker in case.blockers:
        if blocker.is_open_signal:
            yield _blocked(case, blocker, "open_signal")
    if life.finished:
        yield _done(case)
    if TASKS in files.not_recorded and life.at_rest:
        yield _NOT_RECORDED  # it has most likely finished, and left its holds behind
    caveat = " (unless finished: its tasks were not recorded)" if TASKS in files.not_recorded else ""
    frozen = case.evidence.moved_to if life.quiet else None
    for found in _needs_you(case) if TASKS not in files.unreadable else ():
        if not frozen or found.cause == "chat_deadlock":
            yield replace(found, headline=found.headline + caveat)
    yield from _blind(case)
    if frozen:
        headline = f"Seems a frozen copy: the run went on in {one_line(frozen.name)}"
        yield Conclusion(IDLE, "frozen_copy", headline, f"Follow the run in {one_line(str(frozen), 400)}.")
    if files.tasks.finished and life.silence is not None and life.silence < case.standing.quiet_limit:
        yield from (found for found in agent_conclusions(case) if found.cause == "agent_waiting")
        headline = (
            f"All {files.tasks.total} tasks checked, and finishing; active {rough_span(life.silence)} ago"
        )
        yield Conclusion(WORKING, "finishing", headline)
    yield from agent_conclusions(case)
    if TASKS not in files.not_recorded:
        yield from _silent(case)
    if not life.at_rest:
        yield from _at_risk(case)
    yield _calm(case)


def _done(case: Case) -> Conclusion:
    tasks, left = case.files.tasks, case.files.tasks.total - case.files.tasks.done
    if tasks.finished:
        headline = f"All {tasks.total} tasks checked" if tasks.total > 1 else "Its one task is checked"
    elif case.evidence.place.is_epic and not case.evidence.place.waits_for:
        headline = "Every spec of this epic is done"
    elif tasks.only_checklist_left:
        headline = f"Every numbered task is checked; {plural(left, 'checklist item')} left open"
    else:
        headline = "The state says complete" + (f"; {plural(left, 'task')} left open" if left else "")
    failed = [
        issue.task_id for issue in case.analysis.convergence.issues if issue.reviews[-1].status == "FAIL"
    ]
    advice = (
        f"The FAIL on {failed[0]} still stands: {_read_dispute(case, failed[0])} before merging."
        if failed
        else ""
    )
    return Conclusion(DONE, "all_tasks_checked", headline, advice, next(iter(failed), ""))


def _read_dispute(case: Case, task: str) -> str:
    return f"read its dispute ({case.how.to('v', 'why', '--task', task)})"


def _release(case: Case, task: str = "") -> str:
    return f"release it ({case.how.to_release(task)})"


def _blocked(case: Case, blocker: Blocker, cause: str) -> Conclusion:
    since = blocker.since if not case.life.dormant else None
    lasted = f" for {case.ago(since)}" if since and since <= case.now else ""
    where = " in chat (inferred)" if blocker.source == "chat" else ""
    if blocker in case.standing.ignored:
        ours = role(blocker.sender) == "human"
        lasted += " has not taken effect yet" if ours else ", ignored (the run went on past it)"
    headline = f"{blocker.label}{where}{lasted}: {one_line(blocker.reason, 120) or 'no reason given'}"
    task = blocker.task if blocker.task in case.analysis.names else ""
    look = _read_dispute(case, task) if task else f"read {blocker.ref.label}{case.how.aside('e')}"
    release = _release(case, task)
    if blocker.signal == DEFICIENCY:
        advice = f"{capitalised(look)}, answer it ({case.how.to_say()}), and resume the run."
    elif blocker.source == "state" and case.evidence.hold and case.evidence.hold.in_doubt:
        advice = (
            "The state was rewritten after your hold, so the agent may be asking for approval itself. "
            f"Look in its session, and resume it there {case.harness.resume}."
        )
    elif role(blocker.sender) == "human" and blocker.signal != "DEADLOCK":
        advice = f"When you are ready, {release} and resume the run {case.harness.resume}."
    else:
        advice = f"{capitalised(look)}, then {release}."
    return Conclusion(NEEDS_YOU, cause, headline, advice, task)


def _needs_you(case: Case) -> Iterator[Conclusion]:
    for blocker in case.blockers:
        if blocker.signal == DEFICIENCY:
            yield _blocked(case, blocker, "spec_deficiency")
        elif blocker.source == "state" and blocker.signal == "HOLD":
            yield _blocked(case, blocker, "state_approval")
        elif blocker.source == "state":
            cause = f"state_{blocker.signal.lower()}"
            yield Conclusion(NEEDS_YOU, cause, capitalised(blocker.reason), _STATE_FIXES[blocker.signal])
        elif blocker.source == "chat" and blocker.signal == "DEADLOCK":
            yield _blocked(case, blocker, "chat_deadlock")
    issue = case.analysis.convergence.issue
    if issue and issue.rounds >= ROUND_LIMIT and not case.life.heartbeat.fresh and not case.files.complete:
        headline = f"DEADLOCK is due: {issue.rounds} rounds on task {issue.task_id} with no fresh heartbeat"
        escalate = case.how.to("G", "gate", "--apply")
        advice = f"{capitalised(_read_dispute(case, issue.task_id))}, or raise the DEADLOCK ({escalate})."
        yield Conclusion(NEEDS_YOU, "deadlock_due", headline, advice)
    if case.gate_stops_loop and case.life.quiet:
        headline = f"The loop cannot go on: {case.analysis.loop_gate.summary}"
        advice = f"{capitalised(_release(case))}, then resume the run {case.harness.resume}."
        yield Conclusion(NEEDS_YOU, "loop_gate_closed", headline, advice)


def _blind(case: Case) -> Iterator[Conclusion]:
    files, state, edit = case.files, case.files.state, case.how.aside("e")
    if files.lost_tasks:
        yield Conclusion(UNKNOWN, "vanished", f"Its {TASKS} has gone", vanished_advice(case.how))
    for name in (TASKS, files.state_name, SIGNALS):
        if name in files.unreadable:
            problem = files.problem_with(name)
            if problem.code == "state_unparsable" and case.life.live:
                continue  # it ticks on regardless, and can be judged by that
            yield Conclusion(UNKNOWN, "unreadable", problem.message.rstrip("."), problem.fix)
    if files.signals.is_garbage:
        yield Conclusion(
            UNKNOWN,
            "unreadable",
            f"No line of {SIGNALS} can be read",
            f"Open {SIGNALS}{edit}, and repair it.",
        )
    bad = case.standing.hidden_blocker
    if bad and (
        bad is not files.signals.cut_off or case.now - case.evidence.modified.get(SIGNALS, EARLIEST) >= MINUTE
    ):
        headline = f"{bad.ref.label} seems to raise a {bad.blocker}, but {bad.fault}"
        yield Conclusion(UNKNOWN, "unreadable", headline, f"Read {bad.ref.label}{edit}, and repair the line.")
    if state and counts_disagree(files):
        headline = (
            f"The state counts {state.total_tasks} tasks, but {TASKS} shows {files.tasks.total}, all checked"
        )
        advice = f"Open {TASKS}{edit}: tasks were lost, or are not written as `- [ ] 1.1 Title`."
        yield Conclusion(UNKNOWN, "counts_disagree", headline, advice)


def _silent(case: Case) -> Iterator[Conclusion]:
    life, limit = case.life, case.standing.quiet_limit
    if not life.live or life.silence is None or life.silence < limit:
        return
    silent = f"no sign of the executor for {rough_span(life.silence)}"
    silent += f", on task {case.current.name[:40]}" if case.current else ""
    where = session_of(case.evidence.agent(Role.EXECUTOR), case)
    if life.silence < 2 * limit:
        headline = f"Overdue: {silent} (limit {span(limit)})"
        yield Conclusion(
            AT_RISK, "overdue", headline, f"Look in on {where}: it may be on a long task, or stuck."
        )
        return
    # Without the pointer, which is usually git-ignored, the hook's other causes do not come into it.
    stops = case.standing.outlook.obstacles if case.evidence.place.is_current else []
    first = (
        f"First see to what stops the loop: {stops[0].detail}. "
        if stops and case.standing.outlook.continues is False
        else ""
    )
    advice = f"Look at {where}, and resume it {case.harness.resume}. {first}".strip()
    yield Conclusion(NEEDS_YOU, "stopped", f"Seems stopped: {silent}", advice)


def _at_risk(case: Case) -> Iterator[Conclusion]:
    life, issue = case.life, case.analysis.convergence.issue
    rounds = (
        f"round {issue.rounds} of {ROUND_LIMIT} on task {issue.task_id}" if issue and issue.rounds else ""
    )
    if life.spinning and life.spinning >= 2 * case.standing.quiet_limit:
        headline = f"Alive, but no new step, task or commit for {rough_span(life.spinning)}"
        yield Conclusion(
            AT_RISK, "no_progress", headline, "Look at the executor's session: it may be going in circles."
        )
    if (beat := _last_words(case)) and life.silence is not None:
        headline = f"Executor silent for {rough_span(life.silence)}" + (f"; {rounds}" if rounds else "")
        words = (case.analysis.last_from_executor or beat).reason
        advice = _CHECK_EXECUTOR + (f' Its last words: "{one_line(words, 100)}"' if words else "")
        yield Conclusion(AT_RISK, "heartbeat_stale", headline, advice)
    if issue and issue.rounds >= ROUND_LIMIT - 1:
        outlook = "a fresh heartbeat defers DEADLOCK" if life.heartbeat.fresh else "one more means DEADLOCK"
        advice = (
            f"{capitalised(_read_dispute(case, issue.task_id))}, "
            "and see whether the executor is acting on it."
        )
        yield Conclusion(AT_RISK, "rounds_counted", f"{capitalised(rounds)}; {outlook}", advice)
    if ignored := ignored_review(case):
        headline = f"Went on past a critical FAIL on task {ignored.task_id}: {ignored.reviews[-1].summary}"
        advice = (
            f"{capitalised(_read_dispute(case, ignored.task_id))}, or hold the run ({case.how.to_hold()})."
        )
        yield Conclusion(AT_RISK, "review_ignored", headline, advice, ignored.task_id)
    if (unseen := ticked_past_the_reviewer(case)) and life.reviewer:
        headline = (
            f"Reviewer silent for {case.ago(life.reviewer.time)}, "
            f"with {plural(len(unseen), 'task')} ticked since"
        )
        advice = f"Check the reviewer's session, or brief a new one ({case.how.to('b', 'bootstrap')})."
        yield Conclusion(AT_RISK, "reviewer_silent", headline, advice)


def _last_words(case: Case) -> Signal | None:
    """The stale heartbeat of an executor that has shown nothing else lately either."""
    life, beat = case.life, case.life.heartbeat.event
    if not beat or life.heartbeat.fresh or not life.executor or case.now - life.executor.time < QUIET_AFTER:
        return None
    return beat if case.sends_heartbeats else None


def _calm(case: Case) -> Conclusion:
    life, issue, beat = case.life, case.analysis.convergence.issue, case.life.heartbeat.event
    advice = ""
    if case.gate_stops_loop:
        advice = (
            "The loop will stop at its next pause: "
            f"{case.analysis.loop_gate.summary}. {capitalised(_release(case))}."
        )
    elif held := next((blocker for blocker in case.blockers if blocker.source == "chat"), None):
        advice = f"A {held.label} seems unreleased: see at {held.ref.label} whether it still stands."
    active = not life.quiet or (life.live and life.silence is not None)
    doing = doing_now(case)
    if life.heartbeat.fresh and beat and beat.time and (active or life.latest is None):
        when = (
            f"{case.ago(beat.time)} ago"
            if beat.time <= case.now
            else f"dated {rough_span(beat.time - case.now)} ahead"
        )
        if issue:
            headline = f"Escalation deferred on task {issue.task_id}: heartbeat {when}"
            return Conclusion(WORKING, "escalation_deferred", headline, advice)
        headline = f"Heartbeat {when}: {one_line(beat.reason, 120)}".rstrip(": ")
        return Conclusion(WORKING, "heartbeat_fresh", doing or headline, advice)
    if TASKS in case.files.not_recorded:
        return _NOT_RECORDED
    if active and life.latest:
        task = f"on task {one_line(case.current.label, 80)}" if case.current else _next_up(case)
        return Conclusion(
            WORKING, "recent_activity", doing or f"Active {case.ago(life.latest.time)} ago; {task}", advice
        )
    lasted = f" for {case.ago(life.latest.time)}" if life.latest else ""
    resume = f"resume it {case.harness.resume}" if case.files.tasks.total else "go on in its session"
    return Conclusion(
        IDLE, "quiet", f"Quiet{lasted}; {_next_up(case)}", f"If it should be running, {resume}."
    )


def _next_up(case: Case) -> str:
    if waits_for := case.evidence.place.waits_for:
        return f"waits for {some(list(waits_for), 3)}"
    if case.current:
        return f"next is task {one_line(case.current.label, 80)}"
    if case.files.tasks.unrecognised:
        return f"no task is recognised in {TASKS}"
    if case.files.tasks.total:
        return "every task is checked, but its loop would go on"
    return (
        f"at the {case.stage[0]} stage, with no tasks yet"
        if case.evidence.modified
        else "none of a run's files is there"
    )
