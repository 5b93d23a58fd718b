"""One project's CCB reader, and its chains' assessments for as long as they are still good."""

from datetime import datetime
from pathlib import Path

from reviewtop.chain.model import ChainRun


class TrackedChains:
    def __init__(self, project: Path) -> None:
        # Imported late, since most projects have no chains and a status line is run often.
        from reviewtop.chain.assess import assess_chains
        from reviewtop.chain.load import ChainReader

        self.reader = ChainReader(project)
        self._assess = assess_chains
        self.folders: set[Path] = set()
        self.changed = True
        self._runs: tuple[ChainRun, ...] = ()
        self._assessed_at: datetime | None = None

    def refresh(self) -> None:
        self.changed = self.reader.refresh() or self.changed
        self.folders = set(self.reader.folders())

    def runs(self, now: datetime) -> tuple[ChainRun, ...]:
        expired = any(now >= run.valid_until for run in self._runs)
        if self.changed or expired or self._assessed_at is None or now < self._assessed_at:
            self._runs, self._assessed_at, self.changed = self._assess(self.reader.records, now), now, False
        return self._runs
