"""Takes values out of decoded JSON. A value of the wrong type reads as an absent one."""

from datetime import datetime
from functools import lru_cache

from reviewtop.io.jsonl import Record
from reviewtop.model.text import one_line
from reviewtop.model.times import parse_time


def part(record: Record, key: str) -> Record:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def parts(record: Record, key: str) -> list[Record]:
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def raw_text(record: Record, key: str) -> str | None:
    """Text as the agent wrote it, since a status line is judged before it is cleaned."""
    value = record.get(key)
    return _shared(value) if isinstance(value, str) else None


def word(record: Record, key: str) -> str:
    """An id, name or code, safe to show."""
    value = record.get(key)
    return _word(value[:400]) if isinstance(value, str) else ""


def words(record: Record, key: str) -> tuple[str, ...]:
    value = record.get(key)
    if not isinstance(value, list):
        return ()
    return tuple(one_line(item, 400) for item in value if isinstance(item, str))


def count(record: Record, key: str) -> int | None:
    value = record.get(key)
    return value if type(value) is int and 0 <= value < 2**31 else None


def flag(record: Record, key: str) -> bool:
    return record.get(key) is True


def time(record: Record, key: str) -> datetime | None:
    return parse_time(record.get(key))


# CCB repeats the whole record on every change. These two keep one copy of what nearby rows share.
@lru_cache(maxsize=32)
def _shared(text: str) -> str:
    return text


@lru_cache(maxsize=512)
def _word(text: str) -> str:
    return one_line(text)
