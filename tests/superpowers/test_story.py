"""A task's dispute, the audit and the digest, while the files are there and after they have gone."""

import pytest

from tests.scenario import at, git
from tests.stage import drives, play, screen_text, shows, watching
from tests.superpowers.run import Run


@pytest.fixture(params=["kept", "deleted"])
def finished(tmp_path, request):
    run = Run(tmp_path / "shop")
    run.commit(0, "Plan gift cards")
    files, base = run.files, run.head
    run.watch(0)
    first = run.work(2, 1, "Make codes")
    run.log(3, f"Task 1: complete (commits {base}..{first}, review clean)").watch(3)
    files.brief(at(4), 2)
    run.work(5, 2, "Take money off")
    files.report(at(5), 2, "Rounding is left to the till.")
    files.round(at(7), 2, 1, "a card can be spent twice")
    run.watch(7)
    second = run.work(8, 2, "Lock the row")
    run.log(9, "Task 2: parked — a card can be spent twice — ruling: there is one till")
    run.log(9, f"Task 2: complete (commits {first}..{second}, 1 parked)", "Ruling: balances are in cents")
    run.watch(9)
    files.tasks[3] = "Show a balance"
    files.write_plan(at(10))
    third = run.work(11, 3, "Print it")
    run.log(12, f"Task 3: complete (commit {third}, review clean)", "Final review: clean").watch(12)
    if request.param == "deleted":
        files.delete()
        run.watch(13)
    return run


def test_a_dispute_joins_the_brief_the_report_the_rounds_and_its_own_commits(finished):
    said = finished.cli("why", 14, "--task", "2").out
    parts = (
        "Write a test that fails",
        "Take money off",
        "left to the till",
        "round 1/5",
        "Lock the row",
        "one till",
    )
    places = [said.index(part) for part in parts]
    assert (places, "Make codes" in said) == (sorted(places), False)


def test_the_audit_has_what_was_asked_and_what_was_settled(finished):
    audit = finished.cli("audit", 14)
    assert audit.status == 1
    for words in (
        "Make it pass, and commit",
        "there is one till",
        "balances are in cents",
        "left to the till",
    ):
        assert words in audit.out
    assert "Show ~~balances~~ **a balance**" in audit.out
    assert finished.run(14)["tasks"]["in_doubt"] == ["2"]


def test_the_digest_has_them_too(finished):
    (told,) = finished.cli("report", 14, "--json").json["runs"]
    assert [(doubt["task"], doubt["code"]) for doubt in told["in_doubt"]] == [
        (None, "ruling_made"),
        ("2", "finding_parked"),
    ]


def test_a_task_that_needed_a_round_did_not_pass_its_first_review(run):
    run.log(1, "Task 1: complete (review clean)", "Task 2: fix round 1/5 (1 addressed, 0 open)")
    run.log(2, "Task 2: complete (review clean)")
    figures = run.cli("history", 3, "--json").json["figures"]
    assert (figures["tasks_reviewed"], figures["passed_first_review"]) == (2, 1)


def test_nor_did_one_that_was_reviewed_again(run):
    run.log(1, "Task 1: complete (review clean)", "Task 2: complete (a fix, then re-review approved)")
    run.log(2, "Task 3: complete (review clean, no re-review needed)")
    assert run.cli("history", 3, "--json").json["figures"]["passed_first_review"] == 2


@pytest.mark.parametrize("word", ["commit ", ""])
def test_a_ledger_that_is_committed_days_later_claims_none_of_the_work_between(run, word):
    run.commit(0, "Plan gift cards")
    for task in (1, 2, 3):
        head = run.work(task * 5, task, f"Build part {task}")
        run.log(task * 5, f"Task {task}: complete ({word}{head}, review clean)")
    run.work(25, 3, "Mend what the final review found")
    for hour in range(5, 72):
        run.write(hour * 60, f"other/{hour}.py", "pass\n")
        run.commit(hour * 60, "Something else")
    git(run.root, "add", "--force", ".superpowers")
    run.write(72 * 60, "other/last.py", "pass\n")
    run.commit(72 * 60, "Keep the notes")
    audit, digest = run.cli("audit", 4400).out, run.cli("report", 4400, "--since", "5d").out
    assert ("Mend what" in audit, "Something else" in audit + digest) == (True, False)
    assert "standstill" not in digest


