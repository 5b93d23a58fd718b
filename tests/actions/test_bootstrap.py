import json
import os

import pytest

from tests.scenario import at, git

STATE = ".ralph-state.json"


def bootstrap(scenario, *options):
    return scenario.cli("bootstrap", 30, "--json", *options).json


def on_a_branch(scenario):
    scenario.commit(0, "Start")
    git(scenario.root, "checkout", "-b", "feature")
    scenario.commit(1, "Add a", {"a.py": "1\n2\n"})
    scenario.commit(2, "Add b", {"b.py": "1\n"})


def test_the_briefing_has_the_model_then_blockers_learnings_commits_and_diff_stat(scenario):
    scenario.check(0, "1.1")
    scenario.write(".progress.md", "## Learnings\n- feeds lie\n## Blockers\n- no database\n")
    scenario.signal(0, task="1.2")
    on_a_branch(scenario)
    result = bootstrap(scenario)
    assert (result["git"]["commits"], result["git"]["files_changed"]) == (2, 2)
    parts = [
        "HOLD on 1.2",
        "1/3",
        "1.2 Store the items",
        "execution",
        "feature, 2 commits since main",
    ]
    parts += ["Defer cycle 1", "no database", "feeds lie", "Add b", "2 files, +3 -0"]
    positions = [result["briefing"].index(part) for part in parts]
    assert positions == sorted(positions)
    assert "chat" not in result["briefing"].lower()


@pytest.mark.parametrize(
    ("signal", "consequence"), [("PENDING", "Defer cycle 1"), ("DEADLOCK", "a person must decide")]
)
def test_a_blocking_signal_in_chat_is_reported_with_its_consequence(scenario, signal, consequence):
    scenario.say(1, signal)
    assert consequence in bootstrap(scenario)["briefing"]


def test_the_one_write_keeps_every_other_key_and_the_index(scenario):
    state = {
        "phase": "execution",
        "notes": "añadir",
        "chat": {"reviewer": {"lastReadLine": 9, "x": 1}, "executor": {"lastReadLine": 4}},
    }
    scenario.write(STATE, json.dumps(state))
    (scenario.folder / STATE).chmod(0o640)
    on_a_branch(scenario)
    (scenario.root / "a.py").touch()
    before, index = scenario.contents(), (scenario.root / ".git/index").read_bytes()
    assert bootstrap(scenario)["cursor_reset"] is True
    state["chat"]["reviewer"]["lastReadLine"] = 0
    assert json.loads(scenario.read(STATE)) == state
    assert scenario.contents() | {STATE: b""} == before | {STATE: b""}
    assert (scenario.folder / STATE).stat().st_mode & 0o777 == 0o640
    assert (scenario.root / ".git/index").read_bytes() == index
    assert [d["kind"] for d in scenario.cli("history", 31, "--json").json["decisions"]] == ["bootstrap"]


@pytest.mark.parametrize("contents", [None, b"{oops", b'{"chat": 3}', b'{"a": "\xff"}'])
def test_a_missing_or_unusable_state_file_is_left_alone(scenario, contents):
    (scenario.folder / STATE).unlink()
    if contents:
        scenario.write(STATE, contents)
    before = scenario.contents()
    assert (bootstrap(scenario)["cursor_reset"], scenario.contents()) == (False, before)


def test_a_dry_run_writes_nothing(scenario):
    before = scenario.contents()
    assert (bootstrap(scenario, "--dry-run")["cursor_reset"], scenario.contents()) == (False, before)


def test_it_retries_if_the_state_changes_meanwhile(scenario, monkeypatch):
    fsync, interruptions = os.fsync, [lambda: scenario.state(taskIteration=2)]

    def interrupted(descriptor):
        while interruptions:
            interruptions.pop()()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", interrupted)
    bootstrap(scenario)
    state = json.loads(scenario.read(STATE))
    assert (state["taskIteration"], state["chat"]["reviewer"]["lastReadLine"]) == (2, 0)
    assert not list(scenario.folder.glob("*.tmp"))


def test_outside_git_it_says_so_and_finishes(scenario):
    result = bootstrap(scenario)
    assert (result["git"], result["cursor_reset"]) == (None, True)
    assert "git unavailable" in result["mental_model"]
    assert "0 files" not in result["briefing"]


def test_base_overrides_the_branch_point(scenario):
    on_a_branch(scenario)
    assert bootstrap(scenario, "--base", "HEAD~1")["git"]["commits"] == 1
    assert scenario.cli("bootstrap", 1, "--base=--output=x").status == 2


def test_a_cold_reviewer_is_told_what_is_urgent_first_and_what_was_left_out(scenario):
    scenario.check(1, "1.1")
    scenario.fail(2, task="1.3")
    scenario.signal(3, task="1.3", reason="wait for the schema")
    scenario.write(
        "requirements.md", "# Feed\n\n## Goal\n\nServe every feed as one list.\n\n## Stories\nOther.\n"
    )
    for number in range(300):
        scenario.say(4, "OVER", text=f"message {number}")
        scenario.spec.learn(at(4), f"lesson {number}")
    briefing = bootstrap(scenario)["briefing"]
    parts = [
        "wait for the schema",
        "1.3 FAIL",
        "Fix hint: Mend it.",
        "Done when: its tests pass",
        "Verify: `pytest -q`",
    ]
    parts += [
        "not reviewed: 1 task\n1.1",
        "Serve every feed as one list.",
        "message 299",
        "295 more left out: see chat.md",
    ]
    positions = [briefing.index(part) for part in [*parts, "294 more left out: see .progress.md"]]
    assert positions == sorted(positions)
    assert len(briefing.splitlines()) < 72
