"""Finds records that are gone. An emptied or cut log still parses, but the others tell of its rows."""

import os.path
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.ccb.model import Gap, LogName
from reviewtop.ccb.parse.logs import Index, Logs
from reviewtop.ccb.parse.loops import EVENTS_FILE, STATE_FILE
from reviewtop.ccb.parse.rows import AttemptRow
from reviewtop.ccb.rules.side_asks import Tasks
from reviewtop.ccb.rules.texts import recover
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref

_FAILED = ("failed", "incomplete", "cancelled")


def find_gaps(logs: Logs, index: Index) -> tuple[Gap, ...]:
    return tuple(_Search(logs, index).gaps())


class _Search:
    def __init__(self, logs: Logs, index: Index) -> None:
        self._logs, self._index = logs, index
        self._edges = [edge for edges in index.edges_from.values() for edge in edges]
        self._asking_jobs = {edge.parent_job_id for edge in self._edges}
        self._answered = {reply.attempt_id for reply in logs.replies}

    def gaps(self) -> Iterator[Gap]:
        yield from self._named_by_edges()
        yield from self._named_by_jobs()
        yield from self._named_by_replies()
        for attempt in self._index.attempts.values():
            yield from self._after_a_turn(attempt)
            yield from self._beside_an_attempt(attempt)
        yield from self._in_loops()

    def _gap(self, log: LogName, what: str, witness: Ref, at: datetime | None, *ids: str) -> Gap:
        return Gap(log, f"{self._logs.root}/{log}", what, witness, at, ids)

    def _named_by_edges(self) -> Iterator[Gap]:
        index = self._index
        for edge in self._edges:
            chain, seen = edge.parent_message_id, (edge.ref, edge.at)
            if edge.child_reply_id and edge.child_reply_id not in index.replies:
                yield self._gap(LogName.REPLIES, "a reviewer's reply", *seen, chain)
            if edge.state == "done" and not index.answer_to(chain):
                yield self._gap(LogName.REPLIES, "a coder's final reply", *seen, chain)
            jobs = (edge.parent_job_id, edge.child_job_id, edge.continuation_job_id)
            if any(job and job not in index.attempt_of_job for job in jobs):
                yield self._gap(LogName.ATTEMPTS, "a job's attempt", *seen, chain)
            turns, asker = index.attempts_on(chain), index.attempt_of_job.get(edge.parent_job_id)
            if asker and asker.state == "completed" and not edge.continuation_job_id and edge.is_open:
                for later in [turn for turn in turns if turn.number > asker.number][:1]:
                    yield self._gap(LogName.EDGES, "the end of a hop", later.ref, later.created_at, chain)

    def _named_by_jobs(self) -> Iterator[Gap]:
        index, tasks = self._index, Tasks(self._index)
        hops = {name for edge in self._edges for name in (edge.child_job_id, edge.child_message_id)}
        for job in index.jobs.values():
            attempt = index.attempt_of_job.get(job.id)
            if attempt is None:
                if job.is_turn:
                    yield self._gap(LogName.ATTEMPTS, "a job's attempt", job.ref, job.at, job.id)
                continue
            if (attempt.open and job.status in ("completed", *_FAILED)) or (
                attempt.queued and job.status == "running"
            ):
                yield self._gap(LogName.ATTEMPTS, "a job's progress", job.ref, job.at, attempt.message_id)
            if job.chained and attempt.is_first and hops.isdisjoint((job.id, attempt.message_id)):
                task = tasks.in_hand(job.sender, attempt.created_at or EARLIEST)
                request = recover(job.body, job.ref, index).raw
                file = f"{self._logs.root}/{LogName.EDGES}"
                yield Gap(
                    LogName.EDGES, file, "a hop", job.ref, attempt.created_at, (task or job.id,), request
                )

    def _named_by_replies(self) -> Iterator[Gap]:
        for reply in self._index.replies.values():
            attempt = self._index.attempts.get(reply.attempt_id)
            if reply.attempt_id and not reply.is_notice and (attempt is None or attempt.open):
                yield self._gap(LogName.ATTEMPTS, "the end of a job", reply.ref, reply.at, reply.message_id)

    def _after_a_turn(self, attempt: AttemptRow) -> Iterator[Gap]:
        """Each ends in a reply, a request for review or, if it failed, another try."""
        index, seen = self._index, (attempt.ref, attempt.at, attempt.message_id)
        job, message = index.jobs.get(attempt.job_id), index.messages.get(attempt.message_id)
        is_turn = job.is_turn if job else bool(message and message.is_ask)
        if not is_turn or attempt.id in self._answered:
            return
        is_last = attempt.number == max(other.number for other in index.attempts_on(attempt.message_id))
        if attempt.state == "completed" and attempt.job_id not in self._asking_jobs:
            went_on = job.delegated if job else not is_last or bool(message and message.state == "running")
            yield (
                self._gap(LogName.EDGES, "a hop", *seen)
                if went_on
                else self._gap(LogName.REPLIES, "a job's reply", *seen)
            )
        elif attempt.state in _FAILED and is_last and not index.answer_to(attempt.message_id):
            # CCB may well drop other jobs without a word, but a chain would be shown as waiting on this one.
            gap = self._gap(LogName.REPLIES, f"the reply of a job that ended {attempt.state}", *seen)
            yield replace(gap, only_in_a_chain=True)

    def _beside_an_attempt(self, attempt: AttemptRow) -> Iterator[Gap]:
        index, chain = self._index, attempt.message_id
        if chain not in index.messages:
            yield self._gap(LogName.MESSAGES, "a job's message", attempt.ref, attempt.created_at, chain)
        job, kept_since = index.jobs.get(attempt.job_id), self._logs.jobs_kept_since.get(attempt.agent)
        file = f"{self._logs.root}/agents/{attempt.agent}/{LogName.JOBS}"
        if job is None and kept_since and kept_since <= (attempt.created_at or EARLIEST):
            yield Gap(LogName.JOBS, file, "a job", attempt.ref, attempt.created_at, (chain,))
        elif job and attempt.state == "completed" and job.status in ("accepted", "queued", "running"):
            yield Gap(LogName.JOBS, file, "the end of a job", attempt.ref, attempt.at, (chain,), "")

    def _in_loops(self) -> Iterator[Gap]:
        for loop in self._logs.loops:
            state, events = f"{loop.folder}/{STATE_FILE}", f"{loop.folder}/{EVENTS_FILE}"
            names = (os.path.basename(loop.folder),)
            if loop.state_is_lost:
                at = loop.events[-1].at if loop.events else None
                yield Gap(LogName.LOOP_STATE, state, "the loop's rulings", Ref(events), at, names)
            elif loop.nodes and not loop.events:
                yield Gap(LogName.LOOP_EVENTS, events, "the loop's events", Ref(state), loop.at, names)
