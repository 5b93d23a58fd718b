"""What the two ends say to each other, one JSON object a line.

The far end says `Hello`, is given one order, and answers it. No path or word of the user's is ever on its
command line, so no shell there can change one. A new field needs a default; any other change, a new PROTOCOL.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from reviewtop.model.summary import RunSummary
from reviewtop.model.verdict import Finding, Step
from reviewtop.runs.detail import Account
from reviewtop.runs.history.standstills import Standstill

Decoded = TypeVar("Decoded")

PROTOCOL = 1
SERVE = "--serve"  # an option, since a version that cannot stream would take a command for a folder
GREETING = b"reviewtop-serving "  # starts the line of `Hello`; whatever comes before is the login's
MOST_LINE_BYTES = 8 << 20
SIGN_OF_LIFE_SECONDS = 4.0


class Hello(Struct, frozen=True):
    """It never changes, so that any two versions can name each other."""

    protocol: int
    version: str
    now: datetime


class Message(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Alive(Message, frozen=True):
    """The caller's is in its own zone, in which the far end then shows times. One precedes the order."""

    now: datetime


class Wants(Struct, frozen=True):
    """What is asked of each run beyond its summary."""

    documents: bool = False
    metrics: bool = False
    accounts: bool = False
    since: datetime | None = None  # where the accounts start
    run: str | None = None  # ask it of this run alone


class Manner(Struct, frozen=True):
    """The options given here that hold there too."""

    now: datetime | None = None
    at: datetime | None = None
    stale_minutes: int | None = None
    harness: str | None = None
    by_keys: bool = False
    remapped_keys: tuple[tuple[str, str], ...] = ()
    beat: bool = False


class List(Message, frozen=True):
    """The order to list the runs: once if anything is wanted of them, or else for as long as it is heard."""

    host: str
    paths: tuple[str, ...]
    manner: Manner
    once: Wants | None = None


class Do(Message, frozen=True):
    """The order to carry out a command."""

    host: str
    words: tuple[str, ...]
    path: str
    can_ask: bool


class Size(Message, frozen=True):
    columns: int
    rows: int


class Show(Message, frozen=True):
    """The order to run the dashboard, on a terminal that the far end makes."""

    host: str
    words: tuple[str, ...]
    paths: tuple[str, ...]
    size: Size
    environment: dict[str, str]
    keys: dict[str, str | list[str]] = {}  # as in the settings


class Acknowledge(Message, frozen=True):
    key: str
    fingerprint: str  # of what the person saw
    undo: bool


class Typed(Message, frozen=True):
    data: bytes


class SentAccount(Account, frozen=True, kw_only=True):
    standstills: Sequence[Standstill] = ()  # `Account` only names this type


class Extras(Struct, frozen=True):
    steps: tuple[Step, ...] = ()
    document: dict[str, Any] | None = None
    metrics: dict[str, float | bool | None] | None = None
    account: SentAccount | None = None


class Run(Message, frozen=True):
    """A run that is new or has changed. Its `key` is its id in ASCII, which cleaning leaves as it is."""

    key: str
    summary: RunSummary
    fingerprint: str
    acknowledged: bool = False
    extras: Extras | None = None


class Listed(Message, frozen=True):
    """With the runs since the last one, the list is whole again."""

    removed: tuple[str, ...] = ()
    problems: tuple[Finding, ...] = ()
    searched: tuple[str, ...] = ()
    only_older: bool = False  # nothing has changed but the ages in its words


class Printed(Message, frozen=True):
    text: str
    is_error: bool = False


class Asked(Message, frozen=True):
    """A command waits for a line from the person."""


class Painted(Message, frozen=True):
    data: bytes


class Ended(Message, frozen=True):
    status: int


class Failed(Message, frozen=True):
    reason: str


FromHere = List | Do | Show | Acknowledge | Typed | Size | Alive
FromThere = Run | Listed | Printed | Asked | Painted | Ended | Failed | Alive


class _Order(Struct):
    """msgspec remembers how to read a struct, but would work out a bare union anew for every line."""

    message: FromHere


class _Answer(Struct):
    message: FromThere


def encode(message: Message | Hello) -> bytes:
    # Not msgspec's own JSON, which refuses the surrogates of undecodable file names.
    return json.dumps(msgspec.to_builtins(message, enc_hook=str), separators=(",", ":")).encode() + b"\n"


def decode_hello(line: bytes) -> Hello:
    return _converted(json.loads(line), Hello)


def decode_order(line: bytes) -> FromHere:
    return _converted({"message": json.loads(line)}, _Order).message


def decode_answer(line: bytes) -> FromThere:
    return _converted({"message": json.loads(line)}, _Answer).message


def _converted(value: object, kind: type[Decoded]) -> Decoded:
    """Like `json.loads`, it raises ValueError or RecursionError."""
    try:
        return msgspec.convert(value, kind, dec_hook=lambda _, path: Path(path))
    except msgspec.ValidationError as error:  # no ValueError in the oldest msgspec that we allow
        raise ValueError(str(error)) from error
