"""Sends the heartbeats that a working executor does not, so that the reviewer does not take it for stuck."""

from collections.abc import Callable
from concurrent.futures import Future
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from reviewtop.actions.plan import Operator, Plan
from reviewtop.actions.writes import Append
from reviewtop.formats.ralph.actions.edits import signal_line
from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import SIGNALS, SIGNALS_LOCK
from reviewtop.formats.ralph.parse.harnesses import RALPHHARNESS
from reviewtop.formats.ralph.parse.signals import ON_BEHALF, Signal
from reviewtop.io import background
from reviewtop.model.agents import Role
from reviewtop.model.decisions import Decision
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.verdict import Attention
from reviewtop.runs.case import SpecRun
from reviewtop.runs.rules.agents import describe_agent, is_really_working
from reviewtop.watch.snapshot import Run, Snapshot


def is_due(run: SpecRun, last: Signal | None, now: datetime) -> bool:
    agent = run.evidence.agent(Role.EXECUTOR)
    if run.harness.known is not RALPHHARNESS or not agent or agent.role_guessed:
        return False
    if not is_really_working(replace(run, now=now)):
        return False
    return not (last and last.time) or now - last.time > run.analysis.settings.stale_after / 2


def plan_beat(analysis: Analysis, now: datetime, run: SpecRun) -> Plan:
    agent, last = run.evidence.agent(Role.EXECUTOR), analysis.last_heartbeat
    if not agent or not is_due(run, last, now):
        raise _NotDue
    moved = not (last and last.time and agent.last_event) or agent.last_event > last.time
    name, task = "ALIVE" if moved else "STILL", run.current.id if run.current else ""
    reason, origin = describe_agent(agent, now), {"from": "spec-executor", "via": ON_BEHALF}
    line = signal_line(analysis.files, name, task, "active", reason, now, **origin)
    entry = Decision(
        "beat", now, "sent", f"{name} sent for the executor: {reason}", task, detail=line.strip()
    )
    return Plan(entry, (Append(run.path / SIGNALS, line),))


class _NotDue(Exception):
    """Another watcher got there first."""


class Beater:
    """Writes on another thread, since the lock may be held."""

    def __init__(self, operator: Operator, report: Callable[[str], object]) -> None:
        self._operator, self._report = operator, report
        self._runs: tuple[Run, ...] = ()
        self._candidates: list[SpecRun] = []
        self._sending: dict[str, Future[None]] = {}
        self._failures: dict[str, str] = {}

    def consider(self, snapshot: Snapshot) -> None:
        if snapshot.runs is not self._runs:
            self._runs = snapshot.runs
            self._candidates = [run for run in snapshot.runs if run.agents and isinstance(run, SpecRun)]
        for run in self._candidates:
            busy = run.id in self._sending and not self._sending[run.id].done()
            if (
                not busy
                and run.verdict.attention is not Attention.UNKNOWN
                and is_due(run, run.analysis.last_heartbeat, snapshot.now)
            ):
                self._sending[run.id] = background.start("Sending a heartbeat", partial(self._send, run))

    def _send(self, run: SpecRun) -> None:
        try:
            self._operator.apply(run, partial(plan_beat, run=run), (SIGNALS_LOCK,))
            self._failures.pop(run.id, None)
        except _NotDue:
            pass
        except ReviewtopError as error:
            if self._failures.get(run.id) != str(error):
                self._failures[run.id] = str(error)
                self._report(f"No heartbeat could be sent for {run.name}. {error}")
