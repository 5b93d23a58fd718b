"""The reviewer is read as it meant it, or a finding says that it could not be."""

import pytest

from reviewtop.formats.ralph.parse.reviews import parse_reviews
from tests.scenario import at

HEAD = "### [task-1.1] Parse the feed\n"
FAILED = f"{HEAD}- status: FAIL\n- severity: major\n"
COLUMNS = "| status | severity | reviewed_at | task_id | criterion_failed |\n|--|--|--|--|--|\n"


def read(text):
    return [
        (r.task.removeprefix("task-").removeprefix("Task "), r.status)
        for r in parse_reviews(text + "\n", "task_review.md")
    ]


LINES = {
    "FAIL": [
        *("REJECTED", "Rejected: no tests", "failed", "**FAIL**", "`FAIL`", '"FAIL"', "[FAIL]", "❌ FAIL", "❌"),
        *("CHANGES_REQUESTED", "request changes", "Needs work", "NEEDS-REVISION", "NOT APPROVED", "NO-GO"),
        *("not passed", "Does not pass", "REVIEW_FAIL", "RECHAZADO", "STILL FAILING", "CRITICAL FAIL"),
        *("PASS → FAIL", "PASS -> FAIL (skipped)", "pass => fail", "PASS, now FAIL", "was PASS, now FAIL"),
        *("PASS (changed to FAIL)", "~~PASS~~ FAIL", "FAIL ~~PASS~~", "<del>PASS</del> FAIL", "PASS; FAIL"),
        *("changed from PASS to FAIL", "FAIL → PASS → FAIL", "PASS → REJECTED", "PASS (revoked) → FAIL"),
        *("FAIL (was PASS)", "FAIL (previously: PASS)", "FAIL, not PASS", "FAIL — 12 tests pass, 3 do not"),
        *('FAIL, whatever "PASS" it claims', "FAIL — lint PASS", "FAIL — PASS once a test is added"),
        *("FAIL (tests) / PASS (types)", "PASS (types), FAIL (tests)", "FAIL → PENDING", "FAIL (PENDING)"),
        *("FAIL <!-- PASS -->", "FAIL (lint → PASS)", "FAIL, if mended then PASS", "FAIL (not RESOLVED)"),
        *("FAIL — lint: PASS, tests: none", "FAIL - will PASS after the fix", "FAIL, the executor said PASS"),
    ],
    "PASS": [
        *("APPROVED", "Accepted", "LGTM", "✅", "✅ Passed", "PASS_WITH_NOTES", "FAIL → PASS", "~~FAIL~~ PASS"),
        *("FAIL, now PASS", "FAIL (now PASS)", "FAIL -> pass after the fix", "PASS (was FAIL)", "PENDING → PASS"),
        *("PASS (the test fails, as it should)", "PASS — 0 FAIL", "PASS, FAIL resolved", "PASS (no FAIL left)"),
        *("PASS — supersedes the FAIL", "PASS (RED: FAIL expected)", "PASS (code), PARTIAL (types)"),
        *("PASS - FAIL: 0", "Re-review: PASS", "changed from FAIL to PASS"),
    ],
    "WARNING": ["WARN", "⚠️", "FAIL → WARNING", "WARNING (downgraded from FAIL)"],
    "RESOLVED": ["FAIL → RESOLVED", "FAIL (RESOLVED)"],
    "PENDING": ["in review", "PASS → PENDING"],
    "?": ["BLOCKED", "PARTIAL", "CONDITIONAL PASS", "PASS?", "~~FAIL~~", "see below", "N/A", "PASSABLE"],
}  # fmt: skip


@pytest.mark.parametrize(("line", "verdict"), [(line, v) for v, lines in LINES.items() for line in lines])
def test_a_line_gives_the_verdict_that_stands(line, verdict):
    assert read(f"{HEAD}- status: {line}") == [("1.1", verdict)]


