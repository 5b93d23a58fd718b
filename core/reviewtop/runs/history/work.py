"""A run's commits, each with its tasks: asks git for what `run_commits` and `attributed` need."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.io.git import GitUnavailable
from reviewtop.io.lines import SourceFiles
from reviewtop.model.commits import Commit
from reviewtop.model.events import LATER, Basis, Event, Kind
from reviewtop.model.times import EARLIEST
from reviewtop.runs.case import Case
from reviewtop.runs.history.attribution import BoxChange, attributed
from reviewtop.runs.history.run_commits import RunCommit, Trail, run_commits, worth_a_look
from reviewtop.runs.history.spans import ending_with_its_work, given_tasks, with_given
from reviewtop.runs.rules.ties import Home, Ties, plans_of
from reviewtop.runs.sources.versions import FileHistory


class Work(Struct, frozen=True):
    commits: Sequence[RunCommit] = ()  # oldest first
    ties: Ties = Ties(())
    finished_at: datetime | None = None
    trouble: str = ""  # why there may be more

    @property
    def events(self) -> list[Event]:
        return [commit_event(each.commit, "", each.later) for each in self.commits]


def commit_event(commit: Commit, task: str, later: bool) -> Event:
    text, label = (f"{LATER} {commit.label}", LATER) if later else (commit.label, "")
    return Event(commit.time, Basis.COMMIT, Kind.COMMIT, "git", task, text, body=commit.sha, label=label)


class WorkReader:
    """It works the commits out again only when something that they depend on has changed."""

    def __init__(self, past: FileHistory) -> None:
        self._past = past
        self._last: tuple[object, Work] = None, Work()

    def read(self, case: Case, boxes: Sequence[BoxChange], now: datetime) -> Work:
        git, evidence, location = self._past.git, case.evidence, self._past.location
        if not (repository := git.repository):
            return Work()
        began = case.facts.began or EARLIEST
        commits = [commit for commit in reversed(git.log.commits) if began <= commit.time <= now]
        trail = self._trail(case, [box for box in boxes if box.time <= now], commits, repository.root)
        ongoing = evidence.place.in_hand and not case.life.finished
        given = given_tasks(commits, case.facts.spans)
        if tasks := case.facts.tasks.tasks:
            trail = ending_with_its_work(trail, given, commits, tasks[-1].name)
        near = {commit.sha for commit in worth_a_look(commits, trail, ongoing)}
        commits = [commit for commit in commits if commit.sha in near or commit.sha in given]
        current = case.current.name if case.current and not case.life.finished else None
        inputs = commits, trail, current, evidence.digests.get(location.ticks)
        if inputs == self._last[0] and not self._last[1].trouble:
            return self._last[1]

        paths, trouble = {}, ""
        try:
            paths = git.paths_changed_by(commits)
        except GitUnavailable as error:
            trouble = f"git unavailable: {error}"
        plans = plans_of(tasks, SourceFiles(case.files.past_contents).body)
        ties = Ties(plans, os.path.relpath(evidence.place.project, repository.root))
        found = run_commits(commits, paths, trail, ties)
        found = attributed(found, [box for box in boxes if box.time <= now], ties, current)
        found = with_given(found, given, commits, paths, trail.home) if given else found
        self._last = inputs, Work(found, ties, trail.finished_at, trouble)
        return self._last[1]

    def _trail(self, case: Case, boxes: list[BoxChange], commits: list[Commit], root: Path) -> Trail:
        location, written = self._past.location, case.evidence.written
        own = self._past.own_commits() & {commit.sha for commit in commits}
        ticks = [*(box.time for box in boxes if box.checked), *case.facts.moments]
        # Files that git ignores tell when the run began and was last at work.
        moments = [*ticks, *(time for role, time in written.items() if not self._past.committed(role))]
        finished_at = max(ticks, default=written.get(location.ticks)) if case.life.finished else None
        return Trail(
            home=Home.of(location, root),
            own=own,
            ticking={box.commit for box in boxes if box.commit},
            first_list=next((v.commit.sha for v in self._past.committed(location.ticks)), None),
            moments=sorted({time for time in moments if not finished_at or time <= finished_at}),
            finished_at=finished_at,
            ticked_last={box.task for box in boxes if box.time == finished_at},
        )
