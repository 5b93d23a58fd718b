"""Measures of reading the agents' own records and processes."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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

_OTHERS = 500
_PROJECTS = 50  # that the others are spread over. The watched one is among them


def killed_executor(trial: Trial) -> list[Row]:
    on_screen, alerted = [], []
    for number in range(trial.amount(7, quick=2)):
        attempt = Trial(trial.folder / str(number), trial.quick)
        workloads.NAMED["one"](attempt.project)
        alert = attempt.folder / "alerted"
        with (
            _others(attempt.folder / "claude", attempt.project),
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
    name = f"A killed executor, among {_OTHERS} other sessions"
    return [Row(name, figure, "", "within 5 s", max(*on_screen, *alerted) <= 5)]


def many_transcripts(trial: Trial) -> list[Row]:
    workloads.NAMED["one"](trial.project)
    small, large = trial.folder / "small", trial.folder / "large"
    with (
        _others(small, trial.project),
        _others(large, trial.project),
        _executor(small, trial.project) as (_, short),
        _executor(large, trial.project) as (_, long),
    ):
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
            f"`status`, 5,000 old transcripts, a live one of 50 MB and {_OTHERS} other sessions",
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
    with subprocess.Popen(["sleep", "3600"]) as process:
        try:
            writer = _writer(root, project, process.pid, "executor")
            writer.command(datetime.now(UTC), "ralphharness:implement", "run-000")
            writer.call(datetime.now(UTC), "Bash", command="pytest -q")
            yield process, writer
        finally:
            process.kill()


@contextmanager
def _others(root: Path, project: Path) -> Iterator[None]:
    """Chats, each with a transcript and a pid file. Half are running, and the others were killed."""
    folders = [project, *(project.with_name(f"{project.name}-{number}") for number in range(1, _PROJECTS))]
    with ExitStack() as running:
        for number in range(_OTHERS):
            process = running.enter_context(subprocess.Popen(["sleep", "3600"]))
            running.callback(process.kill)
            writer = _writer(root, folders[number // 2 % _PROJECTS], process.pid, f"other-{number}")
            writer.prompt(datetime.now(UTC), "What does this do?")
            writer.call(datetime.now(UTC), "Read")
            if number % 2:
                process.kill()
                process.wait()
        yield


def _writer(root: Path, project: Path, pid: int, session: str) -> "ClaudeWriter":
    from reviewtop.demo.claude import ClaudeWriter  # only there once the environments are set up

    writer = ClaudeWriter(root, project, pid, session)
    writer.status("idle", procStart=Path(f"/proc/{pid}/stat").read_text().split()[21])
    return writer


def _grow(writer: "ClaudeWriter", size: int) -> None:
    output = workloads.RunText("output").words(2000)
    while writer.transcript.stat().st_size < size:
        writer.result(datetime.now(UTC), output)
        writer.call(datetime.now(UTC), "Bash", command="pytest -q")
