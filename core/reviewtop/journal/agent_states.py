"""The states that watchers saw a run's agents in."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from sqlite3 import Row

import msgspec
from msgspec.structs import replace

from reviewtop.journal.store import Journal, JournalError, key
from reviewtop.model.agents import Agent
from reviewtop.model.times import EARLIEST, LATEST, from_epoch

# While an agent works on, its last event is noted this often, so that replay does not take it for silent.
_NOTED_EVERY = timedelta(minutes=5)
KEEP_PER_RUN = 5000


def worth_noting(before: Sequence[Agent], agents: Sequence[Agent]) -> bool:
    if [agent.condition for agent in before] != [agent.condition for agent in agents]:
        return True
    return any(
        new.last_event and new.last_event - (old.last_event or EARLIEST) >= _NOTED_EVERY
        for old, new in zip(before, agents, strict=True)
    )


def add(journal: Journal, run: str, now: datetime, agents: Sequence[Agent]) -> None:
    """Unless another watcher just has."""
    with journal.transaction() as connection:
        sql = "SELECT body FROM agent_states WHERE run = ? ORDER BY id DESC LIMIT 1"
        last = connection.execute(sql, (key(run),)).fetchone()
        if worth_noting(_load(last["body"]) if last else (), agents):
            row = key(run), now.timestamp(), json.dumps(msgspec.to_builtins(agents))
            connection.execute("INSERT INTO agent_states VALUES (NULL, ?, ?, ?)", row)
            connection.execute(
                """DELETE FROM agent_states WHERE run = :run AND id <=
                   (SELECT id FROM agent_states WHERE run = :run ORDER BY id DESC LIMIT 1 OFFSET :keep)""",
                {"run": key(run), "keep": KEEP_PER_RUN},
            )


def as_of(journal: Journal, run: str, moment: datetime) -> tuple[Agent, ...]:
    sql = "SELECT at, body FROM agent_states WHERE run = ? AND at <= ? ORDER BY id DESC LIMIT 1"
    for at, body in _rows(journal, sql, key(run), moment.timestamp()):
        # Nothing says that a watcher was still there to see it die.
        stale = moment - from_epoch(at) > 2 * _NOTED_EVERY
        return tuple(replace(agent, alive=None) if agent.alive and stale else agent for agent in _load(body))
    return ()


def changes(journal: Journal, run: str, until: datetime) -> Iterator[tuple[datetime, Agent]]:
    """Each time that an agent with a role came to be in another state."""
    states: dict[str, object] = {}
    previous = EARLIEST
    sql = "SELECT at, body FROM agent_states WHERE run = ? AND at <= ? ORDER BY id"
    for at, body in _rows(journal, sql, key(run), until.timestamp()):
        for agent in _load(body):
            if agent.role and states.get(agent.session) != (agent.state, agent.reason):
                states[agent.session] = agent.state, agent.reason
                yield min(max(agent.since or LATEST, previous), from_epoch(at)), agent
        previous = from_epoch(at)


def _rows(journal: Journal, sql: str, *values: object) -> list[Row]:
    try:
        return journal.query(sql, *values)
    except JournalError:
        return []


def _load(body: str) -> tuple[Agent, ...]:
    try:
        return msgspec.convert(json.loads(body), tuple[Agent, ...])
    except (ValueError, TypeError):
        return ()
