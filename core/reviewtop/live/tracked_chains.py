"""One project's CCB reader, and its chains' assessments for as long as they are still good."""

from datetime import datetime
from pathlib import Path

from reviewtop.chain.model import ChainRun
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity


class TrackedChains:
    def __init__(self, project: Path) -> None:
        # Imported late, since most projects have no chains and a status line is run often.
        from reviewtop.chain.rules.assess import assess_chains
        from reviewtop.chain.sources.files import ChainReader

        self.reader = ChainReader(project)
        self._assess = assess_chains
        self.folders: set[Path] = set()
        self.changed = True
        self._runs: tuple[ChainRun, ...] = ()
        self._assessed_at: datetime | None = None
        self._failures: dict[str, Exception] = {}

    def refresh(self) -> None:
        try:
            self.changed = self.reader.refresh() or self.changed
            self._failures.pop("read", None)
        except Exception as error:
            self._failures["read"] = error
        self.folders = set(self.reader.folders())

    def runs(self, now: datetime) -> tuple[ChainRun, ...]:
        expired = any(now >= run.valid_until for run in self._runs)
        if self.changed or expired or self._assessed_at is None or now < self._assessed_at:
            self._assessed_at, self.changed = now, False
            try:
                self._runs = self._assess(self.reader.records, now)
                self._failures.pop("judged", None)
            except Exception as error:
                self._runs, self._failures["judged"] = (), error
        return self._runs

    @property
    def problems(self) -> list[Finding]:
        """A bug of ours on these chains is reported, and the other runs go on."""
        ref, fix = Ref(str(self.reader.records.project / ".ccb")), "Please report this, with CCB's files."
        return [
            Finding(
                "internal_error",
                Severity.ERROR,
                f"The chains in {one_line(ref.file)} could not be {stage} ({one_line(repr(error))}).",
                fix,
                ref,
            )
            for stage, error in self._failures.items()
        ]
