"""Reads a list of boxes as each tool counts it."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reviewtop.formats.ralph.parse.boxes import is_cut_box, read_box
from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.io.files import Unreadable
from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.tasks import Task, TaskList

_LONGEST = 2 * 1024 * 1024  # characters. Parsing far more would hold up the other runs
_BULLET = r"(\s*)(?:[-*+]|\d{1,9}[.)])\s*"
_BOX = re.compile(rf"{_BULLET}\[\s*([^\]\s]?)\s*\](\\?\*(?=\s))?(?:(?<=[\sxX]\])|(?![(\[]))\s*")
_NUMBER = re.compile(
    r"[*_`]{0,2}(?:Task )?(\d+[a-z]?(?:\.\d+[a-z]?)+|\d+[a-z]?(?=[.:)])|T\d+)[.:)*_`]{0,4}\s+"
)
_T_ID = re.compile(
    r"[*_`~\[]{0,3}(T(?:ASK|[A-Z])?[-_]?\d+[A-Za-z]{0,2}(?:[.-]\d+[a-z]?)*)\b[:.*_`~\]]{0,4}\s*"
)
_TAGS = re.compile(r"(?:\[(?!T\d)[^\]]{1,20}\] *)*")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)$")
_HEADING = re.compile(r"(#{1,6}) +(.*)")


class PlanTasks(TaskList, frozen=True):
    begun: Task | None = None  # the one that is marked as in progress
    optional: int = 0  # how many are left out for being so, and not begun
    uncounted: tuple[Ref, ...] = ()  # the other open boxes that are no tasks


class _Item(NamedTuple):
    row: int  # its line's index
    indent: int
    mark: str
    id: str
    title_start: int
    optional: bool = False
    tags: str = ""

    @property
    def done(self) -> bool:
        return self.mark in ("x", "X")


class _Page:
    def __init__(self, text: str, file: str) -> None:
        if len(text) > _LONGEST:
            raise Unreadable(file, "file_too_large", "is over the limit of 2 MiB for a plan", "Split it up.")
        self.file, self.lines = file, markdown_lines(text)
        if is_cut_box(self.lines[-1]):
            raise Unreadable(file, "half_written", "ends in the middle of a box", "Complete its last line.")
        self.fenced = set(self._fenced())

    def items(self) -> Iterator[_Item]:
        for index, line in enumerate(self.lines):
            if "[" in line and (box := _BOX.match(line[:HEAD_WIDTH])):
                number = _NUMBER.match(line, box.end(), HEAD_WIDTH)
                name, end = (number[1], number.end()) if number else ("", box.end())
                yield _Item(index, len(box[1].expandtabs(4)), box[2], name, end, bool(box[3]))

    def tasks(self, items: Iterable[_Item], ends: Iterable[_Item] = ()) -> tuple[Task, ...]:
        """Each runs on to the next one, a heading or one of `ends`, in the last main heading's section."""
        starts = {item.row: item for item in items}
        headings = {
            n: heading
            for n, line in enumerate(self.lines)
            if line[:1] == "#" and n not in self.fenced and (heading := _HEADING.match(line[:HEAD_WIDTH]))
        }
        marks, section, tasks = sorted({*starts, *headings, *(end.row for end in ends)}), "", []
        for mark, end in zip(marks, [*marks[1:], len(self.lines)], strict=False):
            if item := starts.get(mark):
                ref = ref_to(self.file, self.lines, mark, end)
                tasks.append(Task(sys.intern(item.id), item.tags, item.title_start, item.done, section, ref))
            elif mark in headings and len(headings[mark][1]) == 2:
                section = one_line(headings[mark][2])
        return tuple(tasks)

    def open_boxes(self, items: Iterable[_Item]) -> tuple[Ref, ...]:
        return tuple(ref_to(self.file, self.lines, item.row) for item in items if not item.done)

    @property
    def has_text(self) -> bool:
        return any(line.strip() and not line.startswith("#") for line in self.lines)

    def _fenced(self) -> Iterator[int]:
        """A fence that never closes hides nothing."""
        fence, opened = "", 0
        for index, line in enumerate(self.lines):
            if ("```" in line or "~~~" in line) and (mark := _FENCE.match(line[:HEAD_WIDTH])):
                # One that names a language opens a block, so the one before it was left open.
                if not fence or (mark[1] == fence and mark[2].strip()):
                    fence, opened = mark[1], index
                elif mark[1].startswith(fence) and not mark[2].strip():
                    yield from range(opened, index)
                    fence = ""


