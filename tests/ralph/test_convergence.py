import pytest

from tests.scenario import at


def count(scenario, minute=60):
    convergence = scenario.status(minute)["convergence"]
    return convergence["task"], convergence["rounds"]


@pytest.mark.parametrize(
    ("status", "fields", "checked", "active"),
    [
        ("FAIL", {}, False, True),
        ("FAIL", {}, True, True),
        ("FAIL", {"resolved_at": "2026-03-02"}, False, False),
        ("FAIL", {"resolved_at": "pending"}, False, True),
        ("WARNING", {"severity": "minor"}, False, True),
        ("WARNING", {"severity": "minor"}, True, False),
        ("WARNING", {"severity": "critical"}, True, True),
        ("PASS", {}, False, False),
        ("PENDING", {}, False, False),
    ],
)
def test_what_is_an_active_issue(scenario, status, fields, checked, active):
    scenario.review(1, status, **fields)
    if checked:
        scenario.check(2, "1.1")
    assert count(scenario) == (("1.1", 1) if active else (None, 0))


def test_each_cycle_is_judged_on_the_heartbeats_dated_no_later(scenario):
    scenario.beat(5)
    scenario.beat(40)
    scenario.fail(4, 5, 14, 15, 41)
    cycles = scenario.run(42).case.facts.convergence.issue.cycles
    assert [(c.deferred, c.rounds) for c in cycles] == [
        (False, 1),
        (True, 1),
        (True, 1),
        (False, 2),
        (True, 2),
    ]


def test_among_those_the_last_in_file_order_counts(scenario):
    scenario.beat(19)
    scenario.beat(1)
    scenario.beat(30)
    scenario.fail(20)
    assert count(scenario) == ("1.1", 1)


@pytest.mark.parametrize("written", ["soon", "2026-03-02T09:XX:00Z", ""])
def test_an_unusable_time_is_a_round(scenario, written):
    scenario.beat(0)
    scenario.review(1, reviewed_at=written)
    assert count(scenario, 2) == ("1.1", 1)


@pytest.mark.parametrize(
    "reset",
    [
        lambda s: s.review(7, "PASS"),
        lambda s: s.review(7, resolved_at="2026-03-02T09:07:00Z"),
        lambda s: s.cli("release", 7, "--task", "1.1", "--yes"),
        lambda s: s.signal(7, status="resolved", sender="human"),
    ],
    ids=["pass", "resolved_at", "release", "release written by hand"],
)
def test_what_resets_the_count(scenario, reset):
    scenario.fail(1, 4)
    reset(scenario)
    scenario.fail(10)
    assert count(scenario) == ("1.1", 1)


def test_neither_a_chat_reply_nor_an_agents_resolution_resets_it(scenario):
    scenario.fail(1, 4)
    scenario.say(5, "ACK", writer="Spec-Executor", text="Fixed it properly this time.")
    scenario.signal(6, "RESOLVED", sender="spec-executor")
    assert count(scenario) == ("1.1", 2)
    assert "Fixed it properly" in scenario.cli("why", 7).out


def test_a_release_resets_entries_that_claim_a_later_time(scenario):
    scenario.fail(70, 75)
    scenario.cli("release", 7, "--task", "1.1", "--yes")
    assert count(scenario, 8) == ("1.1", 0)


def test_counts_are_per_task_and_the_highest_is_shown(scenario):
    scenario.fail(1, 4, task="1.2")
    scenario.fail(5, task="1.1")
    assert count(scenario) == ("1.2", 2)


def test_an_entry_for_a_range_or_an_index_counts_for_each_task(scenario):
    scenario.fail(1, task="1.1-1.2")
    scenario.fail(4, task="1")
    assert {h.task_id: h.rounds for h in scenario.run(9).case.facts.convergence.issues} == {
        "1.1": 1,
        "1.2": 2,
    }


def test_applied_gates_do_not_carry_over_to_an_issue_that_replaced_theirs(scenario):
    scenario.fail(1)
    scenario.cli("gate", 5, "--apply")
    (scenario.folder / "task_review.md").unlink()
    scenario.spec.review(at(30), "1.1", "FAIL")
    assert count(scenario) == ("1.1", 1)


@pytest.mark.parametrize(
    ("minute", "writer", "task", "shown"),
    [
        (9, "External-Reviewer", "1.1", True),
        (4, "External-Reviewer", "1.1", False),
        (9, "Spec-Executor", "1.1", False),
        (9, "External-Reviewer", "1.2", False),
    ],
)
def test_the_reviewers_later_ack_is_evidence_and_resets_nothing(scenario, minute, writer, task, shown):
    scenario.fail(1, 5)
    scenario.say(minute, "ACK", writer=writer, task=task)
    assert ("Reviewer moved on?" in scenario.cli("why", 10).out) is shown
    assert count(scenario) == ("1.1", 2)
