"""--beat vouches for an executor only while it is really working."""

import json
import threading

import pytest

from reviewtop.actions.plan import Operator
from reviewtop.journal.store import Journal
from reviewtop.model.times import iso
from reviewtop.watch.beats import Beater
from tests.scenario import at, cli, entries_of, eventually


def beat(scenario, minute, watchers=1):
    """The heartbeats in the log, once each watcher has had its turn on the same snapshot."""
    snapshot, complaints = scenario.workspace().read_once(at(minute)), []
    beaters = [Beater(Operator(Journal(), lambda: at(minute)), complaints.append) for _ in range(watchers)]
    for beater in beaters:
        beater.consider(snapshot)
    eventually(lambda: not any(thread.name == "Sending a heartbeat" for thread in threading.enumerate()))
    assert complaints == []
    log = scenario.folder / "signals.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def test_it_turns_a_round_into_a_deferral_and_two_watchers_write_one(scenario, executor):
    scenario.fail(1)
    assert "false_deadlock_risk" in scenario.codes(5)
    assert scenario.cli("gate", 5, "--json").json["decision"] == "counted"
    (sent,) = beat(scenario, 5, watchers=2)
    assert [sent[key] for key in ("signal", "from", "via", "reason")] == [
        "ALIVE",
        "spec-executor",
        "reviewtop",
        "running Bash",
    ]
    assert scenario.cli("gate", 5, "--json").json["decision"] == "deferred"
    assert "false_deadlock_risk" not in scenario.codes(5)
    assert "beat" in [entry.kind for entry in entries_of(Journal(), str(scenario.folder))]


def test_it_never_keeps_a_hung_executor_looking_alive(scenario, executor):
    for minute in range(2, 70, 3):
        sent = beat(scenario, minute)
    assert [(event["signal"], event["timestamp"]) for event in sent] == [
        ("STILL" if minute > 2 else "ALIVE", iso(at(minute))) for minute in (2, 8, 14, 20, 26)
    ]
    run = scenario.status(31)
    assert (run["heartbeat"]["state"], run["cause"], run["activity"]["executor"]) == (
        "fresh",
        "overdue",
        iso(at(1)),
    )


@pytest.mark.parametrize(
    "story",
    [
        lambda w: w.kill(),
        lambda w: w.ask_permission(at(2), "Bash"),
        lambda w: w.status("idle"),
        lambda w: w.status("busy", pidDomain="linux:0:pid:[1]"),
        lambda w: w.command(at(2), "ralph-specum:implement", "feed"),
    ],
)
def test_none_is_sent_for_any_other_executor(scenario, executor, story):
    story(executor)
    assert beat(scenario, 3) == []


def test_it_is_refused_when_read_only(scenario):
    result = cli(scenario.root, "--beat", "--read-only")
    assert (result.status, "cannot go with --read-only" in result.err) == (2, True)
