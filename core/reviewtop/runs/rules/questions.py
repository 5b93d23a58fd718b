"""The questions that any run can be asked."""

from collections.abc import Iterator, Sequence

from reviewtop.model.agents import Role
from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.text import one_line, plural, some
from reviewtop.model.times import rough_span, span
from reviewtop.model.verdict import (
    READING_GIT,
    Attention,
    Conclusion,
    Finding,
    Severity,
    Step,
    dormant_rule,
    vanished_advice,
)
from reviewtop.runs.case import Case
from reviewtop.runs.evidence import ActivityKind
from reviewtop.runs.rules.agents import (
    doing_now,
    is_finishing,
    is_its_executor_at_work,
    session_of,
    whereabouts,
)
from reviewtop.runs.rules.asking import Aside, Asked, Outcome, Question, Rank, read_dispute, risk, sign_said
from reviewtop.runs.rules.doubts import reservations_about, to_the_audit
from reviewtop.runs.rules.objections import did_it_finish_over_an_objection, is_it_converging, unanswered
from reviewtop.runs.rules.pace import FEWEST_GAPS, QUIET_RULE

NEEDS_YOU, AT_RISK, WORKING = Attention.NEEDS_YOU, Attention.AT_RISK, Attention.WORKING
IDLE, DONE, UNKNOWN = Attention.IDLE, Attention.DONE, Attention.UNKNOWN

_NOT_RECORDED = Conclusion(
    UNKNOWN, "not_recorded", "Its tasks were not recorded at this time", "Try a later moment, with → or --at."
)


def is_it_readable(case: Case) -> Asked:
    if unreadable := sorted(case.files.unreadable):
        rule = "A run whose files cannot be read is unknown, never calm."
        yield Aside(
            Step(
                "Files readable?",
                False,
                case.files.absence(unreadable[0]),
                (case.files.ref(unreadable[0]),),
                rule,
            )
        )
        yield from (cannot_read(case.files.problem_with(name)) for name in unreadable)


def cannot_read(problem: Finding) -> Outcome:
    return Rank.UNREADABLE, Conclusion(UNKNOWN, "unreadable", problem.message.rstrip("."), problem.fix)


def are_its_tasks_checked(
    case: Case, remark: str = "", rule: str = "A run is done when its tasks are."
) -> Asked:
    files, facts, life, tasks = case.files, case.facts, case.life, case.facts.tasks
    counted = tasks.count.replace("/", " of ") if tasks.total else files.absence(files.location.ticks)
    ref = case.current.ref if case.current else files.ref(files.location.ticks)
    answer = tasks.finished if files.tasks_known else None
    yield Step(
        "All tasks checked?", answer, (counted or "none found") + remark, (ref,), rule, hoped=answer or None
    )

    beyond_doubt = facts.complete and not (case.standing.executing or case.blockers or unanswered(case))
    if life.finished and (beyond_doubt or not case.unsure):
        yield Rank.LONG_OVER if life.dormant else Rank.DONE, _done(case)
    if files.tasks_unrecorded:
        # At rest it has most likely finished, and left its holds behind.
        yield (
            Rank.LONG_OVER if life.dormant else Rank.LIKELY_OVER if life.at_rest else Rank.UNRECORDED,
            _NOT_RECORDED,
        )
    if files.lost_tasks or (files.gone and not life.finished):
        headline = f"Its {files.tasks_name} has gone"
        headline += f", at {tasks.extent}" if files.gone and tasks.total else ""
        yield Rank.VANISHED, Conclusion(UNKNOWN, "vanished", headline, vanished_advice(case.how))
    if life.silence is not None and is_finishing(case):
        headline = f"All {tasks.total} tasks checked, and finishing; active {rough_span(life.silence)} ago"
        yield Rank.FINISHING, Conclusion(WORKING, "finishing", headline)


