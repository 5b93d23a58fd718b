"""Panel 2 for a run on another machine: what its summary tells, and the way to the rest."""

from collections.abc import Iterator
from datetime import datetime

from textual.content import Content

from reviewtop.model.summary import HOST, RunSummary
from reviewtop.model.times import rough_span
from reviewtop.model.verdict import HOST_UNREACHABLE
from reviewtop.runs.detail import Detail
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import ACCENT, BAD, SEVERITY, WARN, field, muted, text

_MOST_FINDINGS = 20


class HostPanel(TextPanel[RunSummary]):
    number, label = 2, "Host"
    shows_ages, is_fitted = True, False

    def subject(self, run: Detail) -> RunSummary | None:
        return run.summary if run.summary.host else None

    def view(self, run: RunSummary, now: datetime, width: int, height: int) -> PanelView:
        style = BAD if run.conclusion.cause == HOST_UNREACHABLE else ""
        if style:
            way = text("It is tried again by itself.")
        elif run.kind == HOST:
            way = muted("Its runs will be listed as soon as it answers.")
        else:
            way = text(
                ("Enter", f"bold {ACCENT}"), f" opens this run on {run.host}, and quitting there comes back."
            )
        rows = (field(name, said) for name, said in _facts(run, now))
        answer = f"{run.host}, unreachable" if style else str(run.host)
        return PanelView(answer, style, [way, Content(), *rows], way)


def _facts(run: RunSummary, now: datetime) -> Iterator[tuple[str, Content]]:
    yield "Verdict", text(run.conclusion.headline)  # whole, since the banner may cut it
    if run.conclusion.calls_for_action:
        yield "Next", text(run.conclusion.next_step)
    if run.kind == HOST:
        return
    yield "Run", text(", ".join(filter(None, (run.name, run.flavour, run.extent))))
    yield "Folder", text(f"{run.host}:{run.path}")
    if run.active_at:
        yield "Active", text(f"{rough_span(now - run.active_at)} ago")
    for agent in run.agents:
        lasted = f" for {rough_span(now - agent.since)}" if agent.since else ""
        state = (agent.state.label, WARN if agent.alive is False else "")
        pane = muted(f", tmux pane {agent.pane}" if agent.pane else "")
        yield (agent.role or "session").capitalize(), text(f"{agent.title}, ", state, lasted, pane)
    for finding in run.findings[:_MOST_FINDINGS]:
        yield finding.severity.capitalize(), text((finding.message, SEVERITY[finding.severity]))
