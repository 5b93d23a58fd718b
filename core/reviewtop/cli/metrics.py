"""`metrics`: every run as Prometheus text, for node_exporter's textfile collector."""

import os.path
from argparse import Namespace

from prometheus_client import CollectorRegistry, Gauge, generate_latest, write_to_textfile

from reviewtop.cli.context import Context
from reviewtop.live.snapshot import Run
from reviewtop.model.errors import WriteError
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Attention, Severity
from reviewtop.spec.rules.assess import SpecRun

_RUN_LABELS = ("kind", "project", "run")
_PER_RUN = {
    "tasks": "Tasks in tasks.md.",
    "tasks_done": "Checked tasks.",
    "heartbeat_timestamp_seconds": "When the last heartbeat says it was sent.",
    "heartbeat_fresh": "1 while the reviewer's gate defers escalation.",
    "convergence_rounds": "Derived rounds of the highest active issue.",
    "open_signals": "Blocking signals that are open in the log.",
    "loop_gate_closed": "1 if the harness's own check stops the loop.",
    "last_activity_timestamp_seconds": "When the run last showed a sign of life.",
    "chain_hops": "Reviews asked for.",
    "chain_rework_rounds": "Rework rounds used.",
}


def metrics(arguments: Namespace) -> int:
    snapshot = Context(arguments).snapshot()
    registry = CollectorRegistry()

    def gauge(name: str, description: str, *labels: str) -> Gauge:
        return Gauge(name, description, labels, namespace="reviewtop", registry=registry)

    gauge("checked_timestamp_seconds", "When these figures were read.").set(snapshot.now.timestamp())
    attention = gauge("attention", "1 for the attention that the run needs.", *_RUN_LABELS, "attention")
    findings = gauge("findings", "Findings, by severity.", *_RUN_LABELS, "severity")
    per_run = {name: gauge(name, description, *_RUN_LABELS) for name, description in _PER_RUN.items()}
    for run in snapshot.runs:
        labels = _labels(run)
        for value in Attention:
            attention.labels(*labels, value).set(value is run.verdict.attention)
        for severity in Severity:
            findings.labels(*labels, severity).set(sum(f.severity is severity for f in run.findings))
        for name, figure in _figures(run).items():
            if figure is not None:
                per_run[name].labels(*labels).set(figure)

    if not arguments.output:
        print(generate_latest(registry).decode(), end="")
        return 0
    try:
        write_to_textfile(arguments.output, registry)
    except OSError as error:
        raise WriteError(f"{one_line(arguments.output, 400)} cannot be written: {error.strerror}.") from error
    return 0


def _labels(run: Run) -> tuple[str, str, str]:
    """Unique, and the same whatever other runs there are."""
    if isinstance(run, SpecRun):
        kind, name = "spec", os.path.relpath(run.path, run.project).removeprefix("specs/")
    else:
        kind, name = "chain", f"{run.loop or run.root_job_id}/{run.name}"
    return kind, one_line(str(run.project), 1000), one_line(name, 1000)


def _figures(run: Run) -> dict[str, float | None]:
    shared = {"last_activity_timestamp_seconds": run.active_at.timestamp() if run.active_at else None}
    if not isinstance(run, SpecRun):
        return shared | {"chain_hops": len(run.hops), "chain_rework_rounds": run.rework_rounds}
    analysis, heartbeat = run.analysis, run.life.heartbeat
    return shared | {
        "tasks": run.files.tasks.total,
        "tasks_done": run.files.tasks.done,
        "heartbeat_timestamp_seconds": heartbeat.time.timestamp() if heartbeat.time else None,
        "heartbeat_fresh": heartbeat.fresh,
        "convergence_rounds": analysis.convergence.rounds,
        "open_signals": sum(blocker.source == "signals" for blocker in analysis.blockers),
        "loop_gate_closed": analysis.loop_gate.closed,
    }
