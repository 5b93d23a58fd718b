"""Each situation of a Claude Code session, in both styles of record."""

import pytest

from tests.writers.claude import NEWER, OLDER, ClaudeSession
from tests.writers.documents import time_at, verdict_of

TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"
FEEDBACK = "Continue spec: feed (Task 1/3, Iter 2)"
NOW = 10
WORKING, WAITING = "working recent_activity", "needs_you agent_waiting"
STOPPED, GONE = "needs_you agent_stopped", "needs_you agent_gone"
RETRYING, LIMITED = "at_risk agent_retrying", "at_risk agent_limited"

both_styles = pytest.mark.parametrize("version", [OLDER, NEWER])


@pytest.fixture
def claude(scenario, spawn, config_dir, version):
    session = ClaudeSession(config_dir / "claude", scenario.root, spawn(), version)
    return session.command(1, "ralphharness:implement", "feed")


def seen(scenario):
    """The verdict; the state, reason and tool in one line; and since when."""
    run = scenario.status(NOW)
    (agent,) = run["agents"]
    assert (agent["program"], agent["role"], agent["inferred"]) == ("claude", "executor", False)
    assert agent["alive"] is (agent["state"] != "gone")
    words = " ".join(filter(None, (agent["state"], agent["reason"], agent["tool"])))
    return verdict_of(run), words, agent["since"]


# The story, then the verdict, the agent's state, and the minute at which that began.
STATES = {
    "thinking after a prompt": (lambda c: c, WORKING, "working", 1),
    "thinking after a tool": (lambda c: c.call(2, "Read").result(3), WORKING, "working", 3),
    "a tool runs": (lambda c: c.use(2, "Read").call(3, "Bash"), WORKING, "working Bash", 3),
    "one of two tools runs on": (lambda c: c.call(2, "Bash").call(2, "Grep").result(4), WORKING, "working Bash", 2),
    "permission": (lambda c: c.ask_permission(2, "Edit"), WAITING, "waiting_for_you permission Edit", 2),
    "permission given": (lambda c: c.ask_permission(2, "Edit").result(4), WORKING, "working", 4),
    "permission refused": (lambda c: c.ask_permission(2, "Edit").interrupt(4), STOPPED, "interrupted", 4),
    "a question": (lambda c: c.ask_question(2), WAITING, "waiting_for_you question AskUserQuestion", 2),
    "a question answered": (lambda c: c.ask_question(2).result(4), WORKING, "working", 4),
    "a dialog": (lambda c: c.end_turn(2).status("waiting", "dialog open"), WAITING, "waiting_for_you dialog", 2),
    "a subagent's tool": (lambda c: c.delegate(2, TASK).call(4, "Bash"), WORKING, "working Bash", 4),
    "a subagent's permission": (lambda c: c.delegate(2, TASK).ask_permission(4, "Write"), WAITING, "waiting_for_you permission Write", 4),
    "a subagent retries": (lambda c: c.delegate(2, TASK).use(4, "Read").retry(4).retry(6), RETRYING, "retrying", 4),
    "a subagent has finished": (lambda c: c.delegate(2, TASK).use(3, "Edit").finish(5), WORKING, "working", 5),
    "idle after a subagent": (lambda c: c.delegate(2, TASK).finish(5).end_turn(6), STOPPED, "turn_ended", 6),
    "retries count from the first": (lambda c: c.use(2, "Read").retry(2).retry(5).retry(9), RETRYING, "retrying", 2),
    "a first retry is no risk": (lambda c: c.use(9, "Read").retry(9), WORKING, "retrying", 9),
    "a retry succeeded": (lambda c: c.retry(2).retry(3).call(4, "Bash"), WORKING, "working Bash", 4),
    "retries used up": (lambda c: c.retry(2).fail(4, "server_error"), STOPPED, "turn_ended error", 4),
    "logged out": (lambda c: c.retry(2).fail(4, "authentication_failed"), WAITING, "waiting_for_you login", 4),
    "out of credit": (lambda c: c.fail(2, "billing_error"), WAITING, "waiting_for_you login", 2),
    "a usage limit": (lambda c: c.hit_limit(2, "2pm (UTC)", 300), LIMITED, "limited", 2),
    "on after a limit": (lambda c: c.hit_limit(2, "2pm (UTC)").prompt(5, "Go on"), WORKING, "working", 5),
    "Esc in a tool": (lambda c: c.call(2, "Bash").interrupt(3), STOPPED, "interrupted", 3),
    "Esc in a reply": (lambda c: c.interrupt(3), STOPPED, "interrupted", 3),
    "Esc before a reply leaves no record": (lambda c: c.status("idle"), STOPPED, "turn_ended", 1),
    "the turn ended": (lambda c: c.use(2, "Edit").end_turn(3), STOPPED, "turn_ended", 3),
    "a command runs on in the background": (lambda c: c.end_turn(3, "shell"), WORKING, "working background", 3),
    "the hook sends it on": (lambda c: c.hook_continues(3, FEEDBACK), WORKING, "working", 3),
    "compacted in a turn": (lambda c: c.use(2, "Read").compact(3).request(3), WORKING, "working", 3),
    "compacting does not end an interruption": (lambda c: c.interrupt(2).compact(3).built_in(3, "compact"), STOPPED, "interrupted", 2),
    "a built-in command does not end a limit": (lambda c: c.hit_limit(2, "2pm (UTC)").built_in(3, "cost"), LIMITED, "limited", 2),
    "times out of order": (lambda c: c.use(5, "Read").record(2, "attachment"), WORKING, "working", 5),
    "killed in a tool": (lambda c: c.call(2, "Bash").kill(), GONE, "gone Bash", 2),
    "killed at a prompt": (lambda c: c.ask_permission(2, "Edit").kill(), GONE, "gone Edit", 2),
    "exited": (lambda c: c.end_turn(2).exit(), GONE, "gone exited", 2),
    "no status, in a tool": (lambda c: c.call(2, "Bash").status(None), WORKING, "working Bash", 2),
    "no status, after a turn": (lambda c: c.end_turn(2, None), STOPPED, "turn_ended", 2),
    "no status, after a turn and /compact": (lambda c: c.end_turn(2, None).compact(3).built_in(3, "compact"), STOPPED, "turn_ended", 3),
    "no status, in a subagent": (lambda c: c.delegate(2, TASK).call(4, "Bash").status(None), WORKING, "working Bash", 4),
}  # fmt: skip


