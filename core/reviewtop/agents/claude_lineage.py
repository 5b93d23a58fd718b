"""Follows one conversation through the transcripts that it leaves behind."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta

from reviewtop.agents.claude_notes import Last
from reviewtop.agents.claude_session import ClaudeSession
from reviewtop.model.times import EARLIEST, LATEST

# /clear closes one transcript and begins the next, with the start-up hooks in between.
_HANDOVER = timedelta(seconds=15)

Lineage = list[ClaudeSession]  # newest first


def lineages(sessions: Collection[ClaudeSession]) -> Iterator[Lineage]:
    ordered = sorted(sessions, key=lambda session: session.notes.last_event or EARLIEST)
    before: dict[ClaudeSession, ClaudeSession] = {}
    first: dict[str, ClaudeSession] = {}
    latest: dict[str, ClaudeSession] = {}
    for session in ordered:  # a move to another folder can leave a stub, or the earlier part
        if earlier := latest.get(session.id):
            before[session] = earlier
        first.setdefault(session.id, session)
        latest[session.id] = session
    for session in latest.values():
        if successor := first.get(session.notes.continued_in):
            before.setdefault(successor, session)
    followed = set(before.values())
    for session in sorted(latest.values(), key=lambda session: _cleared_at(session) or EARLIEST):
        if first[session.id] not in before and (cleared := _cleared_at(session)):
            free = [each for each in latest.values() if each is not session and each not in followed]
            if earlier := _cleared_from(session, cleared, free):
                before[first[session.id]] = earlier
                followed.add(earlier)
    for session in ordered:
        if session not in followed:
            lineage = [session]
            while lineage[-1] in before:
                lineage.append(before.pop(lineage[-1]))
            yield lineage


def _cleared_at(session: ClaudeSession) -> datetime | None:
    """Its pid file can tell of a /clear before its transcript does."""
    notes, file = session.notes, session.file
    return notes.cleared_at or (file.session_at if file and notes.last is Last.NOTHING else None)


def _cleared_from(
    session: ClaudeSession, cleared: datetime, free: list[ClaudeSession]
) -> ClaudeSession | None:
    """Nothing names the transcript that was cleared, so it is the one that the process left just then."""
    file = session.last_file
    handovers = (cleared, file.session_at if file else None)
    for other in (other for other in free if not other.file):
        closed = other.notes.closed_at
        if (file and other.last_file and other.last_file.process == file.process) or (
            closed and any(time and abs(time - closed) < _HANDOVER for time in handovers)
        ):
            return other
    if not session.notes.cleared_at:
        return None
    began = file.started_at if file and file.started_at and file.started_at < cleared else EARLIEST
    could_be = [
        other
        for other in free
        if began <= (other.notes.last_event or EARLIEST) <= cleared
        and other.notes.last is not Last.NOTHING
        and not (other.notes.last_event or EARLIEST) <= (other.notes.closed_at or LATEST) < cleared
        and (other.home, other.notes.version) == (session.home, session.notes.version)
        and not other.notes.headless
        and (not other.file or (not file and is_stale(other) and not other.notes.open_call))
    ]
    return max(could_be, key=lambda other: other.notes.last_event or EARLIEST, default=None)


def was_handed_over(lineage: Lineage) -> bool:
    """Whether its newest session is an earlier one, sent to the background."""
    return any(session.notes.continued_in == lineage[0].id for session in lineage[1:])


def is_stale(session: ClaudeSession) -> bool:
    """Whether its pid file is of the older kind, which goes on naming it after /clear."""
    return session.file is not None and not session.file.domain
