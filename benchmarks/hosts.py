"""Measures of watching other machines, over a real sshd on loopback."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import workloads
from environments import REVIEWTOP
from processes import cpu_seconds, footprint, settle
from programs import Dashboard, Heartbeat
from report import MB, Row, latency, mb, ms, p95
from sshd import SSH, SSHD, Login, Sshd, running_sshd
from terminal import Terminal
from trial import NotMeasured, Trial

_HOSTS, _RUNS = 20, 100
_IDLE_HOST = 0.025  # of a core
_NOISE = 1.1  # two medians of the same start differ by this much


def change_there(trial: Trial) -> list[Row]:
    workloads.NAMED["twenty"](trial.project)
    signals, times = workloads.run_folder(trial.project, 0) / "signals.jsonl", []
    with _sshd(trial) as sshd, _watching(trial, sshd, hosts=1) as dashboard:
        dashboard.seconds_to_first_frame()
        for _ in range(trial.amount(100, quick=20)):
            time.sleep(trial.random.uniform(0.05, 0.25))
            times.append(Heartbeat(trial, dashboard, signals).seconds_to_screen())
    return [
        Row("A change on a host, to the screen here", latency(times), "", "at most 500 ms", p95(times) <= 0.5)
    ]


def dead_hosts(trial: Trial) -> list[Row]:
    """One refuses the connection, and one takes it and says nothing."""
    workloads.NAMED["twenty"](trial.project)
    samples: dict[tuple[str, ...], list[float]] = {(): [], ("down:code", "hung:code"): []}
    with _sshd(trial) as sshd, socket.create_server(("127.0.0.1", 0), backlog=100) as mute:
        sshd.route("hung", None, f"Port {mute.getsockname()[1]}")
        with Dashboard(trial, "down:code") as dashboard:
            dashboard.wait(dashboard.expect("Connection refused"))
            settle(dashboard.pid, quiet_seconds=2)
        for _ in range(1 + trial.amount(15, quick=5)):
            for paths in trial.random.sample(list(samples), len(samples)):
                with Dashboard(trial, *paths) as dashboard:
                    samples[paths].append(dashboard.seconds_to_first_frame())
    alone, beside = (median(times[1:]) for times in samples.values())
    figure, target = f"{ms(beside)}: {beside / alone:.2f}x", f"no later (within {_NOISE}x)"
    return [
        Row(
            "First frame, with two dead hosts",
            figure,
            f"with none {ms(alone)}",
            target,
            beside <= _NOISE * alone,
        )
    ]


def many_hosts(trial: Trial) -> list[Row]:
    workloads.spec_project(trial.project, _RUNS)
    seconds = trial.amount(90, quick=30)
    with _sshd(trial) as sshd, _watching(trial, sshd, _HOSTS) as dashboard:
        live = _HOSTS * _RUNS // workloads.LIVE_ONE_IN
        whole = dashboard.expect(f"{live} working  {_HOSTS * _RUNS - live} done  ")
        whole.over.wait(
            _HOSTS * 15
        )  # they share this machine's cores, and each reads its runs for the first time
        dashboard.wait(whole)
        _settle_hosts(trial)
        settle(dashboard.pid, quiet_seconds=3)
        lost, started, before = dashboard.expect("unknown"), time.monotonic(), cpu_seconds(dashboard.pid)
        time.sleep(seconds)
        share = (cpu_seconds(dashboard.pid) - before) / (time.monotonic() - started)
        memory = footprint(dashboard.pid).resident_bytes
        if lost.at is not None:
            raise NotMeasured("a host was lost meanwhile")
        # A dead program would be the lightest of all.
        Heartbeat(
            trial, dashboard, workloads.run_folder(trial.project, 0) / "signals.jsonl"
        ).seconds_to_screen()
    return [
        Row(
            f"Idle here, {_HOSTS} hosts of {_RUNS} runs: CPU over {seconds} s; memory",
            f"{share:.2%} of a core; {mb(memory)}",
            "",
            "at most 2%; 100 MB",
            share <= 0.02 and memory <= 100 * MB,
        )
    ]


def _settle_hosts(trial: Trial) -> None:
    """They go on to audit and journal their runs, and each result is news here."""
    pids = [int(file.read_text().split()[-1]) for file in trial.folder.glob("*/pids")]
    for _ in range(100):
        before = sum(map(cpu_seconds, pids))
        time.sleep(5)
        if sum(map(cpu_seconds, pids)) - before < 5 * _IDLE_HOST * len(pids):
            return
    raise NotMeasured("the hosts never came to rest")


@contextmanager
def _sshd(trial: Trial) -> Iterator[Sshd]:
    if not (SSHD and SSH):
        raise NotMeasured("there is no sshd: install OpenSSH's server")
    with running_sshd(trial.folder / "ssh") as sshd:
        trial.environment["PATH"] = f"{sshd.bin}{os.pathsep}{trial.environment['PATH']}"
        yield sshd


def _watching(trial: Trial, sshd: Sshd, hosts: int) -> Terminal:
    """Each host has a home and a journal of its own, and they read the same project."""
    names = [f"h{number:02}" for number in range(hosts)]
    for name in names:
        sshd.route(name, Login(trial.folder / name, [REVIEWTOP]))
    paths = [f"{name}:{trial.project}" for name in names]
    return Terminal([REVIEWTOP, *paths], trial.environment, workloads.LAST_REASON)
