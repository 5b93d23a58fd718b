"""Which commits are a run's, and which task each was made for."""

import pytest

from reviewtop.model.times import iso
from reviewtop.runs.detail import HistoryQuery
from tests.scenario import Scenario, at, cli, git

DAY = 24 * 60
PLAN = """- [ ] 1.1 Parse the feed
  - **Files**: `src/parse.py`
  - **Commit**: `feat(feed): read the items of a feed`
- [ ] 1.2 Store the items
  - **Files**: `src/store.py`
  - **Commit**: `feat(feed): keep the items in a table`
- [ ] 1.3 Serve the list
"""


def tick(scenario, minute, count):
    scenario.write("tasks.md", PLAN.replace("[ ]", "[x]", count), minute)


@pytest.fixture
def planned(scenario):
    (scenario.root / ".gitignore").write_text(".current-spec\n.ralph-state.json\n")
    tick(scenario, 0, 0)
    scenario.commit(0, "Plan", {"src/parse.py": ""})
    return scenario


@pytest.fixture
def finished(planned):
    for count, (subject, path) in enumerate([("Parse", "parse"), ("Store", "store"), ("Serve", "serve")], 1):
        planned.commit(10 * count - 1, subject, {f"src/{path}.py": "1"})
        tick(planned, 10 * count, count)
        planned.commit(10 * count, "Tick")
    planned.drop_state()
    return planned


WORK = ["Plan", "Parse", "Tick", "Store", "Tick", "Serve", "Tick"]


def digest(scenario, minute):
    (run,) = scenario.cli("report", minute, "--json", "--run", scenario.folder.name).json["runs"]
    return run


def subjects(scenario, events):
    return [git(scenario.root, "log", "-1", "--format=%s", event["commit"]) for event in events]


def thread(scenario, task, minute):
    entries = scenario.cli("why", minute, "--json", "--task", task).json["task"]["thread"]
    return [entry for entry in entries if entry["commit"]]


def attribution(scenario, minute):
    commits = scenario.run(minute).history(HistoryQuery(at(minute))).work.commits
    return {each.commit.subject: dict(each.tasks) for each in commits}


@pytest.mark.parametrize(
    ("subject", "path", "why"),
    [
        ("feat(feed): read the items of a feed", "other.py", "it has the task's commit message"),
        ("feat(feed): read all the items of a feed", "other.py", "its message is like the task's"),
        ("Finish task 1.1", "other.py", "it names the task"),
        ("Begin", "src/parse.py", "it changes parse.py, which the task names"),
        ("Begin", "other.py", "it was made while this task was in hand"),
    ],
)
def test_work_that_is_committed_before_its_tick_is_the_tasks(planned, subject, path, why):
    planned.commit(5, subject, {path: "1"})
    tick(planned, 6, 1)
    planned.commit(6, "Tick")
    expected = {"Plan": {}, subject: {"1.1": why}, "Tick": {"1.1": "it checked the task"}}
    assert attribution(planned, 7) == expected
    assert subjects(planned, thread(planned, "1.1", 7)) == [subject, "Tick"]


def test_a_stray_commit_is_no_tasks_when_that_has_work_of_its_own(planned):
    planned.commit(4, "Jot down an idea", {"ideas.txt": "1"})
    tick(planned, 6, 1)
    planned.commit(6, "Parse", {"src/parse.py": "1"})
    assert attribution(planned, 7)["Jot down an idea"] == {}


def test_tasks_that_are_ticked_together_each_get_their_own_work(planned):
    planned.commit(4, "Parse", {"src/parse.py": "1"})
    planned.commit(5, "Store", {"src/store.py": "1"})
    tick(planned, 6, 2)
    planned.commit(6, "Tick")
    found = [subjects(planned, thread(planned, task, 7)) for task in ("1.1", "1.2")]
    assert found == [["Parse", "Tick"], ["Store", "Tick"]]


def test_one_commit_may_do_the_work_of_tasks_that_are_ticked_apart(planned):
    tick(planned, 5, 1)
    planned.commit(5, "Both", {"src/parse.py": "1", "src/store.py": "1"})
    tick(planned, 6, 2)
    planned.commit(6, "Tick")
    assert subjects(planned, thread(planned, "1.2", 7)) == ["Both", "Tick"]


def test_the_last_tasks_work_may_follow_its_tick(scenario):
    scenario.write("tasks.md", "- [ ] 1.1 Parse\n  - **Files**: `parse.py`\n")
    scenario.commit(0, "Plan")
    scenario.write("tasks.md", scenario.read("tasks.md").replace("[ ]", "[x]"), 5)
    scenario.drop_state()
    scenario.commit(5, "Tick")
    scenario.commit(7, "Parse", {"parse.py": "1"})
    assert subjects(scenario, digest(scenario, 60)["commits"]) == ["Plan", "Tick", "Parse"]


