"""An acknowledgement is of one matter, and silences no other."""

import pytest

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.journal import marks
from reviewtop.journal.store import Journal
from reviewtop.watch.monitor import Monitor
from tests.scenario import at

REQUIREMENTS = {"phase": "requirements", "awaitingApproval": True}
DESIGN = {"phase": "design", "awaitingApproval": True}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (REQUIREMENTS, DESIGN),
        (REQUIREMENTS, REQUIREMENTS),
        ({"awaitingHumanInput": True}, {"awaitingHumanInput": True}),
        (
            {"circuitBreaker": {"state": "open", "trippedReason": "tests"}},
            {"circuitBreaker": {"state": "open", "trippedReason": "lint"}},
        ),
    ],
)
def test_a_second_request_is_not_acknowledged_with_the_first(scenario, first, second):
    scenario.state(1, **first)
    scenario.cli("ack", 2)
    assert scenario.cli("status", 30, "--check").status == 0
    scenario.state(40, **second)
    assert scenario.cli("status", 41, "--check").status == 1


def test_the_next_phases_approval_alerts_though_nothing_was_seen_in_between(scenario):
    detector, alerts = ChangeDetector(), []
    for minute, state in enumerate(({}, REQUIREMENTS, DESIGN)):
        scenario.state(minute, **state)
        alerts += [change.alerts for change in detector.changes(scenario.workspace().read_once(at(minute)))]
    assert alerts == [False, True, True]


def test_one_that_was_stored_without_its_matter_holds_for_the_matter_that_a_watcher_finds(scenario):
    scenario.state(1, **REQUIREMENTS)
    marks.write(Journal(), str(scenario.folder), "acknowledged", "1480598764")
    assert scenario.status(2)["acknowledged"]
    scenario.minute = 2
    monitor = Monitor(scenario.workspace(), scenario.clock)
    monitor.look()
    monitor.recorder.flush()
    assert scenario.status(3)["acknowledged"]
    scenario.state(4, **DESIGN)
    assert not scenario.status(5)["acknowledged"]
