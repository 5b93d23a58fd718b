"""The pasts of tasks that are worded in one file, such as a plan, and ticked in another."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from msgspec.structs import replace

from reviewtop.io.files import decode
from reviewtop.io.lines import SourceFiles, markdown_lines
from reviewtop.model.settings import DEFAULTS
from reviewtop.model.text import clean
from reviewtop.runs.audit.cursor import Wording, wording_of
from reviewtop.runs.audit.ledger import Edit, Ledger, TaskPast
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts
from reviewtop.runs.files import RunFiles
from reviewtop.runs.history.attribution import BoxChange
from reviewtop.runs.sources.versions import FileHistory, KnownVersion
from reviewtop.runs.tasks import Task, task_field

_MOST_WORDINGS, _MOST_STEPS = 30, 60
_STEP = re.compile(r"[-*+] \[[ xX]\] +(.+)")

Wordings = dict[str, Wording]


def wording_role(facts: Facts) -> str:
    """Of the file that words its tasks. Empty if that is the file of its ticks."""
    location, file = facts.files.location, next((task.ref.file for task in facts.tasks.tasks), "")
    return next((r for r in location.files if r != location.ticks and location.path(r) == file), "")


class Apart:
    """It reads each version of either file once."""

    def __init__(self, history: FileHistory, make_facts: Callable[..., Facts]) -> None:
        self._history, self._make_facts = history, make_facts
        self._checked: dict[object, Sequence[str] | None] = {}
        self._worded: dict[object, Wordings] = {}
        self._names: list[str] = []

    def pasts(self, evidence: Evidence) -> tuple[list[tuple[Task, TaskPast]], Ledger, list[BoxChange]]:
        tasks, files, role = evidence.facts.tasks.tasks, evidence.files, wording_role(evidence.facts)
        boxes = list(self._boxes(evidence))
        ticks = {box.task: Edit(box.time, box.commit) for box in boxes if box.checked}
        sources = SourceFiles(files.past_contents)
        today = {task.name: _asked(task, sources.lines(task.ref.file)) for task in tasks}
        versions = [*self._wordings(files, role), (evidence.modified.get(role, evidence.last_written), today)]
        ledger: Ledger = {}
        for task in tasks:
            known = [(time, wordings[task.name]) for time, wordings in versions if task.name in wordings]
            first, last = known[0][1], today[task.name]._replace(done=task.done)
            if task.done and (tick := ticks.get(task.name)):
                then = next((wording for time, wording in reversed(known) if time <= tick.time), first)
                ledger[task.name] = TaskPast(first, last, tick, then, then._replace(done=True))
            else:
                ledger[task.name] = TaskPast(first, last)
        for (_, before), (time, after) in pairwise(versions):
            for name in before.keys() - after.keys() - today.keys():
                ledger[name] = TaskPast(before[name], before[name], deleted=Edit(time, None))
        return [(task, ledger[task.name]) for task in tasks], ledger, boxes

    def _boxes(self, evidence: Evidence) -> Iterator[BoxChange]:
        files, role = evidence.files, evidence.files.location.ticks
        if (names := [task.name for task in evidence.facts.tasks.tasks]) != self._names:
            self._names, self._checked = names, {}
        known = self._history.known_versions(role)
        for version, data in self._unread(role, known, self._checked):
            self._checked[hash(version.key)] = self._facts(files, role, data).tasks.checked if data else None
        states = [(v.time, v.commit, self._checked[hash(v.key)]) for v in known]
        states.append(
            (evidence.modified.get(role, evidence.last_written), None, evidence.facts.tasks.checked)
        )
        before: Sequence[str] | None = None
        for time, commit, checked in states:
            if checked is not None:
                changed = (name for name in names if (name in checked) != (name in (before or ())))
                yield from (
                    BoxChange(name, name in checked, time, commit, before is None) for name in changed
                )
                before = checked

    def _wordings(self, files: RunFiles, role: str) -> Iterator[tuple[datetime, Wordings]]:
        known = self._history.known_versions(role) if role else []
        known = known[:1] + known[1:][-_MOST_WORDINGS:]
        for version, data in self._unread(role, known, self._worded):
            lines, path = markdown_lines(decode(data or b"")), files.location.path(role)
            tasks = self._facts(files, role, data).tasks.tasks if data else ()
            self._worded[hash(version.key)] = {t.name: _asked(t, lines) for t in tasks if t.ref.file == path}
        return ((version.time, found) for version in known if (found := self._worded[hash(version.key)]))

    def _unread(
        self, role: str, known: Sequence[KnownVersion], read: Container[object]
    ) -> Iterator[tuple[KnownVersion, bytes | None]]:
        unread = [version for version in known if hash(version.key) not in read]
        return zip(unread, self._history.contents(role, [version.key for version in unread]), strict=True)

    def _facts(self, files: RunFiles, role: str, data: bytes) -> Facts:
        value = self._history.parse(role, data).value
        values = {name: each for name, each in {**files.values, role: value}.items() if each is not None}
        return self._make_facts(replace(files, values=values), (), DEFAULTS)


def _asked(task: Task, lines: Sequence[str]) -> Wording:
    """Such a plan spells out its code. What it asks is its files and its steps, or else its prose."""
    if (task.ref.line or 1) > len(lines):  # it has been cut short since it was parsed
        return Wording(task.id, task.title, "", False, task.name)
    whole = wording_of(task, lines)._replace(done=False)
    prose, fenced = [], False
    for line in lines[task.ref.line or 1 : task.ref.last_line or task.ref.line]:
        fenced ^= (is_fence := line.lstrip().startswith("```"))
        prose += [] if fenced or is_fence or line.strip() in ("", "---") else [clean(line)]
    steps = [step[1] for line in prose if (step := _STEP.match(line))] or prose
    fields = {"Files": task_field(whole.body, "file").split("\n"), "Do": steps[:_MOST_STEPS]}
    parts = (
        f"**{label}:**\n" + "\n".join(f"    {line.replace('**', '')}" for line in said)
        for label, said in fields.items()
        if any(said)
    )
    return whole._replace(body="\n".join(parts))
