"""Writes review chains the way CCB stores them, for the demo and the tests. Every time is an argument."""

import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from reviewtop.ccb.parse.loops import EVENTS_FILE, STATE_FILE
from reviewtop.ccb.parse.request import compose_request
from reviewtop.ccb.parse.rows import ARTIFACT_FOLDER

Row = dict[str, Any]

_INLINE_BYTES = 4096
_PREVIEW_LENGTH = 1200


def _iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def _append(path: Path, row: Row) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as log:
        log.write(json.dumps(row, ensure_ascii=False) + "\n")


def _replace(path: Path, document: Row) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    draft.replace(path)


def review_request(node: str, **fields: object) -> str:
    """A complete request. `fields` are keys of the JSON description that `reviewtop chain request` takes."""
    description = {
        "node": node,
        "workgroup": f"wg-{node}",
        "workspace": f"worktree-{node}",
        "work_packet_ref": f"plans/{node}.md",
        "allowed_paths": ["src", "tests"],
        "acceptance_refs": ["plans/acceptance.md"],
        "verification_refs": ["plans/checks.md"],
        "verification_results": ["pytest: all passed"],
        "changed_paths": ["src/app.py"],
    }
    return compose_request(description | fields)[0]


class CcbProject:
    """A project's CCB state, kept under `.ccb` unless `state_root` moves it."""

    def __init__(self, root: Path, state_root: Path | None = None) -> None:
        self.anchor = root / ".ccb"
        self.state = state_root or self.anchor
        self._ids = 0
        self.state.mkdir(parents=True, exist_ok=True)
        identity = {"record_type": "ccb_project_identity", "project_id": "demo", "bound_root": str(root)}
        _replace(self.anchor / "project.identity.json", identity)
        if state_root:
            pointer = {"record_type": "ccb_runtime_root_ref", "runtime_state_root": str(state_root)}
            _replace(self.anchor / "runtime-root-ref.json", pointer | {"project_id": "demo"})

    def heartbeat(self, at: datetime, mounted: bool = True) -> None:
        lease = {"mount_state": "mounted" if mounted else "unmounted", "last_heartbeat_at": _iso(at)}
        _replace(self.state / "ccbd/lease.json", {"record_type": "ccbd_lease", **lease})

    def loop(self, name: str, task: str = "demo-task", max_rework_rounds: int = 1) -> "CcbLoop":
        return CcbLoop(self, name, task, max_rework_rounds)

    def start(self, at: datetime, task: str, coder: str = "coder", reviewer: str = "reviewer") -> "CcbChain":
        """Give a coder a task outside any loop. Only the text of `task` tells CCB of a reviewer."""
        return CcbChain(self, self.send(at, "user", coder, task), reviewer, "node")

    def send(
        self,
        at: datetime,
        sender: str,
        target: str,
        body: str,
        *,
        route: Row | None = None,
        silence: bool = False,
        broadcast: bool = False,
        queued: bool = False,
    ) -> "CcbJob":
        """Any ask: a new message and its first job."""
        submission = self.new_id("sub") if broadcast else None
        message = {"record_type": "message_record", "message_id": self.new_id("msg"), "from_actor": sender}
        message_details = {"message_class": "ask", "reply_policy": {"silence_on_success": silence}}
        inline, artifact = self.store(body, "ask-request")
        request = {"from_actor": sender, "to_agent": target, "body": inline, "body_artifact": artifact}
        options = {"message_type": "ask", "silence_on_success": silence, "route_options": route or {}}
        job = CcbJob(self, at, message["message_id"], request | options, 0, submission)
        row = {**message, **message_details, "submission_id": submission, "created_at": _iso(at)}
        _append(self.state / "ccbd/messages/messages.jsonl", row)
        if not queued:
            job.run(at)
        return job

    def new_id(self, prefix: str) -> str:
        self._ids += 1
        return f"{prefix}_{hashlib.sha256(str(self._ids).encode()).hexdigest()[:12]}"

    def store(self, text: str, kind: str, as_artifact: bool = False) -> tuple[str, Row | None]:
        """The text to put inline, and the reference to its artifact if it has one."""
        data = text.encode()
        if not as_artifact and len(data) <= _INLINE_BYTES:
            return text, None
        path = self.state / ARTIFACT_FOLDER / kind / f"{self.new_id('art')}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        preview = text.strip()
        if len(preview) > _PREVIEW_LENGTH:
            preview = preview[:_PREVIEW_LENGTH] + "\n...[truncated]"
        reference = {"kind": kind, "path": str(path), "bytes": len(data), "preview": preview}
        return f"CCB stored this text in {path}", reference | {"sha256": hashlib.sha256(data).hexdigest()}


