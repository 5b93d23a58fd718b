"""A run of any format, as judged at one moment. What only an opened run needs is imported when it is."""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from reviewtop.model.audit import Audit, Doubt
from reviewtop.model.decisions import Decision
from reviewtop.model.dispute import Dispute
from reviewtop.model.errors import ReviewtopError, UsageError, WriteError
from reviewtop.model.events import LATER, Box, Kind, since
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import iso
from reviewtop.model.verdict import Attention, Conclusion, Finding, Severity, decided, ranked
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Account, Detail, History, HistoryQuery, OnProgress, Output, recent_disputes
from reviewtop.runs.format import Format
from reviewtop.runs.rules.assess import decide, settled_until, valid_until
from reviewtop.runs.rules.doubts import doubt_findings, unreviewed
from reviewtop.runs.rules.objections import is_accepted, token_of
from reviewtop.runs.rules.questions import clock_findings
from reviewtop.runs.sources.audit import AuditSource
from reviewtop.runs.sources.versions import FileHistory

if TYPE_CHECKING:
    from reviewtop.actions.plan import Action, Offer

# Each time that one of these comes about is a new matter, for alerts and for acknowledgements.
_RECURRING = ("stopped", "overdue", "agent_gone", "agent_waiting", "agent_stopped", "agent_limited")


class SpecRun(Detail):
    def __init__(
        self, format: Format[Any], case: Case, past: FileHistory, auditor: AuditSource | None
    ) -> None:
        conclusion, deciding, steps = decide(case, format.questions())
        problems = (*case.files.problems, *case.evidence.problems, *clock_findings(case))
        found = (*problems, *format.findings(case), *doubt_findings(case))
        findings = () if conclusion.cause == "frozen_copy" else ranked(found)
        serious = next((finding for finding in findings if finding.severity is not Severity.NOTE), None)
        is_only_a_doubt = serious and serious.is_doubt and serious.severity is Severity.WARNING
        is_routine = conclusion.attention is Attention.DONE and not conclusion.task
        if serious and (not conclusion.advice or (is_routine and not is_only_a_doubt)):
            conclusion = replace(conclusion, advice=f"{serious.message} {serious.fix}")
        gaps = (*format.not_known(case), *case.evidence.gaps)
        verdict, until = (
            decided(conclusion, deciding, steps, format.would_change(case), gaps),
            valid_until(case),
        )
        super().__init__(_summary(case, conclusion, findings, until), verdict, until)
        self.format, self.case, self.past_contents = format, case, case.files.past_contents
        self._past, self._auditor = past, auditor

    @property
    def subject(self) -> str:
        issue, current = self.case.facts.convergence.issue, self.case.current
        return self.verdict.task or (issue.task_id if issue else current.name if current else "")

    def as_decision(self, now: datetime) -> Decision:
        decision, issue = super().as_decision(now), self.case.facts.convergence.issue
        return replace(decision, task=issue.task_id, detail=self.case.log_line) if issue else decision

    def output(self) -> Output:
        return self.format.output(self.case)

    def offers(self) -> Sequence["Offer"]:
        return self.format.offers(self.case)

    def beat(self, now: datetime) -> "Action | None":
        return None if self.verdict.attention is Attention.UNKNOWN else self.format.beat(self.case, now)

    def refusal(self, command: str) -> ReviewtopError:
        # The dashboard names it in its own words, such as "Reopening".
        meant = next((name for name in ("gate", "reopen") if name in command.lower()), command)
        return WriteError(
            f"Nothing was written: {self.name} has no loop that would obey {command.lower()}. "
            + self.format.instead(self.case, meant)
        )

    def may_vanish(self) -> bool:
        return self.format.may_vanish(self.case)

    def history(self, query: HistoryQuery, earlier: History | None = None) -> History:
        from reviewtop.runs.history.timeline import Timeline

        memory = earlier.memory if earlier else None
        timeline = (
            memory if isinstance(memory, Timeline) and memory.past == self._past else Timeline(self._past)
        )
        return timeline.read(self, self.format, self.case, query)

    def dispute(self, history: History, task: str) -> Dispute:
        from reviewtop.runs.history.disputes import Disputes
        from reviewtop.runs.history.task_commits import with_commits

        disputes = Disputes(self.case, history.events)
        name = disputes.find(task)
        return disputes.dispute(name, with_commits(self.case, disputes, name, history, self._past.git))

    @property
    def revision(self) -> object:
        evidence = self.case.evidence
        if evidence.awaiting_git:
            return None
        return evidence.head, evidence.branch, evidence.digests, evidence.inspection

    def audit(self, progress: OnProgress) -> Audit:
        files = self.case.files
        if not self._auditor or not files.tasks_known:
            why = "this is a replay" if files.replayed else files.absence(files.location.ticks)
            raise UsageError(f"{self.name} cannot be audited: {why or 'it cannot be read'}.")
        return self._auditor.examiner.audit(self.case, progress)

    def _doubts(self) -> Sequence[Doubt]:
        evidence = self.case.evidence
        if evidence.inspection and not evidence.inspecting:
            return evidence.inspection.doubts
        return self._auditor.inspect(evidence).doubts if self._auditor else ()

    def account(self, history: History, start: datetime | None) -> Account:
        from reviewtop.runs.history.disputes import Disputes
        from reviewtop.runs.history.standstills import standstills

        case, events, overview = self.case, since(history.events, start), history.overview
        checked, branch, disputes = (
            set(case.facts.tasks.checked),
            case.evidence.branch,
            Disputes(case, history.events),
        )
        ticks = {e.task: e for e in events if e.label is Box.CHECKED and e.task in checked}
        stops = standstills(case, history.events, overview.holds if overview else (), history.time)
        return Account(
            finished=sorted(ticks.values(), key=lambda tick: tick.time or history.time),
            commits=[event for event in events if event.kind is Kind.COMMIT and event.label != LATER],
            later=[event for event in events if event.label == LATER],
            disputes=recent_disputes(
                (disputes.dispute(n, disputes.thread(n)) for n in disputes.contested()), start
            ),
            standstills=[stop for stop in stops if not (start and stop.end and stop.end <= start)],
            doubts=self._doubts(),
            unreviewed=unreviewed(case),
            blockers=[blocker for blocker in case.blockers if not blocker.is_note],
            left=[task for task in case.facts.tasks.tasks if not task.done],
            facts=([("Branch", branch.summary)] if branch else [])
            + (overview.figures.rows() if overview else []),
        )