@pytest.mark.parametrize(
    "text",
    [
        *(HEAD + field for field in ("#### Status: FAIL", "### Verdict: FAIL", "#### Verdict\n\n**FAIL**")),
        *(HEAD + field for field in ("**Verdict:** FAIL", "Status — FAIL", "+ status:\xa0FAIL", "1. Status: FAIL")),
        *(HEAD + field for field in ("  - status: FAIL", "- status:\n  FAIL", "**Result:** FAIL", "❌ Status: FAIL")),
        HEAD + "| Field | Value |\n|--|--|\n| **Status** | FAIL |",
        HEAD + "- status: complete\n- verdict: FAIL",
        HEAD + "- status: PASS\n- verdict: FAIL",
        HEAD + "```yaml\nstatus: FAIL\n```",
        f"```markdown\n{FAILED}```",
        "## Task 1.1: Parse\n### Evidence\nNone.\n### Status: FAIL",
        "#### 1.1 Parse\n- status: FAIL",
        "### ❌ [task-1.1] Parse — REJECTED",
        "### [task-1.1] Parse — ~~PASS~~ FAIL",
        "### [task-1.1] Parse — PASS → FAIL",
        "### [task-1.1] Parse — PASS\n- status: FAIL",
        "### Review\n- task: 1.1\n  status: FAIL",
        "| Task | Verdict | Notes |\n|--|--|--|\n| 1.1 | REJECTED | a | b |",
        COLUMNS + "| ~~PASS~~ FAIL | major | 2026-03-02 | 1.1 | none |",
    ],
)  # fmt: skip
def test_a_verdict_wherever_it_is_put(text):
    assert read(text) == [("1.1", "FAIL")]


@pytest.mark.parametrize(
    "quotation",
    [
        f"```\n{HEAD}- status: PASS\n```",
        f"  ~~~md\n{HEAD}\n- status: PASS\n  ~~~",
        f"````\n```\n{HEAD}- status: PASS\n```\n````",
        f"> {HEAD}> - status: PASS",
        f"- evidence: |\n  {HEAD}  - status: PASS",
        f"<!--\n{HEAD}- status: PASS\n-->",
        f"<details><summary>Previous review</summary>\n\n{HEAD}- status: PASS\n</details>",
        "#### Earlier review\n- status: PASS",
        f"```\n{COLUMNS}| PASS | none | 2026-03-02 | 1.1 | none |\n```",
        "- evidence: it printed\nStatus: PASS\nResult: PASS",
        "- ~~status: PASS~~",
        f"## Cycle 4\nI had written:\n```\n{HEAD}- status: PASS\n```",
    ],
)
def test_a_quoted_pass_is_no_review(quotation):
    assert read(f"{FAILED}{quotation}\n### [task-1.2] Store\n- status: PASS") == [
        ("1.1", "FAIL"),
        ("1.2", "PASS"),
    ]


@pytest.mark.parametrize("quotation", ["Before:\n```\n- status: PASS\n```", "- evidence: |\n  status: PASS"])
def test_nor_is_one_above_the_verdict(quotation):
    assert read(f"{HEAD}{quotation}\n- status: FAIL") == [("1.1", "FAIL")]


@pytest.mark.parametrize("later", ["", "```\noutput\n```", "```sh\nmake\n```"])
def test_a_fence_that_is_left_open_hides_no_review(later):
    text = f"{HEAD}- status: PASS\n```\ncut short\n\n### [task-1.2] Store\n- status: FAIL\n{later}"
    assert read(text) == [("1.1", "PASS"), ("1.2", "FAIL")]


@pytest.mark.parametrize(
    "again", ["- status: FAIL\n- reviewed_at: 2026-03-03", "#### Re-review\n- reviewed_at: 2026-03-03\nVerdict: FAIL"]
)  # fmt: skip
def test_a_second_look_below_the_same_heading_is_another_review(again):
    reviews = parse_reviews(f"{HEAD}- status: PASS\n- reviewed_at: 2026-03-02\n\n{again}\n", "task_review.md")
    assert [(review.status, review.time.day) for review in reviews] == [("PASS", 2), ("FAIL", 3)]


