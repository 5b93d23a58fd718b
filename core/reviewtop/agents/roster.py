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
from reviewtop.model.agents import Agent, AgentState, Clues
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
        agents, problems = {}, {}
        for project, readers in self._readers.items():
            found: list[Agent] = []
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
            nested = [other for other in projects if other != project and other.is_relative_to(project)]
            own = (agent for agent in found if not any(is_inside(agent.cwd, other) for other in nested))
            agents[project] = tuple(self._with_death_noted(project, agent, now) for agent in own)
            problems[project] = (*faults[:1], *self._missing)
        self.agents, self.problems = agents, problems

    def _new_readers(self, project: Path) -> list[ClaudeProject | CodexProject]:
        return [
            reader
            for root, (pid_files, rollouts) in self._roots.items()
            for reader in (
                ClaudeProject(root, project, pid_files, self._clues),
                CodexProject(project, rollouts, self._clues),
            )
        ]

    def _with_death_noted(self, project: Path, agent: Agent, now: datetime) -> Agent:
        """The records do not say when it died, and what it wrote until then was its own doing."""
        before = next(
            (known for known in self.agents.get(project, ()) if known.session == agent.session), None
        )
        if agent.state is not AgentState.GONE or not before or before.last_event is None:
            return agent
        return replace(agent, since=now if before.alive else before.since)


def _missing(root: Path) -> Finding:
    message = f"agent_dirs names {one_line(str(root), 400)}, which is not a folder. No agent there is seen."
    return Finding("agent_dir_missing", Severity.WARNING, message, "Mount it, or correct config.toml.")
