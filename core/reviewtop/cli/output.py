"""Runs as the commands print them. This is where the command line tells the two kinds apart."""

from datetime import datetime
from typing import assert_never

from reviewtop.chain.model import ChainRun
from reviewtop.cli.chain_output import ChainOutput
from reviewtop.cli.documents import Json, finding_json, time_json
from reviewtop.cli.spec_output import SpecOutput
from reviewtop.live.snapshot import Run, Snapshot
from reviewtop.model.times import iso
from reviewtop.spec.rules.run import SpecRun


def output_of(run: Run) -> SpecOutput | ChainOutput:
    match run:
        case SpecRun():
            return SpecOutput(run)
        case ChainRun():
            return ChainOutput(run)
        case _:
            assert_never(run)


def status_json(snapshot: Snapshot) -> Json:
    return {
        "now": iso(snapshot.now),
        "runs": [run_json(run, snapshot.now, run.id in snapshot.acknowledged) for run in snapshot.runs],
        "searched": [str(path) for path in snapshot.searched],
        "problems": [finding_json(problem) for problem in snapshot.problems],
    }


def run_json(run: Run, now: datetime, acknowledged: bool = False) -> Json:
    return {
        "kind": run.kind,
        "name": run.name,
        "id": run.id,
        "path": str(run.path),
        "project": str(run.project),
        "attention": run.verdict.attention.value,
        "cause": run.verdict.cause,
        "headline": run.verdict.headline,
        "next_step": run.verdict.next_step,
        "active_at": time_json(run.active_at),
        "dormant": run.dormant,
        "acknowledged": acknowledged,
        **output_of(run).json(now),
        "findings": [finding_json(finding) for finding in run.findings],
    }
