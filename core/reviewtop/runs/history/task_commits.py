"""Finds the commits that belong in a task's thread."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from reviewtop.io.git import Commit, GitUnavailable, diff_summary, find_repository
from reviewtop.model.dispute import Entry
from reviewtop.model.events import Basis, Box, Event, Kind, merge
from reviewtop.model.text import one_line
from reviewtop.runs.case import Case
from reviewtop.runs.history.disputes import Disputes, mention_of
from reviewtop.runs.tasks import Task, named_files, task_field

_HASH = re.compile(r"(?<![\w-])[0-9a-f]{7,40}(?![\w-])")
_MOST_COMMITS = 60  # of each sort, whose changed files are asked of git


def with_commits(case: Case, disputes: Disputes, name: str, events: list[Event]) -> list[Entry]:
    """The task's thread, and in it each commit that it names, that names it, or that did its work."""
    thread, repository, task = disputes.thread(name), find_repository(case.files.folder), disputes.task(name)
    if not repository:
        return thread
    body = disputes.body_of(task.ref) if task else ""
    try:
        commits = [
            c
            for c in reversed(repository.commits("HEAD"))
            if not case.files.past_contents or c.time <= case.now
        ]
        words = [disputes.words_of(entry.event) for entry in thread if entry.event.kind is not Kind.TASK]
        words += case.facts.notes_on(name)
        # A subject names a task of this run only while the run was going on.
        own = {event.body for event in events if event.kind is Kind.COMMIT}
        reasons = _naming(
            [c for c in commits if c.sha in own], commits, name, task_field(body, "commit"), words
        )
        reasons = dict(list(reasons.items())[:_MOST_COMMITS])
        ticks = [entry.event for entry in thread if entry.event.kind is Kind.TASK]
        after_ticks = {
            tick: [c for c in commits if tick.time and c.time >= tick.time.replace(microsecond=0)][:3]
            for tick in ticks
        }
        stretches = list(_worked_on(case, task, thread, events))
        during = [c for c in commits if any(start < c.time <= end for start, end in stretches)][
            :_MOST_COMMITS
        ]
        asked = {*reasons, *(c.sha for found in (during, *after_ticks.values()) for c in found)}
        changes = repository.changes(sorted(asked))
    except GitUnavailable as error:
        said = f"Its commits are not shown: git unavailable: {error}"
        return [*thread, Entry(Event(None, Basis.UNKNOWN, Kind.NOTE, "git", name, said, body=said))]

    def changed(commit: Commit) -> list[Path]:
        return [repository.root / change.path for change in changes.get(commit.sha, ())]

    for tick, following in after_ticks.items():
        if commit := next(
            (c for c in following if Path(case.files.location.path(case.files.location.ticks)) in changed(c)),
            None,
        ):
            reasons.setdefault(commit.sha, f"it {tick.label} the task")
    named = [case.evidence.place.project / path for path in named_files(body)]
    for commit in during:
        sources = (path for path in changed(commit) if path.parent != case.files.folder)
        if touched := next((path for path in sources if any(map(path.is_relative_to, named))), None):
            reasons.setdefault(commit.sha, f"it changes {one_line(touched.name)}, which the task names")
    found = [
        Entry(
            Event(c.time, Basis.COMMIT, Kind.COMMIT, "git", name, c.label, body=c.sha),
            notes=(("changes", f"{diff_summary(changes.get(c.sha, ()))}; {reasons[c.sha]}"),),
        )
        for c in commits
        if c.sha in reasons
    ]
    entries = {id(entry.event): entry for entry in (*thread, *found)}
    merged = merge([[entry.event for entry in found], [entry.event for entry in thread]], case.now)
    return [entries[id(event)] for event in merged]


def _naming(
    own: list[Commit], commits: list[Commit], name: str, planned: str, words: list[str]
) -> dict[str, str]:
    """Why each belongs, by its hash."""
    hashes = tuple({found for text in words for found in _HASH.findall(text)})
    reasons = {commit.sha: "the agents cite it" for commit in commits if commit.sha.startswith(hashes)}
    leading = re.compile(rf"(?:^|: |\bmark |[(\[]){re.escape(name)}(?![\w%]|\.\w)")
    for commit in own:
        if commit.subject == planned.strip("`"):
            reasons.setdefault(commit.sha, "it has the task's commit message")
        elif mention_of(name).search(commit.subject) or leading.search(commit.subject):
            reasons.setdefault(commit.sha, "it names the task")
    return reasons


def _worked_on(
    case: Case, task: Task | None, thread: list[Entry], events: list[Event]
) -> Iterator[tuple[datetime, datetime]]:
    """From the tick before its own, and from each objection, until its next tick or verdict."""
    ticks = sorted(event.time for event in events if event.label is Box.CHECKED and event.time)
    own = [entry.event.time for entry in thread if entry.event.label is Box.CHECKED and entry.event.time]
    for end in own[:1] or ([case.now] if task and task is case.current else []):
        yield from ((start, end) for start in [time for time in ticks if time < end][-1:])
    verdicts = sorted(e.event.time for e in thread if e.event.kind is Kind.REVIEW and e.event.time)
    for entry in thread:
        if entry.objects and (start := entry.event.time):
            # Left unanswered, it must not claim all later work on the same files.
            ends = [time for time in verdicts if time > start][:1] + [time for time in ticks if time > start][
                :1
            ]
            yield start, min(ends, default=case.now)
