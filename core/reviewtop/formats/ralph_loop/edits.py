"""When the project's files were last written. With no tasks, little else shows a loop's progress."""

import os
import re
import time
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from fnmatch import translate
from pathlib import Path

from msgspec.structs import replace

from reviewtop.formats.ralph_loop.case import Edits, LoopFacts
from reviewtop.io.files import read_optional
from reviewtop.model.times import EARLIEST, Moment, from_epoch
from reviewtop.runs.evidence import Evidence

_MOST_ENTRIES = 20_000  # about a tenth of a second
_MOST_KEPT = 500
_AGAIN_SECONDS = 60.0
# What running the tests writes is no progress.
_NO_WORK = (
    *(".git", ".claude", ".worktrees", "node_modules", "__pycache__", ".venv", "venv"),
    *(".*_cache", ".cache", ".coverage", ".DS_Store", "*.log"),
)


class EditSource:
    """It looks at each new iteration and once a minute, and only while the loop may be running."""

    def __init__(self) -> None:
        self._seen: set[tuple[datetime, str]] = set()  # a later write hides an earlier one, so they are kept
        self._edits: Edits | None = None
        self._looked: tuple[object, float] | None = None

    @property
    def is_due(self) -> bool:
        return self._looked is not None and time.monotonic() - self._looked[1] > _AGAIN_SECONDS

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        facts = evidence.facts
        if moment.past or not isinstance(facts, LoopFacts) or not facts.state:
            return evidence
        version = facts.state, facts.files.gone, facts.checked_out
        is_old = moment.time - evidence.last_written > evidence.settings.dormant_after
        if is_old or evidence.awaiting_git or facts.checked_out:
            self._looked = None
        elif not self._looked or self._looked[0] != version or self.is_due:
            is_over = facts.files.gone is not None
            self._look(evidence.place.project, facts.state.started or EARLIEST, is_over)
            self._looked = version, float("inf") if is_over else time.monotonic()
        return replace(evidence, facts=replace(facts, edits=self._edits))

    def _look(self, project: Path, since: datetime, is_over: bool) -> None:
        found, whole, found_any = [], True, False
        for count, (path, modified) in enumerate(_files(project)):
            if not (whole := count < _MOST_ENTRIES):
                break
            found_any |= modified is not None
            if modified and modified >= since.timestamp():
                found.append((from_epoch(modified), path))
        # After the end, later work may have written over the times of what the loop changed.
        whole &= not is_over or self._edits is not None
        kept = sorted(edit for edit in self._seen.union(found) if edit[0] >= since)[-_MOST_KEPT:]
        self._seen, self._edits = set(kept), Edits(tuple(kept), whole, found_any)


def _files(project: Path) -> Iterator[tuple[str, float | None]]:
    """Each entry, the shallowest first, with its time if it is a file that counts."""
    lines = (line.strip() for line in read_optional(project / ".gitignore").split("\n")[:500])
    patterns = [*_NO_WORK, *(line.removeprefix("**/").rstrip("/") for line in lines if line[:1] not in "#!")]
    # One that ignores everything goes with exceptions, which are not followed.
    ignored = re.compile("|".join(translate(each) for each in patterns if each.strip("/*."))).match
    folders = deque([""])
    while folders:
        folder = folders.popleft()
        try:
            with os.scandir(project / folder) as entries:
                for entry in entries:
                    path, modified = folder + entry.name, None
                    if ignored(entry.name) or ignored(path) or ignored(f"/{path}"):
                        pass
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(f"{path}/")
                    else:
                        modified = entry.stat(follow_symlinks=False).st_mtime
                    yield path, modified
        except OSError:
            continue  # it is closed to us, or has just gone
