"""Tasks being checked and unchecked, from the successive versions of tasks.md."""

from collections import Counter
from datetime import datetime

from msgspec import Struct

from reviewtop.model.verdict import Kind, Moment, Ref
from reviewtop.spec.parse.files import TASKS, parse_file
from reviewtop.spec.sources.versions import Past, Progress


class Tally(Struct, frozen=True, gc=False):
    time: datetime
    done: int
    total: int


class Ticks:
    def __init__(self, past: Past) -> None:
        self.moments: list[Moment] = []
        self.tallies: list[Tally] = []
        self._past = past
        self._read: list[int] = []
        self._boxes: dict[tuple[str, int], bool] = {}

    def refresh(self, progress: Progress) -> None:
        lineage = self._past.lineage(TASKS)
        keys = [hash(version.key) for version in lineage]
        if keys[: len(self._read)] != self._read:
            self.moments, self.tallies, self._read, self._boxes = [], [], [], {}
        unread = lineage[len(self._read) :]
        for version, data in zip(unread, self._past.contents(TASKS, [v.key for v in unread]), strict=True):
            self._read.append(hash(version.key))
            progress(len(self._read), len(keys))
            tasks = parse_file(self._past.folder / TASKS, data).value if data else None
            if not tasks:
                continue
            before, self._boxes, occurrences = self._boxes, {}, Counter[str]()
            for task in tasks.tasks:
                name = task.id or task.title
                key = name, occurrences[name]
                occurrences[name] += 1
                self._boxes[key] = task.done
                if before and task.done != before.get(key, False):
                    text = f"{'checked' if task.done else 'unchecked'} {task.label}"
                    ref = Ref(task.ref.file, task.ref.line, task.ref.excerpt)
                    self.moments.append(
                        Moment(version.time, version.basis, Kind.TASK, "", task.id, text, ref, text)
                    )
            self.tallies.append(Tally(version.time, tasks.done, tasks.total))
