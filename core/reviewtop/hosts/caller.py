"""The far end's side of a link. It sees to it that the process ends when the caller has gone."""

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

from reviewtop import __version__
from reviewtop.hosts import messages
from reviewtop.hosts.messages import GREETING, PROTOCOL, Alive, FromHere, FromThere, Hello
from reviewtop.io import background
from reviewtop.model.times import show_times_in, system_clock

# A link that is cut brings no end of input, and sshd may not notice for hours.
_SILENCE_SECONDS = 30.0
_LAST_SECONDS = 3.0  # for a write to be undone, and the journal closed


class Caller:
    def __init__(self) -> None:
        # From here on, a stray print or a child's output cannot get into the messages.
        self._in, self._out = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._guard = threading.Lock()
        self._unread = b""
        self.inbox: SimpleQueue[FromHere] = SimpleQueue()

    def order(self) -> FromHere | None:
        """It starts no thread, so the process may still fork."""
        self._write(b"\n" + GREETING + messages.encode(Hello(PROTOCOL, __version__, system_clock())))
        while isinstance(message := self._receive(), Alive):
            pass
        return message

    def keep_in_touch(self, take: Callable[[FromHere], object] | None = None) -> None:
        """Later messages go to `take` on another thread, or else to `inbox`."""
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, lambda *_: sys.exit(0))
        background.start("Listening to the caller", lambda: self._listen(take or self.inbox.put))
        background.start("Showing life", self._show_life)

    def send(self, *said: FromThere) -> None:
        self._write(b"".join(map(messages.encode, said)))

    def leave(self) -> None:
        """In a child, which must not hold the link open."""
        os.close(self._in)
        os.close(self._out)

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        with self._guard, suppress(OSError):  # the listener will find that the caller has gone
            while rest:
                rest = rest[os.write(self._out, rest) :]

    def _receive(self) -> FromHere | None:
        while b"\n" not in self._unread:
            is_ready = select.select([self._in], [], [], _SILENCE_SECONDS)[0]
            if not (data := os.read(self._in, 1 << 16) if is_ready else b""):
                return None
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        if isinstance(message := messages.decode_order(line), Alive):
            show_times_in(message.now.tzinfo)
        return message

    def _listen(self, take: Callable[[FromHere], object]) -> None:
        try:
            while (message := self._receive()) is not None:
                if not isinstance(message, Alive):
                    take(message)
        finally:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
            time.sleep(_LAST_SECONDS)
            os._exit(0)

    def _show_life(self) -> None:
        while True:
            time.sleep(messages.SIGN_OF_LIFE_SECONDS)
            self.send(Alive(system_clock()))
