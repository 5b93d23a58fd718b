"""What the user has made of the run list: the selection, the filter, the fold and acknowledgements."""

from zlib import crc32

from reviewtop.live.snapshot import Run, Snapshot, extent, signature
from reviewtop.spec.rules.assess import SpecRun
from reviewtop_tui.session import Session
from reviewtop_tui.views.fleet import FleetRow, arrange


class Roster:
    def __init__(self, session: Session) -> None:
        self.selected_id: str | None = None
        self.search = ""
        self.unfolded = False
        self.acknowledged: set[str] = set()
        self._session = session

    def rows(self, snapshot: Snapshot) -> list[FleetRow]:
        self.acknowledged = set()
        for run in snapshot.runs:
            if mark := self._session.mark(run.id, "acknowledged"):
                if mark == _fingerprint(run):
                    self.acknowledged.add(run.id)
                elif not snapshot.provisional:
                    self._session.set_mark(run.id, "acknowledged", "")  # so that it does not come back
        return arrange(snapshot, self.search, self.acknowledged, self.unfolded, self.selected_id)

    def choice_among(self, rows: list[FleetRow]) -> str | None:
        """The selection stays put while it is listed."""
        listed = [row.run for row in rows if row.run]
        kept = [run for run in listed if run.id == self.selected_id]
        preferred = [run for run in listed if run.name == self._session.first_run]
        return next((run.id for run in (*kept, *preferred, *listed)), None)

    def toggle_acknowledged(self, run: Run) -> None:
        self._session.set_mark(
            run.id, "acknowledged", "" if run.id in self.acknowledged else _fingerprint(run)
        )


def _fingerprint(run: Run) -> str:
    """An acknowledgement lasts while this stays the same. Routine heartbeats do not change it."""
    parts: list[object] = [signature(run), extent(run), [finding.code for finding in run.findings]]
    if isinstance(run, SpecRun):
        parts += [len(run.files.signals.events), len(run.files.chat.messages), len(run.files.reviews)]
    return str(crc32(ascii(parts).encode()))
