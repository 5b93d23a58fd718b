"""What a standing objection makes of a run: one that finished over it, or that keeps failing on it."""

import zlib
from collections.abc import Iterator
from datetime import timedelta

from reviewtop.model.text import capitalised, one_line, plural, some
from reviewtop.model.times import rough_span, span
from reviewtop.model.verdict import OVER_OBJECTION, Attention, Conclusion, Step
from reviewtop.runs.case import Case
from reviewtop.runs.facts import TaskReviews
from reviewtop.runs.rules.asking import Asked, Rank, read_dispute, waiting
from reviewtop.runs.rules.doubts import reservations_about

MOST_OBJECTIONS = 6


def unanswered(case: Case) -> list[TaskReviews]:
    """The standing FAILs that no person has released or accepted."""
    failures = case.facts.convergence.failures
    return [issue for issue in failures if issue.objections and not is_accepted(case, issue)]


def is_accepted(case: Case, issue: TaskReviews) -> bool:
    given = case.evidence.place.acceptance
    if not (given and case.life.finished and token_of(case, issue) in given.tokens):
        return False
    return not case.files.replayed or given.time <= case.now


def token_of(case: Case, issue: TaskReviews) -> str:
    """Differs once the task fails again, or the run gets more to do. Journals hold it."""
    failures = sum(review.status == "FAIL" for review in issue.reviews)
    parts = issue.task_id, failures, issue.verdict.reviewed_at, case.facts.tasks.total
    return str(zlib.crc32(ascii(parts).encode()))


def did_it_finish_over_an_objection(case: Case) -> Asked:
    failures = case.facts.convergence.failures
    if not (case.life.finished and failures):
        return
    left = unanswered(case)
    named = some([issue.subject for issue in left or failures], 3)
    yield Step(
        "Finished over a FAIL?",
        bool(left),
        f"the FAIL on {named} " + ("stands" if left else "was accepted or released by a person"),
        tuple(issue.verdict.ref for issue in (left or failures)[:3]),
        "A finished run needs you while a FAIL stands: until a PASS, your release or acknowledgement, "
        "or dormancy.",
        hoped=False,
    )
    if left and not (case.life.dormant or case.frozen_by or case.unsure):
        first, how = left[0], case.how
        count = "a FAIL" if len(left) == 1 else plural(len(left), "FAIL")
        headline = f"Finished over {count} on {named}: {one_line(first.verdict.summary, 120)}"
        headline += f" (also {also})" if (also := reservations_about(case)) else ""
        audit = f"the audit ({how.to('m', 'audit')})"
        advice = f"Before merging, {read_dispute(case, first.task_id)} and {audit}. Then "
        if first.task and case.takes_tasks_back:
            advice += f"send it back ({how.to_reopen(first.task_id)}), or "
        advice += f"accept the run as it is ({how.to('a', 'ack')})."
        yield Rank.OBJECTED, Conclusion(Attention.NEEDS_YOU, OVER_OBJECTION, headline, advice, first.task_id)


def stuck(case: Case) -> Iterator[TaskReviews]:
    """The tasks that are not converging."""
    for issue in () if case.life.finished else case.facts.convergence.issues:
        if len(issue.objections) >= MOST_OBJECTIONS and _lasted(issue) >= 2 * case.life.quiet_limit:
            yield issue


def _lasted(issue: TaskReviews) -> timedelta:
    times = [review.time for review in issue.objections if review.time]
    return max(times) - min(times) if times else timedelta()


def is_it_converging(case: Case) -> Asked:
    if not (issue := max(stuck(case), key=lambda issue: len(issue.objections), default=None)):
        return
    tally = f"{len(issue.objections)} objections to task {issue.task_id} in {rough_span(_lasted(issue))}"
    rule = (
        f"An objection stands, and the task has had {MOST_OBJECTIONS}, deferred or not, over at least twice "
        f"the quiet limit ({span(2 * case.life.quiet_limit)}). The round count is not affected."
    )
    yield Step("Converging?", False, tally, tuple(review.ref for review in issue.objections[-3:]), rule)
    headline = f"Not converging: {tally}; the last: {one_line(issue.objections[-1].summary, 100)}"
    advice = (
        f"{capitalised(read_dispute(case, issue.task_id))}, and settle it: tell the agents what to do, "
        f"or release it to let them go on ({case.how.to_release(issue.task_id)})."
    )
    yield from waiting(
        case, Conclusion(Attention.NEEDS_YOU, "not_converging", headline, advice, issue.task_id)
    )
