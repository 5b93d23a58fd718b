"""The verdict on the common run, which has no heartbeats and no reviewer."""

import json
import os

import pytest

from reviewtop.model.times import iso
from tests.scenario import Scenario, at, cli, git

DAY = 24 * 60
MANY = {f"1.{n}": f"Step {n}" for n in range(1, 13)}


def verdict(scenario, minute):
    found = scenario.run(minute).verdict
    return f"{found.attention} {found.cause}"


def ticking(tmp_path, gap, count=7):
    scenario = Scenario(tmp_path, tasks=MANY)
    scenario.commit(0)
    for number in range(1, count + 1):
        scenario.check(number * gap, f"1.{number}")
        scenario.commit(number * gap)
    return scenario


@pytest.mark.parametrize(
    ("minute", "expected"),
    [
        (29.9, "working recent_activity"),
        (30, "at_risk overdue"),
        (60, "needs_you stopped"),
        (13 * DAY, "needs_you stopped"),
        (14 * DAY, "idle dormant"),
    ],
)
def test_silence_is_judged_against_the_quiet_limit(scenario, minute, expected):
    assert verdict(scenario, minute) == expected
    assert scenario.cli("status", minute, "--check").status == expected.startswith("needs_you")


@pytest.mark.parametrize(("gap", "count", "limit"), [(2, 7, 20), (9, 7, 27), (45, 7, 60), (2, 4, 30)])
def test_the_quiet_limit_comes_from_the_runs_own_pace(tmp_path, gap, count, limit):
    scenario = ticking(tmp_path, gap, count)
    assert scenario.status(gap * count)["activity"]["quiet_limit_seconds"] == limit * 60
    assert f"limit {limit}m".replace("60m", "1h00m") in scenario.cli("why", gap * count + limit).out


def test_only_the_live_run_can_stop(scenario):
    other = Scenario(scenario.root, "other")
    assert (verdict(scenario, 90), verdict(other, 90)) == ("idle quiet", "needs_you stopped")
    (scenario.root / "specs/.current-spec").unlink()
    scenario.check(5, "1.1")
    assert (verdict(scenario, 90), verdict(other, 90)) == ("needs_you stopped", "idle quiet")


def name_a_file(scenario, name):
    scenario.write("tasks.md", f"- [ ] 1.1 Parse\n  - **Files**: `{name}`\n")
    path = scenario.root / name
    path.write_text("edited")
    os.utime(path, (at(95).timestamp(),) * 2)


@pytest.mark.parametrize(
    ("sign", "is_life"),
    [
        (lambda s: s.commit(95), True),
        (lambda s: s.write(".progress-task-2.md", "reading", 95), True),
        (lambda s: s.say(95, "OVER", "Spec-Executor"), True),
        (lambda s: name_a_file(s, "feed.py"), True),
        (lambda s: name_a_file(s, "../outside.py"), False),
        (lambda s: s.say(95, "OVER"), False),
        (lambda s: s.review(95, "PASS"), False),
        (lambda s: s.say(95, "OVER", "Human"), False),
        (lambda s: s.cli("say", 95, "--reason", "hello", "--yes", "--harness", "smart-ralph"), False),
        (lambda s: s.cli("bootstrap", 95), False),
    ],
)
def test_only_the_executors_own_work_keeps_it_alive(scenario, sign, is_life):
    sign(scenario)
    assert (scenario.run(100).verdict.cause != "stopped") is is_life


def test_a_checkout_is_not_activity(scenario, tmp_path):
    scenario.commit(0)
    git(tmp_path, "clone", scenario.root, "clone")
    (run,) = cli("status", tmp_path / "clone", "--json").json["runs"]
    assert (run["active_at"], run["dormant"]) == (iso(at(0)), True)


def test_an_old_heartbeat_does_not_silence_a_run_that_commits(scenario):
    scenario.beat(0)
    scenario.commit(420)
    assert verdict(scenario, 421) == "working recent_activity"
    assert scenario.cli("gate", 421, "--json").json["heartbeat"]["state"] == "stale"


