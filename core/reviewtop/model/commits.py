"""Commits, the files that they change, and a branch of them."""

import re
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from reviewtop.model.text import one_line, plural

# A commit's id among words. The base of a range is not part of it.
CITED = re.compile(r"(?<![\w-])[0-9a-f]{7,40}(?![\w-]|\.\.\.?\w)")


class Commit(Struct, frozen=True, gc=False):
    sha: str
    time: datetime
    author: str
    subject: str
    parents: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.sha[:7]} {self.subject}"


class FileChange(Struct, frozen=True, gc=False):
    path: str  # as git has it, so not fit to show
    added: int
    removed: int

    @property
    def label(self) -> str:
        return f"{one_line(self.path)} +{self.added} -{self.removed}"


def diff_summary(changes: Sequence[FileChange]) -> str:
    added, removed = sum(c.added for c in changes), sum(c.removed for c in changes)
    return f"{plural(len(changes), 'file')}, +{added:,} -{removed:,}"


class Branch(Struct, frozen=True):
    """`base` is None, and `note` says why, where there is no branch point to measure from."""

    name: str
    base: str | None = None
    note: str = ""
    commits: tuple[Commit, ...] = ()
    changes: tuple[FileChange, ...] = ()
    point: str | None = None  # the commit at which it left `base`

    @property
    def summary(self) -> str:
        if self.base is None:
            return f"{self.name}, {self.note}"
        return f"{self.name}, {plural(len(self.commits), 'commit')} since {self.base}"
