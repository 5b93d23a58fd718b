"""Notices each change in a run, and tells the operator once when it needs them or is done."""

import os
from datetime import datetime

from msgspec import Struct

from reviewtop.live.snapshot import Run, Snapshot, signature
from reviewtop.model.text import one_line
from reviewtop.model.times import iso
from reviewtop.model.verdict import Attention


class Change(Struct, frozen=True):
    time: datetime
    run: Run
    previous: Attention | None  # None when the run is first seen
    alerts: bool

    @property
    def title(self) -> str:
        return f"{self.run.name}: {self.run.verdict.attention.label}"

    def as_json(self) -> dict[str, object]:
        run, verdict = self.run, self.run.verdict
        return {
            "schema": 1,
            "time": iso(self.time),
            "kind": run.kind,
            "name": run.name,
            "id": run.id,
            "path": str(run.path),
            "attention": verdict.attention.value,
            "previous": self.previous and self.previous.value,
            "cause": verdict.cause,
            "headline": verdict.headline,
            "next_step": verdict.next_step,
            "alert": self.alerts,
        }


class ChangeDetector:
    def __init__(self) -> None:
        self._runs: tuple[Run, ...] | None = None
        # Kept for runs that vanish or turn unreadable, so that their return is no news.
        self._known: dict[str, tuple[str, Attention, Attention | None]] = {}

    def changes(self, snapshot: Snapshot) -> list[Change]:
        if snapshot.runs is self._runs:
            return []
        at_start, unchanged = self._runs is None, set(map(id, self._runs or ()))
        changes = []
        for run in (run for run in snapshot.runs if id(run) not in unchanged):
            attention, state = run.verdict.attention, f"{signature(run)} {run.extent}"
            before, previous, last_readable = self._known.get(run.id, ("", None, None))
            if state != before:
                news = attention is Attention.NEEDS_YOU or (
                    attention is Attention.DONE and previous is not None
                )
                changes.append(
                    Change(snapshot.now, run, previous, news and attention != last_readable and not at_start)
                )
                self._known[run.id] = (
                    state,
                    attention,
                    last_readable if attention is Attention.UNKNOWN else attention,
                )
        self._runs = snapshot.runs
        return changes


def terminal_alert(change: Change) -> str:
    """The bell, and a notification in the dialect of this terminal."""
    title = one_line(f"reviewtop {change.title}").replace(";", ",")
    body = one_line(change.run.verdict.headline).replace(";", ",")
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
