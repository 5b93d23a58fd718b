"""Starts the dashboard on a project or on the demo, and ends it cleanly whatever happens to the terminal."""

import os
import select
import signal
import sys
import threading
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from reviewtop.cli.context import Context
from reviewtop.journal.store import Journal
from reviewtop.times import system_clock
from reviewtop.watch.alerts import Notifier
from reviewtop.workspace import Workspace
from reviewtop_tui.session import Session


def launch(arguments: Namespace) -> int:
    # Keys must get their turn while a large file is being parsed.
    sys.setswitchinterval(0.001)
    with ExitStack() as cleanup:
        session = _demo(arguments, cleanup) if arguments.command == "demo" else _live(arguments)
        cleanup.callback(session.stop)
        from reviewtop_tui.app import Reviewtop

        threading.Thread(target=_end_with_the_terminal, args=(cleanup,), name="hangup", daemon=True).start()
        app = Reviewtop(session, quit_on=(signal.SIGTERM, signal.SIGHUP))
        app.run()
    return app.return_code or 0


def _live(arguments: Namespace) -> Session:
    context = Context(arguments)
    notifier = Notifier(arguments.on_change, arguments.desktop)
    return Session(context.workspace, context.clock, arguments.read_only, notifier)


def _demo(arguments: Namespace, cleanup: ExitStack) -> Session:
    from tempfile import TemporaryDirectory

    from reviewtop.demo.player import SPEED, Player
    from reviewtop.demo.script import MAIN_RUN
    from reviewtop.policy import Policy

    folder = Path(
        cleanup.enter_context(TemporaryDirectory(prefix="reviewtop-demo-", ignore_cleanup_errors=True))
    )
    player = Player(folder / "shop", system_clock().replace(microsecond=0))
    player.play()
    cleanup.callback(player.stop)
    workspace = Workspace([player.root], Policy(), Journal(folder / "state"))
    return Session(workspace, player.clock, arguments.read_only, demo_speed=SPEED, first_run=MAIN_RUN)


def _end_with_the_terminal(cleanup: ExitStack) -> None:
    """A terminal can close without SIGHUP, and Textual then spins. There is no screen left to restore."""
    poll = select.poll()
    poll.register(sys.stdin, 0)
    if any(events & select.POLLHUP for _, events in poll.poll()):
        cleanup.close()
        os._exit(0)
