"""What the commands suggest must work as it is printed, and agree with the rest."""

import re
import shlex

import pytest

from tests.scenario import Scenario, at, cli, configure, git


def suggested(text):
    return [shlex.split(command) for command in re.findall(r"`reviewtop ([^`]+)`", text)]


@pytest.mark.parametrize("here", ["shop", "other", ".", "shop/specs"])
@pytest.mark.parametrize("pointer", ["feed", "search"])
def test_a_suggested_command_reaches_its_run_from_anywhere(scenario, tmp_path, monkeypatch, here, pointer):
    bystanders = Scenario(tmp_path / "other"), Scenario(scenario.root, "search")
    (scenario.root / "specs/.current-spec").write_text(pointer)
    for run in (scenario, *bystanders):
        run.signal(1, "DEADLOCK", reason=f"in {run.root.name}/{run.folder.name}")
    scenario.signal(1, "HOLD", task="1.2")
    monkeypatch.chdir(tmp_path / here)
    now = "--now", at(2).isoformat()
    advice = scenario.status(2)["next_step"]
    why, release = suggested(advice)
    assert "press" not in advice
    assert "in shop/feed" in cli(*why, *now).out
    assert cli(*release, *now, "--yes").status == 0
    assert [blocker["task"] for blocker in scenario.status(2)["blockers"]] == ["1.2"]
    assert all(run.status(2)["blockers"] for run in bystanders)


def test_the_fixes_of_findings_run_as_printed(scenario):
    scenario.fail(1)
    scenario.check(2, "1.1", "1.2")
    scenario.say(3, "DEADLOCK", task="1.3")
    commands = suggested(scenario.cli("doctor", 4).out)
    assert {command[0] for command in commands} == {"release", "hold", "say", "reopen"}
    for command in commands:
        assert cli(*command, "--now", at(4).isoformat(), "--dry-run").status == 0


def test_a_mistyped_run_or_task_gets_the_nearest(scenario):
    for number in range(25):
        Scenario(scenario.root, f"chore-{number}")
    assert "choose from feed." in cli("why", scenario.root, "--run", "fead").err
    assert "choose from feed." in cli("why", scenario.root, "--run", "ee").err
    assert "try 1.2" in scenario.cli("why", 1, "--task", "1,2").err
    assert "write --task 1.2" in cli("why", "1.2").err


@pytest.mark.parametrize(
    ("line", "said"),
    [('harness = "ralph"', "one of ralphharness, smart-ralph"), ('paths = "~/code"', '["~/code/shop"]')],
)
def test_a_bad_setting_says_what_it_takes(scenario, line, said):
    configure(line)
    assert said in scenario.cli("status", 1).err


def test_a_note_that_no_release_lifts_is_not_my_move(scenario):
    scenario.say(1, "INTENT-FAIL", task="all")
    scenario.write(".progress.md", "## Blockers\n\n- The full suite is too slow to run here\n", 2)
    assert [blocker["source"] for blocker in scenario.status(3)["blockers"]] == ["progress"]
    assert scenario.cli("why", 3, "--task", "all", "--json").json["task"]["move"] == "executor"


def test_a_message_above_the_objection_is_no_reply_whatever_its_time(scenario):
    scenario.say(90, "OVER", writer="Spec-Executor")
    scenario.fail(5)
    scenario.say(5, "INTENT-FAIL")
    assert "Executor replied?" not in scenario.cli("why", 100).out
    scenario.say(91, "OVER", writer="Spec-Executor")
    assert "Executor replied?" in scenario.cli("why", 100).out


def test_a_gate_that_was_only_asked_is_not_told_as_fact(scenario):
    scenario.fail(1)
    scenario.cli("gate", 9)
    assert "It would find: No fresh heartbeat: round 2" in scenario.cli("history", 10).out
    assert "round 2" not in scenario.cli("why", 10, "--task", "1.1").out


def test_a_run_that_goes_on_past_a_blocker_is_not_reported_as_stopped(scenario):
    scenario.commit(0)
    scenario.signal(1, "DEADLOCK")
    scenario.commit(1)
    scenario.check(10, "1.1")
    scenario.commit(10)
    stops = [scenario.cli("report", minute, "--json").json["runs"][0]["standstills"] for minute in (15, 60)]
    assert [[stop["cause"] for stop in found] for found in stops] == [[], ["held"]]


def test_a_command_with_no_task_option_does_not_suggest_one():
    assert cli("gate", "1.2").err == "reviewtop: 1.2 does not exist.\n"


def test_the_protocols_branch_line_counts_even_no_commits(scenario):
    scenario.commit(0)
    git(scenario.root, "checkout", "-b", "feature")
    model = scenario.cli("bootstrap", 1, "--dry-run", "--json").json["mental_model"]
    assert "- Branch: feature, 0 commits since main" in model
