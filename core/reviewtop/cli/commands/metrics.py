"""`metrics`: every run as Prometheus text, for node_exporter's textfile collector."""

from typing import TYPE_CHECKING

import click

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import JUDGING, NOW, PATHS, command, together
from reviewtop.model.errors import WriteError
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Attention, Severity

if TYPE_CHECKING:
    from prometheus_client import Metric

_RUN_LABELS = ("host", "kind", "project", "run")
_PER_RUN = {
    "tasks": "Tasks in tasks.md.",
    "tasks_done": "Checked tasks.",
    "heartbeat_timestamp_seconds": "When the last heartbeat says it was sent.",
    "heartbeat_fresh": "1 while the reviewer's gate defers escalation.",
    "convergence_rounds": "Derived rounds of the highest active issue.",
    "open_signals": "Blocking signals that are open in the log.",
    "loop_gate_closed": "1 if the harness's own check stops the loop.",
    "last_activity_timestamp_seconds": "When the run last showed a sign of life.",
    "last_executor_activity_timestamp_seconds": "When the executor last did.",
    "quiet_limit_seconds": "How long a silence makes the live run overdue.",
    "dormant": "1 if nothing has touched it for dormant_days.",
    "acknowledged": "1 while a person's acknowledgement stands.",
    "loop_iteration": "The iteration that a ralph-loop is in.",
    "loop_limit": "The iteration at which it ends, if there is one.",
    "chain_hops": "Reviews asked for.",
    "chain_rework_rounds": "Rework rounds used.",
}


class _Collected:
    def __init__(self, families: list["Metric"]) -> None:
        self.families = families

    def collect(self) -> list["Metric"]:
        return self.families


@command("metrics", "Prometheus text for every run")
@together(PATHS, NOW, JUDGING)
@click.option("--output", metavar="FILE", help="replace FILE atomically instead of printing")
@with_context
def metrics(context: Context, output: str | None) -> int:
    from prometheus_client import (  # slow to import
        CollectorRegistry,
        Gauge,
        generate_latest,
        write_to_textfile,
    )

    snapshot = context.snapshot(opens_all=True, metrics=True)
    registry = CollectorRegistry()

    def gauge(name: str, description: str, *labels: str) -> Gauge:
        return Gauge(name, description, labels, namespace="reviewtop", registry=registry)

    gauge("checked_timestamp_seconds", "When these figures were read.").set(snapshot.now.timestamp())
    attention = gauge("attention", "1 for the attention that the run needs.", *_RUN_LABELS, "attention")
    findings = gauge("findings", "Findings, by severity.", *_RUN_LABELS, "severity")
    agents = gauge("agents", "Agents in each state.", *_RUN_LABELS, "role", "state")
    per_run = {name: gauge(name, description, *_RUN_LABELS) for name, description in _PER_RUN.items()}
    for run in snapshot.runs:
        # Unique, and the same whatever other runs there are.
        labels = (
            run.host or "",
            run.kind,
            one_line(str(run.project), 1000),
            one_line((run.long_name or run.name).removeprefix("specs/"), 1000),
        )
        active = {
            "last_activity_timestamp_seconds": run.active_at.timestamp() if run.active_at else None,
            "dormant": run.dormant,
            "acknowledged": run.id in snapshot.acknowledged,
        }
        for value in Attention:
            attention.labels(*labels, value).set(value is run.conclusion.attention)
        for agent in run.agents:
            agents.labels(*labels, agent.role or "none", agent.state).inc()
        for severity in Severity:
            findings.labels(*labels, severity).set(sum(f.severity is severity for f in run.findings))
        for name, figure in (active | snapshot.open(run).output().metrics()).items():
            if figure is not None and name in per_run:  # a newer host may have more
                per_run[name].labels(*labels).set(figure)

    families = list(registry.collect())
    for sample in (sample for family in families for sample in family.samples):
        if sample.labels.get("host") == "":  # so that a local run's lines are as they always were
            del sample.labels["host"]
    figures = CollectorRegistry()
    figures.register(_Collected(families))
    if not output:
        print(generate_latest(figures).decode(), end="")
        return 0
    try:
        write_to_textfile(output, figures)
    except OSError as error:
        raise WriteError(f"{one_line(output, 400)} cannot be written: {error.strerror}.") from error
    return 0
