"""Remembers in the journal what each run was last alerted for, for the next watcher to start."""

import zlib
from collections.abc import Collection, Mapping
from contextlib import suppress

from reviewtop.journal import marks
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.summary import RunSummary
from reviewtop.model.verdict import Attention


def matter_of(run: RunSummary) -> str:
    """Differs if the run may have recovered and failed again unwatched. Empty if it is worth no alert."""
    attention = run.conclusion.attention
    if run.dormant or run.is_cut_off or not attention.is_alarming:
        return ""
    parts: tuple[object, ...] = ()
    if attention is Attention.NEEDS_YOU and run.obstacles:
        # Agents go on talking beside a blocker.
        parts = sorted(run.obstacles), run.obstacle_lines, run.requests
    elif attention is Attention.NEEDS_YOU:
        parts = run.extent, run.active_at and int((run.active_at - run.clock_lag).timestamp())
    return f"{attention.value} {run.conclusion.cause} {zlib.crc32(ascii(parts).encode())}"


class Ledger:
    """An alert is entered as it is sent and struck out if it fails, so that two watchers that start
    together do not both send it. With the journal out of use nothing counts as alerted: twice is better
    than never."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def claim(self, matters: Mapping[str, str]) -> set[str]:
        """Of these runs, the ones that are now this watcher's to alert."""
        try:
            return marks.rewrite(self._journal, matters, "alerted", lambda run, _: matters[run])
        except JournalError:
            return set(matters)

    def follow(self, before: Mapping[str, str], now: Mapping[str, str], alerted: Collection[str]) -> None:
        """Takes in the runs whose matter has changed under this watcher's eyes, or that it has alerted."""

        def update(run: str, entered: str) -> str:
            was_no_news = bool(entered) and entered == before.get(run)
            return now[run] if run in alerted or was_no_news or not now[run] else entered

        with suppress(JournalError):
            marks.rewrite(self._journal, now, "alerted", update)

    def strike_out(self, run: str) -> None:
        with suppress(JournalError):
            marks.rewrite(self._journal, [run], "alerted", lambda *_: "")
