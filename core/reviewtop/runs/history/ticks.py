"""Tasks being checked and unchecked, from the successive versions of tasks.md."""

from collections import Counter

from reviewtop.formats.ralph.parse.files import TASKS, parse_file
from reviewtop.model.events import Box, Event, Kind
from reviewtop.model.verdict import Ref
from reviewtop.runs.history.overview import Tally
from reviewtop.runs.sources.versions import FileHistory, OnProgress


class Ticks:
    def __init__(self, history: FileHistory) -> None:
        self.events: list[Event] = []
        self.tallies: list[Tally] = []
        self._history = history
        self._read: list[int] = []
        self._boxes: dict[tuple[str, int], bool] = {}

    def refresh(self, progress: OnProgress) -> None:
        known_versions = self._history.known_versions(TASKS)
        keys = [hash(version.key) for version in known_versions]
        if keys[: len(self._read)] != self._read:
            self.events, self.tallies, self._read, self._boxes = [], [], [], {}
        unread = known_versions[len(self._read) :]
        for version, data in zip(unread, self._history.contents(TASKS, [v.key for v in unread]), strict=True):
            self._read.append(hash(version.key))
            progress(len(self._read), len(keys))
            tasks = parse_file(self._history.folder / TASKS, data).value if data else None
            if not tasks:
                continue
            before, self._boxes, occurrences = self._boxes, {}, Counter[str]()
            for task in tasks.tasks:
                name = task.id or task.title
                key = name, occurrences[name]
                occurrences[name] += 1
                self._boxes[key] = task.done
                if before and task.done != before.get(key, False):
                    tick = Box.CHECKED if task.done else Box.UNCHECKED
                    text = f"{tick} {task.label}"
                    ref = Ref(task.ref.file, task.ref.line, task.ref.excerpt)
                    self.events.append(
                        Event(
                            version.time, version.basis, Kind.TASK, "", task.name, text, ref, text, label=tick
                        )
                    )
            self.tallies.append(Tally(version.time, tasks.done, tasks.total))
