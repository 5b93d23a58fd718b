"""Gives sessions to the runs that they took up themselves, of the formats that have a `Hiring`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reviewtop.agents.folders import composed
from reviewtop.model.agents import Agent, ClueKind, Role
from reviewtop.model.jobs import Job
from reviewtop.model.times import EARLIEST


class Post(NamedTuple):
    """One such run. No other clue ties an agent to it."""

    format: str
    folder: Path
    is_named: bool  # by its folder. Otherwise its project has no other of that format
    in_hand: bool
    session: str  # the only one that can work on it, if its files name one
    roams: bool = False  # its session may be in the main checkout, while it is in a worktree


def roaming(visitors: Sequence[Agent], agents: Sequence[Agent], posts: Sequence[Post]) -> Iterator[Agent]:
    """Those of another checkout or package that may work here too, with only the jobs that allow it."""
    formats, here = {post.format for post in posts if post.roams}, {agent.session for agent in agents}
    for agent in visitors:
        if agent.session not in here and (jobs := tuple(job for job in agent.jobs if job.format in formats)):
            yield replace(agent, jobs=jobs)


def staffing(agents: Sequence[Agent], posts: Sequence[Post]) -> Iterator[tuple[Path, Agent]]:
    jobs = [(agent, job) for agent in agents for job in agent.jobs]
    for agent, job in jobs:
        if found := _post_for(agent, job, [p for p in posts if p.format == job.format and p.is_named]):
            yield found[0].folder, _hired(agent, job, guessed=not found[1])
    for post in (post for post in posts if not post.is_named):
        held = [
            (a, job) for a, job in jobs if job.format == post.format and post.session in ("", job.session)
        ]
        if held:
            yield post.folder, _hired(*max(held, key=lambda pair: pair[1].time or EARLIEST), guessed=False)
        elif named := next((agent for agent in agents if post.session == agent.session), None):
            job = Job(
                format=post.format,
                tie=ClueKind.NAMED.value,
                evidence="no other would do",
                session=post.session,
            )
            yield post.folder, _hired(named, job, guessed=False)


def _post_for(agent: Agent, job: Job, posts: Sequence[Post]) -> tuple[Post, bool] | None:
    """With whether that is sure."""
    by_name = {composed(post.folder.name): post for post in posts}
    for position, name in enumerate(job.runs):
        if post := by_name.get(composed(name)):
            return post, position < job.sure
    # A run that it touched may have been filed away, and a session that has ended may be older than this one.
    if agent.alive and job.tie == ClueKind.COMMAND and not job.settled:
        return next(((post, False) for post in posts if post.in_hand), None)
    return None


def _hired(agent: Agent, job: Job, guessed: bool) -> Agent:
    return replace(
        agent,
        role=Role.EXECUTOR,
        role_evidence=job.evidence,
        role_guessed=job.session != agent.session,
        tie=job.tie,
        tie_guessed=guessed,
        clues=(),
        jobs=(replace(job, runs=()),),
    )