def _done(case: Case) -> Conclusion:
    tasks, place = case.facts.tasks, case.evidence.place
    left = tasks.total - tasks.done
    if tasks.finished:
        headline = f"All {tasks.total} tasks checked" if tasks.total > 1 else "Its one task is checked"
    elif place.is_epic and not place.waits_for:
        headline = "Every spec of this epic is done"
    elif tasks.only_checklist_left:
        headline = f"Every numbered task is checked; {plural(left, 'checklist item')} left open"
    else:
        headline = "The state says complete" + (f"; {plural(left, 'task')} left open" if left else "")
    failures, standing = case.facts.convergence.failures, unanswered(case)
    failed, on = (standing[0].task_id, standing[0].subject) if standing else ("", "")
    advice = f"The FAIL on {on} still stands: {read_dispute(case, failed)} before merging." if failed else ""
    counts = [f"{plural(len(standing), 'FAIL')} never lifted" if standing else "", reservations_about(case)]
    headline += f": {', '.join(filter(None, counts))}" if any(counts) else ""
    if failures and not failed:
        headline += f"; accepted over the FAIL on {some([issue.subject for issue in failures], 3)}"
    advice = advice or (f"Before you merge it, {to_the_audit(case)}." if tasks.total else "")
    return Conclusion(DONE, "all_tasks_checked", headline, advice, failed)


def is_it_active(case: Case) -> Asked:
    life = case.life
    rule = (
        f"Any sign of either agent within {rough_span(QUIET_AFTER)}: a heartbeat, a commit, "
        "a write to the run's files or the current task's, or a record in its session. "
        "A checkout or a person's write does not count."
    )
    answer = None if case.evidence.awaiting_git else not life.quiet
    yield Step("Active lately?", answer, *sign_said(case, life.latest), rule)

    if case.unsure:
        headline, advice = (
            "Reading git, to tell work from a checkout…",
            f"Wait for git, or see any trouble with it ({case.how.to('p', 'doctor')}).",
        )
        yield Rank.UNSURE, Conclusion(UNKNOWN, READING_GIT, headline, advice)
    if worktree := case.frozen_by:
        headline = f"Seems a frozen copy: the run went on in {one_line(worktree.name)}"
        advice = f"Follow the run in {one_line(str(worktree), 400)}."
        yield Rank.FROZEN, Conclusion(IDLE, "frozen_copy", headline, advice)
    if not is_active(case):
        for finding in clock_findings(case):
            yield Rank.CALM, Conclusion(UNKNOWN, finding.code, finding.message.rstrip("."), finding.fix)
        lasted = f" for {case.ago(life.latest.time)}" if life.latest else ""
        resume = f"resume it {case.standing.resume}" if case.facts.tasks.total else "go on in its session"
        advice = f"If it should be running, {resume}."
        yield Rank.CALM, Conclusion(IDLE, "quiet", f"Quiet{lasted}; {next_up(case)}", advice)
    elif not life.live:
        yield from _at_work(case)


def clock_findings(case: Case) -> Iterator[Finding]:
    if (sign := case.life.ahead) and not case.life.finished:
        lead = rough_span(sign.time - case.now)
        message = (
            f"A sign of life is dated {lead} ahead ({sign.what}), so the run may be busier than it seems."
        )
        fix = "Set the clock of the machine that it runs on, or of this one."
        yield Finding("clock_ahead", Severity.WARNING, message, fix, sign.ref)


def is_active(case: Case) -> bool:
    return not case.life.quiet or (case.life.live and case.life.silence is not None)


def _at_work(case: Case) -> Iterator[Outcome]:
    if (latest := case.life.latest) and is_active(case):
        task = f"on task {one_line(case.current.label, 80)}" if case.current else next_up(case)
        active = f"Active {case.ago(latest.time)} ago"
        if case.evidence.git_failed and latest.kind is ActivityKind.WRITE:
            active += ", or only checked out: git does not answer"
        headline = doing_now(case) or f"{active}; {task}"
        yield Rank.CALM, Conclusion(WORKING, "recent_activity", headline, case.caution)


