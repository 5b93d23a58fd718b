"""Finds the few transcripts that matter among thousands."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from unicodedata import normalize

from reviewtop.io.files import is_path
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST, from_epoch
from reviewtop.model.verdict import Finding, Severity

# Of a project's ended sessions, this many are read and, of those written lately, this many executors.
_ENOUGH_SESSIONS = 6
LATELY = timedelta(days=3)


def newest_files(
    folders: Iterable[str | Path], prefix: str, since: datetime = EARLIEST
) -> Iterator[tuple[datetime, str]]:
    """The transcripts, with when each was last written, newest first."""
    found, earliest = [], since.timestamp()
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".jsonl") and entry.name.startswith(prefix):
                    try:
                        written = entry.stat().st_mtime
                    except OSError:
                        continue
                    if written >= earliest:
                        found.append((written, entry.path))
    return ((from_epoch(written), path) for written, path in sorted(found, reverse=True))


def have_enough(sessions: int, executors: int, age: timedelta) -> bool:
    """Whether the project's sessions that are this old need not be read. Chats crowd out no executor."""
    return executors >= _ENOUGH_SESSIONS or (sessions >= _ENOUGH_SESSIONS and age > LATELY)


def composed(path: str | Path) -> str:
    """Claude Code records its paths in NFC, whatever form the disk has."""
    return normalize("NFC", str(path))


@lru_cache(maxsize=2048)
def real_folder(written: str) -> str:
    return os.path.realpath(written) if os.path.isabs(written) and is_path(written) else ""


@lru_cache(maxsize=4096)
def is_inside(folder: str, project: Path) -> bool:
    return bool(folder) and f"{composed(folder)}/".startswith(os.path.join(composed(project), ""))


def unreadable_records(path: Path, problem: str) -> Finding:
    message = f"An agent's record, {one_line(str(path), 400)}, {problem}. The run's files decide without it."
    fix = (
        "Check its permissions; if it is a new format, please report that. agent_dirs = [] stops the reading."
    )
    return Finding("agent_records_unreadable", Severity.WARNING, message, fix)
