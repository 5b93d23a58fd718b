"""Puts the audit's rules to a run, and words each doubt as a reason to look."""

import os
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from reviewtop.io.files import decode
from reviewtop.model.audit import Doubt, Inspection
from reviewtop.model.commits import Commit
from reviewtop.model.text import one_line, sentence, some
from reviewtop.model.times import DAY, EARLIEST, MINUTE
from reviewtop.runs.audit.admissions import admissions
from reviewtop.runs.audit.apart import wording_role
from reviewtop.runs.audit.cursor import Wording, shared_start
from reviewtop.runs.audit.examined import Examined
from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import COMMENT, TITLE, parts_of, prose
from reviewtop.runs.audit.reworded import asks_less
from reviewtop.runs.audit.untouched import Files, named_paths, untouched
from reviewtop.runs.audit.waived import waiver_in
from reviewtop.runs.audit.weakened import is_asked_for, is_source
from reviewtop.runs.facts import Review
from reviewtop.runs.tasks import Task

_QUOTE_WIDTH, _LEAD_IN = 150, 40
_WRAPPING_UP = timedelta(hours=2)
_REVIEWED_BEFORE_ITS_TICK = timedelta(minutes=30)  # a tick may be committed some time after it was made


def inspect(run: Examined) -> Inspection:
    checked = [(task, past) for task, past in run.tasks if task.done]
    worded = [doubt for task, past in checked for doubt in _in_its_words(task, past)]
    waived = {doubt.task for doubt in worded if doubt.code == "task_waived"}
    doubts = [
        *run.evidence.facts.doubts,
        *worded,
        *_untouched(run, [(task, past) for task, past in checked if task.name not in waived]),
        *_weakened(run),
        *(doubt for task, past in checked for doubt in _changed_since_review(run, task, past)),
        *_left_open(run),
    ]
    order = {task.name: position for position, (task, _) in reversed(list(enumerate(run.tasks)))}
    return Inspection(tuple(sorted(doubts, key=lambda d: order.get(d.task or "", -1))), tuple(run.gaps))


def _in_its_words(task: Task, past: TaskPast) -> Iterator[Doubt]:
    commit = past.tick.commit if past.tick else None
    if (label := asks_less(past)) is not None and past.while_open and past.when_ticked:
        was, now = (_under(label, each) for each in (past.while_open, past.when_ticked))
        by = (
            f"{commit[:7]} ticked {_named(task)}, and"
            if commit
            else f"The edit that ticked {_named(task)} also"
        )
        start = shared_start(was, now)
        change = f"from {_quote(was, start)} to {_quote(now, start)}"
        yield Doubt(
            "criteria_changed", task.name, sentence(f"{by} changed its {_called(label)} {change}"), commit
        )
    waiver = waiver_in(past)
    # A failure or a lower figure in the part that was changed has just been quoted.
    if waiver and (waiver.part.label != label or admissions(prose(waiver.part.text))):
        part = waiver.part
        said = _quote(part.text, waiver.position)
        message = sentence(f"{_named(task)} is ticked, but its {_called(part.label)} says {said}")
        yield Doubt("task_waived", task.name, message[0].upper() + message[1:], commit)


def _untouched(run: Examined, checked: list[tuple[Task, TaskPast]]) -> list[Doubt]:
    if (
        not run.commits
        or run.history.git.log.partial
        or run.history.git.log.is_cut_short(run.history.location.id)
    ):
        return []
    # Only what arrived ticked can have been done before its list was committed.
    listed = run.history.committed(run.history.location.ticks)
    arrived = any(past.first.done and named_paths(parts_of(past.last)) for _, past in checked)
    began = (
        listed[0].commit.time if listed and not (arrived or wording_role(run.evidence.facts)) else EARLIEST
    )
    commits = (commit for commit in run.commits if commit.time >= began and (commit.parents or arrived))
    changed = (path for commit in commits for path in run.readings[commit.sha].paths)
    files = Files(changed, lambda: run.tracked, run.is_edited)
    specs = os.path.join(os.path.dirname(run.home.folder) or run.home.folder, "")
    ticks = Counter(past.tick.commit for _, past in checked if past.tick)
    doubts, touched = [], 0
    for task, past in checked:
        commit = past.tick.commit if past.tick else None
        if not (found := untouched(past, files, specs)):
            touched += bool(named_paths(parts_of(past.last)))
            continue
        paths = some([f"`{one_line(path)}`" for path in found.paths], 3)
        its_own = [*([commit] if ticks[commit] == 1 else []), *(c.sha for c in run.naming.get(task.name, ()))]
        # It may have been done in another file.
        elsewhere = [path for sha in its_own for path in run.sources_of(sha) if is_source(path)]
        if found.never_existed and not found.may_be_among(elsewhere):
            message = f"{_named(task)} was to create {paths}, which is in no commit and not in the work tree."
        elif not elsewhere and not found.never_existed:
            message = f"{_named(task)} names {paths}, which no commit of the run changes."
        else:
            continue
        doubts.append(Doubt("no_change", task.name, message[0].upper() + message[1:], commit))
    # With so little of it here, the work is on another branch.
    return doubts if touched and len(doubts) <= max(1, touched / 2) else []


