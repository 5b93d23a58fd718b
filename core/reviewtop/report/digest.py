"""What happened in several runs over a period: the facts behind `report` and the dashboard's digest."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.ccb.model import ChainRun
from reviewtop.formats.ralph.parse.tasks import Task
from reviewtop.formats.ralph.rules.blockers import Blocker
from reviewtop.model.dispute import Dispute
from reviewtop.model.events import Box, Event, Kind, since
from reviewtop.model.verdict import Attention
from reviewtop.runs.case import SpecRun
from reviewtop.runs.history.standstills import Standstill, standstills
from reviewtop.watch.disputes import all_disputes
from reviewtop.watch.history import History
from reviewtop.watch.snapshot import Run, Snapshot

_URGENT = (Attention.NEEDS_YOU, Attention.AT_RISK, Attention.UNKNOWN)


class Account(Struct, frozen=True, kw_only=True):
    run: Run
    title: str
    urgent: bool
    moved: bool = True  # in the period; otherwise there is no more to tell
    finished: Sequence[Event] = ()  # the ticks that still stand
    commits: Sequence[Event] = ()
    disputes: Sequence[Dispute] = ()
    standstills: Sequence[Standstill] = ()
    blockers: Sequence[Blocker] = ()
    left: Sequence[Task] = ()
    facts: Sequence[tuple[str, str]] = ()


class RunDigest(Struct, frozen=True):
    since: datetime | None
    now: datetime
    accounts: list[Account]  # most urgent first
    quiet: list[tuple[str, Run]]  # each with its title


def make_digest(
    snapshot: Snapshot, start: datetime | None, history_of: Callable[[Run], History]
) -> RunDigest:
    titles, accounts, quiet = snapshot.titles(), [], []
    for run in snapshot.runs:
        urgent = run.verdict.attention in _URGENT and run.id not in snapshot.acknowledged
        if start:
            moved = run.active_at is not None and run.active_at >= start and not run.moved_to
        else:
            moved = len(snapshot.runs) == 1 or not (run.dormant or run.moved_to)
        if moved:
            accounts.append(_account(history_of(run), titles[run.id], urgent, start))
        elif urgent:
            accounts.append(Account(run=run, title=titles[run.id], urgent=True, moved=False))
        else:
            quiet.append((titles[run.id], run))
    return RunDigest(start, snapshot.now, sorted(accounts, key=lambda account: not account.urgent), quiet)


def _account(history: History, title: str, urgent: bool, start: datetime | None) -> Account:
    run, events = history.run, since(history.events, start)
    disputes = [d for d in all_disputes(history) if since([entry.event for entry in d.thread], start)]
    disputes.sort(key=lambda dispute: (dispute.move != "you", dispute.move == "nobody"))
    account = Account(run=run, title=title, urgent=urgent, disputes=disputes)
    match run:
        case SpecRun():
            checked, branch = set(run.files.tasks.checked), run.evidence.branch
            ticks = {e.task: e for e in events if e.label is Box.CHECKED and e.task in checked}
            stops = standstills(run, history.events, history.time)
            return replace(
                account,
                finished=sorted(ticks.values(), key=lambda tick: tick.time or history.time),
                commits=[event for event in events if event.kind is Kind.COMMIT],
                standstills=[stop for stop in stops if not (start and stop.end and stop.end <= start)],
                blockers=run.blockers,
                left=[task for task in run.files.tasks.tasks if not task.done],
                facts=([("Branch", branch.summary)] if branch else [])
                + (history.overview.figures.rows() if history.overview else []),
            )
        case ChainRun():
            facts = [(f"Hop {hop.number}, to {hop.reviewer}", hop.outcome) for hop in run.hops]
            return replace(
                account, facts=facts + ([("CCB's own ruling", run.ruling.summary)] if run.ruling else [])
            )
        case _:
            assert_never(run)
