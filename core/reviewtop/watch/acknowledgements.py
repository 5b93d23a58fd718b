"""A person's "I have seen this", which lasts until something about the run changes."""

from collections.abc import Iterable

from reviewtop.journal.marks import Marks
from reviewtop.journal.store import key
from reviewtop.model.decisions import Acceptance
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import EARLIEST, iso, parse_time, system_clock
from reviewtop.model.verdict import OVER_OBJECTION
from reviewtop.watch.snapshot import Snapshot


def _covers(given: str, run: RunSummary) -> bool:
    """Journals before schema 4 hold only the first half, which a watcher completes."""
    return given in (run.fingerprint, run.fingerprint.partition(":")[0])


def acknowledge(marks: Marks, run: RunSummary, undo: bool = False) -> None:
    if run.conclusion.cause == "vanished" and marks.get(run.id, "lost") and not undo:
        marks.set(run.id, "lost", "")
    else:
        marks.set(run.id, "acknowledged", "" if undo else run.fingerprint)
    if undo:
        marks.set(run.id, "accepted", "")
    elif run.conclusion.cause == OVER_OBJECTION:
        marks.set(run.id, "accepted", " ".join((iso(system_clock()), *run.objections)))


def acceptances(marks: Marks) -> dict[str, Acceptance]:
    """By the `key` of each run's id. Unlike other acknowledgements, these change the verdict."""
    given = {run: mark.split(" ") for run, mark in marks.named("accepted").items()}
    return {
        run: Acceptance(parse_time(time) or EARLIEST, tuple(tokens)) for run, (time, *tokens) in given.items()
    }


def acknowledged(marks: Marks, runs: Iterable[RunSummary]) -> frozenset[str]:
    given, accepted = marks.named("acknowledged"), marks.named("accepted")
    return frozenset(
        run.id
        for run in (runs if given or accepted else ())
        if (run.accepted and key(run.id) in accepted)
        or (key(run.id) in given and _covers(given[key(run.id)], run))
    )


def drop_lapsed(marks: Marks, snapshot: Snapshot) -> None:
    """For good, even if the run comes back to how it was."""
    given = marks.named("acknowledged")
    for run in snapshot.runs if given and not snapshot.provisional else ():
        if (mark := given.get(key(run.id))) and not (run.host and run.is_unjudged):
            marks.set(run.id, "acknowledged", run.fingerprint if _covers(mark, run) else "")
