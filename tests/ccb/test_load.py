import json
import os
import shutil

import pytest

from reviewtop.ccb.output import ChainOutput
from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.demo.ccb import CcbProject
from reviewtop.io import files
from tests.ccb.scenario import PASS, REWORK, START, Scenario, codes, facts, records_in, runs_in

PASSED = (["rework_required", "pass"], "done", [])


def passed(root, **options):
    return Scenario(root, **options).hops(REWORK, PASS).finish().wait(1)


def files_in(root):
    return sorted(path for path in root.rglob("*") if path.is_file())


def test_each_step_appears_on_the_next_refresh(tmp_path):
    (tmp_path / ".ccb").mkdir()
    reader = ChainReader(tmp_path)
    reader.refresh()
    assert assess_chains(reader.evidence, START) == ()
    scenario = Scenario(tmp_path)
    for step in (scenario.ask, lambda: scenario.review(PASS), scenario.finish, scenario.rule):
        step()
        assert reader.refresh()
        assert reader.evidence == records_in(tmp_path)
        assert not reader.refresh()
    shutil.rmtree(tmp_path / ".ccb/ccbd/artifacts")
    assert reader.refresh()
    assert reader.evidence.chains[0].hops[0].reply.source == "preview"


def test_a_heartbeat_reads_only_the_lease_and_joins_nothing(tmp_path, monkeypatch):
    scenario, reader = passed(tmp_path), ChainReader(tmp_path)
    reader.refresh()
    chains, read, read_bytes = reader.evidence.chains, [], files.read_bytes
    monkeypatch.setattr(files, "read_bytes", lambda path, *how: read.append(path) or read_bytes(path, *how))
    scenario.wait(5)
    assert reader.refresh()
    assert reader.evidence.chains is chains
    assert [os.path.basename(path) for path in read] == ["lease.json"]


def test_every_log_is_in_a_watched_folder(tmp_path):
    passed(tmp_path)
    reader = ChainReader(tmp_path)
    reader.refresh()
    assert {path.parent for path in tmp_path.rglob("*.json*")} <= set(reader.folders())


def test_reading_writes_nothing(tmp_path):
    passed(tmp_path)
    before = {path: files.stamp(path) for path in tmp_path.rglob("*")}
    runs_in(tmp_path)
    assert {path: files.stamp(path) for path in tmp_path.rglob("*")} == before


@pytest.mark.parametrize("state_root", [None, "old/state", "elsewhere"])
def test_a_moved_project_reads_the_same(tmp_path, state_root):
    passed(tmp_path / "old", state_root=state_root and tmp_path / state_root)
    (run,) = runs_in((tmp_path / "old").rename(tmp_path / "new"))
    assert facts(run) == PASSED
    assert run.hops[0].reply.source == "artifact"


def test_a_pointer_from_another_project_is_ignored(tmp_path):
    scenario = passed(tmp_path)
    pointer = {"record_type": "ccb_runtime_root_ref", "project_id": "other", "runtime_state_root": "/none"}
    (tmp_path / ".ccb/runtime-root-ref.json").write_text(json.dumps(pointer))
    assert facts(scenario.run()) == PASSED


def test_a_missing_state_root_says_so_until_it_is_back(tmp_path):
    passed(tmp_path / "project", limit=None, state_root=tmp_path / "state")
    reader = ChainReader(tmp_path / "project")
    (tmp_path / "state").rename(tmp_path / "away")
    reader.refresh()
    (run,) = assess_chains(reader.evidence, START)
    assert (run.verdict.attention, codes(run), chain_events(run)) == ("unknown", ["state_root_missing"], [])
    (tmp_path / "away").rename(tmp_path / "state")
    assert reader.refresh()
    assert facts(*assess_chains(reader.evidence, START)) == PASSED


