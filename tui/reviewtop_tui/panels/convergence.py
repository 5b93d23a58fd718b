"""Panel 4 of a spec run: the rounds counted towards a DEADLOCK."""

from datetime import datetime

from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.text import plural
from reviewtop.spec.parse.files import REVIEWS
from reviewtop.spec.rules.run import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import task_reviews
from reviewtop_tui.dialogs.why import cycle_row
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import BAD, MUTED, WARN, muted, pips, text


class ConvergencePanel(TextPanel[SpecRun]):
    number, label = 4, "Convergence"

    def detail(self, run: SpecRun) -> Dialog | None:
        issue = run.analysis.convergence.issue
        return task_reviews(run, issue, self.now) if issue else None

    def view(self, run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
        convergence, files = run.analysis.convergence, run.files
        issue = convergence.issue
        if not issue:
            said = (
                "No task has an open issue."
                if files.reviews
                else f"Nothing to count: {files.absence(REVIEWS) or 'no reviews yet'}."
            )
            lines = [text(pips(0, ROUND_LIMIT)), text(said)]
            past = convergence.cycles
            if past:
                deferred = sum(cycle.deferred for cycle in past)
                lines.append(muted(f"Earlier: {plural(len(past) - deferred, 'round')}, {deferred} deferred."))
            elif not files.reviews:
                lines = [
                    lines[0],
                    text("Nothing to count:"),
                    muted(f"{files.absence(REVIEWS) or 'no reviews yet'}."),
                ]
            return PanelView(f"0 of {ROUND_LIMIT}", "", lines, muted(said))
        count = f"~{issue.rounds} of {ROUND_LIMIT}"
        style = BAD if issue.rounds >= ROUND_LIMIT else WARN if issue.rounds else ""
        track = text(
            pips(issue.rounds, ROUND_LIMIT, style),
            ("→ DEADLOCK", BAD if style == BAD else MUTED),
            f"  task {issue.task_id}",
        )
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
            pips(issue.rounds, ROUND_LIMIT, style),
            (count, style),
            f" on task {issue.task_id}",
            muted(f", {issue.deferrals} deferred (derived)"),
        )
        return PanelView(
            count,
            style,
            lines,
            brief,
            issue.reviews[-1].ref,
            "~ derived from the reviews",
        )
