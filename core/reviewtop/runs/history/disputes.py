"""Picks one task's thread out of its run's timeline, and says whose move it is."""

import re
from collections import defaultdict

from msgspec.structs import replace

from reviewtop.io.lines import SourceFiles
from reviewtop.model.dispute import Dispute, Entry, Mover
from reviewtop.model.errors import UsageError
from reviewtop.model.events import LATER, Box, Event, Kind
from reviewtop.model.text import how_often, nearest, one_line, plural, some
from reviewtop.runs.case import Case
from reviewtop.runs.facts import CLOSED, TaskReviews
from reviewtop.runs.rules.objections import is_accepted
from reviewtop.runs.tasks import ALL_TASKS, Task, task_field


def mention_of(task_id: str) -> re.Pattern[str]:
    """Finds "task 1.2" and "T1.2", but not 1.20 or 1.2.3."""
    return re.compile(rf"(?:\b(?i:tasks?)[- ]|\bT(?=\d+\.)){re.escape(task_id)}(?!\w|\.\w)")


class Disputes:
    def __init__(self, case: Case, events: list[Event]) -> None:
        self.body_of = SourceFiles(case.files.past_contents).body
        self._case, self._events = case, events
        self._reviews = {review.ref: review for review in case.facts.reviews}
        self._tasks = {task.name: task for task in reversed(case.facts.tasks.tasks)}
        self._known = self._tasks.keys() | case.facts.convergence.histories.keys()
        self._positions: dict[str, list[int]] = defaultdict(list)
        self._unaddressed: list[int] = []
        for position, event in enumerate(events):
            only_asked = event.decision and event.decision.only_asked
            if event.routine or only_asked or event.kind in (Kind.COMMIT, Kind.AGENT):
                continue
            # A bare number is a place in the list as it then was, and may not be that task's today.
            tasks = [task for task in event.tasks if not task.isdecimal() or task in self._known]
            for task in tasks if any(tasks) or not event.objects else [ALL_TASKS]:
                self._positions[task].append(position)
            if event.kind is Kind.CHAT and not any(task in case.facts.names for task in event.tasks):
                self._unaddressed.append(position)

    def contested(self) -> list[str]:
        """The tasks that anybody objected to."""
        return [task for task, at in self._positions.items() if any(self._events[n].objects for n in at)]

    def find(self, written: str) -> str:
        """The task that a person means. Raises `UsageError`."""
        found = (written,) if written in self._tasks else self._case.facts.names.resolve(one_line(written))
        if len(found) == 1 and found[0] and (found[0] in self._tasks or found[0] in self._positions):
            return found[0]
        known = self.contested() or [task.name for task in self._case.facts.tasks.tasks]
        known = nearest(written, list(self._tasks)) or known
        choices = f"; try {some(known, 8)}" if known else ""
        raise UsageError(f"{self._case.files.location.name} has no task {one_line(written, 60)}{choices}.")

    def task(self, name: str) -> Task | None:
        return self._tasks.get(name)

    def thread(self, name: str) -> list[Entry]:
        """A message to no task in particular belongs to those that it mentions."""
        mention, own = mention_of(name), set(self._positions.get(name, ()))
        others = (n for n in self._unaddressed if mention.search(self.words_of(self._events[n])))
        thread, said = [], set[tuple[tuple[str, str], ...]]()
        for entry in (self._entry(self._events[n], n in own) for n in sorted({*own, *others})):
            labels = " and ".join(label for label, _ in entry.notes)
            thread.append(
                replace(entry, notes=(("again", f"the same {labels}"),)) if entry.notes in said else entry
            )
            said |= {entry.notes} if entry.notes else set()
        return thread

    def words_of(self, event: Event) -> str:
        said = event.ref and event.kind in (Kind.CHAT, Kind.REVIEW) and self.body_of(event.ref)
        return f"{event.text}\n{said or ''}"

    def dispute(self, name: str, thread: list[Entry]) -> Dispute:
        task, history = self.task(name), self._case.facts.convergence.histories.get(name)
        body = self.body_of(task.ref) if task else ""
        objection = _standing_objection(thread, history)
        went_past = objection is not None and name == ALL_TASKS and self._went_past(objection.event)
        move, closing = _whose_move(self._case, name, task, thread, None if went_past else objection)
        return Dispute(
            id=name,
            title=task.title if task and task.id else "(the run as a whole)" if name == ALL_TASKS else "",
            done=bool(task and task.done),
            done_when=task_field(body, "done when"),
            verify=task_field(body, "verify"),
            ref=task.ref if task else None,
            standing=_standing(task, history, thread, objection, went_past),
            thread=tuple(thread),
            move=move,
            closing=closing,
        )

    def _went_past(self, objection: Event) -> bool:
        """It was only said in chat, blocks nothing now, and tasks were ticked after it."""
        if objection.kind is not Kind.CHAT or any(each.ref == objection.ref for each in self._case.blockers):
            return False
        return any(event.label is Box.CHECKED for event in self._events[self._events.index(objection) :])

    def _entry(self, event: Event, is_own: bool) -> Entry:
        objects = is_own and event.objects
        review = self._reviews.get(event.ref) if event.ref and event.kind is Kind.REVIEW else None
        if event.kind is Kind.TASK:
            return Entry(replace(event, text=f"{event.label} in {self._case.files.tasks_name}"))
        if event.kind is Kind.NOTE and event.body:
            return Entry(event, notes=(("says", event.body),))
        if not review:
            asked = self.body_of(event.ref) if objects and event.ref and event.kind is Kind.CHAT else ""
            notes = {"evidence": task_field(asked, "evidence"), "fix": task_field(asked, "required", "fix")}
            return Entry(event, objects, tuple(note for note in notes.items() if note[1]))
        grade = review.severity if objects and review.severity != "none" else ""
        said = one_line(review.criterion, 1000) or review.summary
        notes = {"evidence": review.evidence if review.criterion else "", "fix": review.fix_hint}
        return Entry(
            replace(event, text=" ".join(filter(None, (review.status, grade and f"({grade})", said)))),
            objects,
            tuple(note for note in notes.items() if note[1] and objects),
        )


