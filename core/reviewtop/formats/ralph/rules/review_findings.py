"""What is amiss in a run's reviews, or cannot be told from them."""

from collections.abc import Iterator

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import REVIEWS
from reviewtop.model.text import plural, some
from reviewtop.model.verdict import Finding, Severity
from reviewtop.runs.facts import LIFTING, OBJECTIONS, Review
from reviewtop.runs.rules.objections import unanswered
from reviewtop.runs.tasks import role


def in_the_reviews(case: RalphCase) -> Iterator[Finding]:
    facts, say = case.facts, case.how.to_say()
    files = facts.files
    checked = (h for h in facts.convergence.failures if h.task and h.task.done)
    if failed := [h for h in checked if not files.tasks.open_fix_of(h.task_id)]:
        message = f"Checked, though a FAIL stands: {some([h.task_id for h in failed])}."
        fix = f"Ask the reviewer to look again ({say})."
        if case.takes_tasks_back:
            reopen = case.how.to_reopen(failed[0].task_id)
            fix = f"Send it back ({reopen}), or ask the reviewer to look again ({say})."
        is_accepted = case.life.finished and not unanswered(case)
        severity = Severity.NOTE if is_accepted else Severity.WARNING
        yield Finding("checked_but_failed", severity, message, fix, failed[0].verdict.ref)
    yield from _unrecognised(case)
    yield from _out_of_order(case)
    if not files.reviews and not any(role(message.writer) == "reviewer" for message in files.chat.messages):
        return
    if waiting := [task for task in facts.unreviewed if task.id]:
        listed = some([task.id for task in waiting])
        message = f"{plural(len(waiting), 'checked task')} with no verdict in {REVIEWS}: {listed}."
        fix = f"Check that the reviewer is still running, or ask it to catch up ({say})."
        if case.life.finished:
            fix = "Look at them yourself before merging."
        yield Finding("unreviewed_tasks", Severity.NOTE, message, fix, waiting[0].ref)


def _unrecognised(case: RalphCase) -> Iterator[Finding]:
    if unclear := [entry for entry in case.files.unclear_reviews if not _is_superseded(entry, case)]:
        first = unclear[0]
        said = f'says "{first.criterion}", which is no known verdict' if first.criterion else "has no verdict"
        more = f"; {len(unclear) - 1:,} more cannot be read either" if len(unclear) > 1 else ""
        message = f"The review of {first.task} {said}, so it is not counted{more}."
        fix = f"Read {first.ref.label}, and have its status written as PASS, FAIL or WARNING."
        yield Finding("verdict_not_recognised", Severity.WARNING, message, fix, first.ref)


def _is_superseded(entry: Review, case: RalphCase) -> bool:
    names, histories = case.facts.names, case.facts.convergence.histories
    verdicts = (
        h.verdict if (h := histories.get(names.at_position(t))) else None for t in names.resolve(entry.task)
    )
    return entry.resolved or all(
        later and later.status in (*LIFTING, *OBJECTIONS) and (later.ref.line or 0) > (entry.ref.line or 0)
        for later in verdicts
    )


def _out_of_order(case: RalphCase) -> Iterator[Finding]:
    histories = case.facts.convergence.histories.values()
    if doubtful := [(history, *history.misordered) for history in histories if history.misordered]:
        history, above, below = doubtful[0]
        more = f" So it is with {some([h.task_id for h, _, _ in doubtful[1:]])}." if doubtful[1:] else ""
        message = (
            f"The {below.status} on {history.task_id} is below a {above.status} that is dated later; "
            f"the {history.verdict.status} is taken to stand.{more}"
        )
        fix = f"Read {above.ref.label} and {below.ref.label}, and have the right verdict added at the end."
        yield Finding("reviews_out_of_order", Severity.WARNING, message, fix, below.ref)
