"""Panel 3 of a chain: CCB's daemon, and who is waited for."""

from datetime import datetime

from reviewtop.ccb.model import ChainRun, DaemonState, Stage
from reviewtop.model.times import exact_span, wall_time
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import MUTED, colour, field, muted, text


class DaemonPanel(TextPanel[ChainRun]):
    number, label = 3, "Daemon"
    shows_ages = True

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
