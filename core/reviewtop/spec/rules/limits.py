"""The harness's counters, each against its limit."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.state import State
from reviewtop.spec.parse.tasks import TaskList


class Limit(Struct, frozen=True):
    counter: Literal["iterations", "attempts", "fix attempts", "nested fixes"]
    task: str
    used: int
    allowed: int
    setting: str
    ref: Ref

    @property
    def reached(self) -> bool:
        return self.used >= self.allowed and self.used > (self.counter in ("iterations", "attempts"))

    @property
    def near(self) -> bool:
        return (
            not self.reached
            and self.used > 1
            and (self.used + 1 == self.allowed or self.used >= 0.8 * self.allowed)
        )

    @property
    def label(self) -> str:
        return f"{self.used} of {self.allowed} {self.counter} used" + (
            f" on task {self.task}" if self.task else ""
        )


def limits(state: State, tasks: TaskList) -> Iterator[Limit]:
    iterations = state.global_iteration, state.max_global_iterations
    yield Limit("iterations", "", *iterations, "maxGlobalIterations", state.ref("globalIteration"))
    if current := tasks.first_open:
        attempts = state.task_iteration + state.unmarks.get(current.id, 0), state.max_task_iterations
        yield Limit("attempts", current.id, *attempts, "maxTaskIterations", state.ref("taskIteration"))
    done = {task.id for task in tasks.tasks if task.done}
    parents = {child: task for task, fix in state.fixes.items() for child in fix.fix_tasks}
    for task, fix in state.fixes.items():
        if task not in done:
            ref = state.ref("fixTaskMap")
            yield Limit("fix attempts", task, fix.attempts, state.max_fixes, "maxFixTasksPerOriginal", ref)
            depth, ancestor = 0, task
            while ancestor in parents and depth < min(state.max_fix_depth, 50):
                depth, ancestor = depth + 1, parents[ancestor]
            yield Limit("nested fixes", task, depth, state.max_fix_depth, "maxFixTaskDepth", ref)
