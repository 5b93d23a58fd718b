"""A loop at one moment: whether it is live, how it ended, and what its iterations changed."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple, cast

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph_loop.state import FILE, State
from reviewtop.model.agents import Agent, Role
from reviewtop.model.commits import Commit
from reviewtop.model.jobs import Job, claim_mark
from reviewtop.model.text import one_line, plural, some
from reviewtop.model.times import EARLIEST, LATEST
from reviewtop.runs.case import Case, Standing
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.facts import Facts

_SETTING_UP = timedelta(minutes=2)  # from its command to its file, which may wait for a permission


class Ending(StrEnum):
    PROMISE = "promise"
    LIMIT = "limit"
    CANCELLED = "cancelled"
    BROKEN = "broken"
    EARLY = "early"  # before its limit, and nothing says how
    UNSEEN = "unseen"


class Edits(NamedTuple):
    files: tuple[tuple[datetime, str], ...]  # since the loop began, oldest first
    whole: bool  # otherwise the project has too many files, and some were not looked at
    found_any: bool  # file, however old


class LoopFacts(Facts, frozen=True, kw_only=True):
    state: State | None
    # Its sources add the rest.
    checked_out: bool = False  # git had these very contents before the file was written
    edits: Edits | None = None
    starts: tuple[tuple[int, datetime], ...] = ()  # of its iterations, by the file's earlier versions
    commits: tuple[Commit, ...] = ()  # that changed more than the loop's own file, oldest first

    @property
    def goal(self) -> str:
        return self.state.prompt if self.state else ""

    @property
    def began(self) -> datetime | None:
        return self.state.started if self.state else None

    @property
    def moments(self) -> tuple[datetime, ...]:
        if not (self.state and self.state.started):
            return ()
        gone = self.files.gone
        return self.state.started, *(time for _, time in self.starts), *([gone.time] if gone else [])


class Iteration(Struct, frozen=True):
    number: int
    through: int  # it stands for the next ones too, if it is not known when they began
    began: datetime
    ended: datetime | None
    commits: tuple[Commit, ...]
    files: tuple[str, ...]
    by_its_tools: bool  # its agent's records show an edit
    idle: bool  # they show no call of any tool

    @property
    def name(self) -> str:
        return f"{self.number:,}" + (f"–{self.through:,}" if self.through > self.number else "")

    @property
    def changes(self) -> str:
        commits = [one_line(commit.label, 80) for commit in self.commits[-1:]]
        commits += [plural(len(self.commits) - 1, "earlier commit")] if len(self.commits) > 1 else []
        return "; ".join(filter(None, (" and ".join(commits), some(list(self.files), 3))))


class LoopStanding(Standing, frozen=True, kw_only=True):
    checked_out: bool
    ending: Ending | None
    told: bool  # the ending is on the agent's record, and is not inferred from the count
    iterations: tuple[Iteration, ...]  # the latest, oldest first


class LoopCase(Case, frozen=True):
    standing: LoopStanding

    @property
    def facts(self) -> LoopFacts:
        return cast("LoopFacts", self.evidence.facts)

    @property
    def state(self) -> State | None:
        return self.facts.state

    @property
    def sees_every_change(self) -> bool:
        return self.facts.edits is not None and self.facts.edits.whole

    @property
    def barren(self) -> int:
        """How many iterations in a row are known to have ended with nothing changed, up to now."""
        return sum(each.through - each.number + (each.ended is not None) for each in self._since_a_change)

    @property
    def spun(self) -> timedelta:
        """From its last change to its last stop, for when nobody saw the iterations between."""
        facts, stopped = self.facts, self.evidence.written.get(FILE)
        if not (facts.edits and facts.edits.whole and stopped and facts.state):
            return timedelta()
        last = next((each for each in reversed(self.standing.iterations) if each.changes), None)
        if not last or last.by_its_tools or last.through == last.number:
            return timedelta()
        return stopped - max([*(time for time, _ in facts.edits.files), *(c.time for c in facts.commits)])

    def changed_in(self, iteration: Iteration) -> str:
        # A file's time shows only its last write, so a later change may hide this one's.
        if iteration.changes or not (iteration.idle or iteration in self._since_a_change):
            return iteration.changes or "no change is on record"
        return "nothing" if iteration.ended else "nothing yet"

    @property
    def _since_a_change(self) -> list[Iteration]:
        edits = self.facts.edits

        def is_barren(each: Iteration) -> bool:
            # In a project with no files, the work of iterations that nobody saw may lie elsewhere.
            is_seen = edits and edits.whole and (edits.found_any or each.through == each.number)
            return not each.changes and bool(each.idle or is_seen or not each.ended)

        return list(takewhile(is_barren, reversed(self.standing.iterations)))

    @property
    def stage(self) -> tuple[str, bool]:
        return "finished" if self.life.finished else "execution", self.standing.checked_out

    @property
    def extent(self) -> str:
        state = self.state
        return f"iter {state.iteration}" + (f"/{state.limit}" if state.limit else "") if state else ""

    @property
    def position(self) -> str:
        return f"in {self.state.extent}" if self.state else ""

    @property
    def substance(self) -> tuple[str, ...]:
        """The next loop in the project has the same id."""
        return (str(self.state.started),) if self.state else ()


def job_of(agent: Agent | None) -> Job | None:
    return agent.jobs[0] if agent and agent.jobs else None


def is_its_session(agent: Agent, state: State | None) -> bool:
    """One that ran an earlier loop in the project is not."""
    job = job_of(agent)
    if not job or not state:
        return job is not None and not job.ending
    if state.session and job.session != state.session:
        return False
    return not (job.time and state.started) or job.time >= state.started - _SETTING_UP


def ending_of(evidence: Evidence, state: State | None) -> tuple[Ending | None, bool]:
    """With whether the agent's records tell it. All endings look alike on disk."""
    if not (gone := evidence.files.gone) or not state:
        return None, False
    job = job_of(evidence.agent(Role.EXECUTOR))
    # The hook looks at the limit first, so it overlooks a promise that is given in the last iteration.
    if job and state.promise and job.claim == claim_mark(state.promise):
        return Ending.PROMISE, True
    if job and job.ending:
        return Ending(job.ending), True
    if state.limit and state.iteration >= state.limit:
        return Ending.LIMIT, False
    return Ending.UNSEEN if not gone.witnessed else Ending.BROKEN if state.stops else Ending.EARLY, False


