from datetime import timedelta

import pytest
from msgspec.structs import replace

from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.dispute import compare_hops
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.model.times import LATEST
from tests.ccb.scenario import BLOCKED, NON_CONVERGED, OTHER_REWORK, PASS, REWORK, Scenario, records_in


def stopped(scenario):
    scenario.ccb.heartbeat(scenario.tick(), mounted=False)
    return scenario


def silent(scenario, seconds):
    scenario.seconds += seconds
    return scenario


def given_up(scenario):
    scenario.chain.fail_hop(scenario.tick(), "chain_continuation_submit_failed")
    return scenario


def queued(scenario):
    scenario.chain.hand_over(scenario.now)
    return scenario


def reviewed(scenario):
    return scenario.ask().review(REWORK, hand_over=False)


CASES = [
    ("working", "awaiting_coder", lambda s: s),
    ("working", "awaiting_reviewer", lambda s: s.ask().wait(1799)),
    ("working", "awaiting_coder", lambda s: s.hops(REWORK, OTHER_REWORK)),
    ("working", "awaiting_handover", lambda s: reviewed(s).wait(59)),
    ("working", "awaiting_coder", lambda s: queued(reviewed(s)).wait(599)),
    ("working", "awaiting_reviewer", lambda s: silent(s.ask(), 15)),
    ("at_risk", "daemon_silent", lambda s: silent(s.ask(), 16)),
    ("at_risk", "long_wait", lambda s: s.ask().wait(1800)),
    ("at_risk", "repeated_findings", lambda s: s.hops(REWORK, REWORK).ask()),
    ("at_risk", "no_verdict", lambda s: s.ask().review("", status="failed")),
    ("at_risk", "loop_ended", lambda s: s.ask().abort("out_of_capacity")),
    ("at_risk", "long_wait", lambda s: s.ask().wait(3599)),
    ("needs_you", "long_wait", lambda s: s.ask().wait(3600)),
    ("needs_you", "long_wait", lambda s: s.hops(REWORK, REWORK).wait(86400)),
    ("needs_you", "loop_ended", lambda s: s.ask().abort("out_of_capacity").wait(3600)),
    ("needs_you", "daemon_dead", lambda s: silent(s.ask(), 600)),
    ("needs_you", "daemon_stopped", lambda s: stopped(s.ask())),
    ("needs_you", "continuation_lost", lambda s: reviewed(s).wait(60)),
    ("needs_you", "continuation_lost", lambda s: queued(reviewed(s)).wait(600)),
    ("needs_you", "hop_failed", lambda s: given_up(reviewed(s))),
    ("needs_you", "blocked", lambda s: s.hops(BLOCKED).finish("status: blocked")),
    ("needs_you", "needs_rework", lambda s: s.hops(NON_CONVERGED).finish("status: needs_rework")),
    ("needs_you", "coder_failed", lambda s: s.hops(PASS).finish("status: done", status="cancelled")),
    ("needs_you", "boundary_broken", lambda s: stopped(s.finish())),
    ("done", "passed", lambda s: stopped(s.hops(REWORK, REWORK, PASS).finish())),
    ("done", "passed_but_rejected", lambda s: s.hops(PASS).finish().rule("review_chain_edge_not_done")),
]
every_case = pytest.mark.parametrize(("attention", "cause", "play"), CASES, ids=[case[1] for case in CASES])


@every_case
def test_attention(tmp_path, attention, cause, play):
    verdict = play(Scenario(tmp_path)).run().verdict
    assert (verdict.attention, verdict.cause) == (attention, cause)
    (deciding,) = (step for step in verdict.steps if step.deciding)
    assert deciding.refs
    assert len(verdict.headline) <= 70


@every_case
def test_an_assessment_holds_until_it_says(tmp_path, attention, cause, play):
    now = play(Scenario(tmp_path)).now
    records = records_in(tmp_path)
    for _ in range(3):
        (run,) = assess_chains(records, now)
        assert run.valid_until > now
        (just_before,) = assess_chains(records, run.valid_until - timedelta.resolution)
        daemon = just_before.daemon if run.waiting else run.daemon  # it no longer matters to one that ended
        assert replace(just_before, valid_until=run.valid_until, daemon=daemon) == run
        if (now := run.valid_until) == LATEST:
            break


def test_a_hung_turn_needs_you_until_it_is_dormant(tmp_path):
    scenario = Scenario(tmp_path).ask()
    causes = [scenario.wait(7 * 86400).run().verdict.cause for _ in range(2)]
    assert causes == ["long_wait", "dormant"]


def test_a_wait_says_who_and_how_long(tmp_path):
    run = Scenario(tmp_path).hops(REWORK).ask().wait(250).run()
    assert run.verdict.headline == "Waiting for 4m on the reviewer at hop 2"
    assert (run.waiting.agent, run.waiting.since) == ("reviewer", run.hops[1].asked_at)
    assert run.daemon.state == "running"


def test_the_timeline_tells_the_story_with_whole_texts(tmp_path):
    scenario = Scenario(tmp_path).hops(REWORK, BLOCKED).finish("status: blocked").rule("not_done")
    story = chain_events(scenario.run())
    assert [(moment.agent, moment.mark) for moment in story] == [
        ("coder", None),
        ("coder", None),
        ("reviewer", "round"),
        ("coder", None),
        ("reviewer", "escalation"),
        ("coder", None),
        ("CCB", None),
    ]
    assert (story[2].text, story[2].body) == (
        "Hop 1: rework required · src/app.py:3 drops the last row",
        REWORK,
    )
    assert {(moment.basis, moment.kind) for moment in story} == {("logged", "hop")}


@pytest.mark.parametrize("padding", ["", "same\n" * 1000], ids=["short", "long"])
def test_comparing_hops_shows_what_changed(tmp_path, padding):
    scenario = Scenario(tmp_path).ask("Node: a\nold").review(f"status: rework_required\n{padding}")
    lines = compare_hops(*scenario.ask("Node: a\nnew").review(f"status: pass\n{padding}").run().hops)
    changed = [line for line in lines if not line.startswith("  ")]
    assert changed == ["- status: rework_required", "+ status: pass", "- old", "+ new"]
    assert "  Node: a" in lines
