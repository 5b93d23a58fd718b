"""Small things remembered between sessions: the theme, acknowledgements, when a run was last looked at."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from reviewtop.journal.store import Journal, JournalError, key

MarkName = Literal["theme", "acknowledged", "looked"]
EVERY_RUN = ""


class Marks:
    """Read once, and written through `later`, so that a slow journal delays no key."""

    def __init__(self, journal: Journal, later: Callable[[Callable[[], None]], None]) -> None:
        self._journal, self._later = journal, later
        self._values: dict[tuple[str, str], str] = {}
        with suppress(JournalError):
            self._values = read(journal)

    def get(self, run: str, name: MarkName) -> str:
        return self._values.get((key(run), name), "")

    def set(self, run: str, name: MarkName, value: str) -> None:
        if self.get(run, name) != value:
            self._values[key(run), name] = value
            self._later(partial(write, self._journal, run, name, value))


def read(journal: Journal) -> dict[tuple[str, str], str]:
    """By the `key` of the run's id, and the mark's name."""
    return {(row["run"], row["name"]): row["value"] for row in journal.query("SELECT * FROM marks")}


def write(journal: Journal, run: str, name: MarkName, value: str) -> None:
    with journal.transaction() as connection:
        connection.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (key(run), name, value))
