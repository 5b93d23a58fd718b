"""From when a wait or a stop is timed, and what excuses a silence."""

import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from reviewtop.journal import sleeps
from reviewtop.watch import monitor as monitor_module
from reviewtop.watch.monitor import Monitor
from tests.agents.looking import STOPPED, WAITING, WORKING, minute_of, seen
from tests.scenario import at, eventually

TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"
ENDED, AT_WORK = f"{STOPPED}: executor turn_ended", f"{WORKING}: executor working"
JUST_ENDED, ASLEEP = f"{WORKING}: executor turn_ended", f"{WORKING}: executor working wake_up"
ON_A_COMMAND, IN_A_DIALOG = f"{AT_WORK} background", "executor waiting_for_you dialog"


def two_subagents(claude):
    return claude.delegate(2, TASK), claude.delegate(2, TASK)


def one_asks_while_another_works(claude):
    asking, busy = two_subagents(claude)
    asking.ask_permission(3, "Write")
    busy.use(3.2, "Read").call(3.4, "Bash")


def fails_while_a_subagent_works(claude):
    slow, quick = two_subagents(claude)
    slow.call(3, "Bash")
    quick.finish(4).fail(4, "server_error").status("busy")


def subagent_ends_behind_a_dialog(claude):
    claude.delegate(2, TASK).reply(9)
    claude.open_dialog(9)


# The story, and how it looks at each minute.
STORIES = {
    "a wait is timed from its start": (one_asks_while_another_works, {3.45: f"{WORKING}: executor waiting_for_you permission", 3.5: f"{WAITING}: executor waiting_for_you permission"}),
    "a prompt that comes long after its call": (lambda c: c.call(2, "Bash").status("waiting", "sandbox request", 8), {8.4: f"{WORKING}: executor waiting_for_you permission", 8.5: f"{WAITING}: executor waiting_for_you permission"}),
    "a permission given after hours": (lambda c: c.ask_permission(2, "Bash").status("busy", minute=200), {205: AT_WORK, 260: "needs_you stopped: executor working"}),
    "an error while a subagent works": (fails_while_a_subagent_works, {10: AT_WORK}),
    "Esc after long thought": (lambda c: c.status("idle", minute=8), {9.9: JUST_ENDED, 10: ENDED}),
    "a slow stop hook": (lambda c: c.reply(2).system(8, "stop_hook_summary").status("idle"), {9.9: JUST_ENDED, 10: ENDED}),
    "a notice after the stop": (lambda c: c.end_turn(2).system(5, "away_summary"), {5: ENDED}),
    "a built-in command after the stop": (lambda c: c.end_turn(2).built_in(5, "cost"), {5: ENDED}),
    "a request recorded after its own failure": (lambda c: c.fail(3, "rate_limit").record(2, "api-request"), {5: f"{STOPPED}: executor limited"}),
    "a dialog soon after the stop": (lambda c: c.end_turn(2).open_dialog(3), {3.4: f"{WORKING}: {IN_A_DIALOG}", 3.5: f"{WAITING}: {IN_A_DIALOG}"}),
    "a dialog long after the stop": (lambda c: c.end_turn(2).open_dialog(9), {9: ENDED, 12: ENDED}),
    "a dialog that holds a subagent's result up": (subagent_ends_behind_a_dialog, {9.5: f"{WAITING}: {IN_A_DIALOG}"}),
    "a dialog beside a background command": (lambda c: c.start_in_background(2).end_turn(2, "shell").open_dialog(9), {9: f"{WORKING}: {IN_A_DIALOG}"}),
    "a background command": (lambda c: c.start_in_background(2).end_turn(2, "shell"), {11.9: ON_A_COMMAND, 12: ENDED}),
    "a wake-up": (lambda c: c.schedule_wake_up(2, 600).end_turn(2), {13.9: ASLEEP, 14: ENDED}),
    "a wake-up comes on a whole minute": (lambda c: c.schedule_wake_up(2.1, 600).end_turn(3), {14.9: ASLEEP, 15: ENDED}),
    "a wake-up past the quiet limit, of an hour at most": (lambda c: c.schedule_wake_up(2, 86_400).end_turn(2), {63.9: ASLEEP, 64: ENDED}),
    "a wake-up that was refused": (lambda c: c.call(2, "ScheduleWakeup", delaySeconds=600).result(2, is_error=True).end_turn(2), {4: ENDED}),
    "a wake-up that was called off": (lambda c: c.schedule_wake_up(2, 600).use(2, "ScheduleWakeup", stop=True).end_turn(2), {4: ENDED}),
    "a wake-up outlasts /clear": (lambda c: c.schedule_wake_up(2, 600).end_turn(2).clear(3, "second"), {13.9: f"{WORKING}: executor~ working wake_up"}),
    "Esc calls a wake-up off": (lambda c: c.schedule_wake_up(2, 600).interrupt(2).prompt(3, "Hello").end_turn(3), {5: ENDED}),
    "a wake-up that has come": (lambda c: c.schedule_wake_up(2, 60).end_turn(2).prompt(3, "Go on").end_turn(4), {6: ENDED}),
    "a job every ten minutes, which may be a tenth late": (lambda c: c.schedule_job(2, "*/10 * * * *").end_turn(2), {12.9: ASLEEP, 13: ENDED}),
    "a job that runs once": (lambda c: c.schedule_job(2, "30 11 * * *", recurring=False).end_turn(2), {151.9: ASLEEP, 152: ENDED}),
    "a daily job": (lambda c: c.schedule_job(2, "30 11 * * *").end_turn(2), {4: ENDED}),
    "a job that was deleted": (lambda c: c.schedule_job(2, "*/10 * * * *").use(2, "CronDelete", id="job1").end_turn(2), {4: ENDED}),
    "another job was deleted": (lambda c: c.schedule_job(2, "*/10 * * * *").schedule_job(2, "0 0 * * *", "job2").use(2, "CronDelete", id="job2").end_turn(2), {4: ASLEEP}),
    "a job that makes no sense": (lambda c: c.schedule_job(2, "soon").end_turn(2), {4: ENDED}),
}  # fmt: skip


