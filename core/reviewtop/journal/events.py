"""A run's journal entries as timeline events."""

from datetime import datetime

from msgspec.structs import replace

from reviewtop.journal import entries
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.decisions import Decision
from reviewtop.model.events import Basis, Event, Kind, Mark
from reviewtop.model.verdict import Attention, Step

# An escalation is marked on the DEADLOCK that it writes.
_GATE_MARKS = {"deferred": Mark.DEFERRAL, "counted": Mark.ROUND, "escalated": Mark.ROUND}


class JournalEvents:
    """Decodes each entry once: a timeline is rebuilt on every change, and a run may have thousands."""

    def __init__(self, journal: Journal, run: str) -> None:
        self._journal, self._run = journal, run
        self._decoded: dict[int, Event] = {}
        self._steps: dict[Step, Step] = {}  # most are the same from one verdict to the next

    def until(self, now: datetime) -> list[Event]:
        events, decoded = [], {}
        try:
            for body in entries.stored(self._journal, self._run):
                content = hash(body)  # not the id, which a journal that is replaced reuses
                decoded[content] = self._decoded.get(content) or _event(self._sharing(entries.decode(body)))
                events.append(decoded[content])
        except JournalError:
            return []
        if self._decoded.keys() - decoded.keys():
            self._steps = {}
        self._decoded = decoded
        return [event for event in events if event.time and event.time <= now]

    def _sharing(self, entry: Decision) -> Decision:
        return replace(entry, steps=tuple(self._steps.setdefault(step, step) for step in entry.steps))


def _event(entry: Decision) -> Event:
    steps = [f"{step.question} {step.word}: {step.detail}" for step in entry.steps]
    body = "\n".join(filter(None, (entry.summary, *steps, entry.detail)))
    if entry.kind == "verdict":
        kind, agent, text = Kind.GATE, "reviewtop", f"{Attention(entry.outcome).label} {entry.summary}"
    else:
        # A reviewer agent runs the gate and the bootstrap as well.
        kind, agent = Kind.ACTION, "reviewtop" if entry.kind in ("gate", "bootstrap") else "you"
        if entry.kind == "beat":
            kind, agent = Kind.HEARTBEAT, "reviewtop"
        text = f"bootstrap: {entry.summary}" if entry.kind == "bootstrap" else entry.summary
    is_cycle = entry.kind == "gate" and not entry.only_asked and not entry.repeated
    mark = _GATE_MARKS.get(entry.outcome) if is_cycle else None
    return Event(
        entry.time, Basis.LOGGED, kind, agent, entry.task, text, body=body, mark=mark, decision=entry
    )
