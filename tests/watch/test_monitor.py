"""The monitor stays up through each fault, says what is wrong, and recovers when the cause goes."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
import watchfiles

from reviewtop.formats.ralph.parse import files as records
from reviewtop.journal.store import Journal
from reviewtop.runs.files import Parser
from reviewtop.watch import file_events as hints
from reviewtop.watch import monitor as monitor_module
from reviewtop.watch.monitor import Monitor
from tests.scenario import PROGRAM, Scenario, at, cli, entries_of, eventually, git


def first(snapshot):
    return snapshot.open(snapshot.runs[0])


class Watching:
    def __init__(self, scenario):
        self.snapshots = []
        self.monitor = Monitor(scenario.workspace(), scenario.clock, tick_seconds=0.02)

    def start(self):
        self.monitor.start(self.snapshots.append)
        return self.until(lambda snapshot: not snapshot.provisional)

    def until(self, condition):
        return eventually(lambda: self.snapshots and condition(last := self.snapshots[-1]) and last)

    def run(self, condition):
        return first(self.until(lambda snapshot: snapshot.runs and condition(first(snapshot))))

    def problems(self, *codes):
        return self.until(lambda snapshot: tuple(problem.code for problem in snapshot.problems) == codes)


@pytest.fixture
def watching(scenario, monkeypatch):
    monkeypatch.setattr(hints, "RETRY_SECONDS", 0.05)
    monkeypatch.setattr(monitor_module, "SWEEP_SECONDS", 0.5)
    watching = Watching(scenario)
    yield watching
    watching.monitor.stop()


def codes(run):
    return [finding.code for finding in run.findings]


def verdicts(scenario):
    return [entry.outcome for entry in entries_of(Journal(), str(scenario.folder)) if entry.kind == "verdict"]


def test_file_events_alone_bring_changes_and_new_specs(scenario, watching, monkeypatch):
    monkeypatch.setattr(monitor_module, "SWEEP_SECONDS", 9999)
    watching.start()
    eventually(lambda: watching.monitor.file_events.reliable)
    scenario.signal(0)
    assert watching.run(lambda run: run.verdict.attention == "needs_you")
    Scenario(scenario.root, "later").check(0, "1.1")
    assert watching.until(
        lambda snapshot: [run.extent for run in snapshot.runs] == ["0/3 tasks", "1/3 tasks"]
    )


def test_in_a_large_fleet_only_the_runs_at_rest_are_swept_less_often(scenario, monkeypatch):
    monkeypatch.setattr(monitor_module, "_LARGE_FLEET", 1)
    clock = SimpleNamespace(monotonic=lambda: seconds, time=lambda: seconds)
    monkeypatch.setattr(monitor_module, "time", clock)
    monkeypatch.setattr("reviewtop.watch.tracked._FINE_TICK_SECONDS", 0)
    finished, seconds = Scenario(scenario.root, "finished"), 0
    finished.finish(0)
    scenario.minute = 60
    monitor = Monitor(scenario.workspace(), scenario.clock)
    monitor.file_events.reliable = True
    monitor.look()
    monitor.workspace.specs.git[scenario.root].work_off_one()  # it rests once it is audited
    monitor.look()
    scenario.signal(0)
    finished.signal(0)
    held = []
    for seconds in (9, 10, 24, 25):  # noqa: B007
        held.append(monitor.look().tally().get("needs_you", 0))
    assert held == [0, 1, 1, 2]


def test_silence_and_a_clock_that_jumps_need_no_file_event(scenario, watching):
    scenario.beat(0)
    watching.start()
    for scenario.minute, expected in ((10, "at_risk"), (50_000, "idle"), (9.99, "working")):
        assert (
            watching.until(lambda snapshot: snapshot.now == scenario.clock()).runs[0].conclusion.attention
            == expected
        )
    assert eventually(lambda: verdicts(scenario) == ["working", "at_risk", "idle", "working"])


def test_a_state_file_cut_short_keeps_the_last_good_view(scenario, watching):
    watching.start()
    whole = scenario.read(".ralph-state.json")
    (scenario.folder / ".ralph-state.json").write_text(whole[:20])
    assert watching.run(lambda run: codes(run) == ["state_unparsable"]).case.files.state.phase == "execution"
    (scenario.folder / ".ralph-state.json").write_text(whole)
    watching.run(lambda run: codes(run) == [])


def test_a_task_list_caught_mid_rewrite_is_never_taken_for_a_finished_one(scenario):
    scenario.check(0, "1.1")
    workspace, whole = scenario.workspace(), scenario.read("tasks.md")
    workspace.read_once(at(1))
    totals = []
    for text in (whole[: whole.index("- [ ]")], whole, "- [ ] 1.1 Only this\n", None):
        if text:
            (scenario.folder / "tasks.md").write_text(text)
        workspace.refresh()
        totals.append(first(workspace.snapshot(at(1))).case.files.tasks.total)
    assert totals == [3, 3, 3, 1]


def test_half_a_line_waits_for_its_end(scenario, watching):
    watching.start()
    with open(scenario.folder / "signals.jsonl", "a") as log:
        print('{"signal":"HO', end="", file=log, flush=True)
        assert codes(watching.run(lambda run: "signals.jsonl" in run.case.files.present)) == []
        print('LD","status":"active"}', file=log)
    watching.run(lambda run: run.verdict.attention == "needs_you")


@pytest.mark.parametrize(
    "shrink",
    [
        lambda s, path: path.write_text(""),
        lambda s, path: s.write(path.name, ""),
        lambda s, path: path.unlink(),
    ],
    ids=["truncated", "condensed by rename", "deleted"],
)
def test_a_file_that_loses_its_contents(scenario, watching, shrink):
    scenario.say(0, "OVER")
    watching.start()
    shrink(scenario, scenario.folder / "chat.md")
    watching.run(lambda run: not run.case.files.chat.messages)
    scenario.say(0, "ACK")
    assert watching.run(lambda run: run.case.files.chat.messages).case.files.chat.messages[0].signals == (
        "ACK",
    )


@pytest.mark.parametrize("part", ["folder", "root"])
def test_a_folder_removed_and_made_again(scenario, watching, part):
    watching.start()
    shutil.rmtree(getattr(scenario, part))
    watching.run(lambda run: run.verdict.cause == "vanished")
    Scenario(scenario.root).signal(0)
    assert watching.run(lambda run: run.verdict.attention == "needs_you")


@pytest.mark.parametrize(
    "obstacle",
    [os.mkfifo, os.mkdir, lambda path: os.symlink(path.name, path)],
    ids=["pipe", "folder", "symlink loop"],
)
def test_something_else_where_a_file_should_be(scenario, watching, obstacle):
    path = scenario.folder / "signals.jsonl"
    watching.start()
    obstacle(path)
    assert watching.run(lambda run: codes(run) == ["unreadable_file"]).case.files.tasks.total == 3
    assert scenario.cli("hold", 0, "--reason", "x", "--yes").status == 3
    path.rmdir() if obstacle is os.mkdir else path.unlink()
    scenario.signal(0)
    watching.run(lambda run: run.verdict.attention == "needs_you" and codes(run) == [])


@pytest.mark.parametrize(
    ("part", "said"), [("feed/tasks.md", "UNKNOWN"), ("feed", "UNKNOWN"), ("", "cannot be listed")]
)
def test_permission_lost_and_given_back(scenario, resting, as_plain_user, part, said):
    command = [*as_plain_user, *PROGRAM, "watch", scenario.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as watch:
        try:
            assert "IDLE" in watch.stdout.readline()
            (scenario.root / "specs" / part).chmod(0)
            assert any(said in line for line in watch.stdout)
            (scenario.root / "specs" / part).chmod(0o755)
            scenario.signal(0)
            assert any("NEEDS YOU" in line for line in watch.stdout)
        finally:
            watch.kill()


def test_names_that_are_not_utf8(scenario, watching):
    watching.start()
    try:
        (scenario.folder / os.fsdecode(b"stray\xff")).touch()
    except OSError:
        pytest.skip("this file system refuses such names")
    odd = Scenario(scenario.root / "..", "unused")
    shutil.move(odd.folder, scenario.root / "specs" / os.fsdecode(b"caf\xe9"))
    assert [run.name for run in watching.until(lambda snapshot: len(snapshot.runs) == 2).runs] == [
        "caf\ufffd",
        "feed",
    ]
    scenario.signal(0)
    watching.run(lambda run: run.verdict.attention == "needs_you")
    assert eventually(lambda: "needs_you" in verdicts(scenario))


def test_with_the_watcher_dead_the_sweep_carries_on(scenario, watching, monkeypatch):
    def out_of_watches(*folders, **options):
        raise OSError("OS file watch limit reached")

    with monkeypatch.context() as patch:
        patch.setattr(watchfiles, "watch", out_of_watches)
        watching.start()
        watching.problems("watcher_down")
        scenario.signal(0)
        assert watching.run(lambda run: run.verdict.attention == "needs_you")
    watching.problems()


def test_when_polling_no_write_is_missed(scenario, watching, monkeypatch):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")
    monkeypatch.setattr(monitor_module, "SWEEP_SECONDS", 9999)
    watching.start()
    for count in range(1, 9):
        scenario.beat(0)
        assert watching.run(lambda run, count=count: run.case.files.signals.count == count)


def test_a_bug_in_a_verdict_spoils_no_other_run(scenario, watching, monkeypatch):
    def findings(format, case):
        return 1 / 0 if "chat.md" in case.files.present else ()

    Scenario(scenario.root, "odd").write("chat.md", "x")
    monkeypatch.setattr("reviewtop.formats.ralph.format.Ralph.findings", findings)
    assert [codes(run) for run in watching.start().runs] == [["internal_error"], []]


def test_a_bug_on_one_run_spoils_no_other(scenario, watching, monkeypatch):
    Scenario(scenario.root, "odd").write("chat.md", "x")
    monkeypatch.setitem(records.PARSERS, "chat.md", Parser(lambda text, file: 1 / 0))
    assert [(run.name, run.conclusion.attention) for run in watching.start().runs] == [
        ("odd", "unknown"),
        ("feed", "working"),
    ]


@pytest.mark.parametrize("faulty", ["assess_chains", "ChainReader.refresh"])
def test_a_bug_on_a_projects_chains_spoils_no_spec_run(scenario, watching, monkeypatch, faulty):
    (scenario.root / ".ccb").mkdir()
    monkeypatch.setattr(f"reviewtop.ccb.chains.{faulty}", lambda *arguments: 1 / 0)
    watching.start()
    runs = watching.problems("internal_error").runs
    assert [(run.name, run.conclusion.attention) for run in runs] == [
        (".ccb", "unknown"),
        ("feed", "working"),
    ]


def test_a_branch_switch(scenario, watching):
    scenario.commit(-60)
    git(scenario.root, "checkout", "-b", "feature")
    scenario.check(0, "1.1")
    scenario.commit(-50)
    assert first(watching.start()).case.evidence.branch.name == "feature"
    git(scenario.root, "checkout", "main")
    watching.run(
        lambda run: (
            run.case.files.tasks.done == 0
            and run.case.evidence.branch.name == "main"
            and run.summary.active_at == at(-60)
        )
    )


def test_git_is_asked_again_after_a_failure(scenario, watching, monkeypatch):
    scenario.commit(0)
    monkeypatch.setattr("reviewtop.runs.sources.git.RETRY_SECONDS", 0)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "git unavailable" in first(watching.start()).case.evidence.git_note
    monkeypatch.delenv("GIT_TEST_ASSUME_DIFFERENT_OWNER")
    watching.run(lambda run: run.case.evidence.branch)


def test_watching_writes_nothing_and_runs_no_git_while_nothing_changes(scenario, watching, stalled_git):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in scenario.root.rglob("*")}

    scenario.commit(0)
    (scenario.folder / "tasks.md").touch()  # what would make git refresh its index
    before = everything()
    watching.start()
    calls = stalled_git.calls()
    for scenario.minute in range(1, 4):
        watching.until(lambda snapshot: snapshot.checked_at == scenario.clock())
    assert (stalled_git.calls(), everything()) == (calls, before)
    assert calls


def test_500_commits_made_while_watching_all_succeed(scenario, watching):
    scenario.commit(0)
    git(scenario.root, "checkout", "-b", "feature")
    watching.start()
    commit = "git -c user.name=A -c user.email=a@example.invalid -c gc.auto=0 commit -qm $n"
    script = f"set -e; for n in $(seq 500); do echo $n >> specs/feed/chat.md; git add -A; {commit}; done"
    subprocess.run(["sh", "-c", script], cwd=scenario.root, check=True)
    assert watching.run(lambda run: run.case.evidence.branch and len(run.case.evidence.branch.commits) == 500)


def test_a_locked_journal_delays_the_record_and_nothing_else(scenario, watching, state_dir):
    watching.monitor.recorder.journal = Journal(wait_seconds=0.01)
    watching.start()
    eventually(lambda: verdicts(scenario) and watching.monitor.recorder.idle)
    with closing(sqlite3.connect(state_dir / "journal.sqlite3")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        scenario.signal(0)
        watching.problems("journal_unavailable")
        watching.run(lambda run: run.verdict.attention == "needs_you")
    watching.problems()
    assert eventually(lambda: verdicts(scenario) == ["working", "needs_you"])


def test_a_full_journal_disk(scenario, watching, monkeypatch):
    connect = sqlite3.connect

    def connect_to_a_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", connect_to_a_full_disk)
        watching.start()
        assert "full" in watching.problems("journal_unavailable").problems[0].message
    watching.problems()
    assert eventually(lambda: verdicts(scenario) == ["working"])


def test_a_corrupt_journal(scenario, watching, state_dir):
    (state_dir / "journal.sqlite3").write_bytes(b"rubbish" * 1000)
    watching.start()
    watching.problems("journal_set_aside")
    assert eventually(lambda: verdicts(scenario) == ["working"])


def test_two_monitors_and_a_command_double_nothing(scenario, watching):
    scenario.fail(1, 4)
    scenario.minute = 8
    second = Watching(scenario)
    try:
        for each in (watching, second):
            each.start()
        scenario.cli("gate", 8, "--apply")
        for each in (watching, second):
            assert (
                each.run(
                    lambda run: run.verdict.cause == "open_signal" and run.case.facts.actions
                ).case.facts.convergence.rounds
                == 3
            )
    finally:
        second.monitor.stop()
        watching.monitor.stop()
    signatures = [row[0] for row in Journal().query("SELECT signature FROM entries WHERE kind = 'verdict'")]
    assert len(signatures) == len(set(signatures)) > 1
    assert (
        Journal().query("SELECT count(*) FROM versions WHERE file LIKE '%signals.jsonl' AND size")[0][0] == 1
    )


def test_a_bug_in_reading_git_is_reported_and_git_is_asked_again(scenario, watching, monkeypatch):
    scenario.commit(0)
    monkeypatch.setattr("reviewtop.runs.sources.git.RETRY_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr("reviewtop.io.git.Repository.branch", lambda self: 1 / 0)
        watching.start()
        watching.problems("internal_error")
    assert watching.run(lambda run: run.case.evidence.branch)
    watching.problems()


def test_a_loop_that_fails_says_so_and_goes_on(scenario, watching, monkeypatch):
    monkeypatch.setattr("reviewtop.io.background.RETRY_SECONDS", 0.01)
    watching.start()
    with monkeypatch.context() as patch:
        patch.setattr(watching.monitor.workspace, "snapshot", lambda now: 1 / 0)
        assert watching.problems("monitor_error").runs
    watching.problems()


def test_a_bug_in_reading_one_runs_messages_spoils_no_other_run(scenario, monkeypatch):
    Scenario(scenario.root, "finished").check(0)
    Scenario(scenario.root, "finished").say(0, "OVER")
    monkeypatch.setattr("reviewtop.formats.ralph.parse.chat._message", lambda *arguments: 1 / 0)
    runs = cli("status", scenario.root, "--json", "--now", at(1).isoformat()).json["runs"]
    assert [(run["name"], run["attention"]) for run in runs] == [("finished", "unknown"), ("feed", "working")]
