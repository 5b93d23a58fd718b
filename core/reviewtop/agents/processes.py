"""Whether an agent's process is still the one that its records name."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reviewtop.agents.folders import composed
from reviewtop.io.files import read_optional
from reviewtop.model.times import from_epoch

if TYPE_CHECKING:  # slow to import, and most projects have no agent running
    from psutil import Process

_START_SLACK = timedelta(seconds=30)


class Life(Enum):
    ALIVE = auto()
    SUSPENDED = auto()
    DEAD = auto()
    UNKNOWN = auto()

    @property
    def alive(self) -> bool | None:
        return None if self is Life.UNKNOWN else self is not Life.DEAD


_PROC_STATES = {b"Z": Life.DEAD, b"X": Life.DEAD, b"T": Life.SUSPENDED}


def check(pid: int, program: str, started_at: datetime | None, start_ticks: str, domain: str) -> Life:
    """A pid that was reused is dead. One from another container or host is unknown."""
    if domain and _is_foreign(domain):
        return Life.UNKNOWN
    if sys.platform == "linux" and start_ticks.isdecimal():
        return _check_by_ticks(pid, int(start_ticks))
    import psutil

    try:
        booted = psutil.boot_time()  # first, since older psutils date a process from its last answer
        process = psutil.Process(pid)
        created, life = process.create_time(), _life_of(process)
        if not started_at:
            return Life.UNKNOWN if life.alive else life
        # A step of the clock moves the boot time, and with it the time that psutil gives for a start.
        stepped = timedelta(seconds=abs(booted - _first_boot_time()))
        if from_epoch(created) <= started_at + _START_SLACK + stepped:
            return life
        return Life.UNKNOWN if life.alive and _is_program(process, program) else Life.DEAD
    except psutil.NoSuchProcess:
        return Life.DEAD
    except (psutil.Error, OSError, OverflowError):
        return Life.UNKNOWN


def _check_by_ticks(pid: int, start_ticks: int) -> Life:
    """Exact, whatever the clock has done, and cheap enough for hundreds of sessions each second."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].split()  # the name before them may hold anything
        state, started = fields[0], int(fields[19])
    except (FileNotFoundError, ProcessLookupError):
        return Life.DEAD
    except (OSError, IndexError, ValueError):
        return Life.UNKNOWN
    return _PROC_STATES.get(state, Life.ALIVE) if started == start_ticks else Life.DEAD


def find_holder(path: Path, program: str) -> tuple[Life, int | None]:
    """Which process of `program` has the file open."""
    import psutil

    life = Life.DEAD
    for process in psutil.process_iter():
        is_program = False
        try:
            is_program = _is_program(process, program)
            if process.pid != os.getpid() and _holds(process, path):
                if is_program:
                    return _life_of(process), process.pid
                life = Life.UNKNOWN  # a wrapper, or only somebody reading it
        except psutil.NoSuchProcess:
            continue
        except psutil.Error:
            life = Life.UNKNOWN if is_program else life
    return life, None


def check_holder(pid: int, path: Path) -> Life:
    """Dead if it no longer has the file open."""
    import psutil

    with suppress(psutil.Error):
        if _holds(process := psutil.Process(pid), path):
            return _life_of(process)
    return Life.DEAD


def may_be_running(program: str, folder: str, by: datetime, but_for: Collection[int]) -> bool:
    """Whether a process of `program` that had started by then is at work in that folder."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if (
                process.pid not in but_for
                and composed(process.cwd()) == composed(folder)
                and _is_program(process, program)
                and from_epoch(process.create_time()) <= by
            ):
                return True
    return False


def exists(pid: int) -> bool:
    import psutil

    return pid < 2**31 and psutil.pid_exists(pid)


def is_anothers(path: str | Path) -> bool:
    """Another account's processes may be hidden from us, so not finding one proves nothing."""
    try:
        return sys.platform != "win32" and os.geteuid() != os.stat(path).st_uid
    except OSError:
        return False


def _life_of(process: "Process") -> Life:
    import psutil

    lives = {psutil.STATUS_ZOMBIE: Life.DEAD, psutil.STATUS_STOPPED: Life.SUSPENDED}
    return lives.get(process.status(), Life.ALIVE)


def _is_program(process: "Process", program: str) -> bool:
    """An npm install shows as `node`, with the script as its argument."""
    told = process.as_dict(["name", "cmdline"])
    names = (told["name"] or "", *(told["cmdline"] or ())[:2])
    return any(program in os.path.basename(name) for name in names)


def _holds(process: "Process", path: Path) -> bool:
    wanted = os.path.realpath(path)
    return any(file.path == wanted for file in process.open_files())


@cache
def _first_boot_time() -> float:
    import psutil

    return psutil.boot_time()


@cache
def _is_foreign(domain: str) -> bool:
    system, _, rest = domain.partition(":")
    if system != "linux" or sys.platform != "linux":
        return "linux" in (system, sys.platform)
    machine, _, namespace = rest.partition(":")
    ours = read_optional("/etc/machine-id").strip()
    try:
        return namespace != os.readlink("/proc/self/ns/pid") or bool(ours and machine and machine != ours)
    except OSError:
        return True
