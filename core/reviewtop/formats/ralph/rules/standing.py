"""Weighs what a run's files claim against what it has done since."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta

from reviewtop.formats.ralph.facts import facts_of
from reviewtop.formats.ralph.parse.files import (
    CHAT,
    PLANNING_FILES,
    SIGNALS,
    SPECKIT_PLANNING_FILES,
    TASKS,
    SpecFiles,
)
from reviewtop.formats.ralph.parse.signals import DEFICIENCY, BadLine
from reviewtop.formats.ralph.rules.activity import signs_in_the_files
from reviewtop.formats.ralph.rules.blockers import SpecBlocker, tasks_of
from reviewtop.formats.ralph.rules.harness import HarnessGuess, guess_harness
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat, judge
from reviewtop.formats.ralph.rules.loop import LoopGate, outlook
from reviewtop.formats.ralph.rules.outrun import standing_gate, without_past_stalls
from reviewtop.model.agents import Role
from reviewtop.model.times import EARLIEST, LATEST
from reviewtop.runs.case import Standing
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.hook import with_the_last_word
from reviewtop.runs.rules.pace import quiet_limit, tick_gaps
from reviewtop.runs.tasks import Task

STAGES = ("research", "requirements", "design", "tasks", "execution", "finished")
# A tick and the state that goes with it are written moments apart, in either order.
_TOGETHER = timedelta(seconds=5)
_STATE_FOLLOWS_TICK = timedelta(minutes=2)


class RalphStanding(Standing, frozen=True, kw_only=True):
    guess: HarnessGuess
    driven: bool  # a loop is, or may be, at work on it
    blockers: tuple[SpecBlocker, ...]
    ignored: tuple[SpecBlocker, ...]
    heartbeat: Heartbeat
    state_outrun: bool  # a task was ticked after the state was last written
    outrun: tuple[SpecBlocker, ...]  # left in the state, where they no longer decide
    hidden_blocker: BadLine | None
    gate: LoopGate  # less what the run has gone past


def standing(evidence: Evidence, now: datetime) -> RalphStanding:
    facts, harness = facts_of(evidence), guess_harness(evidence, evidence.settings)
    lately, heartbeat = (
        now - quiet_limit(tick_gaps(evidence.ticks)),
        judge(facts.last_heartbeat, now, facts.settings),
    )
    blockers = [_as_our_hold(blocker, evidence) for blocker in without_past_stalls(facts.blockers, evidence)]
    outrun = [b for b in blockers if b.source == "state" and _is_outrun(b, evidence, lately)]
    ignored = [b for b in blockers if b.since and b.source != "progress" and _went_past(b, evidence)]
    # Whoever resumed the run has answered, in the session if not in the files.
    answered = [blocker for blocker in ignored if blocker.signal == DEFICIENCY]
    driven = _is_driven(evidence)
    return RalphStanding(
        harness=harness.name,
        resume=harness.resume,
        executing=_is_executing(evidence),
        blockers=tuple(blocker for blocker in blockers if blocker not in (*outrun, *answered)),
        signs=tuple(signs_in_the_files(evidence)),
        ignored=tuple(blocker for blocker in ignored if blocker not in answered),
        contradicted=counts_disagree(facts.files) or _awaits_prototype(facts.files),
        driven=driven,
        outlook=with_the_last_word(
            outlook(facts.files, facts.loop_gate, evidence.place, harness.candidates), evidence
        )
        if driven or evidence.settings.harness
        else None,
        named=_task_named(evidence, heartbeat),
        stepped_at=facts.same_step_since.time if facts.same_step_since else None,
        stirrings=tuple(filter(None, _stirrings(evidence))),
        reopened_at=_reopened_at(evidence),
        guess=harness,
        heartbeat=heartbeat,
        state_outrun=_ticked_after_state(evidence),
        outrun=tuple(outrun),
        hidden_blocker=next(_hidden_blockers(evidence), None),
        gate=standing_gate(blockers, evidence),
    )


def _is_driven(evidence: Evidence) -> bool:
    """The state and the pointer are seldom committed, so the files that its agents talk through count too."""
    files = facts_of(evidence).files
    has_files = not {files.state_name, SIGNALS, CHAT}.isdisjoint(files.present | files.not_recorded)
    return has_files or evidence.place.is_current or evidence.agent(Role.EXECUTOR) is not None


def _reopened_at(evidence: Evidence) -> datetime | None:
    """While tasks.md is as `reopen` left it, and the state points at the task that was sent back."""
    files = facts_of(evidence).files
    is_ours = evidence.digests.get(TASKS) in evidence.ours.get(TASKS, {})
    if not (is_ours and files.state and files.state.executing):
        return None
    task = files.tasks.pointed_at(files.state.task_index)
    return evidence.modified.get(TASKS) if task and files.tasks.is_reopened(task) else None


def counts_disagree(files: SpecFiles) -> bool:
    state = files.state
    if not (state and state.executing and files.tasks.finished):
        return False
    return (state.total_tasks or 0) > max(files.tasks.total, state.task_index or 0)


def _awaits_prototype(files: SpecFiles) -> bool:
    return bool(files.state and files.state.executing and files.state.prototypes and files.tasks.finished)


def _task_named(evidence: Evidence, heartbeat: Heartbeat) -> Task | None:
    """By a fresh heartbeat, or else by the executor's records."""
    facts, beat, agent = facts_of(evidence), heartbeat.event, evidence.agent(Role.EXECUTOR)
    named = tasks_of(beat, facts.names) if beat and heartbeat.fresh and not beat.on_behalf else ()
    by_beat = next(
        (task for task in facts.tasks.tasks if task.id and task.id in named and not task.done), None
    )
    return by_beat or (facts.tasks.pointed_at(agent.task_index) if agent else None)


