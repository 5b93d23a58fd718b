"""What each command prints as JSON for the real samples, as checksums, since the samples are not ours.

After a change that is meant, look at what differs, and run this with REPIN=1 and without -n.
"""

import hashlib
import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.scenario import SAMPLES, cli

PINS = Path(__file__).with_name("pinned.json")
WRITTEN = datetime(2026, 9, 1, tzinfo=UTC)
PROJECTS = sorted(
    path.parent for kind in ("specs", "chains") for path in SAMPLES.parent.glob(f"{kind}/*/expected.json")
)
OF_ALL = ("status", "status --at 2h", "doctor", "report")
OF_ONE = (
    "why",
    "why --task all",
    "history",
    "bootstrap --dry-run",
    "release --dry-run",
    "hold --dry-run --reason x",
)


def checksums(project, now):
    def ask(command, *options):
        name, *rest = command.split()
        return cli(name, project, *rest, *options, "--json", "--now", now.isoformat())

    run = ask("status").json["runs"][0]["id"]
    results = {command: ask(command) for command in OF_ALL} | {c: ask(c, "--run", run) for c in OF_ONE}
    texts = {command: f"{result.status} {result.out}" for command, result in results.items()}
    return {
        command: hashlib.sha256(text.replace(str(project), "").encode()).hexdigest()[:8]
        for command, text in texts.items()
    }


@pytest.mark.parametrize("sample", PROJECTS, ids=lambda path: path.name)
def test_the_json_is_as_pinned_cold_and_cached(sample, tmp_path, monkeypatch):
    project = Path(shutil.copytree(sample, tmp_path / "project", copy_function=shutil.copyfile))
    for path in (project, *project.rglob("*")):
        path.chmod(0o755)
        os.utime(path, (WRITTEN.timestamp(),) * 2)
    monkeypatch.chdir(project)
    for days in (0, 20):
        now, name = WRITTEN + timedelta(days=days, minutes=15), f"{sample.name} +{days}d"
        cold, pins = checksums(project, now), json.loads(PINS.read_text())
        if os.environ.get("REPIN"):
            pins[name] = " ".join(cold.values())
            PINS.write_text(json.dumps(pins, indent=0, sort_keys=True) + "\n")
        assert cold == dict(zip(cold, pins[name].split(), strict=True))
        assert checksums(project, now) == cold
