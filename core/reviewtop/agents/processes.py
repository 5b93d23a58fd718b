"""Whether an agent's process is still the one that its records name."""

import os
import sys
from datetime import datetime, timedelta
from enum import Enum, auto
from functools import cache
from pathlib import Path

from reviewtop.io.files import read_optional
from reviewtop.model.times import from_epoch

_START_SLACK = timedelta(seconds=5)


class Life(Enum):
    ALIVE = auto()
    SUSPENDED = auto()
    DEAD = auto()
    UNKNOWN = auto()

    @property
    def alive(self) -> bool | None:
        return None if self is Life.UNKNOWN else self is not Life.DEAD


def check(pid: int, started_at: datetime | None, start_ticks: str = "", domain: str = "") -> Life:
    """A pid that was reused is dead. One from another container or host is unknown."""
    import psutil  # slow to import, and most projects have no agent running

    if domain and _is_foreign(domain):
        return Life.UNKNOWN
    try:
        process = psutil.Process(pid)
        created, status = process.create_time(), process.status()
    except psutil.NoSuchProcess:
        return Life.DEAD
    except (psutil.Error, OSError, OverflowError):
        return Life.UNKNOWN
    if sys.platform == "linux" and start_ticks.isdecimal():
        ticks = (created - psutil.boot_time()) * os.sysconf("SC_CLK_TCK")
        same = abs(ticks - int(start_ticks)) <= 2  # exact, whatever the clock has done since
    elif started_at:
        same = from_epoch(created) <= started_at + _START_SLACK
    else:
        return Life.UNKNOWN
    if not same or status == psutil.STATUS_ZOMBIE:
        return Life.DEAD
    return Life.SUSPENDED if status == psutil.STATUS_STOPPED else Life.ALIVE


def find_holder(path: Path, program: str) -> tuple[Life, int | None]:
    """Which process of `program` has the file open."""
    import psutil

    wanted, life = os.path.realpath(path), Life.DEAD
    for process in psutil.process_iter(["name", "cmdline"]):
        if process.pid == os.getpid():
            continue
        names = (process.info["name"] or "", *(process.info["cmdline"] or ())[:2])
        is_program = any(program in os.path.basename(name) for name in names)
        try:
            if any(file.path == wanted for file in process.open_files()):
                if is_program:
                    return Life.ALIVE, process.pid
                life = Life.UNKNOWN  # a wrapper, or only somebody reading it
        except psutil.NoSuchProcess:
            continue
        except psutil.Error:
            life = Life.UNKNOWN if is_program else life
    return life, None


def still_holds(pid: int, path: Path) -> bool:
    import psutil

    try:
        return any(file.path == os.path.realpath(path) for file in psutil.Process(pid).open_files())
    except psutil.Error:
        return False


def is_anothers(path: Path) -> bool:
    """Another account's processes may be hidden from us, so not finding one proves nothing."""
    try:
        return sys.platform != "win32" and os.geteuid() != path.stat().st_uid
    except OSError:
        return False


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
