"""Each version of a run file that a watcher read, so that replay can show exactly what it showed."""

import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from sqlite3 import Connection, Row

from msgspec import Struct

from reviewtop.io.files import Digest, Stamp, digest
from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.times import LATEST, Moment, from_epoch

KEEP_FOR = timedelta(days=30)
KEEP_PER_FILE = 2000
KEEP_BYTES = 256 * 1024 * 1024
# A file that is older than this when first read changed while we were not looking: asleep, say.
_WITNESS_SECONDS = 60
_SINCE_LAST_WHOLE = """SELECT data FROM versions WHERE file = ? AND id <= ? AND id >=
    (SELECT max(id) FROM versions WHERE file = ? AND id <= ? AND NOT appended) ORDER BY id"""


class Version(Struct, frozen=True, gc=False):
    id: int
    time: datetime
    witnessed: bool  # the version before it stood until `time`
    modified: datetime | None  # None if the file was absent
    size: int | None
    checksum: int | None

    @property
    def written(self) -> datetime:
        return self.modified or self.time


def record(
    journal: Journal, file: str | Path, stamp: Stamp | None, data: bytes | None, now: datetime, watching: bool
) -> None:
    """`watching` says that this watcher had already read the version before."""
    size, checksum = (None, None) if data is None else digest(data)
    modified = stamp.modified_ns / 1e9 if stamp else None
    with journal.transaction() as connection:
        last = connection.execute(
            """SELECT at, changed_ns, size, checksum, modified FROM versions
               WHERE file = ? ORDER BY id DESC LIMIT 1""",
            (key(file),),
        ).fetchone()
        if last and _adds_nothing(last, stamp, size, checksum, modified):
            return
        at = now.timestamp()
        witnessed = bool(last and watching and at - (modified or at) < _WITNESS_SECONDS)
        if not witnessed:
            at = min(at, modified or at)
        growth = (
            Digest(last["size"], last["checksum"]).growth(data) if last and last["size"] and data else None
        )
        stored = data if growth is None else growth
        connection.execute(
            "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                key(file),
                max(at, last["at"]) if last else at,
                witnessed,
                modified,
                stamp.changed_ns if stamp else None,
                size,
                checksum,
                growth is not None,
                None if stored is None else zlib.compress(stored, 1),
            ),
        )


def _adds_nothing(
    last: Row, stamp: Stamp | None, size: int | None, checksum: int | None, modified: float | None
) -> bool:
    # A slower watcher may bring a version that another has just moved past.
    overtaken = (
        stamp and last["changed_ns"] and 0 < last["changed_ns"] - stamp.changed_ns < _WITNESS_SECONDS * 1e9
    )
    return bool(overtaken) or (last["size"], last["checksum"], last["modified"]) == (size, checksum, modified)


def of_file(journal: Journal, file: str | Path, after: int = 0) -> list[Version]:
    rows = journal.query(
        """SELECT id, at, witnessed, modified, size, checksum FROM versions
           WHERE file = ? AND id > ? ORDER BY id""",
        key(file),
        after,
    )
    return [_version(row) for row in rows]


def files_in(journal: Journal, folder: str | Path) -> list[str]:
    sql = "SELECT DISTINCT file FROM versions WHERE file > ? AND file < ?"
    return [file for (file,) in journal.query(sql, f"{key(folder)}/", f"{key(folder)}0")]  # 0 follows /


def changed_files(journal: Journal) -> dict[str, tuple[int, int]]:
    """How many versions there are, and the first one's id, by the `key` of each file that has several."""
    rows = journal.query("SELECT file, count(*), min(id) FROM versions GROUP BY file HAVING count(*) > 1")
    return {file: (count, first) for file, count, first in rows}


def is_latest(journal: Journal, file: str | Path, stamp: Stamp | None) -> bool:
    sql = "SELECT changed_ns, size FROM versions WHERE file = ? ORDER BY id DESC LIMIT 1"
    found = (stamp.changed_ns, stamp.size) if stamp else (None, None)
    return any(tuple(row) == found for row in journal.query(sql, key(file)))


def recent(journal: Journal, file: str | Path, moment: Moment, most: int) -> list[Version]:
    """Oldest first. A journal that cannot be read has none."""
    sql = """SELECT id, at, witnessed, modified, size, checksum FROM versions
             WHERE file = ? AND at <= ? ORDER BY id DESC LIMIT ?"""
    try:
        rows = journal.query(sql, key(file), (moment.time if moment.past else LATEST).timestamp(), most)
    except JournalError:
        return []
    return [_version(row) for row in reversed(rows)]


def _version(row: Row) -> Version:
    id, at, witnessed, modified, size, checksum = row
    written = None if modified is None else from_epoch(modified)
    return Version(id, from_epoch(at), bool(witnessed), written, size, checksum)


def contents(journal: Journal, file: str | Path, version: int) -> bytes | None:
    return _joined(journal.query(_SINCE_LAST_WHOLE, *(key(file), version) * 2))


def pieces(journal: Journal, file: str | Path, after: int) -> Iterator[tuple[int, bool, bytes]]:
    """Each later version as it is stored: its id, whether it only appends, and the bytes."""
    sql = "SELECT id, appended, data FROM versions WHERE file = ? AND id > ? ORDER BY id LIMIT 50"
    while rows := journal.query(sql, key(file), after):
        for version, appended, data in rows:
            yield version, bool(appended), _unpacked(data) if data else b""
        after = rows[-1]["id"]


def prune(journal: Journal, now: datetime) -> None:
    cutoff = (now - KEEP_FOR).timestamp()
    with journal.transaction() as connection:
        over_budget = connection.execute(
            """SELECT max(id) FROM
               (SELECT id, sum(length(data)) OVER (ORDER BY id DESC) AS total FROM versions)
               WHERE total > ?""",
            (KEEP_BYTES,),
        ).fetchone()[0]
        files = connection.execute(
            "SELECT file FROM versions GROUP BY file HAVING count(*) > ? OR min(at) < ? OR min(id) <= ?",
            (KEEP_PER_FILE, cutoff, over_budget or 0),
        ).fetchall()
        for (file,) in files:
            kept = connection.execute(
                """SELECT min(id) FROM (SELECT id FROM versions WHERE file = ? AND at >= ? AND id > ?
                   ORDER BY id DESC LIMIT ?)""",
                (file, cutoff, over_budget or 0, KEEP_PER_FILE),
            ).fetchone()[0]
            _drop_before(connection, file, kept)


def _drop_before(connection: Connection, file: str, first_kept: int | None) -> None:
    try:
        whole = _joined(connection.execute(_SINCE_LAST_WHOLE, (file, first_kept) * 2).fetchall())
    except JournalError:
        whole = first_kept = None  # nothing built on a damaged version can be read
    if first_kept is not None:
        connection.execute(
            "UPDATE versions SET appended = 0, witnessed = 0, data = ? WHERE id = ?",
            (None if whole is None else zlib.compress(whole, 1), first_kept),
        )
    connection.execute("DELETE FROM versions WHERE file = ? AND id < coalesce(?, id + 1)", (file, first_kept))


def _unpacked(data: bytes) -> bytes:
    try:
        return zlib.decompress(data)
    except (zlib.error, TypeError) as error:
        raise JournalError("The journal holds a damaged file version.") from error


def _joined(rows: list[Row]) -> bytes | None:
    if not rows or rows[0]["data"] is None:
        return None
    return b"".join(_unpacked(row["data"]) for row in rows)
