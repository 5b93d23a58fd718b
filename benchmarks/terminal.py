"""A program in a real pty, and the moment at which it paints a given text."""

import codecs
import os
import re
import select
import signal
import termios
import threading
import time
from typing import Self

from processes import Command, signal_group
from trial import NotMeasured

COLUMNS, ROWS = 120, 36
TIMEOUT_SECONDS = 60
_EXIT_SECONDS = 5
_STYLE = re.compile(r"\x1b\[[0-9;:]*m")
# Cursor moves, and what is sent to the terminal without being painted, such as the window title.
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?")
_OVERLAP = 8192  # more than one styled line, since a read can end in the middle of one


def _painted(output: str) -> str:
    return _CONTROL.sub("\n", _STYLE.sub("", output))


class Sighting:
    """Looks for a pattern in what is painted from now on."""

    def __init__(self, pattern: str) -> None:
        self.pattern = re.compile(pattern)
        self.text = ""
        self.at: float | None = None
        self.over = threading.Event()
        self._output = ""

    def look(self, output: str, arrived: float) -> None:
        self._output = self._output[-_OVERLAP:] + output
        if match := self.pattern.search(_painted(self._output)):
            self.text, self.at = match[0], arrived
            self.over.set()


class Terminal:
    """Output is read all the time, so the program never blocks, and is timed as it arrives."""

    def __init__(self, command: Command, environment: dict[str, str], first_frame: str) -> None:
        self._command = [str(word) for word in command]
        self._environment = environment
        self._guard = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._closing = self._ended = False
        self._recent = ""
        self._sightings: list[Sighting] = []
        self.first_frame = self.expect(first_frame)

    def __enter__(self) -> Self:
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        # Opened by name in the new session, which makes it the controlling terminal: even if this
        # process is killed, the program gets SIGHUP and is not left spinning.
        attach = [
            (os.POSIX_SPAWN_OPEN, 0, os.ttyname(slave), os.O_RDWR, 0),
            (os.POSIX_SPAWN_DUP2, 0, 1),
            (os.POSIX_SPAWN_DUP2, 0, 2),
        ]
        self.started = time.perf_counter()
        self.pid = os.posix_spawn(
            self._command[0], self._command, self._environment, file_actions=attach, setsid=True
        )
        os.close(slave)
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            signal_group(self.pid, signal.SIGTERM)
            self._reader.join(_EXIT_SECONDS)
        finally:
            signal_group(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            self._closing = True
            self._reader.join()
            os.close(self._master)

    def expect(self, pattern: str) -> Sighting:
        """Call this before the cause, and `wait` after it."""
        sighting = Sighting(pattern)
        with self._guard:
            self._sightings.append(sighting)
            if self._ended:
                sighting.over.set()
        return sighting

    def wait(self, sighting: Sighting) -> float:
        """When it was painted, by `time.perf_counter`."""
        sighting.over.wait(TIMEOUT_SECONDS)
        if sighting.at is None:
            why = "ended without painting" if self._ended else f"took over {TIMEOUT_SECONDS} s to paint"
            last = "\n".join(line for line in _painted(self._recent).splitlines() if line.strip())
            name = os.path.basename(self._command[0])
            raise NotMeasured(f"{name} {why} {sighting.pattern.pattern!r}\nIts last output:\n{last[-4000:]}")
        return sighting.at

    def seconds_to_first_frame(self) -> float:
        return self.wait(self.first_frame) - self.started

    def seconds_to_answer(self, key: str, pattern: str) -> float:
        sighting = self.expect(pattern)
        pressed = time.perf_counter()
        if not self._ended:
            os.write(self._master, key.encode())
        return self.wait(sighting) - pressed

    def _read(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while not self._closing:
            if not select.select([self._master], [], [], 0.5)[0]:
                continue
            # Held from the read on, so that no sighting is shown output that arrived before it began.
            with self._guard:
                try:
                    output = decoder.decode(os.read(self._master, 1 << 16))
                except OSError:
                    break  # how Linux says that the other end has closed
                arrived = time.perf_counter()
                self._recent = self._recent[-4 * _OVERLAP :] + output
                for sighting in self._sightings:
                    sighting.look(output, arrived)
                self._sightings = [sighting for sighting in self._sightings if sighting.at is None]
        with self._guard:
            self._ended = True
            for sighting in self._sightings:
                sighting.over.set()
