"""Each tool's way of counting, and which folders are its runs."""

import os
import shutil

import pytest

from reviewtop.formats.plans.lists import boxes_with_ids, every_box, leaves
from reviewtop.io.git import Repository
from tests.project import Project, codes
from tests.scenario import Scenario, at, cli

FENCE = "```\n- [ ] T000 9.9 An example\n```\n"
LISTS = {
    "OpenSpec: parents and children": (every_box, "- [x] 1.1 A\n  - [X] 1.1.1 B\n  - [ ] C\n", "1.1+ 1.1.1+ C"),
    "OpenSpec: any mark is open": (every_box, "* [~] 1.1 A\n+ [-] 1.2 B\n3) [] 1.3 C\n- [ x ] 1.4 D", "1.1 1.2 1.3 1.4+"),
    "OpenSpec: links are no boxes": (every_box, "- [B](b.md)\n- [1][note]\n- [WIP] A\n- [ ](2) C\n", "(2) C"),
    "OpenSpec: fences count": (every_box, FENCE, "T000"),
    "OpenSpec: CRLF": (every_box, "- [x] 1.1 A\r\n- [ ] 1.2 B\r\n", "1.1+ 1.2"),
    "OpenSpec: a number is no id": (every_box, "- [ ] 3 retries\n", "3 retries"),
    "Kiro: flat": (leaves, "- [x] 1. A\n  - Detail\n- [~] 2. B\n" + FENCE, "1+ 2"),
    "Kiro: leaves": (leaves, "- [x] 1. A\n  - [x] 1.1 B\n  - [ ] 1.2 C\n- [ ] 2. D\n", "1.1+ 1.2 2"),
    "Kiro: not indented": (leaves, "- [ ] 1. A\n- [x] 1.1 B\n- [ ] 10. C\n", "1.1+ 10"),
    "Kiro: indented by accident": (leaves, "- [x] 1. A\n  - [ ] 2. B\n", "1+ 2"),
    "Kiro: optional": (leaves, "- [ ] 1. A\n  - [x]* 1.1 B\n  - [ ]* 1.2 C\n  - [ ]\\* 1.3 D\n  - [-]* 1.4 E\n", "1.1+ 1.4"),
    "Kiro: an optional parent": (leaves, "- [x] 1. A\n- [ ]* 2. B\n  - [ ] 2.1 C\n", "1+"),
    "Kiro: bold is not optional": (leaves, "- [ ] **1. A**\n- [ ]**B**\n", "1 B"),
    "spec-kit: ids only": (boxes_with_ids, FENCE + "- [X] T001 [P] A\n- [P] tasks = apart\n- [ ] FR-001 B\n- [ ] T002 C\n", "T001+ T002"),
    "spec-kit: ids as models write them": (boxes_with_ids, "- [x] **T001** A\n- [ ] [T002] B\n- [ ] [P] T003a: C\n  - [ ] T003.1 D\n- [-] T-04 E\n", "T001+ T002 T003a T003.1 T-04"),
    "spec-kit: a fence left open": (boxes_with_ids, "- [x] T001 A\n```\n- [ ] T002 B\n", "T001+ T002"),
    "spec-kit: headings": (boxes_with_ids, "### T001: A ✅\n### T002: B\n- [ ] It works\n", "T001+ T002"),
}  # fmt: skip


@pytest.mark.parametrize(("count", "text", "expected"), LISTS.values(), ids=LISTS)
def test_tasks_are_counted_as_the_tool_does(count, text, expected):
    assert " ".join(task.name + "+" * task.done for task in count(text, "tasks.md").tasks) == expected


@pytest.mark.parametrize("following", ["- [ ] 2. C\n  - [ ] 2.1 D\n", "  - [ ]* 1.2 C\n    - Its detail\n"])
def test_a_kiro_task_ends_at_a_box_that_is_not_counted(following):
    first = leaves(f"- [ ] 1. A\n  - [x] 1.1 B\n    - A detail\n{following}", "tasks.md").tasks[0]
    assert (first.name, first.ref.line, first.ref.last_line) == ("1.1", 2, 3)


@pytest.mark.parametrize(
    ("text", "current"),
    [
        ("- [~] 1. A\n- [-] 2. B\n", "2"),
        ("- [ ] 1. A\n- [-] 2. B\n  - [x] 2.1 C\n  - [ ] 2.2 D\n", "2.2"),
        ("- [-] 1. A\n  - [ ] 1.1 B\n  - [-] 1.2 C\n", "1.2"),
    ],
)
def test_kiro_marks_its_current_task(tmp_path, text, current):
    assert Project(tmp_path, {".kiro/specs/map/tasks.md": text}).run(1)["tasks"]["current"]["id"] == current


OPEN, CHANGE = "- [x] T001 A\n- [ ] T002 B\n", "openspec/changes/map"
OWNERS = {
    "installed": (["specs/001-map/tasks.md", ".specify/x"], "spec-kit"),
    "with no .specify": (["specs/001-map/tasks.md", "specs/001-map/spec.md"], "spec-kit"),
    "with no number": (["specs/map/tasks.md", "specs/map/spec.md", ".specify/x"], "spec-kit"),
    "a number alone": (["specs/001-map/tasks.md"], None),
    "a ralph loop has run it": (["specs/001-map/spec.md", "specs/001-map/.progress.md", ".specify/x"], None),
    "ralph's own variant": ([".specify/specs/001-map/tasks.md"], "speckit"),
}


@pytest.mark.parametrize(("names", "harness"), OWNERS.values(), ids=OWNERS)
def test_a_folder_in_specs_has_one_owner(tmp_path, names, harness):
    assert Project(tmp_path, dict.fromkeys(names, OPEN)).run(1)["harness"] == harness


