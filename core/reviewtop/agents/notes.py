"""What is kept of a transcript. Its words are searched for names and paths, and never stored."""

import re
from datetime import datetime
from typing import Any

from reviewtop.io.jsonl import Record
from reviewtop.model.agents import Clue, ClueKind, Role
from reviewtop.model.times import from_epoch, parse_time

_MOST_CLUES_OF_A_KIND = 12
_MOST_OPEN_CALLS = 50
_SEARCHED = 4000
_TOOL_NAME = re.compile(r"[\w:.-]{1,60}")
_PATH = re.compile(r"[\w.~-]*(?:/[\w.@+-]+)+")
_HOOK = re.compile(r"Continue (?:spec|feature): (\S+) \(|Continue spec phase: \S+ for (\S+?)\.?(?:\s|$)")
_SPEC_LINE = re.compile(r"^Spec: (\S+)$", re.MULTILINE)
_PATH_LINE = re.compile(r"^Path: (\S+)", re.MULTILINE)
_INDEX = re.compile(r"(?:^Task index|\| Index): (\d{1,6})\b", re.MULTILINE)
_APPENDS_REVIEW = re.compile(r">> ?\S*task_review\.md")
REVIEWER = "external-reviewer"
# A plugin's commands that drive a run. Its others, such as status, anybody may run.
_DRIVING = ("implement", "start", "new", "research", "requirements", "design", "tasks", "specify", "plan")


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def words(value: object) -> str:
    return value[:_SEARCHED] if isinstance(value, str) else ""


def epoch_time(value: object, per_second: int = 1) -> datetime | None:
    return from_epoch(value / per_second) if isinstance(value, int | float) and 0 < value < 1e15 else None


def tool_name(value: object) -> str:
    return value if isinstance(value, str) and _TOOL_NAME.fullmatch(value) else "a tool"


class Notes:
    def __init__(self) -> None:
        self.cwd = ""
        self.first_event: datetime | None = None
        self.last_event: datetime | None = None
        self.has_conversation = False
        self.resets_at: datetime | None = None
        self.plugin = ""
        self.open_calls: dict[str, tuple[str, datetime | None]] = {}
        # Why it is taken for each; a set-up that names its role outranks what it was seen to do.
        self.set_up_as_reviewer = self.drives = self.reviews = ""
        self.ticks_tasks = False
        self._clues: dict[tuple[ClueKind, str], Clue] = {}

    @property
    def clues(self) -> tuple[Clue, ...]:
        return tuple(reversed(self._clues.values()))

    @property
    def open_call(self) -> tuple[str, datetime | None] | None:
        return next(reversed(self.open_calls.values()), None)

    def take(self, record: Record) -> None:
        raise NotImplementedError

    def skip_ahead(self) -> None:
        """What follows is from much later, so only who the agent is still holds."""
        self.has_conversation = False
        self.open_calls.clear()

    def role(self) -> tuple[Role | None, str, bool]:
        """With the evidence for it, and whether that is a guess."""
        if self.set_up_as_reviewer:
            return Role.REVIEWER, self.set_up_as_reviewer, False
        if self.drives:
            return Role.EXECUTOR, self.drives, False
        if self.reviews:
            return Role.REVIEWER, self.reviews, True
        # The hook speaks to whichever session stops, a person's chat included.
        if self.ticks_tasks and any(kind is ClueKind.HOOK for kind, _ in self._clues):
            return Role.EXECUTOR, "the hook sends it on, and it edits tasks.md", True
        return None, "", False

    def _dated(self, record: Record) -> datetime | None:
        if time := parse_time(record.get("timestamp")):
            self.first_event, self.last_event = self.first_event or time, max(time, self.last_event or time)
        return time

    def _call(self, call_id: object, name: object, time: datetime | None) -> None:
        self.open_calls[words(call_id)] = tool_name(name), time
        if len(self.open_calls) > _MOST_OPEN_CALLS:
            del self.open_calls[next(iter(self.open_calls))]

    def _clue(self, kind: ClueKind, subject: str, task_index: int | None = None) -> None:
        self._clues.pop((kind, subject), None)
        self._clues[kind, subject] = Clue(kind, subject, task_index)
        if len(alike := [key for key in self._clues if key[0] is kind]) > _MOST_CLUES_OF_A_KIND:
            del self._clues[alike[0]]

    def _ran_command(self, plugin: str, command: str, arguments: str | None) -> None:
        if not plugin.startswith("ralph") or command not in _DRIVING:
            return
        self.plugin, self.drives = tool_name(plugin), f"it ran the {command} command"
        if arguments is not None:
            self._clue(ClueKind.COMMAND, next(iter(arguments.split()), ""))

    def _prompted(self, text: str) -> None:
        if REVIEWER in text:
            self.reviews = f"its prompt names {REVIEWER}"

    def _told(self, kind: ClueKind, text: str) -> None:
        """By the stop hook, or by a task handed to a subagent."""
        named = (_HOOK if kind is ClueKind.HOOK else _SPEC_LINE).search(text)
        if named:
            path, index = _PATH_LINE.search(text), _INDEX.search(text)
            self._clue(
                kind, path[1] if path else named[named.lastindex or 1], int(index[1]) if index else None
            )

    def _touched(self, path: str, writes: bool) -> None:
        if path:
            self._clue(ClueKind.WRITE if writes else ClueKind.READ, path)
        if writes and path.endswith("task_review.md"):
            self.reviews = "it writes task_review.md"
        self.ticks_tasks = self.ticks_tasks or (writes and path.endswith("tasks.md"))

    def _ran_shell(self, command: str) -> None:
        for word in command.split()[:200]:
            if "/" in word and (path := _PATH.search(word[:300])):
                self._clue(ClueKind.READ, path[0])
        if _APPENDS_REVIEW.search(command):
            self.reviews = "it writes task_review.md"
