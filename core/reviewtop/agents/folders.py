"""Finds the few transcripts that matter among thousands."""

import heapq
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from reviewtop.io.files import is_path
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Finding, Severity


def newest_files(
    folders: Iterable[str | Path], prefix: str, most: int, since: datetime = EARLIEST
) -> list[Path]:
    """The transcripts last written, newest first."""
    found = []
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".jsonl") and entry.name.startswith(prefix):
                    with suppress(OSError):
                        found.append((entry.stat().st_mtime, entry.path))
    return [Path(path) for time, path in heapq.nlargest(most, found) if time >= since.timestamp()]


@lru_cache(maxsize=256)
def real_folder(written: str) -> str:
    return os.path.realpath(written) if os.path.isabs(written) and is_path(written) else ""


def is_inside(folder: str, project: Path) -> bool:
    return bool(folder) and f"{folder}/".startswith(os.path.join(project, ""))


def unreadable_records(path: Path, problem: str) -> Finding:
    message = f"An agent's record, {one_line(str(path), 400)}, {problem}. The run's files decide without it."
    fix = (
        "Check its permissions; if it is a new format, please report that. agent_dirs = [] stops the reading."
    )
    return Finding("agent_records_unreadable", Severity.WARNING, message, fix)