def _stirrings(evidence: Evidence) -> Iterator[datetime | None]:
    facts = facts_of(evidence)
    state, beat = facts.files.state, facts.last_own_heartbeat
    yield beat.time if beat else None
    # Starting or resuming a run writes its state too, with the counters at 1.
    if state and max(state.global_iteration, state.task_iteration) > 1:
        yield evidence.written.get(facts.files.state_name)


def _is_executing(evidence: Evidence) -> bool:
    files = facts_of(evidence).files
    if not files.state:
        return (
            files.state_name in files.unreadable and _ticked_with_state(evidence) and not files.tasks.finished
        )
    return files.state.executing or (_ticked_after_state(evidence) and not files.tasks.finished)


def stage_of(evidence: Evidence, standing: RalphStanding, finished: bool) -> tuple[str, bool]:
    """The stage, and whether it is inferred."""
    files, phase = facts_of(evidence).files, (evidence.facts.phase or "").lower()
    if finished:
        return "finished", not (files.state and files.state.complete)
    if standing.executing:
        return "execution", not (files.state and files.state.executing)
    if phase in STAGES:
        return phase, False
    if TASKS in files.present:
        return "execution" if files.tasks.done else "tasks", True
    planning = PLANNING_FILES | SPECKIT_PLANNING_FILES
    reached = [stage for name, stage in planning.items() if name in evidence.modified]
    return max(reached, key=STAGES.index, default=STAGES[0]), True


def _ticked_after_state(evidence: Evidence) -> bool:
    written = evidence.written.get(facts_of(evidence).files.state_name)
    return bool(written and evidence.ticks and evidence.ticks[-1].time > written + _TOGETHER)


def _as_our_hold(blocker: SpecBlocker, evidence: Evidence) -> SpecBlocker:
    if blocker.signal != "APPROVAL" or not (hold := evidence.hold):
        return blocker
    return SpecBlocker("state", "HOLD", hold.task, hold.reason, blocker.ref, "human", hold.time)


def _is_outrun(blocker: SpecBlocker, evidence: Evidence, lately: datetime) -> bool:
    files = facts_of(evidence).files
    state, written = files.state, evidence.written.get(files.state_name)
    if blocker.signal == "HOLD" or not state or not written:
        return False
    if _ticked_after_state(evidence):
        return True
    ticked_with_it = _ticked_with_state(evidence)
    # Attempts cannot have been spent on a task that began a moment ago: the counter was not reset.
    if ticked_with_it and blocker.task and blocker.ref == state.ref("taskIteration"):
        return True
    # Agents carry old flags along as they update the state. One decides again once the run goes quiet.
    head = evidence.head if evidence.place.in_hand else None
    committed_since = head is not None and head.time > max(written + _TOGETHER, lately)
    return state.executing and (committed_since or (ticked_with_it and written > lately))


def _ticked_with_state(evidence: Evidence) -> bool:
    """Whether a task was seen to be ticked just before the state was last written, or at any time since."""
    written = evidence.written.get(facts_of(evidence).files.state_name, LATEST)
    return any(tick.witnessed and written - tick.time < _STATE_FOLLOWS_TICK for tick in evidence.ticks[-1:])


def _went_past(blocker: SpecBlocker, evidence: Evidence) -> bool:
    # The time that a record claims may be invented, so a tick of unknown time must follow its file too.
    raised = blocker.since or LATEST
    written = evidence.written.get(os.path.basename(blocker.ref.file), raised)
    return any(
        tick.time > (raised if tick.witnessed else max(raised, written)) + _TOGETHER
        for tick in evidence.ticks
    )


def _hidden_blockers(evidence: Evidence) -> Iterator[BadLine]:
    """Lines that do not parse, name a blocking signal, and have had no tick after them."""
    log, written = facts_of(evidence).files.signals, evidence.written.get(SIGNALS, LATEST)
    last_tick = evidence.ticks[-1].time if evidence.ticks else EARLIEST
    for bad in reversed((*log.bad_lines, *filter(None, [log.cut_off]))):
        if bad.blocker and last_tick - _TOGETHER <= min(bad.time or written, written):
            yield bad
