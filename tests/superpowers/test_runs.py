"""Where its runs are, and what its files alone make of them."""

import shutil

import pytest

from tests.project import codes
from tests.scenario import at, cli, git
from tests.superpowers.run import ALL_COMPLETE, NAME, Run

BLOCKED = "Task 2: BLOCKED — the plan gives cards no currency"
ROUNDS = [f"Task 1: fix round {number}/5 (0 addressed, 1 open — no lock)" for number in (1, 2, 3, 4)]
DIARY = ["We began with the schema.", "Then the codes.", "All of it went well."]


@pytest.mark.parametrize(
    ("lines", "minute", "expected"),
    [
        ([], 1, ("working", "recent_activity")),
        ([], 35, ("at_risk", "overdue")),
        (ALL_COMPLETE[:1], 65, ("needs_you", "stopped")),
        ([*ALL_COMPLETE[:1], "Final review: pending"], 65, ("needs_you", "stopped")),
        ([*ALL_COMPLETE[:1], "## Final review"], 65, ("needs_you", "stopped")),
        ([BLOCKED], 1, ("needs_you", "task_blocked")),
        ([BLOCKED, "Task 2: note: asked", "Task 2: pending an answer"], 1, ("needs_you", "task_blocked")),
        ([BLOCKED, "Task 2: fix round 1/5 dispatched"], 1, ("working", "recent_activity")),
        ([BLOCKED, "Task 3: complete"], 1, ("at_risk", "task_blocked")),
        ([BLOCKED, "Task 3: complete"], 35, ("needs_you", "task_blocked")),
        ([BLOCKED], 30_000, ("idle", "dormant")),
        (ROUNDS[:3], 1, ("working", "recent_activity")),
        (ROUNDS, 1, ("at_risk", "rounds_counted")),
        (ROUNDS, 65, ("needs_you", "stopped")),
        ([*ROUNDS, "Task 1: fix round 5/5 (1 addressed, 0 open)"], 1, ("working", "recent_activity")),
        (ALL_COMPLETE, 1, ("working", "finishing")),
        (ALL_COMPLETE, 35, ("done", "all_tasks_checked")),
        ([*ALL_COMPLETE, "Final review: clean"], 1, ("done", "all_tasks_checked")),
        ([*ALL_COMPLETE, "Final review: ready with fixes"], 1, ("working", "finishing")),
        ([*ALL_COMPLETE, "Final review: BLOCKED — it loses money"], 65, ("needs_you", "task_blocked")),
        ([*ALL_COMPLETE[:2], "Final review: approved"], 65, ("idle", "quiet")),
        (ALL_COMPLETE[1:], 65, ("unknown", "ledger_not_recognised")),
        ([*ALL_COMPLETE[1:], "Final review: two things to fix"], 65, ("idle", "quiet")),
        ([f"Task {task}: DONE" for task in (1, 2, 3)], 65, ("unknown", "ledger_not_recognised")),
        (["| Task | State |", "| 1 | ✅ done |"], 65, ("unknown", "ledger_not_recognised")),
        (["- [x] Task 1: Issue cards"], 65, ("unknown", "ledger_not_recognised")),
        (["| Task 1 | complete and consistent |"], 65, ("needs_you", "stopped")),
        (DIARY, 1, ("working", "recent_activity")),
        (DIARY, 65, ("unknown", "ledger_not_recognised")),
    ],
)
def test_verdicts(run, lines, minute, expected):
    assert run.log(0, *lines).verdict(minute) == expected


@pytest.mark.parametrize(("reported", "cause"), [([1], "stopped"), ([1, 2], "ledger_not_recognised")])
def test_a_ledger_that_lags_behind_the_reports_is_not_believed(run, reported, cause):
    for task in reported:
        run.files.report(at(0), task)
    found = run.run(65)
    assert (found["cause"], found["tasks"]["done"]) == (cause, 0)


