"""The harness's counters, each against its limit."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from reviewtop.formats.ralph.parse.state import State
from reviewtop.formats.ralph.parse.tasks import SpecTasks
from reviewtop.model.verdict import Ref

MOST_REPAIRS = 2


class Limit(Struct, frozen=True):
    counter: Literal["iterations", "attempts", "fix attempts", "nested fixes"]
    task: str
    used: int
    allowed: int
    setting: str
    ref: Ref
    task_is_done: bool = False  # RalphHarness's hook stops for its fixes all the same

    @property
    def reached(self) -> bool:
        """The last attempt is still allowed; the other counters stop the loop on reaching their limit."""
        return self.used > self.allowed if self.counter == "attempts" else self.used >= self.allowed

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


def limits(state: State, tasks: SpecTasks) -> Iterator[Limit]:
    iterations = state.global_iteration, state.max_global_iterations
    yield Limit("iterations", "", *iterations, "maxGlobalIterations", state.ref("globalIteration"))
    pointed = tasks.pointed_at(state.task_index)
    if current := pointed if pointed and not pointed.done else tasks.first_open:
        attempts = state.task_iteration + state.unmarks.get(current.id, 0), state.max_task_iterations
        yield Limit("attempts", current.id, *attempts, "maxTaskIterations", state.ref("taskIteration"))
    done = {task.id for task in tasks.tasks if task.done}
    for task, fix in state.fixes.items():
        ref, depth = state.ref("fixTaskMap"), max((name.count(".") - 1 for name in fix.fix_tasks), default=0)
        yield Limit(
            "fix attempts", task, fix.attempts, state.max_fixes, "maxFixTasksPerOriginal", ref, task in done
        )
        yield Limit("nested fixes", task, depth, state.max_fix_depth, "maxFixTaskDepth", ref, task in done)
