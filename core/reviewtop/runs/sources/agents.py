"""Ties a project's agents to its runs. For the past, the journal has what watchers saw of them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reviewtop.agents.folders import composed
from reviewtop.io.files import is_path
from reviewtop.journal import agent_states
from reviewtop.journal.store import Journal
from reviewtop.model.agents import FUTILE_EXITS, Agent, AgentState, Clue, ClueKind, Role
from reviewtop.model.times import EARLIEST, Moment
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.sources.posts import Post, roaming, staffing

_MOST_SHOWN = 6
_POINTER_GUESS = "the project's pointer alone"


class AgentSource:
    """One project's."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._given: object = None
        self._tied: dict[Path | None, tuple[Agent, ...]] = {}  # None: to whichever run is in hand
        self._posts: Collection[Path] = ()
        self._problems: tuple[Finding, ...] = ()

    def update(
        self,
        agents: Sequence[Agent],
        problems: tuple[Finding, ...],
        roots: Sequence[Path],
        known: Collection[Path] = (),
        posts: Sequence[Post] = (),
        visitors: Sequence[Agent] = (),
    ) -> set[Path | None]:
        """Returns the runs for which anything changed. The `known` folders are runs, even once gone. The
        `visitors` are the main checkout's agents, if this is a worktree."""
        if (given := (agents, problems, roots, known, posts, visitors)) == self._given:
            return set()
        tied: dict[Path | None, tuple[Agent, ...]] = defaultdict(tuple)
        self._posts, hired = {post.folder for post in posts}, set()
        for post, agent in staffing((*agents, *roaming(visitors, agents, posts)), posts):
            tied[post] += (agent,)
            hired.add(agent.session)
        for agent in agents:
            if agent.role or ((agent.alive or not agent.recorded) and agent.session not in hired):
                folder, clue = _run_of(agent, roots, known)
                if folder in self._posts:
                    folder, clue = None, None
                tie = clue.kind.value if clue else _POINTER_GUESS
                guessed = not clue or not clue.kind.is_strong
                index = clue.task_index if clue else None
                tied[folder] += (
                    replace(agent, tie=tie, tie_guessed=guessed, task_index=index, clues=(), jobs=()),
                )
        changed = {run for run in {*tied, *self._tied} if tied.get(run) != self._tied.get(run)}
        changed |= {None} if problems != self._problems else set()
        self._given, self._tied, self._problems = given, dict(tied), problems
        return changed

    def of(self, folder: Path, in_hand: bool) -> tuple[tuple[Agent, ...], tuple[Finding, ...]]:
        """A run's agents now, and any trouble in reading them."""
        agents = self._tied.get(folder, ()) + (
            self._tied.get(None, ()) if in_hand and folder not in self._posts else ()
        )
        return tuple(_worth_showing(agents))[
            :_MOST_SHOWN
        ] if agents else (), self._problems if in_hand else ()

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        folder = evidence.files.folder
        if moment.past:
            return replace(evidence, agents=agent_states.as_of(self._journal, str(folder), moment.time))
        agents, problems = self.of(folder, evidence.place.in_hand)
        if evidence.place.moved_to:  # the copy in which the run went on answers for those that went along
            agents = tuple(agent for agent in agents if not agent.moved_to)
        return replace(evidence, agents=agents, problems=evidence.problems + problems)


def _worth_showing(agents: Sequence[Agent]) -> Iterator[Agent]:
    """The executor first. Of a role's earlier sessions, only those still running."""
    for role in (*Role, None):
        alike = sorted(
            (agent for agent in agents if agent.role is role),
            key=lambda agent: (
                (
                    bool(agent.alive) and agent.state is AgentState.WORKING,
                    agent.last_event or EARLIEST,
                )
                if role
                else (
                    agent.state is AgentState.WAITING,
                    agent.last_event or EARLIEST,
                )
            ),
            reverse=True,
        )
        if alike:
            yield _as_the_latest_of(alike)
            yield from (agent for agent in alike[1:] if agent.alive)


def _as_the_latest_of(sessions: Sequence[Agent]) -> Agent:
    latest, *others = sessions
    if not (latest.headless and latest.role is Role.EXECUTOR):
        return latest
    exits = [a.last_event for a in others if a.headless and a.state is AgentState.GONE and a.last_event]
    return replace(latest, earlier_exits=tuple(exits[:FUTILE_EXITS]))


def _run_of(agent: Agent, roots: Sequence[Path], known: Collection[Path]) -> tuple[Path | None, Clue | None]:
    """The newest evidence wins, since a session can move on. What it only read counts last."""
    read: tuple[Path | None, Clue | None] = None, None
    for clue in agent.clues:
        folder = _folder_named(clue, agent.cwd, roots, known)
        if folder and clue.kind is not ClueKind.READ:
            stronger = (
                c
                for c in agent.clues
                if c.kind.is_strong and _folder_named(c, agent.cwd, roots, known) == folder
            )
            return folder, next(stronger, clue)
        if folder and not read[0]:
            read = folder, clue
        if clue.kind is ClueKind.COMMAND:
            break  # what came before belongs to its previous job
    return read


def _folder_named(clue: Clue, cwd: str, roots: Sequence[Path], known: Collection[Path]) -> Path | None:
    if not is_path(clue.subject) or not roots:
        return None
    if clue.kind.is_strong and "/" not in clue.subject:
        found = next(filter(None, (_as_on_disk(root / clue.subject) for root in roots)), None)
        # A command's first word may be anything, but the hook names a run, even one that has since gone.
        return found or (None if clue.kind is ClueKind.COMMAND else roots[0] / clue.subject)
    path = Path(composed(os.path.realpath(os.path.join(cwd, clue.subject))))
    for root in roots:
        parts = path.relative_to(composed(root)).parts if path.is_relative_to(composed(root)) else ()
        if parts and not parts[0].startswith("."):
            folder = root.joinpath(*parts[: 2 if parts[0].startswith("_") else 1])
            return _as_on_disk(folder) or (folder if clue.kind.is_strong or folder in known else None)
    return None


def _as_on_disk(folder: Path) -> Path | None:
    """Its name may be composed in the records, and decomposed there."""
    names = [folder.name]
    if not folder.name.isascii():
        with suppress(OSError):
            names = [name for name in os.listdir(folder.parent) if composed(name) == composed(folder.name)]
    return next((folder.parent / name for name in names if os.path.isdir(folder.parent / name)), None)
