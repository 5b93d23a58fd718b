"""Which commits are a sign of a run's executor."""

import pytest

from reviewtop.model.times import iso
from reviewtop.runs.rules.ties import TaskPlan, Ties
from tests.scenario import at, git

DAY = 24 * 60
PLAN = """- [ ] 1.1 Parse the feed
  - **Files**: `src/feed.py`, `assets/icons`
  - **Commit**: `feat(feed): read entries`
- [ ] 1.2 Store the items
"""
TIED = [
    ("feat(feed): read entries", "elsewhere.txt"),
    ("Start on task 1.2", "elsewhere.txt"),
    ("Work", "src/feed.py"),
    ("Work", "assets/icons/rss.svg"),
]
UNRELATED = [
    ("Jot down an idea", "ideas.txt"),
    ("Bump the parser to 1.2", "setup.cfg"),
    ("Start on task 7.7", "other/feed.py"),
]


@pytest.fixture
def planned(scenario):
    scenario.write("tasks.md", PLAN)
    scenario.commit(0)
    return scenario


def causes(scenario, minute):
    """As a list, an opened run and a replay have it."""
    scenario.commit(minute + 500, "Much later", {"later.txt": "x"})
    replayed = scenario.status(minute + 501, "--at", iso(at(minute)))["cause"]
    git(scenario.root, "reset", "--soft", "HEAD~")
    return {scenario.status(minute)["cause"], scenario.run(minute).verdict.cause, replayed}


@pytest.mark.parametrize(("subject", "file"), TIED)
def test_a_commit_of_a_task_is_work_even_below_head_and_revives_a_run(planned, subject, file):
    planned.commit(100, subject, {file: "x"})
    planned.commit(102, "Jot down an idea", {"ideas.txt": "x"})
    life = planned.run(103).case.life
    assert (life.last_work.time, life.executor.time) == (at(100), at(102))
    assert causes(planned, 103) == {"recent_activity"}


@pytest.mark.parametrize(("subject", "file"), UNRELATED)
def test_any_other_commit_revives_no_stopped_run(planned, subject, file):
    for minute in (61, 62):
        planned.commit(minute, subject, {file: str(minute)})
    assert causes(planned, 63) == {"stopped"}


def test_other_commits_keep_a_working_run_alive_and_are_not_its_work(planned):
    for minute in (25, 50, 100):
        planned.commit(minute, "Tidy up", {"ideas.txt": str(minute)})
    assert causes(planned, 101) == {"recent_activity"}
    assert planned.run(101).case.life.last_work.time == at(0)


@pytest.mark.parametrize(("subject", "file"), [TIED[2], UNRELATED[0]])
def test_a_finished_run_is_not_active_by_later_commits(planned, subject, file):
    planned.write("tasks.md", PLAN.replace("[ ]", "[x]"), 5)
    planned.drop_state()
    planned.commit(5)
    planned.commit(15, subject, {file: "x"})
    assert planned.status(16)["active_at"] == iso(at(5))


@pytest.mark.parametrize(
    ("subject", "names"),
    [
        ("chore: finish task 1.2", "1.2"),
        ("chore: tasks 1.1-1.10 are done", "1.1 1.2 1.10"),
        ("chore: mark 1.1, 1.10 and V2 complete", "1.1 1.10 V2"),
        ("fix(1.2): an empty feed", "1.2"),
        ("test: cover the store [T1.2]", "1.2"),
        ("feat: T007 add the list", "T007"),
        ("Task 3: the list", "3"),
        ("fix: 3 flaky tests", ""),
        ("chore: task 1.2.5", ""),
        ("perf: 1.2% faster", ""),
        ("Release v1.2", ""),
    ],
)
def test_the_ids_in_a_subject(subject, names):
    ties = Ties(TaskPlan(name, (), ()) for name in ("1.1", "1.2", "1.10", "V2", "T007", "3"))
    assert ties.by_id(subject) == names.split()