def next_up(case: Case) -> str:
    if case.outstanding:
        return case.outstanding
    if waits_for := case.evidence.place.waits_for:
        return f"waits for {some(list(waits_for), 3)}"
    if case.current:
        return f"next is task {one_line(case.current.label, 80)}"
    if case.position:
        return case.position
    if case.facts.tasks.open_ended and case.facts.tasks.total:
        return f"{plural(case.facts.tasks.done, 'task')} done, of a number that is not known"
    if case.facts.tasks.unrecognised:
        return f"no task is recognised in {case.files.tasks_name}"
    if case.facts.tasks.total:
        return "every task is checked, but its loop would go on"
    if case.evidence.modified:
        return f"at the {case.stage[0]} stage, with no tasks yet"
    return "none of a run's files is there"


def is_it_dormant(case: Case) -> Asked:
    """Its conclusion quotes the one that would otherwise stand, so it is drawn last, in `assess`."""
    if case.life.dormant:
        rule = dormant_rule(case.evidence.settings)
        yield Step("Dormant?", True, *sign_said(case, case.life.latest), rule, hoped=None)


def is_it_within_its_limit(case: Case) -> Asked:
    life, limit = case.life, case.life.quiet_limit
    if not life.live:
        return
    seen, refs = sign_said(case, life.executor)
    basis = f"from {len(life.gaps)} gaps between ticks" if len(life.gaps) >= FEWEST_GAPS else "the default"
    answer = None if life.silence is None else life.silence < limit
    yield Step("Within its quiet limit?", answer, f"{seen}; limit {span(limit)} ({basis})", refs, QUIET_RULE)

    yield from _at_work(case)
    if life.silence is None or life.silence < limit or case.files.tasks_unrecorded:
        return
    silent = f"no sign of the executor for {rough_span(life.silence)}"
    silent += whereabouts(case)
    where, outlook = session_of(case.evidence.agent(Role.EXECUTOR), case), case.standing.outlook
    if life.silence < 2 * limit:
        advice = f"Look in on {where}: it may be on a long task, or stuck."
        yield Rank.SILENT, Conclusion(AT_RISK, "overdue", f"Overdue: {silent} (limit {span(limit)})", advice)
        return
    advice = f"Look at {where}, and resume it {case.standing.resume}."
    # Without the pointer, which is usually git-ignored, the hook's other causes do not come into it.
    if outlook and case.evidence.place.is_current:
        advice += outlook.see_to_first
    yield Rank.SILENT, Conclusion(NEEDS_YOU, "stopped", f"Seems stopped: {silent}", advice)


def is_it_going_in_circles(case: Case) -> Asked:
    life, limit = case.life, 2 * case.life.quiet_limit
    last = f"last {case.ago(life.progressed_at)} ago" if life.progressed_at else "none yet"
    rule = (
        "Progress is a tick, a commit or a new heartbeat step. "
        "Counters, heartbeats or headless sessions that go on without any are a risk."
    )
    circling, refs = (
        life.spinning is not None and life.spinning >= limit,
        (case.files.ref(case.files.location.ticks),),
    )
    step = Step(
        "Going in circles?", circling, f"progress: {last}; limit {span(limit)}", refs, rule, hoped=False
    )
    yield step if life.live else Aside(step)

    if circling and life.spinning:
        headline = f"Alive, but no new step, task or commit for {rough_span(life.spinning)}"
        advice = "Look at the executor's session: it may be going in circles."
        yield from risk(case, Conclusion(AT_RISK, "no_progress", headline, advice), Rank.CIRCLING)


USUAL_QUESTIONS: Sequence[Question[Case]] = (
    is_it_readable,
    are_its_tasks_checked,
    did_it_finish_over_an_objection,
    is_it_converging,
    is_it_active,
    is_it_dormant,
    is_its_executor_at_work,
    is_it_within_its_limit,
    is_it_going_in_circles,
)
