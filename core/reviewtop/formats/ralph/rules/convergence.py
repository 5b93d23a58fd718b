"""Derives the convergence rounds that the reviewer counts only in its memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from reviewtop.formats.ralph.parse.chat import RELEASING, Message
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.signals import Heartbeats
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat, judge
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import Settings
from reviewtop.runs.facts import Convergence, Review, TaskReviews
from reviewtop.runs.tasks import ALL_TASKS, Task, TaskNames, role

ROUND_LIMIT = 3
REVIEW_PERIOD = timedelta(minutes=3)
RULE = (
    "Each FAIL or WARNING is a review cycle, and so is an applied gate. A cycle counts as a round unless "
    f"the heartbeat was fresh at its time. Round {ROUND_LIMIT} means DEADLOCK."
)


class Cycle(Struct, frozen=True):
    task: str
    source: Review | RoundAction
    heartbeat: Heartbeat | None  # as of its time; None for an applied gate, or if its time is unusable
    deferred: bool
    rounds: int  # the count after it

    @property
    def time(self) -> datetime | None:
        return self.source.time

    @property
    def is_review(self) -> bool:
        return isinstance(self.source, Review)

    @property
    def label(self) -> str:
        return self.source.status if isinstance(self.source, Review) else "GATE"

    @property
    def outcome(self) -> str:
        return "deferred" if self.deferred else f"round {self.rounds}"


class TaskHistory(TaskReviews, frozen=True, kw_only=True):
    cycles: tuple[Cycle, ...]
    open_cycles: tuple[Cycle, ...]  # since the last reset

    def has_cycle_near(self, time: datetime) -> bool:
        return _any_near(time, (cycle.time for cycle in self.open_cycles))

    def anchor(self) -> tuple[int, str]:
        """Where an act made now falls among this task's reviews."""
        return len(self.reviews), self.reviews[-1].reviewed_at


class Rounds(Convergence, frozen=True):
    histories: Mapping[str, TaskHistory] = {}
    issue: TaskHistory | None = None

    @property
    def cycles(self) -> list[Cycle]:
        return [cycle for history in self.histories.values() for cycle in history.cycles]

    @property
    def issues(self) -> Sequence[TaskHistory]:
        return [history for history in self.histories.values() if history.active]


def derive(files: SpecFiles, names: TaskNames, actions: Sequence[RoundAction], settings: Settings) -> Rounds:
    reviews: dict[str, list[Review]] = {}
    for review in files.reviews:
        for task_id in map(names.at_position, names.resolve(review.task)):
            reviews[task_id] = reviews.pop(task_id, [])
            reviews[task_id].append(review)
    actions_by_task: dict[str, list[RoundAction]] = defaultdict(list)
    for action in actions:
        actions_by_task[action.task].append(action)
    tasks = {task.id: task for task in reversed(files.tasks.tasks)}
    histories = {}
    for task_id, entries in reversed(reviews.items()):
        its_actions = sorted(
            actions_by_task[task_id] + actions_by_task[ALL_TASKS], key=lambda action: action.time
        )
        fold = _Fold(task_id, tasks.get(task_id), files.signals.heartbeats, settings)
        histories[task_id] = fold.history(entries, its_actions)
    active = [history for history in histories.values() if history.active]
    return Rounds(histories, max(active, key=lambda history: history.rounds, default=None), ROUND_LIMIT)


def last_reply(files: SpecFiles, names: TaskNames, issue: TaskHistory) -> Message | None:
    """Evidence only: whether it was substantive, and so reset the reviewer's count, cannot be known."""
    raised = issue.open_cycles[0].time if issue.open_cycles else None
    for message in reversed(files.chat.messages):
        if issue.task_id not in names.resolve(message.task):
            continue
        if role(message.writer) == "reviewer" and "INTENT-FAIL" in message.signals:
            return None  # whatever time it claims, a message above the objection does not answer it
        if role(message.writer) == "executor":
            return None if raised and message.time and message.time < raised else message
    return None


def last_acknowledgement(files: SpecFiles, names: TaskNames, issue: TaskHistory) -> Message | None:
    """Evidence only: reviewers often settle a task in chat, and leave its entry as it was."""
    reviewed = issue.reviews[-1].time
    for message in reversed(files.chat.messages):
        if reviewed and message.time and message.time <= reviewed:
            break
        if (
            message.time
            and any(signal in RELEASING for signal in message.signals)
            and role(message.writer) == "reviewer"
            and issue.task_id in (names.resolve(message.task) or (issue.task_id,))
        ):
            return message if reviewed else None
    return None


def is_active_issue(review: Review, task: Task | None) -> bool:
    if review.resolved:
        return False
    unchecked = task is not None and not task.done
    return review.status == "FAIL" or (
        review.status == "WARNING" and (review.severity == "critical" or unchecked)
    )


class _Fold:
    def __init__(self, task_id: str, task: Task | None, beats: Heartbeats, settings: Settings) -> None:
        self._task_id, self._task, self._beats, self._policy = task_id, task, beats, settings
        self._cycles: list[Cycle] = []
        self._reset_at = 0

    def history(self, reviews: list[Review], actions: list[RoundAction]) -> TaskHistory:
        following: dict[int, list[RoundAction]] = defaultdict(list)
        for action in actions:
            following[_place(action, reviews)].append(action)
        for position, review in enumerate(reviews, 1):
            self._review(review)
            neighbours = [entry.time for entry in reviews[position - 1 : position + 1] if entry.is_cycle]
            for action in following.get(position, ()):
                self._action(action, review, neighbours)
        cycles, active = tuple(self._cycles), is_active_issue(reviews[-1], self._task)
        still_open = cycles[self._reset_at :]
        return TaskHistory(
            task_id=self._task_id,
            task=self._task,
            reviews=tuple(reviews),
            active=active,
            rounds=still_open[-1].rounds if active and still_open else 0,
            deferrals=sum(cycle.deferred for cycle in still_open),
            cycles=cycles,
            open_cycles=still_open,
        )

    def _review(self, review: Review) -> None:
        if review.is_cycle:
            time = review.time
            heartbeat = judge(self._beats.last_by(time), time, self._policy) if time else None
            self._count(review, heartbeat, deferred=heartbeat is not None and heartbeat.fresh)
        if review.resolved or review.status in ("PASS", "RESOLVED"):
            self._reset_at = len(self._cycles)

    def _action(self, action: RoundAction, standing: Review, neighbours: list[datetime | None]) -> None:
        if action.kind == "release":
            self._reset_at = len(self._cycles)
        elif standing.is_cycle and not standing.resolved:
            previous = self._cycles[-1].time if len(self._cycles) > self._reset_at else None
            if not _any_near(action.time, [previous, *neighbours]):
                self._count(action, None, action.deferred)

    def _count(self, source: Review | RoundAction, heartbeat: Heartbeat | None, deferred: bool) -> None:
        rounds = self._cycles[-1].rounds if len(self._cycles) > self._reset_at else 0
        self._cycles.append(Cycle(self._task_id, source, heartbeat, deferred, rounds + (not deferred)))


def _place(action: RoundAction, reviews: list[Review]) -> int:
    """How many of the task's entries came before `action`."""
    if 0 < action.after <= len(reviews) and reviews[action.after - 1].reviewed_at == action.anchor:
        return action.after
    # Entries were edited or removed since, so their claimed times are all there is to go by.
    return next(
        (n for n, review in enumerate(reviews) if review.time and review.time > action.time), len(reviews)
    )


def _any_near(time: datetime, others: Iterable[datetime | None]) -> bool:
    return any(other is not None and abs(time - other) < REVIEW_PERIOD for other in others)
