"""When each iteration began, by the file's versions in the journal, and the commits since the first."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from reviewtop.formats.ralph_loop.case import LoopFacts
from reviewtop.formats.ralph_loop.state import FILE, State
from reviewtop.journal import versions
from reviewtop.journal.store import JournalError
from reviewtop.model.times import EARLIEST, LATEST, Moment
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.sources.versions import FileHistory

_MOST_VERSIONS = 200
_SECOND = timedelta(seconds=1)


class PastSource:
    """It starts no git, so a list of runs knows only the latest commits."""

    def __init__(self, history: FileHistory) -> None:
        self._history = history
        self._states: dict[int, State | None] = {}  # by the journal's id
        self._seen: dict[tuple[datetime | None, int], datetime] = {}  # by this process, which may be ahead

    def add_to(self, evidence: Evidence, moment: Moment) -> Evidence:
        facts = evidence.facts
        if not isinstance(facts, LoopFacts):
            return evidence
        checked_out = evidence.written.get(FILE, LATEST) < evidence.modified.get(FILE, EARLIEST)
        facts = replace(facts, checked_out=checked_out)
        if not (state := facts.state):
            return replace(evidence, facts=facts)
        starts = list(self._journalled(state, moment))
        if not moment.past and FILE in evidence.modified:
            self._seen.setdefault((state.started, state.iteration), evidence.modified[FILE])
            self._seen = dict(list(self._seen.items())[-_MOST_VERSIONS:])
            starts += [(n, time) for (started, n), time in self._seen.items() if started == state.started]
        log, gone = self._history.git.log, facts.files.gone
        began, ended = (state.started or EARLIEST) - _SECOND, gone.time if gone and gone.witnessed else LATEST
        bare = {each.commit.sha for each in log.latest if all(path.endswith(FILE) for path in each.paths)}
        commits = (
            commit
            for commit in reversed(log.commits)
            if began <= commit.time <= ended and moment.has_seen(commit.time) and commit.sha not in bare
        )
        facts = replace(facts, starts=tuple(sorted(set(starts))), commits=tuple(commits))
        return replace(evidence, facts=facts)

    def _journalled(self, state: State, moment: Moment) -> Iterator[tuple[int, datetime]]:
        history, known = self._history, self._states
        path, states = history.location.path(FILE), {}
        with suppress(JournalError):
            for version in versions.recent(history.journal, path, moment, _MOST_VERSIONS):
                if version.id in known:
                    then = known[version.id]
                else:
                    data = versions.contents(history.journal, path, version.id)
                    then = history.parse(FILE, data).value if data else None
                states[version.id] = then
                if then and then.started == state.started:
                    yield then.iteration, version.written
        self._states = known if moment.past else states