def _weakened(run: Examined) -> Iterator[Doubt]:
    is_going_on = run.evidence.place.in_hand and not run.evidence.facts.complete
    ticks = sorted(box.time for box in run.boxes if box.checked) or [run.evidence.last_written]

    def is_its_work(time: datetime) -> bool:
        """It leads up to a tick, or follows close on one. A run may lie idle for weeks while others work."""
        position = bisect_left(ticks, time - _WRAPPING_UP)
        if position == len(ticks):
            return is_going_on and time - max(ticks[-1], run.evidence.last_written) < DAY
        return ticks[position] - time < DAY

    own = run.history.own_commits()
    said: set[tuple[str, tuple[str, ...], str]] = set()
    for commit in run.since_it_began:
        if not is_its_work(commit.time) or (
            commit.sha not in own and run.home.neighbours_in(run.sources_of(commit.sha))
        ):
            continue
        standing = []
        for found in run.readings[commit.sha].weakenings:
            data, key = run.on_disk(found.paths[0]), (found.kind, found.paths, found.key)
            texts = (f"{w.title}\n{w.body}" for past in run.ledger.values() for w in (past.first, past.last))
            excused = found.kind == "deletion" and is_asked_for(found, texts)
            if key not in said and found.stands_in(None if data is None else decode(data)) and not excused:
                standing.append(found.words)
                said.add(key)
        if standing:
            message = f"{commit.sha[:7]} {'; and '.join(standing[:2])}"
            message += f"; and {len(standing) - 2} more like it." if len(standing) > 2 else "."
            yield Doubt("tests_weakened", _task_of(run, commit), message, commit.sha)


def _task_of(run: Examined, commit: Commit) -> str | None:
    ticked = [task.name for task, past in run.tasks if past.tick and past.tick.commit == commit.sha]
    named = [name for name, commits in run.naming.items() if commit in commits]
    return next((names[0] for names in (named, ticked) if len(names) == 1), None)


def _changed_since_review(run: Examined, task: Task, past: TaskPast) -> Iterator[Doubt]:
    history = run.evidence.facts.convergence.histories.get(task.name)
    if not (history and (passed := history.verdict).status == "PASS" and run.commits):
        return
    earlier = set(run.sources_of(past.tick.commit if past.tick else None))
    for commit in run.naming.get(task.name, ()):
        sources = run.sources_of(commit.sha)
        paths = [path for path in sources if path in earlier or task.name in run.ties.by_files([path])]
        # A reviewer may pass work that is not yet committed. Its first commit is then no change to it.
        before = run.commits[: run.commits.index(commit)] if paths else ()
        paths = [path for path in paths if any(path in run.readings[each.sha].paths for each in before)]
        if paths and is_after_review(run, past, passed, commit):
            where = some([f"`{one_line(path)}`" for path in paths], 3)
            message = (
                f"{commit.sha[:7]} names {_named(task)} and changes {where}, after the reviewer passed it."
            )
            yield Doubt("changed_since_review", task.name, message, commit.sha)
            return
        earlier.update(sources)


def is_after_review(run: Examined, past: TaskPast, review: Review, commit: Commit) -> bool:
    """Reviewers invent times. One long before the task was done is not believed, and git has to show it."""
    tick = past.tick if past.while_open else None
    first_named = next(iter(run.naming.get(past.last.name, ())), commit)
    done_at, done_in = (tick.time, tick.commit) if tick else (first_named.time, first_named.sha)
    if commit.sha == done_in or commit.time < done_at:
        return False
    if review.time and done_at - _REVIEWED_BEFORE_ITS_TICK <= review.time < commit.time - MINUTE:
        return True
    return run.verdicts.was_committed(review, commit.time, run.evidence.files)


def _left_open(run: Examined) -> Iterator[Doubt]:
    if run.evidence.facts.says_complete:
        for task in (task for task, _ in run.tasks if task.id and not task.done):
            yield Doubt(
                "task_left_open", task.name, f"Task {task.id} is open, in a run that says it is complete."
            )


def _named(task: Task) -> str:
    return f"task {task.id}" if task.id else f"task “{one_line(task.title, 50)}”"


def _under(label: str, task: Wording) -> str:
    parts = parts_of(task)
    text = parts.text(label) if label else "; ".join(part.text for part in parts if not part.label)
    return " ".join(text.split())


def _called(label: str) -> str:
    return {TITLE: "title", COMMENT: "comment", "": "text"}.get(label, one_line(label, 40))


def _quote(text: str, position: int) -> str:
    """From a little before `position`, if it is too long to quote whole."""
    start = text.rfind(" ", 0, max(0, position - _LEAD_IN)) + 1 if len(text) > _QUOTE_WIDTH else 0
    return f"“{'…' * bool(start)}{one_line(text[start:], _QUOTE_WIDTH)}”"
