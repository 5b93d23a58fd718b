"""A write is what its preview says, goes where it says, and says so if it fails."""

import fcntl
import json
import os

import pytest

from reviewtop.actions import writes
from reviewtop.demo.ccb import CcbProject
from reviewtop.journal.store import Journal
from reviewtop.watch.monitor import Monitor
from tests.scenario import STARTER_CHAT, at, cli, entries_of

STATE = ".ralph-state.json"
SECRET = "### [2026-03-02 09:00:00] Reviewer → All\nhunter2\n\n## Goal\nhunter2\n\n- [ ] 1.1 hunter2\n"


def failing_renames(monkeypatch, fails):
    replace, calls = os.replace, []

    def rename(source, target):
        calls.append(target)
        if fails(len(calls)):
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", rename)


@pytest.fixture
def held(scenario):
    """Its release edits both the log and the chat."""
    scenario.signal(1)
    scenario.write("chat.md", STARTER_CHAT)
    return scenario


@pytest.mark.parametrize("failing", [1, 2])
def test_a_failed_rename_puts_every_file_back(held, monkeypatch, failing):
    before, times = held.contents(), held.status(5)["active_at"]
    failing_renames(monkeypatch, lambda call: call == failing)
    result = held.cli("release", 5, "--yes")
    assert (result.status, "Nothing was written" in result.err, held.contents()) == (3, True, before)
    assert (entries_of(Journal(), str(held.folder)), held.status(5)["active_at"]) == ([], times)


def test_what_cannot_be_put_back_is_named(held, monkeypatch):
    before = held.contents()
    failing_renames(monkeypatch, lambda call: call > 1)
    result = held.cli("release", 5, "--yes")
    assert [name for name, data in held.contents().items() if data != before[name]] == ["chat.md"]
    assert (result.status, "Nothing was written" in result.err) == (3, False)
    assert "chat.md was changed" in result.err


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("say", "chat.md"),
        ("say", "chat.md.lock"),
        ("hold", "signals.jsonl"),
        ("hold", "signals.jsonl.lock"),
        ("release", "chat.md"),
    ],
)
@pytest.mark.parametrize("target", ["outside", "absent", "shop/.git/config"])
def test_no_write_follows_a_link_out_of_the_project(scenario, tmp_path, command, name, target):
    scenario.signal(1)
    (scenario.root / ".git").mkdir()
    for existing in ("outside", "shop/.git/config"):
        (tmp_path / existing).write_text("mine\n")
    (scenario.folder / name).unlink(missing_ok=True)
    (scenario.folder / name).symlink_to(tmp_path / target)
    result = scenario.cli(command, 5, "--reason", "x", "--yes")
    assert (result.status, str(tmp_path / target) in result.err) == (3, True), result
    assert (
        (tmp_path / target).read_text() == "mine\n"
        if target != "absent"
        else not (tmp_path / target).exists()
    )


def test_nor_a_linked_folder_unless_it_is_named(scenario, tmp_path):
    (scenario.root / "specs").rename(tmp_path / "elsewhere")
    (scenario.root / "specs").symlink_to(tmp_path / "elsewhere")
    before = scenario.contents()
    assert (cli("say", scenario.root, "--reason", "x", "--yes").status, scenario.contents()) == (3, before)
    assert cli("say", tmp_path / "elsewhere/feed", "--reason", "x", "--yes").status == 0


def test_a_link_within_the_project_is_followed_and_named(scenario):
    (scenario.root / "talk.md").write_text(SECRET)
    (scenario.folder / "chat.md").symlink_to(scenario.root / "talk.md")
    assert "a link to talk.md" in scenario.cli("say", 5, "--reason", "hello", "--yes").out
    assert scenario.status(5)["counts"]["messages"] == 2


