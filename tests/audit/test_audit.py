"""What the audit shows, and where its doubts go."""

import json
import subprocess

import pytest

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.io.git import Repository
from reviewtop.journal.summaries import Shelf
from reviewtop.model.times import iso
from reviewtop.model.word_diff import word_diff
from reviewtop.report.markdown import inert
from reviewtop.runs.audit import doubts
from reviewtop.runs.audit.reader import Memory
from reviewtop.watch.monitor import Monitor
from tests.audit.plan import task, ticked
from tests.scenario import Scenario, at, cli, eventually

ASKED = task("Export orders", done_when="All export tests pass", verify="`pytest`")
CONCEDED = ticked(ASKED.replace("All export tests pass", "2 tests pass, 5 fail"))
OTHER = task("Import stock", "1.2", files="`src/stock.py`")
MONTH = 30 * 24 * 60


@pytest.fixture
def doubted(plan, monkeypatch):
    """Finished, with 1.1 in doubt and unreviewed."""
    monkeypatch.setattr("tests.audit.plan.FILLER", "")
    plan.commit(files={"README.md": "Shop\n"})
    plan.scenario._repository.switch("orders")
    plan.commit(ASKED, OTHER, task("Print labels", "1.3"))
    plan.commit(ASKED, ticked(OTHER), subject="Import stock", files={"src/stock.py": "x = 1\n"})
    plan.scenario.review(plan.minute + 1, "PASS", task="1.2")
    plan.scenario.drop_state()
    plan.commit(CONCEDED, ticked(OTHER), subject="Record the results")
    plan.commit(subject="Bump the logo", files={"web/logo.svg": "<svg/>\n"})
    return plan


def test_it_lists_doubts_first_then_every_task_and_what_belongs_to_none(doubted):
    result = doubted.audit("--json")
    assert (result.status, result.json["summary"]) == (1, "2 tasks checked: 1 in doubt, 1 unreviewed")
    assert [(item["subject"], item["id"]) for item in result.json["items"]] == [
        ("task", "1.1"),
        ("task", "1.2"),
        ("deleted", "1.3"),
        ("stray", None),
        ("branch", None),
    ]
    assert [commit["subject"] for commit in doubted.item("stray")["commits"]] == ["Bump the logo"]
    assert {"path": "src/stock.py", "added": 1, "removed": 0} in doubted.item("branch")["files"]
    assert [verdict["status"] for verdict in doubted.item("1.2")["verdicts"]] == ["PASS"]


def test_its_markdown_is_fit_for_a_pull_request(doubted):
    root = doubted.scenario.root
    doubted.commit(CONCEDED + f"  - **Log**: :100: for @sam, in {root}/out.log\n", ticked(OTHER))
    text = doubted.audit().out
    assert "- **Done when:** ~~All export~~ **2** tests pass, **5 fail**" in text
    assert "`:100:` for `@sam,` in out.log" in text
    assert str(root) not in text
    assert "reviewtop" not in text


def test_times_of_day_are_no_emoji():
    assert inert("at 10:30:45 :-1:") == "at 10:30:45 `:-1:`"


def test_a_word_diff_can_be_read_both_ways():
    before, after = "All of the\nexport tests pass", "Some of the export tests pass today"
    pieces = word_diff(before, after)
    assert " ".join(text for fate, text in pieces if fate != "added").split() == before.split()
    assert "".join(text for fate, text in pieces if fate != "removed") == after


def test_it_exits_with_0_only_if_nothing_is_flagged(plan):
    plan.commit(ASKED)
    plan.commit(ticked(ASKED))
    assert plan.audit().status == 0
    plan.scenario.fail(plan.minute)
    assert (plan.audit().status, plan.item("1.1")["objection"]) == (
        1,
        "The reviewer's FAIL (major) stands: the test fails",
    )


def test_a_finished_run_carries_its_doubts_everywhere(doubted):
    scenario, now = doubted.scenario, doubted.minute + 60
    run = scenario.status(now)
    assert (run["attention"], run["headline"]) == ("done", "All 2 tasks checked: 1 in doubt, 1 unreviewed")
    assert "reviewtop audit" in run["next_step"]
    assert ("criteria_changed", "1.1") in [(f["code"], f["task"]) for f in run["findings"]]
    assert scenario.cli("status", now, "--line").out == "1 done (1 in doubt, 1 unreviewed)\n"
    assert scenario.cli("report", now, "--json").json["runs"][0]["in_doubt"][0]["task"] == "1.1"
    digest = scenario.cli("report", now).out
    assert all(words in digest for words in ("### In doubt", ", in doubt)", "no verdict on record: task 1.1"))
    assert "## Ticks in doubt" in scenario.cli("bootstrap", now, "--dry-run").out


