"""Whether the reviewer is still there, and still heeded."""

from reviewtop.formats.ralph.parse.files import REVIEWS
from reviewtop.formats.ralph.rules.convergence import TaskHistory
from reviewtop.model.times import LATEST
from reviewtop.runs.case import Case
from reviewtop.runs.rules.pace import ticked_since

_TICKS_UNSEEN = 5
REVIEWER_RULE = (
    f"The reviewer is silent once {_TICKS_UNSEEN} tasks were ticked, and twice the quiet limit has passed, "
    "since its last sign. It is ignored once other tasks are ticked after a critical FAIL that still stands."
)


def ignored_review(case: Case) -> TaskHistory | None:
    written = case.evidence.written.get(REVIEWS, LATEST)
    for issue in case.analysis.convergence.issues:
        review = issue.reviews[-1]
        if review.status == "FAIL" and review.severity == "critical":
            since = ticked_since(case.evidence, min(review.time or written, written), issue.task)
            # Ticking the task itself again is an answer, if not yet an accepted one.
            if since and issue.task_id not in since:
                return issue
    return None


def ticked_past_the_reviewer(case: Case) -> list[str]:
    """Empty until they are enough, and it has been long enough, to call the reviewer silent."""
    sign, histories = case.life.reviewer, case.analysis.convergence.histories
    if not sign or case.now - sign.time < 2 * case.standing.quiet_limit:
        return []
    tasks = case.files.tasks.tasks
    furthest = next((task for task in reversed(tasks) if task.id in histories), next(iter(tasks), None))
    ticked = ticked_since(case.evidence, sign.time, furthest)
    return ticked if len(ticked) >= _TICKS_UNSEEN else []
