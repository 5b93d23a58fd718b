"""The state that a Claude Code conversation's transcripts and its process add up to."""

from datetime import datetime, timedelta
from typing import NamedTuple

from reviewtop.agents.claude_lineage import Lineage, is_stale
from reviewtop.agents.claude_notes import ClaudeNotes, Last
from reviewtop.agents.claude_pids import PidFile
from reviewtop.agents.look import Look
from reviewtop.agents.notes import Call, Part, inherited_part
from reviewtop.agents.processes import Life
from reviewtop.model.agents import Agent, AgentState, Reason, Role
from reviewtop.model.times import EARLIEST, LATEST

_BACKGROUND_GRACE = timedelta(minutes=10)
_WAKING_GRACE = timedelta(minutes=2)
# A call and the status that it brings are written moments apart, in either order.
_TOGETHER = timedelta(seconds=2)
_FAILURES = {
    Last.LIMIT: (AgentState.LIMITED, None),
    Last.LOGIN: (AgentState.WAITING, Reason.LOGIN),
    Last.ERROR: (AgentState.TURN_ENDED, Reason.ERROR),
}


class _State(NamedTuple):
    state: AgentState
    reason: Reason | None = None
    since: datetime | None = None
    tool: str | None = None
    wakes_at: datetime | None = None


def pid_file_of(lineage: Lineage) -> PidFile | None:
    return lineage[0].file or next((session.file for session in lineage if is_stale(session)), None)


def part_of(lineage: Lineage) -> Part:
    notes, file = lineage[0].notes, pid_file_of(lineage)
    if file and (reviewer := notes.reviewer_named(file.agent)):
        return Part(Role.REVIEWER, f"it was started as {reviewer}")
    part = inherited_part([session.notes for session in lineage])
    # After /clear a person may go on to something else.
    if part.role and part != notes.part and (notes.cleared_at or notes.last is Last.NOTHING):
        return Part(part.role, f"before /clear, {part.evidence}", guessed=True)
    return part


def claude_agent(lineage: Lineage, cwd: str, look: Look) -> Agent:
    session, file, part = lineage[0], pid_file_of(lineage), part_of(lineage)
    main, life = session.notes, session.life(file, look)
    began = main.first_event or EARLIEST
    subagents = [tail.notes for each in lineage[:2] for tail in each.subagents.values()]
    subagents = sorted((s for s in subagents if _last(s) >= began), key=_last, reverse=True)
    found = _state(main, subagents, file, look)
    if life is Life.DEAD:
        exited = Reason.ERROR if main.headless and main.last in _FAILURES else Reason.EXITED
        found = _State(AgentState.GONE, None if file else exited, tool=found.tool)
    elif life is Life.SUSPENDED:
        found = _State(AgentState.WAITING, Reason.SUSPENDED, tool=found.tool)
    everyone = [*(each.notes for each in lineage), *subagents]
    last_event = max(filter(None, (notes.last_event for notes in everyone)), default=None)
    files = [each for each in (file, *(each.last_file for each in lineage)) if each]
    return Agent(
        program="claude",
        session=session.id,
        cwd=cwd,
        state=found.state,
        reason=found.reason,
        alive=life.alive,
        last_event=last_event,
        since=found.since or last_event or (file.status_at if file else None),
        tool=found.tool,
        resets_at=main.resets_at if found.state is AgentState.LIMITED else None,
        wakes_at=found.wakes_at,
        hook_let_go=main.hook_let_go,
        headless=main.headless,
        delegates_in_background=any(notes.delegates_in_background for notes in everyone),
        recorded=last_event is not None,
        pid=files[0].pid if file or (files and life.alive) else None,
        pane=next((each.pane for each in files if each.pane), None) if file or life.alive else None,
        role=part.role,
        role_evidence=part.evidence,
        role_guessed=part.guessed,
        plugin=next((notes.plugin for notes in everyone if notes.plugin), ""),
        clues=tuple(
            clue for notes in (main, *subagents[:1], *everyone[1 : len(lineage)]) for clue in notes.clues
        ),
    )


def _last(notes: ClaudeNotes) -> datetime:
    return notes.last_event or EARLIEST


def _state(main: ClaudeNotes, subagents: list[ClaudeNotes], file: PidFile | None, look: Look) -> _State:
    """The first rule that fits."""
    status = file.status if file else ""
    newest = max((main, *subagents), key=_last)
    # While the main thread is at work itself, a call left open by an older subagent was cut off.
    delegating = main.last is not Last.MID_TURN or main.open_call is not None
    threads = sorted((main, *subagents), key=_last, reverse=True) if delegating else [newest]
    calls = [call for notes in threads if (call := notes.open_call)]
    calls = [call for call in calls if call.tool not in ("Agent", "Task")] or calls
    subagent_works = any(
        notes.last in (Last.MID_TURN, Last.RETRY)
        and (_last(notes) > _last(main) or status in ("busy", "waiting"))
        for notes in subagents[:1]
    )
    if main.last in _FAILURES and not (subagent_works and status != "idle"):
        return _State(*_FAILURES[main.last], main.last_at)
    if status != "idle" and (question := next((c for c in calls if c.tool == "AskUserQuestion"), None)):
        return _State(AgentState.WAITING, Reason.QUESTION, question.time, question.tool)
    if file and status == "waiting":
        return _waiting(file, calls, look)
    retrying = next((notes for notes in (main, newest) if notes.last is Last.RETRY), None)
    if retrying and status not in ("idle", "shell"):
        return _State(AgentState.RETRYING, since=retrying.last_at)
    ended = status in ("idle", "shell") or (
        status != "busy" and main.last in (Last.END_TURN, Last.INTERRUPTED) and newest is main
    )
    if ended:
        return _between_turns(main, _last(newest), status, look)
    return _State(AgentState.WORKING, None, *((calls[0].time, calls[0].tool) if calls else ()))


def _waiting(file: PidFile, calls: list[Call], look: Look) -> _State:
    """Other subagents work on meanwhile, so the call that waits is the last one before the status changed."""
    changed = file.status_at if file.status_at and file.status_at <= look.now + _TOGETHER else None
    calls = sorted(calls, key=lambda call: call.time or LATEST)
    earlier = [call for call in calls if changed and call.time and call.time <= changed + _TOGETHER]
    call = earlier[-1] if earlier else next(iter(calls), None)
    since = max(filter(None, (changed, call.time if call else None)), default=None)
    return _State(AgentState.WAITING, file.waiting_for, since, call.tool if call else None)


def _between_turns(main: ClaudeNotes, last_event: datetime, status: str, look: Look) -> _State:
    if main.last is Last.INTERRUPTED:
        return _State(AgentState.INTERRUPTED, since=main.last_at)
    ended = main.last_at or last_event
    wakes_at = main.wake_ups.next_after(ended)
    if wakes_at and look.age(wakes_at) < _WAKING_GRACE:
        return _State(AgentState.WORKING, Reason.WAKE_UP, ended, wakes_at=wakes_at)
    if status == "shell" and look.age(ended) < _BACKGROUND_GRACE:
        return _State(AgentState.WORKING, Reason.BACKGROUND, ended)
    return _State(AgentState.TURN_ENDED)
