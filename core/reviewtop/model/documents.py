"""The parts that JSON documents share. Every key is a contract: add more, and never change one."""

from datetime import datetime

from reviewtop.model.addresses import parse_address
from reviewtop.model.agents import Agent
from reviewtop.model.events import Event
from reviewtop.model.times import iso
from reviewtop.model.verdict import Finding, Ref, Step

Json = dict[str, object]


def agent_json(agent: Agent) -> Json:
    return {
        "program": agent.program,
        "role": agent.role and agent.role.value,
        "state": agent.state.value,
        "reason": agent.reason and agent.reason.value,
        "alive": agent.alive,
        "last_event": time_json(agent.last_event),
        "since": time_json(agent.since),
        "tool": agent.tool,
        "resets_at": time_json(agent.resets_at),
        "pid": agent.pid,
        "pane": agent.pane,
        "inferred": agent.inferred,
        "subagent": agent.delegate and {"role": agent.delegate.role, "task": agent.delegate.task or None},
    }


def event_json(event: Event) -> Json:
    return {
        "time": time_json(event.time),
        "basis": event.basis.value,
        "kind": event.kind.value,
        "agent": event.agent or None,
        "task": event.task or None,
        "text": event.text,
        "mark": event.mark and event.mark.value,
        "ref": ref_json(event.ref),
    }


def finding_json(finding: Finding) -> Json:
    return {
        "code": finding.code,
        "severity": finding.severity.value,
        "message": finding.message,
        "fix": finding.fix,
        "task": finding.task,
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
    """A host's file is named as it is there, like every path in a document."""
    if not ref:
        return None
    remote = None if ref.file.startswith("/") else parse_address(ref.file)
    return {"file": remote.path if remote else ref.file, "line": ref.line, "excerpt": ref.excerpt}


def time_json(time: datetime | None) -> str | None:
    return iso(time) if time else None
