"""What this family's runs are asked about their blockers, their files and their loop."""

from msgspec.structs import replace

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import CHAT, PROGRESS, SIGNALS, TASKS
from reviewtop.formats.ralph.parse.signals import DEFICIENCY
from reviewtop.formats.ralph.rules.blockers import SpecBlocker
from reviewtop.formats.ralph.rules.standing import counts_disagree
from reviewtop.model.settings import AT_REST_AFTER
from reviewtop.model.text import capitalised, one_line
from reviewtop.model.times import EARLIEST, MINUTE
from reviewtop.model.verdict import Conclusion, Step
from reviewtop.runs.rules.asking import Aside, Asked, Rank, read_dispute, waiting
from reviewtop.runs.rules.questions import NEEDS_YOU, UNKNOWN, are_its_tasks_checked, cannot_read
from reviewtop.runs.tasks import role

_STATE_FIXES = {
    "APPROVAL": "Read what the phase produced, then approve it in the executor's session.",
    "INPUT": "Answer the question in the executor's session.",
    "BREAKER": "Remove the cause, close the breaker in the state file, and resume the run.",
    "LIMIT": (
        "See what keeps failing, raise the limit in the state file or change the task, and resume the run."
    ),
    "REPAIR": "Mend the story or its spec, set repairIteration to 0 in the state file, and resume the run.",
}


def is_a_signal_open(case: RalphCase) -> Asked:
    files, logged = case.files, [blocker for blocker in case.blockers if blocker.is_open_signal]
    unseen = SIGNALS in files.not_recorded | files.unreadable or case.standing.hidden_blocker
    yield Step(
        "Blocking signal?",
        True if logged else None if unseen else False,
        _listed(logged) or files.absence(SIGNALS) or "none open in the log",
        tuple(blocker.ref for blocker in logged[:3]) or (files.ref(SIGNALS),),
        "HOLD, PENDING, URGENT and DEADLOCK stay open until a later event resolves them.",
        hoped=False,
    )
    sure = (b for b in logged if not case.unsure or (b.since and case.now - b.since < AT_REST_AFTER))
    if blocker := next(sure, None):
        yield Rank.SIGNAL, _blocked(case, blocker, "open_signal")


def are_its_files_readable(case: RalphCase) -> Asked:
    files, bad, edit = case.files, case.standing.hidden_blocker, case.how.aside("e")
    rule = "A run whose tasks, state or signals cannot be read is unknown, never calm."
    if unreadable := sorted(files.unreadable):
        yield Aside(
            Step("Files readable?", False, files.absence(unreadable[0]), (files.ref(unreadable[0]),), rule)
        )
    elif line := bad or next(iter(files.signals.bad_lines), None):
        yield Aside(Step("Files readable?", False, f"{line.ref.label} {line.fault}", (line.ref,), rule))

    for name in (TASKS, files.state_name, SIGNALS):
        problem = files.problem_with(name) if name in files.unreadable else None
        # A live run ticks on regardless of its state, and can be judged by that.
        if problem and not (problem.code == "state_unparsable" and case.life.live):
            yield cannot_read(problem)
    if files.signals.is_garbage:
        headline, advice = f"No line of {SIGNALS} can be read", f"Open {SIGNALS}{edit}, and repair it."
        yield Rank.UNREADABLE, Conclusion(UNKNOWN, "unreadable", headline, advice)
    if bad and (
        bad is not files.signals.cut_off or case.now - case.evidence.modified.get(SIGNALS, EARLIEST) >= MINUTE
    ):
        headline = f"{bad.ref.label} seems to raise a {bad.blocker}, but {bad.fault}"
        advice = f"Read {bad.ref.label}{edit}, and repair the line."
        yield Rank.UNREADABLE, Conclusion(UNKNOWN, "unreadable", headline, advice)


def do_its_tasks_and_state_agree(case: RalphCase) -> Asked:
    files, state, remark = case.files, case.files.state, ""
    if state and files.complete:
        remark = f"; the state says {state.phase or 'no phase'}, "
        remark += f"task {state.task_index or 0} of {state.total_tasks or 0}"
    rule = (
        "Progress is counted from tasks.md, since the state's counters drift. A run is done when its tasks "
        "are, unless its state counts more of them, or it is still active, or its loop would go on."
    )
    yield from are_its_tasks_checked(case, remark, rule)
    if state and counts_disagree(files):
        headline = (
            f"The state counts {state.total_tasks} tasks, but {TASKS} shows {files.tasks.total}, all checked"
        )
        advice = (
            f"Open {TASKS}{case.how.aside('e')}: tasks were lost, or are not written as `- [ ] 1.1 Title`."
        )
        yield Rank.CONTRADICTED, Conclusion(UNKNOWN, "counts_disagree", headline, advice)


def does_anything_else_block(case: RalphCase) -> Asked:
    yield replace(_other_blockers_step(case), hoped=False)
    for blocker in case.blockers:
        if blocker.signal == DEFICIENCY:
            yield from waiting(case, _blocked(case, blocker, "spec_deficiency"))
        elif blocker.source == "state" and blocker.signal == "HOLD":
            yield from waiting(case, _blocked(case, blocker, "state_approval"))
        elif blocker.source == "state":
            cause, fix = f"state_{blocker.signal.lower()}", _STATE_FIXES[blocker.signal]
            yield from waiting(case, Conclusion(NEEDS_YOU, cause, capitalised(blocker.reason), fix))
        elif blocker.source == "chat" and blocker.signal == "DEADLOCK":
            yield from waiting(case, _blocked(case, blocker, "chat_deadlock"), even_if_frozen=True)


