import json
from functools import reduce

import pytest

from tests.scenario import SAMPLES, cli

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