def test_a_dormant_run_is_audited_only_when_it_is_named(doubted):
    scenario, later = doubted.scenario, ("--json", "--now", iso(at(MONTH)))
    assert cli("status", scenario.root, *later).json["runs"][0]["tasks"]["in_doubt"] is None
    assert cli("why", scenario.root, *later).json["tasks"]["in_doubt"] == ["1.1"]
    assert scenario.status(MONTH)["tasks"]["in_doubt"] == ["1.1"]


def test_doubts_that_come_late_do_not_end_an_acknowledgement(doubted):
    doubted.scenario.cli("ack", MONTH)
    runs = cli("status", doubted.scenario.root, "--json", "--now", iso(at(MONTH))).json["runs"]
    assert (runs[0]["tasks"]["in_doubt"], runs[0]["acknowledged"]) == (None, True)


def test_the_alert_of_a_finish_waits_for_the_audit(plan, monkeypatch):
    monkeypatch.setattr("tests.audit.plan.FILLER", "")
    plan.commit(ASKED)
    scenario, detector, changes = plan.scenario, ChangeDetector(), []
    scenario.minute = 21
    monitor = Monitor(scenario.workspace(), scenario.clock, tick_seconds=0.02)
    monitor.start(lambda snapshot: changes.extend(detector.changes(snapshot)))
    try:
        eventually(lambda: changes)
        plan.commit(CONCEDED)
        scenario.drop_state()
        done = eventually(lambda: [change for change in changes if change.run.is_done])
    finally:
        monitor.stop()
    assert (done[0].alerts, done[0].run.conclusion.headline) == (True, "Its one task is checked: 1 in doubt")


def test_after_one_more_commit_only_that_one_is_read(doubted, monkeypatch):
    doubted.scenario.status(doubted.minute)
    asked, edits = [], Repository.edits
    monkeypatch.setattr(
        Repository, "edits", lambda self, shas, *a: asked.extend(shas) or edits(self, shas, *a)
    )
    doubted.commit(files={"src/more.py": "x = 1\n"})
    assert doubted.scenario.status(doubted.minute)["tasks"]["in_doubt"] == ["1.1"]
    assert len(asked) == 1


def test_a_watcher_leaves_what_it_read_of_a_run_not_in_hand_in_the_journal(plan, monkeypatch):
    plan.commit(ASKED)
    plan.commit(CONCEDED)
    scenario = plan.scenario
    Scenario(scenario.root, "another")
    scenario.minute = plan.minute
    monitor = Monitor(scenario.workspace(), scenario.clock, tick_seconds=0.02)
    monitor.start(lambda snapshot: None)
    try:
        shelf = Shelf(monitor.workspace.journal.path.parent)
        eventually(lambda: shelf.get(str(scenario.folder), "audit", Memory))
    finally:
        monitor.stop()
    asked, edits = [], Repository.edits
    monkeypatch.setattr(
        Repository, "edits", lambda self, shas, *a: asked.extend(shas) or edits(self, shas, *a)
    )
    assert plan.scenario.cli("audit", plan.minute, "--run", "feed", "--json").json["tasks"]["in_doubt"] == [
        "1.1"
    ]
    assert asked == []


def test_history_that_is_rewritten_is_read_anew(doubted):
    assert doubted.doubts()
    doubted.scenario.status(doubted.minute)
    subprocess.run(["git", "reset", "--quiet", "--hard", "HEAD~2"], cwd=doubted.scenario.root, check=True)
    doubted.commit(ticked(ASKED), ticked(OTHER))
    assert doubted.doubts() == []


def test_a_tick_that_is_not_yet_committed_is_compared_too(plan):
    plan.commit(ASKED)
    plan.write(CONCEDED)
    assert ("1.1", "criteria_changed") in plan.doubts()
    assert plan.item("1.1")["story"] == "Its tick is in no commit."


