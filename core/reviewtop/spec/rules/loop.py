"""What the harness's own checks will conclude, which is often not what the agents meant."""

from msgspec import Struct

from reviewtop.model.text import plural
from reviewtop.model.verdict import Ref, Step
from reviewtop.spec.evidence import Placement
from reviewtop.spec.parse.chat import Marker
from reviewtop.spec.parse.files import CHAT, SIGNALS, STATE, TASKS, SpecFiles
from reviewtop.spec.parse.signals import Signal
from reviewtop.spec.rules.limits import limits

RESUME = "Clearing a cause restarts nothing: resume the run in the executor's session."


class LoopGate(Struct, frozen=True):
    counted: tuple[Signal, ...]
    markers: tuple[Marker, ...]

    @property
    def closed(self) -> bool:
        return bool(self.counted or self.markers)

    @property
    def refs(self) -> tuple[Ref, ...]:
        return tuple(cause.ref for cause in self.counted[:3]) + tuple(cause.ref for cause in self.markers[:3])

    @property
    def summary(self) -> str:
        causes = [f"it counts {plural(len(self.counted), 'active signal')}"] if self.counted else []
        if self.markers:
            marker = self.markers[0]
            causes.append(
                f"chat.md has {'the sample' if marker.from_starter else 'a lone'} {marker.ref.excerpt}"
            )
        return " and ".join(causes) or "it counts 0 active signals and no chat marker"


def loop_gate(files: SpecFiles) -> LoopGate:
    """The harness does not fold resolutions, and its count stops at the first syntax error."""
    error = files.signals.syntax_error
    counted = [
        event
        for event in files.signals.events
        if event.counted and not (error and (event.ref.line or 0) > (error.ref.line or 0))
    ]
    return LoopGate(tuple(counted), files.chat.markers)


def loop_checks(files: SpecFiles, gate: LoopGate, place: Placement) -> tuple[Step, ...]:
    """The stop hook's checks, in its order. The loop continues only if every answer is YES."""
    state, tasks = files.state, files.tasks

    def unless_unrecorded(name: str, answer: bool) -> bool | None:
        return None if name in files.not_recorded else answer

    def said(name: str, detail: str) -> str:
        return files.absence(name) if name in files.not_recorded else detail

    steps = [
        Step(
            "Plugin enabled?",
            place.plugin_enabled,
            "settings " + ("do not turn it off" if place.plugin_enabled else "say enabled: false"),
        ),
        Step(
            "Current spec?",
            place.is_current,
            ".current-spec " + ("names it" if place.is_current else "does not name it"),
        ),
        Step(
            "State file?",
            unless_unrecorded(STATE, state is not None),
            files.absence(STATE) or "the state file is there",
            (files.ref(STATE),),
        ),
        Step(
            "Work left?",
            unless_unrecorded(TASKS, not tasks.finished),
            said(TASKS, f"{tasks.done} of {tasks.total} tasks checked"),
            inferred=True,
            rule="The hook looks for a completion notice in the session, which is not on disk here.",
        ),
    ]
    if state:
        iterations, *others = limits(state, tasks)
        spent = [limit for limit in others if limit.reached and limit.counter != "attempts"]
        index, total = state.task_index or 0, state.total_tasks or 0
        phase = f"phase is {state.phase or 'not set'}" + (", in quick mode" if state.quick_mode else "")
        approval = f"awaitingApproval is {str(state.awaiting_approval).lower()}"
        steps += [
            Step("Iterations left?", not iterations.reached, iterations.label, (iterations.ref,)),
            Step(
                "Fixes left?",
                not spent,
                spent[0].label if spent else "no fix limit reached",
                (state.ref("fixTaskMap"),),
            ),
            Step("Executing?", state.phase == "execution" or state.quick_mode, phase, (state.ref("phase"),)),
            Step(
                "Pointer in range?",
                index < total,
                f"taskIndex {index}, totalTasks {total}",
                (state.ref("taskIndex"),),
            ),
            Step("Approved?", not state.awaiting_approval, approval, (state.ref("awaitingApproval"),)),
        ]
    steps += [
        Step(
            "Signal count 0?",
            unless_unrecorded(SIGNALS, not gate.counted),
            said(SIGNALS, f"the harness counts {plural(len(gate.counted), 'active signal')}"),
            tuple(event.ref for event in gate.counted[:3]) or (files.ref(SIGNALS),),
            "It counts each blocking event whose status is exactly active, even if resolved later.",
        ),
        Step(
            "Chat clear?",
            unless_unrecorded(CHAT, not gate.markers),
            said(CHAT, f"chat.md has {plural(len(gate.markers), 'lone marker')}"),
            tuple(marker.ref for marker in gate.markers[:3]) or (files.ref(CHAT),),
            "A line that is exactly [HOLD], [PENDING], [URGENT] or [DEADLOCK] stops the loop, however old.",
        ),
    ]
    return tuple(steps)


def loop_continues(checks: tuple[Step, ...]) -> bool | None:
    answers = {check.answer for check in checks}
    return False if False in answers else None if None in answers else True


def loop_answer(checks: tuple[Step, ...]) -> str:
    if continues := loop_continues(checks):
        return "Yes: every check passes."
    causes = "; ".join(check.detail for check in checks if check.answer is continues)
    return f"{'Not known' if continues is None else 'No'}: {causes}."
