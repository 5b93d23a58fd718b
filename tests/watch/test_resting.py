"""A finished or dormant run costs a summary, which never outlives a change."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from reviewtop.alerts.changes import ChangeDetector
from reviewtop.ccb.rules import assess
from reviewtop.cli.config import load_settings
from reviewtop.demo.ccb import CcbProject
from reviewtop.demo.claude import ClaudeWriter
from reviewtop.formats.ralph.parse.files import PARSERS
from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.io.git import Repository
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.times import iso
from reviewtop.runs.files import Parser
from reviewtop.watch.monitor import Monitor
from reviewtop.watch.workspace import Workspace
from tests.scenario import Scenario, at, cli, configure, entries_of, eventually, git

DAY = 24 * 60


@pytest.fixture
def parsed(monkeypatch):
    """The names of the runs whose tasks are parsed."""
    names = []
    spy = Parser(lambda text, file: names.append(file.split("/")[-2]) or parse_tasks(text, file))
    monkeypatch.setitem(PARSERS, "tasks.md", spy)
    return names


@pytest.fixture
def shop(scenario, monkeypatch):
    """Beside the live run are one that has finished and one that lies dormant."""
    monkeypatch.setattr("reviewtop.watch.tracked._FINE_TICK_SECONDS", 0)
    scenario.shipped, scenario.left = Scenario(scenario.root, "shipped"), Scenario(scenario.root, "left")
    scenario.shipped.finish(19 * DAY)
    scenario.left.fail(1)
    scenario.left.write(".progress-task-1.md", "")
    (scenario.root / "specs/.current-spec").write_text("feed")
    scenario.commit(2)
    scenario.beat(20 * DAY)
    return scenario


def summaries(shop, minute=20 * DAY, whole=False, workspace=None):
    workspace = workspace or Workspace([shop.root], load_settings(), Journal())
    workspace.specs.keeps_all = whole
    workspace.refresh()  # a file that shrank is believed at the second look
    runs = workspace.read_once(at(minute)).runs
    return [replace(run, valid_until=None) for run in runs]


def test_runs_at_rest_are_parsed_once_and_not_kept(shop, parsed):
    first = shop.workspace().read_once(at(20 * DAY))
    assert (sorted(set(parsed)), [run.name for run in first.opened.values()]) == (
        ["feed", "left", "shipped"],
        ["feed"],
    )
    parsed.clear()
    shop.commit(20 * DAY, files={"a.py": ""})
    again = shop.workspace().read_once(at(20 * DAY + 1))
    assert (set(parsed), again.runs[1:]) == ({"feed"}, first.runs[1:])
    assert again.open(again.runs[1]).case.facts.tasks.done == 3


def rewrite_keeping_its_time(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def make_an_epic(shop):
    (epic := shop.root / "specs/_epics/launch").mkdir(parents=True)
    (epic / ".epic-state.json").write_text('{"specs": [{"name": "left", "dependencies": ["feed"]}]}')


def go_on_in_a_worktree(shop):
    git(shop.root, "worktree", "add", "../copy")
    Scenario(shop.root.parent / "copy", "left").check(20 * DAY, "1.1")


def start_an_agent(shop):
    writer = ClaudeWriter(Path(os.environ["CLAUDE_CONFIG_DIR"]), shop.root, os.getpid())
    writer.command(at(20 * DAY), "ralphharness:implement", "left")


CHANGES = {
    "a new file": lambda s: s.shipped.signal(19 * DAY),
    "an edit that keeps the size and the time": lambda s: rewrite_keeping_its_time(
        s.shipped.folder / "tasks.md", "[x]", "[ ]"
    ),
    "a file that shrinks": lambda s: (s.shipped.folder / "tasks.md").write_text("- [ ] 1.1 Only\n"),
    "a file removed": lambda s: (s.left.folder / "task_review.md").unlink(),
    "a parallel task's note": lambda s: s.left.append(".progress-task-1.md", "Begun.", 20 * DAY),
    "a commit alone": lambda s: (
        git(s.root, "rm", "-r", "--cached", "specs/left"),
        git(s.root, "commit", "-m", "Out"),
        s.commit(20 * DAY),
    ),
    "the pointer": lambda s: (s.root / "specs/.current-spec").write_text("left"),
    "an epic": make_an_epic,
    "a copy elsewhere": go_on_in_a_worktree,
    "the journal": lambda s: s.left.cli("gate", 20 * DAY, "--apply"),
    "an agent": start_an_agent,
    "the plugin's settings": lambda s: (
        (s.root / ".claude").mkdir(),
        (s.root / ".claude/ralph-specum.local.md").write_text("x"),
    ),
}


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_no_summary_outlives_a_change(shop, change, watched):
    workspace = shop.workspace()
    before = summaries(shop, workspace=workspace)
    CHANGES[change](shop)
    after = summaries(shop, workspace=workspace if watched else None)
    assert after == summaries(shop, whole=True)
    assert [run for run in after if run.name != "feed"] != [run for run in before if run.name != "feed"]


@pytest.mark.parametrize("day", [19, 19.5, 21, 33.1, 400])
def test_nor_its_time(shop, day):
    summaries(shop)
    assert summaries(shop, day * DAY) == summaries(shop, day * DAY, whole=True)


def test_nor_the_settings_nor_the_folder_that_its_advice_is_for(shop, monkeypatch):
    shop.shipped.fail(19 * DAY)
    seen = [summaries(shop)]
    for change in (lambda: configure("dormant_days = 30"), lambda: monkeypatch.chdir(shop.root)):
        change()
        seen.append(summaries(shop))
        assert seen[-2] != seen[-1] == summaries(shop, whole=True)


def test_nor_the_code(shop, parsed, monkeypatch):
    summaries(shop)
    parsed.clear()
    monkeypatch.setattr("reviewtop.watch.tracked.code_mark", lambda: "upgraded")
    summaries(shop)
    assert "shipped" in parsed


def test_a_file_written_this_instant_could_change_unseen_so_its_run_stays_awake(shop, monkeypatch):
    monkeypatch.setattr("reviewtop.watch.tracked._FINE_TICK_SECONDS", 9999)
    workspace = shop.workspace()
    assert len(workspace.read_once(at(20 * DAY)).opened) == 3
    monkeypatch.setattr("reviewtop.watch.tracked._FINE_TICK_SECONDS", 0)
    assert len(workspace.read_once(at(20 * DAY)).opened) == 1


@pytest.mark.parametrize("trouble", ["locked", "missing", "damaged", "unwritable"])
def test_trouble_with_the_journal_changes_no_answer(shop, state_dir, monkeypatch, tmp_path, trouble):
    def line(day):
        return cli("status", shop.root, "--now", iso(at(day * DAY)))

    line(20)
    with closing(sqlite3.connect(state_dir / "journal.sqlite3", isolation_level=None)) as rival:
        if trouble == "locked":
            rival.execute("BEGIN IMMEDIATE")
        elif trouble == "damaged":
            rival.execute("UPDATE summaries SET body = substr(body, 1, 99)")
        elif trouble == "missing":
            shutil.rmtree(state_dir)
        else:
            monkeypatch.setenv("REVIEWTOP_STATE_DIR", str(shop.folder / "tasks.md/state"))
        results = line(20), line(22)
    monkeypatch.setenv("REVIEWTOP_STATE_DIR", str(tmp_path / "fresh"))
    assert results == (line(20), line(22))


def test_a_finished_list_caught_mid_rewrite_raises_no_second_alert(shop):
    workspace, detector, tasks = shop.workspace(), ChangeDetector(), shop.shipped.folder / "tasks.md"
    whole, changes = tasks.read_text(), []
    for text in (whole, "", whole):
        rewrite_keeping_its_time(tasks, tasks.read_text(), text)
        changes += detector.changes(workspace.read_once(at(20 * DAY)))
    assert [change.previous for change in changes] == [None] * 3


def test_a_run_that_finishes_while_watched_is_journalled_with_its_reasoning(shop):
    shop.minute = 20 * DAY
    monitor = Monitor(shop.workspace(), shop.clock, tick_seconds=0.02)
    monitor.start(lambda snapshot: None)
    try:
        eventually(lambda: entries_of(Journal(), str(shop.folder)))
        shop.left.review(19 * DAY, "PASS")
        shop.left.finish(19 * DAY)
        done = eventually(
            lambda: [e for e in entries_of(Journal(), str(shop.left.folder)) if e.outcome == "done"]
        )
        assert [step.question for step in done[0].steps if step.deciding] == ["All tasks checked?"]
        assert eventually(lambda: len(Journal().query("SELECT DISTINCT run FROM summaries")) == 2)
    finally:
        monitor.stop()


def test_a_watcher_shows_the_run_in_hand_first_and_alerts_for_nothing_that_was_there(shop, parsed):
    for number in range(9):
        Scenario(shop.root, f"held-{number}").signal(20 * DAY)
    (shop.root / "specs/.current-spec").write_text("feed")
    shop.minute, detector, changes = 20 * DAY, ChangeDetector(), []
    monitor = Monitor(shop.workspace(), shop.clock)
    first = monitor.look()
    assert (parsed[0], len(parsed) < 5, len(first.runs)) == ("feed", True, 12)
    detector.changes(first)
    monitor.start(lambda snapshot: changes.extend(detector.changes(snapshot)))
    try:
        eventually(lambda: len(changes) == 12)
    finally:
        monitor.stop()
    assert not any(change.alerts for change in changes)


def test_a_finished_chain_is_not_judged_again_at_each_heartbeat(tmp_path, monkeypatch):
    ccb = CcbProject(tmp_path)
    loop = ccb.loop("lp1")
    ended, _ = loop.start(at(0), "ended"), loop.start(at(0), "going")
    ended.ask(at(1))
    ended.review(at(2), "status: pass")
    ended.finish(at(3), "status: done")
    ccb.heartbeat(at(4))
    workspace, judged, ask = Workspace([tmp_path], Settings(), Journal()), [], assess.questions
    workspace.read_once(at(4))
    monkeypatch.setattr(
        assess, "questions", lambda chain, *rest: judged.append(chain.node) or ask(chain, *rest)
    )
    ccb.heartbeat(at(5))
    snapshot = workspace.read_once(at(5))
    assert judged == ["going"]
    assert [snapshot.open(run).chain.daemon.last_heartbeat for run in snapshot.runs] == [at(5)] * 2


def test_a_list_starts_git_only_once_head_has_moved(shop, monkeypatch):
    started, run = [], Repository._run
    monkeypatch.setattr(
        Repository, "_run", lambda *given, **options: started.append(1) or run(*given, **options)
    )

    def status():
        started.clear()
        return shop.status(20 * DAY + 60), bool(started)

    (cold, asked), (cached, asked_again) = status(), status()
    assert (cached, asked, asked_again) == (cold, True, False)
    shop.commit(20 * DAY + 59, "Go on", files={"a.py": ""})
    moved, asked = status()
    assert (asked, cold["attention"], moved["attention"]) == (True, "needs_you", "working")
    git(shop.root, "reset", "--soft", "HEAD~")
    assert status()[0]["attention"] == "needs_you"
