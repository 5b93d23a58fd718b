"""Each situation of a Codex session, with and without a process that holds its rollout."""

import pytest

from tests.writers.codex import CodexSession
from tests.writers.documents import pick, time_at, verdict_of

IMPLEMENT = "$ralph-specum-implement feed"
NOW = 10
WORKING, STOPPED = "working recent_activity", "needs_you agent_stopped"
GONE, LIMITED = "needs_you agent_gone", "at_risk agent_limited"


@pytest.fixture
def codex(scenario, spawn, config_dir):
    return CodexSession(config_dir / "codex", scenario.root).hold(spawn).prompt(1, IMPLEMENT)


# The story, then the verdict, the agent's state, the minute at which that began, and whether it is alive.
STATES = {
    "thinking": (lambda c: c, WORKING, "working", 1, True),
    "a command runs": (lambda c: c.shell(2, "make").usage(3), WORKING, "working exec_command", 2, True),
    "a command has ended": (lambda c: c.shell(2, "make").output(3), WORKING, "working", 3, True),
    "a patch is applied": (lambda c: c.patch(2, "feed.py"), WORKING, "working apply_patch", 2, True),
    "a patch was applied": (lambda c: c.patch(2, "feed.py").output(3), WORKING, "working", 3, True),
    "one of two tools runs on": (lambda c: c.shell(2, "make").patch(3, "feed.py").output(4), WORKING, "working exec_command", 2, True),
    "the hook sends it on": (lambda c: c.hook_continues(3), WORKING, "working", 3, True),
    "the turn ended": (lambda c: c.end_turn(3).usage(4), STOPPED, "turn_ended", 3, True),
    "a second turn": (lambda c: c.end_turn(3).prompt(5, "Go on"), WORKING, "working", 5, True),
    "Esc in a command": (lambda c: c.shell(2, "make").interrupt(3), STOPPED, "interrupted", 3, True),
    "a server error": (lambda c: c.fail(3, "internal_server_error"), STOPPED, "turn_ended error", 3, True),
    "on after an error": (lambda c: c.fail(3, "internal_server_error").prompt(5, "Go on"), WORKING, "working", 5, True),
    "a usage limit": (lambda c: c.usage(2, primary=(100, 60)).hit_limit(3), LIMITED, "limited", 3, True),
    "a limit with no reset": (lambda c: c.hit_limit(3), STOPPED, "limited", 3, True),
    "a child's end is not its parent's": (lambda c: c.child(2).prompt(2, "Do 1.1").end_turn(6), WORKING, "working", 6, True),
    "killed while thinking": (lambda c: c.kill(), GONE, "gone", 1, False),
    "killed in a command": (lambda c: c.shell(2, "make").usage(3).kill(), GONE, "gone exec_command", 3, False),
    # Between turns the file may be closed while the window is open.
    "closed after a turn": (lambda c: c.end_turn(3).kill(), STOPPED, "turn_ended", 3, None),
    "closed at a limit": (lambda c: c.usage(2, primary=(100, 60)).hit_limit(3).kill(), LIMITED, "limited", 3, None),
}  # fmt: skip


@pytest.mark.parametrize(("story", "verdict", "state", "since", "alive"), STATES.values(), ids=STATES)
def test_a_situation_gives_its_state_and_verdict(scenario, codex, story, verdict, state, since, alive):
    story(codex)
    run = scenario.status(NOW)
    (agent,) = run["agents"]
    words = " ".join(filter(None, (agent["state"], agent["reason"], agent["tool"])))
    assert (verdict_of(run), words, agent["since"], agent["alive"]) == (verdict, state, time_at(since), alive)
    assert (agent["program"], agent["role"], run["harness"]) == ("codex", "executor", "codex")
    assert agent["pid"] == (codex.process.pid if alive else None)


