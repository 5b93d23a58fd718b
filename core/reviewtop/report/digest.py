"""What happened in several runs over a period: the facts behind `report` and the dashboard's digest."""

from datetime import datetime

from msgspec import Struct

from reviewtop.model.summary import HOST, RunSummary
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


def has_moved(run: RunSummary, start: datetime | None, is_alone: bool) -> bool:
    if run.kind == HOST or run.is_cut_off:
        return False
    if start:
        return run.active_at is not None and run.active_at >= start and not run.moved_to
    return is_alone or not (run.dormant or run.moved_to)


def make_digest(
    snapshot: Snapshot, start: datetime | None, progress: OnProgress = lambda done, total: None
) -> RunDigest:
    """It reads files and asks git, but only for the runs that it has something to tell of."""
    titles, chapters, quiet = snapshot.titles(), [], []
    query = HistoryQuery(snapshot.now, since=start, progress=progress)
    for run in snapshot.runs:
        urgent = run.conclusion.attention in _URGENT and run.id not in snapshot.acknowledged
        urgent = urgent and not run.is_cut_off
        moved = has_moved(run, start, len(snapshot.runs) == 1)
        if moved or urgent:
            opened = snapshot.open(run)
            account = opened.account(opened.history(query), start) if moved else Account()
            chapters.append(Chapter(opened, titles[run.id], urgent, moved, account))
        elif not run.is_cut_off:
            quiet.append((titles[run.id], run))
    return RunDigest(start, snapshot.now, sorted(chapters, key=lambda chapter: not chapter.urgent), quiet)
