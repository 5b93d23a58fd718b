"""Provides one project's chains. One that has ended is judged once, whatever the daemon does next."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from reviewtop.ccb.detail import ChainDetail
from reviewtop.ccb.model import ChainRun, Daemon
from reviewtop.ccb.parse.logs import ChainEvidence
from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.losses import LATE_BY_AT_MOST
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.ccb.rules.reasoning import daemon_at
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.summary import RunSummary
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Directions, Finding, Ref, internal_error
from reviewtop.runs.detail import Detail

# A row's own time may be well before its writing, so a watcher also gives a new gap this long to close.
HOLD_SECONDS = 2.0


class Chains:
    def __init__(self, project: Path, journal: Journal, settings: Settings, how: Directions) -> None:
        self.opened: dict[str, Detail] = {}
        self.wanted: str | None = None
        self._reader = ChainReader(project)
        self._journal, self._settings, self._how = journal, settings, how
        self._folders: set[Path] | None = None
        self._problems: dict[str, Finding] = {}
        self._chains: dict[str, ChainDetail] = {}
        self._summaries: tuple[RunSummary, ...] = ()
        self._judged: tuple[ChainEvidence, datetime, Daemon, str | None] | None = None
        self._valid_until = LATEST
        self._held_since: float | None = None

    @property
    def problems(self) -> Iterable[Finding]:
        return self._problems.values()

    def folders(self) -> Collection[Path]:
        return self._folders or ()

    def refresh(self, hints: Collection[Path] | None) -> None:
        if hints is None or self._folders is None or not self._folders.isdisjoint(hints):
            with self._contained("read"):
                self._reader.refresh()
            self._folders = set(self._reader.folders())

    def summaries(self, now: datetime) -> tuple[RunSummary, ...]:
        evidence, before = self._steady_evidence(), self._judged
        self._problems.pop("state", None)
        if not_found := self._reader.state_not_found(now):
            self._problems["state"] = not_found
        daemon = daemon_at(evidence, now)
        in_date = before is not None and before[1] <= now < self._valid_until
        if before and in_date and before[0] is evidence and before[2:] == (daemon, self.wanted):
            return self._summaries
        same_records = before and before[1] <= now and replace(before[0], lease=evidence.lease) == evidence
        ended = {
            run.chain.root_job_id: run
            for run in self._chains.values()
            if same_records and not run.chain.waiting and now < run.valid_until
        }
        chains: dict[str, ChainDetail] = {}
        with self._contained("judged"):
            judged = assess_chains(evidence, now, self._settings, self._how, ended)
            chains = {run.id: run for run in (*ended.values(), *self._details(judged))}
        self._chains, self._judged = chains, (evidence, now, daemon, self.wanted)
        # Gaps that are only late hide a new chain, which then has no time of its own to give.
        unlisted = [now + LATE_BY_AT_MOST] if evidence.gaps and not chains else []
        self._valid_until = min((*(run.valid_until for run in chains.values()), *unlisted), default=LATEST)
        summaries = tuple(run.summary for run in chains.values())
        self._summaries = self._summaries if summaries == self._summaries else summaries
        awake = (run.id for run in chains.values() if run.id == self.wanted or not run.summary.is_put_away)
        self.opened = {run.id: run for run in map(self.open, awake) if run}
        return self._summaries

    def _steady_evidence(self) -> ChainEvidence:
        """As last judged, for as long as a new gap may be a write that is under way."""
        judged = self._judged[0] if self._judged else None
        if judged is not None and self._has_new_gap(judged):
            self._held_since = self._held_since or time.monotonic()
            is_overdue = time.monotonic() - self._held_since >= HOLD_SECONDS
            self.refresh(None)  # the event of the write that closes it may be lost
            if self._has_new_gap(judged) and not is_overdue:
                return judged
        self._held_since = None
        return self._reader.evidence

    def _has_new_gap(self, judged: ChainEvidence) -> bool:
        gaps = self._reader.evidence.gaps
        return gaps is not judged.gaps and not set(gaps) <= set(judged.gaps)

    def open(self, run_id: str, moment: datetime | None = None) -> Detail | None:
        run, judged = self._chains.get(run_id), self._judged
        if not run or not judged:
            return None
        if moment:
            # Before it began, a chain is shown as it began.
            then = self.as_of(max(moment, run.chain.started_at or moment))
            return next((past for past in then if past.id == run_id), run)
        daemon = judged[2]
        return (
            run
            if run.chain.daemon == daemon
            else ChainDetail(replace(run.chain, daemon=daemon), self._journal)
        )

    def as_of(self, moment: datetime) -> Iterable[Detail]:
        """Those that had begun by then."""
        return self._details(
            assess_chains(evidence_at(self._reader.evidence, moment), moment, self._settings, self._how)
        )

    def _details(self, chains: Iterable[ChainRun]) -> list[ChainDetail]:
        return [ChainDetail(chain, self._journal) for chain in chains]

    @contextmanager
    def _contained(self, stage: str) -> Iterator[None]:
        try:
            yield
            self._problems.pop(stage, None)
        except Exception as error:
            ref = Ref(str(self._reader.evidence.project / ".ccb"))
            self._problems[stage] = internal_error(
                f"The chains in {one_line(ref.file)} could not be {stage}", error, ref
            )
