"""What CCB's loop scheduler records: each node's assignment, and its own ruling on the node."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.ccb.model import Ruling
from reviewtop.ccb.parse.fields import count, part, parts, raw_text, time, word, words
from reviewtop.io.jsonl import Record
from reviewtop.model.verdict import Ref

STATE_FILE = "workgroup_scheduler_state.json"
EVENTS_FILE = "workgroup_scheduler_events.jsonl"
DEFAULT_REWORK_ROUNDS = 1


class LoopEvent(Struct, frozen=True, gc=False):
    """A node's new status or, with no node, the loop's result."""

    node: str | None
    status: str
    at: datetime
    ref: Ref


class Node(Struct, frozen=True, kw_only=True):
    id: str
    loop: str
    task: str
    root_job_id: str
    coder: str
    reviewer: str
    max_rework_rounds: int
    allowed_paths: tuple[str, ...]
    submitted_at: datetime | None
    replies: dict[str, str]  # by edge; these outlive the artifacts
    ruling: Ruling | None
    ref: Ref


class Loop(Struct, frozen=True):
    nodes: tuple[Node, ...]
    at: datetime | None
    events: tuple[LoopEvent, ...] = ()
    folder: str = ""
    state_is_lost: bool = False


def parse_event(record: Record, ref: Ref) -> LoopEvent | None:
    kind, at = word(record, "kind"), time(record, "ts")
    if at and kind == "node_transition":
        return LoopEvent(word(record, "node_id"), word(record, "current"), at, ref)
    if at and kind == "round_result_imported":
        return LoopEvent(None, word(record, "result"), at, ref)
    return None


def parse_loop(state: Record, ref: Ref) -> Loop:
    """The nodes that have started."""
    bundle, abort, states = part(state, "bundle"), part(state, "failure"), part(state, "nodes")
    limit = count(part(bundle, "policy"), "max_node_rework_rounds")
    allowed = {word(plan, "node_id"): words(plan, "allowed_paths") for plan in parts(bundle, "nodes")}
    blamed = set(word(abort, "stage").split("."))
    updated_at = time(state, "updated_at")
    nodes = []
    for node in (part(states, key) for key in states):
        name, worker, failure = word(node, "node_id"), part(node, "worker"), part(node, "failure")
        if not word(worker, "job_id"):
            continue
        ruling = Ruling(
            status=word(node, "status"),
            rework_count=count(node, "rework_count"),
            failure_source=word(failure, "source") or None,
            failure_reasons=words(failure, "reasons"),
            loop_result=word(state, "round_result") or None,
            loop_failure=word(abort, "code") or None if name in blamed else None,
            at=updated_at,
            ref=ref,
        )
        evidence = parts(worker, "chain_evidence")
        nodes.append(
            Node(
                id=name,
                loop=word(state, "loop_id"),
                task=word(state, "task_id"),
                root_job_id=word(worker, "job_id"),
                coder=word(node, "worker_agent"),
                reviewer=word(node, "reviewer_agent"),
                max_rework_rounds=DEFAULT_REWORK_ROUNDS if limit is None else limit,
                allowed_paths=allowed.get(name, ()),
                submitted_at=time(worker, "submitted_at"),
                replies={word(hop, "edge_id"): text for hop in evidence if (text := raw_text(hop, "reply"))},
                ruling=ruling,
                ref=ref,
            )
        )
    return Loop(tuple(nodes), updated_at)


def dated_nodes(loop: Loop) -> list[Node]:
    """Each ruling dated by the event that made it, as the state file is rewritten for other reasons too."""
    latest = {event.node: event for event in loop.events}
    nodes = []
    for node in loop.nodes:
        ruling = node.ruling
        event = latest.get(None if ruling and ruling.loop_failure else node.id)
        if ruling and event and event.status in (ruling.status, ruling.loop_result):
            node = replace(node, ruling=replace(ruling, at=event.at))
        nodes.append(node)
    return nodes


def loop_at(loop: Loop, moment: datetime, jobs: set[str]) -> Loop:
    """The loop at `moment`, when only `jobs` had been submitted. Assignments never change; rulings do."""
    events = tuple(event for event in loop.events if event.at <= moment)
    if loop.at is not None and loop.at <= moment:
        return replace(loop, events=events)
    then = {event.node: event for event in events}
    in_the_end = {event.node: event for event in loop.events}
    result = then.get(None)

    def ruling_then(node: Node) -> Ruling | None:
        event = then.get(node.id)
        if event is None or node.ruling is None:
            return None
        settled = event is in_the_end[node.id] and event.status == node.ruling.status
        return replace(
            node.ruling if settled else Ruling(status=event.status, ref=event.ref),
            loop_result=result.status if result else None,
            loop_failure=node.ruling.loop_failure if result else None,
            at=event.at,
        )

    nodes = tuple(replace(node, ruling=ruling_then(node)) for node in loop.nodes if node.root_job_id in jobs)
    return replace(loop, nodes=nodes, at=None, events=events)
