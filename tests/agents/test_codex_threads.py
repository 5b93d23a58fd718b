"""A Codex executor: how it is started, what it waits for, and the rollouts that it goes on in."""

import signal

import psutil
import pytest

from tests.agents.looking import GONE, STOPPED, WAITING, WORKING, seen
from tests.scenario import eventually
from tests.writers.codex import CodexSession

IMPLEMENT = "$ralph-specum-implement feed"
AT_WORK, DEAD = f"{WORKING}: executor working", f"{GONE}: executor gone"
ASKS = f"{WAITING}: executor waiting_for_you"


@pytest.fixture
def codex(scenario, config_dir):
    """No process holds its rollout yet."""
    return CodexSession(config_dir / "codex", scenario.root)


@pytest.mark.parametrize(
    ("typed", "drives"),
    [
        ("$ralph-specum implement feed", True),
        ("$ralph-specum:implement feed", True),
        ("$ralph-specum:ralph-specum-implement feed", True),
        ("Please use $smart-ralph:ralph-specum implement feed", True),
        ("[$ralph-specum-implement](/skills/implement/SKILL.md) feed", True),
        ("[$ralph-specum](/skills/main/SKILL.md) resume feed", True),
        ("$ralph-specum status feed", False),
        ("$ralph-specum implementation notes", False),
        ("ralph-specum implement feed", False),
        ("$tidy-implement feed", False),
    ],
)
def test_each_spelling_of_the_skill_makes_an_executor(scenario, codex, spawn, typed, drives):
    codex.hold(spawn).prompt(1, typed)
    (agent,) = scenario.status(5)["agents"]
    assert (agent["role"], agent["inferred"]) == (("executor", False) if drives else (None, True))


def test_the_command_may_lie_in_the_middle_of_a_long_rollout(scenario, codex):
    for text in ("Have a look", IMPLEMENT, "Go on"):
        codex.prompt(1, text).shell(1, "make").output(1, "x" * 400_000).end_turn(1)
    codex.prompt(2, "Go on")
    assert seen(scenario, 10) == DEAD


WAITS = {
    "a question": (lambda c: c.call(2, "request_user_input"), {2.5: f"{ASKS} question"}),
    "a question answered": (lambda c: c.call(2, "request_user_input").output(3), {10: AT_WORK}),
    "a request for permissions": (lambda c: c.call(2, "request_permissions"), {2.5: f"{ASKS} permission"}),
    "an escalated call": (lambda c: c.escalate(2, "make"), {2.9: AT_WORK, 3: f"{ASKS} permission"}),
    "an escalated call that started": (lambda c: c.escalate(2, "make").output(2.5).call(2.5, "write_stdin"), {10: AT_WORK}),
    "nobody is ever asked": (lambda c: c.prompt(2, "Go on", approval_policy="never").escalate(2, "make"), {10: AT_WORK}),
    "an ordinary call": (lambda c: c.shell(2, "make"), {10: AT_WORK}),
}  # fmt: skip


@pytest.mark.parametrize(("story", "expected"), WAITS.values(), ids=WAITS)
def test_it_waits_for_a_person(scenario, codex, spawn, story, expected):
    story(codex.hold(spawn).prompt(1, IMPLEMENT))
    assert {minute: seen(scenario, minute) for minute in expected} == expected


def test_it_can_be_suspended(scenario, codex, spawn):
    codex.hold(spawn).prompt(1, IMPLEMENT).process.send_signal(signal.SIGSTOP)
    eventually(lambda: psutil.Process(codex.process.pid).status() == psutil.STATUS_STOPPED)
    assert seen(scenario, 10) == f"{ASKS} suspended"


def test_a_subagents_subagent_works_waits_and_ends_for_its_executor(scenario, codex, spawn):
    child = codex.hold(spawn).prompt(1, IMPLEMENT).end_turn(2).child(2).prompt(2, "Do 1.1").end_turn(3)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": child.name}}}
    nested = CodexSession(codex.home, scenario.root, "nested", 3, source=source).hold(spawn)
    nested.prompt(3, "Test it").shell(88, "make")
    assert seen(scenario, 90) == AT_WORK
    nested.output(90).call(90, "request_user_input")
    assert seen(scenario, 91) == f"{ASKS} question"
    nested.output(92).end_turn(93)
    assert [seen(scenario, 94.9), seen(scenario, 95)] == [
        f"{verdict}: executor turn_ended" for verdict in (WORKING, STOPPED)
    ]


def test_its_subagents_die_with_it(scenario, codex):
    codex.prompt(1, IMPLEMENT).child(2).prompt(2, "Do 1.1").shell(3, "make")
    assert seen(scenario, 10) == DEAD


def test_in_another_pid_namespace_its_records_show_that_it_lives(scenario, codex, watcher):
    codex.prompt(1, IMPLEMENT)
    assert [watcher.look(1.5), seen(scenario, 1.9), seen(scenario, 2)] == [AT_WORK, AT_WORK, DEAD]
    codex.shell(1.8, "make")
    assert [watcher.look(10), watcher.look(62)] == [AT_WORK, "needs_you stopped: executor working"]


def test_a_watcher_that_saw_its_process_knows_of_its_death_at_once(codex, spawn, watcher):
    codex.hold(spawn).prompt(1, IMPLEMENT)
    watcher.look(1)
    codex.kill()
    assert [watcher.glance(1.1), watcher.look(1.2)] == [DEAD, DEAD]


@pytest.mark.parametrize("same_thread", [True, False])
def test_a_reverted_thread_goes_on_in_another_rollout(scenario, codex, spawn, same_thread):
    reverted = codex.prompt(1, IMPLEMENT).interrupt(2).revert(3, "second", same_thread)
    reverted.hold(spawn).prompt(3, "Try again")
    assert seen(scenario, 10) == AT_WORK
    reverted.kill()
    assert seen(scenario, 10) == DEAD


def test_it_belongs_to_the_folder_of_its_latest_turn(scenario, config_dir, spawn, tmp_path, watcher):
    codex = CodexSession(config_dir / "codex", tmp_path / "other").hold(spawn).prompt(1, "Hello").end_turn(1)
    assert watcher.look(2) == f"{WORKING}: "
    codex.resume_in(scenario.root).prompt(2, IMPLEMENT).shell(2, "make").output(3, "x" * 400_000)
    assert [watcher.look(10), seen(scenario, 10)] == [AT_WORK, AT_WORK]
