"""The review of the whole branch, and what its failure makes of a run."""

import pytest

from tests.stage import drives, shows, watching
from tests.superpowers.run import ALL_COMPLETE

FAILED = "Final review: FAILED, 2 critical findings open, not ready to merge"
OBJECTED, DONE = ("needs_you", "finished_over_objection"), ("done", "all_tasks_checked")


@pytest.mark.parametrize(
    "lines",
    [
        [FAILED],
        ["Final review: FAIL"],
        ["Final review: not approved (1 Critical: SQL injection)"],
        ["Ready to merge? No. 2 Critical"],
        ["Final review: Ready to merge? No. 2 Critical"],
        ["## Final review", "", "**Ready to merge?** No"],
        ["**Final whole-branch review (second model): NEEDS WORK**"],
        ["Final review: 1 Critical, 3 Minor"],
        ["Final review: FAIL, though the tests are clean"],
        ["Final review: FAIL. The path is resolved twice, into a fixed-size buffer"],
        ["Final review: FAIL, 2 findings must be fixed"],
        ["Final review: clean", "Final re-review: rejected"],
        [FAILED, "Final fix wave: dispatched"],
        [FAILED, "Final fix wave: 1 fixed, 1 open"],
        [FAILED, "Final fix wave: 1 of 2 fixed"],
        [FAILED, "Final re-review: pending"],
        [FAILED, "Ruling: both are fixed well enough"],
        [FAILED, "Task 2: fix round 1/5 (1 addressed, 1 open)"],
        [FAILED, "Final fix wave: both fixed", "Final re-review: FAIL"],
    ],
)
def test_a_failure_stands(run, lines):
    assert run.log(0, *ALL_COMPLETE, *lines).verdict(180) == OBJECTED


@pytest.mark.parametrize(
    "lines",
    [
        ["Final review: 0 Critical, 2 Minor"],
        ["Final review: no critical findings; 40 tests, 0 failed"],
        ["Final review: approved, after 2 Critical were dealt with"],
        ["Final review: fail-safe defaults hold; ready to merge"],
        ["Final review: 2 Critical, both fixed in 1234abc"],
        ["Ready to merge? Yes"],
        [FAILED, "Fixed both."],
        [FAILED, "", "All 2 findings addressed."],
        [FAILED, "Final fix wave: commit 1234abc"],
        [FAILED, "Final re-review: clean"],
        [FAILED, "Final review: PASS"],
        ["最终评审: 1 Critical", "最终复审: 已解决"],
        [FAILED, "Ready to merge? Yes"],
        [FAILED, "Task 2: fix round 1/5 (2 addressed, 0 open)"],
    ],
)
def test_no_failure_stands(run, lines):
    assert run.log(0, *ALL_COMPLETE, *lines).verdict(180) == DONE


@pytest.mark.parametrize("answer", ["Yes", "No"])
def test_a_task_that_is_ready_to_merge_is_not_the_branch(run, answer):
    assert run.log(0, ALL_COMPLETE[0], f"Ready to merge? {answer}").verdict(65) == ("needs_you", "stopped")


def test_a_failure_is_told_everywhere(run):
    run.log(1, *ALL_COMPLETE, FAILED)
    status, audit = run.cli("status", 180, "--check"), run.cli("audit", 180)
    assert (bool(status.status), audit.status) == (True, 1)
    assert "Finished over a FAIL on the run as a whole" in run.run(180)["headline"]
    assert f"The reviewer's FAIL stands: {FAILED}" in audit.out
    assert "(the run as a whole): failed once, still open" in run.cli("report", 180).out
    assert "2 critical findings" in run.cli("why", 180, "--task", "all").out


@pytest.mark.parametrize(
    "lines", [["Final review: clean"], ["Final review: some thoughts"], [FAILED, "Fix wave: both fixed"]]
)
def test_the_audit_quotes_it_whatever_it_says(run, lines):
    audit = run.log(0, *ALL_COMPLETE, *lines).cli("audit", 180)
    assert (audit.status, [line for line in lines if line in audit.out]) == (0, lines)


@drives
async def test_the_dashboard_shows_a_failure(run):
    run.log(1, *ALL_COMPLETE, FAILED)
    async with watching(run, 180) as pilot:
        await shows(pilot, "", "Convergence: FAIL")
        await shows(pilot, "v", "failed once, still open")
