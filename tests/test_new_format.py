"""A format of one file gets every command and screen."""

import os

import pytest

from reviewtop.demo.harness import RepositoryWriter
from reviewtop.formats import FORMATS
from reviewtop.model.times import iso
from tests.checklist_format import Checklist
from tests.scenario import Scenario, at, cli
from tests.stage import drives, play, screen_text, sees, shows, watching


class Project:
    def __init__(self, root):
        self.root, self.minute, self.repository = root, 0, RepositoryWriter(root)
        self.write(0, "docs/search.md", "## Step 1: Index the pages\n\n## Step 2: Rank them\n")
        self.write(0, ".work/search/ledger.txt", "started\n")
        self.repository.commit(at(0), "Plan the search")
        self.write(5, ".work/search/ledger.txt", "started\ndone 1\n")
        self.repository.commit(at(5), "Do task 1")

    def write(self, minute, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)
        os.utime(self.root / name, (at(minute).timestamp(),) * 2)

    def cli(self, command, minute, *options):
        return cli(command, self.root, "--now", iso(at(minute)), *options)

    clock, workspace = Scenario.clock, Scenario.workspace


@pytest.fixture
def project(tmp_path):
    FORMATS.append(Checklist())
    yield Project(tmp_path / "blog")
    FORMATS.pop()


@pytest.mark.parametrize(
    ("minute", "options", "expected"),
    [
        (6, [], ("recent_activity", 1)),
        (35, [], ("overdue", 1)),
        (65, [], ("stopped", 1)),
        (65, ["--at", "62m"], ("recent_activity", 0)),
        (30_000, [], ("dormant", 1)),
    ],
)
def test_it_is_judged_and_replayed_like_any_run(project, minute, options, expected):
    (run,) = project.cli("status", minute, "--json", *options).json["runs"]
    assert (run["harness"], run["name"], run["cause"], run["tasks"]["done"]) == (
        "checklist",
        "search",
        *expected,
    )


def test_its_json_has_every_key_of_a_spec_run(project, scenario):
    def keys(run):
        return {key: sorted(value) if isinstance(value, dict) else None for key, value in run.items()}

    assert keys(project.cli("status", 6, "--json").json["runs"][0]) == keys(
        scenario.status(6) | {"recovery": None}
    )


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("why", "> Within its quiet limit?"),
        ("why --task 1", "Do task 1"),
        ("history", "checked 1 Index the pages"),
        ("report", "Finished: 1 task"),
        ("metrics", 'reviewtop_tasks_done{kind="spec"'),
        ("doctor", "No findings in 1 run"),
        ("ack", "Acknowledged"),
    ],
)
def test_each_command_tells_of_it(project, command, said):
    name, *options = command.split()
    assert said in project.cli(name, 6, *options).out


@pytest.mark.parametrize(
    "command", ["hold --reason x --yes", "say --reason x --yes", "release --yes", "gate"]
)
def test_it_obeys_nothing_so_nothing_is_written(project, command):
    name, *options = command.split()
    result = project.cli(name, 6, *options)
    assert (result.status, os.listdir(project.root / ".work/search")) == (3, ["ledger.txt"])


def test_a_change_to_its_plan_elsewhere_wakes_it(project, monkeypatch):
    monkeypatch.setattr("reviewtop.watch.tracked._FINE_TICK_SECONDS", 0)
    project.write(6, ".work/search/ledger.txt", "done 1\ndone 2\n")
    assert project.cli("status", 99, "--line").out == "1 done\n"
    project.write(6, "docs/search.md", "## Step 1: Index\n## Step 2: Rank\n## Step 3: Serve\n")
    assert "1 NEEDS YOU" in project.cli("status", 99, "--line").out


def test_a_format_that_fails_to_search_spoils_no_other(project, monkeypatch):
    Scenario(project.root)
    monkeypatch.setattr(Checklist, "find", lambda *given: 1 / 0)
    status = project.cli("status", 6, "--json").json
    assert (
        [(run["name"], run["attention"] == "unknown") for run in status["runs"]],
        status["problems"][0]["code"],
    ) == (
        [("blog", True), ("feed", False)],
        "internal_error",
    )


@drives
async def test_the_dashboard_shows_it_and_follows_it(project):
    async with watching(project, 6) as pilot:
        await shows(pilot, "", "checklist in .work/search", "Executor: ACTIVE", "Tasks: 1 open", "4 Pace")
        assert not {"Signal", "Gate"} & set(screen_text(pilot.app).split())
        for presses, words in {
            "w": "Why? search",
            "v": "Task 2 Rank",
            "r": "Finished: 1 task",
            "t": "REPLAY",
        }.items():
            await shows(pilot, presses, words)
            await play(pilot, "escape")
        await shows(pilot, "s", "has no loop that would obey")
        project.write(6, "docs/search.md", "## Step 1: Index\n## Step 2: Rank\n## Step 3: Serve them\n")
        await sees(pilot, "Serve them")
