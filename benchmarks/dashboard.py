"""Measures of the dashboard: how soon it paints, and what it costs while nothing happens."""

import itertools
import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import workloads
from processes import cpu_seconds, footprint, settle
from programs import Dashboard, Heartbeat, minimal_app, toolong
from report import MB, Row, latency, mb, ms, p95
from terminal import Terminal
from trial import NotMeasured, Trial

# Each pattern can be painted only once its key has been handled: the focused panel has the heavy border.
# The heartbeat panel is in view throughout, so no key hides an append.
_KEY_CYCLE = (
    ("focus", "3", "┏━ 3 Heartbeat"),
    ("zoom", "z", "┏━ 3 Heartbeat[^┓\n]{80,}┓"),
    ("zoom", "z", "4 Convergence"),
    ("focus", "2", "┏━ 2 Spec"),
)


def first_frame(trial: Trial) -> list[Row]:
    return _start_up(trial, runs=20, target=0.8)


def first_frame_of_fleet(trial: Trial) -> list[Row]:
    return _start_up(trial, runs=200, target=1)


def _start_up(trial: Trial, runs: int, target: float) -> list[Row]:
    workloads.add_archive(workloads.spec_project(trial.project, runs))
    signals = workloads.run_folder(trial.project, 0) / "signals.jsonl"
    with Dashboard(trial) as dashboard:
        dashboard.seconds_to_whole_list(runs)
        settle(dashboard.pid, quiet_seconds=2)
    programs: dict[str, Callable[[], Terminal]] = {
        "reviewtop": lambda: Dashboard(trial),
        "minimal": lambda: minimal_app(trial),
        "toolong": lambda: toolong(trial, signals),
    }
    samples: dict[str, list[float]] = {name: [] for name in programs}
    whole_lists = []
    for _ in range(1 + trial.amount(11, quick=3)):
        for name in trial.random.sample(list(programs), len(programs)):
            with programs[name]() as terminal:
                samples[name].append(terminal.seconds_to_first_frame())
                if isinstance(terminal, Dashboard):
                    whole_lists.append(terminal.seconds_to_whole_list(runs))
    # The first round only warms the page cache.
    ours, floor, rival = (median(times[1:]) for times in samples.values())
    whole = median(whole_lists[1:])
    return [
        Row(
            f"First useful frame, {runs} real-sized runs seen before",
            f"{ms(ours)}: {ours / floor:.2f}x the minimal app, {ours / rival:.2f}x toolong",
            f"minimal app {ms(floor)}; toolong {ms(rival)}",
            f"at most {target}x toolong",
            ours <= target * rival,
        ),
        Row(f"Until all {runs} are judged", f"{ms(whole)}: {whole / rival:.2f}x toolong", ""),
    ]


def append(trial: Trial) -> list[Row]:
    workloads.NAMED["twenty"](trial.project)
    ours, theirs = [], []
    with _both_following(trial) as (dashboard, rival, copy):
        for _ in range(trial.amount(100, quick=20)):
            _pause(trial)
            ours.append(Heartbeat(trial, dashboard, dashboard.selected_signals()).seconds_to_screen())
            _pause(trial)
            theirs.append(Heartbeat(trial, rival, copy).seconds_to_screen())
    target, passed = "ahead of toolong", p95(ours) < p95(theirs)
    return [Row("Append to screen", latency(ours), f"toolong {latency(theirs)}", target, passed)]


def append_heavy(trial: Trial) -> list[Row]:
    workloads.NAMED["heavy"](trial.project)
    ours, theirs = [], []
    answers: dict[str, list[float]] = {"focus": [], "zoom": []}
    keys = itertools.cycle(_KEY_CYCLE)
    with _both_following(trial) as (dashboard, rival, copy):
        for _ in range(trial.amount(60, quick=10)):
            _pause(trial)
            heartbeat = Heartbeat(trial, dashboard, dashboard.selected_signals())
            # Keys go on past the paint, since work on an append may too.
            pressed = 0
            while heartbeat.pending or pressed < 3:
                time.sleep(trial.random.uniform(0.02, 0.12))
                kind, key, pattern = next(keys)
                answers[kind].append(dashboard.seconds_to_answer(key, pattern))
                pressed += 1
            ours.append(heartbeat.seconds_to_screen())
            theirs.append(Heartbeat(trial, rival, copy).seconds_to_screen())
        memory, their_memory = (footprint(terminal.pid).resident_bytes for terminal in (dashboard, rival))
    measure = "Append to screen, 100,000 signals and a 5 MB chat"
    return [
        Row(
            measure,
            latency(ours),
            f"toolong {latency(theirs)}",
            "at most 2x toolong",
            p95(ours) <= 2 * p95(theirs),
        ),
        *(
            Row(f"Keys meanwhile: {kind}", latency(times), "", "at most 100 ms", p95(times) <= 0.1)
            for kind, times in answers.items()
        ),
        Row(
            "Memory at the end of that",
            mb(memory),
            f"toolong {mb(their_memory)}",
            "at most 250 MB",
            memory <= 250 * MB,
        ),
    ]


