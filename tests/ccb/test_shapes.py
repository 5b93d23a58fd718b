"""The shapes that real chains take, as `status --json` gives them."""

import pytest

from reviewtop.demo.ccb import review_request
from tests.scenario import cli
from tests.writers.ccb import PASS, REWORK, CcbScript
from tests.writers.documents import pick, runs_at, time_at, verdict_of

LONG = "One more line of notes.\n" * 300
PASSED, BROKEN = "done passed", "needs_you boundary_broken"


def chains(script, *options):
    return {run["node"]: run for run in runs_at(script.root, script.minute, *options).values()}


def outline(run):
    """Such as "rework_required pass > done", with ? for what is awaited."""
    return " ".join([*(hop["verdict"] or "?" for hop in run["hops"]), ">", run["terminal"] or "?"])


def codes(run):
    return sorted(finding["code"] for finding in run["findings"])


# The story, then the chain's outline, verdict and findings.
SHAPES = {
    "a pass": (lambda s: s.node().hops(PASS).finish().rule().round_review(), "pass > done", PASSED, []),
    "rework, then a pass": (lambda s: s.node().hops(REWORK, PASS).finish().rule(), "rework_required pass > done", PASSED, []),
    "blocked": (lambda s: s.node().hops("status: blocked").finish("status: blocked"), "blocked > blocked", "needs_you blocked", []),
    "no convergence": (lambda s: s.node().hops(REWORK, "status: non_converged").finish("status: needs_rework"), "rework_required non_converged > needs_rework", "needs_you needs_rework", []),
    "the limit is used up": (lambda s: s.node().hops(REWORK, REWORK).finish("status: needs_rework"), "rework_required rework_required > needs_rework", "needs_you needs_rework", []),
    "the limit is passed": (lambda s: s.node().hops(REWORK, REWORK, PASS).finish(), "rework_required rework_required pass > done", BROKEN, ["rework_limit_exceeded"]),
    "a preamble": (lambda s: s.node().hops(f"Reviewed.\n{PASS}").finish(), "malformed > done", BROKEN, ["done_without_pass", "reviewer_status_malformed"]),
    "a second status line": (lambda s: s.node().hops(f"{PASS}* Status: tidy").finish(), "malformed > done", BROKEN, ["done_without_pass", "reviewer_status_malformed"]),
    "a coder's status in bold": (lambda s: s.node().hops(PASS).finish("**status: done**"), "pass > malformed", BROKEN, ["coder_status_malformed"]),
    "awaiting review": (lambda s: s.node().ask(), "? > ?", "working awaiting_reviewer", []),
    "reworking": (lambda s: s.node().hops(REWORK), "rework_required > ?", "working awaiting_coder", []),
    "awaiting a second review": (lambda s: s.node().hops(REWORK).ask(), "rework_required ? > ?", "working awaiting_reviewer", []),
    "shut down in a review": (lambda s: s.node().hops(REWORK).ask().shut_down(), "rework_required no_verdict > ?", "needs_you daemon_stopped", []),
    "done with no review": (lambda s: s.node().finish().rule("review_chain_missing"), "> done", BROKEN, ["done_without_pass"]),
    "an edit after the pass": (lambda s: s.node().hops(PASS).finish().rule("review_chain_tree_digest_mismatch"), "pass > done", BROKEN, ["edited_after_review"]),
    "a commit": (lambda s: s.node().hops(PASS).finish().abort("provider_created_authority_commit"), "pass > done", BROKEN, ["coder_commit"]),
    "faults that CCB lets through": (
        lambda s: s.node().ask("Please look.", silence=True, artifact_reply=False, saying="status: done").review(PASS).finish().rule(),
        "pass > done",
        BROKEN,
        ["done_claimed_while_awaiting_review", "missing_machine_line_instruction", "missing_request_fields", "no_artifact_reply", "silence"],
    ),
    "another reviewer, outside a loop": (lambda s: s.task().hops(REWORK).ask(reviewer="stranger").review(PASS).finish(), "rework_required pass > done", BROKEN, ["wrong_reviewer"]),
    "asks outside the chain": (
        lambda s: s.task().side_ask("ann", "bob", silence=True).side_ask("ann", silence=True).finish().side_ask("ann"),
        "> done",
        BROKEN,
        ["done_without_pass", "multiple_targets", "multiple_targets", "plain_ask", "silence"],
    ),
    "a delivered reply is no new task": (lambda s: s.task().hops(PASS).finish().side_ask("ann").side_ask("bob"), "pass > done", BROKEN, ["plain_ask", "plain_ask"]),
    "long requests and replies": (lambda s: s.node().ask(review_request("feed") + LONG).review(PASS + LONG).finish(), "pass > done", PASSED, []),
    "a long final reply": (lambda s: s.node().hops(PASS).finish(f"status: done\n{LONG}"), "pass > done", BROKEN, ["coder_reply_spilled"]),
    "a pass on a retry": (lambda s: s.node().ask().retry().review(PASS).finish().rule("review_chain_child_not_completed"), "pass > done", "done passed_but_rejected", []),
    "the reviewer fails for good": (lambda s: s.node().ask().retry().retry().review("", status="failed").finish("status: blocked"), "no_verdict > blocked", "needs_you blocked", []),
    "after a restart": (lambda s: s.task().hops(REWORK, PASS).finish().restart_next_day(), "rework_required pass > done", PASSED, []),
}  # fmt: skip