@pytest.mark.parametrize(("story", "expected"), STORIES.values(), ids=STORIES)
def test_a_story_gives_its_verdicts_in_time(scenario, new_executor, watcher, story, expected):
    story(new_executor())
    assert {minute: seen(scenario, minute) for minute in expected} == expected
    assert {minute: watcher.look(minute) for minute in expected} == expected


@pytest.mark.parametrize(
    ("story", "headline"),
    [
        (one_asks_while_another_works, "Needs your permission to run Write: the executor has waited 7m"),
        (lambda c: c.ask_permission(3, "ExitPlanMode"), "Needs you to approve its plan: the executor has waited 7m"),
        (lambda c: c.schedule_wake_up(3, 600).end_turn(3), "Waiting to be woken at 09:13:00 on task 1.1 Parse the feed"),
        (lambda c: c.end_turn(3, "shell"), "Waiting on a background command for 7m on task 1.1 Parse the feed"),
    ],
)  # fmt: skip
def test_the_headline_says_what_is_waited_for(scenario, new_executor, story, headline):
    story(new_executor())
    assert scenario.status(10)["headline"] == headline


def test_a_job_is_known_from_the_middle_of_a_long_transcript(scenario, new_executor):
    claude = new_executor().call(1, "Read").result(1, "x" * 300_000).schedule_job(2, "*/10 * * * *")
    claude.call(2, "Read").result(2, "x" * 300_000).use(3, "Edit").end_turn(3)
    assert seen(scenario, 8) == ASLEEP