class CcbJob:
    """One job and its attempt. It starts out queued."""

    def __init__(
        self, ccb: CcbProject, at: datetime, message_id: str, request: Row, retry: int, submission: str | None
    ) -> None:
        self.ccb, self.message_id, self.request, self.retry = ccb, message_id, request, retry
        self.id, self.attempt_id, self.agent = ccb.new_id("job"), ccb.new_id("att"), str(request["to_agent"])
        self._created_at, self._submission = _iso(at), submission
        self.log(at, "accepted")

    def run(self, at: datetime) -> None:
        self.log(at, "running")

    def follow(self, at: datetime, **changes: object) -> "CcbJob":
        """The next job on the same message: a retry or a continuation."""
        return CcbJob(self.ccb, at, self.message_id, self.request | changes, self.retry + 1, None)

    def answer(self, at: datetime, text: str, status: str = "completed") -> str:
        """End the job with a reply, and return the reply's id."""
        route = self.request["route_options"]
        inline, artifact = self.ccb.store(text, "completion-reply", route.get("artifact_reply", False))
        self.log(at, status, {"reply": inline, "diagnostics": {"reply_artifact": artifact}})
        if self.request["silence_on_success"] and route.get("mode") != "chain":
            inline, artifact = f"CCB_COMPLETE from={self.agent} job={self.id} result=hidden", None
        reply_id = self.ccb.new_id("rep")
        ids = {"reply_id": reply_id, "message_id": self.message_id, "attempt_id": self.attempt_id}
        content = {"terminal_status": status, "reply": inline, "reply_artifact": artifact}
        row = {
            "record_type": "reply_record",
            **ids,
            "agent_name": self.agent,
            **content,
            "finished_at": _iso(at),
        }
        _append(self.ccb.state / "ccbd/replies/replies.jsonl", row)
        return reply_id

    def log(self, at: datetime, status: str, decision: Row | None = None) -> None:
        shared = {"job_id": self.id, "agent_name": self.agent, "updated_at": _iso(at)}
        job = {"record_type": "job_record", **shared, "status": status, "created_at": self._created_at}
        details = {"submission_id": self._submission, "request": self.request, "terminal_decision": decision}
        _append(self.ccb.state / "agents" / self.agent / "jobs.jsonl", job | details)
        attempt = {
            "record_type": "attempt_record",
            "attempt_id": self.attempt_id,
            "message_id": self.message_id,
        }
        state = {"attempt_state": "pending" if status == "accepted" else status, "retry_index": self.retry}
        row = {**attempt, **shared, **state, "started_at": self._created_at}
        _append(self.ccb.state / "ccbd/attempts/attempts.jsonl", row)


class CcbChain:
    """A coder at work: `ask` and `review` in turn, then `finish`."""

    def __init__(self, ccb: CcbProject, root: CcbJob, reviewer: str, node: str) -> None:
        self.ccb, self.root, self.reviewer, self.node = ccb, root, reviewer, node
        self.turn = self._review = root
        self.evidence: list[Row] = []
        self._edges: list[Row] = []

    def ask(
        self,
        at: datetime,
        request: str | None = None,
        *,
        reviewer: str | None = None,
        silence: bool = False,
        artifact_reply: bool = True,
        saying: str = "Sent for review.",
    ) -> None:
        """Open a hop, and end the coder's turn with the words in `saying`."""
        body = review_request(self.node) if request is None else request
        route = {"mode": "chain", "artifact_reply": artifact_reply}
        turn, task = self.turn, self.root.request
        job = self._review = self.ccb.send(
            at, turn.agent, reviewer or self.reviewer, body, route=route, silence=silence
        )
        edge: Row = {"record_type": "callback_edge", "edge_id": self.ccb.new_id("cb"), "created_at": _iso(at)}
        edge |= {"parent_job_id": turn.id, "parent_message_id": turn.message_id, "parent_agent": turn.agent}
        edge |= {"child_job_id": job.id, "child_message_id": job.message_id}
        edge["diagnostics"] = {
            "child_agent": job.agent,
            "child_body": job.request["body"],
            "child_body_artifact": job.request["body_artifact"],
            "parent_body": task["body"],
            "parent_body_artifact": task["body_artifact"],
            "allowed_chain_targets": task["route_options"].get("allowed_chain_targets", []),
        }
        self._edges.append(edge)
        self._log(edge, at, "pending")
        turn.log(at, "completed", {"reply": saying, "delegated": True, "chain_edge_id": edge["edge_id"]})

    def retry(self, at: datetime) -> None:
        """The reviewer's job fails, and CCB tries it again within the same hop."""
        self._review.log(at, "failed")
        self._review = self._review.follow(at)
        self._review.run(at)

    def review(self, at: datetime, reply: str, status: str = "completed", hand_over: bool = True) -> None:
        """The reviewer answers and, unless `hand_over` is off, the coder carries on."""
        edge = self._edges[-1]
        edge |= {"child_reply_id": self._review.answer(at, reply, status), "child_status": status}
        self.evidence.append({"edge_id": edge["edge_id"], "reply": reply})
        self._log(edge, at, "child_completed")
        if hand_over:
            self.hand_over(at)
            self.turn.run(at)

    def hand_over(self, at: datetime) -> None:
        """Queue the coder's continuation."""
        edge = self._edges[-1]
        route = {"mode": "chain_continuation", "chain_edge_id": edge["edge_id"]}
        self.turn = self.turn.follow(at, message_type="chain_continuation", route_options=route)
        edge["continuation_job_id"] = self.turn.id
        self._log(edge, at, "continuation_submitted")

    def fail_hop(self, at: datetime, reason: str) -> None:
        self._edges[-1]["diagnostics"]["failure_reason"] = reason
        self._log(self._edges[-1], at, "failed")

    def finish(self, at: datetime, reply: str = "status: done", status: str = "completed") -> None:
        self.turn.answer(at, reply, status)
        for edge in self._edges:
            if edge["state"] == "continuation_submitted":
                self._log(edge, at, "done")

    def _log(self, edge: Row, at: datetime, state: str) -> None:
        edge |= {"state": state, "updated_at": _iso(at)}
        _append(self.ccb.state / "ccbd/callbacks/edges.jsonl", edge)


