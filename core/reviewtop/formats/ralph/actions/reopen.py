"""A person sends a task back to the loop, with their reason."""

import json
import os
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.actions.plan import Plan, checked_text
from reviewtop.actions.writes import NOTHING_WRITTEN, Append, Create, Replace, Write, read_for_edit
from reviewtop.formats.ralph.actions.edits import chat_message, read_state, reread, rewritten
from reviewtop.formats.ralph.actions.requeue import Requeued, fix_for, requeue, yet_to_come
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import CHAT, TASKS, SpecFiles
from reviewtop.formats.ralph.parse.state import parse_state
from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.formats.ralph.rules.loop import outlook
from reviewtop.formats.ralph.rules.reopened import IN_A_NEW_SESSION
from reviewtop.io.files import decode, stamp
from reviewtop.io.jsonl import Record
from reviewtop.model.agents import Role
from reviewtop.model.decisions import Decision, RoundAction
from reviewtop.model.errors import UsageError, WriteError
from reviewtop.model.text import clean, nearest, one_line, some
from reviewtop.runs.tasks import Task

_NEW_STATE = {
    "maxTaskIterations": 5,
    "globalIteration": 1,
    "maxGlobalIterations": 100,
}  # the plugins' defaults


def plan_reopen(facts: RalphFacts, now: datetime, case: RalphCase, task: str | None, reason: str) -> Plan:
    reason, path = checked_text(reason, "Reopening a task needs a reason."), facts.files.folder / TASKS
    # The bytes come before the parse, so that a write in between fails the check made before renaming.
    (was, data), state_was = read_for_edit(path), stamp(facts.files.folder / facts.files.state_name)
    facts = reread(case, facts.actions)
    files, chosen = facts.files, _chosen(facts, task)
    pointer = (files.state.task_index or 0) if files.state and files.state.executing else None
    if obstacle := case.why_no_loop or _why_not(files, chosen, pointer, case):
        raise WriteError(f"{NOTHING_WRITTEN}{obstacle}.")
    queued = requeue(data, files.tasks, chosen, reason, pointer, case.is_busy)
    tasks = parse_tasks(decode(queued.data), str(path))
    if not ((given := tasks.pointed_at(queued.index)) and given.name == queued.id and not given.done):
        raise WriteError(
            f"{NOTHING_WRITTEN}the loop would not find a task added to {TASKS}; add it yourself."
        )

    state, changes = _state_write(files, queued, case)
    state = replace(state, was=state_was) if isinstance(state, Replace) else state
    writes: list[Write] = [Replace(path, was, queued.data), state]
    if case.harness.known and case.harness.known.reads_signals:
        words = f"Sent back{f' as task {queued.id}' if chosen.done else ''}: {reason}"
        writes.append(
            Append(files.folder / CHAT, chat_message("All", chosen.id or queued.id, "OVER", words, now))
        )
    what = f"Add to {TASKS} at line" if chosen.done else f"Move task {chosen.name} to {TASKS} line"
    edits = (f"{what} {given.ref.line}:", *(f"  {line}" for line in queued.added.split("\n")), changes)
    summary = f"Sent {chosen.name} back{f' as task {queued.id}' if chosen.done else ''}: {one_line(reason)}"
    then = replace(files, tasks=tasks, state=parse_state(decode(state.data), str(state.path)))
    issues = [issue for issue in facts.convergence.issues if issue.task_id == chosen.id]
    return Plan(
        Decision("reopen", now, "reopened", summary, chosen.name, detail=clean(reason)),
        tuple(writes),
        edits,
        tuple(RoundAction("reopen", issue.task_id, now, *issue.anchor()) for issue in issues),
        needs_journal=bool(issues),
        warnings=tuple(_warnings(replace(facts, files=then), queued, case)),
        effect=_effect(queued, case),
    )


