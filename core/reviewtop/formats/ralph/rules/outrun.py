"""Which markers and DEADLOCKs the run has left behind, by ticking tasks after them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from reviewtop.formats.ralph.facts import RalphFacts, facts_of
from reviewtop.formats.ralph.parse.chat import Marker, Message
from reviewtop.formats.ralph.parse.files import CHAT, SIGNALS
from reviewtop.formats.ralph.parse.signals import Signal
from reviewtop.formats.ralph.rules.blockers import SpecBlocker
from reviewtop.formats.ralph.rules.loop import LoopGate
from reviewtop.model.times import LATEST
from reviewtop.runs.evidence import Evidence, Tick
from reviewtop.runs.tasks import TASK_ID

# What an agent writes in one go is this far apart at most, in either order.
_ONE_SITTING = timedelta(minutes=3)
_NEWEST_MARKERS = 20  # a run that went past these went past the older ones
_MENTION = re.compile(rf"(?<![\w.])(?:{TASK_ID})(?!\w)")


def without_past_stalls(blockers: Sequence[SpecBlocker], evidence: Evidence) -> list[SpecBlocker]:
    """A DEADLOCK about a stall that is over gives way to the one that it repeated, if any."""
    left = (blocker.follows if _is_past_stall(blocker, evidence) else blocker for blocker in blockers)
    return [blocker for blocker in left if blocker]


def standing_gate(blockers: Sequence[SpecBlocker], evidence: Evidence) -> LoopGate:
    """The part of the harness's gate that the run has not gone past.

    The hook obeys the rest too, but it runs only when the agent pauses, and this agent has shown that it
    goes on. Its silence is then as likely a slow task as any other run's."""
    facts = facts_of(evidence)
    still_open = {event.ref.line for hold in facts.holds if not hold.closed_by for event in hold.events}
    counted, markers = facts.loop_gate.counted, facts.loop_gate.markers
    return LoopGate(
        tuple(e for e in counted if e.ref.line in still_open or not _went_past_event(e, evidence)),
        tuple(m for m in markers[-_NEWEST_MARKERS:] if not _went_past_marker(m, blockers, evidence)),
    )


def _is_past_stall(blocker: SpecBlocker, evidence: Evidence) -> bool:
    if not blocker.stall or _objection_stands(blocker, facts_of(evidence)):
        return False
    return bool(_ticks_after_message(blocker.since, evidence))


def _objection_stands(blocker: SpecBlocker, facts: RalphFacts) -> bool:
    """A stall on a failed task lasts until that task passes, whatever else is ticked."""
    mentioned = (task for word in _MENTION.findall(blocker.stall) for task in facts.names.resolve(word))
    tasks = {task for task in (blocker.task, *mentioned) if task in facts.names}
    failing = {issue.task_id for issue in facts.convergence.issues}
    if "fail" in blocker.stall.lower() and not tasks.issubset(facts.tasks.checked):
        return True
    return bool(failing & tasks if tasks else failing and "FAIL" in blocker.stall)


def _went_past_event(event: Signal, evidence: Evidence) -> bool:
    written = evidence.written.get(SIGNALS, LATEST)
    return bool(_ticks_after(min(event.time or written, written), written, evidence))


def _went_past_marker(marker: Marker, blockers: Sequence[SpecBlocker], evidence: Evidence) -> bool:
    messages = facts_of(evidence).files.chat.messages
    message = _dating(marker, messages)
    # A person adds a bare marker at the end, under whatever message is there.
    is_last = message is not None and message is messages[-1] and not marker.from_starter
    ticks = _ticks_after_message(message.time if message and not is_last else None, evidence)
    # The task in hand is finished before any pause, so one tick says nothing of a hold that is meant.
    is_meant = any(blocker.source == "chat" and blocker.ref.includes(marker.ref) for blocker in blockers)
    return sum(len(tick.tasks) if tick.witnessed else 2 for tick in ticks) >= (2 if is_meant else 1)


def _dating(marker: Marker, messages: Sequence[Message]) -> Message | None:
    """The first dated message that was written no earlier than the marker."""
    line = marker.ref.line or 0
    return next((m for m in messages if m.time and (m.ref.last_line or 0) >= line), None)


def _ticks_after_message(claimed: datetime | None, evidence: Evidence) -> list[Tick]:
    """Headers are often hours out, so a message is also dated back from when the chat was last written."""
    written = evidence.written.get(CHAT, LATEST)
    if not claimed:
        return _ticks_after(written, written, evidence)
    newest = next((m.time for m in reversed(facts_of(evidence).files.chat.messages) if m.time), claimed)
    return _ticks_after(min(claimed, written), written - max(newest - claimed, timedelta()), evidence)


def _ticks_after(claimed: datetime, written: datetime, evidence: Evidence) -> list[Tick]:
    # A record is often committed with the next tick. With no history, any edit of the list looks like one.
    return [
        tick
        for tick in evidence.ticks
        if (
            tick.time > claimed and written - tick.time < _ONE_SITTING
            if tick.witnessed
            else tick.time - max(claimed, written) > _ONE_SITTING
        )
    ]
