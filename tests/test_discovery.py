import json
import os
import shutil

import pytest

from reviewtop.agents.claude_session import folder_name
from tests.scenario import Scenario, at, cli, configure, git


def names(*paths):
    return sorted(run["name"] for run in cli("status", *paths, "--json").json["runs"])


def spec(folder):
    folder.mkdir(parents=True)
    (folder / "tasks.md").write_text("- [ ] 1.1 Work\n")
    return folder


def test_a_project_its_specs_folder_one_spec_or_a_subfolder(scenario, monkeypatch):
    specs = scenario.folder.parent
    for name in ("second", ".index", "_epics/run-as-a-spec"):
        spec(specs / name)
    (specs / "_epics/plain").mkdir()
    (scenario.root / "src/deep").mkdir(parents=True)
    everything = ["feed", "run-as-a-spec", "second"]
    assert names(scenario.root) == names(specs) == names(scenario.root / "src") == everything
    assert names(scenario.folder) == ["feed"]
    monkeypatch.chdir(scenario.root / "src/deep")
    assert names() == everything


@pytest.mark.parametrize("settings", ["ralphharness.local.md", "ralph-specum.local.md"])
@pytest.mark.parametrize("dirs", ['["./gone", "./pkg/plans"]', "\n  - ./gone\n  - pkg/plans"])
def test_specs_dirs_and_names_that_repeat(scenario, settings, dirs):
    spec(scenario.root / "pkg/plans/feed")
    (scenario.root / ".claude").mkdir()
    (scenario.root / ".claude" / settings).write_text(f"\ufeff---\nspecs_dirs: {dirs}\n---\n", newline="\r\n")
    assert names(scenario.root) == ["feed", "feed"]
    assert "pkg/plans/feed" in cli("why", scenario.root, "--run", "feed").err
    assert cli("why", scenario.root, "--run", "pkg/plans/feed", "--json").json["tasks"]["total"] == 1


@pytest.mark.parametrize("pointer", ["second\n", " specs/second", "./specs/second/", "{root}/specs/second"])
def test_the_current_spec_is_the_default_run(scenario, pointer):
    spec(scenario.root / "specs/second")
    (scenario.root / "specs/.current-spec").write_text(pointer.format(root=scenario.root))
    assert cli("why", scenario.root, "--json").json["name"] == "second"


def test_with_a_dangling_pointer_the_error_lists_the_runs(scenario):
    spec(scenario.root / "specs/second")
    (scenario.root / "specs/.current-spec").write_text("gone")
    result = cli("why", scenario.root)
    assert (result.status, "feed" in result.err, "second" in result.err) == (2, True, True)


def test_several_paths_or_a_folder_of_repositories_are_one_list_most_urgent_first(tmp_path):
    calm, held = Scenario(tmp_path / "a", "calm"), Scenario(tmp_path / "b", "held")
    held.signal(1)
    for paths in ([tmp_path], [calm.root, held.root, held.folder]):
        assert [run["name"] for run in cli("status", *paths, "--json").json["runs"]] == ["held", "calm"]


def test_a_run_that_moved_to_a_worktree_leaves_a_frozen_copy(scenario, tmp_path):
    Scenario(scenario.root, "untouched").check(0)
    scenario.beat(0)
    scenario.commit(0)
    git(scenario.root, "worktree", "add", "-b", "feed", tmp_path / "shop-feed")
    moved = Scenario(tmp_path / "shop-feed")
    moved.beat(30)
    for start in (scenario.root, moved.root):
        runs = cli("status", start, "--json", "--now", at(31).isoformat()).json["runs"]
        found = [(os.path.basename(run["project"]), run["cause"]) for run in runs if run["name"] == "feed"]
        assert (found, len(runs)) == ([("shop-feed", "heartbeat_fresh"), ("shop", "frozen_copy")], 3)
    assert cli("why", scenario.root, "--run", "feed", "--json").json["path"] == str(moved.folder)


def test_no_runs_says_where_it_looked(scenario):
    shutil.rmtree(scenario.folder)
    result = cli("status", scenario.root)
    assert (result.status, str(scenario.root / "specs") in result.out, "reviewtop demo" in result.out) == (
        0,
        True,
        True,
    )


def with_settings(scenario, front_matter):
    spec(scenario.root / "2026/refunds")
    (scenario.root / ".claude").mkdir()
    (scenario.root / ".claude/ralph-specum.local.md").write_text(f"---\n{front_matter}\n---\n# Notes\n")
    return [finding["code"] for finding in cli("doctor", scenario.root, "--json").json["findings"]]