@pytest.mark.parametrize(("story", "shape", "verdict", "findings"), SHAPES.values(), ids=SHAPES)
def test_a_shape_reads_as_it_was_played(tmp_path, story, shape, verdict, findings):
    script = story(CcbScript(tmp_path))
    (run,) = runs_at(tmp_path, script.minute).values()
    assert (outline(run), verdict_of(run), codes(run)) == (shape, verdict, findings)


@pytest.mark.parametrize("state_root", [None, "elsewhere"])
def test_a_chain_says_who_took_part_and_what_ccb_ruled(tmp_path, state_root):
    script = CcbScript(tmp_path / "shop", state_root and tmp_path / state_root)
    script.node().ask().retry().review(REWORK).hops(PASS).finish().rule("review_chain_child_not_completed")
    run = chains(script)["feed"]
    expected = {
        "loop": "lp1",
        "root_job_id": script.chain.root.id,
        "root_message_id": script.chain.root.message_id,
        "coder": "feed-coder",
        "reviewer": "feed-reviewer",
        "rework_rounds": 1,
        "max_rework_rounds": 1,
        "waiting": None,
        "ccb.status": "review_failed",
        "ccb.rework_count": 1,
        "ccb.failure_source": "worker_owned_review_chain_invalid",
        "ccb.failure_reasons": ["review_chain_child_not_completed"],
    }
    assert pick(run, expected) == expected
    hops = [(hop["number"], hop["reviewer"], hop["attempts"], hop["findings"]) for hop in run["hops"]]
    assert hops == [(1, "feed-reviewer", 2, ["feed.py:8 loses the item's date"]), (2, "feed-reviewer", 1, [])]


@pytest.mark.parametrize(
    ("story", "source"),
    [
        (lambda s: s.task().hops(PASS), "artifact"),
        (lambda s: s.task().ask(artifact_reply=False).review(PASS), "inline"),
        (lambda s: s.task().ask(artifact_reply=False).review(PASS + LONG), "artifact"),
        (lambda s: s.task().hops(PASS).restart_next_day(), "preview"),
    ],
)
def test_a_hop_says_where_its_reply_was_read(tmp_path, story, source):
    (hop,) = chains(story(CcbScript(tmp_path)))["feed"]["hops"]
    assert (hop["verdict"], hop["reply_source"]) == ("pass", source)


def test_interleaved_nodes_stay_apart_now_and_in_replay(tmp_path):
    script = CcbScript(tmp_path).node("feed").ask().node("store").ask()
    script.on("feed").review(REWORK).on("store").review(PASS).on("feed").ask().on("store").finish().rule()
    midway = time_at(script.minute)
    script.on("feed").review(PASS).finish().rule().node("serve").finish().rule("review_chain_missing")

    def seen(*options):
        return {
            node: (outline(run), run["ccb"]["status"], codes(run))
            for node, run in chains(script, *options).items()
        }

    store = ("pass > done", "integrated", [])
    assert seen("--at", midway) == {"feed": ("rework_required ? > ?", "worker_pending", []), "store": store}
    assert seen() == {
        "feed": ("rework_required pass > done", "integrated", []),
        "store": store,
        "serve": ("> done", "review_failed", ["done_without_pass"]),
    }


def test_an_ask_outside_the_chain_is_in_its_timeline(tmp_path):
    script = CcbScript(tmp_path).task().side_ask("ann")
    timeline = cli("history", tmp_path, "--json", "--now", time_at(script.minute)).json["timeline"]
    assert (timeline[-1]["agent"], timeline[-1]["text"]) == ("coder", "Asked ann outside the chain")


def test_a_task_that_is_still_queued_is_not_blamed_for_an_ask(tmp_path):
    script = CcbScript(tmp_path).task()
    script.project.send(
        script.tick(), "user", "feed-coder", "Node: next\nAssigned reviewer: ann", queued=True
    )
    found = {node: codes(run) for node, run in chains(script.side_ask("ann", silence=True)).items()}
    assert found == {"feed": ["silence"], "next": []}