def does_a_hold_stop_the_loop(case: RalphCase) -> Asked:
    gate, whole, heeded = case.standing.gate, case.facts.loop_gate, case.harness.may_read_signals
    detail = f"{whole.summary}, but the run has gone on past that" if whole.closed else whole.summary
    detail = gate.summary if gate.closed else detail
    yield Step(
        "Loop stopped by a hold?",
        gate.closed and heeded,
        detail if heeded else "its harness reads neither signals nor chat",
        gate.refs or whole.refs,
        "An active signal or a lone chat marker stops RalphHarness at its next pause.",
        inferred=heeded and whole.closed and not gate.closed,
        hoped=False,
    )
    if case.gate_stops_loop and gate.closed and case.life.quiet:
        advice = f"{capitalised(_release(case))}, then resume the run {case.harness.resume}."
        yield from waiting(
            case, Conclusion(NEEDS_YOU, "loop_gate_closed", f"The loop cannot go on: {gate.summary}", advice)
        )


def is_it_live(case: RalphCase) -> Asked:
    if case.life.finished:
        return
    place, files, standing = case.evidence.place, case.files, case.standing
    if not standing.executing:
        detail = (
            f"phase is {files.state.phase or 'not set'}" if files.state else files.absence(files.state_name)
        )
    elif not place.in_hand:
        detail = "the project is on another run"
    else:
        detail = (
            "it is the current spec"
            if place.is_current
            else "it was active last, and no spec is set as current"
        )
        detail += (
            "; its state says execution"
            if files.state and files.state.executing
            else "; it ticked past its state"
        )
    rule = (
        "The live run is the one that the pointer names or, with none, "
        "the executing one that was active last. "
        "Only it can be overdue or stopped."
    )
    refs = (files.state.ref("phase"),) if files.state else ()
    yield Step(
        "Live and executing?", case.life.live, detail, refs, rule, case.life.live and not place.is_current
    )


def is_its_harness_known(case: RalphCase) -> Asked:
    # A finished run can still be reopened, and then the harness matters again.
    if not case.life.finished or case.harness.rival:
        yield case.harness.step


def _release(case: RalphCase, task: str = "") -> str:
    return f"release it ({case.how.to_release(task)})"


def _blocked(case: RalphCase, blocker: SpecBlocker, cause: str) -> Conclusion:
    since = blocker.since if not case.life.dormant else None
    lasted = f" for {case.ago(since)}" if since and since <= case.now else ""
    where = " in chat (inferred)" if blocker.source == "chat" else ""
    if blocker in case.standing.ignored:
        ours = role(blocker.sender) == "human"
        lasted += " has not taken effect yet" if ours else ", ignored (the run went on past it)"
    headline = f"{blocker.label}{where}{lasted}: {one_line(blocker.reason, 120) or 'no reason given'}"
    task = blocker.task if blocker.task in case.facts.names else ""
    look = read_dispute(case, task) if task else f"read {blocker.ref.label}{case.how.aside('e')}"
    release = _release(case, task)
    if blocker.signal == DEFICIENCY:
        advice = f"{capitalised(look)}, answer it ({case.how.to_say()}), and resume the run."
    elif blocker.source == "state" and case.evidence.hold and case.evidence.hold.in_doubt:
        advice = (
            "The state was rewritten after your hold, so the agent may be asking for approval itself. "
            f"Look in its session, and resume it there {case.harness.resume}."
        )
    elif role(blocker.sender) == "human" and blocker.signal != "DEADLOCK":
        advice = f"When you are ready, {release} and resume the run {case.harness.resume}."
    else:
        advice = f"{capitalised(look)}, then {release}."
    return Conclusion(NEEDS_YOU, cause, headline, advice, task)


def _other_blockers_step(case: RalphCase) -> Step:
    files, question = case.files, "Other blocker?"
    rule = (
        "Until every task is checked, a chat DEADLOCK, a SPEC-DEFICIENCY, an awaited approval or a "
        "tripped limit needs a person, unless a later tick has outrun it. "
        "Chat holds end informally, so they are inferred."
    )
    others = [blocker for blocker in case.blockers if not blocker.is_open_signal]
    if listed := others or list(case.facts.leftovers):
        detail = ("" if others else "finished, but chat never released ") + _listed(listed)
        refs = tuple(blocker.ref for blocker in listed[:3])
        return Step(question, bool(others), detail, refs, rule, inferred=listed[0].inferred)
    if outrun := list(case.standing.outrun):
        return Step(
            question, False, f"outrun by a later tick: {_listed(outrun)}", (outrun[0].ref,), rule, True
        )
    if files.complete:
        return Step(question, False, "none counts once every task is checked", rule=rule)
    if unknown := [name for name in (CHAT, PROGRESS, files.state_name) if name in files.not_recorded]:
        return Step(question, None, f"none seen, but {files.absence(unknown[0])}", rule=rule)
    return Step(question, False, "none in chat, progress or state", rule=rule)


def _listed(blockers: list[SpecBlocker]) -> str:
    if not blockers:
        return ""
    first = blockers[0]
    more = f" (+{len(blockers) - 1} more)" if len(blockers) > 1 else ""
    said = (
        first.reason
        if first.source in ("state", "progress")
        else f"{first.label}: {first.reason or 'no reason given'}"
    )
    return said + more
