"""The demo's superpowers run tells its story."""

from reviewtop.demo.player import Player
from reviewtop.journal.store import Journal
from reviewtop.watch.recorder import Recorder
from reviewtop.watch.workspace import Workspace
from tests.scenario import at, record


def test_it_uses_up_its_rounds_and_ends_in_doubt(tmp_path):
    player, recorder, told = Player(tmp_path / "shop", at(0)), Recorder(Journal()), {}
    workspace = Workspace(player.projects[-1:], player.settings, Journal())
    for minute in (0, 12, 37, 55, 61):
        player.advance(at(minute))
        workspace.refresh()  # a file's absence is believed at the second look
        (run,) = record(recorder, workspace, at(minute)).runs
        told[minute] = run.conclusion.headline
    assert told == {
        0: "The implementer is running Bash for 1m on task 3 Redeem cards",
        12: "The reviewer is running Read for 1m on task 3 Redeem cards",
        37: "Task 3 is at fix round 4 of 5, with findings still open",
        55: "All 4 tasks checked, and finishing; active 2m ago",
        61: "All 4 tasks checked: 1 in doubt",
    }
