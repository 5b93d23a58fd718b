"""What is remembered of the runs at rest, and of git's answers. It is only a cache, so trouble with it
just makes things slower."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

import reviewtop
from reviewtop.io.files import stamp
from reviewtop.journal.store import Journal, JournalError, key

_KEEP_SECONDS = 30 * 86400
_WAIT_SECONDS = 0.05

Stored = TypeVar("Stored", bound=Struct)


class Shelf:
    """A run has a row for each `variant`: its advice and verdict differ by the reader and the settings."""

    def __init__(self, folder: Path) -> None:
        self._journal = Journal(folder, _WAIT_SECONDS)
        self.later: Callable[[Callable[[Journal], None]], None] = self._if_possible  # a watcher sets it
        self._readable = True
        self._unwritten: dict[tuple[str, str], Struct] = {}

    def get(self, run: str, variant: str, kind: type[Stored]) -> Stored | None:
        sql = "SELECT body FROM summaries WHERE run = ? AND variant = ?"
        try:
            for row in self._journal.query(sql, key(run), variant) if self._readable else ():
                return msgspec.convert(json.loads(row["body"]), kind, dec_hook=lambda _, path: _path(path))
        except JournalError:
            self._readable = False  # or every run would wait its turn to find that out
        except (ValueError, TypeError, msgspec.ValidationError):
            pass
        return None

    def put(self, run: str, variant: str, value: Struct) -> None:
        self._unwritten[key(run), variant] = value

    def write(self) -> None:
        unwritten, self._unwritten = self._unwritten, {}
        if unwritten:
            self.later(partial(_write, unwritten))

    def _if_possible(self, write: Callable[[Journal], None]) -> None:
        with suppress(JournalError):
            write(self._journal)


def _write(values: Mapping[tuple[str, str], Struct], journal: Journal) -> None:
    now = time.time()
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates.
    rows = (
        (*name, now, json.dumps(msgspec.to_builtins(value, enc_hook=str))) for name, value in values.items()
    )
    with journal.transaction() as connection:
        connection.execute("DELETE FROM summaries WHERE at < ?", (now - _KEEP_SECONDS,))
        connection.executemany("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?)", rows)


@lru_cache(maxsize=16)  # every run names its project
def _path(written: str) -> Path:
    return Path(written)


def mark_of(*values: object) -> str:
    """Short, and different whenever they are."""
    return hashlib.blake2b(ascii(values).encode(), digest_size=12).hexdigest()


@cache
def code_mark() -> str:
    """Other code may judge the same files otherwise, and a clone's version number seldom changes."""
    walked = os.walk(os.path.dirname(reviewtop.__file__))
    return mark_of(
        sorted(
            stamp(f"{folder}/{n}") or () for folder, _, names in walked for n in names if n.endswith(".py")
        )
    )