def test_each_task_gets_its_own_part_of_a_mixed_verdict():
    assert read("### [1.1, 1.2, 1.3] Three\n- status: PASS for 1.1 and 1.3; FAIL for 1.2") == [
        ("1.2", "FAIL"),
        ("1.1 and 1.3", "PASS"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "### [task-1.1] Show REJECTED orders\nNotes.",
        "### [task-1.1] Export: FAIL fast on errors\nNotes.",
        "### [task-X.Y] Title\n- status: PASS | FAIL\n- reviewed_at: ISO time",
        "## Cycle 3\n### Status: no change\n- **Verdict**: not PASS yet",
        "| Task | Status |\n|--|--|\n| 1.1 | Done |",
        "| Bug | Task | Status |\n|--|--|--|\n| B1 | 1.1 | RESOLVED |",
    ],
)
def test_what_is_no_review(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("block", "count"),
    [
        (f"{FAILED}- reviewed_at: 2026-03-02T09:01:00Z\n", 1),
        (FAILED, 1),
        ("### [T1.1] Parse — FAIL\n", 1),
        (f"{FAILED}- reviewed_at: 2026-03-02T09:05:00Z\n", 2),
    ],
)
@pytest.mark.parametrize("row_first", [False, True])
def test_a_review_that_is_both_a_heading_and_a_row_is_one_round(scenario, block, count, row_first):
    row = COLUMNS + "| FAIL | major | 2026-03-02T09:01:00Z | 1.1 | no test |\n"
    scenario.write("task_review.md", row + block if row_first else block + row)
    status = scenario.status(6)
    assert (status["counts"]["reviews"], status["convergence"]["rounds"]) == ({"FAIL": count}, count)


@pytest.mark.parametrize(
    ("later", "stands"),
    [("PENDING", True), ("INFO", True), ("WARNING", True), ("UNSURE", True), ("PASS", False), ("RESOLVED", False)],
)  # fmt: skip
def test_only_a_pass_or_a_resolution_lifts_a_fail(scenario, later, stands):
    scenario.check(1, "1.1")
    scenario.fail(2)
    scenario.review(6, later)
    assert ("checked_but_failed" in scenario.codes(7)) is stands
    assert (scenario.status(7)["convergence"]["task"] == "1.1") is stands


@pytest.mark.parametrize(
    ("failed", "passed"),
    [("1.2 — unchecked again", "1.2 is mended"), ("Schema tasks 1.1-1.2, first look", "1.1-1.2, first look")],
)
def test_a_remark_beside_the_id_makes_no_other_task_of_it(scenario, failed, passed):
    scenario.write("task_review.md", f"### [{failed}]\n- status: FAIL\n")
    assert "1.2" in scenario.run(1).case.facts.convergence.histories
    scenario.append("task_review.md", f"### [{passed}]\n- status: PASS\n")
    assert scenario.status(1)["convergence"]["task"] is None


@pytest.mark.parametrize(
    "tail", ["- status:\n" + "\n" * 30_000 + "- status:\n" * 30_000, "```\n" * 30_001], ids=len
)
def test_a_great_many_empty_fields_or_fences_hide_no_later_review(tail):
    assert read(f"{HEAD}{tail}\n### [task-1.2] Store\n- status: FAIL") == [("1.2", "FAIL")]


def twins(scenario, titles, *reviews):
    tasks = [f"V1 {titles[0]}", "2.1 Store", "2.2 Serve", f"V1 {titles[1]}"]
    scenario.write("tasks.md", "".join(f"- [x] {task}\n" for task in tasks) + "- [ ] 3.1 Ship\n")
    for minute, (task, title, status) in enumerate(reviews):
        scenario.spec.tasks[task] = title
        scenario.review(4 * minute, status, task)
    run = scenario.run(20)
    return [(f.task.ref.line, f.rounds) for f in run.case.facts.convergence.failures]


def test_a_pass_lifts_only_the_fail_of_the_twin_that_it_names(scenario):
    titles = "Check the types", "Check the whole suite"
    failed = ("V1", "Types", "FAIL"), ("V1", "The suite", "PASS"), ("V1", "check the types", "FAIL")
    assert twins(scenario, titles, *failed) == [(1, 2)]
    assert twins(scenario, titles, ("V1", "Types again", "PASS")) == []


