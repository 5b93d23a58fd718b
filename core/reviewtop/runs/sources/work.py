"""Which of the checkout's latest commits are the run's own work."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reviewtop.io.files import Digest
from reviewtop.io.git import ChangedPaths
from reviewtop.io.lines import SourceFiles
from reviewtop.model.times import EARLIEST, Moment
from reviewtop.runs.evidence import ActivityKind, Evidence
from reviewtop.runs.rules.liveness import commit_activity
from reviewtop.runs.rules.ties import Home, Ties, plans_of
from reviewtop.runs.sources.git import GitSource


class WorkSource:
    """For the commits since the last one that changed the run's own files."""

    def __init__(self, git: GitSource) -> None:
        self._git = git
        self._made: tuple[Digest | None, Ties] | None = None

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        if not (evidence.place.in_hand and (repository := self._git.repository)):
            return evidence
        own = (sign.time for sign in evidence.activity if sign.kind is ActivityKind.COMMIT)
        since = max(own, default=EARLIEST)
        if not (later := [found for found in self._git.latest(moment) if found.commit.time > since]):
            return evidence
        ties = self._ties(evidence, os.path.relpath(evidence.place.project, repository.root))
        ours = set(_tied(later, ties, Home.of(evidence.files.location, repository.root)))
        signs = [(commit_activity(found.commit), found.commit.sha in ours) for found in later]
        return replace(
            evidence,
            task_commits=tuple(sign for sign, tied in signs if tied),
            other_commits=tuple(sign for sign, tied in signs if not tied),
        )

    def _ties(self, evidence: Evidence, project: str) -> Ties:
        files, made = evidence.files, self._made
        version = evidence.digests.get(files.location.ticks)
        if not made or made[0] != version:
            plans = plans_of(evidence.facts.tasks.tasks, SourceFiles(files.past_contents).body)
            made = self._made = version, Ties(plans, project)
        return made[1]


def _tied(commits: Sequence[ChangedPaths], ties: Ties, home: Home) -> Iterator[str]:
    """`commits` are newest first. Runs share ids and files, so while another run is at work in the checkout,
    only a planned message shows that this one is back."""
    is_ours = True
    for found in reversed(commits):
        subject = found.commit.subject
        if home.neighbours_in(found.paths):
            is_ours = False
        elif ties.by_message(subject) or (is_ours and (ties.by_id(subject) or ties.by_files(found.paths))):
            is_ours = True
            yield found.commit.sha
