"""Parses tasks.md, whose tasks are boxes or, failing that, headings."""

import re
import sys
from collections.abc import Iterator

from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.model.text import clean, one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.tasks import CHECK_MARK, TASK_ID, Task, TaskList, named_files

_BOX = re.compile(
    r"(\s*)(?:[-*+]|\d{1,4}[.)])\s+\[( *[xX✓✔]? *|[~!?/-]|BLOCKED|blocked)\](?!\()(?: - \[[ xX]\])*\s*(.*)"
)
_ID = re.compile(rf"((?:\[[^\]]*\] *)*)[*_`]{{0,3}}(?:Task )?({TASK_ID})[:.]?[*_`]{{0,3}}[:.]?(?:\s+|$)")
_HEADING = re.compile(r"#{2,6} +(?:[✓✔✅☑⬜☐]\ufe0f? *|\[[ xX]\] *)?(.*)")
_STATUS = re.compile(r"\W*status\W*?:[*_ ]*(.*)", re.IGNORECASE)
_FIELD = re.compile(r"(\s+)[-*] \*\*(Do|Files|Done when|Verify|Commit)\b", re.IGNORECASE)
_FENCE = re.compile(r"(\s*)(`{3,}|~{3,})([^`]*)$")
_PHASE = re.compile(r"#{2,3} +((?:Phase|Fase)\b.*)", re.IGNORECASE)
_DEEPEST_TASK = 3
_LONGEST_BODY = 4000


class SpecTasks(TaskList, frozen=True):
    # The lines that the harness's taskIndex counts through: fenced or not, lower-case boxes only.
    harness_lines: tuple[int, ...] = ()
    open_box: Ref | None = None  # the first line that smart-ralph's hook takes for work left
    open_subtasks: tuple[Ref, ...] = ()  # with an id, under a checked task

    def pointed_at(self, index: int | None) -> Task | None:
        """The task that the harness takes for `taskIndex`."""
        if index is None or not 0 <= index < len(self.harness_lines):
            return None
        return next((task for task in self.tasks if task.ref.line == self.harness_lines[index]), None)


def parse_tasks(text: str, file: str) -> SpecTasks:
    lines = markdown_lines(text)
    boxes = {
        n: box for n, line in enumerate(lines) if "[" in line[:24] and (box := _BOX.match(line[:HEAD_WIDTH]))
    }
    outline = _Outline(lines, boxes, file)
    tasks, headings = list(outline.box_tasks()), outline.numbered_headings()
    if len(headings) > 2 * sum(bool(task.id) for task in tasks):
        tasks = list(outline.heading_tasks(headings))
    open_boxes = [n for n, box in boxes.items() if not _is_checked(box)]
    under_checked = {n for task in tasks if task.done and open_boxes for n in _lines_below(task)}
    return SpecTasks(
        tasks=tuple(tasks),
        harness_lines=tuple(n + 1 for n in boxes if lines[n].startswith(("- [ ]", "- [x]"))),
        open_box=next(
            (ref_to(file, lines, n) for n in open_boxes if lines[n].lstrip().startswith("- [ ]")), None
        ),
        open_subtasks=tuple(
            ref_to(file, lines, n)
            for n in open_boxes
            if n in under_checked and n not in outline.fenced and _ID.match(boxes[n][3])
        ),
        unrecognised=not tasks and any(line.strip() and not line.startswith("#") for line in lines),
    )


class _Outline:
    """Where the fences, headings and task boxes are, by line index."""

    def __init__(self, lines: list[str], boxes: dict[int, re.Match[str]], file: str) -> None:
        self._lines, self._boxes, self._file = lines, boxes, file
        self.fenced = set(self._fenced())
        self._headings = [n for n, line in enumerate(lines) if line[:1] == "#" and n not in self.fenced]

    def box_tasks(self) -> Iterator[Task]:
        starts = {n for n in self._boxes if n not in self.fenced and self._is_task(n)}
        for start, end, phase in self._sections(starts, self._headings):
            box = self._boxes[start]
            yield self._task(start, end, box[3], box.start(3), _is_checked(box), phase)

    def numbered_headings(self) -> dict[int, re.Match[str]]:
        found = {n: _HEADING.match(self._lines[n][:HEAD_WIDTH]) for n in self._headings}
        return {n: heading for n, heading in found.items() if heading and _ID.match(heading[1])}

    def heading_tasks(self, headings: dict[int, re.Match[str]]) -> Iterator[Task]:
        deepest = max(self._level(n) for n in headings)
        others = [n for n in self._headings if self._level(n) <= deepest]
        for start, end, phase in self._sections(set(headings), others):
            heading = headings[start]
            yield self._task(start, end, heading[1], heading.start(1), self._is_done(start, end), phase)

    def _sections(self, starts: set[int], headings: list[int]) -> Iterator[tuple[int, int, str]]:
        """Each start, the next start or heading, and the phase that it is in."""
        marks, phase = sorted({*starts, *headings}), ""
        for mark, following in zip(marks, [*marks[1:], len(self._lines)], strict=False):
            if mark in starts:
                yield mark, following, phase
            elif heading := _PHASE.match(self._lines[mark][:HEAD_WIDTH]):
                phase = one_line(heading[1])

    def _task(self, start: int, end: int, words: str, column: int, done: bool, phase: str) -> Task:
        named = _ID.match(words)
        task_id, tags, skipped = (sys.intern(named[2]), named[1], named.end()) if named else ("", "", 0)
        files = () if done else named_files(clean("\n".join(self._lines[start + 1 : end])[:_LONGEST_BODY]))
        ref = ref_to(self._file, self._lines, start, end)
        return Task(task_id, tags, column + skipped, done, phase, ref, tuple(files))

    def _is_done(self, start: int, end: int) -> bool:
        """A heading is done by its own mark, else by its status line, else by all of its boxes."""
        if CHECK_MARK.search(self._lines[start][:HEAD_WIDTH]):
            return True
        below = [n for n in range(start + 1, end) if n not in self.fenced]
        if status := next(filter(None, (_STATUS.match(self._lines[n][:80]) for n in below)), None):
            return bool(CHECK_MARK.match(status[1])) or status[1].lower().startswith(("done", "complete"))
        boxes = [_is_checked(self._boxes[n]) for n in below if n in self._boxes]
        return bool(boxes) and all(boxes)

    def _level(self, index: int) -> int:
        head = self._lines[index][:8]
        return len(head) - len(head.lstrip("#"))

    def _is_task(self, index: int) -> bool:
        indent, words = self._boxes[index].group(1, 3)
        if not indent:
            return True
        # A sub-item is followed by its parent's later fields; a task's own are deeper, or start afresh.
        below = next((line for line in self._lines[index + 1 : index + 4] if line.strip()), "")
        field = _FIELD.match(below[:HEAD_WIDTH])
        has_own_fields = field is not None and (len(field[1]) > len(indent) or field[2].lower() == "do")
        return len(indent) <= _DEEPEST_TASK and bool(_ID.match(words)) and has_own_fields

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
            elif fence and fence[1] and (box := self._boxes.get(index)) and not box[1] and _ID.match(box[3]):
                # Indented fences nest or stay open, so a task with an id ends one.
                yield from range(opened, index)
                fence = None


def _is_checked(box: re.Match[str]) -> bool:
    return box[2].strip() in ("x", "X", "✓", "✔")


def _lines_below(task: Task) -> range:
    return range(task.ref.line or 0, task.ref.last_line or 0)
