"""The bootstrap of a run that has nothing to write: its briefing alone."""

from reviewtop.runs.briefing import NO_WRITE, Briefing
from reviewtop_tui.dialogs.base import Sheet
from reviewtop_tui.widgets.style import muted


def briefing_text(briefing: str) -> list[tuple[str, str]]:
    return [(line, "bold" if line.startswith("#") else "") for line in briefing.split("\n")]


def briefing_sheet(briefing: Briefing) -> Sheet:
    return Sheet("Bootstrap", briefing_text(briefing.text), muted(NO_WRITE))
