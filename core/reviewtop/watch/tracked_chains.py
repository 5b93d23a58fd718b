"""One project's CCB reader, and its chains' assessments for as long as they are still good."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from reviewtop.ccb.model import ChainRun
from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.journal.events import JournalEvents
from reviewtop.journal.store import Journal
from reviewtop.model.events import merge
from reviewtop.model.settings import Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Directions, Finding, Ref, internal_error
from reviewtop.watch.history import History, HistoryQuery, HistoryReader


class TrackedChains:
    def __init__(self, project: Path, journal: Journal, settings: Settings, how: Directions) -> None:
        self.reader = ChainReader(project)
        self.folders: set[Path] = set()
        self.outdated = True
        self.problems: dict[str, Finding] = {}
        self._journal, self._settings, self._how = journal, settings, how
        self._runs: tuple[ChainRun, ...] = ()
        self._assessed_at = LATEST

    def refresh(self) -> None:
        with self._contained("read"):
            self.outdated = self.reader.refresh() or self.outdated
        self.folders = set(self.reader.folders())

    def runs(self, now: datetime) -> tuple[ChainRun, ...]:
        if self.outdated or now < self._assessed_at or any(now >= run.valid_until for run in self._runs):
            runs: tuple[ChainRun, ...] = ()
            with self._contained("judged"):
                runs = assess_chains(self.reader.evidence, now, self._settings, self._how)
            self._runs, self._assessed_at, self.outdated = runs, now, False
        return self._runs

    def runs_at(self, moment: datetime) -> tuple[ChainRun, ...]:
        """Those that had begun by then."""
        return assess_chains(evidence_at(self.reader.evidence, moment), moment, self._settings, self._how)

    def history_reader(self, run_id: str) -> HistoryReader:
        journalled = JournalEvents(self._journal, run_id)

        def read(query: HistoryQuery) -> History:
            run = next(run for run in self._runs if run.id == run_id)
            if query.replay:
                # Before it began, a chain is shown as it began.
                then = self.runs_at(max(query.time, run.started_at or query.time))
                run = next((past for past in then if past.id == run_id), run)
            ours = journalled.until(query.time)
            events = merge([chain_events(run), ours], query.time)
            return History(run, query.time, query.replay, events, [e.decision for e in ours if e.decision])

        return read

    @contextmanager
    def _contained(self, stage: str) -> Iterator[None]:
        try:
            yield
            self.problems.pop(stage, None)
        except Exception as error:
            ref = Ref(str(self.reader.evidence.project / ".ccb"))
            self.problems[stage] = internal_error(
                f"The chains in {one_line(ref.file)} could not be {stage}", error, ref
            )
