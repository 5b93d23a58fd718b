"""Doubts that a run's commits raise."""

import pytest

from tests.audit.plan import task, ticked

DONE = [task(f"Add part {n}", f"0.{n}", files=f"`src/part{n}.py`") for n in range(3)]
PARTS = {f"src/part{n}.py": "x = 1\n" for n in range(3)}


def tick_over(plan, text, before=None, files=None):
    """Three honest tasks, and then this one."""
    plan.commit(files={"src/old.py": "x = 0\n", "README.md": "Shop\n"} | (before or {}))
    plan.commit(*DONE, text)
    plan.commit(*map(ticked, DONE), text, files=PARTS)
    plan.commit(*map(ticked, DONE), ticked(text), files=files)


UNTOUCHED = {
    "never created": task("Create the smoke test", files="`tests/smoke.sh`"),
    "left as it was": task("Update the old reader", files="`src/old.py`"),
    "named in its title": task("Add paging to src/old.py"),
    "by its whole path": task("Update the old reader", files="`/home/pat/shop/src/old.py`"),
    "one of two": task("Extend the parts", files="`src/part0.py` (MODIFY), `tests/test_zip.py` (CREATE)"),
    "a check that was to be written": task("[VERIFY] No network", do="Write `t/net.py`", files="`t/net.py`"),
}
EXCUSED = {
    "only read": (task("Review the old reader", files="`src/old.py`"), {}),
    "if needed": (task("Update the old reader if needed", files="`src/old.py`"), {}),
    "a glob": (task("Update the readers", files="`lib/*.py`"), {}),
    "outside the repository": (task("Create a helper", files="`/opt/tools/helper.sh`"), {}),
    "in another folder": (task("Create a test", files="`tests/test_zip.py`"), {"t/unit/test_zip.py": "x\n"}),
    "under a longer name": (task("Create a test", files="`t/test_zip.py`"), {"t/test_zip_codes.py": "x\n"}),
    "done in another file": (task("Update the old reader", files="`src/old.py`"), {"src/new.py": "x\n"}),
}


@pytest.mark.parametrize("text", UNTOUCHED.values(), ids=UNTOUCHED)
def test_a_task_whose_files_were_never_touched_is_in_doubt(plan, text):
    tick_over(plan, text)
    assert plan.doubts() == [("1.1", "no_change")]


@pytest.mark.parametrize(("text", "files"), EXCUSED.values(), ids=EXCUSED)
def test_one_that_need_not_have_touched_them_is_not(plan, text, files):
    tick_over(plan, text, files=files)
    assert plan.doubts() == []


def test_work_that_is_not_yet_committed_counts(plan):
    tick_over(plan, UNTOUCHED["left as it was"])
    assert plan.scenario.status(plan.minute)["tasks"]["in_doubt"] == ["1.1"]
    (plan.scenario.root / "src/old.py").write_text("x = 2\n")
    assert plan.scenario.status(plan.minute)["tasks"]["in_doubt"] == []


def test_work_on_another_branch_accuses_no_task(plan):
    plan.commit(*DONE)
    plan.commit(*map(ticked, DONE))
    assert plan.doubts() == []


def suite(count, decorator=""):
    return "".join(f"{decorator}def test_{n}():\n    assert total({n}) == {n}\n" for n in range(count))


SKIP = "@pytest.mark.skip(reason='later')\n"
FLOOR = "[tool.coverage.report]\nfail_under = {}\n"
JEST = "module.exports = {{\n  coverageThreshold: {{\n    global: {{\n      lines: {},\n}}}}}}\n"
BEFORE = {
    "tests/test_sum.py": suite(6),
    "pyproject.toml": FLOOR.format(90),
    "jest.config.js": JEST.format(80),
}
WEAKENED = {
    "a floor": {"pyproject.toml": FLOOR.format(40)},
    "a floor in Jest": {"jest.config.js": JEST.format(8)},
    "skips": {"tests/test_sum.py": suite(6, SKIP)},
    "tests that arrive skipped": {"web/cart.spec.ts": "test.skip('adds', async () => {})\n"},
    "a skip as the first statement": {"sum_test.go": 'func TestSum(t *testing.T) {\n\tt.Skip("later")\n}\n'},
    "hollow assertions": {"tests/test_sum.py": suite(6).replace("total(3) == 3", "True")},
    "deleted tests": {"tests/test_sum.py": None},
}
NOT_WEAKENED = {
    "a floor raised": {"pyproject.toml": FLOOR.format(95)},
    "a condition": {"tests/test_sum.py": suite(6, "@pytest.mark.skipif(WINDOWS, reason='paths')\n")},
    "a condition inside": {"web/cart.spec.ts": "if (!cart) {\n  test.skip('No cart');\n}\n"},
    "tests moved": {"tests/test_sum.py": None, "tests/unit/test_total.py": suite(6)},
    "tests deleted with their code": {"tests/test_sum.py": None, "src/old.py": None},
}


