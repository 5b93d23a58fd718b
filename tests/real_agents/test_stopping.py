"""Runs whose executor stops, exits or dies with tasks open."""

import time

from tests.real_agents.rig.model import Call, Refusal, bash
from tests.real_agents.rig.waiting import until


def test_a_rate_limit_with_no_reset_time_is_a_stop(scene):
    claude = scene.start_run()
    claude.is_refused(Refusal(429, "rate_limit_error"))
    scene.watch.alerts_next("agent_stopped", after=120)
    claude.is_told("Carry on")
    scene.finish(claude)


def test_why_knows_that_the_stop_hook_let_the_agent_stop(scene):
    claude = scene.start_run()
    claude.ends_turn()
    scene.watch.alerts_next("agent_stopped", after=120)
    assert scene.watch.why()["will_the_loop_continue"]["continues"] is False
    claude.is_told(scene.workflow.command)
    scene.finish(claude)


def test_a_headless_loop_has_a_minute_to_start_the_next_session(scene):
    def one_round():
        claude = scene.start_run(headless=True)
        scene.do_task(claude)
        claude.ends_turn()
        claude.exits()

    one_round()
    assert scene.watch.why()["attention"] == "working"
    one_round()
    scene.watch.alerts_next("agent_gone", after=60)
    scene.finish(scene.start_run(headless=True))


def test_a_headless_loop_that_keeps_failing_alerts_once(scene):
    claude = scene.start_run(headless=True)
    for arguments in (["--continue"], ["--continue"], []):
        claude.is_refused(Refusal(500, "api_error"))
        claude.exits()
        claude = scene.launch("-p", *arguments, scene.workflow.command)
        claude.thinks()
        assert scene.watch.why()["cause"] == "agent_gone"
    scene.watch.alerts_next("agent_gone")
    scene.finish(claude)


def test_closing_the_terminal_in_a_tool_alerts_at_once(scene):
    claude = scene.start_run()
    claude.replies(bash("sleep 100"))
    claude.terminal.shows("sleep 100")
    claude.terminal.close()
    scene.watch.alerts_next("agent_gone")
    assert scene.watch.why()["cause"] == "agent_gone"
    claude = scene.launch("--continue")
    claude.is_told("Carry on")
    scene.finish(claude)


def test_a_kill_in_a_worktree_that_lacks_the_state_file_alerts(scene):
    claude = scene.start_run()
    claude.runs(Call("EnterWorktree", {"name": "side"}))
    until(
        lambda: any("worktrees" in change["path"] for change in scene.watch.changes), "the copy to be listed"
    )
    claude.is_killed()
    scene.watch.alerts_next("agent_gone")
    assert scene.watch.why("--run", "shop/basket")["cause"] == "agent_gone"


def test_a_kill_alerts_at_once_and_an_unrelated_commit_revives_nothing(scene):
    claude = scene.start_run()
    scene.do_task(claude)
    claude.is_killed()
    scene.watch.alerts_next("agent_gone")
    time.sleep(45)  # a commit any sooner could pass for the last write of the agent's own tool
    scene.sandbox.commit("Note down lunch", {"lunch.txt": "Soup\n"})
    assert scene.watch.why()["cause"] == "agent_gone"
    claude = scene.launch()
    claude.becomes("idle")
    scene.watch.sees("needs_you")
    claude.is_told(scene.workflow.command)
    scene.finish(claude)
