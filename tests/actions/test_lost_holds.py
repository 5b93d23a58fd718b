"""A hold that is only a flag in the state file can be overwritten, and the person must hear of it."""

import pytest

from reviewtop.journal import agent_states, own_writes
from reviewtop.journal.store import Journal
from reviewtop.model.agents import Agent, AgentState, Role
from reviewtop.model.decisions import FlagHold
from tests.scenario import at, configure

CODE = "hold_overwritten"


@pytest.fixture
def plain(scenario):
    scenario.spec.reviewed = False
    scenario.state()
    configure('harness = "smart-ralph"\n')
    return scenario


def act(run, command, minute, *options):
    return run.cli(command, minute, "--reason", "wait for me", "--yes", *options)


def said(run, minute, *options):
    status = run.status(minute, *options)
    return status["cause"], CODE in [finding["code"] for finding in status["findings"]]


@pytest.mark.parametrize("fields", [{}, {"awaitingApproval": False}])
def test_it_needs_you_with_the_evidence_and_both_ways_on(plain, fields):
    act(plain, "hold", 1)
    plain.state(3, globalIteration=2, **fields)
    status = plain.status(3)
    assert (status["attention"], said(plain, 3)) == ("needs_you", (CODE, True))
    assert "wait for me" in status["headline"]
    assert all(way in status["next_step"] for way in ("reviewtop hold", "reviewtop release", "Esc"))
    assert ".ralph-state.json" in plain.cli("why", 3).out
    plain.check(8, "1.1")
    plain.state(8)
    assert said(plain, 9) == (CODE, True)


def test_a_release_lets_it_go_and_writes_nothing(plain):
    act(plain, "hold", 1)
    plain.state(3)
    before = plain.contents()
    act(plain, "release", 4, "--dry-run")
    assert said(plain, 4) == (CODE, True)
    assert (act(plain, "release", 4).status, plain.contents()) == (0, before)
    assert said(plain, 5) == ("recent_activity", False)


def test_a_second_hold_holds(plain):
    act(plain, "hold", 1)
    plain.state(3)
    assert act(plain, "hold", 4).status == 0
    assert said(plain, 5) == ("state_approval", False)


def test_a_run_that_finished_over_it_says_so(plain):
    act(plain, "hold", 1)
    plain.finish(3)
    assert said(plain, 5) == ("all_tasks_checked", True)
    act(plain, "release", 6)
    assert said(plain, 7) == ("all_tasks_checked", False)


def test_a_hold_is_given_a_moment_to_reach_the_file(plain):
    own_writes.add_hold(Journal(), str(plain.folder), FlagHold("1.1", "wait", at(1)))
    assert [said(plain, minute) for minute in (1, 2)] == [("recent_activity", False), (CODE, True)]


def test_an_unreadable_state_is_not_taken_for_an_overwritten_one(plain):
    act(plain, "hold", 1)
    plain.write(".ralph-state.json", "{", 3)
    assert not said(plain, 5)[1]


def test_resuming_a_run_that_the_hold_had_stopped_is_no_alarm(plain):
    act(plain, "hold", 1)
    for minute, state in ((2, AgentState.TURN_ENDED), (9, AgentState.WORKING)):
        agent = Agent(program="claude", session="s", cwd=str(plain.root), state=state, role=Role.EXECUTOR)
        agent_states.add(Journal(), str(plain.folder), at(minute), [agent])
    plain.state(10)
    assert said(plain, 11) == ("recent_activity", True)


def test_with_the_harness_unknown_the_signal_does_not_vouch_for_the_flag(plain):
    configure("")
    act(plain, "hold", 1)
    plain.state(3)
    assert said(plain, 4) == ("open_signal", True)
    assert said(plain, 4, "--harness", "ralphharness") == ("open_signal", False)
    act(plain, "release", 5)
    assert said(plain, 6) == ("recent_activity", False)
