"""What the harness's own checks will conclude, which is often not what the agents meant."""

import os
from collections.abc import Iterator, Sequence

from msgspec import Struct

from reviewtop.formats.ralph.parse.chat import Marker
from reviewtop.formats.ralph.parse.files import CHAT, SIGNALS, SpecFiles
from reviewtop.formats.ralph.parse.harnesses import CODEX, SPECKIT, Harness, is_speckit
from reviewtop.formats.ralph.parse.signals import Signal
from reviewtop.formats.ralph.parse.state import State
from reviewtop.formats.ralph.parse.tasks import SpecTasks
from reviewtop.formats.ralph.plugins import Hook, hooks_of
from reviewtop.formats.ralph.rules.limits import limits
from reviewtop.model.text import plural
from reviewtop.model.verdict import Ref, Step
from reviewtop.runs.case import Outlook
from reviewtop.runs.evidence import Placement

RESUME = "Clearing a cause restarts nothing: resume the run in the executor's session."


_UNSEEN_CAUSES = (
    "Whether the agent has announced ALL_TASKS_COMPLETE, or the hook has already sent it on this turn. "
    "Either ends the loop."
)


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
            what = "template's example" if marker.from_starter else "line"
            causes.append(
                f"the harness takes the {what} {marker.ref.excerpt} at {marker.ref.label} for a hold"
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


def outlook(files: SpecFiles, gate: LoopGate, place: Placement, candidates: Sequence[Harness]) -> Outlook:
    """With several candidates, only what all of them agree on."""
    hooks = {hook.harness: hook for hook in hooks_of(place)}
    each = [
        tuple(_checks(files, gate, hooks.get(harness) or Hook(harness, True, None, None)))
        for harness in candidates
    ]
    answers = [_continues(checks) for checks in each]
    if len(set(answers)) == 1:
        return Outlook(answers[0], each[0], _UNSEEN_CAUSES, RESUME)
    words = {True: "continues", False: "stops", None: "may stop"}
    detail = ", ".join(f"{h.title} {words[answer]}" for h, answer in zip(candidates, answers, strict=True))
    stopping = each[answers.index(False)] if False in answers else each[0]
    return Outlook(
        None,
        (*stopping, Step("Same on every harness?", None, detail, rule="Say which with --harness.")),
        restart=RESUME,
    )


def _continues(checks: tuple[Step, ...]) -> bool | None:
    answers = {check.answer for check in checks}
    return False if False in answers else None if None in answers else True


def _checks(files: SpecFiles, gate: LoopGate, hook: Hook) -> Iterator[Step]:
    """The hook's, in its order. The loop continues only if every answer is YES."""
    harness, state, name = hook.harness, files.state, files.state_name
    if harness.has_settings:
        said = "do not turn it off, as the hook reads them" if hook.enabled else "say enabled: false"
        yield Step("Plugin enabled?", hook.enabled, f"settings {said}")
    named = hook.spec == files.folder and is_speckit(files.folder) == (harness is SPECKIT)
    pointer = os.path.basename(harness.pointer)
    yield Step("Current spec?", named, f"{pointer} {'names it' if named else 'does not lead the hook to it'}")
    found = None if name in files.not_recorded else state is not None
    yield Step("State file?", found, files.absence(name) or "the state file is there", (files.ref(name),))
    if state:
        for check, settles in _state_checks(state, files.tasks, harness):
            yield check
            if settles:
                return
    if harness.reads_signals:
        yield from _gate_checks(files, gate)


def _state_checks(state: State, tasks: SpecTasks, harness: Harness) -> Iterator[tuple[Step, bool]]:
    """Each with whether the hook then continues without looking further."""
    iterations, *others = limits(state, tasks)
    if harness.stops_at_iteration_limit:
        yield Step("Iterations left?", not iterations.reached, iterations.label, (iterations.ref,)), False
    if harness.stops_at_fix_limit:
        spent = next((limit for limit in others if limit.reached and limit.counter != "attempts"), None)
        detail = spent.label if spent else "no fix limit reached"
        yield Step("Fixes left?", not spent, detail, (state.ref("fixTaskMap"),)), False
    executing = state.phase == "execution"
    index, total = state.task_index or 0, state.total_tasks or 0
    quick, remark = (False, "") if executing else _quick_mode(state, harness)
    if state.prototypes and not quick and (harness.has_newer_hook or harness is CODEX):
        yield _prototype_check(state, harness.has_newer_hook and executing and 0 < total <= index), True
    detail = f"phase is {state.phase or 'not set'}{remark}"
    yield Step("Executing?", executing or quick, detail, (state.ref("phase"),)), quick
    open_box = tasks.open_box if harness.open_boxes_continue and executing and 0 < total <= index else None
    detail = f"taskIndex {index}, totalTasks {total}" + (
        f", but {open_box.label} is open" if open_box else ""
    )
    refs = (open_box or state.ref("taskIndex"),)
    yield Step("Tasks left?", index < total or bool(open_box), detail, refs), bool(open_box)
    if harness.stops_for_approval:
        detail = f"awaitingApproval is {str(state.awaiting_approval).lower()}"
        yield Step("Approved?", not state.awaiting_approval, detail, (state.ref("awaitingApproval"),)), False


def _quick_mode(state: State, harness: Harness) -> tuple[bool, str]:
    """Whether it sends the agent on, and a remark on that. Only the state's keys show the hook's version."""
    if not (harness.quick_mode_continues and state.quick_mode):
        return False, ""
    if not harness.has_newer_hook or state.quick_authorised:
        return True, ", and quick mode goes on regardless"
    if state.newer_key:
        return False, ", and quick mode lacks the quickAuthorization.source that this version needs"
    return True, ", and quick mode goes on regardless (after 4.9, only with a quickAuthorization.source)"


def _prototype_check(state: State, would_complete: bool) -> Step:
    active = f"activePrototypes has {plural(state.prototypes, 'prototype')}"
    effect = "so the run may not complete" if would_complete else "and what its hook does then cannot be told"
    return Step(
        "Sent on for a prototype?",
        True if would_complete else None,
        f"{active}, {effect}",
        (state.ref("activePrototypes"),),
        "smart-ralph's newer hook lets no run complete while a prototype is active.",
        inferred=True,
    )


def _gate_checks(files: SpecFiles, gate: LoopGate) -> Iterator[Step]:
    unread = files.not_recorded | files.unreadable
    yield Step(
        "Signal count 0?",
        None if SIGNALS in unread else not gate.counted,
        files.absence(SIGNALS)
        if SIGNALS in unread
        else f"the harness counts {plural(len(gate.counted), 'active signal')}",
        tuple(event.ref for event in gate.counted[:3]) or (files.ref(SIGNALS),),
        "It counts each blocking event whose status is exactly active, even if resolved later.",
    )
    yield Step(
        "Chat clear?",
        None if CHAT in unread else not gate.markers,
        files.absence(CHAT)
        if CHAT in unread
        else f"chat.md has {plural(len(gate.markers), 'line')} like [HOLD]",
        tuple(marker.ref for marker in gate.markers[:3]) or (files.ref(CHAT),),
        "A line that is exactly [HOLD], [PENDING], [URGENT] or [DEADLOCK] stops the loop, however old.",
    )
