import os
import subprocess

import pytest

from reviewtop.io import git as reviewtop_git
from tests.scenario import PROGRAM, Scenario, git


def branch_line(scenario):
    evidence = scenario.run(1).evidence
    return evidence.branch.summary if evidence.branch else evidence.git_note


def test_unborn_default_and_detached(scenario):
    git(scenario.root, "init", "-b", "main")
    assert branch_line(scenario) == "main, no commits yet"
    scenario.commit(0)
    assert branch_line(scenario) == "main, no branch point: this is the default branch"
    git(scenario.root, "checkout", "--detach")
    scenario.commit(1)
    assert branch_line(scenario) == "detached HEAD, 1 commit since main"


def test_a_shallow_clone_has_no_branch_point(scenario, tmp_path):
    scenario.commit(0)
    git(scenario.root, "checkout", "-b", "feature")
    scenario.commit(1)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", scenario.root.as_uri(), "clone")
    git(tmp_path / "clone", "remote", "set-head", "origin", "main")
    assert (
        branch_line(Scenario(tmp_path / "clone"))
        == "feature, no branch point with origin/main: shallow clone"
    )


def test_refused_ownership(scenario, monkeypatch):
    scenario.commit(0)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert branch_line(scenario).startswith("git unavailable: detected dubious ownership")


def test_no_git_installed(scenario):
    scenario.commit(0)
    command = [*PROGRAM, "bootstrap", scenario.folder]
    result = subprocess.run(
        command, env=os.environ | {"PATH": "/nowhere"}, capture_output=True, text=True, check=True
    )
    assert "git unavailable: git is not installed" in result.stdout


def test_a_git_that_never_answers_is_given_up_on(scenario, stalled_git, monkeypatch):
    scenario.commit(0)
    stalled_git.stall()
    monkeypatch.setattr(reviewtop_git, "TIMEOUT_SECONDS", 0.2)
    assert branch_line(scenario).startswith("git unavailable: no answer")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_odd_folder_names_and_hash_formats(tmp_path, object_format):
    scenario = Scenario(tmp_path / "$HOME :(x) *")
    git(scenario.root, "init", "-b", "main", f"--object-format={object_format}")
    scenario.commit(-60)
    assert scenario.run(1).verdict.headline.startswith("Seems stopped: no sign of the executor for 1h01m")


def test_a_repositorys_own_programs_are_never_run(scenario, tmp_path):
    scenario.commit(0, files={".gitattributes": "* filter=spy diff=spy\n"})
    git(scenario.root, "checkout", "-b", "feature")
    scenario.check(1, "1.1")
    scenario.commit(1)
    scenario.check(2, "1.2")
    for setting in ("core.fsmonitor", "filter.spy.clean", "diff.spy.textconv", "diff.external", "core.pager"):
        git(scenario.root, "config", setting, f"touch {tmp_path}/ran; cat")
    assert [scenario.cli(command, 3).status for command in ("bootstrap", "history", "report")] == [0, 0, 0]
    assert not (tmp_path / "ran").exists()