def iterations_of(evidence: Evidence) -> Iterator[Iteration]:
    facts, job = cast("LoopFacts", evidence.facts), job_of(evidence.agent(Role.EXECUTOR))
    if not (state := facts.state) or FILE not in evidence.written:
        return
    laps = {lap.number: lap for lap in job.laps} if job else {}
    # Any edit of the file moves its time, so an earlier word on when an iteration began is the better one.
    known = [*facts.starts, *((lap.number, lap.began) for lap in laps.values())]
    known += [(state.iteration, evidence.written[FILE])] * (
        not evidence.files.gone or state.iteration not in laps
    )
    known += [(1, state.started)] if state.started else []
    starts = dict(sorted((pair for pair in known if pair[0] <= state.iteration), reverse=True))
    numbers, edits = sorted(starts), facts.edits.files if facts.edits else ()
    over = evidence.files.gone.time if evidence.files.gone and evidence.files.gone.witnessed else None
    over = job.time if job and job.ending and evidence.files.gone else over
    for number, following in zip(numbers, [*numbers[1:], None], strict=True):
        began, ended = starts[number], starts[following] if following else over
        paths = [path for time, path in edits if began <= time < (ended or LATEST)]
        lap, through = laps.get(number), following - 1 if following else number
        named = [_from(evidence, path) for path in (lap.files if lap else ()) if not path.endswith(FILE)]
        # Git's times are cut to the second, and a commit comes before a stop more often than just after.
        since = began if number > 1 else EARLIEST
        commits = (commit for commit in facts.commits if since < commit.time <= (ended or LATEST))
        yield Iteration(
            number,
            through,
            began,
            ended,
            tuple(commits),
            tuple(dict.fromkeys(map(one_line, (*named, *paths)))),
            bool(named),
            lap is not None and not lap.busy and through == number,
        )


def _from(evidence: Evidence, path: str) -> str:
    project = evidence.place.project
    inside = os.path.relpath(os.path.join(project, path), project)
    return path if inside.startswith("../") else inside


def without_strangers(evidence: Evidence) -> Evidence:
    """And, once the file has gone, with the count that its agent reached, which a watcher may have missed."""
    facts = cast("LoopFacts", evidence.facts)
    agents = tuple(agent for agent in evidence.agents if is_its_session(agent, facts.state))
    job = job_of(next(iter(agents), None))
    if facts.state and facts.files.gone and job and job.laps:
        reached = max(facts.state.iteration, job.laps[-1].number)
        facts = replace(facts, state=replace(facts.state, iteration=reached))
    return replace(evidence, agents=agents, facts=facts)
