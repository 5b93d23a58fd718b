"""What a running Claude Code is doing, from its pid file and the ends of its transcripts."""

from datetime import datetime, timedelta
from typing import NamedTuple

from reviewtop.agents.claude_notes import ClaudeNotes, Last
from reviewtop.agents.claude_pids import PidFile
from reviewtop.agents.look import Look
from reviewtop.agents.notes import Call
from reviewtop.agents.wake_ups import WakeUps
from reviewtop.model.agents import STOPPED_GRACE, AgentState, Reason
from reviewtop.model.times import EARLIEST, LATEST

_BACKGROUND_GRACE = timedelta(minutes=10)
_WAKING_GRACE = timedelta(minutes=2)
# A call and the status that it brings are written moments apart, in either order.
_TOGETHER = timedelta(seconds=2)
_STARTING_UP = timedelta(seconds=15)
_IN_TURN = (Last.MID_TURN, Last.RETRY)
FAILURES = {
    Last.LIMIT: (AgentState.LIMITED, None),
    Last.LOGIN: (AgentState.WAITING, Reason.LOGIN),
    Last.ERROR: (AgentState.TURN_ENDED, Reason.ERROR),
}


class State(NamedTuple):
    state: AgentState
    reason: Reason | None = None
    since: datetime | None = None
    tool: str | None = None
    wakes_at: datetime | None = None


def last_record(notes: ClaudeNotes) -> datetime:
    return notes.last_event or EARLIEST


def went_to_work(file: PidFile | None, look: Look) -> datetime | None:
    """A permission that is given at last, or /compact, ends a long silence and may leave no record yet."""
    return _changed(file, look) if file and file.status == "busy" else None


def state_of(
    main: ClaudeNotes, subagents: list[ClaudeNotes], wake_ups: WakeUps, file: PidFile | None, look: Look
) -> State:
    """The first rule that fits. The `subagents` are newest first."""
    threads = sorted((main, *subagents), key=last_record, reverse=True)
    status, newest = _status(main, threads, file, look), threads[0]
    # While the main thread is at work itself, a call left open by an older subagent was cut off.
    delegating = main.last is not Last.MID_TURN or main.open_call is not None
    calls = [call for notes in (threads if delegating else [newest]) if (call := notes.open_call)]
    calls = [call for call in calls if call.tool not in ("Agent", "Task")] or calls
    if main.last in FAILURES and not _a_subagent_works(main, subagents, status, file):
        return State(*FAILURES[main.last], main.last_at)
    if status != "idle" and (question := next((c for c in calls if c.tool == "AskUserQuestion"), None)):
        return State(AgentState.WAITING, Reason.QUESTION, question.time, question.tool)
    if file and status == "waiting":
        return _waiting(file, calls, look)
    retrying = next((notes for notes in (main, newest) if notes.last is Last.RETRY), None)
    if retrying and status not in ("idle", "shell"):
        return State(AgentState.RETRYING, since=retrying.last_at)
    if status in ("idle", "shell") or (
        status != "busy" and main.last in (Last.END_TURN, Last.INTERRUPTED) and newest is main
    ):
        ended = _ended(main, threads, file, look)
        wakes_at = wake_ups.next_after(ended, _has_only_resumed(file, ended)) if ended else None
        return _between_turns(main, ended, wakes_at, status, look)
    return State(AgentState.WORKING, None, *((calls[0].time, calls[0].tool) if calls else ()))


def _changed(file: PidFile | None, look: Look) -> datetime | None:
    return file.status_at if file and file.status_at and file.status_at <= look.now + _TOGETHER else None


def _status(main: ClaudeNotes, threads: list[ClaudeNotes], file: PidFile | None, look: Look) -> str:
    """The pid file's, unless the transcripts know better."""
    if not file:
        return ""
    in_turn = any(notes.last in _IN_TURN for notes in threads)
    has_commands = any(notes.runs_in_background for notes in threads)
    if file.status == "busy" and main.headless and main.last is Last.END_TURN and not in_turn:
        return "shell" if has_commands else "busy"  # it says busy for as long as it stays for them
    if file.status == "waiting" and file.waiting_for is Reason.DIALOG and (opened := _changed(file, look)):
        ended = _ended(main, threads, file, look) or opened
        # Whoever opens a dialog in a session that stopped long ago has not set it going again.
        if not in_turn and opened - ended >= STOPPED_GRACE + _BACKGROUND_GRACE * has_commands:
            return "idle"
    return file.status


def _a_subagent_works(
    main: ClaudeNotes, subagents: list[ClaudeNotes], status: str, file: PidFile | None
) -> bool:
    """Its end starts another turn, even after one that failed."""
    unfinished = [notes for notes in subagents if notes.last in _IN_TURN]
    if not unfinished or status in ("idle", "shell"):
        return False
    asks = file is not None and status == "waiting" and file.waiting_for is not Reason.DIALOG
    return status == "busy" or asks or last_record(unfinished[0]) > last_record(main)


def _waiting(file: PidFile, calls: list[Call], look: Look) -> State:
    """Other subagents work on meanwhile, so the call that waits is the last one before the status changed."""
    changed = _changed(file, look)
    calls = sorted(calls, key=lambda call: call.time or LATEST)
    earlier = [call for call in calls if changed and call.time and call.time <= changed + _TOGETHER]
    call = earlier[-1] if earlier else next(iter(calls), None)
    since = max(filter(None, (changed, call.time if call else None)), default=None)
    return State(AgentState.WAITING, file.waiting_for, since, call.tool if call else None)


def _ended(
    main: ClaudeNotes, threads: list[ClaudeNotes], file: PidFile | None, look: Look
) -> datetime | None:
    """When its work stopped. A notice or a built-in command that is recorded later does not put that off."""
    times = [main.rested_at, main.cleared_at, *(notes.last_at for notes in threads)]
    if main.last in _IN_TURN and not _has_only_resumed(file, main.last_at or EARLIEST):
        times.append(_changed(file, look))  # Esc before a reply leaves no record
    return max(filter(None, times), default=None)


def _has_only_resumed(file: PidFile | None, ended: datetime) -> bool:
    """Whether it is a new process, which has done nothing since it opened the session."""
    if not file or not file.started_at or not file.status_at or file.in_background:
        return False
    return ended < file.started_at <= file.status_at < file.started_at + _STARTING_UP


def _between_turns(
    main: ClaudeNotes, ended: datetime | None, wakes_at: datetime | None, status: str, look: Look
) -> State:
    if main.last is Last.INTERRUPTED:
        return State(AgentState.INTERRUPTED, since=main.last_at)
    if wakes_at and look.age(wakes_at) < _WAKING_GRACE:
        return State(AgentState.WORKING, Reason.WAKE_UP, ended, wakes_at=wakes_at)
    if ended and status == "shell" and look.age(ended) < _BACKGROUND_GRACE:
        return State(AgentState.WORKING, Reason.BACKGROUND, ended)
    return State(AgentState.TURN_ENDED, since=ended)
