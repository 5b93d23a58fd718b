"""Parses tasks.md, whose tasks are boxes or, failing that, headings."""

import re
import sys
from collections.abc import Iterator

from reviewtop.formats.ralph.parse.boxes import (
    Box,
    Name,
    first_id,
    has_loose_box,
    is_cut_box,
    name_in_capitals,
    read_box,
    read_name,
)
from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.model.text import clean, one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.tasks import CHECK_MARK, Task, TaskList, named_files

_HEADING = re.compile(r"#{2,6} +(?:[✓✔✅☑⬜☐]\ufe0f? *|\[[ xX]\] *)?(.*)")
_STATUS = re.compile(r"\W*status\W*?:[*_ ]*(.*)", re.IGNORECASE)
_FIELD = re.compile(r"(\s+)[-*] (?:\*\*|(?=[\w ]+:))(Do|Files|Done when|Verify|Commit)\b", re.IGNORECASE)
_FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?([A-Z_]{2,40})\b""")
_PHASE = re.compile(r"#{2,3} +((?:Phase|Fase)\b.*)", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
_DEEPEST_TASK = 3
_LONGEST_BODY = 4000
# How `reopen` marks a fix task's title, and a task that it moved.
REOPENED, REOPENED_FIELD = "Reopened:", "  - **Reopened**:"


class SpecTasks(TaskList, frozen=True):
    # The lines that the harness's taskIndex counts through: fenced or not, lower-case boxes only.
    harness_lines: tuple[int, ...] = ()
    open_box: Ref | None = None  # the first line that smart-ralph's hook takes for work left
    open_subtasks: tuple[Ref, ...] = ()  # with an id, under a checked task
    uncounted: tuple[Ref, ...] = ()  # the other open boxes that are neither tasks nor part of an open one
    missed_task: Ref | None = None  # the first of those with an id of its own
    unnamed_work: bool = False  # an open task has no id, but has a task's fields
    reopened_fields: tuple[int, ...] = ()  # their lines

    @property
    def only_checklist_left(self) -> bool:
        return super().only_checklist_left and not self.unnamed_work

    def is_reopened(self, task: Task) -> bool:
        """Whether it is the open work that a person sent back."""
        first, last = task.ref.line or 0, task.ref.last_line or 0
        is_fix = task.title.startswith(REOPENED) or f"] {REOPENED} " in task.title
        return not task.done and (is_fix or any(first <= line <= last for line in self.reopened_fields))

    def open_fix_of(self, task_id: str) -> Task | None:
        opening = f"[FIX {task_id}] {REOPENED} "
        return next((task for task in self.tasks if not task.done and task.title.startswith(opening)), None)

    def pointed_at(self, index: int | None) -> Task | None:
        """The task that the harness takes for `taskIndex`."""
        if index is None or not 0 <= index < len(self.harness_lines):
            return None
        return next((task for task in self.tasks if task.ref.line == self.harness_lines[index]), None)


def parse_tasks(text: str, file: str) -> SpecTasks:
    lines = markdown_lines(text)
    boxes = {n: box for n, line in enumerate(lines) if (box := read_box(line))}
    outline = _Outline(lines, boxes, file)
    tasks, headings = list(outline.box_tasks()), outline.numbered_headings()
    if len(headings) > 2 * sum(bool(task.id) for task in tasks):
        tasks = list(outline.heading_tasks(headings))
    open_boxes = [n for n, box in boxes.items() if not box.checked]
    under_checked = {n for task in tasks if task.done and open_boxes for n in _lines_below(task)}
    subtasks = [n for n in open_boxes if n in under_checked and n not in outline.fenced and boxes[n].name.id]
    uncounted = sorted(set(outline.uncounted(open_boxes, tasks)).difference(subtasks))
    ids = {"", *(task.id for task in tasks)}
    return SpecTasks(
        tasks=tuple(tasks),
        harness_lines=tuple(n + 1 for n in boxes if lines[n].startswith(("- [ ]", "- [x]"))),
        open_box=next(
            (ref_to(file, lines, n) for n in open_boxes if lines[n].lstrip().startswith("- [ ]")), None
        ),
        open_subtasks=tuple(ref_to(file, lines, n) for n in subtasks),
        uncounted=tuple(ref_to(file, lines, n) for n in uncounted),
        missed_task=next((ref_to(file, lines, n) for n in uncounted if outline.id_at(n) not in ids), None),
        unnamed_work=any(
            not task.id and not task.done and outline.has_fields((task.ref.line or 1) - 1) for task in tasks
        ),
        reopened_fields=tuple(n + 1 for n, line in enumerate(lines) if line.startswith(REOPENED_FIELD)),
        unrecognised=not tasks and any(line.strip() and not line.startswith("#") for line in lines),
    )


class _Outline:
    """Where the fences, headings and task boxes are, by line index."""

    def __init__(self, lines: list[str], boxes: dict[int, Box], file: str) -> None:
        self._lines, self._boxes, self._file = lines, boxes, file
        self.fenced = {*self._fenced(), *self._here_documents()}
        self._headings = [n for n, line in enumerate(lines) if line[:1] == "#" and n not in self.fenced]

    def box_tasks(self) -> Iterator[Task]:
        for start, end, phase in self._sections(set(self._task_boxes()), self._headings):
            _, checked, name = self._boxes[start]
            name = name if name.id else name_in_capitals(self._lines[start], name.end, self.has_fields(start))
            yield self._task(start, end, name, checked, phase)

    def numbered_headings(self) -> dict[int, Name]:
        found = {n: _HEADING.match(self._lines[n][:HEAD_WIDTH]) for n in self._headings}
        names = {n: read_name(self._lines[n], heading.start(1)) for n, heading in found.items() if heading}
        return {n: name for n, name in names.items() if name.id}

    def uncounted(self, open_boxes: list[int], tasks: list[Task]) -> Iterator[int]:
        """The open boxes that no open task stands for. In a fence, only one with an id may be meant."""
        loose = [n for n, line in enumerate(self._lines) if has_loose_box(line) and n not in self.fenced]
        loose += [len(self._lines) - 1] * is_cut_box(self._lines[-1])
        starts = {(task.ref.line or 1) - 1 for task in tasks}
        others = [n for n in (*open_boxes, *loose) if n not in starts]
        covered = {n for task in tasks if others and not task.done for n in _lines_below(task)}
        return (n for n in others if n not in covered and (n not in self.fenced or self.id_at(n)))

    def id_at(self, index: int) -> str:
        return self._boxes[index].name.id if index in self._boxes else first_id(self._lines[index])

    def has_fields(self, index: int) -> bool:
        """A sub-item is followed by its parent's later fields; a task's own are deeper, or start afresh."""
        below = next((line for line in self._lines[index + 1 : index + 4] if line.strip()), "")
        field, indent = (
            _FIELD.match(below[:HEAD_WIDTH]),
            self._boxes[index].indent if index in self._boxes else 0,
        )
        return field is not None and (len(field[1]) > indent or field[2].lower() == "do")

    def heading_tasks(self, headings: dict[int, Name]) -> Iterator[Task]:
        deepest = max(self._level(n) for n in headings)
        others = [n for n in self._headings if self._level(n) <= deepest]
        for start, end, phase in self._sections(set(headings), others):
            yield self._task(start, end, headings[start], self._is_done(start, end), phase)

    def _sections(self, starts: set[int], headings: list[int]) -> Iterator[tuple[int, int, str]]:
        """Each start, the next start or heading, and the phase that it is in."""
        marks, phase = sorted({*starts, *headings}), ""
        for mark, following in zip(marks, [*marks[1:], len(self._lines)], strict=False):
            if mark in starts:
                yield mark, following, phase
            elif heading := _PHASE.match(self._lines[mark][:HEAD_WIDTH]):
                phase = one_line(heading[1])

    def _task(self, start: int, end: int, name: Name, done: bool, phase: str) -> Task:
        files = () if done else named_files(clean("\n".join(self._lines[start + 1 : end])[:_LONGEST_BODY]))
        ref = ref_to(self._file, self._lines, start, end)
        return Task(sys.intern(name.id), name.tags, name.end, done, phase, ref, tuple(files))

    def _is_done(self, start: int, end: int) -> bool:
        """A heading is done by its own mark, else by its status line, else by all of its boxes."""
        if CHECK_MARK.search(self._lines[start][:HEAD_WIDTH]):
            return True
        below = [n for n in range(start + 1, end) if n not in self.fenced]
        if status := next(filter(None, (_STATUS.match(self._lines[n][:80]) for n in below)), None):
            return bool(CHECK_MARK.match(status[1])) or status[1].lower().startswith(("done", "complete"))
        boxes = [self._boxes[n].checked for n in below if n in self._boxes]
        return bool(boxes) and all(boxes)

    def _level(self, index: int) -> int:
        head = self._lines[index][:8]
        return len(head) - len(head.lstrip("#"))

    def _task_boxes(self) -> Iterator[int]:
        """Those at the margin, and those with an id that were indented by accident."""
        boxes = {n: box for n, box in self._boxes.items() if n not in self.fenced}
        at_margin = {box.name.id for box in boxes.values() if not box.indent}
        above: Box | None = None
        for index in sorted((*boxes, *self._headings)):
            box = boxes.get(index)
            if not box or not box.indent or (box.name.id and self._has_strayed(index, above, at_margin)):
                above = box
                yield from [index] if box else []

    def _has_strayed(self, index: int, above: Box | None, at_margin: set[str]) -> bool:
        indent, _, name = self._boxes[index]
        if indent <= _DEEPEST_TASK and self.has_fields(index):
            return True
        if name.id in at_margin:
            return False  # it only refers to that task
        # It is part of nothing, or is numbered as the next task would be.
        return above is None or (
            indent <= max(_DEEPEST_TASK, above.indent)
            and _DIGITS.sub("0", name.id) == _DIGITS.sub("0", above.name.id)
        )

    def _fenced(self) -> Iterator[int]:
        """A fence that never closes hides nothing."""
        fence: re.Match[str] | None = None
        opened = 0
        for index, line in enumerate(self._lines):
            if ("```" in line or "~~~" in line) and (mark := _FENCE.match(line[:HEAD_WIDTH])):
                # One that names a language opens a block, so the one before it was left open.
                if not fence or (not fence[1] and mark[2] == fence[2] and mark[3].strip()):
                    fence, opened = mark, index
                elif mark[2].startswith(fence[2]) and not mark[3].strip():
                    yield from range(opened, index)
                    fence = None
            elif fence and fence[1] and (box := self._boxes.get(index)) and not box.indent and box.name.id:
                # Indented fences nest or stay open, so a task with an id ends one.
                yield from range(opened, index)
                fence = None

    def _here_documents(self) -> Iterator[int]:
        """Such as the body of a pull request, with boxes of its own. One that is still open at the next
        numbered task hides nothing."""
        closer, opened = "", 0
        for index, line in enumerate(self._lines):
            if closer and line.strip() == closer:
                yield from range(opened + 1, index)
                closer = ""
            elif closer and (box := self._boxes.get(index)) and _DIGITS.search(box.name.id):
                closer = ""
            if not closer and "<<" in line and (mark := _HERE_DOCUMENT.search(line)):
                closer, opened = mark[1], index


def _lines_below(task: Task) -> range:
    return range(task.ref.line or 0, task.ref.last_line or 0)
