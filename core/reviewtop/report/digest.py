"""What happened in several runs over a period: the facts behind `report` and the dashboard's digest."""

from datetime import datetime

from msgspec import Struct

from reviewtop.model.summary import RunSummary
from reviewtop.model.verdict import Attention
from reviewtop.runs.detail import Account, Detail, HistoryQuery, OnProgress
from reviewtop.watch.snapshot import Snapshot

_URGENT = (Attention.NEEDS_YOU, Attention.AT_RISK, Attention.UNKNOWN)


class Chapter(Struct, frozen=True):
    run: Detail
    title: str
    urgent: bool
    moved: bool = True  # in the period; otherwise there is no more to tell
    account: Account = Account()


class RunDigest(Struct, frozen=True):
    since: datetime | None
    now: datetime
    chapters: list[Chapter]  # most urgent first
    quiet: list[tuple[str, RunSummary]]  # each with its title


def make_digest(
    snapshot: Snapshot, start: datetime | None, progress: OnProgress = lambda done, total: None
) -> RunDigest:
    """It reads files and asks git, but only for the runs that it has something to tell of."""
    titles, chapters, quiet = snapshot.titles(), [], []
    query = HistoryQuery(snapshot.now, since=start, progress=progress)
    for run in snapshot.runs:
        urgent = run.conclusion.attention in _URGENT and run.id not in snapshot.acknowledged
        if start:
            moved = run.active_at is not None and run.active_at >= start and not run.moved_to
        else:
            moved = len(snapshot.runs) == 1 or not (run.dormant or run.moved_to)
        if moved or urgent:
            opened = snapshot.open(run)
            account = opened.account(opened.history(query), start) if moved else Account()
            chapters.append(Chapter(opened, titles[run.id], urgent, moved, account))
        else:
            quiet.append((titles[run.id], run))
    return RunDigest(start, snapshot.now, sorted(chapters, key=lambda chapter: not chapter.urgent), quiet)
