"""Whether CCB's daemon is alive, going by its lease."""

from datetime import datetime, timedelta

from reviewtop.chain.model import Daemon, DaemonState
from reviewtop.chain.parse.lease import Lease

SILENT_AFTER = timedelta(seconds=15)  # CCB's own threshold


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