@pytest.mark.parametrize("obstruct", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_an_unreadable_log_accuses_nobody_and_recovers(tmp_path, obstruct):
    edges, reader = passed(tmp_path).log("edges"), ChainReader(tmp_path)
    aside = edges.rename(tmp_path / "aside")
    obstruct(edges)
    assert reader.refresh()
    assert not reader.refresh()
    (run,) = assess_chains(reader.evidence, START)
    assert (run.verdict.attention, codes(run)) == ("unknown", ["unreadable_file"])
    edges.rename(tmp_path / "obstacle")
    aside.rename(edges)
    assert reader.refresh()
    assert facts(*assess_chains(reader.evidence, START)) == PASSED


def test_a_bad_line_is_reported_and_spoils_nothing_else(tmp_path):
    scenario = passed(tmp_path)
    with scenario.log("edges").open("a") as log:
        log.write("not json\n")
    run = scenario.run()
    assert (run.verdict.attention, codes(run)) == ("done", ["bad_record"])


def test_a_project_without_chains_has_no_runs(tmp_path):
    CcbProject(tmp_path).heartbeat(START)
    assert runs_in(tmp_path) == ()


def test_bom_crlf_and_no_final_newline_change_nothing(tmp_path):
    scenario = passed(tmp_path)
    clean = ChainOutput(scenario.run()).json(START)
    for path in files_in(tmp_path):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    assert ChainOutput(scenario.run()).json(START) == clean
    assert codes(scenario.run()) == []


@pytest.mark.parametrize("path", ["{root}/secret", "{text}/../../../../secret", "{text}/link"])
def test_an_artifact_outside_its_folder_is_not_read(tmp_path, path):
    scenario = Scenario(tmp_path).hops(PASS)
    text = tmp_path / ".ccb/ccbd/artifacts/text"
    (tmp_path / "secret").write_text("status: blocked\n" + "private\n" * 9)
    (text / "link").symlink_to(tmp_path / "secret")
    moved = {"path": path.format(root=tmp_path, text=text)}
    scenario.edit_rows("replies", lambda row: row | {"reply_artifact": row["reply_artifact"] | moved})
    (hop,) = scenario.run().hops
    assert (hop.verdict, hop.reply.source) == ("pass", "preview")


def key_paths(value):
    if isinstance(value, dict):
        for key, child in value.items():
            yield (key,)
            yield from ((key, *rest) for rest in key_paths(child))


def spoiled(value, keys, junk):
    if not keys:
        return junk
    if not isinstance(value, dict) or keys[0] not in value:
        return value
    return value | {keys[0]: spoiled(value[keys[0]], keys[1:], junk)}


@pytest.mark.parametrize("junk", [None, -7, [{}], {"a": []}, "\0\ud800"], ids=ascii)
def test_no_field_of_any_type_raises(tmp_path, junk):
    scenario = passed(tmp_path, state_root=tmp_path / "state").rule("review_chain_missing")
    for path in files_in(tmp_path):
        text = path.read_text()
        rows = {".json": [text], ".jsonl": text.splitlines()}.get(path.suffix, [])
        rows = [json.loads(row) for row in rows]
        for keys in {keys for row in rows for keys in key_paths(row)}:
            path.write_text("".join(json.dumps(spoiled(row, keys, junk)) + "\n" for row in rows))
            records = records_in(tmp_path)
            runs = assess_chains(records, scenario.now) + assess_chains(evidence_at(records, START), START)
            assert runs, keys
            for run in runs:
                assert json.dumps(ChainOutput(run).json(START), ensure_ascii=False).encode()
                assert len(chain_events(run)) >= len(run.hops)
        path.write_text(text)


def test_an_unknown_schema_version_is_read_with_a_warning(tmp_path):
    scenario = Scenario(tmp_path).hops(PASS).finish()
    known = facts(scenario.run())
    scenario.edit_rows("edges", lambda row: row | {"schema_version": 7})
    run = scenario.run()
    assert facts(run) == (*known[:2], ["unknown_schema_version"])
    assert "edges.jsonl:1 has schema_version 7" in run.findings[0].message
