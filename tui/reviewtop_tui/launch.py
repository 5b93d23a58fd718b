"""Starts the dashboard on a project or on the demo, and ends it cleanly whatever happens to the terminal."""

import os
import select
import signal
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from reviewtop.alerts.notifier import Notifier
from reviewtop.cli.context import Context
from reviewtop.io.background import start
from reviewtop.journal.store import Journal
from reviewtop.model.times import system_clock
from reviewtop.watch.workspace import Workspace
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.session import Session

# A thread waits this long after each system call while another is busy, and looking at a run makes dozens.
_THREAD_TURN_SECONDS = 0.001
_DEMO_GREETING = (
    "These runs are scripted. One will argue with its reviewer, and one will stop at a permission prompt. "
    "↑ and ↓ choose a run, w says why, and ? explains the words."
)


def live(context: Context, read_only: bool, beat: bool) -> int:
    host = context.served.host if context.served else ""
    notifier = None if host else Notifier(context.settings.on_change, context.settings.desktop)
    session = Session(
        context.workspace,
        context.clock,
        read_only,
        notifier,
        first_run=context.run_name,
        beat=beat,
        visited_as=host,
    )
    with ExitStack() as cleanup:
        return _show(session, cleanup)


def demo(read_only: bool) -> int:
    from reviewtop.demo.player import SPEED, Player
    from reviewtop.demo.script import MAIN_RUN

    with ExitStack() as cleanup:
        folder = Path(
            cleanup.enter_context(TemporaryDirectory(prefix="reviewtop-demo-", ignore_cleanup_errors=True))
        )
        player = Player(folder / "shop", system_clock().replace(microsecond=0))
        player.play()
        cleanup.callback(player.loop.stop)
        workspace = Workspace(player.projects, player.settings, Journal(folder / "state"))
        session = Session(workspace, player.clock, read_only, demo_speed=SPEED, first_run=MAIN_RUN)
        return _show(session, cleanup, _DEMO_GREETING)


def _show(session: Session, cleanup: ExitStack, greeting: str = "") -> int:
    cleanup.callback(session.stop)
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    start("Waiting for the terminal to close", partial(_end_with_the_terminal, cleanup))
    app = Reviewtop(session, quit_on=(signal.SIGTERM, signal.SIGHUP), greeting=greeting)
    app.run()
    return app.return_code or 0


def _end_with_the_terminal(cleanup: ExitStack) -> None:
    """A terminal can close without SIGHUP, and Textual then spins. There is no screen left to restore."""
    poll = select.poll()
    poll.register(sys.stdin, 0)
    if any(events & select.POLLHUP for _, events in poll.poll()):
        cleanup.close()
        os._exit(0)
