import os
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

# Snapshots depend on these, and Textual reads them on import.
for name in ("NO_COLOR", "TEXTUAL_THEME", "FORCE_COLOR", "TMUX", "VISUAL", "EDITOR"):
    os.environ.pop(name, None)
os.environ.update(TZ="UTC", GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
time.tzset()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def state_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("REVIEWTOP_STATE_DIR", str(folder))
    return folder


@pytest.fixture(autouse=True)
def config_dir(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("config")
    monkeypatch.setenv("REVIEWTOP_CONFIG_DIR", str(folder))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(folder / "codex"))
    return folder


@pytest.fixture
def scenario(tmp_path):
    from tests.scenario import Scenario

    return Scenario(tmp_path / "shop")


@pytest.fixture
def local_zone():
    """A local time far from UTC."""
    os.environ["TZ"] = "JST-9"
    time.tzset()
    yield
    os.environ["TZ"] = "UTC"
    time.tzset()


@pytest.fixture
def as_plain_user():
    """A command prefix under which permissions hold, even for root."""
    if os.geteuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to respect permissions")
    return ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]


@pytest.fixture
def stalled_git(tmp_path_factory, monkeypatch):
    """A git on PATH that logs each call, and that waits for as long as it is stalled."""
    folder = tmp_path_factory.mktemp("git")
    log, gate = folder / "calls", folder / "stalled"
    wait = f'[ "$1" = version ] || while [ -e {gate} ]; do sleep 0.02 >/dev/null 2>&1; done'
    (folder / "git").write_text(f'#!/bin/sh\necho >> {log}\n{wait}\nexec {shutil.which("git")} "$@"\n')
    (folder / "git").chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    yield SimpleNamespace(stall=gate.touch, resume=gate.unlink, calls=lambda: log.stat().st_size)
    gate.unlink(missing_ok=True)


@pytest.fixture
def resting(scenario, config_dir):
    """A run for tests on the real clock: idle, however long ago its minute 0 was."""
    scenario.drop_state()
    (config_dir / "config.toml").write_text("dormant_days = 10000\n")
    return scenario


@pytest.fixture
def spawn():
    """Starts real processes for the records to name, and ends them afterwards."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen(command or ["sleep", "600"], **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