def test_a_run_keeps_its_commits_when_the_pointer_moves_on_and_takes_none_of_the_next_runs(finished):
    following = Scenario(finished.root, "search")
    following.commit(35, "Plan the search")
    following.commit(38, "Finish task 1.1", {"src/search.py": "1"})
    following.check(39, "1.1")
    following.commit(39, "Tick the search")
    assert subjects(finished, digest(finished, 40)["commits"]) == WORK
    found = subjects(following, digest(following, 40)["commits"])
    assert found == ["Plan the search", "Finish task 1.1", "Tick the search"]


def test_a_reformat_brings_a_finished_run_no_work_and_no_standstill(finished):
    for day in range(1, 4):
        finished.commit(day * DAY, "Something else", {"other.py": str(day)})
    finished.write("tasks.md", finished.read("tasks.md").replace("  - ", "    - "), 5 * DAY)
    finished.commit(5 * DAY, "Reformat")
    found = digest(finished, 5 * DAY + 60)
    assert [subjects(finished, found[key]) for key in ("commits", "later_changes")] == [WORK, ["Reformat"]]
    assert (found["standstills"], found["finished"][-1]["time"]) == ([], iso(at(30)))


@pytest.mark.parametrize("minute", [35, 40 * DAY])
def test_a_later_change_to_a_tasks_files_is_shown_as_that(finished, minute):
    finished.commit(minute, "Gut it", {"src/parse.py": ""})
    found = thread(finished, "1.1", minute + 1)
    assert subjects(finished, found) == ["Parse", "Tick", "Gut it"]
    assert [entry["text"].startswith("later change:") for entry in found] == [False, False, True]
    assert subjects(finished, thread(finished, "1.2", minute + 1)) == ["Store", "Tick"]
    assert subjects(finished, digest(finished, minute + 1)["commits"]) == WORK


def test_the_digest_lists_later_changes_apart(finished):
    finished.commit(35, "Gut it", {"src/parse.py": ""})
    before, _, after = finished.cli("report", 36).out.partition("### Changed after it finished")
    assert ("Committed: 7 commits" in before, "Gut it" in before, "Gut it" in after) == (True, False, True)


def test_a_squashed_run_gets_its_one_commit_and_none_of_those_around_it(planned):
    git(planned.root, "rm", "-r", "--cached", "specs")
    git(planned.root, "commit", "--amend", "--message", "Start")
    (planned.root / ".git/info").mkdir()
    (planned.root / ".git/info/exclude").write_text("specs\n")
    planned.commit(50, "Somebody's earlier change", {"src/parse.py": "0"})
    (planned.root / ".git/info/exclude").unlink()
    tick(planned, 60, 3)
    planned.drop_state()
    planned.commit(60, "Add the feed", {"src/parse.py": "1", "src/store.py": "1"})
    planned.commit(70, "Somebody's next change", {"src/parse.py": "2"})
    found = digest(planned, 80)
    assert [event["task"] for event in found["finished"]] == ["1.1", "1.2", "1.3"]
    assert subjects(planned, found["commits"]) == ["Add the feed"]
    (entry,) = thread(planned, "1.2", 80)
    assert "the task arrived in it, already checked" in entry["text"]


def test_a_fix_after_the_last_tick_is_in_an_unfinished_runs_digest_with_no_pointer(planned):
    tick(planned, 5, 1)
    planned.commit(5, "Parse", {"src/parse.py": "1"})
    planned.commit(100, "Address the review", {"src/parse.py": "2"})
    planned.drop_state()
    (planned.root / "specs/.current-spec").unlink()
    assert subjects(planned, digest(planned, 200)["commits"]) == ["Plan", "Parse", "Address the review"]


def test_a_pointer_left_on_an_old_run_does_not_lend_it_another_runs_work(planned):
    tick(planned, 5, 1)
    planned.commit(5, "Parse", {"src/parse.py": "1"})
    evening, other = 9 * DAY, Scenario(planned.root, "search")
    (planned.root / "specs/.current-spec").write_text("feed")
    other.commit(evening, "Plan the search")
    other.commit(evening + 5, "Finish task 1.2", {"src/store.py": "1"})
    other.check(evening + 6, "1.2")
    other.commit(evening + 6, "Mark task 1.2")
    found = digest(planned, evening + 10)
    assert (subjects(planned, found["commits"]), found["active_at"]) == (["Plan", "Parse"], iso(at(5)))
    planned.commit(evening + 20, "feat(feed): keep the items in a table", {"src/store.py": "2"})
    assert digest(planned, evening + 21)["active_at"] == iso(at(evening + 20))


def test_what_a_merge_brings_in_from_elsewhere_is_not_the_runs(planned):
    git(planned.root, "checkout", "-b", "elsewhere")
    planned.commit(3, "Somebody's change", {"other.py": "1"})
    git(planned.root, "checkout", "main")
    git(planned.root, "merge", "--no-ff", "--no-commit", "elsewhere")
    planned.commit(4, "Merge")
    tick(planned, 5, 1)
    planned.commit(5, "Parse", {"src/parse.py": "1"})
    (run,) = cli("report", planned.root, "--json", "--now", iso(at(6))).json["runs"]
    assert subjects(planned, run["commits"]) == ["Plan", "Merge", "Parse"]