def _standing_objection(thread: list[Entry], history: TaskReviews | None) -> Entry | None:
    """The review file has the last word, unless somebody has objected since."""
    reviews = [entry for entry in thread if entry.objects and entry.event.kind is Kind.REVIEW]
    if history and history.standing and reviews:
        return next((entry for entry in reviews if entry.event.ref == history.standing.ref), reviews[-1])
    for entry in reversed(thread):
        event = entry.event
        if event.kind is Kind.REVIEW or event.resolves or event.lets_go:
            return None
        if entry.objects:
            return entry
    return None


def _standing(
    task: Task | None,
    history: TaskReviews | None,
    thread: list[Entry],
    objection: Entry | None,
    went_past: bool,
) -> str:
    failures = sum(e.objects and (e.event.kind, e.event.label) == (Kind.REVIEW, "FAIL") for e in thread)
    objections = sum(entry.objects for entry in thread)
    past = (
        f"failed {how_often(failures)}" if failures else plural(objections, "objection") if objections else ""
    )
    if went_past:
        present = "which the run went past"
    elif objection:
        present = "but checked off" if task and task.done else "still open"
    elif history and history.verdict.status == "PASS":
        present = "then passed" if past else "passed"
    elif history and history.verdict.status == CLOSED:
        present = "then closed without a pass" if past else "closed without a pass"
    else:
        present = "since withdrawn" if past else "checked" if task and task.done else "open"
    return f"{past}, {present}" if past else present


def _whose_move(
    case: Case, name: str, task: Task | None, thread: list[Entry], objection: Entry | None
) -> tuple[Mover, str]:
    history = case.facts.convergence.histories.get(name)
    last = history.verdict if history else None
    verdict = (
        f"Not accepted: the last review is {last.status}. " if last and history and history.active else ""
    )
    if why := case.why_it_is_yours(name):
        return "you", f"{verdict}Your move: {why}; decide, then {case.to_let_go(name)}."
    if objection:
        what = "review" if objection.event.kind is Kind.REVIEW else "objection"
        if (
            history
            and case.life.finished
            and (is_accepted(case, history) or (history.active and not history.objections))
        ):
            return "nobody", f"A person accepted the run over the last {what}. Nobody's move."
        if case.life.finished:
            return "you", f"{verdict}Your move: the run has finished, and the last {what} was never settled."
        if any(map(_is_answer, thread[thread.index(objection) + 1 :])):
            return "reviewer", f"{verdict}The reviewer's move: the executor has acted since the last {what}."
        return "executor", f"{verdict}The executor's move: it has not answered the last {what}."
    if last and last.status == CLOSED:
        return "nobody", f"Closed without a pass at {last.ref.label}. Nobody's move, unless you disagree."
    if last and (last.status in ("PASS", "RESOLVED") or last.resolved) and (not task or task.done):
        return (
            "nobody",
            f"{'Accepted' if last.status == 'PASS' else 'Marked resolved'} "
            f"at {last.ref.label}. Nobody's move.",
        )
    if task and not task.done:
        why = "this is the current task" if task is case.current else "the task is open"
        return "executor", f"The executor's move: {why}."
    if task and case.facts.reviews and (not last or last.status == "PENDING"):
        return "reviewer", "The reviewer's move: it is checked, and has no verdict yet."
    return "nobody", "Nothing stands against it. Nobody's move."


def _is_answer(entry: Entry) -> bool:
    event = entry.event
    return (
        (event.kind is Kind.COMMIT and event.label != LATER)
        or event.label is Box.CHECKED
        or (event.kind is Kind.CHAT and event.agent in ("executor", "coordinator"))
    )
