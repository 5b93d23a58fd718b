"""The questions that only a superpowers run is asked, in their place among the usual ones."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reviewtop.formats.superpowers.case import LedgerCase, has_wound_up
from reviewtop.formats.superpowers.parse.files import LEDGER, PLAN
from reviewtop.model.agents import AgentState
from reviewtop.model.text import capitalised, one_line, plural, some
from reviewtop.model.times import EARLIEST, MINUTE, rough_span
from reviewtop.model.verdict import Attention, Conclusion, Finding, Severity, Step
from reviewtop.runs.facts import Blocker
from reviewtop.runs.rules.agents import is_its_executor_at_work, session_of
from reviewtop.runs.rules.asking import Aside, Asked, Question, Rank, read_dispute, risk, waiting
from reviewtop.runs.rules.objections import did_it_finish_over_an_objection
from reviewtop.runs.rules.questions import (
    are_its_tasks_checked,
    is_it_active,
    is_it_dormant,
    is_it_readable,
    is_it_within_its_limit,
)

_LINES_OF_SETUP = 8  # a branch, a base and a word on the pre-flight scan come before any task
_LINES_OF_A_HEADER = 2


def are_its_tasks_complete(case: LedgerCase) -> Asked:
    rule = (
        "A task is done when the ledger completes it. After the last comes the review of the whole branch, "
        "until the ledger passes it, the folder is deleted or the controller rests."
    )
    remark = "; its folder has been deleted" if case.files.gone else ""
    for said in are_its_tasks_checked(case, remark, rule):
        if isinstance(said, Step | Aside) or said[1].cause not in ("all_tasks_checked", "vanished"):
            yield said
        elif said[1].cause == "vanished" and (
            has_wound_up(case.controller) or case.facts.passed_its_final_review
        ):
            yield said[0], _ended_unseen(case)
        elif said[1].cause == "all_tasks_checked" and not _reached_its_end(case):
            yield said[0], replace(said[1], headline=f"{said[1].headline}; no final review is recognised")
        else:
            yield said


def _reached_its_end(case: LedgerCase) -> bool:
    return bool(case.files.gone or case.facts.final_review or has_wound_up(case.controller))


def _ended_unseen(case: LedgerCase) -> Conclusion:
    headline = f"It was wound up; the last ledger seen had {case.facts.tasks.extent} complete"
    return Conclusion(Attention.IDLE, "ended", headline, "Read the branch's log for the rest.")


def is_a_task_blocked(case: LedgerCase) -> Asked:
    rule = (
        "A BLOCKED line needs you until that task has a later state in the ledger. "
        "While the run works on regardless, it is a risk."
    )
    if not (blocker := next(iter(case.blockers), None)):
        yield Step(
            "A task blocked?", False, "no BLOCKED line stands", (case.files.ref(LEDGER),), rule, hoped=False
        )
        return
    yield Step(
        "A task blocked?",
        True,
        f"{blocker.label}: {one_line(blocker.reason)}",
        (blocker.ref,),
        rule,
        hoped=False,
    )
    what = f"Task {blocker.task}" if blocker.task else "The final review"
    reason, where = one_line(blocker.reason, 140), session_of(case.controller, case)
    read = capitalised(read_dispute(case, blocker.task)) if blocker.task else f"Read {blocker.ref.label}"
    advice = f"{read}, and tell the controller what to do in {where}."
    if _works_on(case, blocker):
        headline = f"{what} is marked BLOCKED, and the run works on: {reason}"
        yield from risk(case, Conclusion(Attention.AT_RISK, "task_blocked", headline, advice, blocker.task))
    else:
        headline = f"{what} is blocked: {reason}"
        yield from waiting(
            case, Conclusion(Attention.NEEDS_YOU, "task_blocked", headline, advice, blocker.task)
        )


def _works_on(case: LedgerCase, blocker: Blocker) -> bool:
    """A person's answer leaves no line, and the next round may be long in coming."""
    life, controller = case.life, case.controller
    if life.silence is None or life.silence >= life.quiet_limit:
        return False
    later = [entry for entry in case.facts.ledger.entries if (entry.ref.line or 0) > (blocker.ref.line or 0)]
    if not controller:
        return any(entry.is_state and entry.tasks for entry in later) and not case.facts.final_review
    blocked_at = EARLIEST if later else case.evidence.written.get(LEDGER, case.now)
    has_gone_on = controller.delegate or (controller.last_event or EARLIEST) > blocked_at + MINUTE
    return controller.state is AgentState.WORKING and bool(has_gone_on)


def are_its_rounds_running_out(case: LedgerCase) -> Asked:
    issue, limit = case.facts.convergence.issue, case.facts.convergence.limit
    if not issue or not limit or case.files.gone:
        return
    near = issue.active and issue.rounds >= limit - 1
    count = f"fix round {issue.rounds} of {limit}"
    rule = "One round short of its limit, with findings open, a task is at risk."
    yield Step(
        "Rounds running out?",
        near,
        f"task {issue.task_id} is at {count}",
        (issue.verdict.ref,),
        rule,
        hoped=False,
    )
    if near:
        headline = f"Task {issue.task_id} is at {count}, with findings still open"
        advice = (
            f"{capitalised(read_dispute(case, issue.task_id))}: at the limit the controller may park them "
            "without asking you."
        )
        yield from risk(
            case, Conclusion(Attention.AT_RISK, "rounds_counted", headline, advice, issue.task_id)
        )


