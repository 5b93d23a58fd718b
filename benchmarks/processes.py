"""What a process costs: a command from start to end, or a running one as /proc shows it."""

import os
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from environments import HERE, PYTHON
from trial import NotMeasured

Command = Sequence[str | Path]

_COMMAND_TIMEOUT_SECONDS = 120
_SETTLE_TIMEOUT_SECONDS = 45
_SETTLED_SHARE_OF_A_CORE = 0.1


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str
    errors: str


class Footprint(NamedTuple):
    resident_bytes: int
    threads: int
    descriptors: int
    children: int


def run_timed(command: Command, environment: dict[str, str]) -> Finished:
    shown = " ".join(map(str, command))
    with subprocess.Popen(
        [PYTHON, "-I", "-S", HERE / "stopwatch.py", *command],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=_COMMAND_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise NotMeasured(f"{shown} took more than {_COMMAND_TIMEOUT_SECONDS} s") from None
        finally:
            signal_group(process.pid, signal.SIGKILL)
    if process.returncode:
        raise NotMeasured(f"{shown} exited with {process.returncode}\n{errors}")
    errors, _, figures = errors.rstrip().rpartition("\n")
    seconds, peak_bytes = figures.split()
    return Finished(float(seconds), int(peak_bytes), output, errors)


def signal_group(leader: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, number)


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, and of the children that it has waited for."""
    return sum(map(int, _stat(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def footprint(pid: int) -> Footprint:
    stat = _stat(pid)
    return Footprint(
        resident_bytes=int(stat[21]) * os.sysconf("SC_PAGE_SIZE"),
        threads=int(stat[17]),
        descriptors=len(os.listdir(f"/proc/{pid}/fd")),
        children=sum(_parent(int(name)) == pid for name in os.listdir("/proc") if name.isdigit()),
    )


def settle(pid: int, quiet_seconds: float = 1.0) -> None:
    """Wait for background work to end. A process that stays busy is then measured as it is."""
    deadline = time.monotonic() + _SETTLE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        before = cpu_seconds(pid)
        time.sleep(quiet_seconds)
        if cpu_seconds(pid) - before < _SETTLED_SHARE_OF_A_CORE * quiet_seconds:
            return


def _parent(pid: int) -> int | None:
    try:
        return int(_stat(pid)[1])
    except OSError:
        return None  # it ended since the listing


def _stat(pid: int) -> list[bytes]:
    """The fields that follow the name, which may itself hold spaces."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
