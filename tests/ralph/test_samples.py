import json
import os
from functools import reduce

import pytest

from reviewtop.model.times import iso
from tests.scenario import SAMPLES, at, cli

FOLDERS = sorted(SAMPLES.glob("*/")) if SAMPLES.is_dir() else []


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_real_run_gives_its_expected_values(folder):
    expected = json.loads((folder / "expected.json").read_text())
    (run,) = cli("status", folder, "--json").json["runs"]
    assert {path: reduce(dict.get, path.split("."), run) for path in expected["values"]} == expected["values"]
    assert [b["signal"] for b in run["blockers"] if b["source"] == "signals"] == expected["open_signals"]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_reading_command_handles_a_real_run(folder):
    for command in (
        ["why"],
        ["history"],
        ["report"],
        ["gate"],
        ["bootstrap", "--dry-run"],
        ["why", "--at", "200d"],
    ):
        result = cli(*command, folder)
        assert (result.status, bool(result.out)) == (0, True), command


def cases(name):
    path = SAMPLES.with_name(name)
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


SMALL_RUNS = cases("verdict-cases.jsonl") + cases("misread-cases.jsonl")


def plant(root, name, text):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(text.encode())
    return root / name


@pytest.mark.parametrize("case", cases("loop-cases.jsonl"), ids=lambda case: case["harness"])
def test_the_loop_continues_exactly_when_the_real_hook_did(tmp_path, case):
    for name, text in case["files"].items():
        plant(tmp_path, name, text)
    why = cli("why", tmp_path, "--run", case["run"], "--harness", case["harness"], "--json").json
    assert why["will_the_loop_continue"]["continues"] is case["continues"]


@pytest.mark.parametrize("case", SMALL_RUNS, ids=lambda case: case["about"])
def test_a_small_run_gets_its_verdict(tmp_path, case):
    now = at(180)
    for name, file in case["files"].items():
        os.utime(plant(tmp_path, name, file["text"]), (now.timestamp() - file["age"],) * 2)
    runs = {run["name"]: run for run in cli("status", tmp_path, "--json", "--now", iso(now)).json["runs"]}
    expected = dict(case["expect"])
    assert sorted(runs) == expected.pop("runs", sorted(runs))
    codes = [finding["code"] for finding in runs["ledger"]["findings"]]
    assert "finding" not in expected or expected.pop("finding") in codes
    assert {path: reduce(dict.get, path.split("."), runs["ledger"]) for path in expected} == expected