def idle(trial: Trial) -> list[Row]:
    workloads.add_archive(workloads.NAMED["fleet"](trial.project))
    git_starts = _count_git_starts(trial)
    seconds = trial.amount(30, quick=10)
    with Dashboard(trial) as dashboard, minimal_app(trial, "--tick") as floor:
        both = dashboard, floor
        for terminal in both:
            terminal.seconds_to_first_frame()
        dashboard.seconds_to_whole_list(200)
        settle(dashboard.pid, quiet_seconds=3)
        if not (git_at_first := git_starts()):
            raise NotMeasured("no git start was counted even during start-up, so the count cannot be trusted")
        started, cpu_before = time.monotonic(), [cpu_seconds(terminal.pid) for terminal in both]
        time.sleep(seconds)
        ours, theirs = (
            (cpu_seconds(terminal.pid) - before) / (time.monotonic() - started)
            for terminal, before in zip(both, cpu_before, strict=True)
        )
        our_memory, their_memory = (footprint(terminal.pid).resident_bytes for terminal in both)
        gits = git_starts() - git_at_first
        # A dead program would be the lightest of all.
        Heartbeat(trial, dashboard, dashboard.selected_signals()).seconds_to_screen()
        floor.wait(floor.expect("minimal app"))
    return [
        Row(
            f"Idle, 200 runs: CPU over {seconds} s",
            f"{ours:.2%} of a core",
            f"minimal app at 1 Hz {theirs:.2%}",
        ),
        Row(
            "Idle: resident memory",
            mb(our_memory),
            f"minimal app {mb(their_memory)}",
            "at most 70 MB",
            our_memory <= 70 * MB,
        ),
        Row("Idle: git processes", f"{gits} (after {git_at_first} at start-up)", "", "none", gits == 0),
    ]


def idle_among_dormant(trial: Trial) -> list[Row]:
    few, many = (Trial(trial.folder / name, trial.quick) for name in ("few", "many"))
    for each in (few, many):
        workloads.spec_project(each.project, 5, live_one_in=1)
    workloads.add_dormant_runs(many.project, range(5, 2000))
    seconds = trial.amount(100, quick=25)
    with Dashboard(many) as crowded, Dashboard(few) as alone:
        both = crowded, alone
        for terminal in both:
            terminal.seconds_to_first_frame()
        for _ in range(4):  # it has 2,000 runs to journal
            settle(crowded.pid, quiet_seconds=3)
        started, before = time.monotonic(), [cpu_seconds(terminal.pid) for terminal in both]
        time.sleep(seconds)
        ours, theirs = (
            (cpu_seconds(terminal.pid) - cpu) / (time.monotonic() - started)
            for terminal, cpu in zip(both, before, strict=True)
        )
        woken, written = crowded.expect("1 NEEDS YOU"), time.perf_counter()
        hold = workloads.signal_line(time.time(), "1.1", "wake up", "HOLD")
        workloads.append(workloads.run_folder(many.project, 1999) / "signals.jsonl", hold)
        seen_after = crowded.wait(woken) - written
    figure, beside = f"{ours:.2%} of a core: {ours / theirs:.2f}x", f"those 5 alone {theirs:.2%}"
    return [
        Row("Idle CPU, 2,000 runs of which 5 are live", figure, beside, "at most 1.5x", ours <= 1.5 * theirs),
        Row("The same, in itself", f"{ours:.2%} of a core", "", "at most 1%", ours <= 0.01),
        Row("One of the dormant runs wakes", ms(seen_after), "", "seen within 30 s", seen_after <= 30),
    ]


@contextmanager
def _both_following(trial: Trial) -> Iterator[tuple[Dashboard, Terminal, Path]]:
    """toolong follows a copy of the selected run's signals, so that an append wakes only one of the two."""
    with Dashboard(trial) as dashboard:
        dashboard.seconds_to_first_frame()
        settle(dashboard.pid)
        copy = Path(shutil.copy(dashboard.selected_signals(), trial.folder))
        with toolong(trial, copy) as rival:
            rival.seconds_to_first_frame()
            settle(rival.pid)
            yield dashboard, rival, copy


def _pause(trial: Trial) -> None:
    """Of random length, so that appends fall at every phase of a program's polling and ticking."""
    time.sleep(trial.random.uniform(0.05, 0.25))


def _count_git_starts(trial: Trial) -> Callable[[], int]:
    log, wrapper = trial.folder / "git-starts.log", trial.folder / "bin/git"
    log.touch()
    wrapper.parent.mkdir()
    real_git = shlex.quote(shutil.which("git") or "false")
    wrapper.write_text(f'#!/bin/sh\necho started >> {shlex.quote(str(log))}\nexec {real_git} "$@"\n')
    wrapper.chmod(0o755)
    trial.environment["PATH"] = f"{wrapper.parent}{os.pathsep}{trial.environment['PATH']}"
    return lambda: len(log.read_text().splitlines())
