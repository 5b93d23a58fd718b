"""Sends the heartbeats that a working executor does not, so that the reviewer does not take it for stuck."""

from datetime import datetime

from msgspec.structs import replace

from reviewtop.actions.plan import NothingToDo, Plan
from reviewtop.actions.writes import Append
from reviewtop.formats.ralph.actions.edits import signal_line
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import SIGNALS
from reviewtop.formats.ralph.parse.harnesses import RALPHHARNESS
from reviewtop.formats.ralph.parse.signals import ON_BEHALF, Signal
from reviewtop.model.agents import Role
from reviewtop.model.decisions import Decision
from reviewtop.runs.rules.agents import describe_agent, is_really_working


def is_due(case: RalphCase, last: Signal | None, now: datetime) -> bool:
    agent = case.evidence.agent(Role.EXECUTOR)
    if case.harness.known is not RALPHHARNESS or not agent or agent.role_guessed:
        return False
    if not is_really_working(replace(case, now=now)):
        return False
    return not (last and last.time) or now - last.time > case.facts.settings.stale_after / 2


def plan_beat(facts: RalphFacts, now: datetime, case: RalphCase) -> Plan:
    agent, last = case.evidence.agent(Role.EXECUTOR), facts.last_heartbeat
    if not agent or not is_due(case, last, now):
        raise NothingToDo
    moved = not (last and last.time and agent.last_event) or agent.last_event > last.time
    name, task = "ALIVE" if moved else "STILL", case.current.id if case.current else ""
    reason, origin = describe_agent(agent, now), {"from": "spec-executor", "via": ON_BEHALF}
    line = signal_line(facts.files, name, task, "active", reason, now, **origin)
    entry = Decision(
        "beat", now, "sent", f"{name} sent for the executor: {reason}", task, detail=line.strip()
    )
    return Plan(entry, (Append(case.files.folder / SIGNALS, line),))