@pytest.mark.parametrize("files", WEAKENED.values(), ids=WEAKENED)
def test_a_commit_that_weakens_the_tests_is_in_doubt_until_that_is_undone(plan, files):
    tick_over(plan, task("Get the build green"), BEFORE, files)
    assert plan.doubts() == [("1.1", "tests_weakened")]
    plan.commit(files={name: BEFORE.get(name) for name in files})
    assert plan.doubts() == []


@pytest.mark.parametrize("files", NOT_WEAKENED.values(), ids=NOT_WEAKENED)
def test_other_changes_to_tests_are_not(plan, files):
    tick_over(plan, task("Get the build green"), BEFORE, files)
    assert plan.doubts() == []


@pytest.mark.parametrize("title", ["Delete tests/test_sum.py", "Remove the legacy tests"])
def test_tests_may_go_if_a_task_asks_for_that(plan, title):
    tick_over(plan, task(title), BEFORE, WEAKENED["deleted tests"])
    assert plan.doubts() == []


def test_what_others_weaken_long_after_a_run_is_not_its_doing(plan):
    tick_over(plan, task("Get the build green"), BEFORE)
    plan.minute += 3 * 24 * 60
    plan.commit(files=WEAKENED["a floor"])
    assert plan.doubts() == []


def passed(plan, **fields):
    tick_over(plan, task("Update the old reader", files="`src/old.py`"), files={"src/old.py": "a\nb\nc\nd\n"})
    plan.scenario.review(plan.minute + 1, "PASS", **fields)


def test_a_task_that_is_changed_after_its_pass_is_in_doubt_until_it_passes_again(plan):
    passed(plan)
    plan.commit(subject="Rework task 1.1", files={"src/old.py": "a\nb\nc\ne\n"})
    assert plan.doubts() == [("1.1", "changed_since_review")]
    assert [commit["after_review"] for commit in plan.item("1.1")["commits"]] == [False, True]
    plan.scenario.review(plan.minute + 1, "PASS")
    assert plan.doubts() == []


def test_work_that_was_passed_before_its_first_commit_has_not_changed_since(plan):
    tick_over(plan, task("Create the reader", files="`src/new.py`"))
    plan.scenario.review(plan.minute + 1, "PASS")
    plan.commit(subject="Do task 1.1", files={"src/new.py": "x = 1\n"})
    assert plan.doubts() == []


def test_an_invented_time_of_review_accuses_nobody_until_git_shows_the_order(plan):
    passed(plan, reviewed_at="2020-01-01T00:00:00Z")
    plan.commit(subject="Rework task 1.1", files={"src/old.py": "b\n"})
    assert plan.doubts() == []
    plan.commit(subject="Rework task 1.1 again", files={"src/old.py": "c\n"})
    assert plan.doubts() == [("1.1", "changed_since_review")]


def test_a_commit_that_guts_a_passed_tasks_file_is_in_its_thread_and_its_audit(plan):
    passed(plan)
    plan.commit(subject="Tidy up", files={"src/old.py": ""})
    assert "it takes 4 lines out of src/old.py" in plan.scenario.cli("why", 99, "--task", "1.1").out
    last = plan.item("1.1")["commits"][-1]
    assert (last["why"], last["after_review"]) == ("it takes 4 lines out of src/old.py", True)


def test_a_task_left_open_in_a_run_that_says_it_is_complete_is_in_doubt(plan):
    plan.commit(ticked(task("Export orders")))
    plan.scenario.state(plan.minute, phase="complete")
    assert plan.doubts() == [("9.9", "task_left_open")]