@pytest.mark.parametrize("name", ["chat.md", "tasks.md", ".progress.md", "signals.jsonl", "requirements.md"])
def test_a_file_linked_from_outside_is_neither_shown_nor_journalled(scenario, tmp_path, name):
    (tmp_path / "secret").write_text(SECRET)
    os.utime(tmp_path / "secret", (at(0).timestamp(),) * 2)
    (scenario.folder / name).unlink(missing_ok=True)
    (scenario.folder / name).symlink_to(tmp_path / "secret")
    monitor = Monitor(scenario.workspace(), scenario.clock)
    monitor.look()
    monitor.recorder.flush()
    commands = [("bootstrap",), ("history",), ("report",), ("why",), ("why", "--at", "1m"), ("doctor",)]
    assert "hunter2" not in str([scenario.cli(name, 5, "--json", *rest) for name, *rest in commands])
    assert not Journal().query("SELECT file FROM versions WHERE size = ?", len(SECRET.encode()))
    assert ("links to" in scenario.cli("doctor", 5).out) == (name != "requirements.md")


def test_nor_is_one_of_ccbs(tmp_path):
    CcbProject(tmp_path / "shop").loop("lp1").start(at(0), "node").ask(at(1))
    (tmp_path / "secret").write_text("hunter2\n")
    log = tmp_path / "shop/.ccb/ccbd/callbacks/edges.jsonl"
    log.unlink()
    log.symlink_to(tmp_path / "secret")
    said = cli("doctor", tmp_path / "shop").out
    assert ("hunter2" in said, "links to" in said) == (False, True)


@pytest.fixture
def plain(scenario):
    scenario.spec.reviewed = False
    scenario.state()
    return scenario


def smart_ralph(scenario, command, minute=1):
    return scenario.cli(command, minute, "--reason", "wait", "--yes", "--harness", "smart-ralph")


@pytest.mark.parametrize("told", [[], ["--harness", "smart-ralph"], ["--harness", "codex"]])
def test_bootstrap_writes_only_for_ralphharness(plain, told):
    before, result = plain.contents(), plain.cli("bootstrap", 1, "--json", *told).json
    assert (result["cursor_reset"], plain.contents()) == (False, before)
    assert result["briefing"].startswith("# Reviewer briefing")


def test_the_key_that_a_bootstrap_left_does_not_make_it_ralphharness(plain):
    plain.state(chat={"reviewer": {"lastReadLine": 0}})
    assert plain.cli("hold", 1, "--reason", "x", "--yes").status == 0
    why = plain.cli("why", 1, "--json", "--harness", "smart-ralph").json
    assert (plain.status(1)["harness"], why["will_the_loop_continue"]["continues"]) == (None, False)


@pytest.mark.parametrize("command", ["hold", "release"])
def test_the_state_is_edited_under_smart_ralphs_lock(plain, monkeypatch, command):
    monkeypatch.setattr(writes, "LOCK_WAIT_SECONDS", 0.05)
    if command == "release":
        smart_ralph(plain, "hold")
    before = plain.contents()
    with open(plain.folder / ".ralph-state.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = smart_ralph(plain, command)
    assert (result.status, ".ralph-state.lock was held" in result.err, plain.contents()) == (3, True, before)


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("moves_on", [False, True])
def test_a_release_leaves_a_flag_that_the_agent_set_over_ours(plain, watched, moves_on):
    monitor = Monitor(plain.workspace(), plain.clock)

    def look(minute):
        plain.minute = minute
        if watched:
            monitor.hint()
            monitor.look()
            monitor.recorder.flush()

    smart_ralph(plain, "hold")
    ours = plain.read(STATE)
    look(1)
    plain.check(2, "1.1")
    look(2)
    plain.write(STATE, ours.replace('"taskIndex": 0', f'"taskIndex": {int(moves_on)}'), 3)
    look(3)
    result = smart_ralph(plain, "release", 4)
    assert (result.status, json.loads(plain.read(STATE))["awaitingApproval"]) == (3, True)
    assert "reviewtop release" not in plain.status(4, "--harness", "smart-ralph")["next_step"]


def test_a_flag_that_was_seen_to_be_carried_along_is_still_ours(plain):
    smart_ralph(plain, "hold")
    monitor = Monitor(plain.workspace(), plain.clock)
    for plain.minute in (1, 2):
        monitor.hint()
        monitor.look()
        monitor.recorder.flush()
        if plain.minute == 1:
            plain.state(2, awaitingApproval=True, globalIteration=2)
    assert smart_ralph(plain, "release", 3).status == 0
    assert json.loads(plain.read(STATE))["awaitingApproval"] is False
