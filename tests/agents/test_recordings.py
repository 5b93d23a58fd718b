"""The real programs' records, replanted in a scratch project over a real process."""

import json
import shutil
import time
from pathlib import Path

import pytest

from reviewtop.agents.claude_session import folder_name
from tests.scenario import SAMPLES, Scenario, cli

RECORDINGS = sorted(SAMPLES.with_name("agents").glob("*/"))


def replant(recording, root, project):
    for path in filter(Path.is_file, recording.glob("*/**/*")):
        copy = root / str(path.relative_to(recording)).replace("-srv-demo-shop", folder_name(project))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(path.read_text().replace("/srv/demo/shop", str(project)))


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
def test_a_recording_gives_its_state(recording, tmp_path, config_dir, spawn):
    expected = json.loads((recording / "expected.json").read_text())
    scenario = Scenario(tmp_path / "shop", "ledger")
    replant(recording, config_dir, scenario.root)
    if rollouts := list(config_dir.glob("codex/sessions/**/rollout-*.jsonl")):
        (tmp_path / "codex").symlink_to(shutil.which("sleep"))
        with rollouts[0].open() as held:
            process = spawn(tmp_path / "codex", "600", stdin=held)
    else:
        process = spawn()
    for file in list(config_dir.glob("claude/sessions/*.json")):
        record = {
            key: value
            for key, value in json.loads(file.read_text()).items()
            if key not in ("procStart", "pidDomain")
        }
        file.unlink()
        file.with_stem(str(process.pid)).write_text(
            json.dumps(record | {"pid": process.pid, "startedAt": time.time() * 1000})
        )
    if not expected["process_alive"]:
        process.kill()
        process.wait()
    (run,) = cli("status", scenario.root, "--json", "--now", expected["captured_at"]).json["runs"]
    (agent,) = run["agents"]
    assert (agent["state"], agent["alive"]) == (
        expected["state"] if expected["process_alive"] else "gone",
        expected["process_alive"],
    )
    assert (agent["program"], agent["last_event"]) == (expected["agent"], expected["last_event"][:19] + "Z")
    assert (agent["role"] == "reviewer") is recording.name.startswith("reviewer")
