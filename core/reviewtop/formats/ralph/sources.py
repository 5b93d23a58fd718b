"""What the state file's past versions tell: whose write it was, and whose approval flag."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from reviewtop.formats.ralph.facts import facts_of
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.state import State
from reviewtop.io.files import Digest
from reviewtop.journal import agent_states, versions
from reviewtop.journal.store import JournalError
from reviewtop.journal.versions import Version
from reviewtop.model.agents import AgentState, Role
from reviewtop.model.decisions import FlagHold
from reviewtop.model.times import Moment
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.sources.versions import FileHistory

_MOST_STATES = 200
_STOPPED = (AgentState.TURN_ENDED, AgentState.INTERRUPTED, AgentState.GONE)


class StateSource:
    def __init__(self, history: FileHistory) -> None:
        self._history = history

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        files = facts_of(evidence).files
        if not files.state:
            # The notes of parallel tasks outlive their loop.
            own = {name: time for name, time in evidence.modified.items() if name in files.location.files}
            written = {name: evidence.written[name] for name in own}
            return replace(evidence, hold=self._lost_hold(evidence, moment), modified=own, written=written)
        written, digests = dict(evidence.written), dict(evidence.digests)
        if "chat" in files.state.refs and (first := self._same_state_since(files, moment)):
            name = files.state_name
            written[name] = min(written.get(name, first.written), first.written)
            digests[name] = Digest(first.size or 0, first.checksum or 0)
        find_hold = self._standing_hold if files.state.awaiting_approval else self._lost_hold
        return replace(evidence, written=written, digests=digests, hold=find_hold(evidence, moment))

    def _same_state_since(self, files: SpecFiles, moment: Moment) -> Version | None:
        """The first of the latest versions that differ only in the reviewer's place in the chat."""
        first, moved = None, False
        for version, state in self._states(files, moment):
            if not state or not files.state or state.essence != files.state.essence:
                break
            first, moved = version, moved or state.reviewer_place != files.state.reviewer_place
        return first if moved else None

    def _standing_hold(self, evidence: Evidence, moment: Moment) -> FlagHold | None:
        """Ours only while the flag has stood unbroken, in the phase that we held."""
        files, hold = facts_of(evidence).files, evidence.hold
        if not (hold and files.state and files.state.executing):
            return None
        flagged: list[Version] = []
        for version, then in self._states(files, moment):
            if then and not then.awaiting_approval:
                if version.written > hold.time:
                    return None
                break
            flagged.append(version)
        ours = evidence.ours.get(files.state_name, {})
        unbroken = (
            flagged
            and Digest(flagged[-1].size or 0, flagged[-1].checksum or 0) in ours
            and all(version.witnessed for version in flagged[:-1])
            and flagged[0].modified == evidence.modified.get(files.state_name)
        )
        return replace(hold, in_doubt=not unbroken)

    def _lost_hold(self, evidence: Evidence, moment: Moment) -> FlagHold | None:
        """For a run whose state has no flag, or that has no state."""
        files, hold = facts_of(evidence).files, evidence.hold
        name = files.state_name
        if not hold or name in files.unreadable | files.not_recorded:
            return None
        modified = evidence.modified.get(name)
        is_newer = modified is not None and modified > hold.time
        if moment.past and modified and not is_newer:
            return None  # the version that we held is not on record
        lost = modified or hold.time
        for version, then in self._states(files, moment):
            if version.written <= hold.time or (then and then.awaiting_approval):
                break
            lost = version.written
        may_be_ours = not is_newer or evidence.digests.get(name) in evidence.ours.get(name, {})
        lost = max(lost, hold.time)
        return replace(
            hold, lost=lost, in_doubt=may_be_ours, resumed=self._had_stopped(files, hold.time, lost)
        )

    def _had_stopped(self, files: SpecFiles, since: datetime, until: datetime) -> bool:
        """Whether a watcher saw the executor at a stop between these times."""
        journal, run = self._history.journal, files.location.id
        later = (agent for time, agent in agent_states.changes(journal, run, until) if time > since)
        seen = (*agent_states.as_of(journal, run, since), *later)
        return any(agent.role is Role.EXECUTOR and agent.state in _STOPPED for agent in seen)

    def _states(self, files: SpecFiles, moment: Moment) -> Iterator[tuple[Version, State | None]]:
        """As watchers saw them, newest first."""
        journal, path = self._history.journal, files.location.path(files.state_name)
        with suppress(JournalError):
            for version in reversed(versions.recent(journal, path, moment, _MOST_STATES)):
                data = versions.contents(journal, path, version.id)
                yield version, self._history.parse(files.state_name, data).value if data else None
