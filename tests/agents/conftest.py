import pytest

from reviewtop.demo.claude import ClaudeWriter
from tests.agents.looking import Watcher
from tests.scenario import at
from tests.writers.claude import ClaudeSession


@pytest.fixture
def session(scenario, spawn, config_dir):
    """Makes a Claude Code session in the scenario's project, over a process of its own."""

    def begin(name="session-1"):
        process = spawn()
        writer = ClaudeWriter(config_dir / "claude", scenario.root, process.pid, name)
        writer.process, writer.kill = process, lambda: (process.kill(), process.wait())
        return writer

    return begin


@pytest.fixture
def executor(session):
    writer = session()
    writer.command(at(0), "ralphharness:implement", "feed")
    writer.call(at(1), "Bash", command="pytest")
    return writer


@pytest.fixture
def new_claude(scenario, spawn, config_dir):
    """Starts a Claude Code session, in the scenario's project unless another folder is given."""

    def begin(name="first", folder=None, **options):
        return ClaudeSession(config_dir / "claude", folder or scenario.root, spawn(), name=name, **options)

    return begin


@pytest.fixture
def new_executor(new_claude):
    """The same, set to work on `feed` at `minute`."""

    def begin(*arguments, minute=1, **options):
        return new_claude(*arguments, **options).command(minute, "ralphharness:implement", "feed")

    return begin


@pytest.fixture
def watcher(scenario):
    return Watcher(scenario)
