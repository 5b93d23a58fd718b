import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from reviewtop.demo.ccb import CcbProject
from reviewtop.journal import entries, marks, store, versions
from reviewtop.journal.events import JournalEvents
from reviewtop.journal.store import Journal, JournalError
from reviewtop.model.decisions import Decision
from reviewtop.model.times import iso, system_clock
from reviewtop.watch import recorder
from reviewtop.watch.monitor import Monitor
from reviewtop.watch.recorder import Recorder
from tests.scenario import Scenario, at, cli, entries_of

DAY = 24 * 60
FILE = Path("/runs/feed/chat.md")


def schema_1_journal(state_dir):
    with closing(sqlite3.connect(state_dir / "journal.sqlite3")) as connection:
        connection.executescript((Path(__file__).parent / "journal_schema_1.sql").read_text())
    return Journal()


def assert_whole(journal):
    (entry,) = entries_of(journal, "/runs/feed")
    assert (entry.outcome, entry.time, entry.steps[0].refs[0].line) == ("counted", at(5), 3)
    (act,) = entries.all_actions(journal)["/runs/feed"]
    assert (act.kind, act.task, act.after) == ("gate", "1.1", 1)
    assert versions.contents(journal, FILE, versions.of_file(journal, FILE)[-1].id) == b"one\ntwo\n"
    assert marks.read(journal) == {("", "theme"): "nord"}


def test_a_schema_1_journal_opens_whole(state_dir):
    assert_whole(schema_1_journal(state_dir))


def test_a_schema_3_journal_opens_whole_and_its_acknowledgements_stand(scenario, state_dir):
    scenario.fail(1)
    scenario.signal(2)
    Scenario(scenario.root, "shipped").finish(0)
    held = Scenario(scenario.root, "held")
    held.spec.reviewed = False
    held.state(awaitingApproval=True)
    chain = CcbProject(scenario.root).loop("lp1").start(at(0), "node")
    chain.ask(at(1))
    chain.review(at(2), "status: blocked\nNo.")
    CcbProject(scenario.root).heartbeat(at(6))
    script = (
        (Path(__file__).parent / "journal_schema_3.sql")
        .read_text()
        .replace("/runs", str(scenario.root.parent))
    )

    def rows(connection):
        tables = ("entries", "acts", "versions", "marks", "own_writes", "holds", "agent_states")
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in tables]

    with closing(sqlite3.connect(state_dir / "journal.sqlite3")) as connection:
        connection.executescript(script)
        before = rows(connection)
        runs = {
            run["name"]: run
            for run in cli("status", scenario.root, "--json", "--now", iso(at(6))).json["runs"]
        }
        assert (rows(connection), all(before)) == (before, True)
    assert {name for name, run in runs.items() if run["acknowledged"]} == {"feed", "shipped", "node"}
    assert (runs["feed"]["convergence"]["rounds"], runs["held"]["blockers"][0]["reason"]) == (2, "wait")
    assert "Claude Code is at work" in held.cli("history", 6).out
    CcbProject(scenario.root).heartbeat(at(14))
    for _ in ("cold", "cached"):
        assert "3 acknowledged" in cli("status", scenario.root, "--line", "--now", iso(at(14))).out


def test_a_migration_is_applied_once_and_a_failed_one_changes_nothing(state_dir, monkeypatch):
    schema_1_journal(state_dir)
    released, step = store.MIGRATIONS, "ALTER TABLE marks ADD COLUMN note TEXT"
    monkeypatch.setattr(store, "MIGRATIONS", (*released, (step, "NOT SQL")))
    with pytest.raises(JournalError):
        marks.read(Journal())
    monkeypatch.setattr(store, "MIGRATIONS", (*released, (step,)))
    assert_whole(Journal())
    assert Journal().query("SELECT note FROM marks")[0][0] is None


def test_a_newer_journal_is_left_alone(scenario, state_dir):
    schema_1_journal(state_dir).query("PRAGMA user_version = 99")
    assert "newer reviewtop" in scenario.cli("status", 1).err
    assert [path.name for path in state_dir.glob("*corrupt*")] == []


def test_reading_creates_nothing(scenario, state_dir):
    assert [scenario.cli(command, 1).status for command in ("status", "why", "history")] == [0, 0, 0]
    assert list(state_dir.iterdir()) == []


def test_a_corrupt_journal_is_set_aside_and_replaced(scenario, state_dir):
    (state_dir / "journal.sqlite3").write_bytes(b"not a database" * 100)
    assert scenario.cli("status", 1, "--json").json["problems"][-1]["code"] == "journal_set_aside"
    scenario.cli("gate", 1)
    assert [kept.read_bytes() for kept in state_dir.glob("*.corrupt-*")] == [b"not a database" * 100]
    assert len(entries_of(Journal(), str(scenario.folder))) == 1


