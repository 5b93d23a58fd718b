"""One Claude Code session's transcripts, and the state that they and its process add up to."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from reviewtop.agents.claude_notes import ClaudeNotes, Last
from reviewtop.agents.claude_pids import PidFile
from reviewtop.agents.folders import newest_files, real_folder
from reviewtop.agents.processes import Life
from reviewtop.agents.tail import Tail
from reviewtop.io.files import Stamp, stamp
from reviewtop.model.agents import Agent, AgentState, Clues, Reason, Role
from reviewtop.model.times import EARLIEST

_MOST_SUBAGENTS = 6


class ClaudeSession:
    def __init__(self, path: Path, clues: Sequence[Clues]) -> None:
        self._new_notes = partial(ClaudeNotes, clues)
        self.main = Tail(path, self._new_notes)
        self.subagents: dict[Path, Tail[ClaudeNotes]] = {}
        self._folder = path.with_suffix("") / "subagents"
        self._folder_stamp: Stamp | None = None

    def refresh(self, thorough: bool) -> None:
        self.main.refresh()
        if (found := stamp(self._folder)) != self._folder_stamp or (thorough and found):
            self._folder_stamp = found
            newest = newest_files([self._folder], "agent-", _MOST_SUBAGENTS)
            self.subagents = {
                path: self.subagents.get(path) or Tail(path, self._new_notes) for path in newest
            }
        for tail in self.subagents.values():
            tail.refresh()


def claude_agent(session: ClaudeSession, file: PidFile | None, life: Life) -> Agent:
    main, subagents = session.main.notes, [tail.notes for tail in session.subagents.values()]
    everyone = sorted((main, *subagents), key=lambda notes: notes.last_event or EARLIEST, reverse=True)
    # While the main thread is at work itself, a call left open by an older subagent was cut off.
    delegating = main.last is Last.END_TURN or main.open_call is not None
    calls = [call for notes in (everyone if delegating else everyone[:1]) if (call := notes.open_call)]
    call = next((call for call in calls if call[0] not in ("Agent", "Task")), next(iter(calls), None))
    state, reason, since = _state(main, everyone, file, call)
    if life is Life.DEAD:
        state, reason, since = AgentState.GONE, None if file else Reason.EXITED, None
    elif life is Life.SUSPENDED:
        state, reason, since = AgentState.WAITING, Reason.SUSPENDED, None
    role, evidence, inferred = main.role()
    if file and (reviewer := main.reviewer_named(file.agent)):
        role, evidence, inferred = Role.REVIEWER, f"it was started as {reviewer}", False
    return Agent(
        program="claude",
        session=session.main.path.stem,
        cwd=file.cwd if file else real_folder(main.cwd),
        state=state,
        reason=reason,
        alive=life.alive,
        last_event=everyone[0].last_event,
        since=since or everyone[0].last_event,
        tool=call[0] if call and state in (AgentState.WORKING, AgentState.WAITING, AgentState.GONE) else None,
        resets_at=main.resets_at if state is AgentState.LIMITED else None,
        pid=file.pid if file else None,
        pane=file.pane if file else None,
        role=role,
        role_evidence=evidence,
        role_guessed=inferred,
        plugin=main.plugin,
        clues=main.clues + tuple(clue for notes in subagents[:1] for clue in notes.clues),
    )


def _state(
    main: ClaudeNotes,
    everyone: list[ClaudeNotes],
    file: PidFile | None,
    call: tuple[str, datetime | None] | None,
) -> tuple[AgentState, Reason | None, datetime | None]:
    """The first rule that fits."""
    status, called_at = file.status if file else "", call[1] if call else None
    if main.last is Last.LIMIT:
        return AgentState.LIMITED, None, main.last_at
    if main.last is Last.LOGIN:
        return AgentState.WAITING, Reason.LOGIN, main.last_at
    if main.last is Last.ERROR:
        return AgentState.TURN_ENDED, Reason.ERROR, main.last_at
    if call and call[0] == "AskUserQuestion":
        return AgentState.WAITING, Reason.QUESTION, called_at
    if file and status == "waiting":
        return AgentState.WAITING, file.waiting_for, called_at
    retrying = next((notes for notes in (main, everyone[0]) if notes.last is Last.RETRY), None)
    if retrying and status != "idle":
        return AgentState.RETRYING, None, retrying.last_at
    if status in ("busy", "shell"):
        return AgentState.WORKING, None, called_at
    if main.last is Last.INTERRUPTED:
        return AgentState.INTERRUPTED, None, main.last_at
    if status == "idle" or (main.last is Last.END_TURN and everyone[0] is main):
        return AgentState.TURN_ENDED, None, None
    return AgentState.WORKING, None, called_at
