"""A spec folder's files, each parsed or failed."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.parse.chat import Chat, parse_chat
from reviewtop.formats.ralph.parse.harnesses import is_speckit
from reviewtop.formats.ralph.parse.progress import Progress, parse_progress
from reviewtop.formats.ralph.parse.reviews import Review, parse_reviews
from reviewtop.formats.ralph.parse.signals import SignalLog, parse_signals
from reviewtop.formats.ralph.parse.state import State, parse_state
from reviewtop.formats.ralph.parse.tasks import TaskList, parse_tasks
from reviewtop.io.files import Unreadable, decode
from reviewtop.model.verdict import Finding, Ref, Severity

TASKS = "tasks.md"
PROGRESS = ".progress.md"
STATE = ".ralph-state.json"
SPECKIT_STATE = ".speckit-state.json"
SIGNALS = "signals.jsonl"
CHAT = "chat.md"
REVIEWS = "task_review.md"
SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK = f"{SIGNALS}.lock", f"{CHAT}.lock", ".ralph-state.lock"

PARSERS: dict[str, Callable[[str, str], Any]] = {
    TASKS: parse_tasks,
    PROGRESS: parse_progress,
    STATE: parse_state,
    SPECKIT_STATE: parse_state,
    SIGNALS: parse_signals,
    CHAT: parse_chat,
    REVIEWS: parse_reviews,
}
# Not parsed, but writing them is all the activity there is before execution starts.
PLANNING_FILES = {"research.md": "research", "requirements.md": "requirements", "design.md": "design"}
SPECKIT_PLANNING_FILES = {"spec.md": "requirements", "research.md": "research", "plan.md": "design"}
RUN_FILES = (TASKS, PROGRESS, STATE, SIGNALS, CHAT, REVIEWS, *PLANNING_FILES)
_SPECKIT_FILES = (TASKS, PROGRESS, SPECKIT_STATE, SIGNALS, CHAT, REVIEWS, *SPECKIT_PLANNING_FILES)


class Parsed(Struct, frozen=True):
    """One file's value. After a failed read it is the last good one, or None."""

    value: Any = None
    problem: Finding | None = None
    out_of_reach: bool = False  # not merely caught half written


class SpecFiles(Struct, frozen=True):
    folder: Path
    tasks: TaskList = TaskList()
    progress: Progress = Progress()
    state: State | None = None
    signals: SignalLog = SignalLog()
    chat: Chat = Chat()
    reviews: tuple[Review, ...] = ()
    present: frozenset[str] = frozenset()
    unreadable: frozenset[str] = frozenset()
    problems: tuple[Finding, ...] = ()
    lost_tasks: bool = False  # tasks.md was there, and has gone
    # In replay: the files of which nothing is known for that moment, and the others as they then stood.
    not_recorded: frozenset[str] = frozenset()
    past_contents: dict[str, bytes] | None = None

    def ref(self, name: str) -> Ref:
        return Ref(str(self.folder / name))

    @property
    def state_name(self) -> str:
        return SPECKIT_STATE if is_speckit(self.folder) else STATE

    @property
    def complete(self) -> bool:
        """The files claim that the work is over. The verdict weighs that claim."""
        state, tasks = self.state, self.tasks
        if tasks.finished or (state and state.complete):
            return True
        return not (state and state.executing) and tasks.only_checklist_left

    def problem_with(self, name: str) -> Finding:
        return next(p for p in self.problems if p.ref and p.ref.file.endswith(name))

    @property
    def tasks_known(self) -> bool:
        return TASKS not in self.unreadable and TASKS not in self.not_recorded

    def absence(self, name: str) -> str:
        """Why a file has nothing to show; empty if it was read."""
        if name in self.not_recorded:
            return f"{name} was not recorded at this time"
        if name in self.unreadable:
            return f"{name} cannot be read"
        return "" if name in self.present else f"there is no {name}"


def files_of(folder: Path) -> tuple[str, ...]:
    return _SPECKIT_FILES if is_speckit(folder) else RUN_FILES


def parse_file(path: Path, data: bytes, last_good: Any = None) -> Parsed:
    file, text = str(path), decode(data)
    try:
        if "\0" in text[:16]:
            raise Unreadable(file, "not_utf8", "is not UTF-8 text (UTF-16, perhaps)", "Save it as UTF-8.")
        value = PARSERS[path.name](text, file)
    except Unreadable as error:
        return failed(error, last_good)
    # The last character may just be half written.
    if (position := text.find("\ufffd", 0, -1)) >= 0 and "\ufffd".encode() not in data:
        ref = Ref(file, text.count("\n", 0, position) + 1)
        message = f"{ref.label} has bytes that are not UTF-8; they show as \ufffd."
        return Parsed(value, Finding("not_utf8", Severity.WARNING, message, "Save the file as UTF-8.", ref))
    return Parsed(value)


def parse_appended(path: Path, tail: bytes, before: Parsed) -> Parsed | None:
    """The signal log grows by the heartbeat, so its old lines are not parsed again if that is safe."""
    log, text = before.value, tail.decode(errors="replace")
    resumable = isinstance(log, SignalLog) and log.complete_lines and not before.problem
    if not resumable or "\n" not in text or "\ufffd" in text or "\0" in text:
        return None
    return Parsed(parse_signals(text, str(path), log))


def failed(error: Unreadable, last_good: Any) -> Parsed:
    kept = "" if last_good is None else " Showing its last good contents."
    return Parsed(
        last_good,
        replace(error.finding, message=error.finding.message + kept),
        error.finding.code == "unreadable_file",
    )


def assemble(folder: Path, parsed: Mapping[str, Parsed]) -> SpecFiles:
    values = {name: file.value for name, file in parsed.items() if file.value is not None}
    return SpecFiles(
        folder=folder,
        tasks=values.get(TASKS, TaskList()),
        progress=values.get(PROGRESS, Progress()),
        state=values.get(STATE) or values.get(SPECKIT_STATE),
        signals=values.get(SIGNALS) or SignalLog(),
        chat=values.get(CHAT, Chat()),
        reviews=values.get(REVIEWS, ()),
        present=frozenset(parsed),
        unreadable=frozenset(
            name for name, file in parsed.items() if file.value is None or file.out_of_reach
        ),
        problems=tuple(file.problem for name in PARSERS if (file := parsed.get(name)) and file.problem),
    )