@pytest.mark.parametrize("flags", [{"awaitingApproval": True}, {"phase": "tasks"}, {"taskIteration": 9}])
def test_state_that_a_tick_has_outrun_does_not_decide(scenario, flags):
    scenario.state(0, **flags)
    scenario.write("tasks.md", scenario.read("tasks.md").replace("[ ]", "[x]", 1), 20)
    assert (verdict(scenario, 21), "state_outdated" in scenario.codes(21)) == (
        "working recent_activity",
        True,
    )
    assert "Nothing to do" not in scenario.run(21).verdict.next_step


def test_a_dormant_run_keeps_what_it_waited_for(scenario):
    scenario.state(0, phase="design", awaitingApproval=True)
    assert verdict(scenario, DAY) == "needs_you state_approval"
    assert (
        scenario.run(365 * DAY).verdict.headline == "Dormant for 365d: The design phase awaits your approval"
    )


def test_done_only_when_the_evidence_agrees(scenario):
    scenario.check(10)
    assert [verdict(scenario, minute) for minute in (11, 45)] == [
        "working finishing",
        "done all_tasks_checked",
    ]
    scenario.state(10, totalTasks=48)
    assert verdict(scenario, 45) == "unknown counts_disagree"


def test_a_spec_deficiency_waits_for_a_persons_answer(scenario):
    scenario.say(1, "SPEC-DEFICIENCY", "Spec-Executor")
    assert verdict(scenario, 2) == "needs_you spec_deficiency"
    scenario.cli("say", 3, "--reason", "use the link", "--yes")
    assert verdict(scenario, 4) == "working recent_activity"


def test_a_reviewer_that_went_silent_or_was_ignored(tmp_path):
    scenario = ticking(tmp_path, 9)
    scenario.review(10, "PASS")
    assert [verdict(scenario, minute) for minute in (63, 64)] == [
        "working recent_activity",
        "at_risk reviewer_silent",
    ]
    scenario.review(55, task="1.2", severity="critical")
    assert (verdict(scenario, 64), scenario.run(64).verdict.task) == ("at_risk review_ignored", "1.2")


def test_the_current_task_follows_the_latest_tick_and_the_rest_are_skipped(scenario):
    scenario.commit(0)
    scenario.check(5, "1.2")
    tasks = scenario.status(6)["tasks"]
    assert (tasks["current"]["id"], tasks["skipped"]) == ("1.3", ["1.1"])


@pytest.mark.parametrize(
    ("text", "done", "total", "current"),
    [
        ("1. [x] Plan\n2) [ ] Build\n", 1, 2, "Build"),
        ("### Task 1.1: Plan ✅\n- [x] read\n### Task 1.2: Build\n\n## Checks\n- [x] sound\n", 1, 2, "Build"),
        ("- [x] **1.1** Plan\n- [ ] **1.2: Build**\n", 1, 2, "Build"),
        ("- [x] 1.1 Plan\n```sh\nmake\n- [ ] 1.2 Build\n", 1, 2, "Build"),
        ("- [ ] loose end\n- [x] 1.1 Plan\n- [ ] 1.2 Build\n", 1, 3, "Build"),
    ],
)
def test_task_layouts(scenario, text, done, total, current):
    scenario.write("tasks.md", text)
    tasks = scenario.status(1)["tasks"]
    assert (tasks["done"], tasks["total"], tasks["current"]["title"]) == (done, total, current)