def test_ralphs_variant_is_not_called_speckit_on_screen(tmp_path):
    workspace = Project(tmp_path, {".specify/specs/001-map/tasks.md": OPEN}).workspace()
    assert [run.flavour for run in workspace.read_once(at(1)).runs] == ["ralph-speckit"]


@pytest.fixture
def project(tmp_path):
    names = f"{CHANGE}/tasks.md", f"{CHANGE}/specs/tiles/spec.md", "openspec/specs/tiles/spec.md"
    names += "openspec/changes/archive/2026-01-05-old/tasks.md", ".kiro/specs/legend/tasks.md"
    return Project(tmp_path / "atlas", dict.fromkeys(names, OPEN))


BOTH = ["kiro legend", "openspec map"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("..", BOTH),
        (".", BOTH),
        ("openspec", BOTH),
        (".kiro", BOTH),
        ("openspec/changes", ["openspec map"]),
        (CHANGE, ["openspec map"]),
        (".kiro/specs", ["kiro legend"]),
        (".kiro/specs/legend", ["kiro legend"]),
        ("openspec/specs", []),
        ("openspec/changes/archive/2026-01-05-old", ["openspec 2026-01-05-old"]),
    ],
)
def test_a_tools_own_specs_folder_is_no_ralph_project(project, path, expected):
    runs = cli("status", project.root / path, "--json").json["runs"]
    assert sorted(f"{run['harness']} {run['name']}" for run in runs) == expected


def test_inside_a_change_the_project_is_meant(project, monkeypatch):
    monkeypatch.chdir(project.root / CHANGE)
    assert sorted(run["name"] for run in cli("status", "--json").json["runs"]) == ["legend", "map"]


def test_an_archived_change_that_is_named_is_over(project):
    (run,) = cli("status", project.root / "openspec/changes/archive/2026-01-05-old", "--json").json["runs"]
    assert (run["attention"], run["cause"]) == ("done", "archived")


def test_the_archive_is_neither_listed_nor_asked_of_git(project, monkeypatch):
    project.commit(0)
    seen, versions = [], Repository.versions
    monkeypatch.setattr(
        Repository, "versions", lambda *given: seen.extend(found := list(versions(*given))) or found
    )
    for name in ("stat", "scandir", "listdir"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *a, real=real, **k: seen.append(path) or real(path, *a, **k)
        )
    assert sorted(project.runs(1)) == ["legend", "map"]
    assert [each for each in seen if "changes/archive" in str(each)] == []


def test_a_schema_may_track_another_file(project):
    project.write(0, "openspec/config.yaml", "schema: lean\n")
    project.write(0, "openspec/schemas/lean/schema.yaml", "apply:\n  tracks: steps.md\n")
    project.write(0, f"{CHANGE}/steps.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n")
    assert project.runs(1)["map"]["tasks"]["total"] == 3


def test_spec_kit_names_its_current_feature(tmp_path):
    project = Project(tmp_path, dict.fromkeys(("specs/001-a/tasks.md", "specs/002-b/tasks.md"), OPEN))
    project.write(0, ".specify/feature.json", '{"feature_directory": "specs/002-b"}')
    assert project.cli("why", 1, "--json").json["name"] == "002-b"


def test_what_is_left_out_of_the_count_is_said(tmp_path):
    files = {
        "specs/001-map/tasks.md": "- [x] T001 A\n\n## Release\n- [ ] Looks right\n",
        ".specify/x": "",
        ".kiro/specs/legend/tasks.md": "- [x] 1. A\n- [ ]* 2. B\n",
    }
    runs = Project(tmp_path, files).runs(1)
    assert {name: codes(run) for name, run in runs.items()} == {
        "001-map": ["box_not_counted"],
        "legend": ["optional_tasks"],
    }


@pytest.mark.parametrize(("minute", "cause"), [(5, "recent_activity"), (11, "quiet"), (600, "quiet")])
def test_with_no_agent_a_quiet_plan_is_idle(project, minute, cause):
    assert project.causes(minute) == {"map": cause, "legend": cause}


def test_other_work_in_the_checkout_does_not_wake_a_proposal(project):
    project.commit(0)
    project.write(30, "notes.txt", "Something else")
    project.commit(30, "Take notes")
    assert set(project.causes(31).values()) == {"quiet"}


def test_a_plan_that_nobody_works_on_may_go_with_its_branch(project):
    workspace = project.workspace()
    workspace.read_once(at(1))
    shutil.rmtree(project.root / CHANGE)
    assert [run.name for run in workspace.read_once(at(2)).runs] == ["legend"]


def test_a_ralph_folder_that_no_loop_drives_gets_no_hook_and_no_hold(tmp_path):
    project = Project(Scenario(tmp_path).root, {"specs/map/tasks.md": OPEN})
    loop = project.cli("why", 1, "--run", "map", "--json").json["will_the_loop_continue"]
    assert loop == {"continues": None, "steps": []}
    refused = project.cli("hold", 1, "--run", "map", "--reason", "Wait", "--yes")
    assert (refused.status, [path.name for path in (tmp_path / "specs/map").iterdir()]) == (3, ["tasks.md"])


@pytest.mark.parametrize("command", ["reopen", "Reopening"])
def test_reopen_is_refused_with_how_to_do_it_by_hand(project, command):
    snapshot = project.workspace().read_once(at(1))
    refusal = str(snapshot.open(snapshot.pick("map")).refusal(command))
    assert refusal.endswith("write your reason under it, and resume the run with /opsx:apply map.")
