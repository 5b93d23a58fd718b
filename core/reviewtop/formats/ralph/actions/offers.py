"""The actions that this family's loops obey, ready for the operator."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from reviewtop.actions.plan import Action, Offer, Plan, Target
from reviewtop.formats.ralph.actions.beat import is_due, plan_beat
from reviewtop.formats.ralph.actions.edits import reread
from reviewtop.formats.ralph.actions.intervene import plan_hold, plan_say
from reviewtop.formats.ralph.actions.release import plan_release, what_still_blocks
from reviewtop.formats.ralph.actions.reopen import plan_reopen
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import (
    CHAT,
    CHAT_LOCK,
    PROGRESS,
    REVIEWS,
    SIGNALS,
    SIGNALS_LOCK,
    STATE_LOCK,
    TASKS_LOCK,
)
from reviewtop.formats.ralph.parse.signals import BLOCKING
from reviewtop.model.text import some


def action(case: RalphCase, planner: Callable[[RalphFacts, datetime], Plan], *locks: str) -> Action:
    evidence, location = case.evidence, case.files.location
    times = {
        location.path(name): (time, evidence.written.get(name)) for name, time in evidence.modified.items()
    }
    target = Target(location.id, evidence.place.project, location.folder, times)
    return Action(target, lambda acts, now: planner(reread(case, acts), now), locks)


def _previewed(case: RalphCase, planner: Callable[[RalphFacts, datetime], Plan], *locks: str) -> Action:
    """What is written depends on the harness, so a person hears of any doubt about that."""

    def warned(facts: RalphFacts, now: datetime) -> Plan:
        plan, doubt = planner(facts, now), case.harness.doubt
        return replace(plan, warnings=(doubt, *plan.warnings)) if doubt and plan.writes else plan

    return action(case, warned, *locks)


def offers(case: RalphCase) -> list[Offer]:
    def hold(task: str | None, words: str) -> Action:
        return _previewed(
            case,
            partial(plan_hold, case=case, task=task, reason=words),
            *_in_use(case, SIGNALS_LOCK, STATE_LOCK),
        )

    def say(task: str | None, words: str) -> Action:
        return _previewed(
            case, partial(plan_say, case=case, task=task, text=words), *_in_use(case, CHAT_LOCK)
        )

    def release(task: str | None, words: str, markers: bool = True) -> Action:
        planner = partial(plan_release, case=case, task=task, reason=words, markers=markers)
        releasing = _previewed(case, planner, *_in_use(case, SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK))
        return replace(
            releasing, afterwards=lambda acts, done: what_still_blocks(reread(case, acts), case, done)
        )

    def reopen(task: str | None, words: str) -> Action:
        planner = partial(plan_reopen, case=case, task=task, reason=words)
        return _previewed(case, planner, *_in_use(case, TASKS_LOCK, CHAT_LOCK, STATE_LOCK))

    gate = case.facts.loop_gate
    lines = some([f"{marker.ref.excerpt} at {marker.ref.label}" for marker in gate.markers], 3)
    lifting = Offer(
        "release",
        "Release",
        "lift holds, so that the loop can go on",
        release,
        Offer(
            "release",
            "Lift only",
            "lift holds, but leave chat.md's [HOLD] lines",
            partial(release, markers=False),
        ),
        f"The loop stops for these lone markers: {lines}. Change them to [RESOLVED] too?" if lines else "",
    )
    others = [
        Offer("hold", "Hold", "stop the loop at its next pause", hold),
        Offer("say", "Say", "write to the agents, where they will read it", say),
    ]
    if not case.standing.driven:
        # A loop that once ran it will read its notes if it is resumed.
        if case.files.present.isdisjoint((PROGRESS, REVIEWS)):
            return []
        del others[0]
    is_held = gate.closed or any(blocker.signal in BLOCKING for blocker in case.blockers)
    reopening = Offer("reopen", "Reopen", "send a task back, with your reason", reopen)
    return [lifting, *others, reopening] if is_held else [*others, lifting, reopening]


def beat(case: RalphCase, now: datetime) -> Action | None:
    due = is_due(case, case.facts.last_heartbeat, now)
    return action(case, partial(plan_beat, case=case), SIGNALS_LOCK) if due else None


def _in_use(case: RalphCase, *locks: str) -> Iterator[str]:
    """Taking a lock creates it, which a harness that has no such files should be spared."""
    flags = any(harness.holds_by_flag for harness in case.harness.candidates) or case.evidence.hold
    used = {
        TASKS_LOCK: case.harness.may_read_signals,
        SIGNALS_LOCK: case.harness.may_read_signals or SIGNALS in case.files.present,
        CHAT_LOCK: case.harness.may_read_signals or CHAT in case.files.present,
        STATE_LOCK: flags and case.files.state,
    }
    return (name for name in locks if used[name])
