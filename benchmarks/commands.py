"""Measures of the command line. Each checks the answer, since a wrong one can be had very quickly."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import workloads
from environments import PYTHON, REVIEWTOP
from processes import Command, Finished, run_timed
from report import Row, mb, ms
from trial import NotMeasured, Trial
from workloads import Size, chain_project, spec_project

# How the reviewer's protocol finds the newest heartbeat.
_JQ_LINE = (
    """grep -v '^[[:space:]]*#' "$1" 2>/dev/null"""
    """ | jq -c 'select(.type=="control" and (.signal=="ALIVE" or .signal=="STILL"))' | tail -1"""
)


class Dimension(NamedTuple):
    name: str
    base: int
    generate: Callable[[Path, int], Path]
    counted: Callable[[list[dict[str, Any]]], int]  # from the runs that `status --json` lists


# The bases are large, so that start-up cannot hide growth that is worse than linear.
_DIMENSIONS = (
    Dimension(
        "signals",
        30_000,
        lambda project, count: spec_project(project, 1, Size(signals=count)),
        lambda runs: runs[0]["counts"]["signals"],
    ),
    Dimension(
        "chat messages",
        2 * workloads.MESSAGES_PER_MB,
        lambda project, count: spec_project(project, 1, Size(messages=count)),
        lambda runs: runs[0]["counts"]["messages"],
    ),
    Dimension(
        "tasks",
        1000,
        lambda project, count: spec_project(project, 1, Size(tasks=count, reviews=count * 3 // 5)),
        lambda runs: runs[0]["tasks"]["total"],
    ),
    Dimension("runs", 20, spec_project, len),
    Dimension("hops", 100, chain_project, lambda runs: len(runs[0]["hops"])),
)


def status_json(trial: Trial) -> list[Row]:
    if not shutil.which("jq"):
        raise NotMeasured("jq is not installed")
    workloads.NAMED["signals"](trial.project)
    signals = workloads.run_folder(trial.project, 0) / "signals.jsonl"
    ours, jq = in_turn(
        trial,
        trial.amount(9, quick=3),
        [REVIEWTOP, "status", "--json", trial.project],
        ["sh", "-c", _JQ_LINE, "sh", signals],
    )
    (run,) = json.loads(ours.output)["runs"]
    check("the signal count", run["counts"]["signals"], workloads.MANY_SIGNALS.signals)
    check("the newest heartbeat", run["heartbeat"]["reason"], workloads.LAST_REASON)
    check("jq's newest heartbeat", json.loads(jq.output or "{}").get("reason"), workloads.LAST_REASON)
    ratio = ours.seconds / jq.seconds
    figure, beside = f"{ms(ours.seconds)}: {ratio:.2f}x", f"the jq line {ms(jq.seconds)}"
    return [Row("`status --json`, 100,000 signals", figure, beside, "at most 0.5x", ratio <= 0.5)]


def status_line(trial: Trial) -> list[Row]:
    workloads.NAMED["one"](trial.project)
    command: Command = [REVIEWTOP, "status", "--line", trial.project]
    beside_finished = spec_project(trial.folder / "crowd", 201, live_one_in=201)
    ours, crowd, bare = in_turn(
        trial, trial.amount(31, quick=7), command, [*command[:-1], beside_finished], [PYTHON, "-c", "pass"]
    )
    check("the status line", ours.output.strip(), "1 working")
    check(
        "the status line among finished runs", crowd.output.strip(), "1 working, 200 done (4,600 unreviewed)"
    )
    trace = run_timed(command, trial.environment | {"PYTHONPROFILEIMPORTTIME": "1"}).errors
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}
    check("reviewtop's presence in the import trace", "reviewtop" in packages, True)
    ratio, textual = ours.seconds / bare.seconds, "textual" in packages
    figure, beside = f"{ms(ours.seconds)}: {ratio:.1f}x", f"bare Python {ms(bare.seconds)}"
    return [
        Row("`status --line`, one run", figure, beside, "at most 12x", ratio <= 12),
        Row(
            "The same, with 200 finished runs beside it",
            f"{ms(crowd.seconds)}: {crowd.seconds / ours.seconds:.2f}x the one",
            "",
            "at most 2x",
            crowd.seconds <= 2 * ours.seconds,
        ),
        Row("`status --line` imports Textual", "yes" if textual else "no", "", "never", not textual),
    ]


def why_in_a_crowd(trial: Trial) -> list[Row]:
    projects = [spec_project(trial.folder / name, runs) for name, runs in (("crowd", 2000), ("lone", 1))]
    commands: list[Command] = [[REVIEWTOP, "why", "--json", "--run", "run-000", p] for p in projects]
    crowd, lone = in_turn(trial, trial.amount(11, quick=3), *commands)
    for finished in (crowd, lone):
        check(
            "the newest heartbeat", json.loads(finished.output)["heartbeat"]["reason"], workloads.LAST_REASON
        )
    ratio = crowd.seconds / lone.seconds
    figure, beside = f"{ms(crowd.seconds)}: {ratio:.2f}x", f"a lone run {ms(lone.seconds)}"
    return [Row("`why --run` among 2,000 runs", figure, beside, "at most 2x", ratio <= 2)]


def scaling(trial: Trial) -> list[Row]:
    rows = []
    for name, base, generate, counted in _DIMENSIONS:
        counts = base, 10 * base
        projects = [generate(trial.folder / f"{count}-{name.split()[0]}", count) for count in counts]
        commands: list[Command] = [[REVIEWTOP, "status", "--json", project] for project in projects]
        small, large = in_turn(trial, trial.amount(3, quick=1), *commands)
        for count, finished in zip(counts, (small, large), strict=True):
            check(f"the number of {name}", counted(json.loads(finished.output)["runs"]), count)
        slower, larger = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
        rows.append(
            Row(
                f"Ten times the {name}: {10 * base:,}",
                f"{ms(large.seconds)}, {mb(large.peak_bytes)}: {slower:.1f}x and {larger:.1f}x",
                f"{base:,} {name}: {ms(small.seconds)}, {mb(small.peak_bytes)}",
                "at most 10x the time and memory",
                slower <= 10 and larger <= 10,
            )
        )
    return rows


def in_turn(trial: Trial, repeats: int, *commands: Command) -> list[Finished]:
    """Each command's medians. They alternate, so that other load on the machine falls on all alike."""
    rounds = [[run_timed(command, trial.environment) for command in commands] for _ in range(1 + repeats)]
    return [
        results[-1]._replace(
            seconds=median(result.seconds for result in results),
            peak_bytes=int(median(result.peak_bytes for result in results)),
        )
        for results in zip(*rounds[1:], strict=True)  # the first round only warms the page cache
    ]


def check(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise NotMeasured(f"{what} was {found!r}, not {expected!r}")
