"""A chain that is opened."""

from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from reviewtop.ccb.model import ChainRun, Daemon, DaemonState
from reviewtop.ccb.output import ChainOutput
from reviewtop.ccb.rules.dispute import chain_dispute
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.journal.events import JournalEvents
from reviewtop.journal.store import Journal
from reviewtop.model.audit import Audit
from reviewtop.model.dispute import Dispute
from reviewtop.model.errors import ReviewtopError, UsageError
from reviewtop.model.events import merge
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Verdict
from reviewtop.runs.detail import Account, Detail, History, HistoryQuery, OnProgress, Output, recent_disputes


def summary_of(chain: ChainRun) -> RunSummary:
    return RunSummary(
        id=chain.id,
        kind="chain",
        name=chain.name,
        project=chain.project,
        path=chain.path,
        conclusion=chain.verdict.conclusion,
        valid_until=chain.valid_until,
        long_name=f"{chain.loop or chain.root_job_id}/{chain.name}",
        aliases=(chain.root_job_id,),
        group=f"loop {chain.loop}" + (f" · {chain.task}" if chain.task else "") if chain.loop else None,
        extent=chain.extent,
        findings=chain.findings,
        active_at=chain.active_at,
        dormant=chain.dormant,
        stands_in=not chain.root_job_id,
        substance=tuple(str(hop.verdict) for hop in chain.hops),
    )


class ChainDetail(Detail):
    def __init__(self, chain: ChainRun, journal: Journal) -> None:
        super().__init__(summary_of(chain), chain.verdict, chain.valid_until)
        self.chain, self._journal = chain, journal
        # CCB's rows are whole JSON records, of which the excerpt is all that is fit to quote.
        self.past_contents = {}

    def out_of_sight(self, verdict: Verdict) -> Self:
        lost = super().out_of_sight(verdict)
        lost.chain = replace(self.chain, verdict=verdict)
        return lost

    @property
    def subject(self) -> str:
        return self.name

    def output(self) -> Output:
        return ChainOutput(self.chain)

    def refusal(self, command: str) -> ReviewtopError:
        return UsageError(
            f"{command} is for spec runs: {self.name} is a CCB chain, whose state reviewtop never writes."
        )

    def history(self, query: HistoryQuery, earlier: History | None = None) -> History:
        memory = earlier.memory if earlier and earlier.run.id == self.id else None
        journalled = memory if isinstance(memory, JournalEvents) else JournalEvents(self._journal, self.id)
        ours = journalled.until(query.time)
        events, decisions = (
            merge([chain_events(self.chain), ours], query.time),
            [e.decision for e in ours if e.decision],
        )
        return History(self, query.time, query.replay, events, decisions, memory=journalled)

    def dispute(self, history: History, task: str) -> Dispute:
        if task not in ("all", self.name, self.chain.task, *(str(hop.number) for hop in self.chain.hops)):
            raise UsageError("A chain has one dispute: ask for it with --task all.")
        return chain_dispute(self.chain)

    def audit(self, progress: OnProgress) -> Audit:
        from reviewtop.ccb.audit import ChainAudit  # a list of chains needs no git

        return ChainAudit(self.chain).audit() if self.chain.root_job_id else super().audit(progress)

    def account(self, history: History, start: datetime | None) -> Account:
        chain, dispute = self.chain, chain_dispute(self.chain)
        facts = [(f"Hop {hop.number}, to {hop.reviewer}", hop.outcome) for hop in chain.hops]
        facts += [("CCB's own ruling", chain.ruling.summary)] if chain.ruling else []
        return Account(disputes=recent_disputes([dispute] if dispute.objections else [], start), facts=facts)


def blank_chain(
    run_id: str, name: str, path: Path, project: Path, verdict: Verdict, journal: Journal
) -> ChainDetail:
    daemon = Daemon(DaemonState.NOT_RECORDED)
    chain = ChainRun(
        id=run_id,
        name=name,
        path=path,
        project=project,
        verdict=verdict,
        findings=(),
        daemon=daemon,
        valid_until=LATEST,
    )
    return ChainDetail(chain, journal)
