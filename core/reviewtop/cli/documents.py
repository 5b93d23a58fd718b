"""The JSON that commands print. These names are a contract: add to them, and never change one."""

import json
from collections import Counter
from datetime import datetime

from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.times import iso
from reviewtop.model.verdict import Finding, Ref, Step
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.heartbeat import Heartbeat

Json = dict[str, object]


def print_document(document: Json) -> None:
    print(json.dumps({"schema": 1} | document, indent=2))


def status_json(snapshot: Snapshot) -> Json:
    return {
        "now": iso(snapshot.now),
        "runs": [run_json(run, snapshot.now) for run in snapshot.runs],
        "searched": [str(path) for path in snapshot.searched],
        "problems": [finding_json(problem) for problem in snapshot.problems],
    }


def run_json(run: Run, now: datetime) -> Json:
    if isinstance(run, SpecRun):
        particular = _spec_json(run, now)
    else:
        from reviewtop.cli import chain_documents

        particular = chain_documents.run_json(run)
    return {
        "kind": "spec" if isinstance(run, SpecRun) else "chain",
        "name": run.name,
        "id": run.id,
        "path": str(run.path),
        "project": str(run.project),
        "attention": run.verdict.attention.value,
        "cause": run.verdict.cause,
        "headline": run.verdict.headline,
        "next_step": run.verdict.next_step,
        "active_at": time_json(run.active_at),
        **particular,
        "findings": [finding_json(finding) for finding in run.findings],
    }


def _spec_json(run: SpecRun, now: datetime) -> Json:
    files, analysis = run.files, run.analysis
    tasks, issue, current = files.tasks, analysis.convergence.issue, files.tasks.first_open
    pointed = (
        tasks.pointed_at(files.state.task_index)
        if files.state and files.state.task_index is not None
        else None
    )
    return {
        "current": run.around.is_current,
        "phase": files.state.phase if files.state else None,
        "tasks": {
            "done": tasks.done,
            "total": tasks.total,
            "current": current and {"id": current.id, "title": current.title, "ref": ref_json(current.ref)},
            "loop_points_at": pointed and pointed.id,
        },
        "heartbeat": heartbeat_json(run.life.heartbeat, now)
        | {"stale_minutes": analysis.policy.stale_minutes},
        "convergence": {
            "rounds": analysis.convergence.rounds,
            "limit": ROUND_LIMIT,
            "task": issue and issue.task_id,
            "deferred": issue.deferrals if issue else 0,
        },
        "blockers": [blocker_json(blocker) for blocker in analysis.blockers],
        "loop_gate": {
            "active_signal_count": len(analysis.loop_gate.counted),
            "chat_marker": bool(analysis.loop_gate.markers),
        },
        "counts": {
            "signals": files.signals.count,
            "messages": len(files.chat.messages),
            "reviews": Counter(review.status for review in files.reviews),
        },
        "not_recorded": sorted(files.not_recorded),
    }


def heartbeat_json(heartbeat: Heartbeat, now: datetime) -> Json:
    event, age = heartbeat.event, heartbeat.age(now)
    return {
        "state": heartbeat.state,
        "age_seconds": None if age is None else int(age.total_seconds()),
        "signal": event and event.name,
        "timestamp": event and event.timestamp,
        "sender": event and event.sender,
        "reason": event and event.reason,
        "ref": ref_json(event.ref if event else None),
    }


def blocker_json(blocker: Blocker) -> Json:
    return {
        "source": blocker.source,
        "signal": blocker.signal,
        "task": blocker.task or None,
        "reason": blocker.reason,
        "inferred": blocker.inferred,
        "since": time_json(blocker.since),
        "ref": ref_json(blocker.ref),
    }


def finding_json(finding: Finding) -> Json:
    return {
        "code": finding.code,
        "severity": finding.severity.value,
        "message": finding.message,
        "fix": finding.fix,
        "ref": ref_json(finding.ref),
    }


def step_json(step: Step) -> Json:
    return {
        "question": step.question,
        "answer": step.answer,
        "detail": step.detail,
        "rule": step.rule,
        "inferred": step.inferred,
        "deciding": step.deciding,
        "refs": [ref_json(ref) for ref in step.refs],
    }


def ref_json(ref: Ref | None) -> Json | None:
    return {"file": ref.file, "line": ref.line, "excerpt": ref.excerpt} if ref else None


def time_json(time: datetime | None) -> str | None:
    return iso(time) if time else None