@pytest.mark.parametrize(("between", "left"), [([], []), ([("2.2", "Serve", "PASS")], [(1, 1)])])
def test_twins_with_one_title_are_told_apart_by_how_far_the_reviewer_has_come(scenario, between, left):
    assert twins(scenario, ("Lint", "Lint"), ("V1", "Lint", "FAIL"), *between, ("V1", "Lint", "PASS")) == left


@pytest.mark.parametrize(
    "entry",
    [
        f"{HEAD}- status: BLOCKED\n",
        f"{HEAD}- reviewed_at: 2026-03-02T09:01:00Z\n- severity: major\n",
        f"{HEAD}> **Status**: FAIL\n",
        COLUMNS + "| UNSURE | major | 2026-03-02 | 1.1 | no test |\n",
    ],
)
def test_a_verdict_that_cannot_be_told_is_a_finding_until_the_next(scenario, entry):
    scenario.write("task_review.md", entry)
    assert "verdict_not_recognised" in scenario.codes(2)
    assert scenario.status(2)["counts"]["reviews"] == {}
    scenario.review(3, "PASS")
    assert "verdict_not_recognised" not in scenario.codes(4)


@pytest.mark.parametrize(
    ("reviews", "doubted", "stands"),
    [
        ([(9, "FAIL"), (1, "PASS")], True, True),
        ([(9, "PASS"), (1, "FAIL")], True, True),
        ([(9, "PASS"), (1, "PASS")], False, False),
        ([(9, "FAIL"), (1, "PASS"), (10, "PASS")], False, False),
        ([(1, "PASS"), (2, "PASS"), (9, "FAIL"), (3, "PASS")], True, False),  # only one time is out of line
    ],
)
def test_reviews_whose_dates_and_order_disagree(scenario, reviews, doubted, stands):
    for minute, status in reviews:
        scenario.review(minute, status)
    run = scenario.run(11)
    assert ("reviews_out_of_order" in [finding.code for finding in run.findings]) is doubted
    assert bool(run.case.facts.convergence.failures) is stands


@pytest.mark.parametrize(
    "signal",
    [
        *("ACK / DEADLOCK RESOLVED", "ACK + DEADLOCK_RESOLVED", "DEADLOCK-RESOLVED", "DEADLOCK (resolved)"),
        *("DEADLOCK — RESOLVED", "DEADLOCK → RESOLVED", "**DEADLOCK CLEARED**", "✅ DEADLOCK withdrawn / CONTINUE"),
        *("RESOLVED DEADLOCK", "ALIVE — DEADLOCK on 1.1 is lifted", "DEADLOCK RESUELTO", "[DEADLOCK] resolved"),
    ],
)  # fmt: skip
def test_a_deadlock_that_is_called_over_is_released(scenario, signal):
    scenario.say(1, "DEADLOCK")
    scenario.say(2, signal)
    assert scenario.status(3)["blockers"] == []
    thread = scenario.cli("why", 3, "--task", "1.1", "--json").json["task"]
    assert [entry["objection"] for entry in thread["thread"]] == [True, False]
    assert thread["standing"] == "1 objection, since withdrawn"


@pytest.mark.parametrize(
    "signal",
    [
        *("DEADLOCK unresolved", "DEADLOCK not resolved", "DEADLOCK — broken tests", "DEADLOCK resolved?"),
        *("STILL — waiting until the DEADLOCK is resolved", "HOLD lifted + DEADLOCK"),
    ],
)
def test_one_that_is_not_stands(scenario, signal):
    scenario.say(1, "DEADLOCK")
    scenario.say(2, signal)
    assert [blocker.signal for blocker in scenario.run(3).case.blockers] == ["DEADLOCK"]


def test_a_message_that_opens_by_calling_it_over_raises_none(scenario):
    scenario.spec.say(at(1), "External-Reviewer", "All", "1.1", "DEADLOCK", "**DEADLOCK RESOLVED**: go on.")
    assert scenario.status(2)["blockers"] == []
