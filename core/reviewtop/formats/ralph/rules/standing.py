"""Weighs what a run's files claim against what it has done since."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct

from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import PLANNING_FILES, SIGNALS, SPECKIT_PLANNING_FILES, TASKS
from reviewtop.formats.ralph.parse.signals import DEFICIENCY, BadLine
from reviewtop.formats.ralph.rules.blockers import Blocker
from reviewtop.formats.ralph.rules.harness import HarnessGuess, guess_harness
from reviewtop.formats.ralph.rules.loop import Outlook, outlook
from reviewtop.model.times import EARLIEST, LATEST
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.pace import quiet_limit, tick_gaps

STAGES = ("research", "requirements", "design", "tasks", "execution", "finished")
# A tick and the state that goes with it are written moments apart, in either order.
_TOGETHER = timedelta(seconds=5)
_STATE_FOLLOWS_TICK = timedelta(minutes=2)


class Standing(Struct, frozen=True):
    harness: HarnessGuess
    outlook: Outlook
    executing: bool
    state_outrun: bool  # a task was ticked after the state was last written
    blockers: tuple[Blocker, ...]
    outrun: tuple[Blocker, ...]  # left in the state, where they no longer decide
    ignored: tuple[Blocker, ...]  # of `blockers`, those that tasks were ticked after
    hidden_blocker: BadLine | None
    gaps: tuple[timedelta, ...]  # between the recent ticks
    quiet_limit: timedelta


def standing(evidence: Evidence, analysis: Analysis, now: datetime) -> Standing:
    harness, gaps = guess_harness(evidence, analysis.settings), tick_gaps(evidence.ticks)
    blockers = [_as_our_hold(blocker, evidence) for blocker in analysis.blockers]
    outrun = [b for b in blockers if b.source == "state" and _is_outrun(b, evidence, now - quiet_limit(gaps))]
    ignored = [b for b in blockers if b.since and b.source != "progress" and _went_past(b, evidence)]
    # Whoever resumed the run has answered, in the session if not in the files.
    answered = [blocker for blocker in ignored if blocker.signal == DEFICIENCY]
    return Standing(
        harness=harness,
        outlook=outlook(evidence.files, analysis.loop_gate, evidence.place, harness.candidates),
        executing=is_executing(evidence),
        state_outrun=_ticked_after_state(evidence),
        blockers=tuple(blocker for blocker in blockers if blocker not in (*outrun, *answered)),
        outrun=tuple(outrun),
        ignored=tuple(blocker for blocker in ignored if blocker not in answered),
        hidden_blocker=next(_hidden_blockers(evidence), None),
        gaps=tuple(gaps),
        quiet_limit=quiet_limit(gaps),
    )


def is_executing(evidence: Evidence) -> bool:
    files = evidence.files
    if not files.state:
        return (
            files.state_name in files.unreadable and ticked_with_state(evidence) and not files.tasks.finished
        )
    return files.state.executing or (_ticked_after_state(evidence) and not files.tasks.finished)


def stage_of(evidence: Evidence, standing: Standing, finished: bool) -> tuple[str, bool]:
    """The stage, and whether it is inferred."""
    files, phase = evidence.files, ((evidence.files.state and evidence.files.state.phase) or "").lower()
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
    written = evidence.written.get(evidence.files.state_name)
    return bool(written and evidence.ticks and evidence.ticks[-1].time > written + _TOGETHER)


def _as_our_hold(blocker: Blocker, evidence: Evidence) -> Blocker:
    if blocker.signal != "APPROVAL" or not (hold := evidence.hold):
        return blocker
    return Blocker("state", "HOLD", hold.task, hold.reason, blocker.ref, "human", hold.time)


def _is_outrun(blocker: Blocker, evidence: Evidence, lately: datetime) -> bool:
    state, written = evidence.files.state, evidence.written.get(evidence.files.state_name)
    if blocker.signal == "HOLD" or not state or not written:
        return False
    if _ticked_after_state(evidence):
        return True
    ticked_with_it = ticked_with_state(evidence)
    # Attempts cannot have been spent on a task that began a moment ago: the counter was not reset.
    if ticked_with_it and blocker.task and blocker.ref == state.ref("taskIteration"):
        return True
    # Agents carry old flags along as they update the state. One decides again once the run goes quiet.
    head = evidence.head if evidence.place.in_hand else None
    committed_since = head is not None and head.time > max(written + _TOGETHER, lately)
    return state.executing and (committed_since or (ticked_with_it and written > lately))


def ticked_with_state(evidence: Evidence) -> bool:
    """Whether a task was seen to be ticked just before the state was last written, or at any time since."""
    written = evidence.written.get(evidence.files.state_name, LATEST)
    return any(tick.witnessed and written - tick.time < _STATE_FOLLOWS_TICK for tick in evidence.ticks[-1:])


def _went_past(blocker: Blocker, evidence: Evidence) -> bool:
    # The time that a record claims may be invented, so a tick of unknown time must follow its file too.
    raised = blocker.since or LATEST
    written = evidence.written.get(os.path.basename(blocker.ref.file), raised)
    return any(
        tick.time > (raised if tick.witnessed else max(raised, written)) + _TOGETHER
        for tick in evidence.ticks
    )


def _hidden_blockers(evidence: Evidence) -> Iterator[BadLine]:
    """Lines that do not parse, name a blocking signal, and have had no tick after them."""
    log, written = evidence.files.signals, evidence.written.get(SIGNALS, LATEST)
    last_tick = evidence.ticks[-1].time if evidence.ticks else EARLIEST
    for bad in reversed((*log.bad_lines, *filter(None, [log.cut_off]))):
        if bad.blocker and last_tick - _TOGETHER <= min(bad.time or written, written):
            yield bad
