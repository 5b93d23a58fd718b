"""Claude Code's sessions in one project: which transcripts to follow, and whose they are."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from reviewtop.agents.claude_agent import claude_agent, folders_of, part_of, pid_file_of
from reviewtop.agents.claude_lineage import Lineage, lineages, was_handed_over
from reviewtop.agents.claude_notes import Last
from reviewtop.agents.claude_pids import PidFile, PidFiles
from reviewtop.agents.claude_session import ClaudeSession, folder_name
from reviewtop.agents.folders import composed, have_enough, is_inside, newest_files, unreadable_records
from reviewtop.agents.look import Look
from reviewtop.model.agents import Agent, AgentState, Clues, Reason, Role
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Finding

_FIRST_RECORD = timedelta(seconds=15)  # a transcript is begun a moment after the first prompt


class ClaudeProject:
    def __init__(self, root: Path, project: Path, pid_files: PidFiles, clues: Sequence[Clues]) -> None:
        self._clues = clues
        self.problems: list[Finding] = []
        self._folder, self._project, self._pid_files = root / "projects", project, pid_files
        self._sessions: dict[str, ClaudeSession] = {}  # by path
        self._restless: list[ClaudeSession] = []
        self._running: object = None
        self._with_a_role: list[str] = []  # session ids
        self._refused: list[Path] = []

    def read(self, look: Look) -> list[Agent]:
        """Folders are listed only for a thorough look, or when a process has come, gone or moved."""
        local = [file for file in self._pid_files.found if is_inside(file.cwd, self._project)]
        # A session that moves out of the project takes its transcript along, so it has to be remembered.
        known = (file for name in self._with_a_role for file in self._pid_files.by_session.get(name, ()))
        local = list(dict.fromkeys([*local, *known]))
        running = {(file.session, file.cwd) for file in local}
        if look.thorough or running != self._running:
            self._running, self._sessions = running, dict(self._gather(local, look))
        else:
            for session in self._restless:
                session.main.refresh()
        for session in self._sessions.values():
            session.find_its_file()
        agents, lost, self._restless = [], [], []
        for lineage in lineages([s for s in self._sessions.values() if s.file or not s.main.problem]):
            file, session = pid_file_of(lineage), lineage[0]
            may_run = file and not self._pid_files.has_died(file)
            if not (may_run or part_of(lineage).role or any(each.notes.jobs.by_format for each in lineage)):
                continue
            if not any(is_inside(folder, self._project) for folder in folders_of(lineage)):
                continue
            for each in lineage[:2]:
                each.refresh_subagents(look.thorough)
            agent = claude_agent(lineage, look)
            self._restless += lineage[:2] if agent.alive is not False or file else []
            is_lost = not session.main.exists and _should_have_records(agent, lineage, look)
            lost += [session.main.path] * is_lost
            if agent.recorded or is_lost or (session.main.problem and agent.state is AgentState.WAITING):
                agents.append(agent)
        self._with_a_role = [agent.session for agent in agents if agent.role or agent.jobs]
        self.problems = [unreadable_records(*fault) for fault in self._faults(lost)][:1]
        return self._without_a_futile_restart(agents)

    def _faults(self, lost: list[Path]) -> Iterator[tuple[Path, str]]:
        yield from ((path, "is missing, though its session is in a turn") for path in lost)
        tails = (tail for s in self._sessions.values() for tail in (s.main, *s.subagents.values()))
        yield from ((tail.path, tail.problem) for tail in tails if tail.problem)
        refused = [*self._refused, *(self._pid_files.unreadable if self._sessions else ())]
        yield from ((path, "cannot be read") for path in refused)

    def _without_a_futile_restart(self, agents: list[Agent]) -> list[Agent]:
        """A shell loop restarts a failing executor for ever. Only a reply shows that it is working again."""
        tries = sorted(
            (agent for agent in agents if agent.headless and (agent.role is Role.EXECUTOR or agent.jobs)),
            key=lambda agent: agent.last_event or EARLIEST,
        )
        if len(tries) < 2 or tries[-1].state is AgentState.GONE or tries[-2].reason is not Reason.ERROR:
            return agents
        replied = any(s.id == tries[-1].session and s.notes.has_replied for s in self._sessions.values())
        return [agent for agent in agents if replied or agent is not tries[-1]]

    def _gather(self, local: list[PidFile], look: Look) -> Iterator[tuple[str, ClaudeSession]]:
        names = self._list_folders()
        own = [f"{self._folder}/{name}" for name in _own_folders(names, self._project)]
        self._refused += [
            Path(folder) for folder in own if os.path.isdir(folder) and not os.access(folder, os.R_OK)
        ]
        found: dict[str, ClaudeSession] = {}
        sessions = executors = 0
        for written, path in newest_files(own, "", look.since):
            if have_enough(sessions, executors, look.now - written):
                break
            found[path] = session = self._session(path)
            if is_inside(session.home, self._project):
                sessions, executors = sessions + 1, executors + (session.notes.part.role is Role.EXECUTOR)
        ids = {session.id for session in found.values()}
        elsewhere = [file for name in ids for file in self._pid_files.by_session.get(name, ())]
        for file in dict.fromkeys([*local, *elsewhere]):
            found |= self._transcripts_of(file, own, names)
        yield from found.items()

    def _transcripts_of(self, file: PidFile, own: list[str], names: list[str]) -> dict[str, ClaudeSession]:
        """If it has none, the one that it would begin."""
        expected = f"{self._folder}/{folder_name(file.cwd)}"
        for folders in ([expected, *own], (f"{self._folder}/{name}" for name in names)):
            paths = (f"{folder}/{file.session}.jsonl" for folder in folders)
            found = {p: self._session(p) for p in paths if p in self._sessions or os.path.exists(p)}
            # The folder may have been given another name, but looking in every one is slow.
            if (
                any(s.notes.last is not Last.NOTHING for s in found.values())
                or not self._pid_files.life(file).alive
            ):
                break
        path = f"{expected}/{file.session}.jsonl"
        return found or {path: self._session(path)}

    def _session(self, path: str) -> ClaudeSession:
        if path not in self._sessions:
            self._sessions[path] = ClaudeSession(Path(path), self._clues, self._pid_files)
        self._sessions[path].main.refresh()
        return self._sessions[path]

    def _list_folders(self) -> list[str]:
        try:
            self._refused = []
            return os.listdir(self._folder)
        except OSError as error:
            self._refused = [self._folder] if isinstance(error, PermissionError) else []
            return []


def _own_folders(names: list[str], project: Path) -> list[str]:
    """Those that may be the project's or a subfolder's, and not a neighbour's whose name starts the same."""
    exact = tuple({folder_name(project), folder_name(composed(project))})
    alike = [name for name in names if name.startswith(exact)]
    inside: list[Path] = []
    if any(name not in exact for name in alike):
        with suppress(OSError):
            inside = list(project.iterdir())
    starts = tuple(
        folder_name(form(path)) for path in (project / ".claude", *inside) for form in (str, composed)
    )
    return [name for name in alike if name in exact or name.startswith(starts)]


def _should_have_records(agent: Agent, lineage: Lineage, look: Look) -> bool:
    if was_handed_over(lineage) and not lineage[0].notes.last_event:
        return False  # in the background, the transcript is begun only with the first reply
    file = pid_file_of(lineage)
    in_turn = agent.state is not AgentState.TURN_ENDED and agent.reason is not Reason.DIALOG
    settled = file and file.status and (not file.status_at or look.now - file.status_at > _FIRST_RECORD)
    return bool(in_turn and settled and agent.alive is not False)
