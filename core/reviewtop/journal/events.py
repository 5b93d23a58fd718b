"""A run's journal entries as timeline moments."""

from datetime import datetime

from reviewtop.journal import entries
from reviewtop.journal.entries import Entry
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.verdict import Attention, Basis, Kind, Mark, Moment
from reviewtop.spec.rules.gate import NEW_CYCLE

# An escalation is marked on the DEADLOCK that it writes.
_GATE_MARKS = {"deferred": Mark.DEFERRAL, "counted": Mark.ROUND, "escalated": Mark.ROUND}


class Journalled:
    """Decodes each entry once: a timeline is rebuilt on every change, and a run may have thousands."""

    def __init__(self, journal: Journal, run: str) -> None:
        self._journal, self._run = journal, run
        self._decoded: dict[int, tuple[Entry, Moment]] = {}

    def until(self, now: datetime) -> tuple[list[Entry], list[Moment]]:
        try:
            pairs = [(entry, moment) for entry, moment in self._read() if entry.time and entry.time <= now]
        except JournalError:
            return [], []
        return [entry for entry, _ in pairs], [moment for _, moment in pairs]

    def _read(self) -> list[tuple[Entry, Moment]]:
        pairs, decoded = [], {}
        for body in entries.stored(self._journal, self._run):
            content = hash(body)  # not the id, which a journal that is replaced reuses
            decoded[content] = self._decoded.get(content) or _pair(body)
            pairs.append(decoded[content])
        self._decoded = decoded
        return pairs


def _pair(body: str) -> tuple[Entry, Moment]:
    entry = entries.decode(body)
    return entry, _entry_moment(entry)


def _entry_moment(entry: Entry) -> Moment:
    steps = [f"{step.question} {step.word}: {step.detail}" for step in entry.steps]
    body = "\n".join(filter(None, (entry.summary, *steps, entry.detail)))
    if entry.kind == "verdict":
        text = f"{Attention(entry.outcome).label} {entry.summary}"
        return Moment(entry.time, Basis.LOGGED, Kind.GATE, "reviewtop", entry.task, text, body=body)
    text = f"bootstrap: {entry.summary}" if entry.kind == "bootstrap" else entry.summary
    repeated = any(step.question == NEW_CYCLE and not step.answer for step in entry.steps)
    is_cycle = entry.summary.startswith("Gate applied") and not repeated
    mark = _GATE_MARKS.get(entry.outcome) if is_cycle else None
    # A reviewer agent runs these two as well.
    agent = "operator" if entry.kind in ("gate", "bootstrap") else "you"
    return Moment(entry.time, Basis.LOGGED, Kind.ACTION, agent, entry.task, text, body=body, mark=mark)
