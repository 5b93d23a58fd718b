"""A run whose task was sent back, and which no agent has taken up since."""

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.model.agents import Role
from reviewtop.model.verdict import Attention, Conclusion, Step
from reviewtop.runs.rules.asking import Asked, waiting

IN_A_NEW_SESSION = (
    " in a new session. The old one has already said ALL_TASKS_COMPLETE, so the loop would not go on there."
)


def was_it_resumed(case: RalphCase) -> Asked:
    reopened_at, task, work = case.standing.reopened_at, case.facts.pointed, case.life.last_work
    if not (reopened_at and task and case.life.live) or (work and work.time > reopened_at):
        return
    if _may_be_running(case):
        return
    rule = "Reopening a task starts nothing. The run waits until its executor shows a sign of life."
    detail = f"task {task.name} was sent back, with no sign of the executor since"
    yield Step("Resumed since reopening?", False, detail, (task.ref,), rule)

    advice = f"Resume it {case.harness.resume}{IN_A_NEW_SESSION if _had_finished(case) else '.'}"
    if outlook := case.standing.outlook:
        advice += outlook.see_to_first
    headline = f"Reopened, and waits to be resumed; next is task {task.name[:40]}"
    yield from waiting(case, Conclusion(Attention.NEEDS_YOU, "reopened", headline, advice))


def _had_finished(case: RalphCase) -> bool:
    tasks = case.files.tasks
    return all(task.done or tasks.is_reopened(task) for task in tasks.tasks)


def _may_be_running(case: RalphCase) -> bool:
    """Then its loop comes to the task by itself."""
    if case.evidence.agent(Role.EXECUTOR):
        return case.is_busy
    # A state file that no agent has written is the one that we restored, so no loop was running.
    had_a_loop = case.files.state_name in case.evidence.written
    return had_a_loop and not _had_finished(case) and (case.is_busy or not case.life.quiet)