@pytest.mark.parametrize(
    ("fields", "text", "code"),
    [
        ({}, "| id | what |\n|---|---|\n| 1 | Plan |\n", "tasks_not_recognised"),
        ({}, "- [x] 1.1 Plan\n    - [ ] 1.1.1 More\n- [ ] 1.2 Build\n", "open_subtasks"),
        ({"repairIteration": 1, "failedStory": "US-2"}, None, "story_in_repair"),
        ({"ciSnapshot": {"lint": {"result": "fail"}}}, None, "ci_failing"),
        ({"fixTaskMap": {"1.1": {"attempts": 3}}}, None, "limit_reached"),
    ],
)
def test_findings_in_the_tasks_and_the_state(scenario, fields, text, code):
    assert code not in scenario.codes(1)
    scenario.state(**fields)
    scenario.write("tasks.md", text or scenario.read("tasks.md"))
    assert code in scenario.codes(1)


def test_the_stage_is_inferred_from_the_files(scenario):
    scenario.drop_state()
    assert scenario.status(1)["stage"] == "tasks"
    (scenario.folder / "tasks.md").unlink()
    for name in ("research", "requirements", "design"):
        scenario.write(f"{name}.md", "text")
        assert scenario.status(1)["stage"] == name


@pytest.mark.parametrize(
    "line", ["- **Signal:** 🛑 `DEADLOCK`", "**Task**: 1.1 | **Signal**: [DEADLOCK]", "__Signal__: deadlock"]
)
def test_a_decorated_chat_signal_is_still_one(scenario, line):
    scenario.write("chat.md", f"### [{iso(at(0))}] Reviewer → All\n{line}\n")
    assert verdict(scenario, 1) == "needs_you chat_deadlock"


def test_an_epic_groups_its_specs_and_is_done_when_they_are(scenario):
    later = Scenario(scenario.root, "later")
    epic = scenario.root / "specs/_epics/news"
    epic.mkdir(parents=True)
    (epic / ".epic-state.json").write_text(
        json.dumps({"specs": [{"name": "feed"}, {"name": "later", "dependencies": ["feed"]}]})
    )
    (epic / "tasks.md").write_text("- [ ] 1.1 Split it\n")

    def runs():
        return {
            run["name"]: run
            for run in cli("status", scenario.root, "--json", "--now", iso(at(2))).json["runs"]
        }

    assert (runs()["later"]["epic"], runs()["later"]["waits_for"]) == ("news", ["feed"])
    scenario.finish(1)
    assert (runs()["later"]["waits_for"], runs()["news"]["waits_for"]) == ([], ["later"])
    later.finish(1)
    assert {run["attention"] for run in runs().values()} == {"done"}


@pytest.mark.parametrize("stray", ["specs/feed/notes.md", ".current-spec"])
def test_what_an_agent_left_inside_a_spec_does_not_hide_it(scenario, stray):
    (scenario.folder / stray).parent.mkdir(parents=True, exist_ok=True)
    (scenario.folder / stray).write_text("feed")
    assert scenario.status(1)["tasks"]["total"] == 3


def test_a_commit_that_only_tidies_its_files_away_does_not_wake_a_run(scenario):
    Scenario(scenario.root, "other")
    scenario.commit(0)
    scenario.drop_state()
    scenario.commit(30 * DAY)
    assert verdict(scenario, 30 * DAY + 1) == "idle dormant"


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("lead", [3, 14])
def test_a_clock_that_is_a_few_minutes_ahead_leaves_a_live_run_working(scenario, lead, committed):
    for path in scenario.folder.iterdir():
        os.utime(path, (at(100 + lead).timestamp(),) * 2)
    scenario.check(100 + lead, "1.1")
    if committed:
        scenario.commit(100 + lead)
    assert (verdict(scenario, 100), "clock_ahead" in scenario.codes(100)) == (
        "working recent_activity",
        False,
    )
    assert verdict(scenario, 160 + lead) == "needs_you stopped"


def test_a_clock_that_is_hours_ahead_keeps_no_run_alive_and_is_named(scenario):
    scenario.check(220, "1.1")
    assert (verdict(scenario, 100), "clock_ahead" in scenario.codes(100)) == ("unknown clock_ahead", True)
    assert "2h00m ahead (tasks.md changed)" in scenario.run(100).verdict.headline
    assert "clock_ahead" not in scenario.codes(220)
