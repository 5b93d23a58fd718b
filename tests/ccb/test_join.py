import shutil

import pytest

from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.demo.ccb import CcbChain, CcbProject, review_request
from tests.ccb.scenario import LONG, PASS, REWORK, START, TASK, Scenario, at, codes, facts, runs_in


def expire_artifacts(scenario):
    shutil.rmtree(scenario.ccb.state / "ccbd/artifacts")


def test_a_chain_is_joined_whole(tmp_path):
    run = Scenario(tmp_path).hops(REWORK, PASS).finish().rule().run()
    assert (run.name, run.loop, run.coder, run.reviewer) == ("parser", "lp1", "coder", "reviewer")
    assert (run.rework_rounds, run.max_rework_rounds, run.ruling.status) == (1, 2, "integrated")
    assert facts(run) == (["rework_required", "pass"], "done", [])
    first = run.hops[0]
    assert (first.asked_at, first.duration.seconds, run.active_at) == (at(10), 10, at(50))
    assert first.findings == ("src/app.py:3 drops the last row",)
    assert first.request.values("Allowed paths") == ("src", "tests")
    assert first.request.values("Blockers") == ("none",)


def test_ordinary_delegation_is_no_chain(tmp_path):
    chain = CcbProject(tmp_path).start(START, "Summarise the logs.")
    chain.ask(at(1), "Count the errors, and give each one's HTTP status: 404 and so on.")
    chain.review(at(2), "Twelve.")
    assert runs_in(tmp_path) == ()


def test_asking_for_a_verdict_makes_it_one(tmp_path):
    CcbProject(tmp_path).start(START, "Fix the parser.").ask(at(1))
    (run,) = runs_in(tmp_path)
    assert (run.reviewer, run.loop, len(run.hops)) == ("reviewer", None, 1)


def test_a_lead_who_hands_out_the_task_is_not_a_coder(tmp_path):
    lead = CcbProject(tmp_path).start(START, "Ship it.", coder="lead", reviewer="coder")
    lead.ask(at(1), f"{TASK}\nExpect status: pass from the reviewer.")
    assert [run.coder for run in runs_in(tmp_path)] == ["coder"]


def test_a_request_that_quotes_the_task_starts_no_second_chain(tmp_path):
    run = Scenario(tmp_path).ask(review_request("parser") + TASK, reviewer="another").run()
    assert run.coder == "coder"


def test_a_retried_review_is_one_hop(tmp_path):
    scenario = Scenario(tmp_path).ask()
    first_job = scenario.run().hops[0].job_id
    scenario.chain.retry(scenario.tick())
    assert facts(scenario.run()) == ([None], None, [])
    (hop,) = scenario.review(PASS).run().hops
    assert (hop.verdict, hop.attempts, hop.job_id) == ("pass", 2, first_job)
    assert hop.reply.job_id != first_job


def test_a_notice_is_never_a_pass(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS)
    scenario.edit_rows("replies", lambda row: row | {"diagnostics": {"notice": True}})
    assert facts(scenario.run()) == (["no_verdict"], None, [])


def test_a_silenced_task_is_judged_by_the_job_record(tmp_path):
    ccb = CcbProject(tmp_path)
    chain = CcbChain(ccb, ccb.send(START, "user", "coder", TASK, silence=True), "reviewer", "parser")
    chain.finish(at(1), "status: blocked")
    ccb.heartbeat(at(1))
    assert facts(*runs_in(tmp_path)) == ([], "blocked", [])


def test_an_expired_artifact_leaves_its_preview(tmp_path):
    scenario = Scenario(tmp_path).ask(LONG + review_request("parser")).review(PASS + LONG).finish()
    expire_artifacts(scenario)
    run = scenario.run()
    assert facts(run) == (["pass"], "done", [])
    assert (run.hops[0].reply.source, run.hops[0].reply.cut) == ("preview", True)
    assert any("second status line" in gap for gap in run.verdict.not_known)


def test_the_loop_state_restores_what_a_preview_hides(tmp_path):
    scenario = Scenario(tmp_path).hops(f"{PASS}{LONG}status: blocked").finish().rule()
    expire_artifacts(scenario)
    (hop,) = scenario.run().hops
    assert (hop.verdict, hop.reply.source) == ("malformed", "loop_state")


@pytest.mark.parametrize("limit", [1, None], ids=["loop", "no loop"])
@pytest.mark.parametrize("gone", ["agents", "ccbd/attempts", "ccbd/messages", "runtime"])
def test_no_single_source_is_required(tmp_path, limit, gone):
    scenario = Scenario(tmp_path, limit).hops(REWORK, PASS).finish()
    before = scenario.run()
    shutil.rmtree(tmp_path / ".ccb" / gone, ignore_errors=True)
    after = scenario.run()
    assert (after.id, after.max_rework_rounds, facts(after)[:2]) == (before.id, limit, facts(before)[:2])
    assert codes(after) == (["records_missing"] if gone.startswith("ccbd") else [])  # CCB never deletes these


def test_a_reply_that_is_lost_accuses_nobody(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish()
    scenario.edit_rows("replies", lambda row: {} if row["agent_name"] == "reviewer" else row)
    run = scenario.run()
    assert (codes(run), run.verdict.attention, run.verdict.cause) == (
        ["records_missing"],
        "unknown",
        "reply_lost",
    )


def test_an_edge_that_is_late_is_no_plain_ask(tmp_path):
    scenario = Scenario(tmp_path).ask()
    scenario.log("edges").unlink()
    assert facts(scenario.run()) == ([], None, [])
    shutil.rmtree(tmp_path / ".ccb/agents")
    assert facts(scenario.run()) == ([], None, [])


def test_a_wiped_state_leaves_the_node_unknown(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish()
    for folder in ("agents", "ccbd"):
        shutil.rmtree(tmp_path / ".ccb" / folder)
    assert scenario.run().verdict.cause == "no_records"


def test_escape_sequences_are_judged_raw_and_never_kept(tmp_path):
    escape = "\x1b]0;owned\x07"
    scenario = (
        Scenario(tmp_path).ask(f"Node: {escape}", reviewer=f"r{escape}").review(f"{escape}status: pass")
    )
    run = scenario.ask().review("status: pass\x1c- fine").finish(f"status: done\n{escape}").run()
    assert [hop.verdict for hop in run.hops] == ["malformed", "pass"]
    assert "\\x1b" not in repr((run, chain_events(run)))