@pytest.mark.parametrize(
    "front_matter",
    [
        "specs_dirs:\n  - ./specs  # plans\n\n  # the API's\n  - 2026",
        'specs_dirs: [\n  "./specs",\n  "./2026",\n]  # both',
        "specs_dirs:\n\t- 2026",
        "specs_dirs:specs, 2026",
        "note: this: is not YAML\nspecs_dirs:\n- '2026'",
    ],
)
def test_settings_as_people_write_them(scenario, front_matter):
    assert with_settings(scenario, front_matter) == []
    assert names(scenario.root) == ["feed", "refunds"]


@pytest.mark.parametrize(
    ("front_matter", "code"),
    [
        ("specs_dirs: [./gone]", "specs_dir_missing"),
        ('specs_dirs: ["2026"', "bad_settings"),
        ("specs_dirs: {a: b}", "bad_settings"),
    ],
)
def test_settings_that_lose_runs_are_a_finding(scenario, front_matter, code):
    assert with_settings(scenario, front_matter) == [code]


@pytest.mark.parametrize("held", ["home.png", "README.md", "deep/notes.txt"])
def test_a_folder_with_none_of_a_runs_files_is_no_run(scenario, held):
    path = scenario.root / "specs/pictures" / held
    path.parent.mkdir(parents=True)
    path.touch()
    assert names(scenario.root) == names(scenario.root / "specs") == ["feed"]
    (scenario.root / "specs/pictures/plan.md").touch()
    assert names(scenario.root) == ["feed", "pictures"]


@pytest.mark.parametrize("archive", ["_archive", "archive", "_Archived", "_archive-2025", "_done", "__old__"])
def test_an_archived_run_is_listed_only_if_it_is_named_or_pointed_at(scenario, archive):
    old = spec(scenario.root / "specs" / archive / "search")
    (old / ".ralph-state.json").write_text('{"phase": "design", "awaitingApproval": true}')
    assert (names(scenario.root), names(old), names(old.parent)) == (["feed"], ["search"], ["search"])
    (scenario.root / "specs/.current-spec").write_text(f"./specs/{archive}/search")
    assert names(scenario.root) == ["feed", "search"]


def test_a_run_may_be_about_archives(scenario):
    spec(scenario.root / "specs/archive")
    spec(scenario.root / "specs/_epics/archive")
    assert names(scenario.root) == ["archive", "archive", "feed"]


@pytest.mark.parametrize("committed", [False, True])
def test_with_no_pointer_a_run_is_judged_alike_however_it_is_named(scenario, committed):
    scenario.commit(0) if committed else None
    later = Scenario(scenario.root, "later")
    later.state(30, globalIteration=2)
    (scenario.root / "specs/.current-spec").unlink()
    if committed:
        scenario.commit(30)
        for path in scenario.folder.iterdir():  # as a checkout leaves them
            os.utime(path, (at(100).timestamp(),) * 2)

    def causes(*paths):
        runs = cli("status", *paths, "--json", "--now", at(200).isoformat()).json["runs"]
        return {run["name"]: run["cause"] for run in runs}

    assert (
        causes(scenario.root)
        == causes(scenario.folder, later.folder)
        == {"feed": "quiet", "later": "stopped"}
    )
    assert (causes(scenario.folder), causes(later.folder)) == ({"feed": "quiet"}, {"later": "stopped"})


def test_projects_of_one_name_are_told_apart_by_the_folders_above(tmp_path):
    roots = [tmp_path / path for path in ("work/a/shop", "play/a/shop", "b/shop", "blog")]
    for root in roots:
        spec(root / "specs/feed")
    titles = [line.split()[1] for line in cli("status", *roots).out.splitlines()[:4]]
    assert sorted(titles) == ["b/shop/feed", "blog/feed", "play/a/shop/feed", "work/a/shop/feed"]
    configure(f"paths = {json.dumps(list(map(str, roots)))}")
    assert cli("why", "--run", "play/a/shop/feed", "--json").json["project"] == str(roots[1])
    choices = cli("why", "--run", "shop/feed").err.strip(".\n").rpartition(": ")[2].split(", ")
    assert sorted(choices) == ["b/shop/feed", "play/a/shop/feed", "work/a/shop/feed"]


def test_a_command_at_the_top_still_means_the_run_there_when_a_package_has_one(scenario, config_dir):
    scenario.commit(1)
    package = Scenario(scenario.root / "web", "pages")
    (config_dir / "claude/projects" / folder_name(package.root)).mkdir(parents=True)
    assert names(scenario.root) == ["feed", "pages"]
    assert cli("why", scenario.root, "--json").json["name"] == "feed"
    assert cli("why", scenario.root, "--json", "--run", "pages").json["name"] == "pages"
