"""A run whose history git cannot give, or gives only in part, says so."""

import os
import shutil

import pytest

from reviewtop.io import git_process
from reviewtop.model.times import iso
from tests.scenario import Scenario, at, cli, git

NOW = iso(at(200))
CLONES = ["--depth=1", "--filter=blob:none", "--filter=tree:0"]


@pytest.fixture
def stopped(scenario):
    scenario.commit(0)
    git(scenario.root, "checkout", "-b", "feature")
    for minute, task in ((5, "1.1"), (10, "1.2")):
        scenario.check(minute, task)
        scenario.commit(minute, files={"feed.py": task})
    git(scenario.root, "config", "uploadpack.allowFilter", "true")
    return scenario


def checked_out(root):
    """As if a minute before NOW."""
    for path in (root / "specs").rglob("*"):
        os.utime(path, (at(199).timestamp(),) * 2)
    return root


def clone_of(scenario, option):
    clone = scenario.root.with_name("clone")
    command = ["-c", "protocol.file.allow=always", "clone", option, scenario.root.as_uri(), clone]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_NO_LAZY_FETCH", "0")
        git(scenario.root, *command)
    git(clone, "config", "remote.origin.uploadpack", f"touch {clone}/fetched; git-upload-pack")
    return checked_out(clone)


def judged(root, command="status"):
    (run,) = cli(command, root, "--json", "--now", NOW).json["runs"]
    return run["cause"], [found["code"] for found in run["findings"] if found["code"].startswith("git_")]


@pytest.mark.parametrize("command", ["status", "report"])
@pytest.mark.parametrize("option", CLONES)
def test_a_stopped_run_is_stopped_in_a_clone_with_part_of_its_history(stopped, option, command):
    clone = clone_of(stopped, option)
    assert judged(clone, command) == ("stopped", ["git_history_incomplete"])
    assert not (clone / "fetched").exists()


@pytest.mark.parametrize("option", CLONES)
def test_a_tasks_thread_says_that_history_is_missing(stopped, option):
    clone = clone_of(stopped, option)
    said = cli("why", clone, "--task", "1.1", "--now", NOW).out
    assert ("clone, so the run's earlier" in said, "Nothing has been recorded" in said) == (True, False)
    assert not (clone / "fetched").exists()


@pytest.mark.parametrize("option", CLONES)
def test_what_was_done_since_such_a_clone_is_seen(stopped, option):
    clone = clone_of(stopped, option)
    resumed = Scenario(clone)
    resumed.check(20, "1.1", "1.2", "1.3")
    resumed.commit(20, "Serve it")
    resumed.commit(150, "Jot down an idea", {"ideas.txt": "x"})
    (run,) = cli("report", checked_out(clone), "--json", "--now", NOW).json["runs"]
    assert (run["active_at"], run["finished"][-1]["task"]) == (iso(at(20)), "1.3")


def test_a_run_that_began_after_a_shallow_clone_lacks_nothing(stopped):
    later = Scenario(clone_of(stopped, "--depth=1"), "later")
    later.commit(20)
    assert "git_history_incomplete" not in later.codes(21)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GIT_DIR", "{other}/.git"),
        ("GIT_DIR", ".git/nowhere"),
        ("GIT_WORK_TREE", "{other}"),
        ("GIT_COMMON_DIR", "{other}/.git"),
        ("GIT_OBJECT_DIRECTORY", "{other}/.git/objects"),
        ("GIT_INDEX_FILE", "{other}/.git/index"),
        ("GIT_GLOB_PATHSPECS", "1"),
    ],
)
def test_inherited_variables_do_not_send_git_elsewhere(stopped, tmp_path, monkeypatch, name, value):
    other = Scenario(tmp_path / "other")
    other.commit(199)
    monkeypatch.setenv(name, value.format(other=other.root))
    assert judged(checked_out(stopped.root)) == ("stopped", [])


def remove_object(root, name):
    found = git(root, "rev-parse", name)
    (root / ".git/objects" / found[:2] / found[2:]).unlink()


def orphan_worktree(root):
    shutil.rmtree(root / ".git")
    (root / ".git").write_text("gitdir: ../gone/.git/worktrees/shop\n")


DAMAGE = {
    "no last commit": lambda root: remove_object(root, "HEAD"),
    "no earlier commit": lambda root: remove_object(root, "HEAD~"),
    "no tree": lambda root: remove_object(root, "HEAD~:specs"),
    "an emptied branch": lambda root: (root / ".git/refs/heads/feature").write_text(""),
    "a zeroed HEAD": lambda root: (root / ".git/HEAD").write_bytes(bytes(20)),
    "no HEAD": lambda root: (root / ".git/HEAD").unlink(),
    "a worktree without its repository": orphan_worktree,
}


@pytest.mark.parametrize("command", ["status", "report"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_repository_is_reported_even_inside_a_sound_one(stopped, tmp_path, damage, command):
    git(tmp_path, "init")
    DAMAGE[damage](stopped.root)
    assert judged(checked_out(stopped.root), command)[1] == ["git_unavailable"]


def test_a_lost_version_of_the_tasks_is_reported(stopped):
    remove_object(stopped.root, "HEAD~:specs/feed/tasks.md")
    assert judged(stopped.root) == ("stopped", ["git_history_incomplete"])


@pytest.mark.parametrize("finished", [False, True])
@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "safe.directory"), ("PATH", "/nowhere", "not installed")],
)
def test_git_that_refuses_or_is_missing_is_in_the_next_step(
    stopped, monkeypatch, name, value, words, finished
):
    if finished:
        stopped.finish(20)
    checked_out(stopped.root)
    monkeypatch.setenv(name, value)
    assert (judged(stopped.root)[1], words in stopped.run(200).verdict.next_step) == (
        ["git_unavailable"],
        True,
    )


def test_a_headline_does_not_vouch_for_file_times_that_git_could_not_check(stopped, monkeypatch):
    checked_out(stopped.root)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "or only checked out: git does not answer" in stopped.run(200).verdict.headline
    stopped.beat(200)
    assert "checked out" not in stopped.run(200).verdict.headline


def test_a_watcher_keeps_what_git_last_said_while_it_does_not_answer(stopped, stalled_git, monkeypatch):
    checked_out(stopped.root)
    workspace = stopped.workspace()
    workspace.read_once(at(200))
    git(stopped.root, "config", "gc.auto", "0")
    stalled_git.stall()
    monkeypatch.setattr(git_process, "TIMEOUT_SECONDS", 0.2)
    (run,) = workspace.read_once(at(200)).runs
    assert (run.conclusion.cause, "git_unavailable" in [f.code for f in run.findings]) == ("stopped", True)
