"""Whether CCB's daemon is alive, going by its lease."""

from datetime import datetime, timedelta

from msgspec import Struct

from reviewtop.chain.model import Daemon, DaemonState
from reviewtop.chain.parse.fields import time, word
from reviewtop.chain.parse.log import Record
from reviewtop.model.verdict import Ref

SILENT_AFTER = timedelta(seconds=15)  # CCB's own threshold


class Lease(Struct, frozen=True):
    stopped: bool
    last_heartbeat: datetime | None
    ref: Ref


def parse_lease(record: Record, ref: Ref) -> Lease:
    return Lease(word(record, "mount_state") == "unmounted", time(record, "last_heartbeat_at"), ref)


def daemon_at(lease: Lease | None, now: datetime) -> Daemon:
    if lease is None:
        return Daemon(DaemonState.NOT_RECORDED)
    if lease.stopped:
        state = DaemonState.STOPPED
    elif lease.last_heartbeat is None:
        state = DaemonState.NOT_RECORDED
    else:
        state = DaemonState.SILENT if now - lease.last_heartbeat > SILENT_AFTER else DaemonState.RUNNING
    return Daemon(state, lease.last_heartbeat, lease.ref)
