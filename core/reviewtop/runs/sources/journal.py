"""What the journal holds on every run: applied gates, releases, holds, and writes that were no agent's."""

from contextlib import suppress

from msgspec.structs import replace

from reviewtop.journal import entries, own_writes, versions
from reviewtop.journal.own_writes import OwnWrites
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import FlagHold, RoundAction
from reviewtop.model.sleeps import Sleeps
from reviewtop.model.times import Moment
from reviewtop.model.verdict import Finding
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.files import Location


class JournalSource:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.problem: Finding | None = None
        self.sleeps = Sleeps()
        self._actions: dict[str, tuple[RoundAction, ...]] = {}
        self._holds: dict[str, list[FlagHold]] = {}
        self._writes: OwnWrites = {}
        self._revision: object = None
        self._changed_files: dict[str, tuple[int, int]] | None = None

    def refresh(self) -> bool:
        """Whether anything changed."""
        before, journal, self._changed_files = self._revision, self.journal, None
        try:
            if (revision := (entries.actions_revision(journal), own_writes.revision(journal))) != before:
                self._actions, self._holds = entries.all_actions(journal), own_writes.all_holds(journal)
                self._writes, self._revision = own_writes.all_writes(journal), revision
            self.problem = None
        except JournalError as error:
            self.problem = error.finding
        return self._revision != before

    def mark(self, location: Location) -> object:
        """Differs when what it holds on that run does."""
        if self._changed_files is None:
            self._changed_files = {}
            with suppress(JournalError):
                self._changed_files = versions.changed_files(self.journal)
        run, files = key(location.id), [key(location.path(role)) for role in location.files]
        histories = [(self._writes.get(file), self._changed_files.get(file)) for file in files]
        return self._actions.get(run), self._holds.get(run), histories

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        location = evidence.files.location
        actions = tuple(a for a in self._actions.get(key(location.id), ()) if moment.has_seen(a.time))
        holds = [hold for hold in self._holds.get(key(location.id), ()) if moment.has_seen(hold.time)]
        hold = next((h for h in holds[-1:] if not (h.released and moment.has_seen(h.released))), None)
        ours = {
            role: found for role in location.files if (found := self._writes.get(key(location.path(role))))
        }
        return replace(evidence, actions=actions, hold=hold, ours=ours, sleeps=self.sleeps)


class OwnWriteSource:
    """A file that is as we left it keeps the time at which an agent last wrote it."""

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        written = dict(evidence.written)
        for role, ours in evidence.ours.items():
            if role in written and role in evidence.digests and evidence.digests[role] in ours:
                del written[role]
                if before := ours[evidence.digests[role]]:
                    written[role] = before
        return replace(evidence, written=written)
