"""Panel 4 of a spec run: the rounds counted towards a DEADLOCK."""

from datetime import datetime

from textual.content import Content

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT
from reviewtop.model.text import plural
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.ralph import cycle_row, ralph_case
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, muted, pips, text


class ConvergencePanel(TextPanel[RalphCase]):
    number, label = 4, "Convergence"

    def subject(self, run: Detail) -> RalphCase | None:
        return case if (case := ralph_case(run)) and case.facts.reviews else None

    def disputed(self, run: RalphCase) -> str | None:
        issue = run.facts.convergence.issue
        return issue.task_id if issue else None

    def view(self, run: RalphCase, now: datetime, width: int, height: int) -> PanelView:
        convergence = run.facts.convergence
        issue = convergence.issue
        if not issue:
            said, past = "No task is in dispute.", convergence.cycles
            lines = [text(("✓ ", GOOD), said)]
            if past:
                deferred = sum(cycle.deferred for cycle in past)
                lines.append(muted(f"Earlier: {plural(len(past) - deferred, 'round')}, {deferred} deferred."))
            return PanelView("no dispute", "", lines, muted(said))
        raised = any(b.signal == "DEADLOCK" and b.task == issue.task_id for b in run.blockers)
        count, style, ahead = _standing(issue.rounds, issue.deferrals, raised, run.life.finished)
        pips_used = pips(issue.rounds, ROUND_LIMIT, style) if issue.rounds else Content()
        track = text(pips_used, (issue.task_id, "bold"), "  ", ahead)
        others = len(convergence.issues) - 1
        lines = [
            track,
            *(cycle_row(cycle, now) for cycle in issue.open_cycles[::-1][: height - 1 - bool(others)]),
        ]
        if not issue.open_cycles:
            lines.append(muted("Released: counting starts afresh."))
        if others:
            lines.append(muted(f"and {plural(others, 'other open issue')}"))
        brief = text(
            pips_used,
            (count, style),
            f" on task {issue.task_id}",
            muted(f", {issue.deferrals} deferred (derived)"),
        )
        return PanelView(
            count,
            style,
            lines,
            brief,
            issue.verdict.ref,
            "~ derived from the reviews",
        )


def _standing(rounds: int, deferrals: int, raised: bool, finished: bool) -> tuple[str, str, tuple[str, str]]:
    """The panel's answer and its colour, and what lies ahead."""
    count = f"~{rounds} of {ROUND_LIMIT}" if rounds else "deferred" if deferrals else "open"
    if raised:
        return count if rounds >= ROUND_LIMIT else "DEADLOCK", BAD, ("DEADLOCK raised", BAD)
    if finished:
        return "unsettled", WARN, ("open when the run ended", WARN)
    if rounds >= ROUND_LIMIT:
        return count, BAD, ("DEADLOCK due", BAD)
    return (
        count,
        WARN if rounds else "",
        (f"DEADLOCK at round {ROUND_LIMIT}" if rounds else "no round counted", MUTED),
    )