def test_with_no_plan_it_is_never_guessed_to_be_done(run):
    (run.root / run.files.plan).unlink()
    found = run.log(0, *ALL_COMPLETE).run(65)
    assert (found["cause"], found["tasks"]["done"], codes(found)) == ("plan_not_known", 3, ["plan_not_known"])
    assert "3/? tasks" in run.cli("status", 65).out
    assert run.log(0, "Final review: clean").verdict(65) == ("done", "all_tasks_checked")
    assert run.cli("audit", 65).status == 0


@pytest.mark.parametrize(
    ("folder", "header", "more"),
    [
        (".superpowers/sdd", f"\ufeff# Progress\n\nPlan: `docs/superpowers/plans/{NAME}.md`", {}),
        (".git/sdd", f"Plan: docs/superpowers/plans/{NAME}.md", {}),
        (".superpowers/sdd", "# Progress", {"task-2-brief.md": "### Task 2: Redeem cards\n"}),
        (f".superpowers/sdd/{NAME}", "# Progress", {}),
        (".superpowers/sdd/cards", f"# SDD ledger — plan: /gone/tree/docs/superpowers/plans/{NAME}.md", {}),
        (".superpowers/sdd/cards", rf"# SDD ledger - plan: C:\shop\docs\superpowers\plans\{NAME}.md", {}),
        (".superpowers/sdd/cards-2", "Plan: other.md", {"plan-path": f"docs/superpowers/plans/{NAME}.md\n"}),
    ],
)
def test_every_layout_leads_to_the_plan(run, folder, header, more):
    run.files.delete()
    run.commit(0)
    for name, text in {"progress.md": f"{header}\nTask 1: complete\n", **more}.items():
        run.write(1, f"{folder}/{name}", text)
    found = run.run(2)
    assert (found["name"], found["tasks"]["done"], found["tasks"]["total"]) == (NAME, 1, 3)


def test_a_ledger_cannot_name_just_any_file_for_its_plan(run, tmp_path):
    (tmp_path / "secret").write_text("# Task 1: planted\n")
    (tmp_path / "link.md").symlink_to(tmp_path / "secret")
    (run.root / run.files.plan).unlink()
    for name in ("secret", "link.md"):
        (run.files.folder / "plan-path").write_text(str(tmp_path / name))
        assert run.run(1)["tasks"]["total"] == 0


@pytest.mark.parametrize("place", [".worktrees/cards", ".claude/worktrees/cards", "../elsewhere"])
def test_a_run_in_a_worktree_is_found_from_the_main_checkout(run, place):
    run.files.delete()
    run.commit(0)
    git(run.root, "worktree", "add", "-b", "cards", place)
    Run((run.root / place).resolve()).log(1, ALL_COMPLETE[0])
    assert run.run(2)["tasks"]["done"] == 1


def test_an_old_flat_ledger_gets_no_life_from_the_run_beside_it(run):
    Run(run.root, "2026-01-05-old", flat=True).log(0, ALL_COMPLETE[0])
    run.files.begin(at(100))
    assert run.causes(101) == {NAME: "recent_activity", "2026-01-05-old": "quiet"}


def test_its_folder_may_be_named_as_the_path(run):
    Run(run.root, "another")
    assert [found["name"] for found in cli("status", run.files.folder, "--json").json["runs"]] == [NAME]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (ALL_COMPLETE, ("done", "all_tasks_checked")),
        (ALL_COMPLETE[:2], ("unknown", "vanished")),
        ([BLOCKED], ("unknown", "vanished")),
        ([*ALL_COMPLETE[:2], "Final review: clean"], ("idle", "ended")),
    ],
)
def test_a_deleted_run_is_judged_by_its_last_ledger(run, lines, expected):
    run.log(1, *lines).watch(1)
    shutil.rmtree(run.root / ".superpowers")
    run.watch(2)
    assert run.verdict(3) == expected


@pytest.mark.parametrize(
    "command", ["hold --reason x --yes", "say --reason x --yes", "gate", "reopen --task 1 --reason x --yes"]
)
def test_nothing_is_written(run, command):
    before = run.log(0, ALL_COMPLETE[0]).files.ledger.read_bytes()
    name, *options = command.split()
    assert run.cli(name, 1, *options).status == 3
    assert [path.read_bytes() for path in run.files.folder.iterdir()] == [before]
