"""The keys that work on the dashboard and in every view over it, and what each does."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from reviewtop.actions.jump import jump_to
from reviewtop.runs.briefing import brief
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop.watch.acknowledgements import acknowledged
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui import themes
from reviewtop_tui.background import in_background
from reviewtop_tui.dashboard.availability import READ_ONLY, is_finished, is_of_use, label, offered, refusal
from reviewtop_tui.dashboard.hosts import is_in_sight, open_on_its_host
from reviewtop_tui.dialogs.audit import AuditView
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.briefing import briefing_sheet
from reviewtop_tui.dialogs.digest import DigestView
from reviewtop_tui.dialogs.dispute import DisputeView
from reviewtop_tui.dialogs.help import help_sheet
from reviewtop_tui.dialogs.ralph import ReviewerKeys, ralph_case
from reviewtop_tui.dialogs.records import decision_list, problem_list
from reviewtop_tui.dialogs.signal import SignalForm
from reviewtop_tui.dialogs.why import why_view
from reviewtop_tui.keys import Key

if TYPE_CHECKING:
    from reviewtop_tui.dashboard.screen import Dashboard
_FOR_A_REVIEWER = {
    "bootstrap": ReviewerKeys.bootstrap,
    "gate": ReviewerKeys.gate,
    "apply_gate": ReviewerKeys.applied_gate,
}


class Commands:
    def __init__(self, dashboard: "Dashboard") -> None:
        self._dashboard, self._session, self._board = dashboard, dashboard.session, dashboard.board
        self.keymap = dashboard.session.keymap

    def refusal(self, action: str, task: str = "") -> str:
        return refusal(action, self._dashboard.situation(task))

    def is_of_use(self, action: str, task: str = "") -> bool:
        return is_of_use(action, self._dashboard.situation(task))

    def label(self, action: str) -> str:
        return label(action, self._dashboard.situation(""))

    def offered(self) -> list[Key]:
        return offered(self.keymap, self._dashboard.situation(self._dashboard.selected_task))

    def perform(self, action: str, task: str = "", run_id: str = "") -> None:
        app, run = self._dashboard.app, self._board.run
        if action == "go_to_run" or (run_id and run_id != self._dashboard.selected_id):
            self._dashboard.run_worker(self._on_another_run(action, task, run_id))
        elif why := self.refusal(action, task):
            app.notify(why, markup=False, severity="warning" if why == READ_ONLY else "information")
        elif action == "toggle_theme":
            app.theme = (themes.LIGHT if app.current_theme.dark else themes.DARK).name
        elif view := self._view(action, run, task):
            self._open(action, view)
        elif run:
            self._act(action, run, task)

    async def _on_another_run(self, action: str, task: str, run_id: str) -> None:
        await self._dashboard.select(run_id)
        if run_id != self._dashboard.selected_id or not (run := self._board.run):
            return
        if action != "go_to_run":
            self.perform(action, task)
        elif is_in_sight(run.summary):  # as its advice says of Enter
            open_on_its_host(self._dashboard.app, self._session, run.summary)

    def _view(self, action: str, run: Detail | None, task: str) -> Dialog | None:
        board, snapshot = self._board, self._dashboard.snapshot
        if action == "help":
            return help_sheet(self.keymap)
        if action == "problems" and snapshot:
            replayed = self._dashboard.replay_at and run and Snapshot(board.now, (run.summary,))
            return problem_list(replayed or snapshot, run, self.keymap)
        if action == "digest" and snapshot:
            return DigestView(snapshot, self._session.away_since, self._dashboard.selected_id or "")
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
            _FOR_A_REVIEWER[action](ReviewerKeys(app, session, case))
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
        done = "accepted as it is" if is_finished(run) else "acknowledged"
        self._dashboard.notify(f"{run.name} is {'no longer ' * undo}{done}.", markup=False, timeout=3)

    def _jumped(self, pane: str) -> None:
        self._dashboard.notify(f"Jumped to tmux pane {pane}.", markup=False, timeout=2)
