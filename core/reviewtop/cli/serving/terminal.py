"""Runs this machine's dashboard on a pty, and carries its screen and keys to and from the caller."""

import os
import pty
import signal
import termios
import traceback
from contextlib import suppress
from functools import partial
from typing import NoReturn

from reviewtop.cli.context import Served
from reviewtop.cli.main import Screens, main
from reviewtop.hosts.caller import Caller
from reviewtop.hosts.messages import Ended, FromHere, Painted, Printed, Show, Size, Typed


def show(caller: Caller, order: Show, screens: Screens | None) -> None:
    child, terminal = pty.fork()
    if not child:
        caller.leave()
        _run_dashboard(order, screens)
    caller.keep_in_touch(partial(_obey, terminal))
    last = b""
    try:
        with suppress(OSError):  # how Linux says that the other side has closed
            while data := os.read(terminal, 1 << 16):
                caller.send(Painted(data))
                last = (last + data)[-1000:]
    except BaseException:
        os.killpg(child, signal.SIGHUP)  # as when a terminal closes, so that an editor goes too
        raise
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    caller.send(Printed(last.decode(errors="replace").strip().rpartition("\n")[2]), Ended(status))


def _run_dashboard(order: Show, screens: Screens | None) -> NoReturn:
    status = 1
    try:
        for name in ("COLUMNS", "LINES"):
            os.environ.pop(name, None)
        os.environ.update(order.environment)
        _resize(0, order.size)
        status = main(order.words, screens, Served(order.host, order.paths, order.keys))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _obey(terminal: int, message: FromHere) -> None:
    with suppress(OSError, termios.error):  # the dashboard has just ended
        if isinstance(message, Size):
            _resize(terminal, message)
        elif isinstance(message, Typed):
            os.write(terminal, message.data)


def _resize(terminal: int, size: Size) -> None:
    termios.tcsetwinsize(terminal, (size.rows, size.columns))