def every_box(text: str, file: str) -> PlanTasks:
    """As OpenSpec counts: parents beside their children, and in fences too."""
    page = _Page(text, file)
    tasks = page.tasks(page.items())
    return PlanTasks(tasks, unrecognised=not tasks and page.has_text)


def leaves(text: str, file: str) -> PlanTasks:
    """For Kiro: the tasks that have no sub-tasks, less the optional ones that were never begun."""
    page = _Page(text, file)
    items = [item for item in page.items() if item.row not in page.fenced]
    counted: list[_Item] = []
    begun: list[int] = []  # positions in `counted`, of those that are marked themselves
    begun_above: list[int] = []
    parents: list[_Item] = []
    optional = 0
    for item, following in zip(items, [*items[1:], None], strict=False):
        while parents and not _is_under(item, parents[-1]):
            parents.pop()
        if following and _is_under(following, item):
            parents.append(item)
        elif not item.mark and any(each.optional for each in (item, *parents)):
            optional += 1
        else:
            begun += [len(counted)] * (item.mark == "-")
            begun_above += [len(counted)] * (not item.done and any(each.mark == "-" for each in parents))
            counted.append(item)
    tasks = page.tasks(counted, ends=items)
    current = next((tasks[position] for position in (*begun, *begun_above)), None)
    return PlanTasks(tasks, not items and page.has_text, current, optional)


def _is_under(item: _Item, parent: _Item) -> bool:
    """Older lists do not indent their sub-tasks."""
    if item.id and parent.id and item.id.startswith(f"{parent.id}."):
        return True
    is_sibling = item.id and parent.id and item.id.count(".") <= parent.id.count(".")
    return item.indent > parent.indent and not is_sibling


def boxes_with_ids(text: str, file: str) -> PlanTasks:
    """For spec-kit, whose tasks are T001 and so on. Its other boxes are checklists."""
    page = _Page(text, file)
    items = [item for n in range(len(page.lines)) if n not in page.fenced and (item := _t_item(page, n))]
    tasks = page.tasks(item for item in items if item.id)
    # Early lists made a heading of each task, and some models number them in a way of their own.
    tasks = tasks or tuple(task for task in parse_tasks(text, file).tasks if task.id)
    starts = {task.ref.line for task in tasks}
    within = {
        n for task in tasks if not task.done for n in range(task.ref.line or 0, task.ref.last_line or 0)
    }
    others = (
        item for item in items if item.row + 1 not in starts and not (item.indent and item.row in within)
    )
    return PlanTasks(tasks, not tasks and page.has_text, uncounted=page.open_boxes(others))


def _t_item(page: _Page, index: int) -> _Item | None:
    line = page.lines[index]
    if not (box := read_box(line)):
        return None
    mark, start = "x" if box.checked else "", line.find("]", 0, HEAD_WIDTH) + 1
    start += len(line[start:HEAD_WIDTH]) - len(line[start:HEAD_WIDTH].lstrip())
    tags = _TAGS.match(line, start, HEAD_WIDTH)
    if tags and (named := _T_ID.match(line, tags.end(), HEAD_WIDTH)):
        return _Item(index, box.indent, mark, named[1], named.end(), tags=tags[0])
    name = box.name.id if _T_ID.fullmatch(box.name.id) else ""
    return _Item(index, box.indent, mark, name, box.name.end, tags=box.name.tags)
