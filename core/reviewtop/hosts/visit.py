"""Lends this terminal to a host's own dashboard. The far end makes the pty, so the link needs none."""

import os
import select
import signal
import termios
import tty
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from reviewtop.hosts.host import Host
from reviewtop.hosts.link import Link
from reviewtop.hosts.messages import Ended, Painted, Printed, Show, Size, Typed
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line

_KEYS, _SCREEN = 0, 1
_ABOUT_THE_TERMINAL = ("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR")
_RESIZE_SECONDS = 0.2
# What a dashboard that was cut off could not undo: its keyboard protocol, mouse, screen and cursor.
_RESET = (
    b"\x18\x1b[?2026l\x1b[<u\x1b[?1000l\x1b[?1003l\x1b[?1006l\x1b[?1015l\x1b[?2004l\x1b[?1049l\x1b[?25h\x1b[m"
)


class _Stopped(Exception):
    pass


def visit(
    host: Host, words: Sequence[str], theme: str, keys: dict[str, str | list[str]], aside: Callable[[], str]
) -> bool:
    """Until that dashboard ends; False if this one must end too. `aside` gives whatever else must reach the
    terminal meanwhile. It needs the main thread, and raises `ReviewtopError` if anything fails."""
    environment = {name: os.environ[name] for name in _ABOUT_THE_TERMINAL if name in os.environ}
    environment["TEXTUAL_THEME"] = theme
    with suppress(_Stopped), _until_a_signal(), closing(Link(host.carrier)) as link:
        _paint(f"Opening the dashboard of {host.name}…".encode())
        try:
            link.greet()
        finally:
            _paint(b"\r\x1b[K")  # or it would stay in the shell's scrollback
        link.send(Show(host.name, tuple(words), host.paths, _size(), environment, keys))
        with _raw():
            _relay(link, host.name, aside)
        return True
    return False


def _relay(link: Link, host: str, aside: Callable[[], str]) -> None:
    size, complaint = _size(), ""
    while not isinstance(message := link.receive(_RESIZE_SECONDS, _KEYS), Ended):
        if isinstance(message, Painted):
            _paint(message.data)
        elif isinstance(message, Printed):
            complaint = message.text
        elif message is None and (words := aside()):  # in a pause, so as not to split an escape sequence
            _paint(words.encode())
        if select.select([_KEYS], [], [], 0)[0]:
            if not (typed := os.read(_KEYS, 4096)):
                raise _Stopped
            link.send(Typed(typed))
        if size != (size := _size()):
            link.send(size)
    if message.status:
        raise ReviewtopError(f"The dashboard of {host} failed: {one_line(complaint) or message.status}")


def _size() -> Size:
    return Size(*os.get_terminal_size(_SCREEN))


def _paint(data: bytes) -> None:
    while data:
        data = data[os.write(_SCREEN, data) :]


@contextmanager
def _raw() -> Iterator[None]:
    modes = termios.tcgetattr(_KEYS)
    tty.setraw(_KEYS)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            _paint(_RESET)
        raise
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_KEYS, termios.TCSAFLUSH, modes)


@contextmanager
def _until_a_signal() -> Iterator[None]:
    """The event loop, whose signals these are, stands still meanwhile."""

    def stop(number: int, _: object) -> None:
        raise ReviewtopError("Interrupted.") if number == signal.SIGINT else _Stopped

    with ExitStack() as restore:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            restore.callback(signal.signal, number, signal.signal(number, stop))
        yield
