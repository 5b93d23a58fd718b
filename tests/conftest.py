import os
import time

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
