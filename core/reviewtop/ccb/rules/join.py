"""Joins CCB's logs into review chains. Any row may be absent, late or deleted."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.ccb.model import (
    Chain,
    Gap,
    Hop,
    HopVerdict,
    LogName,
    Reply,
    SideAsk,
    Source,
    Stage,
    Terminal,
    Wait,
)
from reviewtop.ccb.parse.logs import Index
from reviewtop.ccb.parse.loops import Node
from reviewtop.ccb.parse.request import parse_request
from reviewtop.ccb.parse.rows import AttemptRow, EdgeRow
from reviewtop.ccb.parse.status import CODER_STATUSES, REVIEWER_STATUSES, read_status, same_findings
from reviewtop.ccb.rules.side_asks import side_asks_by_job
from reviewtop.ccb.rules.texts import Passage, assignment_in, judge_reply, recover
from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.text import clean
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref

# `blocked` is left out: it is a coder's status too, so any delegated task may mention it.
_ASKS_FOR_VERDICT = re.compile(r"status: ?(?:pass|rework_required|non_converged)\b", re.IGNORECASE)


class _Root(Struct, frozen=True):
    """A job that may be the start of a chain."""

    job_id: str
    message_id: str | None
    coder: str
    task: str
    node: Node | None
    edges: list[EdgeRow]
    ref: Ref


def join_chains(index: Index, gaps: Iterable[Gap]) -> list[Chain]:
    """Oldest first, and not yet audited."""
    gaps_of: dict[str | None, list[Gap]] = defaultdict(list)
    for gap in gaps:
        for name in gap.ids:
            gaps_of[name].append(gap)
    roots = [
        root
        for root in _roots(index)
        if _is_review(root, index) or _may_be_review([*gaps_of[root.job_id], *gaps_of[root.message_id]])
    ]
    # A request that quotes the coder's task does not make the reviewer a coder.
    hop_messages = {edge.child_message_id for root in roots for edge in root.edges}
    side_asks = side_asks_by_job(index)
    chains = [
        _with_gaps(_chain(root, side_asks.get(root.job_id, []), index), root, gaps_of)
        for root in roots
        if root.node or root.edges or root.message_id not in hop_messages
    ]
    return sorted(chains, key=lambda chain: chain.started_at or EARLIEST)


def _with_gaps(chain: Chain, root: _Root, gaps_of: dict[str | None, list[Gap]]) -> Chain:
    names = [root.job_id, root.message_id, chain.loop]
    for edge in root.edges:
        names += [edge.child_job_id, edge.child_message_id, edge.continuation_job_id]
    gaps = tuple(gap for name in dict.fromkeys(names) for gap in gaps_of.get(name, ()))
    if not gaps:
        return chain
    # Without its attempts it would have no time, and so never go dormant.
    active_at = chain.active_at or max((gap.at for gap in gaps if gap.at), default=None)
    return replace(chain, gaps=gaps, active_at=active_at)


def _roots(index: Index) -> Iterator[_Root]:
    starts: dict[str, tuple[str | None, str, Ref]] = {}
    for job_id, started in index.nodes.items():
        attempt = index.attempt_of_job.get(job_id)
        starts[job_id] = (attempt.message_id if attempt else None, started.coder, started.ref)
    for attempt in index.attempts.values():
        if attempt.is_first:
            starts[attempt.job_id] = (attempt.message_id, attempt.agent, attempt.ref)
    known = {message_id for message_id, _, _ in starts.values()}
    for parent, (first, *_) in index.edges_from.items():
        if parent not in known:
            starts[first.parent_job_id or parent] = (parent, first.parent_agent, first.ref)
    for lone in index.jobs.values():
        if lone.is_ask and not lone.chained and lone.id not in index.attempt_of_job:
            starts.setdefault(lone.id, (None, lone.agent, lone.ref))

    for job_id, (message_id, coder, ref) in starts.items():
        job, node = index.jobs.get(job_id), index.nodes.get(job_id)
        edges = index.edges_from.get(message_id or "", [])
        task = recover(job.body, job.ref, index).raw if job else ""
        if edges and not task:
            task = recover(edges[0].parent_body, edges[0].ref, index).raw
        coder = coder or (edges[0].parent_agent if edges else "")
        yield _Root(job_id, message_id, coder, task, node, edges, job.ref if job else ref)


def _is_review(root: _Root, index: Index) -> bool:
    if root.node or _assigns_reviewer(root.task, root.coder):
        return True
    for edge in root.edges:
        request = recover(edge.child_body, edge.ref, index).raw
        if _ASKS_FOR_VERDICT.search(request) and not _assigns_reviewer(request, edge.child_agent):
            return True
    return False


def _may_be_review(gaps: list[Gap]) -> bool:
    """Whether it has lost hops that cannot be shown to be ordinary delegation."""
    lost = [gap.request for gap in gaps if gap.log is LogName.EDGES]
    requests = list(filter(None, lost))
    return any(map(_ASKS_FOR_VERDICT.search, requests)) if requests else bool(lost)


def _assigns_reviewer(task: str, recipient: str) -> bool:
    return "Assigned reviewer:" in task and assignment_in(task).get("Assigned reviewer") not in (
        None,
        "",
        recipient,
    )


def _chain(root: _Root, side_asks: list[SideAsk], index: Index) -> Chain:
    node, edges = root.node, root.edges
    told = assignment_in(root.task)
    attempts = index.attempts_on(root.message_id or "")
    hops = _hops(edges, node, index)
    answer = index.answer_to(root.message_id) if root.message_id else None
    final = judge_reply(answer, CODER_STATUSES, index) if answer else None
    if final and final.at:
        # An idle coder may still be chasing this review, but much later it is on other business.
        side_asks = [ask for ask in side_asks if ask.at <= final.at + QUIET_AFTER]

    reviewers = [node.reviewer if node else "", told.get("Assigned reviewer", "")]
    reviewers += [*edges[0].allowed_targets, hops[0].reviewer] if edges else []
    names = [node.id if node else "", told.get("Node", ""), *(hops[0].request.values("Node") if hops else ())]
    limit = re.fullmatch(r"[0-9]{1,6}", told.get("Maximum rework rounds", ""))
    times = [attempt.created_at for attempt in attempts] + [attempt.at for attempt in attempts]
    times += [time for hop in hops for time in (hop.asked_at, hop.answered_at)]
    times += [final.at if final else None, *(ask.at for ask in side_asks)]
    dated = [time for time in times if time] or [time for time in [node and node.submitted_at] if time]
    return Chain(
        root_job_id=root.job_id,
        root_message_id=root.message_id,
        loop=(node and node.loop) or told.get("Loop") or None,
        task=(node and node.task) or told.get("Task") or None,
        node=next(filter(None, names), None),
        coder=root.coder,
        reviewer=next(filter(None, reviewers), ""),
        max_rework_rounds=node.max_rework_rounds if node else int(limit[0]) if limit else None,
        allowed_paths=node.allowed_paths if node else (),
        assignment=clean(root.task),
        started_at=min(dated, default=None),
        active_at=max(dated, default=None),
        hops=hops,
        terminal=Terminal(final.status or Terminal.MALFORMED) if final else None,
        final_reply=final,
        waiting=None if final else _wait(root, hops, attempts, index),
        side_asks=tuple(side_asks),
        early_claims=tuple(_early_claims(edges, index)),
        ruling=node.ruling if node else None,
        ref=root.ref,
    )


def _hops(edges: list[EdgeRow], node: Node | None, index: Index) -> tuple[Hop, ...]:
    hops: list[Hop] = []
    for edge in edges:
        hop = _hop(len(hops) + 1, edge, node, index)
        reworked_twice = hops and hops[-1].verdict is hop.verdict is HopVerdict.REWORK_REQUIRED
        if reworked_twice and same_findings(hops[-1].findings, hop.findings):
            hop = replace(hop, repeats_findings=True)
        hops.append(hop)
    return tuple(hops)


def _hop(number: int, edge: EdgeRow, node: Node | None, index: Index) -> Hop:
    job, message = index.jobs.get(edge.child_job_id), index.messages.get(edge.child_message_id)
    attempts = index.attempts_on(edge.child_message_id)
    asked = recover(edge.child_body, edge.ref, index)
    if job and asked.source is Source.LOST:
        asked = recover(job.body, job.ref, index)

    answer = index.replies.get(edge.child_reply_id)
    if answer is None and edge.child_message_id:
        answer = index.answer_to(edge.child_message_id)
    copy = (
        Passage(node.replies[edge.id], Source.LOOP_STATE, False, node.ref)
        if node and edge.id in node.replies
        else None
    )
    reply = judge_reply(answer, REVIEWER_STATUSES, index, copy) if answer else None

    artifact_reply = job.artifact_reply if job else None
    if job is None and answer and answer.text.inline and reply and reply.status:
        artifact_reply = False  # With the flag, even a short reply is stored as an artifact.
    return Hop(
        number=number,
        job_id=edge.child_job_id,
        edge_state=edge.state,
        edge_failure=(edge.failure or edge.state) if edge.state in ("failed", "timed_out") else "",
        reviewer=edge.child_agent or (attempts[0].agent if attempts else ""),
        verdict=verdict_of(reply) if reply else None,
        asked_at=edge.created_at,
        request=parse_request(asked.raw, asked.source, asked.cut, asked.ref),
        reply=reply,
        attempts=max(1, len(attempts)),
        silenced=any(record and record.silenced for record in (job, message)),
        artifact_reply=artifact_reply,
        repeats_findings=False,
        ref=edge.ref,
    )


def verdict_of(reply: Reply) -> HopVerdict:
    if reply.fault and reply.fault.kind in ("unanswered", "lost"):
        return HopVerdict.NO_VERDICT
    return HopVerdict(reply.status or HopVerdict.MALFORMED)


def _early_claims(edges: list[EdgeRow], index: Index) -> Iterator[Ref]:
    for edge in edges:
        job = index.jobs.get(edge.parent_job_id)
        if (
            job
            and job.delegated
            and read_status(recover(job.reply, job.ref, index).raw, CODER_STATUSES) == "done"
        ):
            yield job.ref


def _wait(root: _Root, hops: tuple[Hop, ...], attempts: list[AttemptRow], index: Index) -> Wait | None:
    if not hops:
        if not attempts:
            return None
        return Wait(
            Stage.CODER, root.coder, attempts[0].created_at, not attempts[-1].queued, attempts[-1].ref
        )
    hop, edge = hops[-1], root.edges[-1]
    if hop.reply is None:
        reviews = index.attempts_on(edge.child_message_id)
        return Wait(Stage.REVIEWER, hop.reviewer, hop.asked_at, not (reviews and reviews[-1].queued), hop.ref)
    if not edge.continuation_job_id:
        return Wait(Stage.HANDOVER, "CCB", hop.answered_at, False, hop.ref)
    turn = index.attempt_of_job.get(edge.continuation_job_id)
    started = turn is not None and not turn.queued
    return Wait(Stage.CODER, root.coder, hop.answered_at, started, turn.ref if turn else hop.ref)
