"""What proves that an executor is dead, and what does not."""

import os
import signal
import sys
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from reviewtop.agents import processes
from tests.agents.looking import GONE, WAITING, WORKING, minute_of, seen
from tests.scenario import eventually

AT_WORK, EXITED = f"{WORKING}: executor working", f"{GONE}: executor gone exited"
BETWEEN_ROUNDS, FAILED = f"{WORKING}: executor gone exited", f"{GONE}: executor gone error"


def test_without_a_pid_file_or_an_exit_it_is_unknown_for_a_minute(scenario, new_executor):
    new_executor().call(2, "Bash").pid_file.unlink()
    assert [seen(scenario, 2.9), seen(scenario, 3)] == [AT_WORK, EXITED]
    assert scenario.status(2.9)["agents"][0]["alive"] is None


def test_a_watcher_knows_the_process_of_a_pid_file_that_was_swept(new_executor, watcher):
    claude = new_executor().call(2, "Bash")
    watcher.look(2)
    claude.pid_file.unlink()
    assert [watcher.glance(9), watcher.look(9)] == [AT_WORK, AT_WORK]
    claude.kill()
    assert watcher.glance(9) == EXITED


def test_records_that_arrive_without_a_pid_file_show_that_none_is_kept(new_executor, watcher):
    claude = new_executor()
    claude.pid_file.unlink()
    watcher.look(1)
    claude.call(1.5, "Bash").pid_file.unlink()
    assert [watcher.look(9), watcher.look(62)] == [AT_WORK, "needs_you stopped: executor working"]


def test_a_claude_in_its_folder_with_no_pid_file_may_be_the_executor(scenario, new_executor, spawn, tmp_path):
    (script := tmp_path / "claude").write_text("echo\nread -r _\n")
    process = spawn("sh", script, cwd=scenario.root, stdin=PIPE, stdout=PIPE)
    with process.stdout as ready:
        ready.readline()
    minute = minute_of(psutil.Process(process.pid).create_time() + 5)
    new_executor(minute=minute).pid_file.unlink()
    assert seen(scenario, minute + 5) == AT_WORK
    process.kill()
    process.wait()
    assert seen(scenario, minute + 5) == EXITED


def test_closing_the_terminal_in_a_tool_is_an_exit_at_once(scenario, new_executor):
    new_executor().call(2, "Bash").exit(3)
    assert seen(scenario, 3) == EXITED


def test_the_pid_file_of_an_earlier_kill_does_not_make_a_later_exit_a_death(scenario, new_executor, spawn):
    new_executor(headless=True).kill().resume(spawn()).prompt(3, "Go on").end_turn(4).exit()
    assert seen(scenario, 4.5) == BETWEEN_ROUNDS


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (lambda c: c.end_turn(2).exit(), {2.9: BETWEEN_ROUNDS, 3: EXITED}),
        (lambda c: c.fail(2, "server_error").exit(), {2: FAILED}),
        (lambda c: c.fail(2, "rate_limit").exit(), {2: FAILED}),
        (lambda c: c.call(2, "Bash").kill(), {2: f"{GONE}: executor gone"}),
    ],
    ids=["a clean exit", "an error", "a limit", "a kill"],
)
def test_only_a_clean_exit_gives_a_headless_executor_its_minute(scenario, new_executor, story, expected):
    story(new_executor(headless=True))
    assert {minute: seen(scenario, minute) for minute in expected} == expected


def test_the_next_round_of_a_headless_loop_takes_over(scenario, new_executor):
    new_executor(headless=True).end_turn(2).exit()
    new_executor("second", minute=2.5, headless=True)
    assert seen(scenario, 10) == AT_WORK


