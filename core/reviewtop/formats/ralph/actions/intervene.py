"""A person's hold, and a person's word to the agents."""

from datetime import datetime

from msgspec.structs import replace

from reviewtop.actions.plan import Plan, checked_text
from reviewtop.actions.writes import Append, Write, read_for_edit, with_final_newline
from reviewtop.formats.ralph.actions.edits import chat_message, progress_note, set_approval_flag, signal_line
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import (
    CHAT,
    PROGRESS,
    SIGNALS,
    SpecFiles,
)
from reviewtop.formats.ralph.parse.signals import parse_signals
from reviewtop.formats.ralph.plugins import Hook, SpecPlacement
from reviewtop.formats.ralph.rules.loop import LoopGate, outlook
from reviewtop.io.files import decode
from reviewtop.model.agents import Role
from reviewtop.model.decisions import Decision, FlagHold
from reviewtop.model.errors import UsageError, WriteError
from reviewtop.model.text import clean, one_line
from reviewtop.runs.tasks import ALL_TASKS

_HOLD_EFFECT = (
    "Takes effect when the agent next pauses, since only then does its hook run. That may be tasks from now, "
    "and a subagent that finishes in the background starts it again."
)
_UNCERTAIN_HOLD_EFFECT = (
    "It may not stop this executor. Its subagents work in the background, and each that finishes starts a "
    "new turn, whatever the hook says. To be sure, stop them in its session."
)


def plan_hold(facts: RalphFacts, now: datetime, case: RalphCase, task: str | None, reason: str) -> Plan:
    files, harness = facts.files, case.harness
    task, reason = chosen_task(facts, task, case), checked_text(reason, "A hold needs a reason.")
    by_flag = any(candidate.holds_by_flag for candidate in harness.candidates)
    writes: list[Write] = []
    hold, detail = None, ""
    edits: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    if harness.may_read_signals:
        detail = signal_line(files, "HOLD", task, "active", reason, now)
        writes, warnings = [Append(files.folder / SIGNALS, detail)], unseen_warning(files)
    elif not by_flag:
        raise refusal(f"{harness.candidates[0].title}'s loop obeys no hold")
    obstacle = _why_no_flag(files, case) if by_flag else ""
    if obstacle and not writes:
        raise refusal(obstacle)
    if by_flag and not obstacle:
        writes.append(set_approval_flag(files.folder / files.state_name, True))
        hold, edits = (
            FlagHold(task, one_line(reason, 400), now),
            (f"Edit {files.state_name}: awaitingApproval becomes true",),
        )
    goes_on = _would_go_on(files, case)
    if harness.known and goes_on:
        raise refusal(f"{harness.known.title}'s hook would go on regardless: {_regardless(files)}")
    if goes_on is None and files.state and files.state.prototypes:
        warnings += ("A prototype is active, so whether the hook will stop for this cannot be told.",)
    elif goes_on is not False:
        warnings += (f"Not every harness will stop for this: {_regardless(files)}.",)
    executor = case.evidence.agent(Role.EXECUTOR)
    entry = Decision("hold", now, "held", f"HOLD on {task}: {one_line(reason)}", task, detail=detail.strip())
    return Plan(
        entry,
        tuple(writes),
        edits,
        warnings=warnings,
        needs_journal=bool(hold),
        hold=hold,
        effect=_UNCERTAIN_HOLD_EFFECT if executor and executor.delegates_in_background else _HOLD_EFFECT,
    )


def refusal(reason: str) -> WriteError:
    return WriteError(f"Nothing was written: {reason}. To stop the run, press Esc in the agent's session.")


def _why_no_flag(files: SpecFiles, case: RalphCase) -> str:
    if not files.state:
        return f"{files.absence(files.state_name)}, so no loop is running"
    if files.state.awaiting_approval:
        return "the run is already held" if case.evidence.hold else "the run already waits for your approval"
    # In any other phase, a release could not tell our flag from the phase's own request for approval.
    return (
        ""
        if files.state.executing
        else f"a hold works only in execution, and the phase is {files.state.phase or 'not set'}"
    )


def _would_go_on(files: SpecFiles, case: RalphCase) -> bool | None:
    """Whether the hook sends the agent on before it comes to look at the hold."""
    held = replace(files, state=replace(files.state, awaiting_approval=True)) if files.state else files
    hooks = tuple(Hook(harness, True, files.folder, None) for harness in case.harness.candidates)
    place = SpecPlacement(case.evidence.place.project, hooks=hooks)
    return outlook(held, LoopGate((), ()), place, case.harness.candidates).continues


def _regardless(files: SpecFiles) -> str:
    if files.state and files.state.quick_mode and not files.state.executing:
        return "in quick mode, it does until execution begins"
    if files.state and files.state.prototypes:
        return "with its count of tasks reached, it does while a prototype is active"
    return "with its count of tasks reached, it does while any box in tasks.md is open"


def plan_say(facts: RalphFacts, now: datetime, case: RalphCase, task: str | None, text: str) -> Plan:
    task, text = chosen_task(facts, task, case), checked_text(text, "There is nothing to say.")
    folder, reads_chat = facts.files.folder, {harness.reads_signals for harness in case.harness.candidates}
    writes, effects = [], []
    if True in reads_chat:
        writes.append(Append(folder / CHAT, chat_message("All", task, "OVER", text, now)))
        effects.append("RalphHarness's agents read the chat before each task and each review")
    if False in reads_chat:
        writes.append(Append(folder / PROGRESS, progress_note(task, text, now)))
        effects.append(f"the executor is given {PROGRESS} with its next task")
    for write in writes:
        read_for_edit(write.path)  # refuses a pipe or a folder in its place
    where = " and ".join("chat" if write.path.name == CHAT else PROGRESS for write in writes)
    entry = Decision("say", now, "said", f"Said in {where}: {one_line(text)}", task, detail=clean(text))
    return Plan(entry, tuple(writes), effect=f"Takes effect later: {'; '.join(effects)}.")


def chosen_task(facts: RalphFacts, written: str | None, case: RalphCase) -> str:
    """The task named, or else the current one."""
    if not written:
        return (case.current.id if case.current else "") or ALL_TASKS
    found = facts.names.resolve(one_line(written))
    if len(found) != 1 or not (found[0] == ALL_TASKS or found[0] in facts.names):
        raise UsageError(f"tasks.md has no task {one_line(written, 60)}; give one task id, or all.")
    return found[0]


def unseen_warning(files: SpecFiles) -> tuple[str, ...]:
    """Says so if an event appended now would come after a line at which the harness gives up."""
    _, data = read_for_edit(files.folder / SIGNALS)
    error = parse_signals(decode(with_final_newline(data)) + "{}\n", SIGNALS).syntax_error
    return (
        (f"The harness will not see this: it stops reading at {error.ref.label}. Repair that line.",)
        if error
        else ()
    )
