"""`reviewtop audit` on a chain: its breaches, its verdicts and what CCB promoted."""

import json

import pytest

from reviewtop.model.times import iso
from tests.ccb.scenario import PASS, REWORK, Scenario
from tests.scenario import cli, git


def audit(chain, *options):
    return cli("audit", chain.root, "--now", iso(chain.now), *options)


def commit(root, subject):
    git(root, "commit", "--quiet", "--allow-empty", "-m", subject)
    return git(root, "rev-parse", "HEAD")


def promote(chain, **root):
    git(chain.root, "init", "--quiet")
    before = commit(chain.root, "Start")
    (chain.root / "dates.py").write_text("ZONE = None\n")
    git(chain.root, "add", "dates.py")
    reviewed, after = commit(chain.root, "Reviewed parser"), commit(chain.root, "Integrate parser")
    promotion = {"status": "applied", "before_head": before, "after_head": after, "branch": "trunk"}
    document = {
        "round_result": "pass",
        "nodes": {"parser": {"reviewed_commit": reviewed}},
        "integration": {"state": {"root": {"promotion": promotion, **root}}},
    }
    (chain.loop.folder / "round.json").write_text(json.dumps(document))
    return reviewed, after


@pytest.fixture
def passed(tmp_path):
    return Scenario(tmp_path).hops(REWORK, PASS).finish().rule()


def test_it_has_each_verdict_and_the_promoted_commit(passed):
    reviewed, after = promote(passed)
    result = audit(passed, "--json")
    node, branch = result.json["items"]
    assert (result.status, result.json["not_checked"]) == (0, [])
    assert [said["status"] for said in node["verdicts"]] == ["rework_required", "pass"]
    assert [[each["commit"] for each in item["commits"]] for item in (node, branch)] == [[reviewed], [after]]
    assert branch["files"] == [{"path": "dates.py", "added": 1, "removed": 0}]
    assert f"CCB promoted it to trunk in {after[:7]}." in audit(passed).out


def test_a_promotion_that_was_undone_says_so(passed):
    promote(passed, rollback={"status": "restored"})
    assert "and then rolled it back" in audit(passed).out


def test_a_breach_is_a_doubt_and_a_verdict_that_is_no_pass_stands(tmp_path):
    result = audit(Scenario(tmp_path).hops(REWORK).finish().rule("review_chain_missing"), "--json")
    assert (result.status, [doubt["code"] for doubt in result.json["in_doubt"]]) == (1, ["done_without_pass"])
    assert "drops the last row" in result.json["items"][0]["objection"]


@pytest.mark.parametrize(
    ("written", "gap"),
    [
        (None, "round.json comes only once the loop has a result"),
        ("{", "round.json cannot be read"),
        (
            json.dumps({"nodes": {"parser": {"reviewed_commit": "ab" * 20}}}),
            "patch of abababa cannot be shown",
        ),
        (json.dumps({"nodes": {"parser": {"reviewed_commit": "--all"}}}), "--all is not an id"),
    ],
)
def test_it_says_what_it_could_not_check(passed, written, gap):
    git(passed.root, "init", "--quiet")
    if written:
        (passed.loop.folder / "round.json").write_text(written)
    (said,) = audit(passed, "--json").json["not_checked"]
    assert gap in said
