"""The real program in a real pty."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from reviewtop.journal import entries, versions
from reviewtop.journal.store import Journal
from reviewtop.model.decisions import Decision
from tests.scenario import PATIENCE_SECONDS, PROGRAM, at

LEAVES_THE_SCREEN = b"\x1b[?1049l"


class Terminal:
    def __init__(self, arguments, environment):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 36, 120, 0, 0))
        # A pytest worker exports a size of its own, which would beat the pty's.
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        # In a session of its own it has no controlling terminal, so closing the pty sends no SIGHUP.
        self.process = subprocess.Popen(
            [*PROGRAM, *arguments],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            env=inherited | environment,
        )
        os.close(slave)
        self.output = b""

    def read_until(self, expected):
        # One deadline for the whole wait, since a dashboard that redraws its clock is never silent.
        deadline = time.monotonic() + PATIENCE_SECONDS
        while expected not in self.output:
            left = deadline - time.monotonic()
            is_ready = left > 0 and select.select([self.master], [], [], left)[0]
            assert is_ready, (expected, self.output[-2000:])
            self.output += os.read(self.master, 65536)


@contextmanager
def running(*arguments, **environment):
    terminal = Terminal(arguments, {"TERM": "xterm-256color"} | environment)
    try:
        yield terminal
    finally:
        terminal.process.kill()
        terminal.process.wait()
        with suppress(OSError):
            os.close(terminal.master)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, b"q", b"\x03"])
def test_it_ends_cleanly_and_restores_the_screen(scenario, ending):
    with running(scenario.root) as terminal:
        terminal.read_until(b"Parse the feed")
        os.write(terminal.master, ending) if isinstance(ending, bytes) else terminal.process.send_signal(
            ending
        )
        terminal.read_until(LEAVES_THE_SCREEN)
        assert terminal.process.wait(PATIENCE_SECONDS) == 0


def test_a_closed_pty_ends_the_demo_and_its_folder_goes(tmp_path):
    with running("demo", TMPDIR=str(tmp_path)) as terminal:
        terminal.read_until(b"auth-refresh")
        assert list(tmp_path.glob("*/shop/specs/auth-refresh/tasks.md"))
        os.close(terminal.master)
        assert (terminal.process.wait(PATIENCE_SECONDS), list(tmp_path.iterdir())) == (0, [])


def test_a_hold_rings_notifies_and_sets_the_title_once(scenario, resting):
    with running(scenario.root, TERM_PROGRAM="", LC_TERMINAL="") as terminal:
        terminal.read_until(b"Parse the feed")
        scenario.signal(0, reason="first \x1b[31;1;4m")
        terminal.read_until(b"\x1b]2;reviewtop: 1 needs you\a")
        scenario.beat(0, "marker-of-a-later-frame")
        terminal.read_until(b"marker-of-a-later-frame")
        assert terminal.output.count(b"\a\x1b]777;notify;reviewtop feed: NEEDS YOU") == 1
        assert b"\x1b[31;1;4m" not in terminal.output


@pytest.mark.parametrize("now", ["2999-01-01T00:00:00Z", "2001-01-01T00:00:00Z"])
def test_a_pretend_clock_neither_writes_nor_prunes_the_journal(scenario, now):
    def stored():
        tables = ("entries", "acts", "versions", "marks")
        return [list(map(tuple, Journal().query(f"SELECT * FROM {table}"))) for table in tables]

    entries.add(Journal(), "/another/project", Decision("say", at(0), "said", "hello"))
    versions.record(Journal(), Path("/another/chat.md"), None, b"hello", at(0), watching=False)
    before = stored()
    with running(scenario.root, "--now", now) as terminal:
        terminal.read_until(b"Parse the feed")
        scenario.beat(0, "a-later-frame")
        terminal.read_until(b"a-later-frame")
        os.write(terminal.master, b"q")
        terminal.read_until(LEAVES_THE_SCREEN)
        terminal.process.wait(PATIENCE_SECONDS)
    assert stored() == before
