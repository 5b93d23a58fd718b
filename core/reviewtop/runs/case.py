"""A run at one moment, weighed against what it has done and against the clock, and not yet judged."""

from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from reviewtop.model.times import rough_span
from reviewtop.model.verdict import Directions, Step
from reviewtop.runs.evidence import Activity, Evidence
from reviewtop.runs.facts import Blocker, Facts
from reviewtop.runs.files import RunFiles
from reviewtop.runs.tasks import ALL_TASKS, Task


class Outlook(Struct, frozen=True):
    """Whether the stop hook will send the agent on, when it next pauses."""

    continues: bool | None
    checks: tuple[Step, ...]
    caveat: str = ""  # what could stop it, and is in no file
    restart: str = ""  # what to do once its obstacles are cleared

    @property
    def obstacles(self) -> list[Step]:
        return [check for check in self.checks if check.answer is False] if not self.continues else []

    @property
    def see_to_first(self) -> str:
        """To follow the advice to resume; empty unless the loop would stop again."""
        stops = self.continues is False
        return f" First see to what stops the loop: {self.obstacles[0].detail}." if stops else ""

    @property
    def answer(self) -> str:
        if self.continues:
            return "Yes, if the agent is still running: nothing in the files stops it."
        causes = "; ".join(check.detail for check in self.checks if check.answer is self.continues)
        return f"{'Not known' if self.continues is None else 'No'}: {causes}."


class Standing(Struct, frozen=True, kw_only=True):
    """What still holds of the facts, given the rest of the evidence."""

    harness: str | None
    resume: str
    executing: bool
    blockers: tuple[Blocker, ...]
    signs: tuple[Activity, ...]  # of life, in the run's own files
    ignored: tuple[Blocker, ...] = ()  # of `blockers`, those that tasks were ticked after
    contradicted: bool = False  # it claims to be complete, and also that it is not
    outlook: Outlook | None = None
    named: Task | None = None  # the one that the executor says it is on
    stepped_at: datetime | None = None  # its last progress within a task
    stirrings: tuple[datetime, ...] = ()  # when its counters last moved, which is not progress
    reopened_at: datetime | None = None  # when a person sent its next task back, which is not activity


class Liveness(Struct, frozen=True):
    latest: Activity | None  # of either role
    executor: Activity | None
    reviewer: Activity | None
    last_work: Activity | None  # the executor's, leaving out the commits that nothing ties to the run
    last_commit: Activity | None
    upcoming: tuple[datetime, ...]  # signs that are dated after now
    ahead: Activity | None  # of those, the last that is too far ahead to be believed
    progressed_at: datetime | None  # the last tick, commit or new step
    gaps: tuple[timedelta, ...]  # between the recent ticks
    quiet_limit: timedelta
    silence: timedelta | None  # the executor's
    quiet: bool  # nobody has been active lately
    at_rest: bool
    dormant: bool
    finished: bool
    live: bool  # the project's live run, and executing
    spinning: timedelta | None  # how long its counters have moved without progress


class Case(Struct, frozen=True):
    evidence: Evidence
    standing: Standing
    life: Liveness
    current: Task | None
    now: datetime

    @property
    def facts(self) -> Facts:
        return self.evidence.facts

    @property
    def files(self) -> RunFiles:
        return self.facts.files

    @property
    def blockers(self) -> tuple[Blocker, ...]:
        return self.standing.blockers

    @property
    def skipped(self) -> tuple[Task, ...]:
        """The open tasks that it left behind."""
        line = self.current.ref.line or 0 if self.current else 0
        return tuple(t for t in self.facts.tasks.tasks if t.id and not t.done and (t.ref.line or 0) < line)

    @property
    def unsure(self) -> bool:
        """File times may be a checkout's, so only what dates itself can decide."""
        return self.evidence.awaiting_git and not self.life.dormant

    @property
    def frozen_by(self) -> Path | None:
        """The worktree in which it seems to have gone on."""
        return self.evidence.place.moved_to if self.life.quiet else None

    @property
    def how(self) -> Directions:
        place = self.evidence.place
        return place.directions if place.is_current else place.directions.for_run(self.files.location.name)

    def ago(self, time: datetime) -> str:
        return rough_span(self.now - time)

    # A format that knows more overrides what follows, in a subclass.

    @property
    def stage(self) -> tuple[str, bool]:
        """With whether it is inferred."""
        return "finished" if self.life.finished else "execution" if self.facts.tasks.done else "tasks", True

    @property
    def extent(self) -> str:
        """How far it has come, in a word or two."""
        return self.facts.tasks.extent

    @property
    def position(self) -> str:
        """For a run that goes by something other than tasks. Completes "It is ..."."""
        return ""

    @property
    def shown_as(self) -> str:
        """Its harness's name on screen, if that is another."""
        return ""

    @property
    def outstanding(self) -> str:
        """What is left of it, where its next open task would mislead."""
        return ""

    @property
    def caution(self) -> str:
        """Advice for a run that is otherwise calm."""
        return ""

    @property
    def takes_tasks_back(self) -> bool:
        """Whether its format offers `reopen`."""
        return False

    @property
    def anchors(self) -> list[datetime | None]:
        """The times whose ages its own rules depend on."""
        return []

    @property
    def is_settled(self) -> bool:
        """It has finished, and time alone will change nothing that a list shows, bar making it dormant."""
        return self.life.finished and self.facts.complete and self.life.quiet and not self.life.upcoming

    @property
    def obstacles(self) -> frozenset[str]:
        """This and the next three are explained in `RunSummary`."""
        return frozenset(blocker.label for blocker in self.blockers[:20] if blocker.needs_a_person)

    @property
    def substance(self) -> tuple[str, ...]:
        issue = self.facts.convergence.issue
        return (issue.task_id, str(issue.rounds), str(issue.deferrals)) if issue else ()

    @property
    def record_counts(self) -> tuple[int, ...]:
        return (len(self.facts.reviews),)

    @property
    def requests(self) -> tuple[str, ...]:
        return tuple(blocker.reason for blocker in self.blockers[:20])

    @property
    def log_line(self) -> str:
        """What its protocol has an agent log at this point, for the journal."""
        return ""

    def to_let_go(self, task: str) -> str:
        """Completes "Decide, then ..."."""
        return f"release it ({self.how.to_release(task)})"

    def why_it_is_yours(self, task: str) -> str:
        """Completes "Your move: ...", if that task's dispute waits for a person."""
        for blocker in (*self.blockers, *self.facts.leftovers):
            if blocker.needs_a_person and task in (blocker.task or ALL_TASKS).split(","):
                return f"the {blocker.signal} at {blocker.ref.label} stands"
        return ""
