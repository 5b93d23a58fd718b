"""Every agent at work in the watched projects."""

import os
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from reviewtop.agents.claude import ClaudeProject
from reviewtop.agents.claude_pids import PidFiles
from reviewtop.agents.codex import CodexProject
from reviewtop.agents.codex_rollouts import Rollouts
from reviewtop.agents.folders import is_inside, unreadable_records
from reviewtop.agents.look import Look
from reviewtop.model.agents import Agent, AgentState, Clues, Reason
from reviewtop.model.settings import Settings
from reviewtop.model.sleeps import Sleeps
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Finding, Severity


def agent_roots(settings: Settings) -> list[Path]:
    if settings.agent_dirs is not None:
        return [Path(folder) for folder in dict.fromkeys(settings.agent_dirs)]
    defaults = {"CLAUDE_CONFIG_DIR": "~/.claude", "CODEX_HOME": "~/.codex"}
    return list(
        dict.fromkeys(
            Path(os.path.expanduser(os.environ.get(name) or default)) for name, default in defaults.items()
        )
    )


class Roster:
    def __init__(self, settings: Settings, clues: Sequence[Clues]) -> None:
        self._clues = clues
        self.agents: dict[Path, tuple[Agent, ...]] = {}  # by project
        self.problems: dict[Path, tuple[Finding, ...]] = {}
        self._dormant_after = settings.dormant_after
        # Either program may be behind any root.
        self._roots = {root: (PidFiles(root), Rollouts(root)) for root in agent_roots(settings)}
        self._named_roots = list(self._roots) if settings.agent_dirs else []
        self._missing: list[Finding] = []
        self._readers: dict[Path, list[ClaudeProject | CodexProject]] = {}

    def refresh(self, projects: Collection[Path], now: datetime, thorough: bool, sleeps: Sleeps) -> None:
        thorough = thorough or any(project not in self._readers for project in projects)
        look = Look(now, now - min(self._dormant_after, now - EARLIEST), thorough, sleeps)
        if thorough:
            self._missing = [_missing(root) for root in self._named_roots if not os.path.isdir(root)]
        for pid_files, rollouts in self._roots.values() if projects else ():
            pid_files.refresh()
            if thorough:
                rollouts.refresh(look)
        self._readers = {
            project: self._readers.get(project) or self._new_readers(project) for project in projects
        }
        found: list[Agent] = []
        problems = {}
        for project, readers in self._readers.items():
            faults: list[Finding] = []
            for reader in readers:
                try:
                    found += reader.read(look)
                    faults += reader.problems
                except Exception as error:
                    # Only its type, since its message could quote the record.
                    faults.append(
                        unreadable_records(
                            project, f"has a form that is not understood ({type(error).__name__})"
                        )
                    )
            problems[project] = (*faults[:1], *self._missing)
        self.problems = problems
        self.agents = {
            project: tuple(self._timed(project, agent, now) for agent in agents)
            for project, agents in _by_project(found, projects).items()
        }

    def _new_readers(self, project: Path) -> list[ClaudeProject | CodexProject]:
        return [
            reader
            for root, (pid_files, rollouts) in self._roots.items()
            for reader in (
                ClaudeProject(root, project, pid_files, self._clues),
                CodexProject(project, rollouts, self._clues),
            )
        ]

    def _timed(self, project: Path, agent: Agent, now: datetime) -> Agent:
        """No record says when it died or was suspended, and what it wrote until then was its own doing."""
        before = next(
            (known for known in self.agents.get(project, ()) if known.session == agent.session), None
        )
        if not before or before.last_event is None:
            return agent
        if agent.state is AgentState.GONE:
            return replace(agent, since=now if before.alive else before.since)
        if agent.reason is Reason.SUSPENDED:
            was_at_work = before.state in (AgentState.WORKING, AgentState.RETRYING)
            return replace(agent, since=now if was_at_work else before.since)
        return agent


def _by_project(agents: list[Agent], projects: Collection[Path]) -> dict[Path, list[Agent]]:
    """Each goes to every project that it has worked in. A folder is the innermost project's."""
    given: dict[Path, dict[tuple[str, str], Agent]] = {project: {} for project in projects}
    innermost_first = sorted(projects, key=lambda project: -len(project.parts)) if agents else []
    # Several readers may have found it, and the one that knows its role has seen the most.
    for agent in sorted(agents, key=lambda agent: agent.role is None):
        folders = agent.folders or (agent.cwd,)
        homes = [next((p for p in innermost_first if is_inside(folder, p)), None) for folder in folders]
        for folder, home in zip(folders, homes, strict=True):
            if home:
                moved_to = str(homes[0]) if homes[0] and homes[0] != home else ""
                here = replace(agent, cwd=folder, folders=(), moved_to=moved_to)
                given[home].setdefault((agent.program, agent.session), here)
    return {project: list(found.values()) for project, found in given.items()}


def _missing(root: Path) -> Finding:
    message = f"agent_dirs names {one_line(str(root), 400)}, which is not a folder. No agent there is seen."
    return Finding("agent_dir_missing", Severity.WARNING, message, "Mount it, or correct config.toml.")