def _summary(
    case: Case, conclusion: Conclusion, findings: tuple[Finding, ...], until: datetime
) -> RunSummary:
    location, place, life = case.files.location, case.evidence.place, case.life
    episode = [iso(life.executor.time)] if life.executor and conclusion.cause in _RECURRING else []
    failures = case.facts.convergence.failures if life.finished else ()
    return RunSummary(
        id=location.id,
        kind="spec",
        name=location.name,
        project=place.project,
        path=location.folder,
        conclusion=conclusion,
        valid_until=settled_until(case)
        if conclusion.attention is Attention.DONE and case.is_settled
        else until,
        harness=case.standing.harness,
        shown_as=case.shown_as,
        long_name=os.path.relpath(location.folder, place.project),
        group=f"epic {place.epic}" if place.epic else None,
        extent=case.extent,
        findings=findings,
        agents=case.evidence.agents,
        active_at=life.latest.time if life.latest else None,
        dormant=life.dormant and conclusion.attention in (Attention.IDLE, Attention.DONE),
        current=place.is_current,
        moved_to=place.moved_to,
        obstacles=case.obstacles,
        obstacle_lines=tuple(b.ref.line or 0 for b in case.blockers[:20] if b.needs_a_person),
        substance=(*case.substance, *episode),
        record_counts=case.record_counts,
        requests=case.requests,
        objections=tuple(token_of(case, issue) for issue in failures),
        accepted=conclusion.attention is Attention.DONE and any(is_accepted(case, i) for i in failures),
        unreviewed=len(unreviewed(case)),
        auditing=case.evidence.inspecting,
    )
