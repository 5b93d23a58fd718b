"""What was decided about a run or done to it, as the journal keeps it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from reviewtop.model.verdict import Step

DecisionKind = Literal["verdict", "gate", "bootstrap", "hold", "release", "say", "reopen", "cycle", "beat"]


class Decision(Struct, frozen=True):
    kind: DecisionKind
    time: datetime | None
    outcome: str
    summary: str
    task: str = ""
    steps: tuple[Step, ...] = ()
    detail: str = ""
    only_asked: bool = False  # a gate that was not applied
    repeated: bool = False  # a gate so close to another cycle that it added none

    @property
    def is_deferral(self) -> bool:
        return self.outcome == "deferred" and not self.only_asked


class RoundAction(Struct, frozen=True):
    """An applied gate, or a person's release or reopening, from the journal. It follows the task's first
    `after` review entries, the last of which was dated `anchor`: agents' clocks cannot place it."""

    kind: Literal["gate", "release", "reopen"]
    task: str
    time: datetime
    after: int = 0
    anchor: str = ""
    deferred: bool = False
    reason: str = ""
    accepts: bool = False  # a release of a run that had finished


class Acceptance(Struct, frozen=True):
    """A person's "I accept this finished run as it is", over the objections that `tokens` stand for."""

    time: datetime
    tokens: tuple[str, ...]


class FlagHold(Struct, frozen=True):
    """A hold that reviewtop made by setting awaitingApproval, which the file itself cannot tell from a
    request for approval."""

    task: str
    reason: str
    time: datetime
    released: datetime | None = None
    in_doubt: bool = False  # the state was rewritten unwatched, so the flag may now be the agent's own
    lost: datetime | None = None  # when the flag went, with no release; if in doubt, that may be our doing
    resumed: bool = False  # the executor had stopped by then, so it was a person who set it going
