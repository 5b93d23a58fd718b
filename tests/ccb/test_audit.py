import shutil

import pytest

from reviewtop.ccb.rules.audit import RULES
from reviewtop.demo.ccb import review_request
from tests.ccb.scenario import (
    BLOCKED,
    LONG,
    NON_CONVERGED,
    OTHER_REWORK,
    PASS,
    REWORK,
    Scenario,
    codes,
    runs_in,
)

COMPLETE = review_request("parser")


def changing(*paths):
    return review_request("parser", changed_paths=list(paths))


BREACHES = [
    ("wrong_reviewer", lambda s: s.hops(REWORK).ask(reviewer="someone-else")),
    ("plain_ask", lambda s: s.hops(PASS).finish().side_ask()),
    ("silence", lambda s: s.side_ask(silence=True)),
    ("silence", lambda s: s.ask(silence=True)),
    ("multiple_targets", lambda s: s.side_ask(silence=True, broadcast=True)),
    ("reviewer_status_malformed", lambda s: s.hops("Fine by me.\nstatus: pass")),
    ("reviewer_status_malformed", lambda s: s.hops("")),
    ("coder_status_malformed", lambda s: s.hops(PASS).finish("Done!")),
    ("done_without_pass", lambda s: s.finish()),
    ("done_without_pass", lambda s: s.hops(REWORK).finish()),
    ("done_without_pass", lambda s: s.hops(BLOCKED).finish()),
    ("done_without_pass", lambda s: s.ask().review(PASS, status="cancelled").finish()),
    ("hop_after_final_verdict", lambda s: s.hops(BLOCKED, PASS).finish()),
    ("terminal_contradicts_verdict", lambda s: s.hops(NON_CONVERGED).finish("status: blocked")),
    ("terminal_contradicts_verdict", lambda s: s.hops(PASS).finish("status: needs_rework")),
    ("rework_limit_exceeded", lambda s: s.hops(REWORK, OTHER_REWORK, REWORK).ask()),
    ("edited_after_review", lambda s: s.hops(PASS).finish().rule("review_chain_tree_digest_mismatch")),
    ("coder_commit", lambda s: s.hops(PASS).finish().abort("provider_created_authority_commit")),
    ("path_outside_allowed", lambda s: s.abort("node_scope_violation")),
    ("path_outside_allowed", lambda s: s.ask(changing("src/a.py", "`srcs/b.py` (new)"))),
    ("path_outside_allowed", lambda s: s.ask(changing("src/../setup.py"))),
    ("authority_path_changed", lambda s: s.abort("node_authority_path_violation")),
    ("coder_reply_spilled", lambda s: s.hops(PASS).finish(f"status: done\n{LONG}")),
    ("done_claimed_while_awaiting_review", lambda s: s.ask(saying="status: done")),
    ("no_artifact_reply", lambda s: s.ask(artifact_reply=False)),
    ("missing_request_fields", lambda s: s.ask(COMPLETE.replace("Blockers:", "Snags:"))),
    ("missing_machine_line_instruction", lambda s: s.ask(COMPLETE.replace("- status: blocked\n", ""))),
]

OBEDIENT = {
    "not yet asked": lambda s: s,
    "awaiting review": lambda s: s.ask(),
    "pass": lambda s: s.hops(PASS).finish().rule(),
    "pass at the limit": lambda s: s.hops(REWORK, OTHER_REWORK, PASS).finish(),
    "limit used up": lambda s: s.hops(REWORK, REWORK, REWORK).finish("status: needs_rework"),
    "blocked": lambda s: s.hops(BLOCKED).finish("status: blocked"),
    "blocked before any review": lambda s: s.finish("status: blocked"),
    "non-converged": lambda s: s.hops(REWORK, NON_CONVERGED).finish("status: needs_rework"),
    "reviewer crashed": lambda s: s.ask().review("", status="failed").finish("status: blocked"),
    "coder cancelled": lambda s: s.hops(PASS).finish("", status="cancelled"),
    "long request and reply": lambda s: s.ask(COMPLETE + LONG).review(PASS + LONG).finish(),
    "prose for changed paths": lambda s: s.ask(changing("./src/a.py", "none", "see the diff.", "/abs/a.py")),
    "an ask long after the end": lambda s: s.hops(PASS).finish().wait(3600).side_ask(),
    "failed by CCB alone": lambda s: s.hops(PASS).finish().rule("review_chain_child_not_completed"),
}


@pytest.mark.parametrize(("code", "play"), BREACHES, ids=[code for code, _ in BREACHES])
def test_a_breach_gives_its_finding_and_no_other(tmp_path, code, play):
    run = play(Scenario(tmp_path)).run()
    assert codes(run) == [code]
    assert run.findings[0].ref is not None
    assert (run.verdict.cause == "boundary_broken") == (run.findings[0].severity == "error")
    assert len(run.verdict.headline) <= 70


def test_every_rule_has_a_case():
    assert {code for code, _ in BREACHES} == RULES.keys()


@pytest.mark.parametrize("play", OBEDIENT.values(), ids=OBEDIENT)
def test_an_obedient_chain_has_no_findings(tmp_path, play):
    assert codes(play(Scenario(tmp_path)).run()) == []


def test_outside_a_loop_there_is_no_limit_and_a_long_reply_is_fine(tmp_path):
    run = Scenario(tmp_path, limit=None).hops(*[REWORK] * 5, PASS).finish(f"status: done\n{LONG}").run()
    assert (run.max_rework_rounds, run.terminal, codes(run)) == (None, "done", [])


def test_a_malformed_reply_points_at_its_line(tmp_path):
    (finding,) = Scenario(tmp_path).hops("status: pass\nTests:\n- Status: green").run().findings
    assert "- Status: green" in finding.message
    assert (finding.ref.line, finding.ref.file.endswith(".txt")) == (3, True)


def test_breaches_outlive_the_job_logs(tmp_path):
    scenario = Scenario(tmp_path).ask(silence=True, artifact_reply=False).review(PASS).finish().side_ask()
    shutil.rmtree(tmp_path / ".ccb/agents")
    assert codes(scenario.run()) == ["no_artifact_reply", "plain_ask", "silence"]


def test_an_ask_belongs_to_the_task_that_the_coder_had_taken_up(tmp_path):
    scenario = Scenario(tmp_path, limit=None).hops(PASS).finish()
    other_work = scenario.ccb.send(scenario.tick(), "user", "coder", "Tidy the README.", queued=True)
    scenario.side_ask(silence=True)
    other_work.run(scenario.tick())
    assert codes(scenario.side_ask().run()) == ["silence"]


def test_an_abort_blames_only_the_node_it_names(tmp_path):
    scenario = Scenario(tmp_path)
    scenario.loop.start(scenario.tick(), "parser-2")
    scenario.abort("provider_created_authority_commit")
    assert [codes(run) for run in runs_in(tmp_path)] == [["coder_commit"], []]
