"""Derives the convergence rounds that the reviewer counts only in its memory."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from reviewtop.formats.ralph.parse.chat import RELEASING, Message
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.signals import Heartbeats
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat, judge
from reviewtop.formats.ralph.rules.twins import Subjects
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
    misordered: tuple[Review, Review] | None  # they disagree, and the first in the file is dated later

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
    reviews: dict[str, list[tuple[Review, Task | None]]] = {}
    subjects = Subjects(files.tasks.tasks)
    for review in files.reviews:
        for task_id in map(names.at_position, names.resolve(review.task)):
            reviews[task_id] = reviews.pop(task_id, [])
            reviews[task_id].append((review, subjects.of(review, task_id)))
    actions_by_task: dict[str, list[RoundAction]] = defaultdict(list)
    for action in actions:
        actions_by_task[action.task].append(action)
    histories, newest_first = {}, _is_newest_first(files.reviews)
    for task_id, entries in reversed(reviews.items()):
        its_actions = sorted(
            actions_by_task[task_id] + actions_by_task[ALL_TASKS], key=lambda action: action.time
        )
        fold = _Fold(task_id, files.signals.heartbeats, settings, newest_first)
        histories[task_id] = fold.history(entries, its_actions)
    active = [history for history in histories.values() if history.active]
    return Rounds(histories, max(active, key=lambda history: history.rounds, default=None), ROUND_LIMIT)


def _is_newest_first(reviews: Sequence[Review]) -> bool:
    """A time that is out of line here and there is more likely invented than a sign of that."""
    steps = list(pairwise(review.time for review in reviews if review.time))
    return sum(after < before for before, after in steps) > sum(after > before for before, after in steps)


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
    reviewed = issue.verdict.time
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


def _can_stand(review: Review, task: Task | None) -> bool:
    unchecked = task is not None and not task.done
    return review.status == "FAIL" or (
        review.status == "WARNING" and (review.severity == "critical" or unchecked)
    )


class _Thread(Struct):
    """The state of one task. Tasks that share an id have one each."""

    task: Task | None
    standing: Review | None = None
    open_cycles: list[Cycle] = []
    objections: list[Review] = []
    sent_back: bool = False
    newest: Review | None = None  # by its date, of those that lift or could stand
    misordered: tuple[Review, Review] | None = None

    @property
    def rounds(self) -> int:
        return self.open_cycles[-1].rounds if self.open_cycles else 0

    @property
    def fails(self) -> bool:
        return self.standing is not None and self.standing.status == "FAIL"


class _Fold:
    def __init__(self, task_id: str, beats: Heartbeats, settings: Settings, newest_first: bool) -> None:
        self._task_id, self._beats, self._policy, self._newest_first = task_id, beats, settings, newest_first
        self._cycles: list[Cycle] = []
        self._threads: dict[int | None, _Thread] = {}  # by the task's line, the last reviewed last

    def history(self, entries: list[tuple[Review, Task | None]], actions: list[RoundAction]) -> TaskHistory:
        reviews = [review for review, _ in entries]
        following: dict[int, list[RoundAction]] = defaultdict(list)
        for action in actions:
            following[_place(action, reviews)].append(action)
        for position, (review, task) in enumerate(entries, 1):
            line = task.ref.line if task else None
            self._threads[line] = self._threads.pop(line, _Thread(task))
            self._review(review, self._threads[line])
            neighbours = [entry.time for entry in reviews[position - 1 : position + 1] if entry.is_cycle]
            for action in following.get(position, ()):
                self._action(action, review, neighbours)
        thread = self._worst()
        return TaskHistory(
            task_id=self._task_id,
            task=thread.task,
            reviews=tuple(reviews),
            standing=thread.standing,
            objections=tuple(thread.objections),
            rounds=thread.rounds if thread.standing else 0,
            deferrals=sum(cycle.deferred for cycle in thread.open_cycles),
            cycles=tuple(self._cycles),
            open_cycles=tuple(thread.open_cycles),
            misordered=next(filter(None, (each.misordered for each in self._threads.values())), None),
        )

    def _worst(self) -> _Thread:
        return max(reversed(self._threads.values()), key=lambda t: (t.fails, bool(t.standing), t.rounds))

    def _review(self, review: Review, thread: _Thread) -> None:
        if review.is_cycle:
            time = review.time
            heartbeat = judge(self._beats.last_by(time), time, self._policy) if time else None
            self._count(thread, review, heartbeat, deferred=heartbeat is not None and heartbeat.fresh)
            thread.objections.append(review)
        can_stand = _can_stand(review, thread.task)
        if review.lifts or can_stand:
            _note_order(review, thread)
        if review.lifts:
            if not (self._newest_first and thread.misordered):
                thread.standing, thread.open_cycles = None, []
        elif review.is_cycle and (review.status == "FAIL" or not thread.fails):
            thread.standing = review if can_stand else None

    def _action(self, action: RoundAction, last: Review, neighbours: list[datetime | None]) -> None:
        if action.kind == "release":
            for thread in self._threads.values():
                # Whoever sent it back, and then lets the loop go on to mend it, has not waived the objection.
                is_waived = action.accepts or not thread.sent_back
                thread.open_cycles, thread.objections = [], [] if is_waived else thread.objections[-1:]
        elif action.kind == "reopen":
            if (thread := self._worst()).standing:
                thread.sent_back, thread.objections = True, [thread.standing]
        elif (thread := self._worst()).standing or (last.is_cycle and not last.resolved):
            previous = thread.open_cycles[-1].time if thread.open_cycles else None
            if not _any_near(action.time, [previous, *neighbours]):
                self._count(thread, action, None, action.deferred)

    def _count(
        self, thread: _Thread, source: Review | RoundAction, heartbeat: Heartbeat | None, deferred: bool
    ) -> None:
        self._cycles.append(Cycle(self._task_id, source, heartbeat, deferred, thread.rounds + (not deferred)))
        thread.open_cycles.append(self._cycles[-1])


def _note_order(review: Review, thread: _Thread) -> None:
    """It matters only while the last in the file and the newest by date say different things."""
    newest = thread.newest
    if newest and newest.time and review.time and review.time < newest.time:
        thread.misordered = (newest, review) if newest.lifts != review.lifts else None
    else:
        thread.newest, thread.misordered = review, None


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
