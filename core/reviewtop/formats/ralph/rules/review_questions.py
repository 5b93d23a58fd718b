"""What this family's runs are asked about their heartbeat, their rounds and their reviewer."""

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import REVIEWS
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT, TaskHistory
from reviewtop.formats.ralph.rules.cycles import heartbeat_step, issue_step, rounds_step
from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.text import capitalised, one_line, plural, some
from reviewtop.model.times import LATEST, rough_span
from reviewtop.model.verdict import Conclusion, Step
from reviewtop.runs.rules.agents import doing_now
from reviewtop.runs.rules.asking import Aside, Asked, Rank, read_dispute, risk, sign_said, waiting
from reviewtop.runs.rules.pace import ticked_since
from reviewtop.runs.rules.questions import AT_RISK, NEEDS_YOU, WORKING, is_active

_TICKS_UNSEEN = 5
_REVIEWER_RULE = (
    f"The reviewer is silent once {_TICKS_UNSEEN} tasks were ticked, and twice the quiet limit has passed, "
    "since its last sign. It is ignored once other tasks are ticked after a critical FAIL that still stands."
)


def is_the_heartbeat_fresh(case: RalphCase) -> Asked:
    life, issue, beat = case.life, case.facts.convergence.issue, case.heartbeat.event
    yield heartbeat_step(case.files, case.heartbeat, case.now, case.facts.settings)

    if beat and life.silence is not None and _has_fallen_silent(case):
        rounds = f"; {_round(issue)}" if issue and issue.rounds else ""
        words = (case.facts.last_from_executor or beat).reason
        advice = "Check that the executor's session is still running."
        advice += f' Its last words: "{one_line(words, 100)}"' if words else ""
        headline = f"Executor silent for {rough_span(life.silence)}{rounds}"
        yield from risk(case, Conclusion(AT_RISK, "heartbeat_stale", headline, advice))
    if case.heartbeat.fresh and beat and beat.time and (is_active(case) or life.latest is None):
        when = (
            f"{case.ago(beat.time)} ago"
            if beat.time <= case.now
            else f"dated {rough_span(beat.time - case.now)} ahead"
        )
        if issue:
            headline = f"Escalation deferred on task {issue.task_id}: heartbeat {when}"
            yield Rank.ALIVE, Conclusion(WORKING, "escalation_deferred", headline, case.caution)
        else:
            headline = doing_now(case) or f"Heartbeat {when}: {one_line(beat.reason, 120)}".rstrip(": ")
            yield Rank.ALIVE, Conclusion(WORKING, "heartbeat_fresh", headline, case.caution)


def _has_fallen_silent(case: RalphCase) -> bool:
    """Its heartbeat is stale, and the executor has shown nothing else lately either."""
    sign = case.life.executor
    return (
        bool(sign and case.now - sign.time >= QUIET_AFTER)
        and not case.heartbeat.fresh
        and case.sends_heartbeats
    )


def is_a_task_unresolved(case: RalphCase) -> Asked:
    yield issue_step(case.files, case.facts.convergence.issue)


def has_the_executor_replied(case: RalphCase) -> Asked:
    if reply := case.facts.reply:
        rule = "A substantive reply resets the reviewer's count. Only it can judge that, so ours stands."
        yield Step("Executor replied?", True, reply.summary, (reply.ref,), rule)


def has_the_reviewer_moved_on(case: RalphCase) -> Asked:
    if message := case.facts.acknowledgement:
        rule = "The reviewer may have settled it in chat. Only its review entry resets our count."
        yield Step("Reviewer moved on?", None, message.summary, (message.ref,), rule, inferred=True)


def are_the_rounds_used_up(case: RalphCase) -> Asked:
    issue, fresh = case.facts.convergence.issue, case.heartbeat.fresh
    yield rounds_step(issue, issue.rounds if issue else 0)
    if not issue:
        return
    look = capitalised(read_dispute(case, issue.task_id))
    if issue.rounds >= ROUND_LIMIT and not fresh and not case.files.complete:
        headline = f"DEADLOCK is due: {issue.rounds} rounds on task {issue.task_id} with no fresh heartbeat"
        advice = f"{look}, or raise the DEADLOCK ({case.how.to('G', 'gate', '--apply')})."
        yield from waiting(case, Conclusion(NEEDS_YOU, "deadlock_due", headline, advice))
    if issue.rounds >= ROUND_LIMIT - 1:
        ahead = "a fresh heartbeat defers DEADLOCK" if fresh else "one more means DEADLOCK"
        advice = f"{look}, and see whether the executor is acting on it."
        yield from risk(
            case, Conclusion(AT_RISK, "rounds_counted", f"{capitalised(_round(issue))}; {ahead}", advice)
        )


def _round(issue: TaskHistory) -> str:
    return f"round {issue.rounds} of {ROUND_LIMIT} on task {issue.task_id}"


def is_the_reviewer_heard(case: RalphCase) -> Asked:
    sign = case.life.reviewer
    if case.life.finished:
        return
    (detail, refs), ignored, unseen = (
        sign_said(case, sign),
        _ignored_review(case),
        _ticked_past_the_reviewer(case),
    )
    if ignored:
        detail, refs = (
            f"tasks were ticked after its critical FAIL on {ignored.task_id}",
            (ignored.verdict.ref,),
        )
    elif unseen:
        detail += f"; ticked since: {some(unseen)}"
    step = Step("Reviewer heard?", not ignored and not unseen, detail, refs, _REVIEWER_RULE, inferred=True)
    yield step if sign else Aside(step)

    if ignored:
        headline = f"Went on past a critical FAIL on task {ignored.task_id}: {ignored.verdict.summary}"
        advice = (
            f"{capitalised(read_dispute(case, ignored.task_id))}, or hold the run ({case.how.to_hold()})."
        )
        yield from risk(case, Conclusion(AT_RISK, "review_ignored", headline, advice, ignored.task_id))
    if unseen and sign:
        headline = (
            f"Reviewer silent for {case.ago(sign.time)}, with {plural(len(unseen), 'task')} ticked since"
        )
        advice = f"Check the reviewer's session, or brief a new one ({case.how.to('b', 'bootstrap')})."
        yield from risk(case, Conclusion(AT_RISK, "reviewer_silent", headline, advice))


def _ignored_review(case: RalphCase) -> TaskHistory | None:
    written = case.evidence.written.get(REVIEWS, LATEST)
    for issue in case.facts.convergence.issues:
        review = issue.verdict
        if review.status == "FAIL" and review.severity == "critical":
            since = ticked_since(case.evidence, min(review.time or written, written), issue.task)
            # Ticking the task itself again is an answer, if not yet an accepted one.
            if since and issue.task_id not in since:
                return issue
    return None


def _ticked_past_the_reviewer(case: RalphCase) -> list[str]:
    """Empty until they are enough, and it has been long enough, to call the reviewer silent."""
    sign, histories = case.life.reviewer, case.facts.convergence.histories
    if not sign or case.now - sign.time < 2 * case.life.quiet_limit:
        return []
    tasks = case.files.tasks.tasks
    furthest = next((task for task in reversed(tasks) if task.id in histories), next(iter(tasks), None))
    ticked = ticked_since(case.evidence, sign.time, furthest)
    return ticked if len(ticked) >= _TICKS_UNSEEN else []