def _chosen(facts: RalphFacts, written: str | None) -> Task:
    """The task named or, with none, the only one that fails."""
    failing = [issue.task for issue in facts.convergence.failures if issue.task]
    if not written:
        if len(failing) == 1:
            return failing[0]
        fail = f" A FAIL stands on {some([task.name for task in failing])}." if failing else ""
        raise UsageError(f"Say which task to reopen.{fail}")
    names = facts.names.resolve(one_line(written))
    wanted = {one_line(written), *(names if len(names) == 1 else ())}
    found = [task for task in facts.tasks.tasks if task.name in wanted]
    if not found:
        like = nearest(written, [task.name for task in facts.tasks.tasks])
        hint = f"try {some(like)}" if like else "give one task id"
        raise UsageError(f"{TASKS} has no task {one_line(written, 60)}; {hint}.")
    # Of several with one id, the one that fails, or else the last that was done.
    return max(reversed(found), key=lambda task: (task in failing, task.done))


def _why_not(files: SpecFiles, task: Task, pointer: int | None, case: RalphCase) -> str:
    tasks, say = files.tasks, f"add to what it is told ({case.how.to_say()})"
    if not set(tasks.harness_lines) & {other.ref.line for other in tasks.tasks}:
        return f"the loop counts only tasks written as `- [ ] 1.1 Title`, and {TASKS} has none"
    if fix := fix_for(task, tasks):
        return f"task {task.name} was already sent back, as {fix.name}; {say}"
    has_begun = pointer is not None or files.complete or any(other.done for other in tasks.tasks)
    if task in yet_to_come(tasks, pointer if pointer is not None else _resumed_at(files)) or not has_begun:
        return f"task {task.name} is open, and the loop has yet to finish it; {say}"
    return ""


def _resumed_at(files: SpecFiles) -> int:
    return len(files.tasks.harness_lines) if files.complete else files.tasks.done


def _state_write(files: SpecFiles, queued: Requeued, case: RalphCase) -> tuple[Create | Replace, str]:
    """With a line for the preview."""
    path = files.folder / files.state_name
    total = queued.index + 1 if queued.is_last else max(queued.index, *queued.places.values()) + 1
    counters: Record = {"phase": "execution", "taskIndex": queued.pointer, "totalTasks": total}
    counters |= {} if queued.after else {"taskIteration": 1}
    if not os.path.lexists(path):
        base = f"./{os.path.relpath(files.folder, case.evidence.place.project)}"
        state: Record = (
            {"source": "spec", "name": files.folder.name, "basePath": base} | counters | _NEW_STATE
        )
        said = f"Create {path.name}, in execution, with taskIndex {queued.pointer} and totalTasks {total}"
        return Create(path, (json.dumps(state, indent=2) + "\n").encode()), said
    try:
        was, state = read_state(path)
    except WriteError as error:
        raise WriteError(f"{NOTHING_WRITTEN}{error}.") from None
    changes = [f"{key} becomes {value}" for key, value in counters.items() if state.get(key) != value]
    # It ties each task's place to an item of the agent's own list.
    if isinstance(items := state.get("nativeTaskMap"), dict) and items:
        places = {str(old): str(new) for old, new in queued.places.items()}
        counters["nativeTaskMap"] = {places.get(place, place): item for place, item in items.items()}
        changes += ["nativeTaskMap follows the tasks"] if counters["nativeTaskMap"] != items else []
    return rewritten(
        path, was, state | counters
    ), f"Edit {path.name}: {', '.join(changes) or 'no value changes'}"


def _warnings(then: RalphFacts, queued: Requeued, case: RalphCase) -> Iterator[str]:
    ahead = outlook(then.files, then.loop_gate, case.evidence.place, case.harness.candidates)
    if ahead.continues is False:
        yield f"The loop will not go on yet: {'; '.join(check.detail for check in ahead.obstacles)}."
    if not queued.after and queued.resumes_at != queued.index:
        yield (
            f"Resuming sets taskIndex to the number of checked boxes, which is {queued.resumes_at}, and task "
            f"{queued.id} is at {queued.index}. If you resume the run, tell the agent to take that task."
        )
    if not (queued.after or case.evidence.agent(Role.EXECUTOR) or case.life.quiet) and case.life.live:
        yield "No session of the executor was found. If it is within a task, it may step over this one."


def _effect(queued: Requeued, case: RalphCase) -> str:
    if queued.after:
        return f"Takes effect once the executor has finished task {queued.after.name}, which it has in hand."
    how = f"{case.harness.resume}{IN_A_NEW_SESSION if case.files.complete else '.'}"
    return f"It is the loop's next task. If the agent has stopped, resume it {how}"
