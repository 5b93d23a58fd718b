"""Finds asks made outside a chain. They leave no edge, so sender and time are all there is to go by."""

from bisect import bisect_right
from collections import defaultdict

from reviewtop.ccb.model import SideAsk
from reviewtop.ccb.parse.logs import Index
from reviewtop.model.times import EARLIEST


def side_asks_by_job(index: Index) -> dict[str, list[SideAsk]]:
    """Each unchained ask, under the job that its sender had last taken up."""
    chained = {edge.child_message_id for edges in index.edges_from.values() for edge in edges}
    chained_jobs = {edge.child_job_id for edges in index.edges_from.values() for edge in edges}
    tasks = defaultdict(list)
    asks = []
    for attempt in index.attempts.values():
        job = index.jobs.get(attempt.job_id)
        record = job or index.messages.get(attempt.message_id)
        if not attempt.is_first or (record and not record.is_ask):
            continue
        if attempt.id in index.taken_up:
            tasks[attempt.agent].append((index.taken_up[attempt.id], attempt.job_id))
        if not record or attempt.message_id in chained or attempt.job_id in chained_jobs:
            continue
        # Without its job row, a hop whose edge is a moment late would look just like a plain ask.
        if (not job.chained) if job else (not attempt.open):
            at = attempt.created_at or EARLIEST
            ask = SideAsk(attempt.job_id, attempt.agent, record.silenced, record.broadcast, at, record.ref)
            asks.append((record.sender, ask))

    for taken in tasks.values():
        taken.sort(key=lambda task: task[0])
    by_job: dict[str, list[SideAsk]] = defaultdict(list)
    for sender, ask in asks:
        if position := bisect_right(tasks[sender], ask.at, key=lambda task: task[0]):
            by_job[tasks[sender][position - 1][1]].append(ask)
    return by_job