def test_without_a_journal_a_hold_goes_through_but_a_counted_cycle_is_refused(
    scenario, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REVIEWTOP_STATE_DIR", str(tmp_path / "file/state"))
    scenario.fail(1, 4)
    held = scenario.cli("hold", 9, "--reason", "x", "--yes")
    assert (held.status, "not journalled" in held.err) == (0, True)
    before = scenario.contents()
    assert (scenario.cli("gate", 9, "--apply").status, scenario.contents()) == (3, before)


def test_retention_keeps_what_an_unfinished_runs_count_depends_on(scenario, monkeypatch):
    monkeypatch.setattr(entries, "KEEP_PER_RUN", 3)
    scenario.fail(1)
    scenario.cli("gate", 5, "--apply")
    journal, run = Journal(), str(scenario.folder)
    for minute in range(10):
        entries.add(journal, run, Decision("say", at(minute), "said", str(minute)))
    assert [entry.summary for entry in entries_of(journal, run)] == ["7", "8", "9"]
    entries.prune(journal, at(400 * DAY), finished=[])
    assert (entries_of(journal, run), scenario.status(400 * DAY)["convergence"]["rounds"]) == ([], 2)
    entries.prune(journal, at(400 * DAY), finished=[run])
    assert entries.all_actions(journal) == {}


@pytest.mark.parametrize(
    ("limit", "value", "minute", "kept"),
    [("KEEP_PER_FILE", 3, 10, 3), ("KEEP_BYTES", 1, 10, 0), ("KEEP_PER_FILE", 99, 30 * DAY + 6, 4)],
)
def test_old_versions_go_and_the_rest_stay_readable(monkeypatch, limit, value, minute, kept):
    monkeypatch.setattr(versions, limit, value)
    journal, texts = Journal(), [b"line\n" * count for count in range(1, 11)]
    for count, text in enumerate(texts):
        versions.record(journal, FILE, None, text, at(count), watching=True)
    versions.prune(journal, at(minute))
    left = [versions.contents(journal, FILE, version.id) for version in versions.of_file(journal, FILE)]
    assert left == texts[10 - kept :]


@pytest.mark.parametrize("leaves", ["quits", "is killed", "is suspended"])
def test_one_watcher_records_a_run_until_it_leaves(scenario, monkeypatch, state_dir, leaves):
    monkeypatch.setattr(recorder, "TAKE_OVER_SECONDS", 0)
    first, second = (Monitor(scenario.workspace(), scenario.clock) for _ in range(2))

    def recorded_after(*watchers):
        for watcher in watchers:
            watcher.hint()
            watcher.look()
            watcher.recorder.flush()
        return [entry.outcome for entry in entries_of(Journal(), str(scenario.folder))]

    assert recorded_after(first, second) == ["working"]
    scenario.signal(0)
    assert recorded_after(second) == ["working"]
    if leaves == "quits":
        first.stop()
    elif leaves == "is killed":
        os.close(first.recorder.turns._descriptor)
    else:
        os.utime(next(state_dir.glob("watcher-*")), (0, 0))
    assert recorded_after(second) == ["working", "needs_you"]
    assert versions.of_file(Journal(), scenario.folder / "signals.jsonl")[-1].size


def test_a_timeline_decodes_each_entry_once_and_follows_a_replaced_journal():
    journal = Journal()
    journalled = JournalEvents(journal, "/runs/feed")
    for minute in range(120):
        entries.add(journal, "/runs/feed", Decision("say", at(minute), "said", str(minute)))
    early, whole = journalled.until(at(9)), journalled.until(at(DAY))
    assert (len(early), [event.text for event in whole]) == (10, [str(minute) for minute in range(120)])
    assert whole[0] is early[0]
    journal.close()
    journal.path.unlink()
    entries.add(journal, "/runs/feed", Decision("say", at(0), "said", "anew"))
    assert [moment.text for moment in journalled.until(at(DAY))] == ["anew"]


def test_a_schema_1_journals_gates_keep_their_meaning(state_dir):
    def gate(summary, outcome, new_cycle):
        step = {"question": "A new cycle?", "answer": new_cycle, "detail": "caf\udce9"}
        body = {"kind": "gate", "time": "2026-03-02T09:06:00Z", "outcome": outcome, "summary": summary}
        return json.dumps(body | {"steps": [step]}, separators=(",", ":"))

    bodies = [
        gate("Gate asked. The heartbeat is fresh.", "deferred", True),
        gate("Gate applied. The heartbeat is fresh.", "deferred", True),
        gate("Gate applied. Round 1, unchanged.", "counted", False),
    ]
    journal = schema_1_journal(state_dir)
    with closing(sqlite3.connect(journal.path)) as connection, connection:
        rows = [*(("/runs/feed", body) for body in bodies), ("/runs/damaged", "{")]
        connection.executemany("INSERT INTO entries VALUES (NULL, ?, 0, 'gate', '', '', ?)", rows)
    events = JournalEvents(journal, "/runs/feed").until(at(DAY))
    assert [event.mark for event in events] == ["round", None, "deferral", None]
    assert [event.decision.is_deferral for event in events] == [False, False, True, False]
    assert events[1].decision.steps[0].detail == "caf\udce9"


@pytest.mark.parametrize("seen_after_restart", [["working"], ["needs_you", "working"]])
def test_a_watcher_restarted_within_seconds_keeps_a_real_change(scenario, seen_after_restart):
    def watch(attentions, second):
        workspace, recorder = scenario.workspace(), Recorder(Journal())
        for attention in attentions:
            scenario.write("signals.jsonl", "")
            if attention == "needs_you":
                scenario.signal(0)
            recorder.note(workspace.read_once(at(second / 60)), [])
            recorder.flush()
        recorder.turns.give_up()

    watch(["working", "needs_you"], 1)
    watch(seen_after_restart, 4)
    outcomes = [entry.outcome for entry in entries_of(Journal(), str(scenario.folder))]
    assert outcomes == ["working", "needs_you", "working"]


def test_an_edit_made_under_a_pretend_clock_is_stored_at_its_real_time(scenario):
    scenario.signal(5)
    began = system_clock()
    scenario.cli("release", 20, "--yes")
    before, after = versions.of_file(Journal(), scenario.folder / "signals.jsonl")
    assert (before.time, after.time >= began) == (at(5), True)