@pytest.mark.parametrize(
    ("rounds", "ticked_at", "cause"),
    [
        ((70, 72, 74, 76), None, "no_progress"),
        ((76,), None, "recent_activity"),  # it has only just been resumed
        ((70, 72, 74, 76), 73, "recent_activity"),
        ((2, 4, 6, 8), None, "recent_activity"),  # the session at work has been at it since
    ],
)
def test_a_headless_loop_that_gets_nowhere_is_a_risk(scenario, new_executor, rounds, ticked_at, cause):
    for minute in rounds:
        new_executor(f"at-{minute}", minute=minute, headless=True).end_turn(minute + 1).exit()
    if ticked_at:
        scenario.check(ticked_at, "1.1")
    new_executor("last", minute=78, headless=True)
    assert scenario.status(79)["cause"] == cause


@pytest.mark.parametrize("continues", [False, True], ids=["a new session", "--continue"])
def test_a_loop_that_restarts_a_failing_executor_is_working_only_once_it_gets_a_reply(
    scenario, new_executor, spawn, continues
):
    first = new_executor(headless=True).fail(2, "server_error").exit()
    again = first.resume(spawn()) if continues else new_executor("second", minute=3, headless=True)
    assert seen(scenario, 3) == FAILED
    again.record(3, "assistant", message={"model": "<synthetic>", "stop_reason": "stop_sequence"})
    again.prompt(3, "Go on")
    assert seen(scenario, 3) == FAILED
    again.call(4, "Bash")
    assert seen(scenario, 4) == AT_WORK


@pytest.mark.parametrize(
    ("subject", "files", "expected"),
    [
        ("Note down lunch", {"lunch.txt": "Soup"}, GONE),
        ("feat(feed): parse the feed, task 1.1", {"feed.py": "pass"}, WORKING),
    ],
    ids=["somebody's", "the run's own"],
)
def test_only_the_runs_own_commit_overrules_a_death(scenario, new_executor, subject, files, expected):
    scenario.commit(0, "Plan the feed")
    new_executor().call(2, "Bash").kill()
    scenario.commit(5, subject, files)
    assert seen(scenario, 6) == f"{expected}: executor gone"


@pytest.fixture
def step_the_clock(monkeypatch):
    """psutil then gives later times for the boot and for every start."""
    booted, created = psutil.boot_time(), psutil.Process.create_time

    def step(seconds):
        monkeypatch.setattr(psutil, "boot_time", lambda: booted + seconds)
        monkeypatch.setattr(psutil.Process, "create_time", lambda process: created(process) + seconds)

    processes._first_boot_time()
    return step


@pytest.mark.parametrize("seconds", [9, 3600, -3600])
def test_a_stepped_clock_is_no_death(new_executor, watcher, step_the_clock, seconds):
    new_executor().call(2, "Bash")
    watcher.look(3)
    step_the_clock(seconds)
    assert watcher.glance(4) == AT_WORK


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a start in ticks")
@pytest.mark.parametrize(
    ("later", "sent", "becomes", "expected"),
    [
        (0, signal.SIGCONT, psutil.STATUS_SLEEPING, AT_WORK),
        (100, signal.SIGCONT, psutil.STATUS_SLEEPING, f"{GONE}: executor gone"),
        (0, signal.SIGSTOP, psutil.STATUS_STOPPED, f"{WAITING}: executor waiting_for_you suspended"),
        (0, signal.SIGKILL, psutil.STATUS_ZOMBIE, f"{GONE}: executor gone"),
    ],
    ids=["the same process", "a reused pid", "suspended", "a zombie"],
)
def test_the_tick_of_its_start_names_the_process_whatever_the_clock_says(
    scenario, new_executor, later, sent, becomes, expected
):
    claude = new_executor()
    ticks = int(Path(f"/proc/{claude.process.pid}/stat").read_text().split()[21])
    claude.says_of_itself(procStart=str(ticks - later), startedAt=1000).process.send_signal(sent)
    eventually(lambda: psutil.Process(claude.process.pid).status() == becomes)
    assert seen(scenario, 5) == expected


def test_another_accounts_process_may_only_be_hidden(scenario, new_executor, monkeypatch):
    new_executor().kill()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert seen(scenario, 5) == AT_WORK
