"""A watcher that starts alerts for what none has alerted yet."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from reviewtop.alerts.announcer import Announcer
from reviewtop.alerts.notifier import Notifier
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.watch.workspace import Workspace
from tests.ccb.scenario import Scenario as ChainScenario
from tests.scenario import PROGRAM, at, cli, eventually


class Watcher:
    def __init__(self, scenario, state_dir, command=None):
        self.reports, self.notifier, self.workspace = [], Notifier(command), scenario.workspace()
        self.announcer = Announcer(self.notifier, self.reports.append, state_dir)

    def alerts(self, minute=2):
        changes = self.announcer.announce(self.workspace.read_once(at(minute)))
        return [change.run.conclusion.attention for change in changes if change.alerts]


@pytest.fixture
def start(scenario, state_dir):
    return lambda command=None: Watcher(scenario, state_dir, command)


@pytest.mark.parametrize(
    ("trouble", "minute", "expected"),
    [
        (lambda s: s.signal(1, "DEADLOCK"), 2, ["needs_you"]),
        (lambda s: None, 300, ["needs_you"]),
        (lambda s: (s.folder / "signals.jsonl").mkdir(), 2, ["unknown"]),
        (lambda s: None, 2, []),
        (lambda s: s.finish(1), 2, []),
        (lambda s: s.signal(1, "DEADLOCK"), 30_000, []),
        (lambda s: (s.signal(1, "DEADLOCK"), s.cli("ack", 2)), 2, []),
    ],
    ids=["deadlock", "stopped", "blind", "working", "done", "dormant", "acknowledged"],
)
def test_only_the_first_to_start_alerts_and_only_once(scenario, start, trouble, minute, expected):
    trouble(scenario)
    first = start()
    assert (first.alerts(minute), first.alerts(minute), start().alerts(minute + 5)) == (expected, [], [])


def test_what_was_alerted_as_it_happened_stays_alerted_through_changes_that_are_no_news(scenario, start):
    first = start()
    assert first.alerts() == []
    scenario.signal(1, "DEADLOCK")
    assert first.alerts() == ["needs_you"]
    scenario.say(2, "OVER")
    assert first.alerts() == []
    scenario.beat(3)
    assert start().alerts(4) == []


@pytest.mark.parametrize("watched", [True, False])
def test_the_same_trouble_a_second_time_is_news(scenario, start, watched):
    scenario.signal(1, "DEADLOCK")
    first = start()
    first.alerts()
    scenario.signal(2, "RESOLVED")
    assert not watched or first.alerts() == []
    scenario.signal(3, "DEADLOCK")
    assert start().alerts(4) == ["needs_you"]


def test_a_run_that_went_on_and_stopped_again_unwatched_is_news(scenario, start):
    assert start().alerts(300) == ["needs_you"]
    scenario.beat(400)
    assert start().alerts(700) == ["needs_you"]


def test_a_run_that_vanished_is_not_alerted_again(scenario, start):
    first = start()
    first.alerts()
    shutil.rmtree(scenario.folder)
    assert (first.alerts(), start().alerts()) == (["unknown"], [])


def test_talk_beside_a_blocker_is_no_news_to_the_next_watcher_but_another_blocker_is(scenario, start):
    scenario.signal(1, "DEADLOCK")
    assert start().alerts() == ["needs_you"]
    scenario.say(2, "OVER")
    scenario.beat(3)
    assert start().alerts(4) == []
    scenario.signal(4, "HOLD")
    assert start().alerts(5) == ["needs_you"]


def test_a_command_that_fails_leaves_the_alert_to_the_next_watcher(scenario, start):
    scenario.signal(1, "DEADLOCK")
    failing = start("exit 1")
    assert failing.alerts() == ["needs_you"]
    eventually(lambda: failing.reports)
    assert (failing.alerts(), start("true").alerts(), start("true").alerts()) == ([], ["needs_you"], [])


def test_a_hung_review_is_alerted_once(tmp_path, state_dir):
    scenario = ChainScenario(tmp_path).ask()

    def alerts(hours):
        snapshot = Workspace([tmp_path], Settings(), Journal()).read_once(scenario.wait(hours * 3600).now)
        changes = Announcer(Notifier(), pytest.fail, state_dir).announce(snapshot)
        return [change.run.conclusion.cause for change in changes if change.alerts]

    assert (alerts(0), alerts(13), alerts(1)) == ([], ["long_wait"], [])


@pytest.mark.parametrize("schema", [1, 3])
def test_a_released_journal_takes_the_alerts(scenario, start, state_dir, schema):
    with closing(sqlite3.connect(state_dir / "journal.sqlite3")) as old:
        old.executescript((Path(__file__).parents[1] / f"journal_schema_{schema}.sql").read_text())
        kept = set(old.execute("SELECT * FROM marks"))
    scenario.signal(1, "DEADLOCK")
    assert (start().alerts(), start().alerts()) == (["needs_you"], [])
    assert kept < set(map(tuple, Journal().query("SELECT * FROM marks")))


def test_a_command_that_is_cut_off_at_exit_has_alerted_nobody(scenario, start):
    scenario.signal(1, "DEADLOCK")
    first = start("sleep 999")
    first.alerts()
    first.notifier.close()
    assert start("true").alerts() == ["needs_you"]


def test_a_locked_journal_holds_back_no_alert(scenario, start, state_dir, monkeypatch):
    monkeypatch.setattr("reviewtop.alerts.announcer._JOURNAL_WAIT_SECONDS", 0)
    scenario.signal(1, "DEADLOCK")
    assert scenario.cli("ack", 2).status == scenario.cli("ack", 2, "--undo").status == 0
    watcher, other = start(), sqlite3.connect(state_dir / "journal.sqlite3", isolation_level=None)
    watcher.workspace.specs.shelf.later = lambda write: None
    other.execute("BEGIN IMMEDIATE")
    assert (watcher.alerts(), watcher.alerts()) == (["needs_you"], [])
    other.close()


def test_watchers_that_start_together_or_later_run_the_command_once(resting, tmp_path):
    resting.signal(0, "DEADLOCK")
    command = [*PROGRAM, "watch", resting.root, "--json", "--on-change", f"cat >> {tmp_path}/events"]
    flags = []
    for count in (3, 1):
        with ExitStack() as stack:
            watchers = [
                stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(count)
            ]
            for watcher in watchers:
                stack.callback(watcher.terminate)
            flags += [json.loads(watcher.stdout.readline())["alert"] for watcher in watchers]
            eventually(lambda: (tmp_path / "events").exists() and (tmp_path / "events").read_text())
    assert (sum(flags), (tmp_path / "events").read_text().count("\n")) == (1, 1)
    assert cli("status", resting.root, "--check").status == 1
