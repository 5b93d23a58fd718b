"""The lease that CCB's daemon renews with each heartbeat."""

from datetime import datetime

from msgspec import Struct

from reviewtop.chain.parse.fields import time, word
from reviewtop.io.jsonl import Record
from reviewtop.model.verdict import Ref


class Lease(Struct, frozen=True):
    stopped: bool
    last_heartbeat: datetime | None
    ref: Ref


def parse_lease(record: Record, ref: Ref) -> Lease:
    return Lease(word(record, "mount_state") == "unmounted", time(record, "last_heartbeat_at"), ref)
