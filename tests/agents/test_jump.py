import os
import shutil
import subprocess
import tempfile

import pytest
from msgspec.structs import replace

from reviewtop.actions.jump import jump_to
from reviewtop.model.agents import Agent, AgentState
from reviewtop.model.errors import ReviewtopError

AGENT = Agent(program="claude", session="s", cwd="/", state=AgentState.WORKING, alive=True, pid=os.getpid())


@pytest.mark.parametrize(
    ("agents", "why"),
    [
        ((), "No agent's session"),
        ((replace(AGENT, alive=False),), "no longer running"),
        ((AGENT,), "not running inside tmux"),
    ],
)
def test_it_says_why_it_cannot(agents, why):
    with pytest.raises(ReviewtopError, match=why):
        jump_to(agents)


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_it_selects_the_agents_window_and_types_nothing(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        socket = os.path.realpath(f"{folder}/s")

        def tmux(*arguments):
            return subprocess.check_output(
                ["tmux", "-S", socket, "-f", os.devnull, *arguments], text=True
            ).strip()

        pid = tmux("new-session", "-d", "-s", "work", "-P", "-F", "#{pane_pid}", "cat")
        try:
            tmux("new-window", "cat")
            monkeypatch.setenv("TMUX", f"{socket},0,0")
            assert jump_to((replace(AGENT, pid=int(pid)),)) == "work:0.0"
            assert (tmux("display-message", "-p", "#{pane_pid}"), tmux("capture-pane", "-p")) == (pid, "")
        finally:
            tmux("kill-server")
