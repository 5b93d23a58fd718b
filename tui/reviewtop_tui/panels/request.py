"""Panel 2 of a chain: the latest request for review."""

from datetime import datetime

from reviewtop.ccb.model import ChainRun
from reviewtop.model.text import one_line
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.hops import hop_list
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import WARN, field, muted, text

_SUMMARY_FIELDS = {"Changed": "Changed paths", "Verified": "Verification results", "Blockers": "Blockers"}


class RequestPanel(TextPanel[ChainRun]):
    number, label = 2, "Request"

    def detail(self, run: ChainRun) -> Dialog | None:
        return hop_list(run, run.hops[-1], self.now) if run.hops else None

    def view(self, run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
        lines = [field("Coder", run.coder), field("Reviewer", run.reviewer)]
        if not run.hops:
            said = muted("The coder has not asked for a review.")
            return PanelView("none", "", [*lines, said], said, run.ref)
        hop = run.hops[-1]
        request = hop.request
        values = {name: one_line(", ".join(request.values(label))) for name, label in _SUMMARY_FIELDS.items()}
        lines += [field(name, value or muted("not given")) for name, value in values.items()]
        missing = request.missing_fields
        state = (
            text((f"{len(missing)} missing: {', '.join(missing)}", WARN))
            if missing
            else muted("cut short" if request.cut else "all present")
        )
        lines += [
            field("Allowed", ", ".join(run.allowed_paths or request.values("Allowed paths"))),
            field("Fields", state),
        ]
        brief = text(f"hop {hop.number} to {hop.reviewer}", muted("; fields: "), state)
        return PanelView(f"hop {hop.number}", "", lines, brief, hop.ref)
