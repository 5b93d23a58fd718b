"""Tells the caller of this machine's runs: once, or each change for as long as it listens."""

import os
import re
from collections.abc import Iterator
from functools import partial
from queue import Empty, SimpleQueue
from urllib.parse import quote, unquote

from msgspec.structs import asdict, replace

from reviewtop.actions.plan import Operator
from reviewtop.cli.context import Context, Served
from reviewtop.hosts.caller import Caller
from reviewtop.hosts.messages import Acknowledge, Extras, FromHere, List, Listed, Run, SentAccount, Wants
from reviewtop.journal.store import Journal
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import EARLIEST, LATEST, iso
from reviewtop.model.verdict import Finding, Severity
from reviewtop.report.digest import has_moved
from reviewtop.runs.detail import HistoryQuery
from reviewtop.watch.acknowledgements import acknowledge
from reviewtop.watch.beats import Beater
from reviewtop.watch.monitor import SWEEP_SECONDS, Monitor
from reviewtop.watch.snapshot import Snapshot

_STALLED_SECONDS = 4.5 * SWEEP_SECONDS
_AGE = re.compile(r"<?\b(?:\d+[smhd])+\b")


def list_runs(caller: Caller, order: List) -> None:
    manner = order.manner
    context = Context(
        served=Served(order.host, order.paths),
        now=iso(manner.now) if manner.now else None,
        stale_minutes=manner.stale_minutes,
        harness=manner.harness,
    )
    context.at = manner.at and min(manner.at, context.clock())
    context.workspace.advises_by_keys, context.workspace.remapped_keys = manner.by_keys, manner.remapped_keys
    if order.once:
        caller.keep_in_touch()
        _list_once(caller, context, order.once, order.host)
    else:
        _follow(caller, context, manner.beat)


def _list_once(caller: Caller, context: Context, wants: Wants, host: str) -> None:
    opens_all = wants.documents or wants.metrics or (wants.accounts and not wants.since)
    snapshot = context.snapshot(opens_all and not wants.run, with_history=wants.accounts)
    name = wants.run and wants.run.removeprefix(f"{host}:")
    named = {run.id for run in snapshot.called(name)} if name else None
    for run in snapshot.runs:
        extras = _extras(snapshot, run, wants) if named is None or run.id in named else None
        caller.send(replace(_sent(run, snapshot), extras=extras))
    caller.send(Listed((), snapshot.problems, tuple(map(str, snapshot.searched))))


def _extras(snapshot: Snapshot, run: RunSummary, wants: Wants) -> Extras | None:
    tells = wants.accounts and (bool(wants.run) or has_moved(run, wants.since, len(snapshot.runs) == 1))
    if not (wants.documents or wants.metrics or tells):
        return None
    opened, query = snapshot.open(run), HistoryQuery(snapshot.now, since=wants.since)
    return Extras(
        opened.verdict.steps if wants.accounts else (),
        opened.output().json(snapshot.now) if wants.documents else None,
        opened.output().metrics() if wants.metrics else None,
        SentAccount(**asdict(opened.account(opened.history(query), wants.since))) if tells else None,
    )


def _follow(caller: Caller, context: Context, beat: bool) -> None:
    snapshots: SimpleQueue[Snapshot] = SimpleQueue()
    monitor, news, failures = Monitor(context.workspace, context.clock), _News(), list[str]()
    beater = Beater(Operator(Journal(), context.clock), failures.append)
    caller.keep_in_touch(partial(_obey, monitor))
    monitor.start(snapshots.put)
    try:
        while True:
            snapshot = _newest(snapshots, patient=not news.has_begun)
            if beat:
                beater.consider(snapshot)
            if snapshot.is_settled or (news.has_begun and not snapshot.incomplete):
                own = (
                    Finding("beat_failed", Severity.WARNING, said, "See to it there.")
                    for said in failures[-1:]
                )
                caller.send(*news.of(replace(snapshot, problems=(*snapshot.problems, *own))))
    finally:
        monitor.stop()


def _newest(snapshots: SimpleQueue[Snapshot], patient: bool) -> Snapshot:
    """Signs of life come from another thread, and must not vouch for files that are no longer checked."""
    stalled = ReviewtopError(f"its files have not been checked for {_STALLED_SECONDS:g}s")
    try:
        snapshot = snapshots.get(timeout=10 * _STALLED_SECONDS if patient else _STALLED_SECONDS)
    except Empty:
        raise stalled from None
    while not snapshots.empty():
        snapshot = snapshots.get()
    failures = [problem.message for problem in snapshot.problems if problem.code == "monitor_error"]
    if failures and (snapshot.now - (snapshot.checked_at or EARLIEST)).total_seconds() > _STALLED_SECONDS:
        raise ReviewtopError(failures[0])
    return snapshot


def _obey(monitor: Monitor, message: FromHere) -> None:
    if isinstance(message, Acknowledge) and monitor.latest:
        run = monitor.latest.find(unquote(message.key, errors="surrogateescape"))
        if run and (message.undo or run.fingerprint == message.fingerprint):
            acknowledge(monitor.workspace.marks, run, message.undo)
            monitor.hint(set())


class _News:
    """What the caller has not been told yet."""

    def __init__(self) -> None:
        self.has_begun = False
        self._last: Snapshot | None = None

    def of(self, snapshot: Snapshot) -> Iterator[Run | Listed]:
        last, self._last, self.has_begun = self._last, snapshot, True
        same_rest = last and all(
            getattr(last, name) == getattr(snapshot, name)
            for name in ("acknowledged", "problems", "searched")
        )
        if last and same_rest and last.runs is snapshot.runs:
            return
        before = {run.id: run for run in last.runs} if last else {}
        toggled = last.acknowledged ^ snapshot.acknowledged if last else ()
        pairs = [(before.pop(run.id, None), run) for run in snapshot.runs]
        changed = [(old, run) for old, run in pairs if run.id in toggled or not _same(old, run)]
        if changed or before or not same_rest:
            yield from (_sent(run, snapshot) for _, run in changed)
            only_older = (
                same_rest
                and not before
                and all(old and _ageless(old) == _ageless(run) for old, run in changed)
            )
            removed, searched = tuple(map(_key, before)), tuple(map(str, snapshot.searched))
            yield Listed(removed, snapshot.problems, searched, bool(only_older))


def _same(old: RunSummary | None, run: RunSummary) -> bool:
    return old is run or (old is not None and replace(old, valid_until=run.valid_until) == run)


def _ageless(run: RunSummary) -> tuple[RunSummary, str]:
    said = " ".join((run.conclusion.headline, run.conclusion.advice, *(f.message for f in run.findings)))
    bare = replace(run.conclusion, headline="", advice="")
    return replace(run, conclusion=bare, findings=(), valid_until=LATEST), _AGE.sub("", said)


def _sent(run: RunSummary, snapshot: Snapshot) -> Run:
    return Run(
        _key(run.id), replace(run, valid_until=LATEST), run.fingerprint, run.id in snapshot.acknowledged
    )


def _key(run_id: str) -> str:
    return quote(os.fsencode(run_id))
