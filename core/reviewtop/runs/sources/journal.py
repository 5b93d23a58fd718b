"""What the journal holds on every run: applied gates, releases, holds, and writes that were no agent's."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import SpecFiles, parse_file
from reviewtop.formats.ralph.parse.state import State
from reviewtop.io.files import Digest
from reviewtop.journal import entries, own_writes, versions
from reviewtop.journal.own_writes import OwnWrites
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.journal.versions import Version
from reviewtop.model.decisions import FlagHold, RoundAction
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Evidence

_MOST_STATES = 200


class JournalSource:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.problem: Finding | None = None
        self._actions: dict[str, tuple[RoundAction, ...]] = {}
        self._holds: dict[str, list[FlagHold]] = {}
        self._writes: OwnWrites = {}
        self._revision: object = None

    def refresh(self) -> bool:
        """Whether anything changed."""
        before, journal = self._revision, self.journal
        try:
            if (revision := (entries.actions_revision(journal), own_writes.revision(journal))) != before:
                self._actions, self._holds = entries.all_actions(journal), own_writes.all_holds(journal)
                self._writes, self._revision = own_writes.all_writes(journal), revision
            self.problem = None
        except JournalError as error:
            self.problem = error.finding
        return self._revision != before

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        files = evidence.files
        actions = tuple(a for a in self._actions.get(key(files.folder), ()) if moment.has_seen(a.time))
        written, digests = dict(evidence.written), dict(evidence.digests)
        if files.state and "chat" in files.state.refs and (first := self._same_state_since(files, moment)):
            name = files.state_name
            written[name] = min(written.get(name, first.written), first.written)
            digests[name] = Digest(first.size or 0, first.checksum or 0)
        for name in list(written) if self._writes else ():
            ours = self._writes.get(key(files.folder / name), {})
            if name in digests and digests[name] in ours:
                del written[name]
                if before := ours[digests[name]]:
                    written[name] = before
        return replace(evidence, actions=actions, written=written, hold=self._standing_hold(evidence, moment))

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
        files = evidence.files
        state = files.state
        holds = [hold for hold in self._holds.get(key(files.folder), ()) if moment.has_seen(hold.time)]
        if not (holds and state and state.awaiting_approval and state.executing):
            return None
        hold = holds[-1]
        if hold.released and moment.has_seen(hold.released):
            return None
        flagged: list[Version] = []
        for version, then in self._states(files, moment):
            if then and not then.awaiting_approval:
                if version.written > hold.time:
                    return None
                break
            flagged.append(version)
        ours = self._writes.get(key(files.folder / files.state_name), {})
        unbroken = (
            flagged
            and Digest(flagged[-1].size or 0, flagged[-1].checksum or 0) in ours
            and all(version.witnessed for version in flagged[:-1])
            and flagged[0].modified == evidence.modified.get(files.state_name)
        )
        return replace(hold, in_doubt=not unbroken)

    def _states(self, files: SpecFiles, moment: Moment) -> Iterator[tuple[Version, State | None]]:
        """As watchers saw them, newest first."""
        path = files.folder / files.state_name
        with suppress(JournalError):
            for version in reversed(versions.recent(self.journal, path, moment, _MOST_STATES)):
                data = versions.contents(self.journal, path, version.id)
                yield version, parse_file(path, data).value if data else None
