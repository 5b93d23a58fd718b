"""A watcher's links: alerts, outages, the dashboard, and what is left when it ends."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager

import psutil
import pytest

from reviewtop.cli.context import Context
from reviewtop.demo.claude import ClaudeWriter
from reviewtop.hosts import host
from reviewtop.model.times import MINUTE, iso, system_clock
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.session import Session
from tests.dashboard.test_terminal import running
from tests.scenario import PATIENCE_SECONDS, PROGRAM, Scenario, at, cli, eventually
from tests.stage import drives, screen_text, sees, until


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def cut(login):
    login.profile.write_text("echo 'No route to host' >&2; exit 255")
    os.kill(login.pids()[-1], signal.SIGKILL)


class Watcher:
    def __init__(self, process):
        self.process, self.lines = process, []

    def hears(self, **expected):
        while not expected.items() <= (line := json.loads(self.process.stdout.readline())).items():
            self.lines.append(line)
        self.lines.append(line)
        return line

    @property
    def alerts(self):
        return [(line["name"], line["cause"]) for line in self.lines if line["alert"]]


@contextmanager
def watcher(*arguments):
    with subprocess.Popen([*PROGRAM, "watch", "--json", *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield Watcher(process)
        finally:
            process.terminate()


def test_an_outage_alerts_once_and_its_end_alerts_for_what_happened_meanwhile(site, scenario, tmp_path):
    build, events = site.host("build"), tmp_path / "events"
    held = Scenario(build.home / "code/blog", "held")
    held.signal(1)
    scenario.drop_state()
    with watcher(scenario.root, "build:code", "--on-change", f"cat >> {events}") as watch:
        watch.hears(name="held", host="build", project=str(held.root), alert=True)
        cut(build)
        watch.hears(name="held", attention="unknown", cause="host_unreachable")
        build.run.signal(2)
        Scenario(tmp_path / "brief", "brief").finish(1)
        (tmp_path / "brief").rename(build.home / "code/brief")
        scenario.signal(2)
        watch.hears(host=None, attention="needs_you")
        build.profile.write_text("")
        watch.hears(name="build", cause="host_reachable")
        watch.hears(name="brief", attention="done")
        cut(build)
        watch.hears(name="build", cause="host_unreachable")
        eventually(lambda: events.read_text().count("\n") == len(watch.alerts))
    outage, hold = ("build", "host_unreachable"), ("feed", "open_signal")
    assert watch.alerts == [
        ("held", "open_signal"),
        outage,
        hold,
        hold,
        ("brief", "all_tasks_checked"),
        outage,
    ]


def test_a_second_watcher_repeats_no_alert_and_nothing_stays_there_after_a_quit_or_a_kill(site):
    build = site.host("build")
    build.run.signal(1)
    for ending, alerts in ((signal.SIGKILL, True), (signal.SIGTERM, False)):
        with watcher("build:code", "down:code") as watch:
            first, second = watch.hears(), watch.hears()
            assert {(line["name"], line["alert"]) for line in (first, second)} == {
                ("feed", alerts),
                ("down", alerts),
            }
            carriers = [child.pid for child in psutil.Process(watch.process.pid).children(recursive=True)]
            assert is_running(build.pids()[-1])
            watch.process.send_signal(ending)
            eventually(lambda carriers=carriers: not any(map(is_running, (*build.pids(), *carriers))))


def test_the_far_end_goes_when_a_link_falls_silent_without_closing():
    script = (
        "import sys; from reviewtop.hosts import caller; from reviewtop.cli.main import main; "
        "caller._SILENCE_SECONDS = 0.5; sys.exit(main(['--serve']))"
    )
    with subprocess.Popen(
        [PROGRAM[0], "-c", script], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        process.stdin.write(b'{"type": "List", "host": "a", "paths": ["."], "manner": {}}\n')
        process.stdin.flush()
        assert process.wait(PATIENCE_SECONDS) == 0


@drives
async def test_the_dashboard_lists_acknowledges_and_loses_a_host(site, monkeypatch):
    monkeypatch.setattr(host, "_SOONEST_RETRY_SECONDS", 0.1)
    build = site.host("build")
    build.run.signal(1)
    app = Reviewtop(Session(Context(("build:code",)).workspace, system_clock))
    async with app.run_test(size=(120, 36), notifications=True) as pilot:
        await sees(pilot, "Enter opens this run on build")
        assert all(
            words in screen_text(app) for words in ("1 NEEDS YOU", "build:shop/feed", "press Enter, then s")
        )
        await pilot.press("a")
        await sees(pilot, "1 acknowledged")
        await until(pilot, lambda: cli("status", "build:code", "--line").out == "1 acknowledged\n")
        await pilot.press("s")
        await sees(pilot, "This run is on build.")
        await pilot.press("a")
        await sees(pilot, "1 NEEDS YOU")
        (build.home / "pids").write_text(f"{build.pids()[0]}\n")
        cut(build)
        await sees(pilot, "Unreachable: No route to host")
        await sees(pilot, "2 unknown")
        await pilot.press("a")
        await sees(pilot, "2 acknowledged")
        build.profile.write_text("")
        await sees(pilot, "1 NEEDS YOU")
        cut(build)
        await sees(pilot, "2 unknown")


def test_my_keys_and_my_zone_hold_there(site):
    site.head += '[keys]\nsignal = "S"\n'
    build = site.host("build", by_command=True)
    build.profile.write_text("export TZ=UTC+5")
    (build.home / "config/config.toml").write_text('dormant_days = 10000\n[keys]\nsignal = "X"\n')
    build.run.signal(7)
    with running("build:code", "--read-only", "--now", iso(at(20)), TZ="JST-9") as terminal:
        terminal.read_until(b"Enter, then S")
        os.write(terminal.master, b"\r")
        terminal.read_until(b"ON build")
        terminal.read_until(b"18:07")
        os.write(terminal.master, b"S")
        terminal.read_until(b"Read-only: this key writes")


@pytest.mark.parametrize("beats", [False, True])
def test_a_host_sends_heartbeats_only_if_asked_from_here(site, spawn, beats):
    build = site.host("build", by_command=True)
    began = (system_clock() - at(0)) // MINUTE - 5  # `watch` has only the real clock
    build.run.state(began)
    build.run.fail(began + 1)
    claude = ClaudeWriter(build.home / "claude", build.run.root, spawn().pid, "executor")
    claude.command(at(began), "ralphharness:implement", "feed")
    claude.call(at(began + 1), "Bash", command="pytest")
    log = build.run.folder / "signals.jsonl"
    with watcher("build:code", *["--beat"] * beats) as watch:
        watch.hears(name="feed", host="build")
        if beats:
            eventually(lambda: log.exists() and '"via":"reviewtop"' in log.read_text().replace(" ", ""))
    eventually(lambda: not any(map(is_running, build.pids())))
    assert (log.exists() and "ALIVE" in log.read_text()) == beats


@pytest.mark.parametrize("ending", ["q", "cut", "kill"])
def test_enter_opens_the_run_there_as_read_only_as_here_and_comes_back(site, ending):
    build = site.host("build", by_command=ending != "q")
    build.run.signal(1)
    Scenario(build.home / "code/blog", "another", {"1.1": "Write the post"})
    with running("build:code", "--read-only", "--run", "another") as terminal:
        terminal.read_until(b"opens this run on build")
        os.write(terminal.master, b"\r")
        terminal.read_until(b"Write the post")
        terminal.read_until(b"ON build  READ-ONLY")
        os.write(terminal.master, b"s")
        terminal.read_until(b"Read-only: this key writes")
        there = [build.pids()[-1], *(child.pid for child in psutil.Process(build.pids()[-1]).children())]
        terminal.output = b""
        if ending == "kill":
            terminal.process.kill()
        else:
            os.write(terminal.master, b"q") if ending == "q" else os.kill(there[0], signal.SIGKILL)
            terminal.read_until(b"opens this run on build" if ending == "q" else b"the link was lost")
        eventually(lambda: not any(map(is_running, there)))
