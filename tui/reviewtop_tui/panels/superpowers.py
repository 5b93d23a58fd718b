"""Panels 4 and 5 of a superpowers run: the fix rounds of the task in hand, and each task's outcome."""

import re
from datetime import datetime

from textual.content import Content

from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail
from reviewtop.runs.facts import TaskReviews
from reviewtop.runs.tasks import Task
from reviewtop_tui.dialogs.tasks import id_width
from reviewtop_tui.panels.base import ListPanel, PanelView, TextPanel, case_of
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, MUTED, WARN, field, muted, pips, text

_ADDRESSED = re.compile(r"^(?i:fix round) (\d+)(?:/\d+)? \(?(?:\d+ addressed, )?")
_SETTLED = {"finding_parked": "parked", "finding_left_open": "left open", "ruling_made": "ruling"}


def _its_case(run: Detail) -> Case | None:
    return case_of(run) if run.summary.harness == "superpowers" else None


def _failed_final_review(run: Case) -> TaskReviews | None:
    return next((issue for issue in run.facts.convergence.failures if not issue.task), None)


class RoundsPanel(TextPanel[Case]):
    number, label = 4, "Convergence"

    def subject(self, run: Detail) -> Case | None:
        return _its_case(run)

    def disputed(self, run: Case) -> str | None:
        issue = run.facts.convergence.issue or _failed_final_review(run)
        return issue.task_id if issue else None

    def view(self, run: Case, now: datetime, width: int, height: int) -> PanelView:
        convergence = run.facts.convergence
        issue, limit, totals = convergence.issue, convergence.limit or 0, _totals(run)
        if not issue and (failed := _failed_final_review(run)):
            lines = [text(failed.verdict.summary), *totals]
            return PanelView("FAIL", BAD, lines, text(("The final review failed.", BAD)), failed.verdict.ref)
        if not issue:
            said = "No task is in a fix round."
            return PanelView("no dispute", "", [text(("✓ ", GOOD), said), *totals], muted(said))
        style = "" if not issue.active else BAD if issue.rounds >= limit else WARN
        count, track = f"{issue.rounds} of {limit}", pips(issue.rounds, limit, style or GOOD)
        rounds = [
            text(
                (
                    _ADDRESSED.sub(r"\1  ", review.summary).removesuffix(")"),
                    "" if review is issue.verdict else MUTED,
                )
            )
            for review in reversed(issue.reviews)
        ]
        rounds[1:] = [each.truncate(width, ellipsis=True) for each in rounds[1:]]  # only the last is wrapped
        ahead = muted(f"At {limit} the controller rules.")
        lines = [text(track, (f"task {issue.task_id}", "bold")), *rounds[: max(1, height - 2)], ahead]
        brief = text(track, (count, style), f" on task {issue.task_id}")
        return PanelView(f"round {count}", style, lines, brief, issue.verdict.ref)


def _totals(run: Case) -> list[Content]:
    fought = [history.rounds for history in run.facts.convergence.histories.values() if history.rounds]
    codes = [doubt.code for doubt in run.facts.doubts]
    rows = {
        "Rounds": (f"{sum(fought)}, on {plural(len(fought), 'task')}" if fought else "", ""),
        "Parked": (plural(n, "finding") if (n := codes.count("finding_parked")) else "", WARN),
        "Rulings": (f"{n} without you" if (n := codes.count("ruling_made")) else "", WARN),
    }
    return [field(label, said) for label, said in rows.items() if said[0]]


class OutcomesPanel(ListPanel[Case, Task]):
    number, label, short_label = 5, "Review history", "Reviews"
    _drawn: Case | None = None
    _id_width = 0

    def subject(self, run: Detail) -> Case | None:
        return case if (case := _its_case(run)) and case.facts.tasks.total else None

    def draw(self, run: Case) -> None:
        before, self._drawn, tasks = self._drawn, run, run.facts.tasks.tasks
        same_run = before is not None and before.files.folder == run.files.folder
        if before and same_run and _listed(before) == _listed(run):
            return
        chosen = (self.current if same_run and self.has_focus else None) or run.current
        ids = [task.id for task in tasks]
        self._id_width = id_width(ids)
        self.show(list(tasks), ids.index(chosen.id) if chosen and chosen.id in ids else 0)
        blocked = f"{len(run.blockers)} blocked" if run.blockers else ""
        begun = [task for task in reversed(tasks) if _outcome(run, task)]
        brief = Content("   ").join(text(f"{task.id}: ", _outcome(run, task)) for task in begun[:6])
        self.entitle(blocked, BAD, "as its ledger has it", brief or muted("No task has an outcome yet."))

    def draw_row(self, row: Task, width: int) -> Cells:
        outcome = _outcome(self._drawn, row) if self._drawn else Content()
        return Cells(
            (f"{row.id:<{self._id_width}}  ", "bold"),
            (one_line(row.title), "" if outcome else MUTED),
            outcome,
        )

    def evidence(self) -> Ref | None:
        task, run = self.current, self._drawn
        history = run.facts.convergence.histories.get(task.id) if task and run else None
        return history.verdict.ref if history else task.ref if task else None

    def disputed(self, run: Case) -> str | None:
        return self.current.id if self.current else None


def _listed(run: Case) -> tuple[object, ...]:
    return run.facts, run.current, run.life.live


def _outcome(run: Case, task: Task) -> Content:
    facts, history = run.facts, run.facts.convergence.histories.get(task.id)
    rounds = muted(f"{plural(history.rounds, 'round')}, ") if history and history.rounds else Content()
    settled = [_SETTLED[doubt.code] for doubt in facts.doubts if doubt.task == task.id]
    if any(blocker.task == task.id for blocker in run.blockers):
        return text(rounds, ("! BLOCKED", f"bold {BAD}"))
    if task.done and settled:
        return text(rounds, (min(settled, key=list(_SETTLED.values()).index), WARN))
    if task.done:
        return text(rounds, ("clean", GOOD) if facts.verdict_on(task) == "PASS" else muted("no verdict"))
    if history and history is facts.convergence.issue:
        return text((f"round {history.rounds}/{facts.convergence.limit}", WARN))
    return text(rounds, ("in hand", ACCENT)) if task is run.current and run.life.live else rounds
