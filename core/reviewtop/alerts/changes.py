"""Notices each change in a run, and alerts once when it needs a person, goes out of sight or is done."""

import os
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.model.summary import HOST, RunSummary
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.model.verdict import Attention, Conclusion
from reviewtop.watch.snapshot import Snapshot

_ANSWERS_AGAIN = Conclusion(Attention.IDLE, "host_reachable", "It answers again")
_BLOCKER_CAUSES = ("open_signal", "chat_deadlock", "spec_deficiency", "state_")
_WORST_FIRST = (
    "finished_over_objection",
    "deadlock_due",
    "not_converging",
    "agent_gone",
    "agent_waiting",
    "agent_stopped",
    "agent_limited",
    "loop_gate_closed",
    "stopped",
)


class Change(Struct, frozen=True):
    time: datetime
    run: RunSummary
    previous: Attention | None  # None when the run is first seen
    alerts: bool
    is_inherited: bool = False  # it alerts for how the run stood when this watcher started

    @property
    def title(self) -> str:
        return f"{self.run.short_name}: {self.run.conclusion.attention.label}"

    def as_json(self) -> dict[str, object]:
        run, verdict = self.run, self.run.conclusion
        return {
            "schema": 1,
            "time": iso(self.time),
            "kind": run.kind,
            "name": run.name,
            "id": run.id,
            "host": run.host,
            "path": str(run.path),
            "project": str(run.project),
            "attention": verdict.attention.value,
            "previous": self.previous and self.previous.value,
            "cause": verdict.cause,
            "headline": verdict.headline,
            "next_step": verdict.next_step,
            "alert": self.alerts,
            "agents": [{"program": a.program, "role": a.role, "state": a.state} for a in run.agents],
        }


class _Told(Struct):
    """What a person has already heard of one run."""

    state: str = ""
    attention: Attention | None = None
    blind: bool = False
    done_at: str | None = None  # its extent then
    causes: frozenset[str] = frozenset()
    obstacles: frozenset[str] = frozenset()

    def hear(self, run: RunSummary) -> bool:
        """Whether any of this verdict is news."""
        attention, cause, before = run.conclusion.attention, run.conclusion.cause, replace(self)
        if run.is_cut_off:
            self.attention = attention
            return False  # its host's row alerts. All else is kept, to tell what has happened meanwhile
        self.attention, self.blind = attention, attention is Attention.UNKNOWN
        if self.blind:
            return not before.blind  # all else is kept, so that its return is no news
        self.causes = self.causes | {cause} if attention is Attention.NEEDS_YOU else frozenset()
        self.obstacles = run.obstacles
        if attention is Attention.NEEDS_YOU:
            self.done_at = None
            return (
                not before.causes or not run.obstacles <= before.obstacles or _is_worse(cause, before.causes)
            )
        if attention is Attention.DONE:
            self.done_at = run.extent
            return before.attention is not None and before.done_at != run.extent and not run.dormant
        self.done_at = self.done_at if self.done_at == run.extent else None
        return False


def _is_worse(cause: str, told: frozenset[str]) -> bool:
    """A blocker's cause outranks these, and alerts by its own name. A chain's causes are all new matters."""
    if cause not in _WORST_FIRST:
        return cause not in told and not cause.startswith(_BLOCKER_CAUSES)
    return told <= set(_WORST_FIRST[_WORST_FIRST.index(cause) + 1 :])


class ChangeDetector:
    def __init__(self) -> None:
        self._runs: tuple[RunSummary, ...] | None = None
        self._told: dict[str, _Told] = {}
        self._there_at_start: set[str] = set()
        self._began_unseen: set[str] = set()  # during an outage of their host
        self._awaited: frozenset[str] = frozenset()
        self._outages: dict[str, RunSummary] = {}

    def changes(self, snapshot: Snapshot) -> list[Change]:
        if snapshot.runs is self._runs or snapshot.incomplete:
            return []
        if self._runs is None:
            self._there_at_start = {run.id for run in snapshot.runs}
        if answered := self._awaited - snapshot.awaited:  # a host's start is its first answer
            self._there_at_start -= {f"{host}:" for host in answered}
            self._there_at_start |= {run.id for run in snapshot.runs if run.host in answered}
        unchanged, self._runs, self._awaited = set(map(id, self._runs or ())), snapshot.runs, snapshot.awaited
        changes = self._returns(snapshot)
        # What a host that was down from the start has finished may be days old.
        back = {change.run.host for change in changes if change.run.id not in self._there_at_start}
        self._there_at_start -= {change.run.id for change in changes}
        if back:
            self._began_unseen |= {r.id for r in snapshot.runs if r.host in back and r.id not in self._told}
        for run in snapshot.runs:
            if id(run) in unchanged or run.is_unjudged or run.awaits_its_audit:
                continue
            told = self._told.setdefault(run.id, _Told())
            is_new_meanwhile = run.id in self._began_unseen and told.attention is None
            state = (
                f"{run.signature} {run.extent} {sorted(run.obstacles)} "
                f"{[a.condition for a in run.agents if a.role]}"
            )
            if state != told.state:
                previous, told.state = told.attention, state
                hushed = run.id in snapshot.acknowledged or (
                    previous is None and run.id in self._there_at_start
                )
                is_news = told.hear(run) or (is_new_meanwhile and run.is_done and not run.dormant)
                changes.append(Change(snapshot.now, run, previous, is_news and not hushed))
        return changes

    def _returns(self, snapshot: Snapshot) -> list[Change]:
        """Of the hosts whose outage has ended. Each is forgotten, so that its next one alerts."""
        before = self._outages
        self._outages = {run.id: run for run in snapshot.runs if run.kind == HOST and not run.is_unjudged}
        ended = [row for row in before.values() if row.id not in self._outages]
        for row in ended:
            self._told.pop(row.id, None)
        return [
            Change(snapshot.now, replace(row, conclusion=_ANSWERS_AGAIN), Attention.UNKNOWN, False)
            for row in ended
        ]


def terminal_alert(change: Change) -> str:
    """The bell, and a notification in the dialect of this terminal."""
    title = one_line(f"reviewtop {change.title}").replace(";", ",")
    body = one_line(change.run.conclusion.headline).replace(";", ",")
    if "KITTY_WINDOW_ID" in os.environ:
        sequence = f"\x1b]99;;{title}. {body}\x1b\\"
    elif "iTerm" in os.environ.get("TERM_PROGRAM", "") + os.environ.get("LC_TERMINAL", ""):
        sequence = f"\x1b]9;{title}. {body}\a"
    else:
        sequence = f"\x1b]777;notify;{title};{body}\a"
    if "TMUX" in os.environ:
        sequence = "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return "\a" + sequence


def window_title(snapshot: Snapshot) -> str:
    tally = snapshot.tally()
    worst = next(iter(tally), None)
    return "\x1b]2;reviewtop" + (f": {tally[worst]} {worst.label.lower()}" if worst else "") + "\a"
