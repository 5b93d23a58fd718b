"""Opens the journal, brings its schema up to date, and survives its faults."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from reviewtop.io.files import stamp
from reviewtop.model.errors import WriteError
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity

# Step N takes a journal from schema version N to N + 1. A released step never changes.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, at REAL NOT NULL,
           kind TEXT NOT NULL, signature TEXT NOT NULL, writer TEXT NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX entries_by_run ON entries (run, id)",
        """CREATE TABLE acts (id INTEGER PRIMARY KEY AUTOINCREMENT, entry INTEGER NOT NULL, run TEXT NOT NULL,
           at REAL NOT NULL, deferred INTEGER NOT NULL, body TEXT NOT NULL)""",
        """CREATE TABLE versions (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT NOT NULL, at REAL NOT NULL,
           witnessed INTEGER NOT NULL, modified REAL, changed_ns INTEGER, size INTEGER, checksum INTEGER,
           appended INTEGER NOT NULL, data BLOB)""",
        "CREATE INDEX versions_by_file ON versions (file, id)",
        "CREATE TABLE marks (run TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (run, name))",
    ),
    (
        # Version 1 told these two things about a gate only in its sentences.
        """UPDATE entries SET body = json_set(body, '$.only_asked', json('true'))
           WHERE kind = 'gate' AND json_valid(body)
           AND json_extract(body, '$.summary') NOT LIKE 'Gate applied%'""",
        """UPDATE entries SET body = json_set(body, '$.repeated', json('true'))
           WHERE kind = 'gate' AND json_valid(body)
           AND instr(body, '{"question":"A new cycle?","answer":false')""",
    ),
    (
        """CREATE TABLE own_writes (file TEXT NOT NULL, at REAL NOT NULL, size INTEGER NOT NULL,
           checksum INTEGER NOT NULL, written_before REAL)""",
        """CREATE TABLE holds (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, task TEXT NOT NULL,
           reason TEXT NOT NULL, at REAL NOT NULL, released REAL)""",
        """CREATE TABLE agent_states (id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL,
           at REAL NOT NULL, body TEXT NOT NULL)""",
        "CREATE INDEX agent_states_by_run ON agent_states (run, id)",
    ),
    ("CREATE TABLE recorders (run TEXT PRIMARY KEY, watcher TEXT NOT NULL)",),
    (
        """CREATE TABLE summaries (run TEXT, variant TEXT, at REAL NOT NULL, body TEXT NOT NULL,
           PRIMARY KEY (run, variant))""",
    ),
)
_WAIT_SECONDS = 5.0


class JournalError(WriteError):
    """The journal cannot be used just now."""

    @property
    def finding(self) -> Finding:
        fix = (
            "Free the lock or the disk, or set REVIEWTOP_STATE_DIR. Applied gates are not counted meanwhile."
        )
        return Finding("journal_unavailable", Severity.WARNING, str(self), fix)


def state_folder() -> Path:
    if override := os.environ.get("REVIEWTOP_STATE_DIR"):
        return Path(override).absolute()
    return platformdirs.user_state_path("reviewtop")


def key(name: str | Path) -> str:
    """A run's id or a file's path as SQLite can store it, even if it is not UTF-8."""
    return str(name).encode(errors="backslashreplace").decode()


class Journal:
    """Any thread may use it. Reading never creates the file."""

    def __init__(self, folder: Path | None = None, wait_seconds: float = _WAIT_SECONDS) -> None:
        self.path = (folder or state_folder()) / "journal.sqlite3"
        self.set_aside: Finding | None = None
        self._wait_seconds = wait_seconds
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._faults():
            return self._connect().execute(sql, values).fetchall() if stamp(self.path) else []

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                connection = self._begin()
            except JournalError:
                if stamp(self.path) or not self.set_aside:
                    raise
                connection = self._begin()
            with self._faults(), connection:
                yield connection

    def close(self) -> None:
        with self._lock, suppress(sqlite3.Error):
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    def _begin(self) -> sqlite3.Connection:
        with self._faults():
            connection = self._connect()
            connection.execute("BEGIN IMMEDIATE")
            return connection

    def _connect(self) -> sqlite3.Connection:
        found = stamp(self.path)
        if self._connection and found and found.inode == self._inode:
            return self._connection
        self.close()
        if not found:
            # Private, because it holds copies of the agents' files.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        self._inode = self.path.stat().st_ino
        connection = sqlite3.connect(
            self.path, self._wait_seconds, isolation_level=None, check_same_thread=False
        )
        self._connection = connection
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA cache_size = -256")  # KiB: little is read twice
        if _version(connection) != len(MIGRATIONS):
            self._migrate(connection)
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if _version(connection) > len(MIGRATIONS):
            self.close()
            raise JournalError(
                f"The journal {one_line(str(self.path), 400)} was written by a newer reviewtop."
            )
        # This does not wait its turn, but whoever it clashes with is asking for the same.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for step in MIGRATIONS[_version(connection) :]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                with suppress(OSError):
                    self._set_aside()
            reason = getattr(error, "strerror", None) or error
            raise JournalError(
                f"The journal {one_line(str(self.path), 400)} cannot be used: {reason}."
            ) from error

    def _set_aside(self) -> None:
        if self.path.stat().st_ino != self._inode:
            return  # another reviewtop got there first
        kept = f"{self.path}.corrupt-{time.time_ns()}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                os.rename(f"{self.path}{suffix}", kept + suffix)
        message = f"The journal was corrupt, and is kept as {one_line(kept, 400)}. A new one replaces it."
        fix = "Applied gates before now no longer count. The sqlite3 shell's .recover may rescue the old one."
        self.set_aside = Finding("journal_set_aside", Severity.WARNING, message, fix, Ref(kept))


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
