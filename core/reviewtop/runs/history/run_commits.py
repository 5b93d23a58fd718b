"""Which of a checkout's commits are one run's, whatever its pointer says today."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct

from reviewtop.model.commits import Commit
from reviewtop.model.times import DAY, LATEST
from reviewtop.runs.rules.ties import Home, Ties

# No run is still working after so long a silence, so a commit beyond it must show that it is the run's.
ONE_SITTING = timedelta(hours=2)
_WRAPPING_UP = timedelta(minutes=30)  # the last task's work may be committed after its tick


class RunCommit(Struct, frozen=True):
    commit: Commit
    sources: tuple[str, ...]  # what it changed outside the run's own files, from the repository's root
    plans: bool = False  # it brought the list of tasks, or came before that
    later: bool = False  # it changed the run's files, or its tasks', after the run had finished
    tasks: Mapping[str, str] = {}  # why it is each one's, by name


class Trail(NamedTuple):
    """What a run left behind it."""

    home: Home
    own: Collection[str]  # the commits that changed its files
    ticking: Collection[str]  # of those, the ones that changed a box
    first_list: str | None  # the one that brought its tasks
    moments: Sequence[datetime]  # when it is known to have been at work, commits apart
    finished_at: datetime | None
    ticked_last: Collection[str]  # the tasks whose ticks finished it


def worth_a_look(commits: Sequence[Commit], trail: Trail, ongoing: bool) -> list[Commit]:
    """Those whose changed paths `run_commits` needs."""
    times = [*trail.moments, *(commit.time for commit in commits if commit.sha in trail.own)]
    if not times:
        return []
    start, end = min(times) - DAY, LATEST if ongoing else (trail.finished_at or max(times)) + DAY
    return [commit for commit in commits if commit.sha in trail.own or start <= commit.time <= end]


def run_commits(
    commits: Sequence[Commit], paths: Mapping[str, Sequence[str]], trail: Trail, ties: Ties
) -> list[RunCommit]:
    """`commits` are oldest first, and so are those returned."""
    own = [commit for commit in commits if commit.sha in trail.own]
    end, began = trail.finished_at or LATEST, min([*trail.moments, *(c.time for c in own)], default=LATEST)
    sources = {c.sha: tuple(p for p in paths.get(c.sha, ()) if not trail.home.holds(p)) for c in commits}
    neighbours = {sha: trail.home.neighbours_in(changed) for sha, changed in sources.items()}

    # A change to many runs at once, such as a reformat, is no sign that this one was at work.
    sure = {
        commit.sha
        for commit in own
        if commit.sha in trail.ticking
        or (commit.time <= end + ONE_SITTING and (commit is own[0] or len(neighbours[commit.sha]) < 2))
    }
    others = [commit for commit in commits if commit.sha not in trail.own]
    theirs = sorted(commit.time for commit in others if neighbours[commit.sha])
    others = [commit for commit in others if not neighbours[commit.sha]]
    # Work can only come before a run's first commit if that brought tasks which were already checked.
    arrived = trail.first_list in trail.ticking
    if not (arrived and own and own[0].sha == trail.first_list):
        others = [commit for commit in others if commit.time >= began]
    worded = [commit for commit in others if ties.by_message(commit.subject)]
    sure |= {commit.sha for commit in worded if commit.time <= end + ONE_SITTING}
    ours = sorted([*trail.moments, *(commit.time for commit in commits if commit.sha in sure)])

    def tasks_of(commit: Commit) -> set[str]:
        return {*ties.by_id(commit.subject), *ties.by_files(sources[commit.sha])}

    descendants, line = _descendants(commits, own), _line(commits, own)
    # A squash holds the work itself, so what came before it on the same files was somebody else's.
    squashed = arrived and ties.by_files(sources.get(trail.first_list or "", ()))
    unsure = [c for c in others if c.sha not in sure and (c.time >= began or not squashed)]
    tied = [c for c in unsure if (c.sha in descendants or c.sha in line) and tasks_of(c)]
    worked = (c for c in (*own, *worded, *tied) if c.time <= end and sources[c.sha])
    owed = set(trail.ticked_last).difference(*map(tasks_of, worked))
    in_time = [c for c in tied if c.time <= end or (c.time <= end + _WRAPPING_UP and owed & tasks_of(c))]
    work = list(_near(ours, theirs, in_time, DAY))
    loose = [commit for commit in unsure if began <= commit.time <= end and commit.sha in line]
    work += _near(sorted([*ours, *(commit.time for commit in work)]), theirs, loose, ONE_SITTING)

    taken = sure | {commit.sha for commit in work}
    later = {commit.sha for commit in (*own, *worded, *tied) if commit.time > end} - taken
    order = [commit.sha for commit in commits]
    plans = set(
        order[: order.index(trail.first_list) + 1] if trail.first_list in order and not arrived else ()
    )
    found = (commit for commit in commits if commit.sha in taken or commit.sha in later)
    return [RunCommit(c, sources[c.sha], c.sha in plans, c.sha in later) for c in found]


def _near(
    ours: list[datetime], theirs: list[datetime], commits: list[Commit], reach: timedelta
) -> Iterator[Commit]:
    """Those that lead up to one of `ours`, or on from one, in steps within `reach`. Work comes before its
    tick, so what leads up to another run's commit, and is nearer to that, is the other run's."""
    commits = sorted(commits, key=lambda commit: commit.time)
    leading, edge = set(), None
    for commit in reversed(commits):
        following = min(_after(ours, commit.time), edge or LATEST)
        if following - commit.time < reach and following <= _after(theirs, commit.time):
            leading.add(commit.sha)
            edge = commit.time
    edge = None
    for commit in commits:
        last = max(filter(None, (_before(ours, commit.time), edge)), default=None)
        nearest_of_theirs = _after(theirs, commit.time) - commit.time
        follows = last and commit.time - last < min(reach, nearest_of_theirs)
        if commit.sha in leading or (last and follows and last >= (_before(theirs, commit.time) or last)):
            edge = commit.time
            yield commit


def _after(times: list[datetime], time: datetime) -> datetime:
    position = bisect_left(times, time)
    return times[position] if position < len(times) else LATEST


def _before(times: list[datetime], time: datetime) -> datetime | None:
    position = bisect_left(times, time)
    return times[position - 1] if position else None


def _descendants(commits: Sequence[Commit], roots: Sequence[Commit]) -> set[str]:
    """With no roots, every commit."""
    found = {commit.sha for commit in roots or commits}
    for commit in commits:
        if not found.isdisjoint(commit.parents):
            found.add(commit.sha)
    return found


def _line(commits: Sequence[Commit], own: Sequence[Commit]) -> set[str]:
    """The branch that the run was on, without what merges brought in from others."""
    first_parents = {commit.sha: next(iter(commit.parents), "") for commit in commits}
    found: set[str] = set()
    for sha in (commit.sha for commit in own or commits[-1:]):
        while sha in first_parents and sha not in found:
            found.add(sha)
            sha = first_parents[sha]
    onward = {commit.sha for commit in own[-1:]}
    for commit in commits:
        if first_parents[commit.sha] in onward:
            onward.add(commit.sha)
    return found | onward
