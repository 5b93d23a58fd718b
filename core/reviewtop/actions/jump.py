"""Brings an agent's tmux pane to the front. Nothing is ever typed into it."""

import os
import subprocess
from contextlib import suppress

from reviewtop.io.files import decode
from reviewtop.model.agents import Agent, AgentState
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line

NO_AGENT = "No agent's session was found for this run, so there is nowhere to jump to."
_PANES = "#{pane_id}\t#{pane_pid}\t#{session_name}:#{window_index}.#{pane_index}"


def jump_to(agents: tuple[Agent, ...]) -> str:
    """To the one that waits, or else the executor. Returns where; raises `ReviewtopError` to say why not."""
    agent = next((a for a in agents if a.role and a.state is AgentState.WAITING), next(iter(agents), None))
    if not agent:
        raise ReviewtopError(NO_AGENT)
    who = f"The {agent.role or 'agent'}"
    if not agent.alive:
        problem = "is no longer running" if agent.alive is False else "cannot be checked from here"
        raise ReviewtopError(f"{who}'s process {problem}, so it has no pane to jump to.")
    if not (server := os.environ.get("TMUX", "").partition(",")[0]):
        where = f" It is in pane {agent.pane}: use tmux attach." if agent.pane else ""
        raise ReviewtopError(f"reviewtop is not running inside tmux, so it cannot switch panes.{where}")
    family, its_server = _family(agent)
    if its_server and its_server != server:
        raise ReviewtopError(f"{who} runs under another tmux server: tmux -S {one_line(its_server)} attach.")
    panes = [row.split("\t", 2) for row in _tmux("list-panes", "-a", "-F", _PANES).splitlines()]
    by_process = (pane for pid in family for pane in panes if pane[1] == str(pid))
    by_record = (pane for pane in panes if agent.pane and agent.pane.endswith(f".{pane[0]}"))
    if not (pane := next(by_process, None) or next(by_record, None)):
        raise ReviewtopError(f"{who} (pid {agent.pid}) is in none of this tmux server's panes.")
    _tmux("select-window", "-t", pane[0], ";", "select-pane", "-t", pane[0])
    with suppress(ReviewtopError):  # there may be no client attached
        _tmux("switch-client", "-t", pane[0])
    return one_line(pane[2])


def _family(agent: Agent) -> tuple[list[int], str]:
    """The pids of the process with its terminal and of that one's ancestors, and its tmux server."""
    import psutil  # slow to import

    with suppress(psutil.Error):
        process = psutil.Process(agent.pid)
        if agent.program == "codex" and not process.terminal():
            # Its records are held by a daemon, which has no terminal.
            windows = (
                other
                for other in psutil.process_iter(["name", "terminal", "cwd"])
                if "codex" in (other.info["name"] or "")
                and other.info["terminal"]
                and other.info["cwd"] == agent.cwd
            )
            process = next(windows, process)
        family = [process.pid, *(parent.pid for parent in process.parents())]
        with suppress(psutil.Error):
            return family, process.environ().get("TMUX", "").partition(",")[0]
        return family, ""
    return [], ""


def _tmux(*arguments: str) -> str:
    try:
        done = subprocess.run(["tmux", *arguments], capture_output=True, timeout=5, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ReviewtopError(f"tmux could not be run: {one_line(str(error))}.") from error
    if done.returncode:
        raise ReviewtopError(f"tmux refused: {one_line(decode(done.stderr))}.")
    return decode(done.stdout)
