"""When tasks were last checked, from the latest versions of tasks.md in git, in the journal and on disk."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import TASKS, parse_file
from reviewtop.formats.ralph.parse.tasks import TaskList
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.settings import Settings
from reviewtop.model.times import EARLIEST, LATEST, Moment
from reviewtop.runs.evidence import Evidence, Tick
from reviewtop.runs.sources.versions import FileHistory

_MOST_VERSIONS = 48
Checked = tuple[str, ...]


class TickSource:
    def __init__(self, history: FileHistory, settings: Settings) -> None:
        self._history, self._settings = history, settings
        self._known: dict[object, Checked | None] = {}  # by blob id or digest

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        files = evidence.files
        if not files.tasks.done or TASKS not in evidence.written:
            return evidence
        seen = [(evidence.written[TASKS], files.tasks.checked)]
        resting = moment.time - evidence.last_written > self._settings.dormant_after
        if not resting and not evidence.awaiting_git and (files.state or not files.complete):
            committed = self._committed(evidence, moment)
            if committed is None:
                return replace(evidence, awaiting_git=True)
            # Boxes that git had earlier came with a checkout.
            first_committed = {checked: time for time, checked in reversed(committed)}
            uncommitted = [*self._watched(moment), *seen]
            seen = committed + [
                pair for pair in uncommitted if first_committed.get(pair[1], LATEST) > pair[0]
            ]
            seen.sort(key=lambda pair: pair[0])
        return replace(evidence, ticks=_ticks(seen, set(files.tasks.checked)))

    def _committed(self, evidence: Evidence, moment: Moment) -> list[tuple[datetime, Checked]] | None:
        """None until git has answered."""
        history = self._history
        found = [v for v in history.committed(TASKS) if v.blob and moment.has_seen(v.commit.time)]
        found = found[-_MOST_VERSIONS:]
        blobs = tuple(version.blob or "" for version in found)
        if blobs and not moment.past and blobs[-1] in history.git.blob_ids_of(found[-1].path, blobs[-1]):
            self._known[blobs[-1]] = evidence.files.tasks.checked
        if unread := tuple(blob for blob in blobs if blob not in self._known):
            read = partial(self._read, unread)
            if not (read() if moment.past else history.git.answer((history.folder, TASKS), unread, read)):
                return None
        return [(v.commit.time, checked) for v in found if (checked := self._known.get(v.blob)) is not None]

    def _read(self, blobs: tuple[str, ...]) -> bool:
        for blob, data in zip(blobs, self._history.contents(TASKS, blobs), strict=True):
            self._known[blob] = self._checked_in(data)
        return True

    def _watched(self, moment: Moment) -> list[tuple[datetime, Checked]]:
        journal, path, seen = self._history.journal, self._history.folder / TASKS, []
        with suppress(JournalError):
            for version in versions.recent(journal, path, moment, _MOST_VERSIONS):
                if (content := (version.size, version.checksum)) not in self._known:
                    self._known[content] = self._checked_in(versions.contents(journal, path, version.id))
                if (checked := self._known[content]) is not None:
                    seen.append((version.written, checked))
        return seen

    def _checked_in(self, data: bytes | None) -> Checked | None:
        tasks: TaskList | None = parse_file(self._history.folder / TASKS, data).value if data else None
        return tasks.checked if tasks and tasks.total else None


def _ticks(seen: list[tuple[datetime, Checked]], still_checked: set[str]) -> tuple[Tick, ...]:
    ticks = []
    for position, ((_, before), (time, after)) in enumerate(pairwise([(EARLIEST, ()), *seen])):
        new = still_checked.difference(before)
        if tasks := tuple(name for name in after if name in new):
            ticks.append(Tick(time, tasks, witnessed=position > 0))
    return tuple(ticks)
