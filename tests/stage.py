"""Runs the real dashboard on a clock that the test moves, and waits on conditions."""

import asyncio
import contextlib
import functools
import time
from datetime import UTC, datetime, timedelta
from unittest import mock

from reviewtop.agents.processes import Life
from reviewtop.demo.player import SPEED, Player
from reviewtop.demo.script import MAIN_RUN
from reviewtop.journal.store import Journal
from reviewtop.watch.workspace import Workspace
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.session import Session
from tests.scenario import PATIENCE_SECONDS

DEMO_START = datetime(2026, 5, 17, 14, 0, tzinfo=UTC)


@contextlib.contextmanager
def steady_pid():
    """For pictures: the demo's agent always has the same pid, and is alive."""
    with mock.patch("reviewtop.agents.processes.check", return_value=Life.ALIVE):
        yield 4121


def demo_app(folder, minute, pid=None):
    player, now = Player(folder / "shop", DEMO_START, pid), DEMO_START + timedelta(minutes=minute, seconds=8)
    player.advance(now)
    workspace = Workspace(player.projects, player.settings, Journal(folder / "state"))
    return Reviewtop(Session(workspace, lambda: now, demo_speed=SPEED, first_run=MAIN_RUN))


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def until(pilot, condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"never happened; the screen shows:\n{screen_text(pilot.app)}"
        await asyncio.sleep(0.01)
    await pilot.pause()


async def sees(pilot, words):
    await until(pilot, lambda: words in screen_text(pilot.app))


async def settled(pilot):
    """Git has answered, the journal is written, and the screen has caught up with both."""
    app = pilot.app
    dashboard, monitor = app.dashboard, app.session.monitor

    def at_rest():
        busy = any(not worker.is_finished for worker in app.workers) or not app.session.started
        busy = busy or not dashboard.shows_selection.is_set()
        busy = busy or any(git.is_due() for git in monitor.workspace.specs.git.values())
        snapshot = dashboard.snapshot
        return snapshot and not snapshot.provisional and monitor.recorder.idle and not busy

    for _ in range(2):
        await until(pilot, at_rest)
        stale = monitor.latest
        monitor.hint()
        await until(pilot, lambda stale=stale: dashboard.snapshot is monitor.latest is not stale)
    await until(pilot, at_rest)


async def play(pilot, *keys):
    await settled(pilot)
    for key in keys:
        await pilot.press(key)
        await settled(pilot)


def drives(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    return run


@contextlib.asynccontextmanager
async def watching(scenario, minute=0, size=(120, 36), read_only=False):
    scenario.minute = minute
    app = Reviewtop(Session(scenario.workspace(), scenario.clock, read_only))
    async with app.run_test(size=size, notifications=True) as pilot:
        await settled(pilot)
        yield pilot


@contextlib.asynccontextmanager
async def in_the_demo(folder, minute, size=(120, 36)):
    async with demo_app(folder, minute).run_test(size=size, notifications=True) as pilot:
        await settled(pilot)
        yield pilot


async def shows(pilot, presses, *expected):
    await play(pilot, *presses.split())
    for words in expected:
        await sees(pilot, words)