@both_styles
@pytest.mark.parametrize(("story", "verdict", "state", "since"), STATES.values(), ids=STATES)
def test_a_situation_gives_its_state_and_verdict(scenario, claude, story, verdict, state, since):
    story(claude)
    assert seen(scenario) == (verdict, state, time_at(since))


@pytest.mark.parametrize(
    ("version", "words", "quota", "resets_at"),
    [
        (NEWER, "2pm (UTC)", 287, "2026-03-02T13:47:00Z"),
        (NEWER, "2pm (UTC)", None, "2026-03-02T14:00:00Z"),
        (OLDER, "11:30am (UTC)", None, "2026-03-02T11:30:00Z"),
        (OLDER, "12pm (UTC)", None, "2026-03-02T12:00:00Z"),
        (OLDER, "12am (UTC)", None, "2026-03-03T00:00:00Z"),
        (OLDER, "9am (UTC)", None, "2026-03-03T09:00:00Z"),
        (OLDER, "8pm (Asia/Tokyo)", None, "2026-03-02T11:00:00Z"),
        (OLDER, "Thu 6am (UTC)", None, "2026-03-05T06:00:00Z"),
        (OLDER, "Mon 12:00am (UTC)", None, "2026-03-09T00:00:00Z"),
        (OLDER, "2pm (Nowhere/Land)", None, None),
        (OLDER, "soon", None, None),
    ],
)
def test_a_limit_resets_when_its_quota_or_else_its_words_say(scenario, claude, words, quota, resets_at):
    claude.hit_limit(2, words, quota)
    run = scenario.status(NOW)
    assert (verdict_of(run), run["agents"][0]["resets_at"]) == (LIMITED if resets_at else STOPPED, resets_at)


@both_styles
def test_a_subagent_keeps_a_silent_session_alive(scenario, claude):
    claude.delegate(2, TASK).use(88, "Edit")
    run = scenario.status(90)
    assert (verdict_of(run), run["agents"][0]["last_event"]) == (WORKING, time_at(88))


@both_styles
def test_a_killed_session_that_is_continued_is_alive_and_has_left_its_tool(scenario, claude, spawn):
    claude.call(2, "Bash").kill().resume(spawn()).prompt(5, "Go on")
    assert seen(scenario) == (WORKING, "working", time_at(5))
    assert scenario.status(NOW)["agents"][0]["pid"] == claude.process.pid


@both_styles
def test_the_process_goes_with_the_new_transcript_after_clear(scenario, claude):
    claude.end_turn(2).clear(3, "second").command(4, "ralphharness:implement", "feed").call(5, "Bash")
    assert seen(scenario) == (WORKING, "working Bash", time_at(5))
