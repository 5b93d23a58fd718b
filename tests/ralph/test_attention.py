import os

import pytest

from tests.scenario import STARTER_CHAT, Scenario, at, git

DAY = 24 * 60


def circling(s):
    for minute in range(0, 65, 5):
        s.beat(minute)


CASES = {
    "an open signal": (lambda s: s.signal(1), 2, "needs_you"),
    "an open signal in a finished run": (lambda s: (s.check(1), s.signal(1)), 9 * DAY, "needs_you"),
    "a chat deadlock": (lambda s: s.say(1, "DEADLOCK"), 2, "needs_you"),
    "approval": (lambda s: s.state(awaitingApproval=True), 1, "needs_you"),
    "a limit": (lambda s: s.state(taskIteration=3, external_unmarks={"1.1": 3}), 1, "needs_you"),
    "the breaker": (lambda s: s.state(circuitBreaker={"state": "open"}), 1, "needs_you"),
    "deadlock due": (lambda s: s.fail(1, 4, 7), 8, "needs_you"),
    "a closed gate once quiet": (lambda s: s.write("chat.md", STARTER_CHAT), 10, "needs_you"),
    "deadlock due but a fresh heartbeat": (lambda s: (s.fail(1, 4, 7), s.beat(8)), 9, "at_risk"),
    "a stale heartbeat": (lambda s: s.beat(0), 10, "at_risk"),
    "a stale heartbeat and recent changes": (lambda s: (s.beat(0), s.say(11, "OVER")), 12, "at_risk"),
    "two rounds": (lambda s: s.fail(1, 4), 5, "at_risk"),
    "heartbeats but no progress": (circling, 61, "at_risk"),
    "a closed gate while active": (lambda s: s.write("chat.md", STARTER_CHAT), 9, "working"),
    "a chat hold": (lambda s: s.say(1, "HOLD"), 2, "working"),
    "a fresh heartbeat": (lambda s: s.beat(20), 29, "working"),
    "one round": (lambda s: s.fail(1), 2, "working"),
    "a recent change": (lambda s: None, 9.9, "working"),
    "a recent planning file": (lambda s: s.write("design.md", "# Design", 60), 61, "working"),
    "a recent commit": (lambda s: (s.commit(0), s.commit(60, files={"a.py": ""})), 61, "working"),
    "quiet with no loop": (lambda s: s.drop_state(), 10, "idle"),
    "a stale heartbeat from days ago": (lambda s: (s.beat(0), s.drop_state()), DAY, "idle"),
    "no tasks": (lambda s: ((s.folder / "tasks.md").unlink(), s.drop_state()), 20, "idle"),
    "all checked": (lambda s: s.finish(1), 2, "done"),
    "old chat markers": (
        lambda s: (s.finish(1), s.write("chat.md", STARTER_CHAT), s.say(1, "DEADLOCK")),
        60,
        "done",
    ),
    "unreadable tasks": (
        lambda s: ((s.folder / "tasks.md").unlink(), (s.folder / "tasks.md").mkdir()),
        1,
        "unknown",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_attention_comes_with_its_reasoning(scenario, name):
    arrange, minute, expected = CASES[name]
    arrange(scenario)
    verdict = scenario.run(minute).verdict
    assert verdict.attention == expected
    assert sum(step.deciding for step in verdict.steps) == 1
    assert verdict.next_step


def test_idle_says_for_how_long(scenario):
    scenario.drop_state()
    assert scenario.run(125).verdict.headline.startswith("Quiet for 2h05m")


def test_a_checkouts_file_times_are_not_activity(scenario):
    scenario.drop_state()
    scenario.commit(0)
    for path in scenario.folder.iterdir():
        os.utime(path, (at(500).timestamp(),) * 2)
    assert scenario.run(501).verdict.headline.startswith("Quiet for 8h21m")
    scenario.say(500, "OVER")
    assert scenario.run(501).verdict.attention == "working"


def test_a_commit_is_activity_only_for_the_spec_in_hand(scenario):
    current = Scenario(scenario.root, "current")
    scenario.commit(0)
    scenario.commit(60, files={"a.py": ""})
    assert (scenario.run(61).verdict.attention, current.run(61).verdict.attention) == ("idle", "working")


def test_a_cached_verdict_is_always_what_a_fresh_one_would_be(scenario):
    scenario.beat(0.3)
    scenario.fail(2.7)
    scenario.commit(11.5)
    workspace = scenario.workspace()
    workspace.read_once(at(0))
    for minute in [step * 0.37 for step in range(70)] + [3, DAY + 11, DAY + 12]:
        fresh = scenario.run(minute)
        (cached,) = workspace.snapshot(at(minute)).runs
        assert (cached.verdict, cached.findings) == (fresh.verdict, fresh.findings), minute
    assert git(scenario.root, "status", "--porcelain") == ""


@pytest.mark.parametrize(("agent_wrote", "attention"), [(1, "idle"), (55, "working")])
@pytest.mark.parametrize("file", ["chat", "signals"])
def test_a_persons_own_write_is_no_sign_of_life(scenario, file, agent_wrote, attention):
    scenario.drop_state()
    if file == "chat":
        scenario.say(agent_wrote, "OVER")
        scenario.say(60, "OVER", writer="Human")
    else:
        scenario.signal(agent_wrote, "NOTICE")
        scenario.signal(60, "NOTICE", sender="human")
    assert scenario.status(61)["attention"] == attention
