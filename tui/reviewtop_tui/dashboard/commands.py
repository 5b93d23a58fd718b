"""The keys that work on the dashboard and in every view over it: when each is off, and what it does."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from reviewtop.actions.jump import NO_AGENT, jump_to
from reviewtop.model.verdict import OVER_OBJECTION
from reviewtop.report.digest import make_digest
from reviewtop.runs.briefing import brief
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop.watch.acknowledgements import acknowledged
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui import themes
from reviewtop_tui.background import in_background
from reviewtop_tui.dashboard.hosts import remote_refusal
from reviewtop_tui.dialogs.audit import AuditView
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.briefing import briefing_sheet
from reviewtop_tui.dialogs.digest import DigestView
from reviewtop_tui.dialogs.dispute import DisputeView
from reviewtop_tui.dialogs.help import help_sheet
from reviewtop_tui.dialogs.ralph import ReviewerKeys, ralph_case
from reviewtop_tui.dialogs.signal import SignalForm
from reviewtop_tui.dialogs.why import decision_list, problem_list, why_view

if TYPE_CHECKING:
    from reviewtop_tui.dashboard.screen import Dashboard

READ_ONLY = "Read-only: this key writes, so it is off."
_FOR_A_REVIEWER = {
    "bootstrap": ("The bootstrap", ReviewerKeys.bootstrap),
    "gate": ("The heartbeat gate", ReviewerKeys.gate),
    "apply_gate": ("The heartbeat gate", ReviewerKeys.applied_gate),
}
_ON_THE_LIVE_RUN = (*_FOR_A_REVIEWER, "signal", "reopen", "acknowledge", "go_to_agent", "digest", "audit")
_ON_A_RUN = (*_ON_THE_LIVE_RUN, "why", "dispute", "decisions")


class Commands:
    def __init__(self, dashboard: "Dashboard") -> None:
        self._dashboard, self._session, self._board = dashboard, dashboard.session, dashboard.board

    def refusal(self, action: str, task: str = "") -> str:
        """Why a key does not work just now; empty if it does."""
        run = self._board.run
        if run and run.summary.host and (why := remote_refusal(run.summary, action)):
            return why
        if action not in _ON_A_RUN:
            return ""
        if self._dashboard.replay_at and action in _ON_THE_LIVE_RUN:
            return "Actions are off in replay. Esc returns to live."
        if not run or run.id != self._dashboard.selected_id:
            return "There is no run to act on."
        if action == "go_to_agent" and not run.summary.agents:
            return NO_AGENT
        if action == "dispute" and not (task or run.subject):
            return "No task is open or in dispute. Enter in panel 2 lists them all."
        if action == "bootstrap" and isinstance(run, SpecRun):
            return ""
        if action in _FOR_A_REVIEWER and not ralph_case(run):
            return str(run.refusal(_FOR_A_REVIEWER[action][0]))
        if action == "signal" and not run.offers():
            return str(run.refusal("A signal"))
        if action == "reopen" and not any(offer.command == action for offer in run.offers()):
            return str(run.refusal("Reopening"))
        return READ_ONLY if action in ("signal", "reopen", "apply_gate") and self._session.read_only else ""

    def label(self, action: str) -> str:
        """What a key is called on this run, if not by its usual name."""
        run, snapshot = self._board.run, self._dashboard.snapshot
        if action != "acknowledge" or not run or not snapshot:
            return ""
        if run.id in snapshot.acknowledged:
            return "Take back"
        return "Accept as it is" if _is_finished(run) else ""

    def perform(self, action: str, task: str = "", run_id: str = "") -> None:
        app, run = self._dashboard.app, self._board.run
        if why := self.refusal(action, task):
            app.notify(why, markup=False, severity="warning" if why == READ_ONLY else "information")
        elif action == "toggle_theme":
            app.theme = (themes.LIGHT if app.current_theme.dark else themes.DARK).name
        elif view := self._view(action, run, task):
            self._open(action, view)
        elif run:
            self._act(action, run, task)

    def _view(self, action: str, run: Detail | None, task: str) -> Dialog | None:
        board, snapshot = self._board, self._dashboard.snapshot
        if action == "help":
            return help_sheet()
        if action == "problems" and snapshot:
            replayed = self._dashboard.replay_at and run and Snapshot(board.now, (run.summary,))
            return problem_list(replayed or snapshot, run)
        if action == "digest" and snapshot:
            return DigestView(partial(make_digest, snapshot), snapshot.now, self._session.away_since)
        if not run:
            return None
        decision = board.focused_panel.decision() if action == "why" and self._dashboard.is_active else None
        if decision or action == "decisions":
            return decision_list(run, board.history.decisions if board.history else [], board.now, decision)
        if action == "dispute":
            replay = self._dashboard.replay_at is not None
            return DisputeView(run, board.history, task or run.subject, board.now, replay)
        views: dict[str, Callable[[Detail], Dialog]] = {
            "why": partial(why_view, now=board.now),
            "audit": partial(AuditView, now=board.now, task=task),
        }
        return views[action](run) if action in views else None

    def _open(self, action: str, view: Dialog) -> None:
        """In the place of the same view, if that is open further down, so that going round stacks nothing."""
        app, view.opened_by = self._dashboard.app, action
        while any(isinstance(each, Dialog) and each.opened_by == action for each in app.screen_stack):
            app.pop_screen()
        app.push_screen(view, self._dashboard.replay_from)

    def _act(self, action: str, run: Detail, task: str) -> None:
        app, session = self._dashboard.app, self._session
        if action == "acknowledge":
            self._acknowledge(run)
        elif action == "go_to_agent":
            in_background(app, partial(jump_to, run.summary.agents), self._jumped)
        elif action == "signal":
            app.push_screen(SignalForm(session, run, run.offers(), "" if self._dashboard.is_active else task))
        elif action == "reopen":
            offers = [offer for offer in run.offers() if offer.command == action]
            app.push_screen(SignalForm(session, run, offers, task or run.verdict.task))
        elif case := ralph_case(run):
            _FOR_A_REVIEWER[action][1](ReviewerKeys(app, session, case))
        elif isinstance(run, SpecRun):
            in_background(
                app, partial(brief, run), lambda briefing: app.push_screen(briefing_sheet(briefing))
            )

    def _acknowledge(self, run: Detail) -> None:
        marks, snapshot = self._session.marks, self._dashboard.snapshot
        undo = run.id in (
            snapshot.acknowledged if run.summary.host and snapshot else acknowledged(marks, [run.summary])
        )
        self._session.monitor.workspace.acknowledge(run.summary, undo)
        self._session.monitor.hint(set())
        done = "accepted as it is" if _is_finished(run) else "acknowledged"
        self._dashboard.notify(f"{run.name} is {'no longer ' * undo}{done}.", markup=False, timeout=3)

    def _jumped(self, pane: str) -> None:
        self._dashboard.notify(f"Jumped to tmux pane {pane}.", markup=False, timeout=2)


def _is_finished(run: Detail) -> bool:
    return run.summary.is_done or run.verdict.cause == OVER_OBJECTION
