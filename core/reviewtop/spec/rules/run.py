"""A spec run as judged at one moment."""

import os
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from reviewtop.model.decisions import Decision
from reviewtop.model.verdict import Finding, Verdict
from reviewtop.spec.evidence import Evidence
from reviewtop.spec.parse.files import SpecFiles
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.liveness import Liveness


class SpecRun(Struct, frozen=True):
    id: str
    name: str
    evidence: Evidence
    analysis: Analysis
    life: Liveness
    verdict: Verdict
    findings: tuple[Finding, ...]
    valid_until: datetime  # the first moment at which time alone could change any of this

    kind: ClassVar[str] = "spec"
    group: ClassVar[str | None] = None
    aliases: ClassVar[tuple[str, ...]] = ()

    @property
    def files(self) -> SpecFiles:
        return self.evidence.files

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
        return (*rounds, *(b.label for b in self.analysis.blockers[:20] if b.source == "signals"))

    @property
    def record_counts(self) -> tuple[int, ...]:
        return len(self.files.signals.events), len(self.files.chat.messages), len(self.files.reviews)

    def as_decision(self, now: datetime) -> Decision:
        verdict, issue = self.verdict, self.analysis.convergence.issue
        task, deferral = (issue.task_id, self.life.heartbeat.deferral_line(now)) if issue else ("", None)
        return Decision(
            "verdict", now, verdict.attention.value, verdict.headline, task, verdict.steps, deferral or ""
        )
