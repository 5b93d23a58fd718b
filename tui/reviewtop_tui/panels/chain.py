"""Panels 2 to 5 of a chain."""

from collections.abc import Sequence
from datetime import datetime

from textual.content import Content

from reviewtop.ccb.detail import ChainDetail
from reviewtop.ccb.model import ChainRun, DaemonState, Hop, Stage, Terminal, in_words
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import exact_span, wall_time
from reviewtop.model.verdict import Attention, Ref
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.hops import hop_line, hop_list
from reviewtop_tui.dialogs.tasks import LONGEST_CHAIN
from reviewtop_tui.panels.base import ListPanel, PanelView, TextPanel
from reviewtop_tui.widgets.style import BAD, MUTED, WARN, Part, colour, coloured, field, muted, pips, text

_SUMMARY_FIELDS = {"Changed": "Changed paths", "Verified": "Verification results", "Blockers": "Blockers"}


class RequestPanel(TextPanel[ChainRun]):
    number, label = 2, "Request"

    def subject(self, run: Detail) -> ChainRun | None:
        return _chain_of(run)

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
        lines += [
            field(name, value) for name, value in values.items() if value.casefold() not in ("", "none")
        ]
        missing = request.missing_fields
        lacks = text((", ".join(missing), WARN)) if missing else muted("the rest was cut off" * request.cut)
        lines.append(field("Allowed", ", ".join(run.allowed_paths or request.values("Allowed paths"))))
        lines[2:2] = [field("Lacks", lacks)] if lacks else []
        brief = text(
            f"hop {hop.number} to {hop.reviewer}", *((muted("; it lacks "), lacks) if missing else ())
        )
        return PanelView(f"hop {hop.number}", "", lines, brief, hop.ref)


class DaemonPanel(TextPanel[ChainRun]):
    number, label = 3, "Daemon"
    shows_ages = True

    def subject(self, run: Detail) -> ChainRun | None:
        return _chain_of(run)

    def view(self, run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
        daemon, wait = run.daemon, run.waiting
        # Once a chain has ended, the daemon no longer matters to it.
        style = (
            MUTED if run.terminal or daemon.state is DaemonState.NOT_RECORDED else colour(daemon.state.value)
        )
        beat = f"{exact_span(now - daemon.last_heartbeat)} ago" if daemon.last_heartbeat else "not recorded"
        lines = [field("Beat", beat, muted(", limit 15s" if daemon.last_heartbeat else ""))]
        if wait:
            who = "CCB, to continue the coder" if wait.stage is Stage.HANDOVER else wait.agent
            since = (
                f"{exact_span(now - wait.since)}, since {wall_time(wait.since, now)}"
                if wait.since
                else "not known"
            )
            lines += [
                field("Waiting", (who, "bold")),
                field("For", since),
                field("Job", "running" if wait.started else "not started"),
            ]
            brief = text(f"waiting for {who}", muted(f", {since}"))
        else:
            brief = muted("Nobody is waited for.")
            lines.append(brief)
        word = daemon.state.label.upper()
        return PanelView(word, style, lines, text((f"{word}  ", f"bold {style}"), brief), daemon.ref)


class ReworkPanel(TextPanel[ChainRun]):
    number, label = 4, "Rework"

    def subject(self, run: Detail) -> ChainRun | None:
        return _chain_of(run)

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
            text((in_words(run.ruling.status), BAD if run.ruling.failed else ""))
            if run.ruling
            else muted("none: not in a loop")
        )
        lines = [track, field("Coder", ours), field("CCB", ruling)]
        for reason in run.ruling.failure_reasons if run.ruling else ():
            lines.append(field("", muted(in_words(reason))))
        lines += [
            text((f"Hop {hop.number} repeats the findings before it", WARN))
            for hop in run.hops
            if hop.repeats_findings
        ]
        brief = text(count, muted("; coder: "), ours, muted("; CCB: "), ruling)
        return PanelView(count, BAD if over else "", lines, brief, run.ruling.ref if run.ruling else None)


class HopsPanel(ListPanel[ChainRun, Hop | Content]):
    number, label = 5, "Hops"

    def subject(self, run: Detail) -> ChainRun | None:
        return _chain_of(run)

    def draw(self, run: ChainRun) -> None:
        rows: list[Hop | Content] = []
        cursor = 0
        for hop in reversed(run.hops):
            if self.has_focus and isinstance(self.current, Hop) and self.current.job_id == hop.job_id:
                cursor = len(rows)
            said: Sequence[Part] = (
                [(f"The reply {hop.fault.reason}.", WARN), hop.fault.line] if hop.fault else hop.findings[:2]
            )
            rows += [hop, *(part for line in said if line for part in self.aside(line))]
        nothing = muted("No review has been asked for.")
        brief = text((" › ", MUTED)).join(
            coloured(hop.verdict or "awaited") for hop in run.hops[-LONGEST_CHAIN:]
        )
        self.entitle(note=run.extent, brief=brief or nothing)
        self.show(rows or [nothing], cursor)

    def on_resize(self) -> None:
        self.redraw()

    def draw_row(self, row: Hop | Content, width: int) -> Content:
        return hop_line(row, self.now) if isinstance(row, Hop) else row

    def is_selectable(self, row: Hop | Content) -> bool:
        return isinstance(row, Hop)

    def evidence(self) -> Ref | None:
        return self.current.ref if isinstance(self.current, Hop) else None

    def disputed(self, run: ChainRun) -> str:
        return run.name


def _chain_of(run: Detail) -> ChainRun | None:
    return run.chain if isinstance(run, ChainDetail) else None
