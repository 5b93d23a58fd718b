import json
import shutil
import subprocess

import pytest

from tests.scenario import STARTER_CHAT

HOLD = {"signal": "HOLD", "task": "task-1.1", "status": "active", "timestamp": "2026-03-02T09:00:00Z"}
LOGS = {
    "open": ([HOLD], ["HOLD 1.1"], 1),
    "one per task and signal": ([HOLD, HOLD | {"task": "T1.1"}], ["HOLD 1.1"], 2),
    "a list of tasks": ([HOLD | {"task": "1.1,1.2"}], ["HOLD 1.1", "HOLD 1.2"], 1),
    "by position": ([{"signal": "URGENT", "taskIndex": 1, "status": "active"}], ["URGENT 1.2"], 1),
    "resolved": ([HOLD, HOLD | {"task": "1.1", "status": "resolved"}], [], 1),
    "superseded": ([HOLD, HOLD | {"status": "superseded"}], [], 1),
    "another task resolved": ([HOLD, HOLD | {"task": "1.2", "status": "resolved"}], ["HOLD 1.1"], 1),
    "raised again": ([HOLD, HOLD | {"status": "resolved"}, HOLD], ["HOLD 1.1"], 2),
    "RESOLVED": ([HOLD, HOLD | {"signal": "PENDING"}, {"signal": "RESOLVED", "task": "T1.1,T1.2"}], [], 2),
    "by reference": (
        [HOLD, HOLD | {"task": "1.2", "timestamp": "x"}, {"type": "HOLD_RESOLVED", "prior_signal_ts": "x"}],
        ["HOLD 1.1"],
        2,
    ),
    "by name": ([HOLD, HOLD | {"signal": "URGENT"}, {"type": "HOLD_RESOLVED"}], ["URGENT 1.1"], 2),
    "off-format status": ([HOLD | {"status": "escalation"}], ["HOLD 1.1"], 0),
    "lower case": ([HOLD | {"signal": "hold"}], ["HOLD 1.1"], 0),
    "name in type": ([{"type": "DEADLOCK", "status": "active"}], ["DEADLOCK None"], 0),
    "not blocking": ([HOLD | {"signal": "INTENT-FAIL"}], [], 0),
    "behind a bad line": ([HOLD | {"task": "1.2"}, "oops", HOLD], ["HOLD 1.2", "HOLD 1.1"], 1),
    "behind a non-object": (["42", HOLD], ["HOLD 1.1"], 1),
}


def write_log(scenario, events):
    scenario.write(
        "signals.jsonl", "".join(f"{e if isinstance(e, str) else json.dumps(e)}\n" for e in events)
    )


def blockers(scenario, source):
    return [f"{b['signal']} {b['task']}" for b in scenario.status(30)["blockers"] if b["source"] == source]


@pytest.mark.parametrize("name", LOGS)
def test_folding_and_the_harness_count_are_separate(scenario, name):
    events, still_open, counted = LOGS[name]
    write_log(scenario, events)
    assert blockers(scenario, "signals") == still_open
    assert scenario.status(30)["loop_gate"]["active_signal_count"] == counted


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.parametrize("name", LOGS)
def test_the_count_is_what_jq_gives(scenario, name):
    write_log(scenario, LOGS[name][0])
    select = 'select(.status == "active" and (.signal | IN("HOLD", "PENDING", "URGENT", "DEADLOCK")))'
    found = subprocess.run(
        ["jq", "-c", select, scenario.folder / "signals.jsonl"], capture_output=True
    ).stdout
    assert len(found.splitlines()) == LOGS[name][2]


