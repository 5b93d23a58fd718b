"""Figures, and the Markdown that presents them."""

import math
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from environments import BENCH, TOOLONG_HOME, version
from terminal import COLUMNS, ROWS

MB = 1_000_000


class Row(NamedTuple):
    measure: str
    figure: str
    beside: str
    target: str = ""
    passed: bool | None = None  # None where there is no target


def p95(samples: Sequence[float]) -> float:
    """By nearest rank, so always a time that was really seen."""
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def mb(size: float) -> str:
    return f"{size / MB:,.1f} MB"


def latency(samples: Sequence[float]) -> str:
    return f"p95 {ms(p95(samples))} (median {ms(median(samples))}, n={len(samples)})"


def table(rows: list[Row]) -> str:
    results = {True: "PASS", False: "**MISS**", None: ""}
    lines = [("Measure", "reviewtop", "Beside it", "Target", "Result"), ("---",) * 5]
    lines += [(row.measure, row.figure, row.beside, row.target, results[row.passed]) for row in rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def setting(quick: bool) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    packages = [
        f"{name} {version(BENCH, name)}" for name in ("reviewtop", "textual", "watchfiles", "msgspec")
    ]
    toolong = f"toolong {version(TOOLONG_HOME, 'toolong')} (on textual {version(TOOLONG_HOME, 'textual')})"
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory / 2**30:.0f} GiB, Linux {platform.release()}; load {os.getloadavg()[0]:.1f} at the start.\n"
        f"Python {platform.python_version()}, {', '.join(packages)}, {toolong}, "
        f"{_program('git')}, {_program('jq')}; a {COLUMNS}x{ROWS} pty."
        + ("\nA quick run: too few repeats to quote." if quick else "")
    )


def _program(name: str) -> str:
    if not shutil.which(name):
        return f"no {name}"
    return subprocess.check_output([name, "--version"], text=True).strip().replace(" version", "")