RESETS = {
    "the short window is full": (lambda c: c.usage(2, primary=(100, 60), secondary=(40, 5000)), 60),
    "the long window is full": (lambda c: c.usage(2, primary=(20, 60), secondary=(100, 5000)), 5000),
    "both are full": (lambda c: c.usage(2, primary=(100, 60), secondary=(100, 5000)), 5000),
    "there is one window": (lambda c: c.usage(2, primary=(100.0, 60)), 60),
    "the last count decides": (lambda c: c.usage(2, primary=(90, 30)).usage(3, primary=(100, 60)), 60),
    "the last count has no limits": (lambda c: c.usage(2, primary=(100, 60)).usage(3), 60),
    "nothing was counted": (lambda c: c, None),
}


@pytest.mark.parametrize(("story", "resets"), RESETS.values(), ids=RESETS)
def test_a_limit_resets_with_the_fullest_window(scenario, codex, story, resets):
    story(codex).hit_limit(4)
    assert scenario.status(NOW)["agents"][0]["resets_at"] == (resets and time_at(resets))


def test_a_reset_counts_only_while_it_is_limited(scenario, codex):
    codex.usage(2, primary=(100, 60)).hit_limit(3)
    assert [verdict_of(scenario.status(minute)) for minute in (64, 65)] == [
        LIMITED,
        "needs_you agent_limited",
    ]
    codex.prompt(66, "Go on")
    assert scenario.status(67)["agents"][0]["resets_at"] is None


@pytest.mark.parametrize(
    ("parent", "verdict", "last_event"), [("first", WORKING, 88), ("another", "needs_you stopped", 1)]
)
def test_only_its_own_child_keeps_a_silent_session_alive(scenario, codex, parent, verdict, last_event):
    CodexSession(codex.home, scenario.root, "child", 2, parent).prompt(2, IMPLEMENT).shell(88, "make")
    run = scenario.status(90)
    assert (verdict_of(run), [agent["last_event"] for agent in run["agents"]]) == (
        verdict,
        [time_at(last_event)],
    )


def test_a_reader_of_the_file_proves_neither_life_nor_death(scenario, codex, spawn):
    codex.kill().hold(spawn, "pager")
    (agent,) = scenario.status(NOW)["agents"]
    assert pick(agent, ["state", "alive", "pid"]) == {"state": "working", "alive": None, "pid": None}


def test_another_live_session_does_not_stand_in_for_a_dead_one(scenario, codex, spawn):
    CodexSession(codex.kill().home, scenario.root, "chat").hold(spawn).prompt(9, "What is a feed?")
    run = scenario.status(NOW)
    agents = [(agent["role"], agent["alive"]) for agent in run["agents"]]
    assert (verdict_of(run), agents) == (GONE, [("executor", False), (None, True)])


@pytest.mark.parametrize(
    ("folder", "began", "found"),
    [("shop/src", 0, 1), ("shop", -60 * 24 * 90, 1), ("shop-two", 0, 0), (".", 0, 0)],
    ids=["a subfolder", "filed months ago", "a sibling", "the parent"],
)
def test_a_session_belongs_to_the_project_that_it_runs_in(scenario, config_dir, folder, began, found):
    CodexSession(config_dir / "codex", scenario.root.parent / folder, minute=began).prompt(1, IMPLEMENT)
    assert len(scenario.status(NOW)["agents"]) == found


def test_odd_records_and_empty_rollouts_are_ordinary(scenario, codex):
    codex.shell(2, "make").event(3, "something_new").item(3, "message", role="user", content=None)
    codex.event(3, "token_count", rate_limits={"primary": {"used_percent": "most"}})
    codex.path.with_name("rollout-just-begun.jsonl").touch()
    with codex.path.open("a") as rollout:
        rollout.write('{"payload": 7}\n{"payload": {"type": "task_comp')
    run = scenario.status(NOW)
    assert ([agent["tool"] for agent in run["agents"]], run["findings"]) == (["exec_command"], [])


def test_a_long_rollout_gives_its_role_from_the_start_and_its_state_from_the_end(scenario, codex):
    for minute in range(2, 6):
        codex.shell(minute, "make").output(minute, "x" * 200_000)
    codex.patch(7, "feed.py")
    (agent,) = scenario.status(NOW)["agents"]
    assert (agent["role"], agent["state"], agent["tool"]) == ("executor", "working", "apply_patch")
