"""Panel 4 of a chain: its rounds of rework, and CCB's own ruling."""

from datetime import datetime

from reviewtop.ccb.model import ChainRun, Terminal
from reviewtop.model.text import plural
from reviewtop.model.verdict import Attention
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import BAD, WARN, coloured, field, muted, pips, text


class ReworkPanel(TextPanel[ChainRun]):
    number, label = 4, "Rework"

    def disputed(self, run: ChainRun) -> str:
        return run.name

    def view(self, run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
        used, limit = run.rework_rounds, run.max_rework_rounds
        count = f"{used}, no limit" if limit is None else f"{used} of {limit}"
        over = limit is not None and used > limit
        track = text(
            pips(used, limit or 0, BAD if over else WARN),
            plural(used, "repair"),
            (", over the limit" if over else "", BAD),
        )
        ours = coloured(run.terminal) if run.terminal else muted("still in flight")
        if run.terminal is Terminal.DONE and run.verdict.attention is not Attention.DONE:
            ours = text(("claims done", WARN))
        ruling = (
            text((run.ruling.status, BAD if run.ruling.failed else ""))
            if run.ruling
            else muted("none: not in a loop")
        )
        lines = [track, field("Coder", ours), field("CCB", ruling)]
        for reason in run.ruling.failure_reasons if run.ruling else ():
            lines += muted(reason).wrap(max(width, 10))
        lines += [
            text((f"Hop {hop.number} repeats the findings before it", WARN))
            for hop in run.hops
            if hop.repeats_findings
        ]
        brief = text(count, muted("; coder: "), ours, muted("; CCB: "), ruling)
        return PanelView(count, BAD if over else "", lines, brief, run.ruling.ref if run.ruling else None)
