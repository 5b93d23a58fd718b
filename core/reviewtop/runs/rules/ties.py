"""What ties a commit to a task: the message planned for it, its id, or a file that it names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reviewtop.model.verdict import Ref
from reviewtop.runs.files import Location
from reviewtop.runs.tasks import Task, named_files, task_field

_ID = r"[0-9A-Z][0-9A-Za-z]{0,8}(?:[.-][0-9A-Za-z]{1,8}){0,5}?(?![\w%]|\.\w)"
_RANGE = r" ?(?:-|–|\.\.| to | through ) ?"
_IDS = rf"{_ID}(?:(?:{_RANGE}| ?[,+/&] ?(?:and )?| and )T?{_ID}){{0,20}}"
# A bare number could be anything, so it must follow the word "task". Other ids stand out in more ways.
_SET_APART = r"(?:^|: |\b(?i:mark|complete|checkpoint) |[(\[])(?!\d+(?![\w.]))"
_MENTION = re.compile(rf"(?:\b(?i:tasks?)[- :#]{{1,2}}|{_SET_APART}|\b(?=T\d))({_IDS})")
_PART = re.compile(rf"({_RANGE})?({_ID})")
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"")
_WORD = re.compile(r"\w+")
_ALIKE = 0.6  # the share of their words that two messages have in common


class TaskPlan(NamedTuple):
    """What a task says that its work will look like."""

    name: str
    subjects: tuple[str, ...]
    files: tuple[str, ...]


def plans_of(tasks: Iterable[Task], body_of: Callable[[Ref], str]) -> list[TaskPlan]:
    plans = []
    for task in tasks:
        body = body_of(task.ref)
        planned = task_field(body, "commit").partition("\n")[0]
        quoted = [(one or other).removeprefix("git commit -m ") for one, other in _QUOTED.findall(planned)]
        plans.append(TaskPlan(task.name, tuple(quoted or [planned]), tuple(named_files(body))))
    return plans


class Home(NamedTuple):
    """Where a run's own files lie, from the repository's root."""

    folder: str
    files: frozenset[str]

    @classmethod
    def of(cls, location: Location, root: Path) -> "Home":
        files = frozenset(os.path.relpath(location.path(role), root) for role in location.files)
        return cls(os.path.relpath(location.folder, root), files)

    def holds(self, path: str) -> bool:
        return path in self.files or (self.folder != "." and path.startswith(f"{self.folder}/"))

    def neighbours_in(self, paths: Iterable[str]) -> set[str]:
        """The other runs: folders beside its own, in which one of `paths` is named like a file of its own."""
        parent, names = os.path.dirname(self.folder), set(map(os.path.basename, self.files))
        folders = {folder for folder, name in map(os.path.split, paths) if name in names}
        return {each for each in folders if each and os.path.dirname(each) == parent} - {self.folder}


class Ties:
    """Each method gives the names of tasks. Paths are from the repository's root, as is `project`."""

    def __init__(self, plans: Iterable[TaskPlan], project: str = "") -> None:
        self._names: list[str] = []
        self._by_subject: dict[str, list[str]] = defaultdict(list)
        self._wordings: dict[str, list[set[str]]] = defaultdict(list)
        self._by_last_part: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._project = f"{project}/" if project not in ("", ".") else ""
        for plan in plans:
            self._names.append(plan.name)
            # "None" and the like are no message.
            for words in (words for words in map(_words, plan.subjects) if " " in words):
                self._by_subject[words].append(plan.name)
                self._wordings[plan.name].append(set(words.split()))
            for path in plan.files:
                self._by_last_part[path.rpartition("/")[2]].append((path.removeprefix("./"), plan.name))
        self._positions = {name: position for position, name in reversed(list(enumerate(self._names)))}

    def by_message(self, subject: str) -> list[str]:
        return self._by_subject.get(_words(subject), [])

    def by_likeness(self, subject: str, names: Iterable[str]) -> str | None:
        """Of `names`, the one whose message this is with a few words changed."""
        words = set(_words(subject).split())
        shares = [
            (len(words & planned) / len(words | planned), name)
            for name in names
            for planned in self._wordings.get(name, ())
        ]
        share, name = max(shares, key=lambda pair: pair[0], default=(0.0, ""))
        return name if share >= _ALIKE else None

    def by_id(self, subject: str) -> list[str]:
        found: list[int] = []
        for mention in _MENTION.findall(subject):
            last = None
            for is_range, written in _PART.findall(mention):
                position = self._positions.get(written, self._positions.get(written.removeprefix("T")))
                if position is not None:
                    found += range(last + 1 if is_range and last is not None else position, position + 1)
                last = position
        return list(dict.fromkeys(self._names[position] for position in found))

    def by_files(self, paths: Iterable[str]) -> dict[str, str]:
        """With the first of `paths` that each names."""
        found: dict[str, str] = {}
        for path in paths:
            for name in self._naming(path):
                found.setdefault(name, path)
        return found

    def _naming(self, path: str) -> Iterator[str]:
        folder, _, last = path.rpartition("/")
        for written, name in self._by_last_part.get(last, ()):
            # Planners also write a file's bare name, and its whole path on their own machine.
            if f"/{path}".endswith(f"/{written}") or (written[0] == "/" and written.endswith(f"/{path}")):
                yield name
        while folder:
            named = self._by_last_part.get(folder.rpartition("/")[2], ())
            yield from (name for written, name in named if self._project + written == folder)
            folder = folder.rpartition("/")[0]


def _words(subject: str) -> str:
    return " ".join(_WORD.findall(subject.casefold()))
