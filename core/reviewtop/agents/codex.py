"""Codex's sessions: each rollout file, and the process that holds it open."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from glob import escape, glob
from pathlib import Path

from reviewtop.agents import processes
from reviewtop.agents.folders import is_inside, newest_files, real_folder, unreadable_records
from reviewtop.agents.notes import Notes, epoch_time, mapping, words
from reviewtop.agents.processes import Life
from reviewtop.agents.tail import Tail, first_record
from reviewtop.io.jsonl import BadJson, Record, decode_object
from reviewtop.model.agents import Agent, AgentState, Clues, Reason
from reviewtop.model.verdict import Finding

_MOST_ROLLOUTS = 40  # they are filed by date, whichever project they are for
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add) File: (.+)$", re.MULTILINE)


class CodexNotes(Notes):
    def __init__(self, known: Sequence[Clues]) -> None:
        super().__init__(known)
        self.state = AgentState.TURN_ENDED
        self.reason: Reason | None = None
        self.since: datetime | None = None

    def take(self, record: Record) -> None:
        time, payload = self._dated(record), mapping(record.get("payload"))
        kind = payload.get("type")
        if kind == "task_started":
            self._turn(AgentState.WORKING, None)
        elif kind == "turn_aborted":
            self._turn(AgentState.INTERRUPTED, time)
        elif kind == "task_complete":
            error = payload.get("error")
            limited = mapping(error).get("codex_error_info") == "usage_limit_exceeded"
            self._turn(AgentState.LIMITED if limited else AgentState.TURN_ENDED, time)
            self.reason = Reason.ERROR if error and not limited else None
        elif kind == "token_count":
            windows = [
                mapping(mapping(payload.get("rate_limits")).get(name)) for name in ("secondary", "primary")
            ]
            fullest = max(
                windows, key=lambda w: used if isinstance(used := w.get("used_percent"), int | float) else -1
            )
            self.resets_at = epoch_time(fullest.get("resets_at")) or self.resets_at
        elif kind in ("function_call", "custom_tool_call"):
            self.state, self.reason, self.since, self.has_conversation = AgentState.WORKING, None, None, True
            self._call(payload.get("call_id"), payload.get("name"), time)
            self._used(payload)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self.open_calls.pop(words(payload.get("call_id")), None)
        elif kind == "message" and payload.get("role") == "user" and isinstance(payload.get("content"), list):
            for text in (words(mapping(block).get("text")) for block in payload["content"]):
                self._heard(text)

    def _turn(self, state: AgentState, since: datetime | None) -> None:
        self.state, self.reason, self.since, self.has_conversation = state, None, since, True
        self.open_calls.clear()

    def _heard(self, text: str) -> None:
        if text.startswith(("<", "# AGENTS.md")):
            return  # put there by Codex, not typed
        for skill in filter(None, (clues.skill.search(text) for clues in self._known if clues.skill)):
            self._ran_command(skill[1], skill[2], skill[3])
        self._prompted(text)

    def _used(self, payload: Record) -> None:
        for path in _PATCHED.findall(words(payload.get("input"))):
            self._touched(path, writes=True)
        try:
            self._ran_shell(words(decode_object(words(payload.get("arguments"))).get("cmd")))
        except BadJson:
            self._ran_shell(words(payload.get("input")))


class Rollouts:
    """The latest of one root's, shared by the projects."""

    def __init__(self, root: Path) -> None:
        self.headers: dict[Path, tuple[str, str, str]] = {}  # each one's id, folder and parent
        self._pattern = f"{escape(str(root))}/sessions/[0-9]*/[0-9]*/[0-9]*"

    def refresh(self, since: datetime) -> None:
        # A session that is still going may have begun, and so be filed, long ago.
        newest = newest_files(glob(self._pattern), "rollout-", _MOST_ROLLOUTS, since)
        headers = {path: self.headers.get(path) or _header(path) for path in newest}
        self.headers = {path: header for path, header in headers.items() if header}


def _header(path: Path) -> tuple[str, str, str] | None:
    meta = mapping(first_record(path).get("payload"))
    folder = real_folder(words(meta.get("cwd")))
    return (words(meta.get("id")), folder, words(meta.get("parent_thread_id"))) if folder else None


class _Session:
    def __init__(self, path: Path, clues: Sequence[Clues]) -> None:
        self.tail = Tail(path, partial(CodexNotes, clues))
        self.life = Life.UNKNOWN
        self.pid: int | None = None

    def refresh(self, thorough: bool) -> None:
        changed = self.tail.refresh()
        if self.pid and processes.still_holds(self.pid, self.tail.path):
            return
        # Looking through every process is slow, so it waits for a reason.
        in_turn = self.tail.notes.state is AgentState.WORKING
        if (
            self.pid
            or (changed and (in_turn or thorough))
            or (thorough and in_turn and self.life is Life.UNKNOWN)
        ):
            self.life, self.pid = processes.find_holder(self.tail.path, "codex")
            # Between turns the file may be closed, and the window still open.
            if self.life is Life.DEAD and (not in_turn or processes.is_anothers(self.tail.path)):
                self.life = Life.UNKNOWN


class CodexProject:
    def __init__(self, project: Path, rollouts: Rollouts, clues: Sequence[Clues]) -> None:
        self._clues = clues
        self.problems: list[Finding] = []
        self._project, self._rollouts = project, rollouts
        self._sessions: dict[Path, _Session] = {}

    def read(self, since: datetime, thorough: bool) -> list[Agent]:
        own = {
            path: head for path, head in self._rollouts.headers.items() if is_inside(head[1], self._project)
        }
        self._sessions = {path: self._sessions.get(path) or _Session(path, self._clues) for path in own}
        for session in self._sessions.values():
            session.refresh(thorough)
        faults = [
            (path, session.tail.problem) for path, session in self._sessions.items() if session.tail.problem
        ]
        self.problems = [unreadable_records(*fault) for fault in faults[:1]]
        agents = []
        for path, (name, folder, parent) in own.items():
            if not parent and not self._sessions[path].tail.problem:
                children = [
                    self._sessions[p].tail.notes for p, head in own.items() if name and head[2] == name
                ]
                agents.append(_agent(self._sessions[path], children, folder))
        return agents


def _agent(session: _Session, children: list[CodexNotes], folder: str) -> Agent:
    notes = session.tail.notes
    call, gone = notes.open_call, session.life is Life.DEAD and notes.state is AgentState.WORKING
    last_event = max((each.last_event for each in (notes, *children) if each.last_event), default=None)
    role, evidence, inferred = notes.role()
    return Agent(
        program="codex",
        session=session.tail.path.stem,
        cwd=folder,
        state=AgentState.GONE if gone else notes.state,
        reason=notes.reason,
        alive=session.life.alive if gone or session.life.alive else None,
        last_event=last_event,
        since=notes.since or (call[1] if call and not gone else None) or last_event,
        tool=call[0] if call else None,
        resets_at=notes.resets_at if notes.state is AgentState.LIMITED else None,
        pid=session.pid,
        role=role,
        role_evidence=evidence,
        role_guessed=inferred,
        clues=notes.clues,
    )
