"""One connection to a host: the process that carries it, and the messages that come through."""

import os
import select
import signal
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import timedelta

from reviewtop.hosts import messages
from reviewtop.hosts.carrier import Carrier, Unreachable
from reviewtop.hosts.messages import GREETING, MOST_LINE_BYTES, Alive, Failed, FromHere, FromThere
from reviewtop.model.text import one_line
from reviewtop.model.times import system_clock

SILENCE_SECONDS = 15.0
_MOST_SAID_BYTES = 4096
_SAME_CLOCK = timedelta(seconds=2)  # less than this cannot be told from the time that a line takes to come
_ENDING_SECONDS = 0.5


class Link:
    """Whatever goes wrong raises `Unreachable`. One thread receives; any may `send` or `hang_up`."""

    def __init__(self, carrier: Carrier) -> None:
        self.clock_lag = timedelta()  # add it to a time of the host's
        self.greeted = False
        self._carrier = carrier
        try:
            # With no terminal and no askpass, not even a jump host's ssh can prompt.
            self._process = subprocess.Popen(
                carrier.command(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
                env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            )
        except OSError as error:
            raise carrier.not_started(error) from error
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._in, self._out, self._errors = self._process.stdin, self._process.stdout, self._process.stderr
        os.set_blocking(self._in.fileno(), False)
        self._poll = select.poll()
        for pipe in (self._out, self._errors):
            self._poll.register(pipe, select.POLLIN)
        self._guard = threading.Lock()
        self._unsent, self._unfinished, self._lines = bytearray(), bytearray(), deque[bytes]()
        self._lags = deque[timedelta](maxlen=8)
        self._said = self._banner = b""
        self._banner_bytes, self._hears_errors = 0, True
        self._heard_at = self._spoke_at = time.monotonic()

    def greet(self) -> None:
        while GREETING not in (line := self._next_line(None) or b""):
            self._banner = (self._banner + line + b"\n")[-_MOST_SAID_BYTES:]
            self._banner_bytes += len(line) + 64  # so that endless short lines come to the limit soon
            if self._banner_bytes > MOST_LINE_BYTES:
                raise self._carrier.senseless("a banner that does not end")
        try:
            hello = messages.decode_hello(line.partition(GREETING)[2])
            lag = system_clock() - hello.now
        except (ValueError, TypeError, RecursionError) as error:
            raise self._senseless(line) from error
        if hello.protocol != messages.PROTOCOL:
            raise self._carrier.incompatible(hello.version)
        self.greeted, self._heard_at, self._said = True, time.monotonic(), b""
        self._note_lag(lag)
        self._show_life()

    def send(self, message: FromHere) -> None:
        """It never waits: what a full pipe will not take goes later."""
        with self._guard:
            self._unsent += messages.encode(message)
            self._spoke_at = time.monotonic()
        self._flush()

    def receive(self, patience_seconds: float | None = None, or_input: int | None = None) -> FromThere | None:
        """None once patience has run out, or there is something to read from `or_input`."""
        if (line := self._next_line(patience_seconds, or_input)) is None:
            return None
        try:
            message = messages.decode_answer(line)
            if isinstance(message, Alive):
                self._note_lag(system_clock() - message.now)
        except (ValueError, TypeError, RecursionError) as error:
            raise self._senseless(line) from error
        if isinstance(message, Failed):
            raise self._carrier.failed(message.reason)
        self._heard_at = time.monotonic()
        return message

    def hang_up(self) -> None:
        """The end of its input is what tells the far end to go."""
        with self._guard:
            self._in.close()

    def end(self, patience_seconds: float = _ENDING_SECONDS) -> None:
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience_seconds)
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_ENDING_SECONDS)

    def close(self) -> None:
        self.end()
        self._out.close()
        self._errors.close()

    def _show_life(self) -> None:
        self.send(Alive(system_clock().astimezone()))

    def _note_lag(self, seen: timedelta) -> None:
        """A line that was held up makes the lag look longer, and never shorter."""
        self._lags.append(seen)
        lag = min(self._lags)
        if abs(lag) < _SAME_CLOCK:
            self.clock_lag = timedelta()
        elif abs(lag - self.clock_lag) >= _SAME_CLOCK:
            self.clock_lag = timedelta(seconds=round(lag.total_seconds()))

    def _senseless(self, line: bytes) -> Unreachable:
        start = one_line(line[:400].decode(errors="replace"), 60)
        return self._carrier.senseless(f"a line that makes no sense: “{start}”")

    def _flush(self) -> None:
        with self._guard, suppress(OSError):  # a closed pipe is explained by what comes from the other
            if self._unsent and not self._in.closed:
                del self._unsent[: os.write(self._in.fileno(), self._unsent)]

    def _next_line(self, patience_seconds: float | None, or_input: int | None = None) -> bytes | None:
        given_up_at = time.monotonic() + (float("inf") if patience_seconds is None else patience_seconds)
        while not self._lines:
            if self.greeted and time.monotonic() - self._spoke_at >= messages.SIGN_OF_LIFE_SECONDS:
                self._show_life()
            self._flush()
            wait = min(given_up_at, self._heard_at + SILENCE_SECONDS) - time.monotonic()
            wait = min(wait, 0.05 if self._unsent else messages.SIGN_OF_LIFE_SECONDS + 1)
            ready = self._ready(max(0, wait), or_input)
            if self._errors.fileno() in ready:
                self._read_errors()
            if self._out.fileno() in ready:
                self._read_output()
            # Only after a read, since it may be this end that stood still. Half a line is no sign of life.
            if not self._lines and time.monotonic() - self._heard_at >= SILENCE_SECONDS:
                raise self._carrier.silent(SILENCE_SECONDS, self._said.decode(errors="replace"))
            if not self._lines and (or_input in ready or time.monotonic() >= given_up_at):
                return None
        if not self.greeted and time.monotonic() - self._heard_at >= 2 * SILENCE_SECONDS:
            raise self._carrier.senseless("a banner that does not end")
        return self._lines.popleft()

    def _ready(self, seconds: float, or_input: int | None) -> list[int]:
        if or_input is None:
            return [number for number, _ in self._poll.poll(seconds * 1000)]
        # macOS cannot poll a terminal.
        watched = [or_input, self._out.fileno(), *([self._errors.fileno()] if self._hears_errors else [])]
        return select.select(watched, [], [], seconds)[0]

    def _read_errors(self) -> bool:
        data = os.read(self._errors.fileno(), 1 << 16)
        self._said = (self._said + data)[-_MOST_SAID_BYTES:]
        if not data:
            self._poll.unregister(self._errors)
            self._hears_errors = False
        return bool(data)

    def _read_output(self) -> None:
        if not (data := os.read(self._out.fileno(), 1 << 16)):
            raise self._ended()
        first, *others = data.split(b"\n")
        self._unfinished += first
        if len(self._unfinished) > MOST_LINE_BYTES:
            raise self._carrier.senseless(f"a line of over {MOST_LINE_BYTES >> 20} MiB")
        if others:
            self._lines += (bytes(self._unfinished), *others[:-1])
            self._unfinished = bytearray(others[-1])

    def _ended(self) -> Unreachable:
        self.end(patience_seconds=2)
        self._poll.unregister(self._out)
        for _ in range(16):  # not to the end of the pipe, which a grandchild may hold open
            if not (self._poll.poll(0) and self._read_errors()):
                break
        # docker reports on standard output.
        said = self._said.strip() or (b"" if self.greeted else self._banner + self._unfinished[-400:])
        return self._carrier.ended(self._process.returncode, said.decode(errors="replace"), self.greeted)
