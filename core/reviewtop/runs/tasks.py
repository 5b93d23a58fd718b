"""Tasks: what one is, its labelled parts, and the many ways in which agents name one."""

import re
import sys
import textwrap
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from reviewtop.io.lines import HEAD_WIDTH
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref

ALL_TASKS = "all"

TASK_ID = (
    r"\d+(?:[A-Za-z]{1,2}(?=\.\d))?(?:\.[0-9A-Za-z]+)+"  # 1.1, 2.18.7.1, 1.5a, 6.B.1, 3T.1
    r"|(?:[A-Z]\d+[A-Z](?=\.\d|-FIX)|[A-Z]-\d+(?=\.\d)|[A-Z]{1,2}(?:-[A-Z])?\d+[a-z]?)"  # E2E, G-06, V-P1
    r"(?:(?:\.[A-Z]+)?\.\d+[a-z]?)*(?:-[A-Z]+)?"  # and after any of those: .2, .FIX.1, -FIX
    r"|V[A-Z]"
)

_PREFIX = re.compile(r"^(?:tasks?[-_ ]*)?", re.IGNORECASE)
_T_PREFIX = re.compile(r"^T(?=\d|V)", re.IGNORECASE)
_SEPARATOR = re.compile(r"[,+/&;]| and | y ")
_RANGE = re.compile(r"(.+?) ?(?:-|–|\.\.| to ) ?(.+)")
# An id with a remark beside it, such as "V5 — unchecked" or "Schema tasks 1.1-1.4".
_AMONG_WORDS = re.compile(
    rf"(?:^|\b[Tt]asks?[- ])(({TASK_ID})(?:[-–](?:{TASK_ID}))?)(?=$|:| [—(]| (?!{TASK_ID})[^\W\d])"
)
_ROLES = {
    "executor": ("executor", "ejecutor"),
    "reviewer": ("reviewer", "revisor"),
    "human": ("human", "user", "usuario"),
    "coordinator": ("coordinator", "coordinador"),
}


CHECK_MARK = re.compile(r"[✓✔✅☑]\ufe0f?|\[[xX]\]|[(\[](?i:done|completed?)[)\]]")
_EMPHASIS = re.compile(r"\*\*|~~|(?:^|(?<=\s))[*_]+(?=[^\s*_./])|(?<=[^\s*_./])[*_]+$")


class Task(Struct, frozen=True, gc=False):
    id: str  # empty if it has none, and not always unique
    tags: str  # any that came before the id
    title_start: int  # in its line
    done: bool
    phase: str
    ref: Ref
    files: tuple[str, ...] = ()  # that it names, while it is open

    @property
    def title(self) -> str:
        written = self.ref.excerpt[self.title_start :]
        if self.ref.excerpt.startswith("#"):
            written = CHECK_MARK.sub("", written)
        return one_line(self.tags + _EMPHASIS.sub("", written.strip()))

    @property
    def label(self) -> str:
        return f"{self.id} {self.title}".strip()

    @property
    def name(self) -> str:
        return self.id or self.title


class TaskList(Struct, frozen=True):
    tasks: tuple[Task, ...] = ()
    unrecognised: bool = False  # it has text, and no task

    @property
    def open_ended(self) -> bool:
        """There may be more than these, so it cannot be known to have finished."""
        return False

    @property
    def total(self) -> int:
        return len(self.tasks)

    @property
    def done(self) -> int:
        return sum(task.done for task in self.tasks)

    @property
    def finished(self) -> bool:
        return bool(self.tasks) and not self.first_open and not self.open_ended

    @property
    def count(self) -> str:
        return f"{self.done}/{'?' if self.open_ended else self.total}"

    @property
    def extent(self) -> str:
        return f"{self.count} tasks" if self.total else ""

    @property
    def only_checklist_left(self) -> bool:
        numbered = [task.done for task in self.tasks if task.id]
        return bool(numbered) and all(numbered)

    @property
    def first_open(self) -> Task | None:
        return next((task for task in self.tasks if not task.done), None)

    @property
    def checked(self) -> tuple[str, ...]:
        return tuple(task.name for task in self.tasks if task.done)