def test_a_comment_in_a_tasks_code_is_no_heading_of_the_briefing(run):
    plan = run.root / run.files.plan
    first, _, rest = plan.read_text().partition("### Task 2")
    run.write(1, run.files.plan, f"{first}```python\n# Blockers\n```\n\n### Task 2{rest}")
    lines = run.cli("bootstrap", 2, "--json").json["briefing"].split("\n")
    assert [line for line in lines if "# Blockers" in line] == ["    # Blockers"]


def test_it_replays(finished):
    then = finished.run(14, "--at", "6m")
    assert (then["tasks"]["done"], then["convergence"]["rounds"], then["attention"]) == (1, 1, "working")


def test_bootstrap_briefs_a_reviewer_and_writes_nothing(finished):
    before = sorted(finished.root.rglob("*"))
    said = finished.cli("bootstrap", 14, "--json").json
    assert ("there is one till" in said["briefing"], "3/3" in said["mental_model"]) == (True, True)
    assert (said["cursor_reset"], sorted(finished.root.rglob("*"))) == (False, before)


@drives
async def test_the_dashboard_shows_each_outcome(finished):
    async with watching(finished, 14) as pilot:
        await shows(pilot, "", "Review history", "1 round, parked", "clean", "1 without you")
        for key, words in {
            "5 down enter": "failed once, then closed without a pass",
            "m": "there is one till",
            "b": "Reviewer briefing",
        }.items():
            await shows(pilot, key, words)
            await play(pilot, "escape")
        await shows(pilot, "s", "Nothing was written")


@drives
async def test_the_audit_lists_a_clean_final_review_after_the_tasks(finished):
    async with watching(finished, 14) as pilot:
        await shows(pilot, "m", "The final review")
        shown = screen_text(pilot.app)
        assert shown.count("Beside the tasks") == 1
        assert shown.index("Not flagged") < shown.index("The final review")


@drives
async def test_the_audit_has_the_whole_of_a_long_parked_finding(run):
    run.log(1, f"Task 1: parked — {'the rounding is off, ' * 30}so refunds come out short")
    async with watching(run, 2, size=(200, 50)) as pilot:
        await shows(pilot, "m", "parked a finding", "refunds")


@drives
async def test_the_dashboard_counts_rounds_out_of_the_ledgers_own_limit(run):
    run.log(1, "Task 1: fix round 2/3 (0 addressed, 1 open — no lock)")
    async with watching(run, 2) as pilot:
        await shows(pilot, "", "Convergence: round 2 of 3", "round 2/3", "Executor: ACTIVE", "overdue 30m")


def test_lines_that_nobody_watched_are_placed_by_the_last_write(run):
    run.files.brief(at(1), 1)
    said = run.log(5, "Task 1: fix round 1/5 (0 addressed, 1 open)").cli("history", 6).out
    assert said.index("brief of task 1") < said.index("fix round 1/5")


def test_rulings_are_counted_in_the_findings_and_listed_in_the_audit(run):
    rulings = ["Ruling: cents", "Ruling: one till", "Task 1: Ruling: no lock", "Task 1: Ruling: short codes"]
    found = run.log(0, *rulings, "Task 1: complete (review clean)").run(1)
    assert sorted(finding["message"] for finding in found["findings"]) == [
        "The controller made 2 rulings on task 1.",
        "The controller made 2 rulings.",
    ]
    assert found["tasks"]["in_doubt"] == ["1"]
    assert run.cli("audit", 1).out.count("made a ruling") == 4
    assert len(run.cli("report", 1, "--json").json["runs"][0]["in_doubt"]) == 4


def test_why_says_what_a_controller_that_has_stopped_waits_for(run):
    assert "waits for you or for a subagent to finish" in " ".join(run.cli("why", 1).out.split())


@drives
async def test_the_lack_of_a_stop_hook_is_not_shown_as_trouble(run):
    async with watching(run, 1) as pilot:
        await shows(pilot, "w", "· Will the loop continue?")
