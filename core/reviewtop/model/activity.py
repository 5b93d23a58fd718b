"""Signs of life, whichever source saw them."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from reviewtop.model.verdict import Ref


class Role(StrEnum):
    EXECUTOR = "executor"
    REVIEWER = "reviewer"


class ActivityKind(StrEnum):
    HEARTBEAT = "heartbeat"
    COMMIT = "commit"
    WRITE = "write"
    RECORD = "record"  # in an agent's own transcript


class Activity(Struct, frozen=True):
    role: Role
    kind: ActivityKind
    time: datetime
    what: str  # for people: "commit 7be01c4", "chat.md changed"
    ref: Ref | None = None