def test_a_headless_executor_that_stays_for_a_background_command_is_not_thinking(scenario, new_executor):
    new_executor(headless=True).start_in_background(2).end_turn(2, "busy")
    assert [seen(scenario, 11.9), seen(scenario, 12)] == [ON_A_COMMAND, ENDED]


@pytest.mark.parametrize(
    ("story", "kind", "expected"),
    [
        (lambda c, minute: c.call(minute, "Bash"), "interactive", ENDED),
        (lambda c, minute: c.schedule_wake_up(minute, 3600).end_turn(minute), "interactive", ENDED),
        (lambda c, minute: c.schedule_wake_up(minute, 3600).end_turn(minute), "bg", ASLEEP),
    ],
    ids=["in a tool", "a wake-up is lost", "but goes along to the background"],
)
def test_a_new_process_that_has_only_opened_the_session_calms_nothing(
    scenario, new_executor, spawn, story, kind, expected
):
    process, started = spawn(), time.time()
    minute = minute_of(started)
    claude = story(new_executor(minute=minute - 10), minute - 10).kill().resume(process)
    claude.says_of_itself(kind=kind, startedAt=started * 1000, statusUpdatedAt=started * 1000 + 900)
    assert seen(scenario, minute + 0.1) == expected


def suspend(claude):
    claude.process.send_signal(signal.SIGSTOP)
    eventually(lambda: psutil.Process(claude.process.pid).status() == psutil.STATUS_STOPPED)


def test_a_watcher_times_ctrl_z_from_when_it_saw_it(new_executor, watcher):
    claude = new_executor().call(2, "Bash")
    watcher.look(8)
    suspend(claude)
    looks = [watcher.glance(minute) for minute in (8, 8.4, 8.5)]
    assert looks == [
        f"{verdict}: executor waiting_for_you suspended" for verdict in (WORKING, WORKING, WAITING)
    ]


def test_ctrl_z_does_not_calm_a_run_that_had_stopped(new_executor, watcher):
    claude = new_executor().end_turn(2)
    watcher.look(8)
    suspend(claude)
    assert watcher.glance(8) == f"{WAITING}: executor waiting_for_you suspended"


@pytest.mark.parametrize(
    ("story", "on_waking", "an_hour_on"),
    [
        (lambda c: c.call(2, "Bash"), AT_WORK, "needs_you stopped: executor working"),
        (lambda c: c.end_turn(2, "shell"), ON_A_COMMAND, ENDED),
        (lambda c: c.schedule_wake_up(2, 600).end_turn(2), ASLEEP, ENDED),
        (lambda c: c.end_turn(2), ENDED, ENDED),
    ],
    ids=["in a tool", "a background command", "a wake-up", "it had stopped"],
)
def test_the_machines_sleep_is_nobodys_silence(scenario, new_executor, watcher, story, on_waking, an_hour_on):
    story(new_executor())
    sleeps.add(watcher.workspace.marks, at(5), at(500))
    assert [seen(scenario, 501), seen(scenario, 561)] == [on_waking, an_hour_on]


@pytest.mark.parametrize(
    ("monotonic_minutes", "expected"), [(0, "working"), (495, "needs_you")], ids=["asleep", "awake"]
)
def test_a_watcher_tells_sleep_by_the_monotonic_clock(
    scenario, new_executor, monkeypatch, monotonic_minutes, expected
):
    new_executor().call(2, "Bash")
    clocks = SimpleNamespace(time=lambda: scenario.clock().timestamp(), monotonic=lambda: 1000.0)
    monkeypatch.setattr(monitor_module, "time", clocks)
    scenario.minute = 5
    monitor = Monitor(scenario.workspace(), scenario.clock)
    monitor.look()
    scenario.minute, clocks.monotonic = 500, lambda: 1000.0 + 60 * monotonic_minutes
    (run,) = monitor.look().runs
    monitor.stop()
    assert (run.conclusion.attention, scenario.status(500)["attention"]) == (expected, expected)
