"""The sleeps of this machine that watchers noticed, kept for the commands and for replay."""

from datetime import datetime
from functools import lru_cache

import msgspec

from reviewtop.journal.marks import EVERY_RUN, Marks
from reviewtop.model.sleeps import Sleeps


def known(marks: Marks) -> Sleeps:
    return _decoded(marks.get(EVERY_RUN, "slept"))


def add(marks: Marks, start: datetime, end: datetime) -> None:
    marks.set(EVERY_RUN, "slept", msgspec.json.encode(known(marks).including(start, end)).decode())


@lru_cache(maxsize=1)
def _decoded(stored: str) -> Sleeps:
    try:
        return msgspec.json.decode(stored, type=Sleeps)
    except msgspec.DecodeError:
        return Sleeps()
