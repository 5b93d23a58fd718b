"""A spec folder's files, and how each is read."""

from datetime import datetime
from pathlib import Path

from msgspec.structs import asdict, replace

from reviewtop.formats.ralph.parse.chat import Chat, parse_chat
from reviewtop.formats.ralph.parse.harnesses import is_speckit
from reviewtop.formats.ralph.parse.progress import Progress, parse_progress
from reviewtop.formats.ralph.parse.reviews import UNRECOGNISED, parse_reviews
from reviewtop.formats.ralph.parse.signals import SignalLog, parse_signals
from reviewtop.formats.ralph.parse.state import State, parse_state
from reviewtop.formats.ralph.parse.tasks import SpecTasks, parse_tasks
from reviewtop.model.verdict import Ref
from reviewtop.runs.facts import Review
from reviewtop.runs.files import Location, Parser, RunFiles

TASKS = "tasks.md"
PROGRESS = ".progress.md"
STATE = ".ralph-state.json"
SPECKIT_STATE = ".speckit-state.json"
SIGNALS = "signals.jsonl"
CHAT = "chat.md"
REVIEWS = "task_review.md"
TASKS_LOCK = f"{TASKS}.lock"
SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK = f"{SIGNALS}.lock", f"{CHAT}.lock", ".ralph-state.lock"

# Not parsed, but writing them is all the activity there is before execution starts.
PLANNING_FILES = {"research.md": "research", "requirements.md": "requirements", "design.md": "design"}
SPECKIT_PLANNING_FILES = {"spec.md": "requirements", "research.md": "research", "plan.md": "design"}
RUN_FILES = (TASKS, PROGRESS, STATE, SIGNALS, CHAT, REVIEWS, *PLANNING_FILES)


_PARALLEL_NOTES = ".progress-task-*.md"  # each parallel task writes one, and nothing else until it is done
_ROLES = {name: name for name in RUN_FILES}
_SPECKIT_ROLES = {
    name: name for name in (TASKS, PROGRESS, SPECKIT_STATE, SIGNALS, CHAT, REVIEWS, *SPECKIT_PLANNING_FILES)
}


def location_of(folder: Path) -> Location:
    return Location(folder, _SPECKIT_ROLES if is_speckit(folder) else _ROLES, TASKS, _PARALLEL_NOTES)


def _starts_record(line: str) -> bool:
    return line.lstrip().startswith(("#", "|", "{")) or "### [" in line


def _signal_records(log: SignalLog) -> list[tuple[datetime | None, Ref]]:
    beats = log.heartbeats
    records = [(time, Ref("", line)) for time, line in zip(beats.times, beats.lines, strict=True)]
    return sorted(
        [*records, *((event.time, event.ref) for event in log.events)], key=lambda r: r[1].line or 0
    )


def _reviews_as_they_stood(reviews: tuple[Review, ...], moment: datetime) -> tuple[Review, ...]:
    """A later hand may have filled in resolved_at."""
    return tuple(
        replace(review, resolved=False, resolved_time=None)
        if (review.resolved_time or moment) > moment
        else review
        for review in reviews
    )


PARSERS = {
    TASKS: Parser(parse_tasks),
    PROGRESS: Parser(parse_progress),
    STATE: Parser(parse_state, fails_if_cut=True),
    SPECKIT_STATE: Parser(parse_state, fails_if_cut=True),
    SIGNALS: Parser(
        parse_signals,
        parse_more=lambda text, file, log: parse_signals(text, file, log) if log.complete_lines else None,
        records=_signal_records,
        starts_record=_starts_record,
        is_routine=lambda line: '"ALIVE"' in line or '"STILL"' in line,
        identity=lambda line: line.replace('"resolved"', '"active"'),  # a release edits an event's status
    ),
    CHAT: Parser(
        parse_chat,
        records=lambda chat: ((message.time, message.ref) for message in chat.messages),
        starts_record=_starts_record,
    ),
    REVIEWS: Parser(
        parse_reviews,
        records=lambda reviews: ((review.time, review.ref) for review in reviews),
        as_it_stood=_reviews_as_they_stood,
        starts_record=_starts_record,
    ),
}


class SpecFiles(RunFiles, frozen=True, kw_only=True):
    """The values by name. Here a file's role is its name."""

    tasks: SpecTasks
    progress: Progress
    state: State | None
    signals: SignalLog
    chat: Chat
    reviews: tuple[Review, ...]
    unclear_reviews: tuple[Review, ...]  # those whose verdict cannot be told

    @property
    def state_name(self) -> str:
        return STATE if STATE in self.location.files else SPECKIT_STATE

    @property
    def complete(self) -> bool:
        state, tasks = self.state, self.tasks
        if tasks.finished or (state and state.complete):
            return True
        return not (state and state.executing) and tasks.only_checklist_left


def spec_files(files: RunFiles) -> SpecFiles:
    values, entries = files.values, files.values.get(REVIEWS, ())
    return SpecFiles(
        **asdict(files),
        tasks=values.get(TASKS, SpecTasks()),
        progress=values.get(PROGRESS, Progress()),
        state=values.get(STATE) or values.get(SPECKIT_STATE),
        signals=values.get(SIGNALS) or SignalLog(),
        chat=values.get(CHAT, Chat()),
        reviews=tuple(entry for entry in entries if entry.status != UNRECOGNISED),
        unclear_reviews=tuple(entry for entry in entries if entry.status == UNRECOGNISED),
    )
