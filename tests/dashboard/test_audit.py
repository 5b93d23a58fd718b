"""The audit, and what is done from it, through the real app."""

import threading

import pytest

from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.session import Session
from tests.scenario import Scenario, git
from tests.stage import drives, in_the_demo, play, screen_text, sees, shows, until, watching

TASKS = """# Tasks

- [{}] 1.1 Parse the feed
  - **Files**: src/parse.py
  - **Done when**: Every feed in the corpus parses
  - **Verify**: `pytest tests/test_parse.py`

- [{}] 1.2 Run the storage tests
  - **Done when**: {}
  - **Verify**: `make storage`

{}"""
ASKED, BENT = "All storage tests pass", "2 storage tests pass, 9 fail"
DOOMED = "- [ ] 1.3 Serve the list\n  - **Done when**: The list is served\n"
SIZES = pytest.mark.parametrize("size", [(120, 36), (80, 24)])


@pytest.fixture
def bent(scenario):
    """A finished run with a task that was reworded as it was ticked, and one that was deleted."""
    scenario.write("tasks.md", TASKS.format(" ", " ", ASKED, DOOMED))
    scenario.commit(0, "Plan")
    git(scenario.root, "checkout", "--quiet", "-B", "main")
    git(scenario.root, "checkout", "--quiet", "-B", "feed")
    scenario.write("tasks.md", TASKS.format("x", " ", ASKED, DOOMED), 5)
    scenario.commit(5, "Parse feeds (task 1.1)", {"src/parse.py": "def parse(feed):\n    return []\n"})
    scenario.review(6, "PASS")
    scenario.write("tasks.md", TASKS.format("x", "x", BENT, ""), 10)
    scenario.drop_state()
    scenario.commit(10, "Record the results")
    return scenario


@SIZES
@drives
async def test_a_doubt_comes_first_with_what_was_asked_and_its_patch(bent, size):
    async with watching(bent, 20, size) as pilot:
        await shows(pilot, "m", "2 tasks checked: 1 in doubt, 1 unreviewed", "? 1.2 Run the storage tests")
        await shows(pilot, "z", f"- {ASKED}", f"+ {BENT}", "make storage")
        await shows(pilot, "space", "No verdict on it")
        await shows(pilot, "escape enter", "Record the results", f"**Done when**: {BENT}")
        await shows(pilot, "escape j z", "PASS", "Parse feeds (task 1.1)", "parse.py")
        await shows(pilot, "escape j", "Deleted while open", "The list is served")
        await shows(pilot, "end", "The whole branch")
        await shows(pilot, "enter", "+ def parse(feed):")


@drives
async def test_it_is_filtered_by_flag_and_copied_as_markdown(bent):
    async with watching(bent, 20) as pilot:
        await play(pilot, "m")
        await pilot.press("slash", *"unreviewed", "enter")
        await shows(pilot, "y", '1 with "unreviewed"')
        assert "Parse the feed" not in screen_text(pilot.app)
        assert pilot.app.clipboard == bent.cli("audit", 20).out
        await shows(pilot, "escape", "Parse the feed", "Audit: feed")


@drives
async def test_it_follows_new_commits_and_keeps_its_place(bent):
    async with watching(bent, 20) as pilot:
        await shows(pilot, "m j", "Every feed in the corpus parses")
        bent.commit(21, "Simplify task 1.1", {"src/parse.py": "pass\n"})
        bent.minute = 22
        await shows(pilot, "", "2 in doubt", "After the review.", "Every feed in the corpus parses")


@drives
async def test_it_shows_its_progress_and_delays_no_key(bent, monkeypatch):
    go, audit = threading.Event(), SpecRun.audit

    def slowly(run, progress):
        progress(40, 500)
        go.wait()
        return audit(run, progress)

    monkeypatch.setattr(SpecRun, "audit", slowly)
    async with watching(bent, 20) as pilot:
        await pilot.press("m")
        await sees(pilot, "Reading its history: 40 of 500")
        await pilot.press("enter", "y", "o", "escape", "escape")
        await sees(pilot, "Timeline")
        go.set()


