"""One agent's session, as far as its records tell. It holds times, states, names and paths, and no words."""

import re
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from reviewtop.model.jobs import Hiring, Job

Program = Literal["claude", "codex"]
PROGRAM_TITLES: dict[Program, str] = {"claude": "Claude Code", "codex": "Codex"}
STOPPED_GRACE = timedelta(minutes=2)  # for an executor whose turn has ended to begin another
# A shell loop is going round for nothing once this many sessions have ended since the run's last progress.
# The first of them may be the one that made it.
FUTILE_EXITS = 4


class Role(StrEnum):
    EXECUTOR = "executor"
    REVIEWER = "reviewer"


class AgentState(StrEnum):
    WORKING = "working"
    WAITING = "waiting_for_you"
    LIMITED = "limited"
    RETRYING = "retrying"
    TURN_ENDED = "turn_ended"
    INTERRUPTED = "interrupted"
    GONE = "gone"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


IN_TURN = (AgentState.WORKING, AgentState.WAITING, AgentState.RETRYING)


class Reason(StrEnum):
    """What an agent waits for, or why it stopped."""

    PERMISSION = "permission"
    QUESTION = "question"
    LOGIN = "login"
    DIALOG = "dialog"
    SUSPENDED = "suspended"
    ERROR = "error"
    EXITED = "exited"
    BACKGROUND = "background"  # its turn has ended, and a command that it started runs on
    WAKE_UP = "wake_up"  # its turn has ended, and it has asked to be woken


class ClueKind(StrEnum):
    """Each completes "It is tied to this run by ...". Strongest first."""

    HOOK = "the stop hook's feedback"
    DELEGATION = "a task that it handed to a subagent"
    COMMAND = "the command that started it"
    NAMED = "the run's own file, which names its session"
    TICK = "a box that it checked"
    WRITE = "a file that it wrote"
    READ = "a file that it read"

    @property
    def is_strong(self) -> bool:
        return self in (ClueKind.HOOK, ClueKind.DELEGATION, ClueKind.COMMAND)


class Clue(Struct, frozen=True):
    """Something that says what a session works on: a name, or a path."""

    kind: ClueKind
    subject: str
    task_index: int | None = None


class HookEnding(Struct, frozen=True):
    """One reason for which a stop hook lets an agent stop."""

    sign: str  # in what the hook prints
    why: str  # completes "The hook let the agent stop, because ..."
    lasts: int = 0  # for this many more records, it will do so again


class Clues(Struct, frozen=True, kw_only=True):
    """How one format's agents give themselves away in their records. Each is optional."""

    plugin: str = ""  # how the names of its plugins start
    commands: tuple[str, ...] = ()  # those that drive a run; its others, such as status, anybody may run
    skill: re.Pattern[str] | None = None  # in a prompt to Codex: the plugin, the command and its argument
    hook: re.Pattern[str] | None = None  # in a stop hook's feedback: the run's name
    hook_endings: tuple[HookEnding, ...] = ()
    delegation: re.Pattern[str] | None = None  # in a subagent's task: the run's name
    path: re.Pattern[str] | None = None  # in either: the run's folder
    task_index: re.Pattern[str] | None = None  # in either: the task's place in the list
    executor: str = ""  # the type of the subagent that does the tasks
    reviewer: str = ""  # the name of the agent that checks them
    tasks_file: str = ""
    reviews_file: str = ""
    # In the place of all those, for a format whose runs any session may take up:
    format: str = ""
    hiring: Hiring | None = None


class Delegate(Struct, frozen=True):
    """The subagent that a session has at work."""

    role: str  # its format's word, such as implementer
    task: str = ""


class Agent(Struct, frozen=True, kw_only=True):
    program: Program
    session: str
    cwd: str
    folders: tuple[str, ...] = ()  # all that it has worked in, newest first, until it is given to a project
    moved_to: str = ""  # the watched project that it has left this one for
    state: AgentState
    reason: Reason | None = None
    alive: bool | None = None  # None if the process cannot be checked
    last_event: datetime | None = None
    since: datetime | None = None  # when it came to be in this state
    tool: str | None = None
    resets_at: datetime | None = None
    wakes_at: datetime | None = None
    hook_let_go: str = ""  # why the stop hook last let it stop, while that still holds
    headless: bool = False  # it exits after each turn
    earlier_exits: tuple[datetime, ...] = ()  # of the last few headless sessions before it, newest first
    delegates_in_background: bool = False
    recorded: bool = True  # False if only its pid file tells of it
    pid: int | None = None
    pane: str | None = None
    role: Role | None = None
    role_evidence: str = ""
    role_guessed: bool = False
    plugin: str = ""  # whose command it ran
    clues: tuple[Clue, ...] = ()  # newest first
    jobs: tuple[Job, ...] = ()  # one for each format at most; once it is tied, only that run's
    tie: str = ""  # what ties it to the run that it is shown with
    tie_guessed: bool = False
    task_index: int | None = None
    delegate: Delegate | None = None
    had_rested: bool | None = None  # once it has gone: whether its last turn had ended well, if that is known

    @property
    def inferred(self) -> bool:
        return self.role_guessed or self.tie_guessed

    @property
    def condition(self) -> tuple[object, ...]:
        """Differs when there is something new to say of it, and not as it works on."""
        return self.session, self.role, self.state, self.reason, self.alive

    @property
    def title(self) -> str:
        return PROGRAM_TITLES[self.program]