@pytest.mark.parametrize(
    ("then", "released"),
    [
        (lambda s: None, False),
        (lambda s: s.say(2, "ACK"), True),
        (lambda s: s.say(2, "CONTINUE", writer="Humano"), True),
        (lambda s: s.say(2, "OVER", text="DEADLOCK lifted."), True),
        (lambda s: s.review(2, "PASS"), True),
        (lambda s: s.signal(2, "RESOLVED", sender="spec-executor"), True),
        (lambda s: s.review(0, "PASS"), False),
        (lambda s: s.say(2, "ACK", writer="Spec-Executor"), False),
        (lambda s: s.say(2, "CONTINUE", writer="Coordinator"), False),
        (lambda s: s.say(2, "ACK", task="1.2"), False),
        (lambda s: s.say(2, "RESOLVED", writer="Human", task="1.2"), False),
    ],
)
def test_how_a_chat_deadlock_ends(scenario, then, released):
    scenario.say(1, "DEADLOCK")
    then(scenario)
    assert blockers(scenario, "chat") == ([] if released else ["DEADLOCK 1.1"])


def test_a_chat_hold_is_inferred_and_ends_when_its_raiser_moves_on(scenario):
    scenario.say(1, "HOLD")
    assert scenario.status(2)["blockers"][0]["inferred"] is True
    scenario.say(2, "ACK", task="1.2")
    assert blockers(scenario, "chat") == []


def test_progress_and_state_are_sources_too(scenario):
    scenario.write(".progress.md", "## Blockers\n- no database\n")
    scenario.state(awaitingApproval=True)
    assert [blocker["source"] for blocker in scenario.status(1)["blockers"]] == ["state", "progress"]


def test_a_fresh_heartbeat_never_hides_a_blocker(scenario):
    scenario.signal(1)
    scenario.beat(2)
    run = scenario.status(2)
    assert (run["attention"], run["heartbeat"]["state"]) == ("needs_you", "fresh")


def test_the_starter_marker_closes_the_gate_without_being_a_blocker(scenario):
    scenario.write("chat.md", STARTER_CHAT)
    run = scenario.status(1)
    assert (run["loop_gate"]["chat_marker"], run["blockers"]) == (True, [])


@pytest.mark.parametrize(
    ("arrange", "question"),
    [
        (lambda s: None, None),
        (lambda s: s.state(phase="design", quickMode=True), None),
        (
            lambda s: (
                (s.root / ".claude").mkdir()
                or (s.root / ".claude/ralphharness.local.md").write_text("---\nenabled: false\n---\n")
            ),
            "Plugin enabled?",
        ),
        (lambda s: (s.root / "specs/.current-spec").unlink(), "Current spec?"),
        (lambda s: (s.folder / ".ralph-state.json").unlink(), "State file?"),
        (lambda s: s.check(0) or s.state(taskIndex=2), None),
        (lambda s: s.state(globalIteration=100), "Iterations left?"),
        (lambda s: s.state(fixTaskMap={"1.1": {"attempts": 3}}), "Fixes left?"),
        (lambda s: s.state(phase="design"), "Executing?"),
        (lambda s: s.state(taskIndex=3), "Tasks left?"),
        (lambda s: s.state(awaitingApproval=True), "Approved?"),
        (lambda s: s.signal(0), "Signal count 0?"),
        (lambda s: s.write("chat.md", "[URGENT]\n"), "Chat clear?"),
    ],
)
def test_will_the_loop_continue_is_answered_cause_by_cause(scenario, arrange, question):
    arrange(scenario)
    loop = scenario.cli("why", 1, "--json").json["will_the_loop_continue"]
    assert [step["question"] for step in loop["steps"] if not step["answer"]] == [question] * bool(question)
    assert loop["continues"] is (question is None)


@pytest.mark.parametrize("passed", [False, True])
def test_a_chat_deadlock_that_a_finished_run_left_behind_matters_if_its_task_still_fails(scenario, passed):
    scenario.review(1, "PASS" if passed else "FAIL")
    scenario.say(2, "DEADLOCK")
    scenario.finish(3)
    assert scenario.status(4)["attention"] == ("done" if passed else "needs_you")
    assert ("finished, but chat never released DEADLOCK" in scenario.cli("why", 4).out) is not passed
    assert ("blocker_unseen_by_loop" in scenario.codes(4)) is not passed

    assert ("End the DEADLOCK on 1.1 at chat.md" in scenario.cli("release", 5, "--yes").out) is not passed
    assert "never released" not in scenario.cli("why", 6).out
    assert "blocker_unseen_by_loop" not in scenario.codes(6)
