"""A plan's tasks, which are headings. Its boxes are only steps."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.runs.tasks import Task, named_files

TASK_WORD = (
    r"(?:Task|Tarea|Tarefa|Tâche|Aufgabe|Taak|Attività|Zadanie|Задача|Görev|任务|任務|タスク|태스크|작업)"
)
_HEADING = re.compile(r"(#{1,6})[ \t]+")
_TITLE = r"\**[ \t]*[:：.)—–-]*[ \t]*"
# The tool's own script knows only the first. A plan that has none of those may still say what its tasks are.
_SPELLINGS = (
    re.compile(rf"#+[ \t]+\W{{0,4}}Task[ \t]+0*(\d{{1,4}})(?!\d)((?:\.\d{{1,3}})?[a-z]?(?![a-z]))?{_TITLE}"),
    re.compile(
        rf"#+[ \t]+\W{{0,4}}(?i:{TASK_WORD})[ \t]*0*(\d{{1,4}}|[A-Z]{{1,2}}\d{{1,3}}|[A-Z])\b(){_TITLE}"
    ),
)
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([^`]*)$")


class Plan(Struct, frozen=True):
    tasks: tuple[Task, ...] = ()
    parts: Mapping[str, tuple[str, ...]] = {}  # of a task that is written as 4a and 4b, or as 4.1 and 4.2


class _Heading(NamedTuple):
    line: int
    level: int
    task: re.Match[str] | None


def parse_plan(text: str, file: str) -> Plan:
    lines = markdown_lines(text)
    marked = [(n, len(found[1])) for n in _outside_fences(lines) if (found := _HEADING.match(lines[n][:16]))]
    for spelling in _SPELLINGS:
        headings = [_Heading(n, level, spelling.match(lines[n][:HEAD_WIDTH])) for n, level in marked]
        if any(heading.task for heading in headings):
            return _plan(headings, lines, file)
    return Plan()


def _plan(headings: list[_Heading], lines: list[str], file: str) -> Plan:
    firsts: dict[str, _Heading] = {}
    ends: dict[str, int] = {}
    parts: dict[str, dict[str, None]] = {}
    current = ""
    for heading in headings:
        name = heading.task[1] if heading.task else ""
        if current and name != current and (name or heading.level <= firsts[current].level):
            ends[current], current = heading.line, ""
        if heading.task and name not in firsts:
            firsts[name], current = heading, name
        if heading.task and heading.task[2]:
            parts.setdefault(name, {})[name + heading.task[2]] = None
    tasks = []
    for name, first in firsts.items():
        end = ends.get(name, len(lines))
        files = tuple(named_files("\n".join(lines[first.line + 1 : min(end, first.line + 40)])))
        start = first.task.end() if first.task else 0
        tasks.append(Task(name, "", start, False, "", ref_to(file, lines, first.line, end), files))
    return Plan(tuple(tasks), {name: tuple(written) for name, written in parts.items()})


def _outside_fences(lines: list[str]) -> Iterator[int]:
    """Plans quote Markdown, with fences in fences of the same length. A fence that is never closed must not
    hide the tasks after it, or the run would seem to finish early."""
    fences = {n: found for n, line in enumerate(lines) if (found := _FENCE.match(line[:HEAD_WIDTH]))}
    for nests in (True, False):
        outside: list[int] = []
        opened: list[str] = []
        for n, line in enumerate(lines):
            if not (fence := fences.get(n)):
                outside += [n] if not opened and line.startswith("#") else []
            elif not opened or (fence[2] and nests and fence[1].startswith(opened[-1])):
                opened.append(fence[1])
            elif not fence[2] and fence[1].startswith(opened[-1]):
                opened.pop()
        if not opened:
            return iter(outside)
    return (n for n, line in enumerate(lines) if line.startswith("##"))
