"""Panel 5 of a chain: its hops, newest first."""

from collections.abc import Sequence

from textual.content import Content

from reviewtop.ccb.model import ChainRun, Hop
from reviewtop.model.verdict import Ref
from reviewtop_tui.dialogs.hops import hop_line
from reviewtop_tui.dialogs.tasks import LONGEST_CHAIN
from reviewtop_tui.panels.base import ListPanel
from reviewtop_tui.widgets.style import MUTED, WARN, Part, coloured, muted, text


class HopsPanel(ListPanel[ChainRun, Hop | Content]):
    number, label = 5, "Hops"

    def draw(self, run: ChainRun) -> None:
        rows: list[Hop | Content] = []
        cursor = 0
        for hop in reversed(run.hops):
            if self.has_focus and isinstance(self.current, Hop) and self.current.job_id == hop.job_id:
                cursor = len(rows)
            said: Sequence[Part] = (
                [(f"The reply {hop.fault.reason}.", WARN), hop.fault.line] if hop.fault else hop.findings[:2]
            )
            rows += [hop, *(text("  ", line) for line in said if line)]
        nothing = muted("No review has been asked for.")
        brief = text((" › ", MUTED)).join(
            coloured(hop.verdict or "awaited") for hop in run.hops[-LONGEST_CHAIN:]
        )
        self.entitle(note=run.extent, brief=brief or nothing)
        self.show(rows or [nothing], cursor)

    def draw_row(self, row: Hop | Content, width: int) -> Content:
        return hop_line(row, self.now) if isinstance(row, Hop) else row

    def is_selectable(self, row: Hop | Content) -> bool:
        return isinstance(row, Hop)

    def evidence(self) -> Ref | None:
        return self.current.ref if isinstance(self.current, Hop) else None

    def disputed(self, run: ChainRun) -> str:
        return run.name