@lru_cache(maxsize=256)
def role(name: str) -> str:
    """executor, reviewer, human or coordinator, if the name is one of those; else the name in lower case."""
    folded = name.casefold()
    return next((known for known, words in _ROLES.items() if any(w in folded for w in words)), folded)


class TaskNames:
    """Turns a written task reference into the ids of the run's tasks."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._positions = {
            sys.intern(task_id.casefold()): n for n, task_id in reversed(list(enumerate(ids))) if task_id
        }
        self._resolved: dict[str, tuple[str, ...]] = {}

    def __contains__(self, task_id: str) -> bool:
        return task_id.casefold() in self._positions

    def resolve(self, written: str) -> tuple[str, ...]:
        """Each task meant. One that is not listed keeps its name, less any prefix."""
        if written not in self._resolved:
            parts = (part.strip() for part in _SEPARATOR.split(written[:200]))
            found = dict.fromkeys(task for part in parts if part for task in self._resolve_part(part))
            self._resolved[written] = tuple(found)
        return self._resolved[written]

    def at_position(self, written: str) -> str:
        """A bare number is a 0-based position in the list."""
        if written not in self and written.isdecimal() and len(written) < 9 and int(written) < len(self._ids):
            return self._ids[int(written)] or written
        return written

    def _resolve_part(self, part: str) -> Sequence[str]:
        if (position := self._find(part)) is not None:
            return [self._ids[position]]
        if ends := _RANGE.fullmatch(_PREFIX.sub("", part)):
            first, last = self._find(ends[1]), self._find(ends[2])
            if first is not None:
                # With no task at the far end, the dash began a suffix such as -UPDATE.
                stop = last if last is not None and last > first else first
                return [task_id for task_id in self._ids[first : stop + 1] if task_id]
        named = _AMONG_WORDS.search(part)
        if named and named[1] != part and self._find(named[2]) is not None:
            return self._resolve_part(named[1])
        bare = _T_PREFIX.sub("", _PREFIX.sub("", part))
        return [ALL_TASKS if bare.casefold() == ALL_TASKS else bare or part]

    def _find(self, written: str) -> int | None:
        name = _PREFIX.sub("", written.strip()).casefold()
        position = self._positions.get(name)
        return self._positions.get(_T_PREFIX.sub("", name)) if position is None else position


_LABEL = re.compile(
    r"\s*(?:[-*+] +)?(?:\*\*([^*]{1,40}?):?\*\* ?:?|(Do|Files?|Done when|Verify|Commit):|_\w+:)"
)
_PATH = re.compile(r"[\w@+./-]*[./][\w@+./\[\]-]*[\w\]]")
_MOST_PATHS = 40


def task_field(body: str, *names: str) -> str:
    """The text under the first label that starts with one of `names`, which are in lower case. The plan's
    are in bold, and an agent may put its result above one, under the same name."""
    return _field(body, names, only_bold=True) or _field(body, names, only_bold=False)


def _field(body: str, names: tuple[str, ...], only_bold: bool) -> str:
    found: list[str] | None = None
    indent, fenced = 0, False
    for line in body.split("\n"):
        label = None if fenced else _LABEL.match(line[:HEAD_WIDTH])
        fenced ^= line.lstrip().startswith("```")
        if found is not None:
            if line.strip() == "---" or (label and len(line) - len(line.lstrip()) <= indent):
                break
            found.append(line)
        elif label and (label[1] or (not only_bold and label[2]) or "").lower().startswith(names):
            found, indent = [line[label.end() :]], len(line) - len(line.lstrip())
    first, *rest = found or [""]
    lines = [first.strip(), *textwrap.dedent("\n".join(rest)).split("\n")]
    return "\n".join(line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith("```"))


def named_files(body: str) -> list[str]:
    """Whatever looks like a path, as written."""
    written = task_field(body, "file")
    words = [*re.findall(r"`([^`\n]+)`", written), *re.split(r"[\s,;:()`*\"']+", written)]
    return list(dict.fromkeys(word for word in words if _PATH.fullmatch(word[:200].replace(" ", ""))))[
        :_MOST_PATHS
    ]
