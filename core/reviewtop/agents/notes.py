"""What is kept of a transcript. Its words are searched for names and paths, and never stored."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from reviewtop.agents.jobs import Jobs
from reviewtop.io.jsonl import Record
from reviewtop.model.agents import Clue, ClueKind, Clues, Role
from reviewtop.model.times import from_epoch, parse_time

_MOST_CLUES_OF_A_KIND = 12
_MOST_OPEN_CALLS = 50
_SEARCHED = 4000
_TOOL_NAME = re.compile(r"[\w:.-]{1,60}")
_PATH = re.compile(r"[\w.~-]*(?:/[\w.@+-]+)+")


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def words(value: object) -> str:
    return value[:_SEARCHED] if isinstance(value, str) else ""


def epoch_time(value: object, per_second: int = 1) -> datetime | None:
    return from_epoch(value / per_second) if isinstance(value, int | float) and 0 < value < 1e15 else None


def tool_name(value: object) -> str:
    return value if isinstance(value, str) and _TOOL_NAME.fullmatch(value) else "a tool"


class Call(NamedTuple):
    tool: str
    time: datetime | None


class Part(NamedTuple):
    """An agent's role, with the evidence for it."""

    role: Role | None = None
    evidence: str = ""
    guessed: bool = False


class Notes:
    def __init__(self, known: Sequence[Clues]) -> None:
        self._known = known
        self.cwd = ""  # the latest
        self.first_event: datetime | None = None
        self.last_event: datetime | None = None
        self.has_conversation = False
        self.resets_at: datetime | None = None
        self.plugin = ""
        self.open_calls: dict[str, Call] = {}
        # Why it is taken for each; a set-up that names its role outranks what it was seen to do.
        self.set_up_as_reviewer = self.drives = self.reviews = ""
        self.ticks_in = ""
        self.jobs = Jobs(known)
        self._clues: dict[tuple[ClueKind, str], Clue] = {}

    @property
    def clues(self) -> tuple[Clue, ...]:
        return tuple(reversed(self._clues.values()))

    @property
    def open_call(self) -> Call | None:
        return next(reversed(self.open_calls.values()), None)

    @property
    def landmarks(self) -> tuple[bytes, ...]:
        """What marks the records that are still worth fetching from the middle of a long transcript."""
        raise NotImplementedError

    def take(self, record: Record) -> None:
        raise NotImplementedError

    def skip_ahead(self) -> None:
        """What follows is from much later, so only who the agent is still holds."""
        self.has_conversation = False
        self.open_calls.clear()
        self.jobs.was_busy()

    @property
    def part(self) -> Part:
        if self.set_up_as_reviewer:
            return Part(Role.REVIEWER, self.set_up_as_reviewer)
        if self.drives:
            return Part(Role.EXECUTOR, self.drives)
        if self.reviews:
            return Part(Role.REVIEWER, self.reviews, guessed=True)
        # The hook speaks to whichever session stops, a person's chat included.
        if self.ticks_in and any(kind is ClueKind.HOOK for kind, _ in self._clues):
            return Part(Role.EXECUTOR, f"the hook sends it on, and it edits {self.ticks_in}", guessed=True)
        return Part()

    def _dated(self, record: Record) -> datetime | None:
        if time := parse_time(record.get("timestamp")):
            self.first_event, self.last_event = self.first_event or time, max(time, self.last_event or time)
            self.jobs.time = time
        return time

    def _call(self, call_id: object, name: object, time: datetime | None) -> None:
        self.jobs.was_busy()
        self.open_calls[words(call_id)] = Call(tool_name(name), time)
        if len(self.open_calls) > _MOST_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]

    def _clue(self, kind: ClueKind, subject: str, task_index: int | None = None) -> None:
        self._clues.pop((kind, subject), None)
        self._clues[kind, subject] = Clue(kind, subject, task_index)
        if len(alike := [key for key in self._clues if key[0] is kind]) > _MOST_CLUES_OF_A_KIND:
            del self._clues[alike[0]]

    def _ran_command(self, plugin: str, command: str, arguments: str | None, hires: bool = True) -> None:
        if hires:
            self.jobs.ran(f"{plugin}:{command}" if command else plugin, arguments)
        if not any(plugin.startswith(clues.plugin) and command in clues.commands for clues in self._known):
            return
        self.plugin, self.drives = tool_name(plugin), f"it ran the {command} command"
        if arguments is not None:
            self._clue(ClueKind.COMMAND, next(iter(arguments.split()), ""))

    def reviewer_named(self, agent: str) -> str:
        """The reviewer that an agent's name or type stands for, if any."""
        return next((c.reviewer for c in self._known if c.reviewer and agent.endswith(c.reviewer)), "")

    def _delegated_to(self, agent: str) -> None:
        if executor := next(
            (c.executor for c in self._known if c.executor and agent.endswith(c.executor)), ""
        ):
            self.drives = self.drives or f"it hands tasks to {executor}"
        elif reviewer := self.reviewer_named(agent):
            self.reviews = f"it runs {reviewer}"

    def _prompted(self, text: str) -> None:
        for clues in self._known:
            if clues.reviewer and clues.reviewer in text:
                self.reviews = f"its prompt names {clues.reviewer}"

    def _told(self, kind: ClueKind, text: str) -> None:
        """By the stop hook, or by a task handed to a subagent."""
        for clues in self._known:
            if name := _found(clues.hook if kind is ClueKind.HOOK else clues.delegation, text):
                index = _found(clues.task_index, text)
                self._clue(kind, _found(clues.path, text) or name, int(index) if index else None)

    def _touched(self, path: str, writes: bool, ticks: bool = False) -> None:
        self.jobs.touched(path, writes, ticks)
        if path:
            self._clue(ClueKind.WRITE if writes else ClueKind.READ, path)
        for clues in self._known if writes else ():
            if clues.reviews_file and path.endswith(clues.reviews_file):
                self.reviews = f"it writes {clues.reviews_file}"
            if clues.tasks_file and path.endswith(clues.tasks_file):
                self.ticks_in = clues.tasks_file

    def _ran_shell(self, command: str) -> None:
        self.jobs.ran_shell(command)
        for word in command.split()[:200]:
            if "/" in word and (path := _PATH.search(word[:300])):
                self._clue(ClueKind.READ, path[0])
        for file in (clues.reviews_file for clues in self._known if clues.reviews_file and ">>" in command):
            if re.search(rf">> ?\S*{re.escape(file)}", command):
                self.reviews = f"it writes {file}"


def inherited_part(lineage: Sequence[Notes]) -> Part:
    """Of a conversation that went on through several transcripts, newest first."""
    parts = [notes.part for notes in lineage if notes.part.role]
    return next((part for part in parts if part.role is parts[0].role and not part.guessed), None) or (
        parts[0] if parts else Part()
    )


def _found(pattern: re.Pattern[str] | None, text: str) -> str:
    match = pattern.search(text) if pattern else None
    return match[match.lastindex or 0] if match else ""
