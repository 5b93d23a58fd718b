"""A run that cannot be seen is unknown everywhere, and an acknowledged one is quiet everywhere."""

import re
import shutil
import sys

import pytest

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.cli.main import main
from reviewtop.demo.ccb import CcbProject
from reviewtop.demo.harness import SpecWriter
from reviewtop.model.times import iso
from tests.scenario import TASKS, Scenario, at, cli, git


def seen_by_commands(scenario):
    gauge = re.search(r'reviewtop_attention\{attention="unknown".*\} 1', cli("metrics", scenario.root).out)
    waited = cli("wait", scenario.root, "--until", "done", "--timeout", "0")
    return cli("status", scenario.root, "--line").out, bool(gauge), waited.status


@pytest.mark.parametrize(
    "fault",
    [
        lambda s: shutil.rmtree(s.folder),
        lambda s: shutil.rmtree(s.root / "specs"),
        lambda s: (s.folder / "signals.jsonl").mkdir(),
        lambda s: s.append("signals.jsonl", '{"signal":"DEADLOCK","reason":"he said "no""}\n'),
    ],
)
def test_a_run_that_goes_out_of_sight_alerts_once_and_is_never_done(resting, fault):
    Scenario(resting.root, "shipped").finish(0)
    workspace, detector = resting.workspace(), ChangeDetector()

    def alerts():
        return [c.run.conclusion.attention for c in detector.changes(workspace.read_once(at(1))) if c.alerts]

    assert alerts() == []
    fault(resting)
    assert (alerts(), alerts()) == (["unknown"], [])
    line, in_metrics, waited = seen_by_commands(resting)
    assert (line.startswith("1 unknown"), in_metrics, waited) == (True, True, 1)


def test_a_finished_run_goes_quietly_and_a_cancelled_one_once_acknowledged(resting):
    shipped = Scenario(resting.root, "shipped")
    shipped.finish(0)
    workspace = resting.workspace()
    workspace.read_once(at(1))
    shutil.rmtree(shipped.folder)
    shutil.rmtree(resting.folder)
    assert [run.name for run in workspace.read_once(at(1)).runs] == ["feed"]
    assert cli("ack", resting.root, "--run", "feed").status == 0
    assert workspace.read_once(at(1)).runs == ()


def test_an_edit_in_another_worktree_does_not_freeze_a_deadlock(scenario, tmp_path):
    scenario.commit(0)
    git(scenario.root, "worktree", "add", tmp_path / "other")
    scenario.signal(1, "DEADLOCK")
    SpecWriter(tmp_path / "other/specs/feed", TASKS).check(at(30), "1.1")
    assert scenario.run(45).verdict.cause == "open_signal"


def test_an_acknowledgement_is_honoured_until_something_changes(resting):
    def needs_me():
        waited = cli("wait", resting.root, "--until", "needs-you", "--timeout", "0")
        return cli("status", resting.root, "--check").status == 1, waited.status == 0

    resting.signal(0)
    assert needs_me() == (True, True)
    cli("ack", resting.root)
    assert (needs_me(), cli("status", resting.root, "--line").out) == ((False, False), "1 acknowledged\n")
    assert cli("status", resting.root, "--json").json["runs"][0]["acknowledged"] is True
    assert re.search(r"reviewtop_acknowledged\{.*\} 1", cli("metrics", resting.root).out)
    cli("ack", resting.root, "--undo")
    assert needs_me() == (True, True)
    cli("ack", resting.root)
    resting.signal(1, "DEADLOCK")
    assert needs_me() == (True, True)


def test_on_a_terminal_a_long_tail_folds_into_one_line(scenario, capsys, monkeypatch):
    for number in range(6):
        Scenario(scenario.root, f"old-{number}").finish(0)
    assert "old-5" in cli("status", scenario.root, "--now", iso(at(1))).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for options, listed in (([], 0), (["--all"], 6)):
        main(["status", str(scenario.root), "--now", iso(at(1)), *options])
        printed = capsys.readouterr().out
        assert (printed.count("old-"), "6 done: --all lists them" in printed) == (listed, not listed)


def test_a_failed_chain_goes_dormant(tmp_path):
    chain = CcbProject(tmp_path).loop("lp1").start(at(0), "node-1")
    chain.finish(at(1))
    runs = [
        cli("status", tmp_path, "--json", "--now", iso(at(minute))).json["runs"][0] for minute in (2, 30_000)
    ]
    assert [(run["attention"], run["dormant"]) for run in runs] == [("needs_you", False), ("idle", True)]


def test_a_linked_log_that_appears_is_seen_though_the_folder_has_not_changed(scenario, monkeypatch):
    monkeypatch.setattr("reviewtop.runs.sources.files._COARSEST_SECONDS", -1)
    log, target = scenario.folder / "signals.jsonl", scenario.root / "elsewhere.jsonl"
    log.unlink(missing_ok=True)
    log.symlink_to(target)
    workspace = scenario.workspace()
    assert workspace.read_once(at(1)).runs[0].conclusion.cause != "open_signal"
    target.write_text('{"type":"control","signal":"DEADLOCK","task":"1.1","status":"active"}\n')
    assert workspace.read_once(at(2)).runs[0].conclusion.cause == "open_signal"


def test_a_check_and_a_wait_count_an_unknown_run_until_it_is_acknowledged(resting):
    def needs_me():
        waited = cli("wait", resting.root, "--until", "needs-you", "--timeout", "0")
        return cli("status", resting.root, "--check").status, waited.status, waited.out[:13]

    (resting.folder / "signals.jsonl").mkdir()
    assert needs_me() == (1, 0, "UNKNOWN  feed")
    cli("ack", resting.root)
    assert needs_me() == (0, 1, "")


def test_a_fault_that_hides_a_projects_chains_is_not_calm(resting, monkeypatch):
    CcbProject(resting.root).loop("lp1").start(at(0), "node-1")
    monkeypatch.setattr("reviewtop.ccb.chains.assess_chains", lambda *_: 1 / 0)
    result = cli("status", resting.root, "--check", "--line")
    assert (result.status, result.out) == (1, "1 unknown, 1 idle\n")
