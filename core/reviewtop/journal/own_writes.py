"""What reviewtop itself did to a run's files, so that none of it is taken for the agents' doing."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path

from reviewtop.io.files import Digest
from reviewtop.journal.store import Journal, key
from reviewtop.model.decisions import FlagHold
from reviewtop.model.times import from_epoch

# By the `key` of each file and the digest that we left it with: when an agent had last written it.
OwnWrites = dict[str, dict[Digest, datetime | None]]


def add_write(journal: Journal, file: Path, now: datetime, left: Digest, before: datetime | None) -> None:
    row = key(file), now.timestamp(), *left, before.timestamp() if before else None
    with journal.transaction() as connection:
        connection.execute("INSERT INTO own_writes VALUES (?, ?, ?, ?, ?)", row)


def add_hold(journal: Journal, run: str, hold: FlagHold) -> int:
    row = key(run), hold.task, hold.reason, hold.time.timestamp()
    with journal.transaction() as connection:
        return connection.execute("INSERT INTO holds VALUES (NULL, ?, ?, ?, ?, NULL)", row).lastrowid or 0


def withdraw_hold(journal: Journal, hold_id: int) -> None:
    with journal.transaction() as connection:
        connection.execute("DELETE FROM holds WHERE id = ?", (hold_id,))


def release_holds(journal: Journal, run: str, now: datetime) -> None:
    with journal.transaction() as connection:
        sql = "UPDATE holds SET released = ? WHERE run = ? AND released IS NULL"
        connection.execute(sql, (now.timestamp(), key(run)))


def revision(journal: Journal) -> tuple[object, ...]:
    sql = """SELECT count(*), max(at) FROM own_writes
             UNION ALL SELECT count(*) + count(released), max(id) FROM holds"""
    return tuple(tuple(row) for row in journal.query(sql))


def all_writes(journal: Journal) -> OwnWrites:
    writes: OwnWrites = defaultdict(dict)
    for file, _, size, checksum, before in journal.query("SELECT * FROM own_writes ORDER BY rowid"):
        writes[file][Digest(size, checksum)] = None if before is None else from_epoch(before)
    return dict(writes)


def all_holds(journal: Journal) -> dict[str, list[FlagHold]]:
    """By the `key` of each run's id, oldest first."""
    holds: dict[str, list[FlagHold]] = defaultdict(list)
    for _, run, task, reason, at, released in journal.query("SELECT * FROM holds ORDER BY id"):
        holds[run].append(FlagHold(task, reason, from_epoch(at), released and from_epoch(released)))
    return dict(holds)
