"""No damage to one of CCB's files is passed over, hides a chain or accuses an agent."""

import json
import os
import shutil
import time
from datetime import timedelta

import pytest

from reviewtop.ccb import chains
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.demo import ccb as writer
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.times import iso, parse_time
from reviewtop.watch.workspace import Workspace
from tests.ccb.scenario import LONG, PASS, REWORK, START, Scenario, at, codes, records_in, runs_in
from tests.scenario import cli, eventually

FILE_TROUBLE = {"records_missing", "lease_missing", "artifact_damaged", "bad_record", "unreadable_file"}


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def replaced_by_folder(path):
    path.unlink()
    path.mkdir()


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": rewritten(lambda data: b""),
    "zeroed": rewritten(lambda data: bytes(len(data))),
    "head zeroed": rewritten(lambda data: data[len(data) // 2 :].rjust(len(data), b"\0")),
    "tail zeroed": rewritten(lambda data: data[: len(data) // 2].ljust(len(data), b"\0")),
    "cut": rewritten(lambda data: data[: len(data) // 3]),
    "a folder": replaced_by_folder,
}


def unannounced(root):
    """Only its request for a verdict shows it to be a review."""
    scenario = Scenario(root / "unused")
    scenario.root, scenario.ccb = root, writer.CcbProject(root)
    scenario.chain = scenario.ccb.start(START, "Speed up the importer.")
    return scenario


STORIES = {
    "in review": lambda root: Scenario(root).hops(REWORK).ask(),
    "reworking": lambda root: Scenario(root, None).hops(REWORK),
    "passed": lambda root: Scenario(root).hops(REWORK, PASS + LONG).finish().rule(),
    "unannounced": lambda root: unannounced(root).hops(PASS).finish(),
}
FILES = ["edges.jsonl", "replies.jsonl", "attempts.jsonl", "messages.jsonl", "jobs.jsonl", "lease.json"]


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("story", STORIES)
def test_damage_is_named_and_neither_hides_nor_accuses(tmp_path, story, name, damage):
    scenario = STORIES[story](tmp_path).wait(120)
    whole = scenario.run()
    assert codes(whole) == []
    DAMAGE[damage](min((tmp_path / ".ccb").rglob(name)))
    run = scenario.run()
    assert run.id == whole.id
    assert set(codes(run)) <= FILE_TROUBLE
    assert any(name in finding.message for finding in run.findings)
    assert run.verdict.attention in ("unknown", whole.verdict.attention)
    if name in ("edges.jsonl", "replies.jsonl") and damage != "head zeroed":
        assert (run.verdict.attention, name in run.verdict.headline) == ("unknown", True)


@pytest.mark.parametrize("name", ["edges", "replies", "attempts"])
@pytest.mark.parametrize("agents_removed", [False, True])
def test_a_log_cut_after_any_row_never_changes_the_verdict_but_to_unknown(tmp_path, name, agents_removed):
    scenario = Scenario(tmp_path, None).hops(REWORK, PASS).finish().wait(700)
    if agents_removed:
        shutil.rmtree(tmp_path / ".ccb/agents")
    rows = scenario.log(name).read_bytes().splitlines(keepends=True)
    for kept in range(len(rows)):
        scenario.log(name).write_bytes(b"".join(rows[:kept]))
        run = scenario.run()
        assert (run.verdict.attention in ("unknown", "done"), set(codes(run)) <= FILE_TROUBLE) == (True, True)


@pytest.mark.parametrize("damage", DAMAGE)
def test_without_its_lease_a_chain_in_flight_is_unknown(tmp_path, damage):
    scenario = Scenario(tmp_path).ask().wait(5)
    DAMAGE[damage](tmp_path / ".ccb/ccbd/lease.json")
    verdict = scenario.run().verdict
    assert (verdict.attention, "lease.json" in verdict.headline) == ("unknown", True)
    assert scenario.run(at(7200)).verdict.attention == "needs_you"
    assert assess_chains(evidence_at(records_in(tmp_path), at(11)), at(11))[0].verdict.attention == "working"


@pytest.mark.parametrize("damage", DAMAGE)
def test_without_the_loop_state_a_chain_that_ccb_failed_is_not_done(tmp_path, damage):
    scenario = Scenario(tmp_path).hops(PASS).finish().rule("review_chain_tree_digest_mismatch").wait(5)
    DAMAGE[damage](scenario.loop.folder / "workgroup_scheduler_state.json")
    verdict = scenario.run().verdict
    assert (verdict.attention, "workgroup_scheduler_state.json" in verdict.headline) == ("unknown", True)


@pytest.mark.parametrize("damage", [name for name in DAMAGE if name != "deleted"])
def test_a_damaged_artifact_is_named_and_its_preview_is_read(tmp_path, damage):
    scenario = Scenario(tmp_path).hops(PASS + LONG).finish()
    (artifact,) = tmp_path.rglob("*.txt")
    DAMAGE[damage](artifact)
    run = scenario.run()
    assert (run.verdict.cause, run.hops[0].reply.source) == ("passed", "preview")
    assert [artifact.name in finding.message for finding in run.findings] == [True]


@pytest.mark.parametrize(
    ("log", "name"), [("ccbd/attempts/attempts.jsonl", "parser"), ("agents/coder/jobs.jsonl", "ccb")]
)
def test_a_chain_with_no_hop_yet_is_not_hidden(tmp_path, log, name):
    scenario = Scenario(tmp_path, None).wait(5)
    (tmp_path / ".ccb" / log).write_text("")
    assert (scenario.run().name, scenario.run().verdict.attention) == (name, "unknown")


def test_only_the_chain_that_lost_records_is_unknown_and_it_goes_dormant(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish()
    scenario.log("replies").write_text("")
    scenario.chain = scenario.loop.start(scenario.tick(), "printer")
    scenario.hops(PASS).finish()
    for days, expected in ((0, ["unknown", "done"]), (15, ["idle", "done"])):
        assert [run.verdict.attention for run in runs_in(tmp_path, at(99 + days * 86400))] == expected


def test_lost_edges_of_ordinary_delegation_make_no_chain(tmp_path):
    scenario = unannounced(tmp_path).ask("Count the rows.").review("Nine.").finish("Nine.").wait(5)
    scenario.log("edges").write_text("")
    assert runs_in(tmp_path, scenario.now) == ()


def test_a_half_written_line_is_damage_once_it_has_stayed_so(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish()
    with scenario.log("messages").open("a") as log:
        log.write('{"message_id": "ms')
    for written, expected in ((time.time() + 3600, []), (time.time() - 60, ["bad_record"])):
        os.utime(scenario.log("messages"), (written, written))
        assert codes(scenario.run()) == expected


def test_a_lost_pointer_to_the_state_is_named(tmp_path):
    scenario = Scenario(tmp_path / "project", None, tmp_path / "state").hops(PASS)
    identity = scenario.root / ".ccb/project.identity.json"
    identity.write_text(json.dumps(json.loads(identity.read_text()) | {"created_at": iso(START)}))
    (scenario.root / ".ccb/runtime-root-ref.json").unlink()
    assert cli("status", scenario.root, "--now", iso(at(3))).err == ""  # as a daemon that is starting looks
    assert "runtime-root-ref.json" in cli("status", scenario.root, "--now", iso(at(60))).err


@pytest.mark.parametrize("limit", [2, None], ids=["loop", "no loop"])
@pytest.mark.parametrize("lag", [0, 30], ids=["read at once", "watched, and written late"])
def test_no_moment_between_two_of_ccbs_writes_raises_an_alarm(tmp_path, monkeypatch, limit, lag):
    monkeypatch.setattr(chains, "HOLD_SECONDS", 3600)
    (tmp_path / ".ccb").mkdir()
    watcher, append, seen = Workspace([tmp_path], Settings(), Journal()), writer._append, set()
    watcher.read_once(START)

    def append_and_look(path, row):
        append(path, row)
        written = parse_time(
            row.get("updated_at") or row.get("finished_at") or row.get("created_at") or row["ts"]
        )
        now = written + timedelta(seconds=lag)
        writer.CcbProject(tmp_path).heartbeat(now)
        for run in (watcher if lag else Workspace([tmp_path], Settings(), Journal())).read_once(now).runs:
            seen.update((run.conclusion.attention, *(finding.code for finding in run.findings)))

    monkeypatch.setattr(writer, "_append", append_and_look)
    scenario = Scenario(tmp_path, limit).hops(REWORK).ask()
    scenario.chain.retry(scenario.tick())
    scenario.review(PASS).finish()
    assert seen == {"working", "done"}


def test_a_watcher_sees_damage_and_its_repair_with_no_further_event(tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "HOLD_SECONDS", 0.05)
    scenario = Scenario(tmp_path).hops(PASS).finish().wait(5)
    watcher, rows = Workspace([tmp_path], Settings(), Journal()), scenario.log("replies").read_bytes()
    assert watcher.read_once(scenario.now).runs[0].is_done
    scenario.log("replies").write_text("")
    watcher.refresh()
    eventually(lambda: watcher.snapshot(scenario.now).runs[0].conclusion.attention == "unknown")
    scenario.log("replies").write_bytes(rows)
    assert watcher.read_once(scenario.now).runs[0].is_done


def test_a_lost_event_log_is_named_and_takes_no_ruling_with_it(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish().abort("node_scope_violation")
    (scenario.loop.folder / "workgroup_scheduler_events.jsonl").unlink()
    assert codes(scenario.run()) == ["path_outside_allowed", "records_missing"]


@pytest.mark.parametrize("damage", ["emptied", "a folder"])
@pytest.mark.parametrize("log", ["agents/coder/jobs.jsonl", "ccbd/attempts/attempts.jsonl"])
def test_the_run_that_stood_for_hidden_chains_goes_quietly_after_a_repair(tmp_path, monkeypatch, log, damage):
    monkeypatch.setattr(chains, "HOLD_SECONDS", 0)
    scenario, path = Scenario(tmp_path, None).wait(5), tmp_path / ".ccb" / log
    rows, watcher = path.read_bytes(), Workspace([tmp_path], Settings(), Journal())
    DAMAGE[damage](path)
    assert [run.conclusion.attention for run in watcher.read_once(scenario.now).runs] == ["unknown"]
    path.rmdir() if path.is_dir() else path.unlink()
    path.write_bytes(rows)
    assert [run.conclusion.attention for run in watcher.read_once(scenario.now).runs] == ["working"]


def test_the_run_that_stood_for_hidden_chains_stays_if_all_is_deleted(tmp_path):
    scenario, watcher = Scenario(tmp_path, None).wait(5), Workspace([tmp_path], Settings(), Journal())
    (tmp_path / ".ccb/agents/coder/jobs.jsonl").write_text("")
    watcher.read_once(scenario.now)
    shutil.rmtree(tmp_path / ".ccb")
    assert [(r.name, r.conclusion.cause) for r in watcher.read_once(scenario.now).runs] == [
        ("ccb", "vanished")
    ]
