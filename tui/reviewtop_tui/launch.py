"""Starts the dashboard on a project or on the demo, and ends it cleanly whatever happens to the terminal."""

import gc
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
from reviewtop.live.alerts import Notifier
from reviewtop.live.workspace import Workspace
from reviewtop.model.times import system_clock
from reviewtop_tui.session import Session


def launch(arguments: Namespace) -> int:
    gc.disable()  # starting up makes no garbage worth the pauses
    with ExitStack() as cleanup:
        session = _demo(arguments, cleanup) if arguments.command == "demo" else _live(arguments)
        cleanup.callback(session.stop)
        os.environ.setdefault("TEXTUAL_FPS", "120")  # a repaint waits for the next frame
        from reviewtop_tui.app import Reviewtop

        threading.Thread(target=_end_with_the_terminal, args=(cleanup,), name="hangup", daemon=True).start()
        app = Reviewtop(session, quit_on=(signal.SIGTERM, signal.SIGHUP), once_drawn=_tune_for_the_long_run)
        app.run()
    return app.return_code or 0


def _tune_for_the_long_run() -> None:
    gc.collect()
    gc.freeze()
    gc.set_threshold(4000)  # at the default, a repaint sets off collections that outlast it
    gc.enable()
    sys.setswitchinterval(0.0005)  # keys must get their turn while a large file is being parsed


def _live(arguments: Namespace) -> Session:
    context = Context(arguments)
    notifier = Notifier(arguments.on_change, arguments.desktop)
    context.workspace.read_ahead()
    return Session(context.workspace, context.clock, arguments.read_only, notifier)


def _demo(arguments: Namespace, cleanup: ExitStack) -> Session:
    from tempfile import TemporaryDirectory

    from reviewtop.demo.player import SPEED, Player
    from reviewtop.demo.script import MAIN_RUN
    from reviewtop.model.settings import Policy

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
