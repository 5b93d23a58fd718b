"""What is left of a run whose tool has deleted its files: their last versions."""

import fnmatch
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.io.files import digest
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.times import EARLIEST
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import Gone, assemble
from reviewtop.runs.sources.versions import FileHistory


class Copy(NamedTuple):
    data: bytes
    modified: datetime


def remains(
    evidence: Evidence, history: FileHistory, moment: datetime, in_memory: Mapping[str, Copy]
) -> Evidence | None:
    """With the files as they last stood before `moment`, or None if they are not known to have stood at all.
    What this process read is `in_memory`, by role, since the journal may be behind or locked."""
    location = history.location
    copies = {role: in_memory.get(role) or _last(history, role, moment) for role in history.parsers}
    found = {role: copy for role, copy in copies.items() if copy and role in location.files}
    if location.ticks not in found:
        return None
    seen, last_written = _versions(history, location.ticks, moment), found[location.ticks].modified
    if seen and seen[-1].size is None and seen[-1].witnessed and seen[-1].time >= last_written:
        gone = Gone(seen[-1].time, witnessed=True)
    else:
        gone = Gone(moment, witnessed=True) if location.ticks in in_memory else Gone(last_written, False)
    kept = papers(history, moment) | found
    contents = {location.path(role): copy.data for role, copy in kept.items()}
    files = assemble(location, {role: history.parse(role, copy.data) for role, copy in found.items()})
    written = {role: copy.modified for role, copy in kept.items()}
    return replace(
        evidence,
        facts=Facts(files=replace(files, gone=gone, past_contents=contents)),
        digests={role: digest(copy.data) for role, copy in found.items()},
        modified=written,
        written=written,
    )


def papers(history: FileHistory, moment: datetime) -> dict[str, Copy]:
    """By name, as they last stood. Those of an earlier run in the same folder are left out."""
    location, names = history.location, []
    if not location.papers:
        return {}
    with suppress(JournalError):
        names = fnmatch.filter(
            map(os.path.basename, versions.files_in(history.journal, location.id)), location.papers
        )
    seen = _versions(history, location.ticks, moment)[:-1]
    endings = (now.time for was, now in pairwise(seen) if was.size is not None and now.size is None)
    began = max(endings, default=EARLIEST)
    copies = ((name, _last(history, name, moment)) for name in names)
    return {name: copy for name, copy in copies if copy and copy.modified >= began}


def _versions(history: FileHistory, role: str, moment: datetime) -> list[versions.Version]:
    try:
        return [v for v in versions.of_file(history.journal, history.location.path(role)) if v.time <= moment]
    except JournalError:
        return []


def _last(history: FileHistory, role: str, moment: datetime) -> Copy | None:
    for version in reversed(_versions(history, role, moment)):
        if version.size is not None:
            (data,) = history.contents(role, [version.id])
            return None if data is None else Copy(data, version.written)
    return None
