"""Decisions and actions, each with its evidence, and those that round counts depend on."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import Decision, RoundAction

KEEP_FOR = timedelta(days=90)
KEEP_PER_RUN = 5000
Stored = TypeVar("Stored", Decision, RoundAction)


@contextmanager
def adding(
    journal: Journal, run: str, entry: Decision, actions: Sequence[RoundAction] = ()
) -> Iterator[None]:
    """The entry is kept only if the block ends well, so it never tells of a write that was not made."""
    with journal.transaction() as connection:
        entry_id = _insert(connection, run, entry)
        connection.executemany(
            "INSERT INTO acts (entry, run, at, deferred, body) VALUES (?, ?, ?, ?, ?)",
            [(entry_id, key(run), a.time.timestamp(), a.deferred, _dump(a)) for a in actions],
        )
        yield


def add(journal: Journal, run: str, entry: Decision) -> None:
    with journal.transaction() as connection:
        _insert(connection, run, entry)


def add_verdict(journal: Journal, run: str, entry: Decision, signature: str) -> None:
    """Unless it is the one last recorded."""
    with journal.transaction() as connection:
        if last_signature(journal, run) != signature:
            _insert(connection, run, entry, signature)


def last_signature(journal: Journal, run: str) -> str | None:
    sql = "SELECT signature FROM entries WHERE run = ? AND kind = 'verdict' ORDER BY id DESC LIMIT 1"
    return next((row["signature"] for row in journal.query(sql, key(run))), None)


def stored(journal: Journal, run: str) -> Iterator[str]:
    """A run's entries, oldest first and not yet decoded. Paged, so that their text is never all in memory."""
    sql, after = "SELECT id, body FROM entries WHERE run = ? AND id > ? ORDER BY id LIMIT 50", 0
    while rows := journal.query(sql, key(run), after):
        yield from (row["body"] for row in rows)
        after = rows[-1]["id"]


def decode(body: str) -> Decision:
    return _load(body, Decision)


def actions_revision(journal: Journal) -> tuple[object, ...]:
    return tuple(tuple(row) for row in journal.query("SELECT count(*), max(id), max(at) FROM acts"))


def all_actions(journal: Journal) -> dict[str, tuple[RoundAction, ...]]:
    """By the `key` of each run's id."""
    actions: dict[str, list[RoundAction]] = defaultdict(list)
    for row in journal.query("SELECT run, body FROM acts ORDER BY id"):
        actions[row["run"]].append(_load(row["body"], RoundAction))
    return {run: tuple(found) for run, found in actions.items()}


def prune(journal: Journal, now: datetime, finished: Collection[str]) -> None:
    """A counted round or a release stays until its run is seen finished, however old it is."""
    cutoff = (now - KEEP_FOR).timestamp()
    with journal.transaction() as connection:
        connection.execute("DELETE FROM entries WHERE at < ?", (cutoff,))
        connection.execute("DELETE FROM acts WHERE at < ? AND deferred", (cutoff,))
        connection.execute("DELETE FROM own_writes WHERE at < ?", (cutoff,))
        connection.execute("DELETE FROM holds WHERE released < ?", (cutoff,))
        connection.execute("DELETE FROM agent_states WHERE at < ?", (cutoff,))
        connection.executemany(
            "DELETE FROM acts WHERE at < ? AND run = ?", [(cutoff, key(run)) for run in finished]
        )


def _insert(connection: Connection, run: str, entry: Decision, signature: str = "") -> int:
    cursor = connection.execute(
        "INSERT INTO entries (run, at, kind, signature, writer, body) VALUES (?, ?, ?, ?, '', ?)",
        (key(run), _seconds(entry), entry.kind, signature, _dump(entry)),
    )
    connection.execute(
        """DELETE FROM entries WHERE run = :run AND id <=
           (SELECT id FROM entries WHERE run = :run ORDER BY id DESC LIMIT 1 OFFSET :keep)""",
        {"run": key(run), "keep": KEEP_PER_RUN},
    )
    return cursor.lastrowid or 0


def _seconds(entry: Decision) -> float:
    return entry.time.timestamp() if entry.time else 0


def _load(body: str, kind: type[Stored]) -> Stored:
    try:
        return msgspec.convert(json.loads(body), kind)
    except (ValueError, TypeError) as error:
        raise JournalError("The journal holds a damaged entry.") from error


def _dump(value: Decision | RoundAction) -> str:
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates.
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
