import os
import re
from pathlib import Path

import pytest

from tests.scenario import STARTER_CHAT, Scenario, at, git

DAY = 24 * 60


def circling(s):
    for minute in range(0, 65, 5):
        s.beat(minute)


def ticked_unreviewed(s):
    s.spec.tasks |= {f"2.{number}": "More" for number in range(1, 6)}
    s.review(1, "PASS")
    s.check(61, *list(s.spec.tasks)[:-1])


def gone_on_elsewhere(s):
    s.commit(0)
    git(s.root, "worktree", "add", "../copy")
    Scenario(s.root.parent / "copy").check(15, "1.1")


def reopened(s):
    s.finish(1)
    s.cli("reopen", 2, "--task", "1.1", "--reason", "Mend it.", "--yes")


def held_and_overwritten(s):
    s.spec.reviewed = False
    s.state()
    s.cli("hold", 1, "--reason", "wait", "--yes", "--harness", "smart-ralph")
    s.state(2, globalIteration=2)


CASES = {
    "an open signal": (lambda s: s.signal(1), 2, "needs_you open_signal"),
    "an open signal in a finished run": (
        lambda s: (s.check(1), s.signal(1)),
        9 * DAY,
        "needs_you open_signal",
    ),
    "a chat deadlock": (lambda s: s.say(1, "DEADLOCK"), 2, "needs_you chat_deadlock"),
    "approval": (lambda s: s.state(awaitingApproval=True), 1, "needs_you state_approval"),
    "a limit": (lambda s: s.state(taskIteration=3, external_unmarks={"1.1": 3}), 1, "needs_you state_limit"),
    "the breaker": (lambda s: s.state(circuitBreaker={"state": "open"}), 1, "needs_you state_breaker"),
    "deadlock due": (lambda s: s.fail(1, 4, 7), 8, "needs_you deadlock_due"),
    "a closed gate once quiet": (
        lambda s: s.write("chat.md", STARTER_CHAT),
        10,
        "needs_you loop_gate_closed",
    ),
    "deadlock due but a fresh heartbeat": (
        lambda s: (s.fail(1, 4, 7), s.beat(8)),
        9,
        "at_risk rounds_counted",
    ),
    "a stale heartbeat": (lambda s: s.beat(0), 10, "at_risk heartbeat_stale"),
    "a stale heartbeat and recent changes": (
        lambda s: (s.beat(0), s.say(11, "OVER")),
        12,
        "at_risk heartbeat_stale",
    ),
    "two rounds": (lambda s: s.fail(1, 4), 5, "at_risk rounds_counted"),
    "heartbeats but no progress": (circling, 61, "at_risk no_progress"),
    "a closed gate while active": (lambda s: s.write("chat.md", STARTER_CHAT), 9, "working recent_activity"),
    "a chat hold": (lambda s: s.say(1, "HOLD"), 2, "working recent_activity"),
    "a fresh heartbeat": (lambda s: s.beat(20), 29, "working heartbeat_fresh"),
    "one round": (lambda s: s.fail(1), 2, "working recent_activity"),
    "a recent change": (lambda s: None, 9.9, "working recent_activity"),
    "a recent planning file": (lambda s: s.write("design.md", "# Design", 60), 61, "working recent_activity"),
    "a recent commit": (
        lambda s: (s.commit(0), s.commit(59, files={"a.py": ""})),
        61,
        "working recent_activity",
    ),
    "quiet with no loop": (lambda s: s.drop_state(), 10, "idle quiet"),
    "a stale heartbeat from days ago": (lambda s: (s.beat(0), s.drop_state()), DAY, "idle quiet"),
    "no tasks": (lambda s: ((s.folder / "tasks.md").unlink(), s.drop_state()), 20, "idle quiet"),
    "all checked": (lambda s: s.finish(1), 2, "done all_tasks_checked"),
    "old chat markers": (
        lambda s: (s.finish(1), s.write("chat.md", STARTER_CHAT), s.say(1, "DEADLOCK")),
        60,
        "done all_tasks_checked",
    ),
    "a deficient spec": (lambda s: s.signal(1, "SPEC-DEFICIENCY"), 2, "needs_you spec_deficiency"),
    "a question": (lambda s: s.state(awaitingHumanInput=True), 1, "needs_you state_input"),
    "repairs used up": (
        lambda s: s.state(failedStory="US-1", repairIteration=2),
        1,
        "needs_you state_repair",
    ),
    "a hold that was overwritten": (held_and_overwritten, 3, "needs_you hold_overwritten"),
    "sent back": (reopened, 3, "needs_you reopened"),
    "finished over a FAIL": (lambda s: (s.fail(1), s.finish(2)), 3, "needs_you finished_over_objection"),
    "six deferred FAILs": (
        lambda s: [(s.beat(minute), s.fail(minute)) for minute in range(0, 61, 12)],
        61,
        "needs_you not_converging",
    ),
    "long silent": (lambda s: None, 60, "needs_you stopped"),
    "silent": (lambda s: None, 30, "at_risk overdue"),
    "ticks past a critical FAIL": (
        lambda s: (s.review(1, severity="critical"), s.check(5, "1.2")),
        6,
        "at_risk review_ignored",
    ),
    "ticks past the reviewer": (ticked_unreviewed, 62, "at_risk reviewer_silent"),
    "a FAIL under a fresh heartbeat": (lambda s: (s.beat(0), s.fail(1)), 2, "working escalation_deferred"),
    "the last tick": (lambda s: s.check(1), 2, "working finishing"),
    "untouched for weeks": (lambda s: None, 14 * DAY, "idle dormant"),
    "left behind in its worktree": (gone_on_elsewhere, 20, "idle frozen_copy"),
    "a state that counts more": (
        lambda s: (s.check(1), s.state(1, totalTasks=9)),
        2,
        "unknown counts_disagree",
    ),
    "a clock that is hours ahead": (lambda s: s.check(220, "1.1"), 100, "unknown clock_ahead"),
    "unreadable tasks": (
        lambda s: ((s.folder / "tasks.md").unlink(), (s.folder / "tasks.md").mkdir()),
        1,
        "unknown unreadable",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_attention_comes_with_its_reasoning(scenario, name):
    arrange, minute, expected = CASES[name]
    arrange(scenario)
    verdict = scenario.run(minute).verdict
    assert f"{verdict.attention} {verdict.cause}" == expected
    assert sum(step.deciding for step in verdict.steps) == 1
    assert verdict.advice or verdict.attention in ("working", "done")


def test_tasks_that_go_while_watched_are_the_one_cause_that_needs_two_looks(scenario):
    workspace = scenario.workspace()
    workspace.read_once(at(1))
    (scenario.folder / "tasks.md").unlink()
    assert [workspace.read_once(at(1)).runs[0].conclusion.cause for _ in range(2)] == [
        "recent_activity",
        "vanished",
    ]


def test_every_cause_in_the_manuals_table_has_its_case():
    manual = (Path(__file__).parents[2] / "docs/rules.md").read_text()
    rows = re.findall(
        r"^\| `(needs_you|at_risk|working|idle|done|unknown)` \| (.*?) \|", manual, re.MULTILINE
    )
    listed = {
        f"{attention} {cause}" for attention, causes in rows for cause in re.findall(r"`(\w+)`", causes)
    }
    tested_elsewhere = {"unknown vanished", "unknown host_unreachable"}
    assert listed == {expected for _, _, expected in CASES.values()} | tested_elsewhere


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
    scenario.commit(59, files={"a.py": ""})
    assert (scenario.run(61).verdict.attention, current.run(61).verdict.attention) == ("idle", "working")


def test_a_cached_verdict_is_always_what_a_fresh_one_would_be(scenario):
    scenario.beat(0.3)
    scenario.fail(2.7)
    scenario.commit(11.5)
    workspace = scenario.workspace()
    workspace.read_once(at(0))
    for minute in [step * 0.37 for step in range(70)] + [3, DAY + 11, DAY + 12]:
        fresh = scenario.run(minute)
        snapshot = workspace.snapshot(at(minute))
        cached = snapshot.open(snapshot.runs[0])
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
