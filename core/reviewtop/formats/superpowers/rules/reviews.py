"""The reviewer's replies are saved nowhere, so its verdicts are those that the ledger reports."""

import re
from collections.abc import Iterator, Mapping, Sequence

from reviewtop.formats.superpowers.parse.ledger import Entry, Said
from reviewtop.runs.facts import CLOSED, Convergence, Review, TaskReviews
from reviewtop.runs.tasks import TaskList

USUAL_LIMIT = 5
_CLEAN = re.compile(r"review(?:ed|s)?:? (?:\S+ )?(?:clean|passed|ok)\b|\bapproved\b|\baprobad[ao]\b", re.I)
_READY = re.compile(r"\b(?:clean|approved|ready|merge(?:able)?)\b", re.IGNORECASE)
_NOT_YET = re.compile(
    r"\b(?:not (?:yet )?(?:clean|approved|ready|reviewed|merge)|with fixes|pending|dispatched|needs? fix"
    r"|changes requested|merge\W{1,4}no\b|merge.base)",
    re.IGNORECASE,
)
_AGAIN = re.compile(r"(?<!no )\bre-?review(?:ed)?:? (?:clean|passed|ok|approved)\b", re.IGNORECASE)
_PARKED = re.compile(r"\b([1-9]\d?) (?:\w+ ){0,2}parked\b", re.IGNORECASE)


def says_clean(final_review: str) -> bool:
    return bool(_READY.search(final_review[:200])) and not _NOT_YET.search(final_review[:200])


def is_approved(entry: Entry) -> bool:
    return bool(_CLEAN.search(entry.text[:300])) and not _NOT_YET.search(entry.text[:120])


def is_inline(completion: Entry) -> bool:
    """Done by the controller itself, which runs the tests in the place of a review."""
    return ", tests: " in completion.text and "→" in completion.text


def parked_in(completion: Entry) -> int:
    found = _PARKED.search(completion.text[:200])
    return int(found[1]) if found else 0


def rounds_in(thread: Sequence[Entry]) -> list[Entry]:
    """Each once, in order. A round may be logged when it is sent out, and again with its outcome."""
    rounds: dict[int, Entry] = {}
    for entry in (entry for entry in thread if entry.said is Said.ROUND):
        if entry.left_open is not None or entry.round not in rounds or rounds[entry.round].left_open is None:
            rounds[entry.round] = entry
    return [rounds[number] for number in sorted(rounds)]


def limit_in(thread: Sequence[Entry]) -> int:
    return next(filter(None, (entry.limit for entry in reversed(thread))), USUAL_LIMIT)


def review_at(entry: Entry, task: str, status: str) -> Review:
    return Review(task, entry.text, status, "", "", None, entry.text, "", "", False, None, entry.ref)


def reviews_of(task: str, thread: Sequence[Entry]) -> Iterator[Review]:
    """There is a round only because a review failed, so that stands until the round leaves nothing open."""

    def review(entry: Entry, status: str) -> Review:
        return review_at(entry, task, status)

    rounds = rounds_in(thread)
    yield from (review(entry, "PASS" if entry.left_open == 0 else "FAIL") for entry in rounds)
    if completion := next((entry for entry in reversed(thread) if entry.said is Said.COMPLETE), None):
        earlier = not rounds and any(
            is_approved(e) for e in thread if e.said in (Said.REVIEWED, Said.UNDER_WAY)
        )
        if parked_in(completion):
            yield review(completion, CLOSED)
        elif is_approved(completion) or earlier or (rounds and rounds[-1].left_open == 0):
            yield review(completion, "PASS")
        elif rounds:
            yield review(completion, CLOSED)


def convergence(
    tasks: TaskList, threads: Mapping[str, Sequence[Entry]], reviews: Mapping[str, tuple[Review, ...]]
) -> Convergence:
    listed, histories, issue = {task.id: task for task in tasks.tasks}, {}, None
    completions = (e for thread in threads.values() for e in thread if e.said is Said.COMPLETE)
    last_completion = max((entry.ref.line or 0 for entry in completions), default=0)
    reviewed = (name for name in reviews if reviews[name])
    for name in sorted(reviewed, key=lambda name: reviews[name][-1].ref.line or 0, reverse=True):
        task, own, rounds = listed.get(name), reviews[name], rounds_in(threads[name])
        is_open = not (task and task.done) and bool(rounds) and own[-1].ref == rounds[-1].ref
        histories[name] = TaskReviews(
            task_id=name,
            task=task,
            reviews=own,
            standing=own[-1] if is_open and task and own[-1].is_cycle else None,
            objections=tuple(review for review in own if review.is_cycle),
            rounds=rounds[-1].round if rounds else 0,
            failed_unrecorded=bool(rounds) or any(_AGAIN.search(review.summary[:300]) for review in own),
        )
        # A round that another task's completion has gone past is no longer being fought over.
        if is_open and not issue and (own[-1].ref.line or 0) > last_completion:
            issue = histories[name]
    return Convergence(histories, issue, limit_in(threads[issue.task_id]) if issue else USUAL_LIMIT)