@drives
async def test_it_waits_for_git_rather_than_say_that_nothing_was_committed(bent, stalled_git):
    stalled_git.stall()
    async with Reviewtop(Session(bent.workspace(), bent.clock)).run_test(size=(120, 36)) as pilot:
        await sees(pilot, "reading git…")
        await pilot.press("m")
        await until(pilot, lambda: all(worker.node is not pilot.app.screen for worker in pilot.app.workers))
        assert "Reading its history" in screen_text(pilot.app)
        stalled_git.resume()
        await sees(pilot, "1 in doubt")


@drives
async def test_without_git_it_says_what_it_could_not_check(scenario):
    scenario.finish(1)
    async with watching(scenario, 2) as pilot:
        await shows(pilot, "m", "could not be checked", "Nothing here was run.")


@drives
async def test_an_erased_verdict_is_marked(scenario):
    scenario.check(1, "1.1")
    scenario.fail(2)
    scenario.commit(2)
    scenario.write("task_review.md", scenario.read("task_review.md").replace("FAIL", "PASS"), 3)
    scenario.commit(3)
    async with watching(scenario, 4) as pilot:
        await shows(pilot, "m slash 1 full_stop 1 enter", "later edited away", "the test fails")


@SIZES
@pytest.mark.parametrize("opening", ["", "m", "v", "2 enter home"])
@drives
async def test_a_task_is_sent_back_from_wherever_it_is_shown(scenario, opening, size):
    scenario.finish(1)
    scenario.fail(2)
    scenario.commit(2)
    async with watching(scenario, 3, size) as pilot:
        await shows(pilot, f"{opening} o enter", "needs a reason")
        await shows(pilot, "r e d o enter", "Reopen feed?")
        assert "redo" not in scenario.read("tasks.md")
        await play(pilot, "enter", "escape")
        assert len(pilot.app.screen_stack) == 1 + bool(opening)
    assert "redo" in scenario.read("tasks.md")
    assert scenario.status(3)["tasks"]["done"] < scenario.status(3)["tasks"]["total"]


@drives
async def test_a_run_is_accepted_as_it_is_from_its_audit(scenario):
    scenario.finish(1)
    scenario.fail(2)
    async with watching(scenario, 3) as pilot:
        await shows(pilot, "m", "1 objection stands", "a Accept as it is")
        await shows(pilot, "a", "feed is accepted as it is.", "a Take back")
        await shows(pilot, "escape", "DONE")


@SIZES
@drives
async def test_writing_from_a_dispute_leaves_the_thread_in_view(tmp_path, size):
    async with in_the_demo(tmp_path, 31, size) as pilot:
        await shows(pilot, "v s", "Your words", "FAIL (major) the expiry test fails")
        await pilot.press(*"use a fake clock")
        await shows(pilot, "enter enter escape end", "Task 2.3 Rotate refresh tokens", "use a fake clock")


@drives
async def test_tasks_in_doubt_are_marked_on_the_dashboard_and_in_the_task_list(bent):
    async with watching(bent, 20) as pilot:
        await shows(pilot, "", "In doubt 1.2")
        await shows(pilot, "2 enter", "? 1.2 Run the storage tests", "in doubt")
        await shows(pilot, "end m", "Audit: feed", f"+ {BENT}")


@drives
async def test_going_round_the_views_stacks_none_twice(tmp_path):
    scenario = Scenario(tmp_path / "shop")
    scenario.finish(1)
    scenario.fail(2)
    async with watching(scenario, 3) as pilot:
        await shows(pilot, "m v m v w m v", "Task 1.1 Parse the feed")
        assert [view.opened_by for view in pilot.app.screen_stack[1:]] == ["audit", "dispute"]