def is_its_controller_at_work(case: LedgerCase) -> Asked:
    """Trouble during the final review outranks "finishing"."""
    for said in is_its_executor_at_work(case):
        if isinstance(said, Step | Aside) or not case.facts.tasks.finished:
            yield said
        else:
            yield Rank.LAST_PROMPT, said[1]


def can_its_progress_be_told(case: LedgerCase) -> Asked:
    """Silence is a stop only if work is known to be left."""
    life, tasks = case.life, case.facts.tasks
    problems = [*_ledger_findings(case), *(_plan_findings(case) if not tasks.first_open else ())]
    if not problems or life.finished:
        return
    problem = problems[0]
    rule = (
        "A silent run whose ledger or plan cannot be followed may have finished or stopped, so it is unknown."
    )
    yield Step("Progress known?", False, problem.message, (problem.ref,) if problem.ref else (), rule)
    if life.live and life.silence is not None and life.silence >= life.quiet_limit:
        headline = (
            f"Silent for {rough_span(life.silence)}, and may have finished or stopped. {problem.message}"
        )
        headline = problem.message if life.dormant else headline  # which says for how long
        yield Rank.SILENT, Conclusion(Attention.UNKNOWN, problem.code, headline.rstrip("."), problem.fix)


def findings(case: LedgerCase) -> Iterator[Finding]:
    yield from _ledger_findings(case)
    yield from _plan_findings(case)
    if earlier := case.facts.ledger.earlier_plans:
        message = f"{LEDGER} also holds {plural(earlier, 'earlier plan')}. Only the last is shown."
        yield Finding("ledger_shared", Severity.NOTE, message, "Nothing to do.", case.files.ref(LEDGER))


def _ledger_findings(case: LedgerCase) -> Iterator[Finding]:
    files, ledger, unrecorded = case.files, case.facts.ledger, case.unrecorded
    if not files.tasks_known or case.life.finished:
        return
    if case.passed_over:
        left = [task.id for task in case.facts.tasks.tasks if not task.done]
        named = f"task{'s' * (len(left) > 1)} {some(left, 4)}"
        message = f"{LEDGER} goes on to {case.passed_over}, and never completes {named}."
    elif unrecorded:
        gives = "gives them no state" if LEDGER in files.present else "is missing"
        message = (
            f"There are reports on tasks that count as open ({some(unrecorded, 4)}), but {LEDGER} {gives}."
        )
    elif not any(entry.is_state for entry in ledger.entries) and _is_more_than_setup(case):
        message = f"No line of {LEDGER} gives a task a state that is recognised, so all count as open."
    else:
        return
    where = LEDGER if LEDGER in files.present else "the reports"
    fix = f"Read {where} yourself, or ask the controller to write “Task N: complete” for each finished task."
    yield Finding("ledger_not_recognised", Severity.WARNING, message, fix, files.ref(LEDGER))


def _is_more_than_setup(case: LedgerCase) -> bool:
    """Of a ledger that gives no task a state."""
    ledger, size = case.facts.ledger, case.evidence.digests.get(LEDGER)
    if ledger.has_other_ticks:
        return True
    if ledger.entries or case.controller:
        return ledger.prose > _LINES_OF_SETUP
    lacks_its_header = (
        size is not None and size.size > 0 and not ledger.plan and case.files.folder.name != "sdd"
    )
    return lacks_its_header or ledger.prose > _LINES_OF_A_HEADER


def _plan_findings(case: LedgerCase) -> Iterator[Finding]:
    files = case.files
    if (
        not case.facts.tasks.open_ended
        or PLAN in files.unreadable | files.not_recorded
        or files.tasks_unrecorded
    ):
        return
    if PLAN in files.present:
        why, ref = f"{files.ref(PLAN).label} has no heading such as “Task 1”", files.ref(PLAN)
    elif PLAN in files.location.files:
        why, ref = f"Its plan, {files.ref(PLAN).label}, is not here", files.ref(LEDGER)
    else:
        why, ref = f"{LEDGER} names no plan", files.ref(LEDGER)
    fix = "Look at its session, or give the plan's path on a `Plan:` line of the ledger."
    yield Finding(
        "plan_not_known", Severity.WARNING, f"{why}, so the number of tasks is not known.", fix, ref
    )


QUESTIONS: Sequence[Question[LedgerCase]] = (
    is_it_readable,
    are_its_tasks_complete,
    did_it_finish_over_an_objection,
    is_a_task_blocked,
    are_its_rounds_running_out,
    is_it_active,
    is_it_dormant,
    is_its_controller_at_work,
    can_its_progress_be_told,
    is_it_within_its_limit,
)