class CcbLoop:
    """The loop scheduler, which starts nodes and later rules on them."""

    def __init__(self, ccb: CcbProject, name: str, task: str, max_rework_rounds: int) -> None:
        self.ccb, self.name, self.task, self.limit = ccb, name, task, max_rework_rounds
        self.folder = ccb.anchor / "runtime/loops" / name
        bundle = {"policy": {"max_node_rework_rounds": max_rework_rounds}, "nodes": []}
        self._state: Row = {
            "loop_id": name,
            "task_id": task,
            "status": "executing",
            "bundle": bundle,
            "nodes": {},
        }

    def start(
        self,
        at: datetime,
        node: str,
        goal: str = "",
        *,
        coder: str | None = None,
        reviewer: str | None = None,
        allowed_paths: tuple[str, ...] = ("src", "tests"),
    ) -> CcbChain:
        coder, reviewer = coder or f"{node}-coder", reviewer or f"{node}-reviewer"
        task = (
            f"Loop: {self.name}\nTask: {self.task}\nNode: {node}\n"
            f"Assigned reviewer: {reviewer}\nMaximum rework rounds: {self.limit}\n{goal}"
        )
        root = self.ccb.send(at, "system", coder, task, route={"allowed_chain_targets": [reviewer]})
        agents = {"worker_agent": coder, "reviewer_agent": reviewer}
        worker = {"job_id": root.id, "submitted_at": _iso(at)}
        self._state["bundle"]["nodes"].append({"node_id": node, "allowed_paths": allowed_paths})
        self._state["nodes"][node] = {"node_id": node, **agents, "worker": worker, "rework_count": 0}
        self._move(at, node, "worker_pending")
        return CcbChain(self.ccb, root, reviewer, node)

    def rule(self, at: datetime, chain: CcbChain, *failure_reasons: str) -> None:
        """Integrate the chain's node, or fail it if there are reasons to."""
        node = self._state["nodes"][chain.node]
        node["worker"]["chain_evidence"] = chain.evidence
        node["rework_count"] = max(0, len(chain.evidence) - 1)
        if failure_reasons:
            node["failure"] = {"source": "worker_owned_review_chain_invalid", "reasons": failure_reasons}
        self._move(at, chain.node, "review_failed" if failure_reasons else "integrated")

    def abort(self, at: datetime, chain: CcbChain, code: str) -> None:
        """End the whole loop over something that one node did."""
        failure = {"code": code, "stage": f"nodes.{chain.node}.workspace"}
        self._state |= {"status": "replan_required", "round_result": "replan_required", "failure": failure}
        self._save(at, {"kind": "round_result_imported", "result": "replan_required"})

    def _move(self, at: datetime, node: str, status: str) -> None:
        self._state["nodes"][node]["status"] = status
        self._save(at, {"kind": "node_transition", "node_id": node, "current": status})

    def _save(self, at: datetime, event: Row) -> None:
        schema = "ccb.loop.multi_workgroup_scheduler.v1"
        _replace(self.folder / STATE_FILE, {"schema": schema, **self._state, "updated_at": _iso(at)})
        _append(self.folder / EVENTS_FILE, {"event_id": self.ccb.new_id("evt"), "ts": _iso(at), **event})
