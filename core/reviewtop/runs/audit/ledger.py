"""What each task asked when it first appeared, and on either side of its tick."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.runs.audit.cursor import Wording
from reviewtop.runs.audit.parts import share_kept, words

_FEWEST_REPLANNED = 4
_MOST_COMPARED = 2500  # pairs of titles
_OPENING = 24  # characters of a title, which a result appended to it leaves alone


class Edit(Struct, frozen=True, array_like=True):
    """One change to the task list."""

    time: datetime
    commit: str | None  # None until one holds it


class TaskPast(Struct, frozen=True, array_like=True):
    first: Wording
    last: Wording
    tick: Edit | None = None  # the one that stands
    while_open: Wording | None = None  # None if it arrived checked, or its id went to another task
    when_ticked: Wording | None = None
    deleted: Edit | None = None


Ledger = dict[str, TaskPast]


def _keys_of(stretch: Sequence[Wording], whole: Sequence[Wording]) -> list[str]:
    """A task goes by its id or, if it has none to itself, by its title too."""
    ids = Counter(map(attrgetter("id"), whole))
    return [task.id if task.id and ids[task.id] == 1 else _label(task) for task in stretch]


def past_of(ledger: Ledger, task: Wording) -> TaskPast:
    """Branches that ran side by side may have left it with another's wording."""
    past = ledger.get(_label(task)) or ledger.get(task.id)
    return replace(past, last=task, deleted=None) if past else TaskPast(task, task)


def record(
    ledger: Ledger, before: Sequence[Wording], after: Sequence[Wording], whole: Sequence[Wording], edit: Edit
) -> list[Wording]:
    """`before` became `after`, which is a stretch of `whole`. Returns the tasks whose boxes changed."""
    titles, old_titles = {task.title for task in after}, {task.title for task in before}
    replaced = min(len(old_titles - titles), len(titles - old_titles))
    replanned = replaced >= _FEWEST_REPLANNED and 2 * replaced > len(whole) and _mostly_new(before, after)
    keys = dict(zip(map(id, after), _keys_of(after, whole), strict=True))
    pairs = [(was, now) for was, now in _pairs(before, after) if was != now]
    # When tasks come, go or move, an id may simply have been given to another.
    reshuffled = sum(not (was and now and was.id == now.id) for was, now in pairs) >= _FEWEST_REPLANNED
    # Taken out first, since renumbering hands one task's key to another.
    pasts = [was and (ledger.pop(_label(was), None) or ledger.pop(was.id, None)) for was, _ in pairs]
    for (was, now), past in zip(pairs, pasts, strict=True):
        if was and not now:
            ledger[_label(was)] = replace(past or TaskPast(was, was), deleted=edit)
        elif now:
            # A merge, or a branch beside this one, may bring a task that is already known.
            past = past or ledger.pop(_label(now), None) or ledger.get(keys[id(now)])
            is_another = replanned or (reshuffled and was and was.title[:_OPENING] != now.title[:_OPENING])
            ledger[keys[id(now)]] = (
                _next(None, None, now, edit) if is_another else _next(past, was, now, edit)
            )
    return [now for was, now in pairs if now and now.done != bool(was and was.done)]


def _next(past: TaskPast | None, was: Wording | None, now: Wording, edit: Edit) -> TaskPast:
    first = past.first if past else was or now
    if not now.done:
        return TaskPast(first, now)
    if past and past.tick:
        return replace(past, last=now, deleted=None)
    was = was or (past.last if past else None)
    return TaskPast(first, now, edit, was if was and not was.done else None, now)


def _pairs(
    before: Sequence[Wording], after: Sequence[Wording]
) -> Iterator[tuple[Wording | None, Wording | None]]:
    """By id and title; then by title, for one renumbered; by id, for one reworded; and last by place."""
    left, right = dict(enumerate(before)), dict(enumerate(after))
    for known_by in (_label, attrgetter("title"), _id):
        if known_by is _id:
            yield from _pushed_along(left, right)
        waiting: dict[str, list[int]] = {}
        for position, task in left.items():
            waiting.setdefault(known_by(task), []).append(position)
        for position, task in list(right.items()):
            if known_by(task) and (twins := waiting.get(known_by(task))):
                yield left.pop(twins.pop(0)), right.pop(position)
    if left and right:
        blocks = SequenceMatcher(
            None, list(map(_label, before)), list(map(_label, after)), False
        ).get_opcodes()
        for _, start, end, new_start, new_end in blocks:
            olds = [n for n in range(start, end) if n in left and not left[n].id]
            news = [n for n in range(new_start, new_end) if n in right and not right[n].id]
            for old, new in zip(olds, news, strict=True) if len(olds) == len(news) else ():
                yield left.pop(old), right.pop(new)
    yield from ((task, None) for task in left.values())
    yield from ((None, task) for task in right.values())


def _pushed_along(left: dict[int, Wording], right: dict[int, Wording]) -> Iterator[tuple[Wording, Wording]]:
    """Those that were added to, and renumbered to make room for another. It takes them out of both."""
    for old, was in list(left.items()) if len(left) * len(right) <= _MOST_COMPARED else ():
        shares = {new: share_kept(was.title, now.title) for new, now in right.items()}
        heirs = [new for new, now in right.items() if now.id == was.id]
        if was.id and heirs and shares[heirs[0]] < 0.5 and len(words(was.title)) > 3:
            best = max(shares, key=shares.__getitem__)
            if shares[best] >= 0.8:
                yield left.pop(old), right.pop(best)


def _id(task: Wording) -> str:
    return task.id


def _mostly_new(before: Sequence[Wording], after: Sequence[Wording]) -> bool:
    """A result appended to every title is no new plan."""
    openings = {task.title[:_OPENING] for task in before}
    return 2 * sum(task.title[:_OPENING] not in openings for task in after) > len(after)


def _label(task: Wording) -> str:
    return f"{task.id} {task.title}".strip()
