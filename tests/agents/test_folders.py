"""Which project's, and which copy's, an executor is; and that no crowd of other sessions hides it."""

import os
import shutil
from unicodedata import normalize

import pytest

from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.watch.workspace import Workspace
from tests.agents.looking import GONE, WAITING, WORKING, line, seen
from tests.scenario import Scenario, at, git
from tests.writers.codex import CodexSession

CROWD = 60
TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"


def written(path, minute):
    os.utime(path, (at(minute).timestamp(),) * 2)


@pytest.mark.parametrize("crowded", ["shop", "shop/src", "shop-two", "shop.old", "other"])
@pytest.mark.parametrize("program", ["claude", "codex"])
def test_newer_sessions_do_not_crowd_out_a_dead_executor(
    scenario, new_claude, new_executor, config_dir, tmp_path, crowded, program
):
    folder = tmp_path / crowded
    folder.mkdir(exist_ok=True)
    # In another project they may well be executors, of a run with the same name.
    words = "What is a feed?" if folder.is_relative_to(scenario.root) else "$ralph-specum-implement feed"
    if program == "codex":
        executor = CodexSession(config_dir / "codex", scenario.root).prompt(1, "$ralph-specum-implement feed")
        for number in range(CROWD):
            CodexSession(executor.home, folder, f"other-{number}", 2).prompt(2, words).end_turn(3)
    else:
        executor, other = new_executor().exit(), new_claude("other", folder).end_turn(2).exit()
        for number in range(CROWD):
            other.path = other.path.with_stem(f"other-{number}")
            other.user(2, words)
            if words.startswith("$"):
                other.reply(3, attributionSkill="ralphharness:implement")
    written(executor.path, 1)
    assert seen(scenario, 10).startswith(f"{GONE}: executor gone")
    assert seen(scenario, 10).count("executor") == 1


@pytest.mark.parametrize(("folder", "found"), [("shop/a/b", True), ("shop-a", False), ("shop_a/b", False)])
def test_folders_that_are_filed_under_like_names_are_told_apart(
    scenario, new_executor, tmp_path, folder, found
):
    (scenario.root / "a/b").mkdir(parents=True)
    new_executor(folder=tmp_path / folder).exit()
    assert seen(scenario, 10) == (f"{GONE}: executor gone exited" if found else f"{WORKING}: ")


def test_an_executor_in_a_nested_project_is_not_the_outer_ones(scenario, new_executor):
    inner = Scenario(scenario.root / "plugin")
    new_executor(folder=inner.root).kill()
    workspace = Workspace([scenario.root, inner.root], Settings(), Journal())
    assert copies(workspace.read_once(at(10))) == {"shop": f"{WORKING}: ", "plugin": f"{GONE}: executor gone"}


@pytest.mark.parametrize("ends", ["kill", "exit"])
def test_a_path_may_be_decomposed_on_disk_and_composed_in_the_records(new_claude, tmp_path, ends):
    scenario = Scenario(tmp_path / normalize("NFD", "café"), normalize("NFD", "menú"))
    (scenario.root / "specs/.current-spec").unlink()
    getattr(new_claude(folder=scenario.root).command(1, "ralphharness:implement", "menú"), ends)()
    run = scenario.status(10)
    assert (run["cause"], run["agents"][0]["inferred"]) == ("agent_gone", False)


@pytest.mark.parametrize("inside", [".", "workflows/w1", "a/b/c/d"])
def test_a_subagent_counts_at_any_depth(scenario, new_executor, watcher, inside):
    subagent = new_executor().delegate(2, TASK, inside=inside).use(88, "Edit")
    assert watcher.look(90) == f"{WORKING}: executor working"
    subagent.ask_permission(90, "Bash")
    assert watcher.glance(91) == f"{WAITING}: executor waiting_for_you permission"


def copies(snapshot):
    return {run.project.name: line(run) for run in snapshot.runs}


@pytest.fixture(params=["shop/.claude/worktrees/side", "side"], ids=["nested", "beside"])
def worktree(request, scenario, tmp_path):
    """With the committed files, which the state file is not among."""
    scenario.commit(0, "Plan the feed", {".gitignore": ".ralph-state.json\n.claude\n"})
    git(scenario.root, "worktree", "add", folder := tmp_path / request.param)
    for path in (folder / "specs/feed").iterdir():
        written(path, 2)
    return folder


def tick_a_task(worktree, minute):
    tasks = worktree / "specs/feed/tasks.md"
    tasks.write_text(tasks.read_text().replace("[ ]", "[x]", 1))
    written(tasks, minute)


def take_the_state_along(scenario, worktree):
    written(shutil.copy(scenario.folder / ".ralph-state.json", worktree / "specs/feed"), 2)


def test_the_copy_that_the_loop_went_on_in_gets_the_agent(scenario, new_executor, worktree):
    take_the_state_along(scenario, worktree)
    tick_a_task(worktree, 3)
    new_executor().move_to(worktree).call(4, "Bash").kill()
    found = copies(scenario.workspace().read_once(at(20)))
    assert found == {"shop": "idle frozen_copy: ", "side": f"{GONE}: executor gone"}


@pytest.mark.parametrize("minute", [5, 50])
def test_a_copy_that_kept_the_state_file_answers_for_an_executor_that_left(
    scenario, new_executor, worktree, minute
):
    new_executor().move_to(worktree).call(4, "Bash").kill()
    snapshot = scenario.workspace().read_once(at(minute))
    (alarm,) = (run for run in snapshot.runs if run.conclusion.attention == "needs_you")
    assert (alarm.project, line(alarm)) == (scenario.root, f"{GONE}: executor gone")
    assert f"again in {scenario.root} (it had moved to {worktree})," in alarm.conclusion.next_step


@pytest.mark.parametrize("identical", [False, True])
def test_a_fresh_worktree_does_not_hide_the_executor_that_stayed(scenario, new_executor, worktree, identical):
    if identical:
        take_the_state_along(scenario, worktree)
    new_executor().ask_permission(1, "Bash")
    found = copies(scenario.workspace().read_once(at(20)))
    assert found["shop"] == f"{WAITING}: executor waiting_for_you permission"


@pytest.mark.parametrize(
    ("ticked", "expected"), [(3, GONE), (6, "idle frozen_copy")], ids=["its subagent", "somebody, later"]
)
def test_a_tick_in_another_worktree_freezes_this_copy_only_if_it_outlasts_the_executor(
    scenario, new_executor, worktree, ticked, expected
):
    tick_a_task(worktree, ticked)
    new_executor().call(4, "Bash").kill()
    assert copies(scenario.workspace().read_once(at(20)))["shop"] == f"{expected}: executor gone"


def test_a_role_from_before_clear_goes_along_to_a_nested_worktree(scenario, new_executor):
    scenario.commit(0)
    git(scenario.root, "worktree", "add", worktree := scenario.root / ".claude/worktrees/side")
    new_executor().end_turn(2).clear(2, "second").prompt(3, "Go on").move_to(worktree).call(4, "Bash").kill()
    assert copies(scenario.workspace().read_once(at(5))) == {"side": f"{GONE}: executor~ gone"}
