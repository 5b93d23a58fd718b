import json
import subprocess

import pytest

from reviewtop.model.times import iso
from tests.scenario import PROGRAM, at


def gate(scenario, minute, *options):
    result = scenario.cli("gate", minute, "--json", *options).json
    return result["decision"], result["rounds"]


def deadlocks(scenario):
    return scenario.read("signals.jsonl").count('"DEADLOCK"'), scenario.read("chat.md").count(
        "**Signal**: DEADLOCK"
    )


@pytest.mark.parametrize(
    ("fails", "beat", "expected"),
    [
        ((), None, ("clear", 0)),
        ((), 19, ("deferred", 0)),
        ((1,), None, ("counted", 2)),
        ((18,), None, ("counted", 1)),
        ((17,), None, ("counted", 2)),
        ((1, 4), None, ("escalated", 3)),
        ((1, 4, 7), 19, ("deferred", 3)),
    ],
)
def test_a_plain_gate_decides_and_changes_nothing_but_the_journal(scenario, fails, beat, expected):
    scenario.fail(*fails)
    if beat:
        scenario.beat(beat)
    before, files = scenario.status(20), sorted(scenario.folder.iterdir())
    assert gate(scenario, 20) == gate(scenario, 20) == expected
    assert (scenario.status(20), sorted(scenario.folder.iterdir())) == (before, files)
    journalled = [d for d in scenario.cli("history", 21, "--json").json["decisions"] if d["kind"] == "gate"]
    assert [(entry["outcome"], bool(entry["steps"])) for entry in journalled] == [(expected[0], True)] * 2


def test_a_deferral_carries_the_protocols_log_line(scenario):
    scenario.beat(0, "step 3/5: reading")
    line = "REVIEWER: deferring escalation — fresh executor heartbeat (age 4 min, reason: step 3/5: reading)"
    assert scenario.cli("gate", 4.9, "--json").json["log"] == line
    assert line in scenario.cli("gate", 4.9).out
    assert scenario.cli("gate", 10, "--json").json["log"] is None


def test_applied_gates_count_once_per_period_and_raise_one_deadlock(scenario):
    scenario.fail(1)
    steps = [gate(scenario, minute, "--apply") for minute in (3, 4, 6.9, 7, 7, 20)]
    assert steps == [
        ("counted", 1),
        ("counted", 2),
        ("counted", 2),
        ("escalated", 3),
        ("escalated", 3),
        ("escalated", 4),
    ]
    assert deadlocks(scenario) == (1, 1)
    event = json.loads(scenario.read("signals.jsonl"))
    assert (event["status"], event["task"], event["timestamp"]) == ("active", "1.1", iso(at(7)))
    run = scenario.status(21)
    assert (run["attention"], run["loop_gate"]) == (
        "needs_you",
        {"active_signal_count": 1, "chat_marker": False},
    )


def test_a_review_written_just_after_an_applied_gate_is_the_same_cycle(scenario):
    scenario.fail(1)
    gate(scenario, 5, "--apply")
    scenario.fail(6)
    assert scenario.status(7)["convergence"]["rounds"] == 2


def test_a_deferred_applied_gate_stays_deferred_when_the_log_is_emptied(scenario):
    scenario.fail(1)
    scenario.beat(9)
    assert gate(scenario, 10, "--apply") == ("deferred", 1)
    scenario.write("signals.jsonl", "")
    assert scenario.status(11)["convergence"] == {"rounds": 1, "limit": 3, "task": "1.1", "deferred": 1}


def test_after_a_release_the_count_starts_over_and_may_escalate_again(scenario):
    scenario.fail(1, 4)
    gate(scenario, 8, "--apply")
    scenario.cli("release", 9, "--yes")
    assert scenario.status(9)["blockers"] == []
    assert [gate(scenario, minute, "--apply")[1] for minute in (12, 15, 18)] == [1, 2, 3]
    assert scenario.status(19)["loop_gate"]["active_signal_count"] == 1


def test_many_callers_at_once_add_one_round_and_one_deadlock(scenario):
    scenario.fail(1, 4)
    command = [*PROGRAM, "gate", scenario.folder, "--apply", "--json", "--now", iso(at(8))]
    callers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(5)]
    results = [json.loads(caller.communicate()[0]) for caller in callers]
    assert [result["rounds"] for result in results] == [3] * 5
    assert (sum(result["wrote_deadlock"] for result in results), deadlocks(scenario)) == (1, (1, 1))
