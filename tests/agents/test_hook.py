"""What the executor's transcript says of the stop hook outranks what the files predict."""

import pytest

FEEDBACK = "Continue spec: feed (Task 1/3, Iter 2)"
TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"
FOUND_THE_WORD = "[ralphharness] ALL_TASKS_COMPLETE detected in transcript"
ON_AN_ERROR = "the agent's turn ended on an error, which runs no stop hook"


def let_go(why):
    return f"the hook let the agent stop, because {why}"


def many_calls(claude):
    for _ in range(200):
        claude.use(4, "Read")


# The story, and why the loop will not continue; None if it will.
STORIES = {
    "it has not paused yet": (lambda c: c, None),
    "the hook sent it on": (lambda c: c.hook_continues(2, FEEDBACK), None),
    "the hook said nothing": (lambda c: c.end_turn(2), let_go("it gave no order to go on")),
    "the hook itself failed": (lambda c: c.reply(2).system(2, "stop_hook_summary", hookErrors=["jq: not found"]).status("idle"), let_go("it gave no order to go on")),
    "it sends it on once a turn": (lambda c: c.hook_continues(2, FEEDBACK).end_turn(3, hook_said="stop_hook_active=true"), let_go("it had already sent it on once in that turn")),
    "a new turn makes that old news": (lambda c: c.end_turn(2, hook_said="stop_hook_active=true").prompt(3, "Go on"), None),
    "it found its word": (lambda c: c.end_turn(2, hook_said=FOUND_THE_WORD), let_go("it found ALL_TASKS_COMPLETE in the transcript")),
    "and will find it again": (lambda c: c.end_turn(2, hook_said=FOUND_THE_WORD).prompt(3, "Go on"), let_go("it found ALL_TASKS_COMPLETE in the transcript")),
    "until that is far behind": (lambda c: many_calls(c.end_turn(2, hook_said=FOUND_THE_WORD).prompt(3, "Go on")), None),
    "or it sends it on after all": (lambda c: c.end_turn(2, hook_said=FOUND_THE_WORD).prompt(3, "Go on").hook_continues(4, FEEDBACK), None),
    "no hook ran": (lambda c: c.reply(2).status("idle"), "the agent's turn ended, and no hook sent it on"),
    "Esc": (lambda c: c.interrupt(2), "the agent was interrupted, which runs no hook"),
    "a server error": (lambda c: c.fail(2, "server_error"), ON_AN_ERROR),
    "logged out": (lambda c: c.fail(2, "authentication_failed"), ON_AN_ERROR),
    "a limit with no reset": (lambda c: c.fail(2, "rate_limit"), ON_AN_ERROR),
    "a limit that resets": (lambda c: c.hit_limit(2, "2pm (UTC)", 300), None),
    "a kill": (lambda c: c.kill(), "the agent's process has ended, so no hook will run"),
}  # fmt: skip


def last_word(scenario):
    loop = scenario.cli("why", 10, "--json").json["will_the_loop_continue"]
    return loop["continues"], next((s["detail"] for s in loop["steps"] if s["answer"] is False), None)


@pytest.mark.parametrize(("story", "why_not"), STORIES.values(), ids=STORIES)
def test_the_hooks_last_word_counts(scenario, new_executor, story, why_not):
    story(new_executor())
    assert last_word(scenario) == (why_not is None, why_not)


def test_a_later_tick_shows_that_another_session_has_taken_over(scenario, new_executor):
    scenario.commit(0)
    new_executor().end_turn(2)
    scenario.check(8, "1.1")
    scenario.commit(8)
    assert last_word(scenario) == (True, None)


@pytest.mark.parametrize("delegates", [False, True])
def test_a_hold_promises_no_stop_while_subagents_work_in_the_background(scenario, new_executor, delegates):
    claude = new_executor()
    if delegates:
        claude.delegate(2, TASK)
    said = " ".join(scenario.cli("hold", 3, "--reason", "Wait", "--dry-run").out.split())
    assert ("It may not stop this executor" in said, "Takes effect" in said) == (delegates, not delegates)
