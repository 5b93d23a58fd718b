"""The applied gates and releases that the journal holds, for every run."""

from datetime import datetime

from msgspec.structs import replace

from reviewtop.journal import entries
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import RoundAction
from reviewtop.model.verdict import Finding
from reviewtop.spec.evidence import Evidence


class JournalSource:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.problem: Finding | None = None
        self._actions: dict[str, tuple[RoundAction, ...]] = {}
        self._revision: object = None

    def refresh(self) -> bool:
        """Whether anything changed."""
        before = self._actions
        try:
            if (revision := entries.actions_revision(self.journal)) != self._revision:
                self._actions, self._revision = entries.all_actions(self.journal), revision
            self.problem = None
        except JournalError as error:
            self.problem = error.finding
        return self._actions is not before

    def add_to(self, evidence: Evidence, at: datetime | None) -> Evidence:
        actions = self._actions.get(key(evidence.files.folder), ())
        return replace(evidence, actions=tuple(action for action in actions if not at or action.time <= at))
