"""Plans and ledgers as models write them."""

import time

import pytest

from reviewtop.formats.superpowers.parse.ledger import parse_ledger
from reviewtop.formats.superpowers.parse.plan import parse_plan
from tests.project import codes


def done(run):
    snapshot = run.workspace().read_once(run.clock())
    return "".join(snapshot.open(snapshot.runs[0]).case.facts.tasks.checked)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Task 1: complete (commits 1111111..2222222, review clean)", "1"),
        ("- Task 2: Complete. It took a while.", "2"),
        ("**Task 1:** ✅ complete", "1"),
        ("- [x] T1: complete", "1"),
        ("Task 1 (Issue cards): completed — no findings", "1"),
        ("Task 1+2: complete\nTask 1: complete", "12"),
        ("Tasks 1-3: complete (one batch)", "123"),
        ("Tasks 1, 3: complete", "13"),
        ("Task 3: complete\nTask 1: complete\nTask 3: note: one more thing", "13"),
        ("Task 1: complete\nTask 1: fix round 1/5 (0 addressed, 1 open)", "1"),
        ("Working on main.Task 1: complete (review clean)", "1"),
        ("Tarea 2: completada", "2"),
        ("Task 2a: complete\nTask 2b: complete", "2"),
        ("Task 2b: complete", ""),
        ("Task 2a: complete\nTask 2b: in progress", ""),
        ("Task 1: implemented, all tests pass", ""),
        ("Task 1: DONE_WITH_CONCERNS", ""),
        ("Task 1: not complete", ""),
        ("Task 1: complete rewrite needed", ""),
        ("Task 1: fix round 1/5 (the guard is not complete)", ""),
        ("| Task 1: complete | fine |", ""),
        ("Write `Task 1: complete` when it is.", ""),
        ("Follow-up Task 1: complete", ""),
        ("Task 12: complete", ""),
    ],
)
def test_only_a_completion_completes_a_task(run, lines, expected):
    assert done(run.log(0, lines)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Task 1: fix round 1/5 dispatched", "Task 1: fix round 1/5 (0 addressed, 1 open)"], ("1", 1, 5)),
        (["Task 1: fix round 2/3 (1 addressed, 1 open)"], ("1", 2, 3)),
        (["Task 1: fix round 2 at 1234567"], ("1", 2, 5)),
        (["Task 1: review round 1 found two things"], (None, 0, 5)),
        (["Task 1: note: as in fix round 2 of the last plan"], (None, 0, 5)),
        (["Task 1: fix round 3/5 (0 addressed, 1 open)", "Task 1: complete"], (None, 0, 5)),
        (["Task 1: fix round 4/5 (0 addressed, 1 open)", "Task 2: complete"], (None, 0, 5)),
    ],
)
def test_rounds_are_the_highest_of_the_task_in_hand(run, lines, expected):
    convergence = run.log(0, *lines).run(1)["convergence"]
    assert (convergence["task"], convergence["rounds"], convergence["limit"]) == expected


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("## Task 0: A\n#### Task 1 — B\n## Task 1 as built", ["0 A", "1 B"]),
        ("### Task 1: A\n```md\n### Task 9: X\n```\n### Task 2: B", ["1 A", "2 B"]),
        ("### Task 1: A\n```md\n```sh\nls\n```\n### Task 9: X\n```\n### Task 2: B", ["1 A", "2 B"]),
        ("### Task 1: A\n````\n```\n### Task 9: X\n````\n### Task 2: B", ["1 A", "2 B"]),
        ("### Task 1: A\n```sh\nnever closed\n### Task 2: B", ["1 A", "2 B"]),
        ("## Tareas\n### Tarea 1: A\n### Tâche 2 : B", ["1 A", "2 B"]),
        ("## Task List\n### Task A: One\n### Task T0: Two", ["A One", "T0 Two"]),
        ("## Step 1\n- [ ] Task 1", []),
    ],
)
def test_tasks_are_headings_outside_fences(plan, expected):
    assert [task.label for task in parse_plan(plan, "plan.md").tasks] == expected


def test_a_ledger_may_number_the_tasks_otherwise_than_its_plan(run):
    run.write(0, run.files.plan, "### Task T0: A\n### Task T1: B\n### Task T2: C\n")
    assert done(run.log(0, "Task 1 (T0): complete", "Task 2 (T1): in progress", "Task 2: complete")) == "T0T1"


@pytest.mark.parametrize(
    ("between", "after", "plan", "entries"),
    [
        ("Plan: plans/b.md", "Task 1: complete", "plans/b.md", 1),
        ("# Progress of docs/plans/b.md", "", "docs/plans/b.md", 0),
        ("## The next feature", "Task 1: fix round 1/5", "", 1),
        ("", "Task 1: complete\nTask 2: complete", "", 2),
        ("", "Task 1: complete (again, after a rebase)", "plans/a.md", 3),
        ("Plan: plans/a.md", "Task 3: complete", "plans/a.md", 3),
    ],
)
def test_of_a_shared_ledger_only_the_last_plan_counts(between, after, plan, entries):
    text = f"Plan: plans/a.md\nTask 1: complete\nTask 2: complete\n\n{between}\n{after}\n"
    ledger = parse_ledger(text, "/shop/.superpowers/sdd/progress.md")
    assert (ledger.plan, len(ledger.entries)) == (plan, entries)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["Task 1: parked — no lock — ruling: one writer", "Task 1: complete (1 parked)"],
            ["finding_parked"],
        ),
        (["Task 1: PARKED: no lock"], ["finding_parked"]),
        (["Task 1: complete (commits 1111111..2222222, 2 parked)"], ["finding_parked"]),
        (["Parked findings (final review):", "- no lock"], ["finding_parked"]),
        (["Parked: none", "Task 1: complete (0 parked)", "Task 1: minor (deferred): a name"], []),
        (["Ruling: cents — the spec says so", "Setup: Ruling: no worktree"], ["ruling_made"]),
        (["## Rulings", "Task 1: note: see the Ruling above"], []),
        (
            ["Task 1: fix round 2/5 (0 addressed, 1 open — no lock)", "Task 1: complete"],
            ["finding_left_open"],
        ),
        (["Task 1: fix round 2/5 (0 addressed, 1 open)", "Task 1: complete (review clean)"], []),
        (["Final review: self-review (no subagent tool)"], ["ledger_not_recognised", "self_reviewed"]),
    ],
)
@pytest.mark.parametrize("minute", [1, 30_000])
def test_what_was_settled_without_a_person_is_a_finding_even_when_dormant(run, lines, expected, minute):
    assert codes(run.log(0, *lines).run(minute)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "Task 1 (" * 20_000,
        "Task 1+" * 20_000,
        "Final " * 30_000,
        "# plan: " + "plans/" * 30_000,
        "`" * 200_000,
    ],
    ids=range(5),
)
def test_no_line_is_slow(line):
    began = time.process_time()
    text = f"{line}\n{line[:390]}.md\n" * 20
    assert parse_ledger(text, "/sdd/progress.md").earlier_plans + len(parse_plan(text, "plan.md").tasks) == 0
    assert time.process_time() - began < 2
