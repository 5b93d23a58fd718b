"""Runs that go on, with a person's help or without."""

from tests.real_agents.rig.model import bash
from tests.real_agents.rig.sandbox import NEEDS_PERMISSION
from tests.real_agents.rig.workflows import TASKS


def test_a_clean_run_alerts_only_when_done(scene):
    claude = scene.start_run()
    for _ in TASKS:
        (subagent,) = scene.delegate(claude)
        scene.do_task(claude, by=subagent)
    scene.finish(claude)


def test_a_permission_prompt_alerts_once(scene):
    claude = scene.start_run()
    claude.replies(bash(NEEDS_PERMISSION))
    scene.watch.alerts_next("agent_waiting", after=30)
    claude.is_permitted()
    scene.watch.sees("working", executor="working")
    scene.finish(claude)


def test_a_subagent_that_waits_while_another_works_alerts_once(scene):
    claude = scene.start_run()
    asking, busy = scene.delegate(claude, tasks=2)
    asking.replies(bash(NEEDS_PERMISSION))
    with busy.working_on():
        scene.watch.alerts_next("agent_waiting", after=30)
    # For longer than another grace period, in case any of these calls restarts it.
    for _ in range(8):
        busy.runs(bash("sleep 5"))
    scene.watch.sees("needs_you", executor="waiting_for_you")
    claude.is_permitted()
    scene.do_task(claude, by=asking)
    claude.ends_turn()
    scene.do_task(claude, by=busy)
    scene.finish(claude)


def test_a_dialog_is_a_wait_only_once_it_holds_the_work_up(scene):
    claude = scene.start_run()
    (subagent,) = scene.delegate(claude)
    claude.terminal.enter("/model")
    claude.terminal.shows("esc to cancel")
    subagent.runs(bash("sleep 40"))
    scene.watch.sees("working", executor="working")
    subagent.replies("TASK_COMPLETE")
    scene.watch.alerts_next("agent_waiting", after=30)
    claude.terminal.press("Escape")
    scene.finish(claude)


def test_going_to_the_background_raises_no_alert_and_a_prompt_there_does(scene):
    behind = scene.start_run().goes_to_the_background()
    behind.replies(bash(NEEDS_PERMISSION))
    scene.watch.alerts_next("agent_waiting", after=30)


def test_clear_raises_no_alert_and_a_prompt_after_it_does(scene):
    claude = scene.start_run()
    scene.do_task(claude)
    claude.ends_turn()
    scene.watch.sees("working", executor="turn_ended")
    claude.is_cleared()
    assert scene.watch.why()["attention"] == "working"
    claude.is_told("Carry on")
    scene.watch.sees("working", executor="working")
    claude.replies(bash(NEEDS_PERMISSION))
    scene.watch.alerts_next("agent_waiting", after=30)
    claude.is_permitted()
    scene.finish(claude)
