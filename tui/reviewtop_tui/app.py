"""The Textual app: carries snapshots and alerts from the monitor's threads to the screen."""

import asyncio
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from textual import events
from textual.app import App, SystemCommand
from textual.command import CommandList, CommandPalette
from textual.message import Message
from textual.notifications import Notify
from textual.screen import Screen

from reviewtop.alerts.changes import Change, terminal_alert, window_title
from reviewtop.journal.marks import EVERY_RUN
from reviewtop.model.verdict import Attention
from reviewtop_tui import themes
from reviewtop_tui.background import in_thread
from reviewtop_tui.dashboard.screen import Dashboard
from reviewtop_tui.session import Session
from reviewtop_tui.toasts import SafeNotification
from reviewtop_tui.type_ahead import TypeAhead

_FIRST_LOOK_SECONDS = 0.5
# A run that flaps would bury the screen in toasts, and Textual keeps the last thousand in memory.
_SAME_TOAST_SECONDS = 60


class Reviewtop(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "reviewtop"

    class Looked(Message):
        """The monitor has a new snapshot. Only the newest matters, however long the screen was busy."""

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, type(self))

    class Alerted(Message):
        def __init__(self, change: Change) -> None:
            super().__init__()
            self.change = change

    def __init__(self, session: Session, quit_on: tuple[int, ...] = (), greeting: str = "") -> None:
        super().__init__()
        self.session = session
        self.dashboard = Dashboard(session)
        self.commands = self.dashboard.commands
        self._quit_on, self._greeting = quit_on, greeting
        self._window_title = ""
        self._titled: object = None
        self._toast_again_at: dict[tuple[str, Attention], float] = {}
        self._typed = TypeAhead(self, self.dashboard.shows_selection)
        self.set_keymap(session.keymap.by_id)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        remembered = os.environ.get("TEXTUAL_THEME") or session.marks.get(EVERY_RUN, "theme")
        self.theme = remembered if remembered in self.available_themes else themes.DARK.name

    def get_default_screen(self) -> Dashboard:
        return self.dashboard

    async def on_load(self) -> None:
        for number in self._quit_on:
            asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self._first_look = asyncio.ensure_future(in_thread(self.session.monitor.look))
        # Waiting a little makes the first frame the useful one.
        await asyncio.wait([self._first_look], timeout=_FIRST_LOOK_SECONDS)

    def on_mount(self) -> None:
        self.watch(self, "theme", partial(self.session.marks.set, EVERY_RUN, "theme"), init=False)
        if self._greeting:
            self.notify(self._greeting, timeout=10)
        self.dashboard.call_after_refresh(self.run_worker, self._start_watching)

    async def _start_watching(self) -> None:
        with suppress(Exception):  # the monitor will meet it again, and report it
            await self._first_look
        self.session.start(
            lambda snapshot: self.post_message(self.Looked()),
            lambda change: self.post_message(self.Alerted(change)),
            partial(self.notify, severity="warning", markup=False),
        )

    def on_unmount(self) -> None:
        self.dashboard.remember_looking()
        self.session.stop()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.dashboard:
            for key in self.commands.offered():
                if key.action != "app.command_palette":
                    run = partial(self.run_action, key.bound_to, screen)
                    yield SystemCommand(f"{key.label} ({key.shown})".replace("[", "\\["), key.help, run)
        yield SystemCommand(
            "Choose a theme", "Pick from every theme; the choice is remembered", self.search_themes
        )

    def action_command_palette(self) -> None:
        """Textual looks only at the top screen, and crashes on a palette that a late answer has covered."""
        if not any(isinstance(screen, CommandPalette) for screen in self.screen_stack):
            super().action_command_palette()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown):
            self.session.note_presence()
        if not (
            isinstance(event, events.Key) and (self._typed.holds_back(event) or self._is_too_soon(event))
        ):
            await super().on_event(event)

    def _is_too_soon(self, event: events.Key) -> bool:
        """Textual's palette crashes if it is paged before its list is drawn."""
        lists = self.screen.query(CommandList) if event.key in ("pageup", "pagedown") else ()
        return any(not each.size.height for each in lists)

    def on_notify(self, message: Notify) -> None:
        """Runs before Textual's own handler, which shows it."""
        message.notification = SafeNotification(**vars(message.notification))

    def on_reviewtop_looked(self) -> None:
        if self.is_running and (snapshot := self.session.monitor.latest):
            self.dashboard.snapshot = snapshot
            if snapshot.runs is self._titled:
                return
            self._titled = snapshot.runs
            if (title := window_title(snapshot)) != self._window_title:
                self._window_title = title
                self._write_to_terminal(title)

    def on_reviewtop_alerted(self, message: Alerted) -> None:
        change, verdict = message.change, message.change.run.conclusion
        self._write_to_terminal(terminal_alert(change))
        if change.is_inherited:
            return  # the list has just opened on it, and toasts would cover that
        news, now = (change.run.id, verdict.attention), time.monotonic()
        if change.run.id != self.dashboard.selected_id and now >= self._toast_again_at.get(news, 0):
            self._toast_again_at[news] = now + _SAME_TOAST_SECONDS
            urgent = verdict.attention is not Attention.DONE
            self.notify(
                f"{change.title}\n{verdict.headline}",
                severity="error" if urgent else "information",
                markup=False,
            )

    def _write_to_terminal(self, sequence: str) -> None:
        # Textual has no way to send a title or a notification. It paints on this stream, in whole writes.
        if sys.__stderr__ and not self.is_headless:
            with suppress(OSError):
                print(sequence, end="", file=sys.__stderr__, flush=True)
