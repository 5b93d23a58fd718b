"""A person's "I have seen this", which lasts until something about the run changes."""

import zlib
from collections.abc import Iterable

from reviewtop.journal.marks import Marks
from reviewtop.journal.store import key
from reviewtop.watch.snapshot import Run, Snapshot, signature


def fingerprint(run: Run) -> str:
    """An acknowledgement lasts while this stays the same. Routine heartbeats do not change it."""
    parts = [signature(run), run.extent, [finding.code for finding in run.findings], *run.record_counts]
    return ":".join(str(zlib.crc32(ascii(part).encode())) for part in (parts, run.matter))


def _covers(given: str, run: Run) -> bool:
    """Journals before schema 4 hold only the first half, which a watcher completes."""
    return given in (whole := fingerprint(run), whole.partition(":")[0])


def acknowledge(marks: Marks, run: Run, undo: bool = False) -> None:
    if run.verdict.cause == "vanished" and marks.get(run.id, "lost") and not undo:
        marks.set(run.id, "lost", "")
    else:
        marks.set(run.id, "acknowledged", "" if undo else fingerprint(run))


def acknowledged(marks: Marks, runs: Iterable[Run]) -> frozenset[str]:
    given = marks.named("acknowledged")
    marked = (run for run in runs if key(run.id) in given) if given else ()
    return frozenset(run.id for run in marked if _covers(given[key(run.id)], run))


def drop_lapsed(marks: Marks, snapshot: Snapshot) -> None:
    """For good, even if the run comes back to how it was."""
    given = marks.named("acknowledged")
    for run in snapshot.runs if given and not snapshot.provisional else ():
        if mark := given.get(key(run.id)):
            marks.set(run.id, "acknowledged", fingerprint(run) if _covers(mark, run) else "")
