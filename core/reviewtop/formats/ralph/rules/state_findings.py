"""What is wrong in, or with, a run's state file."""

from collections.abc import Iterator

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.state import State
from reviewtop.formats.ralph.rules.limits import MOST_REPAIRS, limits
from reviewtop.model.text import plural, some
from reviewtop.model.verdict import Finding, Severity

ERROR, WARNING, NOTE = Severity.ERROR, Severity.WARNING, Severity.NOTE
HIGH_ATTEMPTS = 3


def in_the_state(case: RalphCase) -> Iterator[Finding]:
    if state := case.files.state:
        yield from _outdated(case, state)
        yield from _pointer(case, state)
        yield from _stuck_signs(case, state)
        yield from _limits(case, state)


def active_prototypes(case: RalphCase) -> Iterator[Finding]:
    if (state := case.files.state) and state.prototypes and case.files.complete:
        message = f"The tasks are done, but the state lists {plural(state.prototypes, 'active prototype')}."
        fix = "Finish or cancel each in the executor's session: until then the run does not complete."
        yield Finding("prototype_active", WARNING, message, fix, state.ref("activePrototypes"))


def _outdated(case: RalphCase, state: State) -> Iterator[Finding]:
    outrun = case.standing.outrun
    if outrun or (case.standing.state_outrun and not state.executing):
        claim = outrun[0].reason if outrun else f"the phase is {state.phase or 'not set'}"
        message = f"The state file says that {claim}, but the run has gone on since."
        fix = f"Correct {state.ref('').label} while the run is paused, or its loop may stop there."
        yield Finding(
            "state_outdated", WARNING, message, fix, outrun[0].ref if outrun else state.ref("phase")
        )


def _pointer(case: RalphCase, state: State) -> Iterator[Finding]:
    tasks, due = case.files.tasks, case.current
    if not state.executing or state.task_index is None or not due or not tasks.harness_lines:
        return
    pointed, total = tasks.pointed_at(state.task_index), state.total_tasks
    miscount = (
        f"totalTasks is {total}, but tasks.md has {tasks.total}." if total not in (None, tasks.total) else ""
    )
    if pointed is tasks.first_open:
        if miscount:
            fix = f"Set totalTasks to {tasks.total} while the run is paused."
            yield Finding("task_pointer_drift", NOTE, miscount, fix, state.ref("totalTasks"))
        return
    due = tasks.first_open or due
    target = f"{'checked task' if pointed.done else 'task'} {pointed.name}" if pointed else "no task"
    message = f"taskIndex {state.task_index} points at {target}; the first open one is {due.name}. {miscount}"
    # For a moment after each tick, the pointer is rightly one behind.
    just_behind = tasks.pointed_at(state.task_index + 1) in (due, case.current)
    lines = tasks.harness_lines
    index = lines.index(due.ref.line) if due.ref.line in lines else "that task"
    fix = f"If the run stalls or skips work, pause it and set taskIndex to {index}."
    yield Finding(
        "task_pointer_drift", NOTE if just_behind else WARNING, message.strip(), fix, state.ref("taskIndex")
    )


def _stuck_signs(case: RalphCase, state: State) -> Iterator[Finding]:
    if state.breaker_open:
        message = f"The circuit breaker is open: {state.breaker_reason or 'no reason given'}."
        fix = "Remove the cause, set circuitBreaker.state to closed, and resume the run."
        yield Finding("breaker_open", ERROR, message, fix, state.ref("circuitBreaker"))
    if state.failed_story:
        spent = state.repair_iteration >= MOST_REPAIRS
        message = (
            f"The story {state.failed_story} failed verification: "
            f"repair {state.repair_iteration} of {MOST_REPAIRS}."
        )
        fix = "Read the failure in .progress.md. After the last repair, the run waits for a person."
        yield Finding(
            "story_in_repair", ERROR if spent else WARNING, message, fix, state.ref("repairIteration")
        )
    if failing := state.failing_checks:
        message = f"The last CI snapshot fails: {some(failing)}."
        yield Finding(
            "ci_failing",
            WARNING,
            message,
            "Run those checks in the project before merging.",
            state.ref("ciSnapshot"),
        )


def _limits(case: RalphCase, state: State) -> Iterator[Finding]:
    outrun = {blocker.reason for blocker in case.standing.outrun}
    stops_for_fixes = any(harness.stops_at_fix_limit for harness in case.harness.candidates)
    for limit in limits(state, case.files.tasks):
        if (limit.label in outrun and limit.counter == "attempts") or (
            limit.task_is_done and not (limit.reached and stops_for_fixes)
        ):
            continue
        fix = f"See what keeps failing; raise {limit.setting} only if the run is getting somewhere."
        if limit.task_is_done:
            message = f"RalphHarness stops for {limit.label}, though that task is checked."
            yield Finding("limit_reached", ERROR, message, f"Remove {limit.task} from fixTaskMap.", limit.ref)
        elif limit.reached:
            yield Finding("limit_reached", ERROR, f"A limit is reached: {limit.label}.", fix, limit.ref)
        elif limit.near:
            yield Finding("limit_near", WARNING, f"A limit is near: {limit.label}.", fix, limit.ref)
        if limit.counter == "attempts" and limit.used >= HIGH_ATTEMPTS:
            message = f"Task {limit.task} is on attempt {limit.used}, counting the times it was unchecked."
            fix = (
                f"Read its dispute ({case.how.to('v', 'why', '--task', limit.task)}): "
                "the task or its Verify command may be wrong."
            )
            yield Finding("attempts_high", WARNING, message, fix, limit.ref)
