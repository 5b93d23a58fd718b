"""Decisions and actions, each with its evidence, and those that round counts depend on."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import TypeVar

import msgspec

from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.decisions import Decision, RoundAction

KEEP_FOR = timedelta(days=90)
KEEP_PER_RUN = 5000
# Two watchers see the same change within this long of each other.
_ECHO_SECONDS = 10


Stored = TypeVar("Stored", Decision, RoundAction)


def add(journal: Journal, run: str, entry: Decision, actions: Sequence[RoundAction] = ()) -> int:
    with journal.transaction() as connection:
        entry_id = _insert(connection, run, entry)
        connection.executemany(
            "INSERT INTO acts (entry, run, at, deferred, body) VALUES (?, ?, ?, ?, ?)",
            [
                (entry_id, key(run), action.time.timestamp(), action.deferred, _dump(action))
                for action in actions
            ],
        )
    return entry_id


def withdraw(journal: Journal, entry_id: int) -> None:
    """Take back an entry whose write then failed."""
    with journal.transaction() as connection:
        connection.execute("DELETE FROM acts WHERE entry = ?", (entry_id,))
        connection.execute("DELETE FROM entries WHERE id = ?", (entry_id,))


def add_verdict(journal: Journal, run: str, entry: Decision, signature: str, after: int | None) -> int:
    """Record a change of verdict, unless another watcher just has, and return the id of its row. `after`
    is what this returned for the watcher's previous verdict: no row up to that one can be the same change."""
    with journal.transaction() as connection:
        recent = connection.execute(
            """SELECT id, at, signature FROM entries
               WHERE run = ? AND kind = 'verdict' ORDER BY id DESC LIMIT 5""",
            (key(run),),
        ).fetchall()
        for row in reversed(recent):
            is_echo = (
                after is not None and row["id"] > after and abs(row["at"] - _seconds(entry)) < _ECHO_SECONDS
            )
            if row["signature"] == signature and (is_echo or row is recent[0]):
                return int(row["id"])
        return _insert(connection, run, entry, signature)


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
