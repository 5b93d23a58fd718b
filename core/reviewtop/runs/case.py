"""A spec run as judged at one moment."""

import os
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.signals import DEFICIENCY
from reviewtop.formats.ralph.parse.tasks import Task
from reviewtop.formats.ralph.rules.blockers import Blocker
from reviewtop.formats.ralph.rules.harness import HarnessGuess
from reviewtop.formats.ralph.rules.standing import Standing, stage_of
from reviewtop.model.agents import Agent
from reviewtop.model.decisions import Decision
from reviewtop.model.times import iso, rough_span
from reviewtop.model.verdict import Attention, Directions, Finding, Verdict
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.liveness import Liveness
from reviewtop.runs.rules.pace import skipped_tasks

# Each time that one of these comes about is a new matter, for alerts and for acknowledgements.
_RECURRING = ("stopped", "overdue", "agent_gone", "agent_waiting", "agent_stopped", "agent_limited")


class Case(Struct, frozen=True):
    """What is known of a run at `now`, and has yet to be judged."""

    evidence: Evidence
    analysis: Analysis
    standing: Standing
    life: Liveness
    current: Task | None
    now: datetime

    @property
    def files(self) -> SpecFiles:
        return self.evidence.files

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return self.standing.blockers

    @property
    def harness(self) -> HarnessGuess:
        return self.standing.harness

    @property
    def gate_stops_loop(self) -> bool:
        return self.analysis.loop_gate.closed and self.harness.may_read_signals and not self.files.complete

    @property
    def skipped(self) -> tuple[Task, ...]:
        return skipped_tasks(self.files.tasks, self.current)

    @property
    def stage(self) -> tuple[str, bool]:
        return stage_of(self.evidence, self.standing, self.life.finished)

    @property
    def sends_heartbeats(self) -> bool:
        """Not if the executor has worked on long past its last one."""
        heartbeat, sign = self.life.heartbeat, self.life.executor
        if not heartbeat.time or not sign:
            return heartbeat.event is not None
        return sign.time - heartbeat.time <= self.standing.quiet_limit

    @property
    def how(self) -> Directions:
        place = self.evidence.place
        return place.directions if place.is_current else place.directions.for_run(self.files.folder.name)

    def ago(self, time: datetime) -> str:
        return rough_span(self.now - time)


class SpecRun(Case, frozen=True):
    id: str
    name: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    valid_until: datetime  # the first moment at which time alone could change any of this

    kind: ClassVar[str] = "spec"
    aliases: ClassVar[tuple[str, ...]] = ()

    @property
    def group(self) -> str | None:
        return f"epic {epic}" if (epic := self.evidence.place.epic) else None

    @property
    def agents(self) -> tuple[Agent, ...]:
        return self.evidence.agents

    @property
    def flavour(self) -> str:
        return self.harness.name or self.kind

    @property
    def dormant(self) -> bool:
        return self.life.dormant and self.verdict.attention in (Attention.IDLE, Attention.DONE)

    @property
    def obstacles(self) -> frozenset[str]:
        return frozenset(
            b.reason if b.signal == "APPROVAL" else b.label
            for b in self.blockers[:20]
            if b.source != "progress" and (b.source != "chat" or b.signal in ("DEADLOCK", DEFICIENCY))
        )

    @property
    def path(self) -> Path:
        return self.files.folder

    @property
    def project(self) -> Path:
        return self.evidence.place.project

    @property
    def is_current(self) -> bool:
        return self.evidence.place.is_current

    @property
    def moved_to(self) -> Path | None:
        return self.evidence.moved_to

    @property
    def past_contents(self) -> dict[str, bytes] | None:
        return self.files.past_contents

    @property
    def active_at(self) -> datetime | None:
        return self.life.latest.time if self.life.latest else None

    @property
    def long_name(self) -> str:
        return os.path.relpath(self.path, self.project)

    @property
    def extent(self) -> str:
        tasks = self.files.tasks
        return f"{tasks.done}/{tasks.total} tasks" if tasks.total else ""

    @property
    def substance(self) -> tuple[object, ...]:
        issue = self.analysis.convergence.issue
        rounds = (issue.task_id, issue.rounds, issue.deferrals) if issue else ()
        since = (
            [iso(self.life.executor.time)] if self.life.executor and self.verdict.cause in _RECURRING else []
        )
        return (*rounds, *(b.label for b in self.blockers[:20] if b.is_open_signal), *since)

    @property
    def matter(self) -> tuple[object, ...]:
        """Tells one request in the state file from the next, which has the same cause."""
        asked = [blocker for blocker in self.blockers if blocker.source == "state"]
        again = any(blocker.signal in ("APPROVAL", "INPUT") for blocker in asked)
        written = self.evidence.written.get(self.files.state_name) if again else None
        return (*(blocker.reason for blocker in asked), written and iso(written))

    @property
    def record_counts(self) -> tuple[int, ...]:
        return len(self.files.signals.events), len(self.files.chat.messages), len(self.files.reviews)

    def as_decision(self, now: datetime) -> Decision:
        verdict, issue = self.verdict, self.analysis.convergence.issue
        task, deferral = (issue.task_id, self.life.heartbeat.deferral_line(now)) if issue else ("", None)
        return Decision(
            "verdict", now, verdict.attention.value, verdict.headline, task, verdict.steps, deferral or ""
        )
