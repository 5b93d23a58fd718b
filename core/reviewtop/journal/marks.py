"""Small things remembered between sessions: the theme, acknowledgements, when a run was last looked at."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Literal

from reviewtop.journal.store import Journal, JournalError, key

MarkName = Literal["theme", "acknowledged", "accepted", "looked", "lost", "kept", "slept", "alerted"]
EVERY_RUN = ""


class Marks:
    """A watcher sets `later`, so that a slow journal delays no key. Any thread may use it."""

    def __init__(self, journal: Journal) -> None:
        self.later: Callable[[Callable[[Journal], None]], None] = self._if_possible
        self.revision = 0
        self._journal = journal
        self._stored: dict[tuple[str, str], str] = {}
        self._unwritten: dict[tuple[str, str], str] = {}
        self._written: set[tuple[tuple[str, str], str]] = set()
        self.refresh()

    def _if_possible(self, write: Callable[[Journal], None]) -> None:
        with suppress(JournalError):
            write(self._journal)

    def refresh(self) -> None:
        """Another reviewtop may have set some."""
        written = self._written.copy()  # before the read, which is then sure to come after those writes
        with suppress(JournalError):
            if (stored := read(self._journal)) != self._stored:
                self._stored, self.revision = stored, self.revision + 1
            for name, value in written:
                if self._unwritten.get(name) == value:
                    del self._unwritten[name]
                    self.revision += stored.get(name, "") != value
                self._written.discard((name, value))

    def get(self, run: str, name: MarkName) -> str:
        return self._unwritten.get((key(run), name), self._stored.get((key(run), name), ""))

    def named(self, name: MarkName) -> dict[str, str]:
        """By the `key` of each run that has it."""
        marks = self._stored | self._unwritten
        return {run: value for (run, its_name), value in marks.items() if its_name == name and value}

    def set(self, run: str, name: MarkName, value: str) -> None:
        if self.get(run, name) != value:
            self._unwritten[key(run), name] = value
            self.revision += 1
            self.later(partial(self._write, run=run, name=name, value=value))

    def _write(self, journal: Journal, run: str, name: MarkName, value: str) -> None:
        write(journal, run, name, value)
        self._written.add(((key(run), name), value))


def read(journal: Journal) -> dict[tuple[str, str], str]:
    """By the `key` of the run's id, and the mark's name."""
    return {(row["run"], row["name"]): row["value"] for row in journal.query("SELECT * FROM marks")}


def write(journal: Journal, run: str, name: MarkName, value: str) -> None:
    with journal.transaction() as connection:
        connection.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (key(run), name, value))


def rewrite(
    journal: Journal, runs: Collection[str], name: MarkName, change: Callable[[str, str], str]
) -> set[str]:
    """Puts each run's mark through `change`, with no other process in between. Returns those that changed."""

    def changed() -> dict[str, str]:
        stored = {
            row["run"]: row["value"] for row in journal.query("SELECT * FROM marks WHERE name = ?", name)
        }
        before = {run: stored.get(key(run), "") for run in runs}
        return {run: new for run, old in before.items() if (new := change(run, old)) != old}

    if not runs or not changed():  # mostly so, and then no lock is waited for
        return set()
    with journal.transaction() as connection:
        values = changed()
        rows = [(key(run), name, value) for run, value in values.items()]
        connection.executemany("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", rows)
        connection.execute("DELETE FROM marks WHERE name = ? AND value = ''", (name,))
    return set(values)
