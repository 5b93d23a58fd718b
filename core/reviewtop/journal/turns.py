"""Which watcher records each run. Two that catch one write half done would each journal their own view."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from reviewtop.io.files import stamp, try_lock
from reviewtop.journal.store import Journal, key

SILENT_SECONDS = 30.0  # a suspended watcher keeps its lock, and records nothing
_TOUCH_SECONDS = 10.0
_LOCKS = "watcher-*.lock"


class Turns:
    """A watcher is there while it holds the lock on a file of its own, and keeps touching that file."""

    def __init__(self, state_folder: Path) -> None:
        self._folder, self._name = state_folder, f"watcher-{os.urandom(8).hex()}.lock"
        self._descriptor: int | None = None
        self._touched_at = 0.0

    def take(self, journal: Journal, run: str) -> bool:
        """Whether it is this watcher's turn, as it becomes once the run's last one has gone."""
        owner = _owner(journal, run)
        if owner != self._name and self._is_there(owner):
            return False
        if owner != self._name or self._descriptor is None:
            with journal.transaction() as connection:
                if _owner(journal, run) != owner:
                    return False
                self._arrive(connection)
                connection.execute("INSERT OR REPLACE INTO recorders VALUES (?, ?)", (key(run), self._name))
        return True

    def taken_by_others(self, journal: Journal) -> set[str]:
        names = (row["watcher"] for row in journal.query("SELECT DISTINCT watcher FROM recorders"))
        there = [name for name in names if name != self._name and self._is_there(name)]
        sql = "SELECT run FROM recorders WHERE watcher = ?"
        return {row["run"] for name in there for row in journal.query(sql, name)}

    def show_life(self) -> None:
        if self._descriptor is not None and abs(time.time() - self._touched_at) > _TOUCH_SECONDS:
            self._touched_at = time.time()
            with suppress(OSError):
                os.utime(self._folder / self._name)

    def give_up(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            with suppress(OSError):
                (self._folder / self._name).unlink()
            os.close(descriptor)

    def _arrive(self, connection: Connection) -> None:
        """Within a transaction, so that no two watchers do it at once."""
        if self._descriptor is not None and stamp(self._folder / self._name):
            return
        self.give_up()
        for path in self._folder.glob(_LOCKS):
            if not self._is_locked(path.name):
                path.unlink(missing_ok=True)  # a killed watcher's
        there = json.dumps([path.name for path in self._folder.glob(_LOCKS)])
        connection.execute(
            "DELETE FROM recorders WHERE watcher NOT IN (SELECT value FROM json_each(?))", (there,)
        )
        self._descriptor = os.open(self._folder / self._name, os.O_WRONLY | os.O_CREAT, 0o600)
        try_lock(self._descriptor)

    def _is_there(self, name: str) -> bool:
        found = stamp(self._folder / name) if name else None
        return bool(
            found and time.time() - found.modified_ns / 1e9 < SILENT_SECONDS and self._is_locked(name)
        )

    def _is_locked(self, name: str) -> bool:
        try:
            with open(self._folder / name, "rb") as file:
                return not try_lock(file.fileno(), shared=True)
        except OSError:
            return False


def _owner(journal: Journal, run: str) -> str:
    rows = journal.query("SELECT watcher FROM recorders WHERE run = ?", key(run))
    return rows[0]["watcher"] if rows else ""
