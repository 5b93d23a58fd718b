"""Finds asks made outside a chain. They leave no edge, so sender and time are all there is to go by."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime

from reviewtop.ccb.model import SideAsk
from reviewtop.ccb.parse.logs import Index
from reviewtop.model.times import EARLIEST


class Tasks:
    """When each agent took up each of its tasks."""

    def __init__(self, index: Index) -> None:
        self._taken: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        for attempt in index.attempts.values():
            record = index.jobs.get(attempt.job_id) or index.messages.get(attempt.message_id)
            if attempt.is_first and (not record or record.is_ask) and attempt.id in index.taken_up:
                self._taken[attempt.agent].append((index.taken_up[attempt.id], attempt.job_id))
        for taken in self._taken.values():
            taken.sort(key=lambda task: task[0])

    def in_hand(self, agent: str, moment: datetime) -> str | None:
        """The job that it had last taken up."""
        position = bisect_right(self._taken[agent], moment, key=lambda task: task[0])
        return self._taken[agent][position - 1][1] if position else None


def side_asks_by_job(index: Index) -> dict[str, list[SideAsk]]:
    """Each unchained ask, under the job that its sender had last taken up."""
    chained = {edge.child_message_id for edges in index.edges_from.values() for edge in edges}
    chained_jobs = {edge.child_job_id for edges in index.edges_from.values() for edge in edges}
    tasks = Tasks(index)
    by_job: dict[str, list[SideAsk]] = defaultdict(list)
    for attempt in index.attempts.values():
        job = index.jobs.get(attempt.job_id)
        record = job or index.messages.get(attempt.message_id)
        if not attempt.is_first or not record or not record.is_ask:
            continue
        if attempt.message_id in chained or attempt.job_id in chained_jobs:
            continue
        # Without its job row, a hop whose edge is a moment late would look just like a plain ask.
        if (not job.chained) if job else (not attempt.open):
            at = attempt.created_at or EARLIEST
            ask = SideAsk(attempt.job_id, attempt.agent, record.silenced, record.broadcast, at, record.ref)
            if task := tasks.in_hand(record.sender, at):
                by_job[task].append(ask)
    return by_job
