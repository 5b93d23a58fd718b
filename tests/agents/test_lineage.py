"""One Claude Code executor, followed through the sessions and transcripts that it goes on in."""

import pytest

from tests.agents.looking import GONE, STOPPED, WAITING, WORKING, seen
from tests.writers.claude import NEWER, OLDER, folder_for
from tests.writers.records import epoch

both_styles = pytest.mark.parametrize("version", [OLDER, NEWER])
TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"

# What follows /clear at minute 3, and how that looks at minute 10.
AFTER_CLEAR = {
    "nothing": (lambda c: c, f"{STOPPED}: executor~ turn_ended"),
    "a prompt": (lambda c: c.prompt(4, "Go on"), f"{WORKING}: executor~ working"),
    "a permission prompt": (lambda c: c.prompt(4, "Go on").ask_permission(5, "Bash"), f"{WAITING}: executor~ waiting_for_you permission"),
    "the command again": (lambda c: c.command(4, "ralphharness:implement"), f"{WORKING}: executor working"),
    "a kill": (lambda c: c.prompt(4, "Go on").kill(), f"{GONE}: executor~ gone"),
    "an exit": (lambda c: c.prompt(4, "Go on").end_turn(5).exit(), f"{GONE}: executor~ gone exited"),
    "a second /clear": (lambda c: c.prompt(4, "Go on").end_turn(5).clear(6, "third").prompt(7, "Go on"), f"{WORKING}: executor~ working"),
    "a second at once": (lambda c: c.clear(3.1, "third").prompt(7, "Go on"), f"{WORKING}: executor~ working"),
    "a turn as the reviewer": (lambda c: c.prompt(4, "Be the external-reviewer"), f"{WORKING}: reviewer~ working"),
}  # fmt: skip


@both_styles
@pytest.mark.parametrize(("story", "expected"), AFTER_CLEAR.values(), ids=AFTER_CLEAR)
def test_an_executor_is_followed_through_clear(scenario, new_executor, version, story, expected):
    story(new_executor(version=version).end_turn(2).clear(3, "second"))
    assert seen(scenario, 10) == expected


def test_a_watcher_sees_no_death_at_any_step_of_clear(new_executor, watcher):
    claude = new_executor().end_turn(2)
    steps = [
        lambda: claude.close(3),
        lambda: claude.says_of_itself(sessionId="second", sessionSince=epoch(3) * 1000),
        lambda: claude.clear(3, "second"),
    ]
    looks = [watcher.look(2.9), *(step() and watcher.glance(3) for step in steps)]
    assert [look.partition(":")[0] for look in looks] == [WORKING] * 4


def test_a_subagent_works_on_through_clear(scenario, new_executor):
    claude = new_executor()
    subagent = claude.delegate(2, TASK)
    claude.clear(3, "second")
    subagent.use(80, "Edit")
    assert seen(scenario, 81) == f"{WORKING}: executor~ working"


@both_styles
@pytest.mark.parametrize("clears", [False, True])
def test_a_side_chat_does_not_take_the_place_of_an_executor_in_a_long_tool(
    scenario, new_claude, new_executor, version, clears
):
    new_executor(version=version).call(2, "Bash")
    chat = new_claude("chat", version=version).prompt(4, "What is a feed?").end_turn(5)
    (chat.clear(6, "chat-2").prompt(7, "And Atom?").end_turn(7) if clears else chat).exit()
    assert seen(scenario, 10) == f"{WORKING}: executor working"


@both_styles
def test_a_cleared_chat_does_not_inherit_from_an_executor_that_exited(
    scenario, new_claude, new_executor, version
):
    chat = new_claude("chat", version=version).prompt(1, "What is a feed?").end_turn(2)
    new_executor(version=version).end_turn(3).exit()
    chat.clear(6, "chat-2").prompt(7, "And Atom?")
    assert seen(scenario, 10) == f"{GONE}: executor gone exited, None working"


def test_a_session_sent_to_the_background_is_alive_at_every_step(scenario, new_claude, new_executor):
    new_executor().hand_over(2, "behind").exit()
    assert seen(scenario, 2.1) == f"{WORKING}: executor working"
    behind = new_claude("behind").status("busy", minute=2.1)
    assert (seen(scenario, 5), scenario.codes(5)) == (f"{WORKING}: executor working", [])
    behind.ask_permission(6, "Bash")
    assert seen(scenario, 7) == f"{WAITING}: executor waiting_for_you permission"


def test_a_session_that_nothing_takes_up_in_the_background_is_gone_after_a_minute(scenario, new_executor):
    new_executor().hand_over(2, "behind").exit()
    assert seen(scenario, 3) == f"{GONE}: executor gone exited"


def test_the_process_that_handed_over_may_go_on_saying_busy(scenario, new_claude, new_executor):
    new_executor().hand_over(2, "behind")
    new_claude("behind").request(3).end_turn(4)
    assert seen(scenario, 10) == f"{STOPPED}: executor turn_ended"


def test_an_executor_that_is_resumed_in_another_folder_is_followed(scenario, new_executor, spawn, tmp_path):
    claude = new_executor().end_turn(2).exit().resume(spawn(), elsewhere=tmp_path).prompt(5, "Go on")
    assert seen(scenario, 10) == f"{WORKING}: executor working"
    claude.kill()
    assert seen(scenario, 10) == f"{GONE}: executor gone"


@pytest.mark.parametrize("clears", [False, True])
def test_a_watcher_follows_an_executor_that_takes_its_transcript_out_of_the_project(
    new_executor, watcher, tmp_path, clears
):
    claude = new_executor().end_turn(2)
    if clears:
        claude.clear(2, "second")
    watcher.look(3)
    claude.move_to(tmp_path).prompt(3, "Go on")
    role = "executor~" if clears else "executor"
    assert [watcher.glance(4), watcher.look(5)] == [f"{WORKING}: {role} working"] * 2
    claude.kill()
    assert [watcher.glance(6), watcher.look(7)] == [f"{GONE}: {role} gone"] * 2


@pytest.mark.parametrize("stub_is_nearer", [True, False])
def test_a_stub_of_the_transcript_in_another_folder_hides_nothing(
    scenario, new_executor, config_dir, tmp_path, stub_is_nearer
):
    claude = new_executor().ask_permission(2, "Bash")
    far = folder_for(config_dir / "claude", tmp_path / "elsewhere") / claude.path.name
    far.parent.mkdir()
    if stub_is_nearer:
        claude.path.rename(far)
    else:
        claude.path = far
    claude.bookkeeping("last-prompt")
    assert seen(scenario, 10) == f"{WAITING}: executor waiting_for_you permission"
