"""Codex's threads in one project: each one's rollouts, its subagents, and the process that holds them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from reviewtop.agents import processes
from reviewtop.agents.codex_notes import CodexNotes
from reviewtop.agents.codex_rollouts import Rollout, Rollouts
from reviewtop.agents.folders import have_enough, is_inside, unreadable_records
from reviewtop.agents.jobs import standing_jobs
from reviewtop.agents.look import Look, Unseen
from reviewtop.agents.notes import Call, inherited_part
from reviewtop.agents.processes import Life
from reviewtop.agents.tail import Tail
from reviewtop.model.agents import Agent, AgentState, Clues, Reason, Role
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Finding

_MOST_SUBAGENTS = 12
_ASKING_TOOLS = {"request_user_input": Reason.QUESTION, "request_permissions": Reason.PERMISSION}
# Codex records no approval prompt. But a command that has started hands back control within 30 s.
_MUST_HAVE_STARTED = timedelta(minutes=1)


class _Session:
    def __init__(self, path: Path, clues: Sequence[Clues]) -> None:
        self.tail = Tail(path, partial(CodexNotes, clues))
        self.life = Life.UNKNOWN
        self.pid: int | None = None
        self._unseen: Unseen | None = None  # while it is in a turn that no process was seen to hold
        self._searched_at: datetime | None = None  # its last record then

    @property
    def notes(self) -> CodexNotes:
        return self.tail.notes

    @property
    def in_turn(self) -> bool:
        return self.notes.state is AgentState.WORKING

    def check_process(self, look: Look) -> None:
        path, last_event, held = self.tail.path, self.notes.last_event, self.pid is not None
        if self.pid and (life := processes.check_holder(self.pid, path)).alive:
            self.life = life
            return
        # Looking through every process is slow, so it waits for a reason.
        is_news = last_event != self._searched_at and (look.thorough or (self.in_turn and not self._unseen))
        if held or is_news or (look.thorough and self.in_turn and self.life is Life.UNKNOWN):
            self._searched_at = last_event
            self.life, self.pid = processes.find_holder(path, "codex")
            # Between turns the file may be closed, and the window still open.
            if self.life is Life.DEAD and (not self.in_turn or processes.is_anothers(path)):
                self.life = Life.UNKNOWN
            self._unseen = (self._unseen or Unseen()) if self.life is Life.DEAD and not held else None
        if self._unseen:
            self.life = self._unseen.life(last_event, look) if self.in_turn else Life.UNKNOWN


class _Thread(NamedTuple):
    folder: str
    lineage: list[_Session]  # newest first: a revert begins another rollout
    subagents: list[_Session]  # at any depth


class CodexProject:
    def __init__(self, project: Path, rollouts: Rollouts, clues: Sequence[Clues]) -> None:
        self._clues = clues
        self.problems: list[Finding] = []
        self._project, self._rollouts = project, rollouts
        self._sessions: dict[Path, _Session] = {}
        self._threads: list[_Thread] = []

    def read(self, look: Look) -> list[Agent]:
        if look.thorough:
            self._threads = list(self._gather(look))
            self._sessions = {s.tail.path: s for t in self._threads for s in (*t.lineage, *t.subagents)}
        agents = []
        for thread in self._threads:
            for session in (thread.lineage[0], *thread.subagents):
                session.tail.refresh()
            if not thread.lineage[0].tail.problem:
                agents.append(_agent(thread, look))
        faults = [(path, s.tail.problem) for path, s in self._sessions.items() if s.tail.problem]
        faults += [(rollout.path, rollout.problem) for rollout in self._rollouts.unreadable]
        self.problems = [unreadable_records(*fault) for fault in faults[:1]]
        return agents

    def _gather(self, look: Look) -> Iterator[_Thread]:
        files, children = defaultdict(list), defaultdict(list)
        for rollout in self._rollouts.found.values():
            files[rollout.thread or str(rollout.path)].append(rollout)
            children[rollout.parent].append(rollout)
        threads = executors = 0
        for rollouts in list(files.values()):
            latest = max(rollouts, key=lambda rollout: (bool(rollout.base), rollout.written))
            if latest.parent or not is_inside(latest.folder, self._project):
                continue
            subagents = _descendants(latest.thread, children)[:_MOST_SUBAGENTS]
            if have_enough(threads, executors, look.now - max(r.written for r in (latest, *subagents))):
                continue
            earlier = [r for r in dict.fromkeys([*rollouts, *files.get(latest.base, ())]) if r is not latest]
            lineage = [self._session(rollout) for rollout in (latest, *earlier)]
            role = inherited_part([session.notes for session in lineage]).role
            threads, executors = threads + 1, executors + (role is Role.EXECUTOR)
            yield _Thread(latest.folder, lineage, [self._session(rollout) for rollout in subagents])

    def _session(self, rollout: Rollout) -> _Session:
        session = self._sessions.get(rollout.path) or _Session(rollout.path, self._clues)
        session.tail.refresh()
        return session


def _descendants(thread: str, children: dict[str, list[Rollout]]) -> list[Rollout]:
    """Newest first."""
    found: list[Rollout] = []
    parents = [thread]
    for parent in filter(None, parents):
        found += children.get(parent, [])
        parents += {child.thread for child in children.get(parent, ())} - set(parents)
    return sorted(found, key=lambda rollout: rollout.written, reverse=True)


def _agent(thread: _Thread, look: Look) -> Agent:
    main, part = thread.lineage[0], inherited_part([session.notes for session in thread.lineage])
    everyone = sorted((main, *thread.subagents), key=lambda s: s.notes.last_event or EARLIEST, reverse=True)
    jobs = standing_jobs((main.tail.path.stem, s.notes.jobs) for s in (*thread.lineage, *thread.subagents))
    for session in everyone:
        if session.in_turn or (session is main and (part.role or jobs or session.pid)):
            session.check_process(look)
    in_turn = [s for s in everyone if s.in_turn and s.life is not Life.DEAD]
    if main.in_turn and main.life is Life.DEAD:  # its subagents died with it, unless one is seen alive
        in_turn = [session for session in in_turn if session.life.alive]
    asking = next(((s, *asked) for s in in_turn if (asked := _question(s.notes, look))), None)
    lead = asking[0] if asking else next(iter(in_turn), main)
    state, reason, since, call = lead.notes.state, lead.notes.reason, lead.notes.since, lead.notes.open_call
    gone = lead.life is Life.DEAD and lead.in_turn
    if gone:
        state = AgentState.GONE
    elif lead.life is Life.SUSPENDED:
        state, reason = AgentState.WAITING, Reason.SUSPENDED
    elif asking:
        state, reason, call = AgentState.WAITING, asking[1], asking[2]
    last_event = everyone[0].notes.last_event
    return Agent(
        program="codex",
        session=main.tail.path.stem,
        cwd=thread.folder,
        state=state,
        reason=reason,
        alive=lead.life.alive if gone or lead.life.alive else None,
        last_event=last_event,
        since=(call.time if call and not gone else None)
        or (since if lead is everyone[0] else None)
        or last_event,
        tool=call.tool if call else None,
        resets_at=lead.notes.resets_at if state is AgentState.LIMITED else None,
        pid=lead.pid,
        role=part.role,
        role_evidence=part.evidence,
        role_guessed=part.guessed,
        jobs=jobs,
        clues=tuple(clue for session in thread.lineage for clue in session.notes.clues),
    )


def _question(notes: CodexNotes, look: Look) -> tuple[Reason, Call] | None:
    for call in notes.open_calls.values():
        if reason := _ASKING_TOOLS.get(call.tool):
            return reason, call
        if call is notes.escalated and call.time and look.age(call.time) >= _MUST_HAVE_STARTED:
            return Reason.PERMISSION, call
    return None