def test_what_the_reviewer_said_only_in_chat_is_among_a_tasks_notes(scenario):
    scenario.review(1, "PASS", task="1.3")
    scenario.check(2)
    scenario.say(3, "ACK", task="1.1", text="Approved: I ran it.")
    scenario.say(4, "CONTINUE", task="", text="Unblocked:\n\n- **task-1.2**: PASS, waived by a person")
    scenario.say(5, "OVER", "Spec-Executor", task="1.2", text="All fine by me.")
    said = scenario.cli("audit", 6).out
    assert said.index("ACK Approved: I ran it.") < said.index("CONTINUE task-1.2: PASS, waived by a person")
    assert ("All fine by me" in said, said.count("No verdict on it is on record.")) == (False, 2)


def test_without_git_it_says_what_it_could_not_check(plan):
    plan.write(ticked(ASKED) + "  - **Deferred**: no database\n")
    assert plan.doubts() == [("1.1", "task_waived")]
    assert "Without git (not in a repository), these could not be looked for" in plan.audit().out


def test_a_shallow_clone_says_so_and_accuses_no_task_of_touching_nothing(doubted, tmp_path):
    source, clone = doubted.scenario.root.as_uri(), tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", "--depth=1", source, clone], check=True)
    made = cli("audit", clone, "--json").json
    assert (made["in_doubt"], made["not_checked"][0][:24]) == ([], "This is a shallow clone.")


def test_a_fault_in_the_audit_is_a_finding_and_costs_no_verdict(doubted, monkeypatch):
    monkeypatch.setattr(doubts, "inspect", lambda run: json.loads("{"))
    run = doubted.scenario.status(doubted.minute + 60)
    assert (run["attention"], run["tasks"]["in_doubt"]) == ("done", None)
    assert run["next_step"].startswith("Its ticks could not be audited")


def test_a_fail_that_was_edited_to_a_pass_is_still_on_the_record(plan):
    scenario = plan.scenario
    plan.commit(ticked(ASKED))
    scenario.fail(plan.minute + 1)
    plan.commit()
    scenario.write("task_review.md", scenario.read("task_review.md").replace("FAIL", "PASS"), plan.minute + 1)
    plan.commit()
    verdicts = plan.item("1.1")["verdicts"]
    assert [(verdict["status"], verdict["erased"]) for verdict in verdicts] == [
        ("FAIL", True),
        ("PASS", False),
    ]
    thread = scenario.cli("why", 99, "--task", "1.1").out
    assert "failed once, then passed" in thread
    assert thread.index("(later edited away)") < thread.index("PASS")
    assert "Passed first review: 0 of 1" in scenario.cli("report", 99).out


def test_a_result_under_the_name_of_a_field_does_not_replace_it(plan):
    plan.commit(ticked(ASKED).replace("\n", "\n  - Verify: PASS\n", 1))
    assert plan.scenario.cli("why", 99, "--task", "1.1", "--json").json["task"]["verify"] == "`pytest`"
    assert plan.item("1.1")["notes"] == [{"label": "Verify", "text": "PASS"}]


@pytest.mark.parametrize("flood", ["<!--", "`", "**a** ", "1/", "- [x] ", "a/", "no ", "make "])
def test_a_flood_in_a_task_is_audited_all_the_same(plan, flood):
    plan.commit(ASKED)
    plan.commit(CONCEDED + f"  - **Files**: {flood * 20_000}\n")
    assert ("1.1", "criteria_changed") in plan.doubts()


def test_a_run_that_went_dormant_over_a_fail_says_so_first(doubted):
    doubted.scenario.fail(doubted.minute, task="1.2")
    headline = doubted.scenario.status(MONTH)["headline"]
    assert headline == "All 2 tasks checked: 1 FAIL never lifted, 1 in doubt, 1 unreviewed"


def test_one_lowered_figure_is_one_doubt(plan):
    plan.commit(task("Reach 90% coverage of the export"))
    plan.commit(ticked(task("Reach 60% coverage of the export")))
    assert plan.doubts() == [("1.1", "criteria_changed")]


def test_a_date_is_not_escaped_as_if_it_opened_a_list():
    assert (inert("2026-01-05-cart"), inert("- 1"), inert("1. x")) == ("2026-01-05-cart", "\\- 1", "1\\. x")
