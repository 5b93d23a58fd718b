"""What the run has outrun raises no alarm, and what still stands does."""

import pytest

from reviewtop.model.times import iso
from tests.scenario import STARTER_CHAT, Scenario, at

TASKS = {f"1.{n}": f"Step {n}" for n in range(1, 6)}
STALL = "The executor has been idle for three cycles."


@pytest.fixture
def run(tmp_path):
    scenario = Scenario(tmp_path / "shop", tasks=TASKS)
    scenario.commit(0)
    return scenario


def tick(run, minute, task):
    run.check(minute, task)
    run.commit(minute)


def cause(run, minute):
    return run.status(minute)["cause"]


def severity(run, minute, code):
    return next((f["severity"] for f in run.status(minute)["findings"] if f["code"] == code), None)


def test_the_templates_marker_leaves_a_ticking_run_its_usual_limits(run):
    run.write("chat.md", STARTER_CHAT, 1)
    assert (cause(run, 12), severity(run, 12, "starter_marker_stops_loop")) == ("loop_gate_closed", "error")
    tick(run, 15, "1.1")
    assert [cause(run, minute) for minute in (30, 50, 80)] == ["recent_activity", "overdue", "stopped"]
    assert severity(run, 30, "starter_marker_stops_loop") == "warning"
    why = run.cli("why", 80, "--json").json
    assert (why["will_the_loop_continue"]["continues"], "[HOLD]" in why["next_step"]) == (False, True)


def test_later_talk_does_not_bring_an_outrun_marker_back(run):
    run.write("chat.md", STARTER_CHAT, 1)
    run.say(2, "OVER")
    tick(run, 5, "1.1")
    run.say(20, "OVER", writer="Spec-Executor")
    assert cause(run, 35) == "recent_activity"


def test_finishing_the_task_in_hand_is_not_going_past_a_hold(run):
    run.say(1, "HOLD", text="Wait for me.\n[HOLD]")
    tick(run, 5, "1.1")
    assert cause(run, 20) == "loop_gate_closed"
    tick(run, 21, "1.2")
    assert cause(run, 36) == "recent_activity"


def test_a_new_marker_stands_beside_an_outrun_one(run):
    run.write("chat.md", STARTER_CHAT, 1)
    run.say(2, "OVER")
    tick(run, 5, "1.1")
    tick(run, 8, "1.2")
    run.say(9, "HOLD", task="1.3", text="[URGENT]")
    status = run.status(20)
    assert (status["cause"], "[URGENT]" in status["headline"]) == ("loop_gate_closed", True)


@pytest.mark.parametrize("error", [-120, 120])
def test_a_wrong_time_in_the_header_changes_nothing(run, error):
    tick(run, 2, "1.1")
    tick(run, 4, "1.2")
    run.append("chat.md", f"### [{iso(at(12 + error))}] Reviewer → All\n[HOLD]\n", 12)
    assert cause(run, 25) == "loop_gate_closed"
    tick(run, 26, "1.3")
    tick(run, 28, "1.4")
    assert cause(run, 43) == "recent_activity"


def test_a_bare_marker_added_to_an_old_message_stands(run):
    run.say(1, "OVER")
    tick(run, 2, "1.1")
    tick(run, 4, "1.2")
    run.append("chat.md", "[HOLD]\n", 6)
    assert cause(run, 20) == "loop_gate_closed"


def test_a_resolved_hold_that_is_still_counted_is_outrun_too(run):
    run.signal(1)
    run.signal(2, status="resolved")
    assert cause(run, 15) == "loop_gate_closed"
    tick(run, 16, "1.1")
    assert cause(run, 31) == "recent_activity"


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        (STALL, True),
        ("**Issue**: Coordinator stalled at index 0 for 40 minutes.", True),
        ("**ESCALATION**\n\nNo new commits and no progress since nine.", True),
        ("El ejecutor lleva una hora atascado.", True),
        ("Three pings, and no response from the executor.", True),
        (f"{STALL}\n[DEADLOCK]", True),
        ("We cannot agree on the schema.", False),
        ("The executor is not responding to my messages.", False),
        ("No response to my report of the bug in the parser.", False),
        ("The executor ignored my review, and the fix is stuck.", False),
        ("The test of the idle timeout is fabricated.", False),
        ("The installed version is the wrong one.", False),
    ],
)
def test_a_tick_ends_a_deadlock_only_if_it_was_about_a_stall(run, text, ends):
    run.say(40, "DEADLOCK", text=text)
    assert cause(run, 41) == "chat_deadlock"
    tick(run, 45, "1.1")
    status = run.status(58)
    assert status["cause"] == ("recent_activity" if ends else "chat_deadlock")
    assert bool(status["blockers"]) is not ends
    assert not ends or not {"blocker_unseen_by_loop", "blocker_ignored"} & set(run.codes(58))


@pytest.mark.parametrize(
    ("task", "text"), [("1.1", STALL), ("", "Stalled on task 1.1."), ("", "Stalled since my FAIL.")]
)
def test_a_stall_on_a_task_that_still_fails_is_not_over(run, task, text):
    run.fail(30)
    run.say(40, "DEADLOCK", task=task, text=text)
    tick(run, 45, "1.2")
    assert cause(run, 46) == "chat_deadlock"


def test_a_stall_that_is_over_uncovers_the_dispute_before_it(run):
    run.say(5, "DEADLOCK", text="We cannot agree on the schema.")
    run.say(40, "DEADLOCK", text=STALL)
    tick(run, 45, "1.1")
    assert "cannot agree" in run.status(46)["headline"]


def test_without_history_the_reviewers_own_edit_is_no_tick(scenario):
    scenario.check(0, "1.1")
    scenario.say(40, "DEADLOCK", task="1.2", text=STALL)
    scenario.append("tasks.md", "<!-- looked at -->\n", 41)
    assert cause(scenario, 42) == "chat_deadlock"
    scenario.check(50, "1.2")
    assert cause(scenario, 51) == "recent_activity"


def test_being_stuck_on_a_fault_lasts_until_that_task_is_ticked(run):
    run.say(40, "DEADLOCK", text="Stuck: the migration keeps failing.")
    tick(run, 45, "1.2")
    assert cause(run, 46) == "chat_deadlock"
    tick(run, 50, "1.1")
    assert cause(run, 51) == "recent_activity"
