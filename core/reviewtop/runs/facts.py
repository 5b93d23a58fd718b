"""What a format makes of a run's files alone, in the words that every format shares."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from reviewtop.model.audit import Doubt
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.files import RunFiles
from reviewtop.runs.tasks import ALL_TASKS, Task, TaskList, TaskNames

OBJECTIONS = ("FAIL", "WARNING")
LIFTING = ("PASS", "RESOLVED")
CLOSED = "CLOSED"  # no reviewer's verdict: whoever leads the run ended the dispute without one


class Review(Struct, frozen=True, gc=False):
    task: str  # as written: it may be a list, a range or no task at all
    title: str
    status: str
    severity: str
    reviewed_at: str
    time: datetime | None
    criterion: str
    evidence: str
    fix_hint: str
    resolved: bool
    resolved_time: datetime | None
    ref: Ref

    @property
    def is_cycle(self) -> bool:
        return self.status in OBJECTIONS

    @property
    def lifts(self) -> bool:
        return self.resolved or self.status in LIFTING

    @property
    def summary(self) -> str:
        return one_line(self.criterion or self.evidence or self.title, 160)


class TaskReviews(Struct, frozen=True, kw_only=True):
    """One task's verdicts, oldest first."""

    task_id: str
    task: Task | None
    reviews: tuple[Review, ...]
    standing: Review | None = None  # the objection that nothing has lifted
    objections: tuple[Review, ...] = ()  # all of them since a person last acted on it, lifted or not
    rounds: int = 0
    deferrals: int = 0
    failed_unrecorded: bool = False  # a review failed before the first that is on record

    @property
    def first_status(self) -> str | None:
        given = (review.status for review in self.reviews if review.status != "PENDING")
        return "FAIL" if self.failed_unrecorded else next(given, None)

    @property
    def subject(self) -> str:
        """Completes "the FAIL on ..."."""
        return "the run as a whole" if self.task_id == ALL_TASKS else self.task_id

    @property
    def active(self) -> bool:
        return self.standing is not None

    @property
    def verdict(self) -> Review:
        """The one that speaks for the task."""
        return self.standing or self.reviews[-1]


class Convergence(Struct, frozen=True):
    histories: Mapping[str, TaskReviews] = {}  # most recently reviewed first
    issue: TaskReviews | None = None  # the active one with the most rounds
    limit: int | None = None  # the round at which a person must decide

    @property
    def rounds(self) -> int:
        return self.issue.rounds if self.issue else 0

    @property
    def issues(self) -> Sequence[TaskReviews]:
        return [history for history in self.histories.values() if history.active]

    @property
    def failures(self) -> Sequence[TaskReviews]:
        return [issue for issue in self.issues if issue.verdict.status == "FAIL"]


class Blocker(Struct, frozen=True):
    source: str
    signal: str
    task: str
    reason: str
    ref: Ref
    sender: str = ""
    since: datetime | None = None

    @property
    def label(self) -> str:
        return f"{self.signal} on {self.task}" if self.task else self.signal

    @property
    def inferred(self) -> bool:
        return False

    @property
    def needs_a_person(self) -> bool:
        return True

    @property
    def is_note(self) -> bool:
        """It is only quoted, and decides nothing."""
        return False


class Span(NamedTuple):
    """The commits that a run's own files give to a task: those after `base` up to `head`, or `head` alone."""

    task: str
    base: str
    head: str


class Facts(Struct, frozen=True, kw_only=True, dict=True):
    """A format with data of its own subclasses it."""

    files: RunFiles
    tasks: TaskList = TaskList()
    says_complete: bool = False  # whatever its tasks show
    running: bool = False  # its files show a loop at work on it, so a long silence is a stop
    phase: str | None = None
    pointed: Task | None = None  # where the loop says that it is
    reviews: tuple[Review, ...] = ()
    has_reviewer: bool = False  # so a checked task with no verdict is worth a word
    convergence: Convergence = Convergence()
    blockers: tuple[Blocker, ...] = ()  # the most serious first
    leftovers: tuple[Blocker, ...] = ()  # what a finished run never released; they block nothing
    resume: str = "by telling it to go on"  # completes "Resume it ..."
    doubts: tuple[Doubt, ...] = ()  # that its files own up to. They count among the audit's
    spans: tuple[Span, ...] = ()
    final_words: tuple[tuple[Ref, str], ...] = ()  # on the review of the whole run, for the audit to quote

    @property
    def complete(self) -> bool:
        """The files claim that the work is over. The verdict weighs that claim."""
        return self.says_complete or self.tasks.finished

    @cached_property
    def names(self) -> TaskNames:
        return TaskNames([task.id for task in self.tasks.tasks])

    def summed_up(self, doubts: Sequence[Doubt]) -> Sequence[Doubt]:
        """As its findings give them. The audit and the digest list each."""
        return doubts

    def objection_to(self, task: Task) -> Review | None:
        """Tasks that share an id share a history, and an objection stands against only one of them."""
        history = self.convergence.histories.get(task.name)
        is_its = history and (not history.task or history.task.title == task.title)
        return history.standing if history and is_its else None

    def verdict_on(self, task: Task) -> str:
        """Empty if it has none."""
        history = self.convergence.histories.get(task.name)
        review = self.objection_to(task) or (history.reviews[-1] if history else None)
        return ("RESOLVED" if review.is_cycle and review.resolved else review.status) if review else ""

    @cached_property
    def unreviewed(self) -> list[Task]:
        """The checked tasks with no verdict. A checklist's items, among tasks with ids, never get one."""
        tasks = [task for task in self.tasks.tasks if task.id] or self.tasks.tasks
        return [task for task in tasks if task.done and self.verdict_on(task) in ("", "PENDING")]

    @property
    def goal(self) -> str:
        """What it is for, to show until it has tasks."""
        return ""

    @property
    def began(self) -> datetime | None:
        """If its files say. Earlier commits are then not its own, even those to its files."""
        return None

    @property
    def moments(self) -> tuple[datetime, ...]:
        """When it is known to have been at work, beyond what its ticks and its files' times show."""
        return ()

    def notes_on(self, task: str) -> list[str]:
        """What the executor wrote about a task outside its thread, in which it may cite commits."""
        return []
