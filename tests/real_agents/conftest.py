from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

pytest.register_assert_rewrite("tests.real_agents.rig")

from tests.real_agents.rig.model import Model  # noqa: E402
from tests.real_agents.rig.processes import ending_all_descendants  # noqa: E402
from tests.real_agents.rig.scene import Scene  # noqa: E402
from tests.real_agents.rig.workflows import workflow_of  # noqa: E402


def pytest_addoption(parser):
    stand_in = Path(__file__).parent / "stand_in"
    parser.addoption("--plugin-dir", type=Path, default=stand_in, help="the plugin that Claude Code loads")
    parser.addoption("--ralph-loop", type=Path, help="the ralph-loop plugin, for its own scenes")
    parser.addoption("--superpowers", type=Path, help="the superpowers plugin, for its own scenes")


def pytest_configure(config):
    if any(name != "lo" and interface.isup for name, interface in psutil.net_if_stats().items()):
        raise pytest.UsageError("These scenes must run without a network: use make test-agents")
    try:
        workflow_of(plugin_of(config))
    except ValueError as error:
        raise pytest.UsageError(str(error)) from error


def plugin_of(config):
    return config.getoption("--plugin-dir").expanduser().resolve()


@pytest.fixture
def scene(tmp_path_factory, pytestconfig):
    with closing(Model()) as model, ending_all_descendants():
        # A short name, since the paths of sockets under it are limited to about 100 bytes.
        scene = Scene(tmp_path_factory.mktemp("s"), model, plugin_of(pytestconfig))
        yield scene
        # pytest shows these only if the scene failed.
        print(f"The scene's files are in {scene.sandbox.root}. watch said:\n{scene.watch.log()}")
        for claude in scene.sessions:
            with suppress(AssertionError):  # its terminal may be closed
                print(f"The screen of Claude Code {claude.pid}:\n{claude.terminal.screen}")
