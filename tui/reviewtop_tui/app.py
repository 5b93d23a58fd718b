"""The Textual app: carries snapshots and alerts from the monitor's threads to the screen."""

import asyncio
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from textual.app import App, SystemCommand
from textual.screen import Screen

from reviewtop.journal.marks import EVERY_RUN
from reviewtop.live.alerts import Change, terminal_alert, window_title
from reviewtop.live.snapshot import Snapshot
from reviewtop.model.verdict import Attention
from reviewtop_tui import keys, themes
from reviewtop_tui.background import deliver
from reviewtop_tui.screens.dashboard import Dashboard
from reviewtop_tui.session import Session


class Reviewtop(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "reviewtop"

    def __init__(
        self, session: Session, quit_on: tuple[int, ...] = (), once_drawn: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self.session = session
        self.dashboard = Dashboard(session)
        self._quit_on, self._once_drawn = quit_on, once_drawn
        self._undelivered: Snapshot | None = None
        self._window_title = ""
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        remembered = os.environ.get("TEXTUAL_THEME") or session.mark(EVERY_RUN, "theme")
        # Assigning `theme` would parse the stylesheet and paint the first frame twice.
        self.set_reactive(App.theme, remembered if remembered in self.available_themes else themes.DARK.name)
        self.set_class(self.current_theme.dark, "-dark-mode", update=False)
        self.set_class(not self.current_theme.dark, "-light-mode", update=False)
        self.stylesheet.set_variables(self.get_css_variables())

    def get_default_screen(self) -> Dashboard:
        return self.dashboard

    def on_mount(self) -> None:
        for number in self._quit_on:
            asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.watch(self, "theme", partial(self.session.set_mark, EVERY_RUN, "theme"), init=False)
        self.dashboard.call_after_refresh(self._start_watching)

    def _start_watching(self) -> None:
        self._once_drawn()
        self.session.start(
            self._publish,
            lambda change: deliver(self, partial(self._alert, change)),
            lambda message: deliver(self, partial(self.notify, message, severity="warning", markup=False)),
        )

    def on_unmount(self) -> None:
        self.dashboard.remember_looking()
        self.session.stop()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.dashboard:
            for key in keys.in_scope("main", "replay"):
                if key.action != "app.command_palette":
                    run = partial(self.run_action, key.action, screen)
                    yield SystemCommand(f"{key.label} ({key.shown})".replace("[", "\\["), key.help, run)
        yield SystemCommand(
            "Choose a theme", "Pick from every theme; the choice is remembered", self.search_themes
        )

    def _publish(self, snapshot: Snapshot) -> None:
        # Only the newest matters, however long the screen was busy.
        waiting, self._undelivered = self._undelivered, snapshot
        if waiting is None:
            deliver(self, self._show_newest)

    def _show_newest(self) -> None:
        self._undelivered = None
        if snapshot := self.session.monitor.latest:
            self.dashboard.show(snapshot)
            if (title := window_title(snapshot)) != self._window_title:
                self._window_title = title
                self.write_to_terminal(title)

    def _alert(self, change: Change) -> None:
        self.write_to_terminal(terminal_alert(change))
        verdict = change.run.verdict
        if change.run.id != self.dashboard.roster.selected_id:
            urgent = verdict.attention is Attention.NEEDS_YOU
            message = f"{change.title}\n{verdict.headline}"
            self.notify(message, severity="error" if urgent else "information", markup=False)

    def write_to_terminal(self, sequence: str) -> None:
        # Textual has no public way to send a title or a notification, and its own bell does the same.
        if self._driver is not None:
            self._driver.write(sequence)
