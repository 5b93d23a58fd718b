"""The commits that a run's own files give to its tasks, which outranks any guess."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from reviewtop.model.commits import Commit
from reviewtop.runs.facts import Span
from reviewtop.runs.history.attribution import NAMES_IT
from reviewtop.runs.history.run_commits import ONE_SITTING, RunCommit, Trail
from reviewtop.runs.rules.ties import Home

_LONGEST = 100  # a base that is further back than this is mistyped, or was rebased away
_WHY = "the run's record gives it to the task"

Given = Mapping[str, Mapping[str, str]]  # by commit and task, the reason


def given_tasks(commits: Sequence[Commit], spans: Sequence[Span]) -> Given:
    by_start = {commit.sha[:7]: commit for commit in commits} if spans else {}
    given: dict[str, dict[str, str]] = defaultdict(dict)
    for span in spans:
        line: list[Commit] = []
        commit = by_start.get(span.head[:7])
        while commit and len(line) < _LONGEST and commit.sha[:7] != span.base[:7]:
            line.append(commit)
            commit = by_start.get(commit.parents[0][:7]) if commit.parents and span.base else None
        reached_its_base = commit is not None and len(line) < _LONGEST
        for each in line if reached_its_base else line[:1]:
            given[each.sha][span.task] = _WHY
    return given


def ending_with_its_work(trail: Trail, given: Given, commits: Sequence[Commit], last_task: str) -> Trail:
    """A record that was committed long after the work dates every tick by that commit."""
    times = [commit.time for commit in commits if commit.sha in given]
    if not (trail.finished_at and trail.ticking and any(last_task in tasks for tasks in given.values())):
        return trail
    if (end := max(times) + ONE_SITTING) >= trail.finished_at:
        return trail
    return trail._replace(
        ticking={commit.sha for commit in commits if commit.sha in trail.ticking and commit.time <= end},
        first_list=next((c.sha for c in commits if c.sha == trail.first_list and c.time <= end), None),
        moments=sorted({*times, *(time for time in trail.moments if time <= end)}),
        finished_at=end,
    )


def with_given(
    found: Sequence[RunCommit],
    given: Given,
    commits: Sequence[Commit],
    paths: Mapping[str, Sequence[str]],
    home: Home,
) -> list[RunCommit]:
    """In the order of `commits`."""
    settled = {task for tasks in given.values() for task in tasks}

    def without_guesses(each: RunCommit) -> RunCommit:
        sure = {task: why for task, why in each.tasks.items() if why == NAMES_IT or task not in settled}
        return each if each.later else replace(each, tasks=sure)

    known = {each.commit.sha: without_guesses(each) for each in found}
    for commit in (commit for commit in commits if commit.sha in given):
        sources = tuple(path for path in paths.get(commit.sha, ()) if not home.holds(path))
        known[commit.sha] = RunCommit(commit, sources, tasks=given[commit.sha])
    return [known[commit.sha] for commit in commits if commit.sha in known]
