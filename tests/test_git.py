import os
import subprocess

import pytest

from reviewtop.io import git as reviewtop_git
from reviewtop.io import git_process
from tests.scenario import PROGRAM, Scenario, at, cli, git


def branch_line(scenario):
    evidence = scenario.run(1).case.evidence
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
    monkeypatch.setattr(git_process, "TIMEOUT_SECONDS", 0.2)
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


def dispute_commits(scenario, minute):
    thread = scenario.cli("why", minute, "--task", "1.1", "--json").json["task"]["thread"]
    return [entry["text"][8:] for entry in thread if entry["commit"]]


@pytest.mark.parametrize("forged", ["--output={victim}", "HEAD", "f" * 40])
def test_no_subject_can_pass_for_a_second_commit(scenario, tmp_path, forged):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    scenario.commit(0)
    scenario.check(1, "1.1")
    second = f"\x01{forged.format(victim=victim)}\x02{int(at(1).timestamp())}\x02nobody\x02task 1.1"
    scenario.commit(1, f"Do task 1.1{second}", {"\x01odd\x02:name": "x"})
    commits = scenario.cli("report", 2, "--json").json["runs"][0]["commits"]
    assert [commit["commit"] for commit in commits] == git(scenario.root, "rev-list", "HEAD").split()[::-1]
    assert ["3 files" in text for text in dispute_commits(scenario, 2)] == [True]
    assert victim.read_text() == "precious"


@pytest.mark.parametrize(
    "ask",
    [
        lambda repository, word: repository.changes([word]),
        lambda repository, word: repository.message(word),
        lambda repository, word: repository.patch(word, "a"),
        lambda repository, word: list(repository.blobs([word])),
    ],
)
def test_only_an_id_is_taken_for_one(scenario, tmp_path, ask):
    scenario.commit(0)
    with pytest.raises(reviewtop_git.GitUnavailable, match="not an id"):
        ask(reviewtop_git.find_repository(scenario.root), f"--output={tmp_path}/victim")
    assert not (tmp_path / "victim").exists()


def test_a_default_branch_named_like_an_option_is_still_a_branch(scenario):
    scenario.commit(0)
    git(scenario.root, "update-ref", "refs/heads/--octopus", "HEAD")
    git(scenario.root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/heads/--octopus")
    scenario.commit(1)
    assert branch_line(scenario) == "main, 1 commit since --octopus"


def merge_of_task(scenario):
    """Both sides change one file, so that making the merge again would need its driver."""
    lines = "".join(f"{number}\n" for number in range(20))
    scenario.commit(0, files={".gitattributes": "*.txt merge=spy\n", "a.txt": lines})
    git(scenario.root, "checkout", "-b", "side")
    scenario.commit(1, files={"a.txt": f"first\n{lines}"})
    git(scenario.root, "checkout", "main")
    scenario.commit(2, files={"a.txt": f"{lines}last\n"})
    git(scenario.root, "merge", "--no-commit", "side")
    scenario.check(3, "1.1")
    scenario.commit(3, "Fusión of task 1.1")
    return git(scenario.root, "rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("log.diffMerges", "remerge"),
        ("log.diffMerges", "off"),
        ("log.diffMerges", "dense-combined"),
        ("i18n.logOutputEncoding", "ISO-8859-1"),
        ("i18n.logOutputEncoding", "UTF-16"),
        ("i18n.commitEncoding", "ISO-8859-1"),
        ("log.showRoot", "false"),
        ("log.follow", "true"),
        ("color.diff", "always"),
        ("diff.orderFile", "/no/such/file"),
        ("diff.context", "0"),
        ("diff.renames", "copies"),
        ("format.pretty", "oneline"),
    ],
)
def test_a_repositorys_settings_change_nothing_that_is_read(scenario, tmp_path, setting, value):
    merge, repository = merge_of_task(scenario), reviewtop_git.find_repository(scenario.root)
    first = git(scenario.root, "rev-list", "--max-parents=0", "HEAD")

    def everything():
        return (
            dispute_commits(scenario, 4),
            scenario.cli("history", 4, "--json").json,
            repository.changes([first, merge]),
            repository.message(merge),
            repository.patch(merge, "a.txt"),
            repository.branch("side"),
        )

    before = everything()
    git(scenario.root, "config", "merge.spy.driver", f"touch {tmp_path}/ran")
    git(scenario.root, "config", setting, value)
    assert (everything(), (tmp_path / "ran").exists()) == (before, False)
    assert before[0][0].startswith("Fusión of task 1.1")


def test_a_submodules_own_programs_are_never_run(scenario, tmp_path):
    library = Scenario(scenario.root / "library")
    for minute in range(2):
        library.commit(minute, files={"a.txt": str(minute)})
        scenario.commit(minute)
    git(library.root, "config", "diff.external", f"touch {tmp_path}/ran; true")
    git(scenario.root, "config", "diff.submodule", "diff")
    head = git(scenario.root, "rev-parse", "HEAD")
    patch = reviewtop_git.find_repository(scenario.root).patch(head, "library")
    assert ("+Subproject commit" in patch, (tmp_path / "ran").exists()) == (True, False)


def test_a_partial_clone_fetches_nothing(scenario, tmp_path, monkeypatch):
    scenario.commit(0)
    scenario.check(1, "1.1")
    scenario.commit(1)
    git(scenario.root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", scenario.root.as_uri(), "clone")
    git(tmp_path / "clone", "config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")
    monkeypatch.setitem(git_process._ENVIRONMENT, "GIT_NO_LAZY_FETCH", "0")  # as an older git reads it
    assert cli("history", tmp_path / "clone").status == 0
    assert not (tmp_path / "ran").exists()
