"""Parses tasks.md."""

import re
import sys

from msgspec import Struct

from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref
from reviewtop.spec.parse.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.spec.parse.names import TASK_ID

_BOX = re.compile(r"( {0,3})[-*+]\s+\[([ xX~!?/-]|BLOCKED|blocked)\](?!\()(?: - \[[ xX]\])*\s*(.*)")
_ID = re.compile(rf"((?:\[[^\]]*\] *)*)(?:\*\*)?(?:Task )?({TASK_ID})(?:[:.]?\*\*)?[:.]?(?:\s+|$)")
_FIELD = re.compile(r"(\s+)[-*] \*\*(Do|Files|Done when|Verify|Commit)\b", re.IGNORECASE)
_FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")
_PHASE = re.compile(r"#{2,3} +((?:Phase|Fase)\b.*)", re.IGNORECASE)


class Task(Struct, frozen=True, gc=False):
    id: str  # empty if it has none, and not always unique
    tags: str  # any that came before the id
    title_start: int  # in its line
    done: bool
    phase: str
    ref: Ref

    @property
    def title(self) -> str:
        return one_line(self.tags + self.ref.excerpt[self.title_start :])

    @property
    def label(self) -> str:
        return f"{self.id} {self.title}".strip()


class TaskList(Struct, frozen=True):
    tasks: tuple[Task, ...] = ()
    done: int = 0
    # The lines that the harness's taskIndex counts through: fenced or not, lower-case boxes only.
    harness_lines: tuple[int, ...] = ()

    @property
    def total(self) -> int:
        return len(self.tasks)

    @property
    def finished(self) -> bool:
        return 0 < self.total == self.done

    @property
    def first_open(self) -> Task | None:
        return next((task for task in self.tasks if not task.done), None)

    def pointed_at(self, index: int) -> Task | None:
        """The task that the harness takes for `taskIndex`."""
        if not 0 <= index < len(self.harness_lines):
            return None
        return next((task for task in self.tasks if task.ref.line == self.harness_lines[index]), None)


def parse_tasks(text: str, file: str) -> TaskList:
    lines = markdown_lines(text)
    tasks: list[Task] = []
    harness_lines: list[int] = []
    fence: re.Match[str] | None = None
    current: tuple[int, re.Match[str]] | None = None
    phase = ""

    def close(end: int) -> None:
        if current:
            tasks.append(_task(current[1], phase, ref_to(file, lines, current[0], end)))

    for index, line in enumerate(lines):
        if "```" in line or "~~~" in line:
            fence = _fence_after(line[:HEAD_WIDTH], fence)
        if line.startswith("#"):
            if not fence:
                close(index)
                current = None
                if heading := _PHASE.match(line[:HEAD_WIDTH]):
                    phase = one_line(heading[1])
        elif "[" in line[:8] and (box := _BOX.match(line[:HEAD_WIDTH])):
            if line.startswith(("- [ ]", "- [x]")):
                harness_lines.append(index + 1)
            if _is_task(box, fence, lines, index):
                close(index)
                current, fence = (index, box), None
    close(len(lines))
    return TaskList(tuple(tasks), sum(task.done for task in tasks), tuple(harness_lines))


def _fence_after(line: str, fence: re.Match[str] | None) -> re.Match[str] | None:
    mark = _FENCE.match(line)
    if not mark or not fence:
        return mark or fence
    return None if mark[2].startswith(fence[2]) and not mark[3].strip() else fence


def _is_task(box: re.Match[str], fence: re.Match[str] | None, lines: list[str], index: int) -> bool:
    if box[1]:
        below = next((line for line in lines[index + 1 : index + 4] if line.strip()), "")
        return not fence and bool(_ID.match(box[3])) and _has_own_fields(len(box[1]), below)
    # Indented fences nest or stay open, so a task with an id ends one.
    return not fence or bool(fence[1] and _ID.match(box[3]))


def _has_own_fields(indent: int, below: str) -> bool:
    # A sub-item is followed by its parent's later fields; a task's own are deeper, or start afresh.
    field = _FIELD.match(below[:HEAD_WIDTH])
    return field is not None and (len(field[1]) > indent or field[2].lower() == "do")


def _task(box: re.Match[str], phase: str, ref: Ref) -> Task:
    named = _ID.match(box[3])
    task_id, tags, skipped = (sys.intern(named[2]), named[1], named.end()) if named else ("", "", 0)
    return Task(task_id, tags, box.start(3) + skipped, box[2] in "xX", phase, ref)
