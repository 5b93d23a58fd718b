"""A FAIL that the run finishes over, or keeps getting, needs a person."""

import pytest

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.model.times import iso
from reviewtop.watch.acknowledgements import acknowledge
from tests.scenario import at, cli, configure

OVER, STUCK, DONE = "finished_over_objection", "not_converging", "all_tasks_checked"
DAY = 24 * 60


@pytest.fixture
def objected(scenario):
    scenario.fail(1, task="1.2")
    scenario.finish(5)
    return scenario


def cause(scenario, minute, *options):
    return scenario.status(minute, *options)["cause"]


def keep_failing(scenario, minutes, **fields):
    for minute in minutes:
        scenario.beat(minute, f"step {minute}/999: mending")
        scenario.review(minute, criterion_failed="the test fails", **fields)


def test_scripts_do_not_merge_it_until_it_is_accepted(objected):
    configure("dormant_days = 10000\n")

    def statuses():
        waited = cli("wait", objected.folder, "--until", "done", "--timeout", 0)
        return cli("status", objected.folder, "--check").status, waited.status

    status = objected.status(6)
    assert status["headline"] == "Finished over a FAIL on 1.2: the test fails (also 2 unreviewed)"
    assert all(way in status["next_step"] for way in ("--task 1.2", "reviewtop ack"))
    assert statuses() == (1, 1)
    assert "Accepted as it is" in cli("ack", objected.folder).out
    assert statuses() == (0, 0)
    status = objected.status(600)
    assert (status["attention"], status["acknowledged"]) == ("done", True)
    assert "reviewtop audit" in status["next_step"]
    assert "accepted over the FAIL on 1.2" in status["headline"]
    assert objected.cli("why", 600, "--task", "1.2", "--json").json["task"]["move"] == "nobody"
    cli("ack", objected.folder, "--undo")
    assert statuses() == (1, 1)


ENDINGS = {
    "a pass": lambda s: s.review(7, "PASS", "1.2"),
    "a resolution": lambda s: s.review(7, "RESOLVED", "1.2"),
    "a release": lambda s: s.cli("release", 7, "--yes"),
    "a release of that task": lambda s: s.cli("release", 7, "--yes", "--task", "1.2"),
    "an acknowledgement": lambda s: s.cli("ack", 7),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_is_done_once_answered_and_until_the_next_fail(objected, ending):
    ENDINGS[ending](objected)
    objected.say(8, "OVER")
    assert cause(objected, 9) == DONE
    objected.fail(12, task="1.2")
    assert (cause(objected, 13), objected.status(13)["acknowledged"]) == (OVER, False)


def test_a_release_of_one_task_leaves_the_other(objected):
    objected.fail(6, task="1.3")
    objected.cli("release", 7, "--yes", "--task", "1.3")
    assert objected.status(8)["headline"].startswith("Finished over a FAIL on 1.2:")


def test_dormancy_ends_it(objected):
    assert (cause(objected, 13 * DAY), cause(objected, 15 * DAY)) == (OVER, DONE)


def test_a_warning_is_no_fail(scenario):
    scenario.review(1, "WARNING", severity="critical")
    scenario.finish(5)
    assert cause(scenario, 6) == DONE


def test_replay_shows_it_as_it_was_before_it_was_accepted(objected):
    objected.commit(5)
    objected.cli("ack", 7)
    assert (cause(objected, 60), cause(objected, 60, "--at", iso(at(30)))) == (DONE, OVER)


def test_a_watcher_alerts_for_each_and_not_for_the_acceptance(scenario):
    workspace, detector = scenario.workspace(), ChangeDetector()

    def alerts(minute):
        changes = detector.changes(workspace.read_once(at(minute)))
        return [(change.run.conclusion.cause, change.alerts) for change in changes]

    alerts(0)
    keep_failing(scenario, range(0, 61, 12))
    assert alerts(61) == [(STUCK, True)]
    scenario.finish(62)
    workspace.read_once(at(62))  # a file that has gone is believed on the second look
    assert alerts(80) == [(OVER, True)]
    acknowledge(workspace.marks, workspace.snapshot(at(80)).runs[0])
    assert alerts(81) == [(DONE, False)]


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(range(0, 61, 12), STUCK), (range(0, 61, 15), "escalation_deferred"), (range(0, 60, 5), "escalation_deferred")],
)  # fmt: skip
def test_it_takes_six_objections_and_twice_the_quiet_limit(scenario, minutes, expected):
    keep_failing(scenario, minutes)
    assert cause(scenario, 61) == expected


def test_the_gate_and_the_rounds_stay_as_they_were(scenario):
    keep_failing(scenario, range(0, 61, 12))
    assert scenario.status(61)["convergence"] == {"rounds": 0, "limit": 3, "task": "1.1", "deferred": 6}
    assert scenario.cli("gate", 61, "--json").json["decision"] == "deferred"
    assert scenario.cli("status", 61, "--check").status == 1
    assert scenario.cli("why", 61, "--task", "1.1", "--json").json["task"]["move"] == "you"
    assert "6 objections: 0 rounds (derived), 6 deferred" in scenario.cli("bootstrap", 61, "--dry-run").out


def test_objections_that_the_executor_marked_resolved_still_count(scenario):
    keep_failing(scenario, range(0, 60, 12), resolved_at="2026-03-02")
    keep_failing(scenario, [60])
    assert cause(scenario, 61) == STUCK


@pytest.mark.parametrize("options", [(), ("--task", "1.1")])
def test_a_release_starts_the_count_afresh(scenario, options):
    keep_failing(scenario, range(0, 61, 12))
    scenario.cli("release", 61, "--yes", *options)
    keep_failing(scenario, range(62, 122, 12))
    assert cause(scenario, 111) == "escalation_deferred"
    keep_failing(scenario, [122])
    assert cause(scenario, 123) == STUCK


def test_a_pass_ends_it_and_an_acknowledgement_quiets_it(scenario):
    keep_failing(scenario, range(0, 61, 12))
    scenario.cli("ack", 61)
    assert scenario.cli("status", 62, "--check").status == 0
    scenario.review(63, "PASS")
    assert cause(scenario, 64) == "heartbeat_fresh"
