"""Puts a task's commits in its thread."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice

from reviewtop.io.git import GitUnavailable
from reviewtop.model.commits import CITED, Commit, FileChange, diff_summary
from reviewtop.model.dispute import Entry
from reviewtop.model.events import Basis, Box, Event, Kind, merge
from reviewtop.runs.case import Case
from reviewtop.runs.detail import History
from reviewtop.runs.history.afterwards import Afterwards, gutting
from reviewtop.runs.history.attribution import changes_its_file
from reviewtop.runs.history.disputes import Disputes
from reviewtop.runs.history.work import Work, commit_event
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.sources.git_log import blind_spot

_MOST_COMMITS = 120
_MOST_LATER, _MOST_SEARCHED = 5, 1000  # of the changes after the run, and of the commits looked into for them


def with_commits(case: Case, disputes: Disputes, name: str, history: History, git: GitSource) -> list[Entry]:
    """The task's thread, with each commit that it cites, that did its work or that changed that later."""
    thread, work = disputes.thread(name), history.work
    if not (git.repository and work):
        return thread
    commits = [commit for commit in reversed(git.log.commits) if commit.time <= history.time]
    words = [disputes.words_of(entry.event) for entry in thread if entry.event.kind is not Kind.TASK]
    hashes = tuple({found for text in (*words, *case.facts.notes_on(name)) for found in CITED.findall(text)})
    reasons = dict(_answers(work, name, list(_after_objections(case, thread, history.events))))
    reasons |= {each.commit.sha: each.tasks[name] for each in work.commits if name in each.tasks}
    reasons |= {commit.sha: "the agents cite it" for commit in commits if commit.sha.startswith(hashes)}
    later = {each.commit.sha for each in work.commits if each.later}

    changes: Mapping[str, Sequence[FileChange]] = {}
    trouble = work.trouble
    try:
        since = {sha: why for sha, why in _later_changes(work, name, commits, git) if sha not in reasons}
        reasons, later = dict(list(reasons.items())[-_MOST_COMMITS:]) | since, later | since.keys()
        afterwards = _after_its_tick(work, name, thread)
        changes = git.repository.changes(sorted({*reasons, *afterwards}))
        gutted = {sha: gutting(changes.get(sha, ()), paths) for sha, paths in afterwards.items()}
        later |= {sha for sha, why in gutted.items() if why and sha not in reasons}
        reasons |= {sha: why for sha, why in gutted.items() if why}
    except GitUnavailable as error:
        trouble = f"git unavailable: {error}"

    def entry_of(commit: Commit) -> Entry:
        size = f"{diff_summary(changes[commit.sha])}; " if commit.sha in changes else ""
        event = commit_event(commit, name, commit.sha in later)
        return Entry(event, notes=(("changes", size + reasons[commit.sha]),))

    found = [entry_of(commit) for commit in commits if commit.sha in reasons]
    entries = {id(entry.event): entry for entry in (*thread, *found)}
    merged = merge([[entry.event for entry in found], [entry.event for entry in thread]], case.now)
    unseen = blind_spot(git.log, case.files.location.id)
    said = unseen.message if unseen else trouble and f"Its commits are not all shown: {trouble}"
    notes = [Entry(Event(None, Basis.UNKNOWN, Kind.NOTE, "git", name, said, body=said))] if said else []
    return [*(entries[id(event)] for event in merged), *notes]


def _after_its_tick(work: Work, name: str, thread: list[Entry]) -> dict[str, set[str]]:
    """The commits that changed its files, each with those."""
    ticks = [entry.event.time for entry in thread if entry.event.label is Box.CHECKED and entry.event.time]
    found = islice(Afterwards(work).commits(name, ticks[-1]), _MOST_COMMITS) if ticks else ()
    return {each.commit.sha: paths for each, paths in found}


def _answers(work: Work, name: str, stretches: list[tuple[datetime, datetime]]) -> Iterator[tuple[str, str]]:
    for each in work.commits:
        during = any(start < each.commit.time <= end for start, end in stretches)
        if during and (path := work.ties.by_files(each.sources).get(name)):
            yield each.commit.sha, changes_its_file(path)


def _later_changes(work: Work, name: str, commits: list[Commit], git: GitSource) -> list[tuple[str, str]]:
    """The first few, by anybody, however long after the run finished."""
    if not work.finished_at:
        return []
    own = {each.commit.sha for each in work.commits if not each.later}
    after = [commit for commit in commits if commit.time > work.finished_at and commit.sha not in own]
    paths = git.paths_changed_by(after[:_MOST_SEARCHED])
    named = ((sha, work.ties.by_files(changed).get(name)) for sha, changed in paths.items())
    found = [(sha, changes_its_file(path)) for sha, path in named if path]
    shown = found[:_MOST_LATER]
    if len(found) > len(shown):
        shown[-1] = shown[-1][0], f"{shown[-1][1]}; {len(found) - len(shown):,} more after it are left out"
    return shown


def _after_objections(
    case: Case, thread: list[Entry], events: list[Event]
) -> Iterator[tuple[datetime, datetime]]:
    """From each objection until the next tick or verdict. Left unanswered, it must not claim all the rest."""
    ticks = sorted(event.time for event in events if event.label is Box.CHECKED and event.time)
    verdicts = [e.event.time for e in thread if e.event.kind is Kind.REVIEW and e.event.time]
    for entry in thread:
        if entry.objects and (start := entry.event.time):
            yield start, min((time for time in (*verdicts, *ticks) if time > start), default=case.now)
