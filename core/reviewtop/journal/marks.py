"""Small things remembered between sessions: the theme, acknowledgements, when a run was last looked at."""

from typing import Literal

from reviewtop.journal.store import Journal, key

MarkName = Literal["theme", "acknowledged", "looked"]
EVERY_RUN = ""


def read(journal: Journal) -> dict[tuple[str, str], str]:
    """By the `key` of the run's id, and the mark's name."""
    return {(row["run"], row["name"]): row["value"] for row in journal.query("SELECT * FROM marks")}


def write(journal: Journal, run: str, name: MarkName, value: str) -> None:
    with journal.transaction() as connection:
        connection.execute("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", (key(run), name, value))
