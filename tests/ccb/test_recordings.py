"""Chains that CCB itself recorded, where a copy of them lies beside the repository."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reviewtop.ccb.detail import ChainDetail
from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.past import evidence_at
from reviewtop.ccb.rules.timeline import chain_events
from reviewtop.cli.output import run_json
from reviewtop.journal.store import Journal
from reviewtop.model.times import system_clock

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/samples/chains"
NAMES = sorted(path.parent.name for path in RECORDINGS.glob("*/expected.json"))
LONG_AFTER = datetime(2030, 1, 1, tzinfo=UTC)
PHASES = {"reviewer": "awaiting_reviewer", "coder": "coder_working"}

pytestmark = pytest.mark.skipif(not NAMES, reason="the recordings are not here")


def records_of(name):
    reader = ChainReader(RECORDINGS / name)
    reader.refresh()
    return reader.evidence


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_reads_as_labelled(name):
    expected = json.loads((RECORDINGS / name / "expected.json").read_text())
    runs = {run.root_job_id: run for run in assess_chains(records_of(name), LONG_AFTER)}
    assert runs.keys() == {chain["root_job_id"] for chain in expected["chains"]}
    for chain in expected["chains"]:
        run = runs[chain["root_job_id"]]
        shown = run_json(ChainDetail(run, Journal()), system_clock())
        for key in ("node", "root_message_id", "coder", "reviewer", "rework_rounds", "max_rework_rounds"):
            assert shown[key] == chain[key]
        for key in ("job_id", "reviewer", "verdict", "reply_source"):
            assert [hop[key] for hop in shown["hops"]] == [hop.get(key) for hop in chain["hops"]]
        assert shown["terminal"] == chain["coder_terminal"]
        assert sorted(found.code for found in run.findings) == sorted(v["rule"] for v in chain["violations"])
        assert (PHASES[run.waiting.stage] if run.waiting else "finished") == chain["phase"]
        if ruling := chain.get("ccb_node"):
            ruling["failure_reasons"] = ruling["failure_reasons"] or []
            assert {key: shown["ccb"][key] for key in ruling} == ruling
        assert len(run.verdict.headline.removeprefix("Dormant for ")) <= 70
        assert sum(step.deciding for step in run.verdict.steps) == 1


@pytest.mark.parametrize("name", NAMES)
def test_no_earlier_moment_shows_a_violation_that_the_end_does_not(name):
    records = records_of(name)
    final = {run.id: run for run in assess_chains(records, LONG_AFTER)}
    for moment in (moment for run in final.values() for moment in chain_events(run)):
        for run in assess_chains(evidence_at(records, moment.time), moment.time):
            assert codes(run) <= codes(final[run.id])


def codes(run):
    return {finding.code for finding in run.findings}


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("f_daemon_stopped", "f_in_flight"),
        ("f_daemon_stopped", "f_reworking"),
        ("f_daemon_stopped", "f_second_hop"),
        ("g_multi_node", "g_multi_in_flight"),
    ],
)
def test_replay_matches_a_recording_taken_at_the_time(later, earlier):
    then = records_of(earlier)
    moment = max(row.at for row in (*then.logs.attempts, *then.logs.edges, *then.logs.loops))

    def facts(records):
        return [
            ([hop.verdict for hop in run.hops], run.terminal, codes(run), run.ruling.status)
            for run in assess_chains(records, moment)
        ]

    assert facts(evidence_at(records_of(later), moment)) == facts(then)
