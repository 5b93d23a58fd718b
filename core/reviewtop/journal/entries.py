"""Decisions and actions, each with its evidence, and the acts that round counts depend on."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from sqlite3 import Connection
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.verdict import Step
from reviewtop.spec.parse.files import Act

KEEP_FOR = timedelta(days=90)
KEEP_PER_RUN = 5000
# Two watchers see the same change within this long of each other.
_ECHO_SECONDS = 10

EntryKind = Literal["verdict", "gate", "bootstrap", "hold", "release", "say", "cycle"]


class Entry(Struct, frozen=True):
    kind: EntryKind
    time: datetime | None
    outcome: str
    summary: str
    task: str = ""
    steps: tuple[Step, ...] = ()
    detail: str = ""


Stored = TypeVar("Stored", Entry, Act)


def add(journal: Journal, run: str, entry: Entry, acts: Sequence[Act] = ()) -> int:
    with journal.transaction() as connection:
        entry_id = _insert(connection, run, entry, "", "")
        connection.executemany(
            "INSERT INTO acts (entry, run, at, deferred, body) VALUES (?, ?, ?, ?, ?)",
            [(entry_id, key(run), act.time.timestamp(), act.deferred, _dump(act)) for act in acts],
        )
    return entry_id


def withdraw(journal: Journal, entry_id: int) -> None:
    """Take back an entry whose write then failed."""
    with journal.transaction() as connection:
        connection.execute("DELETE FROM acts WHERE entry = ?", (entry_id,))
        connection.execute("DELETE FROM entries WHERE id = ?", (entry_id,))


def add_verdict(journal: Journal, run: str, entry: Entry, signature: str, watcher: str) -> None:
    """Record a change of verdict, unless it is already there: any number of watchers may see it."""
    with journal.transaction() as connection:
        recent = connection.execute(
            """SELECT at, signature, writer FROM entries
               WHERE run = ? AND kind = 'verdict' ORDER BY id DESC LIMIT 5""",
            (key(run),),
        ).fetchall()
        if recent and recent[0]["signature"] == signature:
            return
        writer = f"{os.getpid()}:{watcher}"
        # Only what another watcher wrote since this one last did can be an echo.
        for row in recent:
            if row["writer"] == writer:
                break
            if row["signature"] == signature and abs(row["at"] - _seconds(entry)) < _ECHO_SECONDS:
                return
        _insert(connection, run, entry, signature, writer)


def stored(journal: Journal, run: str) -> Iterator[str]:
    """A run's entries, oldest first and not yet decoded. Paged, so that their text is never all in memory."""
    sql, after = "SELECT id, body FROM entries WHERE run = ? AND id > ? ORDER BY id LIMIT 50", 0
    while rows := journal.query(sql, key(run), after):
        yield from (row["body"] for row in rows)
        after = rows[-1]["id"]


def decode(body: str) -> Entry:
    entry = _load(body, Entry)
    return replace(entry, steps=tuple(map(_shared, entry.steps)))


def acts_revision(journal: Journal) -> tuple[object, ...]:
    return tuple(tuple(row) for row in journal.query("SELECT count(*), max(id), max(at) FROM acts"))


def all_acts(journal: Journal) -> dict[str, tuple[Act, ...]]:
    """By the `key` of each run's id."""
    acts: dict[str, list[Act]] = defaultdict(list)
    for row in journal.query("SELECT run, body FROM acts ORDER BY id"):
        acts[row["run"]].append(_load(row["body"], Act))
    return {run: tuple(found) for run, found in acts.items()}


def prune(journal: Journal, now: datetime, finished: Collection[str]) -> None:
    """A counted round or a release stays until its run is seen finished, however old it is."""
    cutoff = (now - KEEP_FOR).timestamp()
    with journal.transaction() as connection:
        connection.execute("DELETE FROM entries WHERE at < ?", (cutoff,))
        connection.execute("DELETE FROM acts WHERE at < ? AND deferred", (cutoff,))
        connection.executemany(
            "DELETE FROM acts WHERE at < ? AND run = ?", [(cutoff, key(run)) for run in finished]
        )


def _insert(connection: Connection, run: str, entry: Entry, signature: str, writer: str) -> int:
    cursor = connection.execute(
        "INSERT INTO entries (run, at, kind, signature, writer, body) VALUES (?, ?, ?, ?, ?, ?)",
        (key(run), _seconds(entry), entry.kind, signature, writer, _dump(entry)),
    )
    connection.execute(
        """DELETE FROM entries WHERE run = :run AND id <=
           (SELECT id FROM entries WHERE run = :run ORDER BY id DESC LIMIT 1 OFFSET :keep)""",
        {"run": key(run), "keep": KEEP_PER_RUN},
    )
    return cursor.lastrowid or 0


def _seconds(entry: Entry) -> float:
    return entry.time.timestamp() if entry.time else 0


@lru_cache(maxsize=256)
def _shared(step: Step) -> Step:
    """Most steps recur from one verdict to the next, so equal ones are kept once."""
    return replace(step, question=sys.intern(step.question), rule=sys.intern(step.rule))


def _load(body: str, kind: type[Stored]) -> Stored:
    try:
        return msgspec.convert(json.loads(body), kind)
    except (ValueError, TypeError) as error:
        raise JournalError("The journal holds a damaged entry.") from error


def _dump(value: Entry | Act) -> str:
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates.
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
