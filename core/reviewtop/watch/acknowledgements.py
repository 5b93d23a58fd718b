"""A person's "I have seen this", which lasts until something about the run changes."""

from collections.abc import Iterable

from reviewtop.journal.marks import Marks
from reviewtop.journal.store import key
from reviewtop.model.summary import RunSummary
from reviewtop.watch.snapshot import Snapshot


def _covers(given: str, run: RunSummary) -> bool:
    """Journals before schema 4 hold only the first half, which a watcher completes."""
    return given in (run.fingerprint, run.fingerprint.partition(":")[0])


def acknowledge(marks: Marks, run: RunSummary, undo: bool = False) -> None:
    if run.conclusion.cause == "vanished" and marks.get(run.id, "lost") and not undo:
        marks.set(run.id, "lost", "")
    else:
        marks.set(run.id, "acknowledged", "" if undo else run.fingerprint)


def acknowledged(marks: Marks, runs: Iterable[RunSummary]) -> frozenset[str]:
    given = marks.named("acknowledged")
    marked = (run for run in runs if key(run.id) in given) if given else ()
    return frozenset(run.id for run in marked if _covers(given[key(run.id)], run))


def drop_lapsed(marks: Marks, snapshot: Snapshot) -> None:
    """For good, even if the run comes back to how it was."""
    given = marks.named("acknowledged")
    for run in snapshot.runs if given and not snapshot.provisional else ():
        if mark := given.get(key(run.id)):
            marks.set(run.id, "acknowledged", run.fingerprint if _covers(mark, run) else "")
