"""Measures of reading the agents' own records and processes."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import workloads
from commands import check, in_turn
from environments import REVIEWTOP
from processes import Command, settle
from programs import Dashboard
from report import MB, Row, mb, ms
from trial import NotMeasured, Trial

if TYPE_CHECKING:
    from reviewtop.demo.claude import ClaudeWriter


def killed_executor(trial: Trial) -> list[Row]:
    on_screen, alerted = [], []
    for number in range(trial.amount(7, quick=2)):
        attempt = Trial(trial.folder / str(number), trial.quick)
        workloads.NAMED["one"](attempt.project)
        alert = attempt.folder / "alerted"
        with (
            _executor(attempt.folder / "claude", attempt.project) as (process, _),
            Dashboard(attempt, "--on-change", f"touch {shlex.quote(str(alert))}") as dashboard,
        ):
            dashboard.seconds_to_first_frame()
            settle(dashboard.pid)
            time.sleep(trial.random.random())  # so that it dies at any phase of the tick
            shown, killed, killed_at = dashboard.expect("process has died"), time.perf_counter(), time.time()
            process.kill()
            on_screen.append(dashboard.wait(shown) - killed)
            settle(dashboard.pid)
            if not alert.exists():
                raise NotMeasured("the executor's death was shown, but the alert command did not run")
            alerted.append(alert.stat().st_mtime - killed_at)
    figure = f"screen {ms(max(on_screen))}, alert {ms(max(alerted))} (slowest of {len(alerted)})"
    return [Row("A killed executor", figure, "", "within 5 s", max(*on_screen, *alerted) <= 5)]


def many_transcripts(trial: Trial) -> list[Row]:
    workloads.NAMED["one"](trial.project)
    small, large = trial.folder / "small", trial.folder / "large"
    with _executor(small, trial.project) as (_, short), _executor(large, trial.project) as (_, long):
        _grow(short, 1 * MB)
        _grow(long, 50 * MB)
        last_week, opening = time.time() - 7 * 86_400, short.transcript.read_bytes().partition(b"\n")[0]
        for number in range(5000):
            old = long.transcript.with_stem(f"old-{number}")
            old.write_bytes(opening + b"\n")
            os.utime(old, (last_week, last_week))
        commands: list[Command] = [
            ["env", f"CLAUDE_CONFIG_DIR={root}", REVIEWTOP, "status", "--json", trial.project]
            for root in (trial.folder / "none", small, large)
        ]
        none, few, many = in_turn(trial, trial.amount(15, quick=5), *commands)
    for finished in (few, many):
        check("the executor's tool", json.loads(finished.output)["runs"][0]["agents"][0]["tool"], "Bash")
    slower, larger = many.seconds / none.seconds, many.peak_bytes / few.peak_bytes
    return [
        Row(
            "`status`, 5,000 old transcripts and a live one of 50 MB",
            f"{ms(many.seconds)}: {slower:.2f}x",
            f"with none {ms(none.seconds)}",
            "at most 1.5x",
            slower <= 1.5,
        ),
        Row(
            "Its peak memory",
            f"{mb(many.peak_bytes)}: {larger:.2f}x",
            f"with one of 1 MB {mb(few.peak_bytes)}",
            "flat",
            larger <= 1.05,
        ),
    ]


@contextmanager
def _executor(root: Path, project: Path) -> Iterator[tuple[subprocess.Popen[bytes], "ClaudeWriter"]]:
    from reviewtop.demo.claude import ClaudeWriter  # only there once the environments are set up

    with subprocess.Popen(["sleep", "3600"]) as process:
        try:
            writer = ClaudeWriter(root, project, process.pid)
            writer.command(datetime.now(UTC), "ralphharness:implement", "run-000")
            writer.call(datetime.now(UTC), "Bash", command="pytest -q")
            yield process, writer
        finally:
            process.kill()


def _grow(writer: "ClaudeWriter", size: int) -> None:
    output = workloads.RunText("output").words(2000)
    while writer.transcript.stat().st_size < size:
        writer.result(datetime.now(UTC), output)
        writer.call(datetime.now(UTC), "Bash", command="pytest -q")
