import os
import tempfile
from pathlib import Path
from unittest import mock

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from reviewtop.cli.output import run_json
from reviewtop.demo.player import Player
from reviewtop.journal.store import Journal
from reviewtop.model.times import iso
from reviewtop.watch.recorder import Recorder
from tests.scenario import START, Scenario, at, cli, record
from tests.stage import drives, shows, watching

EVENTS = {
    "nothing": lambda s, m: None,
    "heartbeat": lambda s, m: s.beat(m),
    "future heartbeat": lambda s, m: s.beat(m, timestamp=iso(at(m + 60))),
    "fail": lambda s, m: s.fail(m),
    "backdated fail": lambda s, m: s.review(m, reviewed_at=iso(at(-500))),
    "pass": lambda s, m: s.review(m, "PASS"),
    "hold": lambda s, m: s.signal(m),
    "chat deadlock": lambda s, m: s.say(m, "DEADLOCK"),
    "tick": lambda s, m: s.check(m, "1.1"),
    "finish": lambda s, m: s.check(m),
    "untick": lambda s, m: s.spec.check(at(m), "1.1", done=False),
    "condense": lambda s, m: s.write("chat.md", "", m),
    "break the state": lambda s, m: s.write(".ralph-state.json", "{", m),
    "delete the state": lambda s, m: (s.folder / ".ralph-state.json").unlink(missing_ok=True),
    "commit": lambda s, m: s.commit(m),
    "apply the gate": lambda s, m: s.cli("gate", m, "--apply"),
    "release": lambda s, m: s.cli("release", m, "--yes"),
}


def shown(snapshot):
    (run,) = map(snapshot.open, snapshot.runs)
    return run_json(run, snapshot.now), run.verdict.steps


@settings(max_examples=40, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(st.tuples(st.sampled_from(list(EVENTS)), st.integers(1, 12)), min_size=3, max_size=10))
def test_replay_at_a_time_equals_what_live_showed_then(story):
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, REVIEWTOP_STATE_DIR=scratch):
        scenario, recorder = Scenario(Path(scratch).resolve() / "shop"), Recorder(Journal())
        scenario.commit(0)
        workspace, live, minute = scenario.workspace(), [], 0
        workspace.specs.keeps_all, workspace.specs.audits = True, False  # no past moment is audited
        for event, gap in [("nothing", 1), *story]:
            with mock.patch("reviewtop.actions.plan.system_clock", lambda minute=minute: at(minute)):
                EVENTS[event](scenario, minute)
            for path in scenario.folder.iterdir():
                if path.stat().st_mtime > at(9999).timestamp():  # an action wrote it, by the real clock
                    os.utime(path, (at(minute).timestamp(),) * 2)
            record(recorder, workspace, at(minute))
            live += [workspace.snapshot(at(minute)), workspace.snapshot(at(minute + gap - 0.5))]
            minute += gap
        for snapshot in live:
            assert shown(workspace.replayed(live[-1], snapshot.now)) == shown(snapshot)


def replayed(scenario, minute):
    return scenario.status(999, "--at", iso(at(minute)))


def test_a_run_that_nobody_watched_replays_from_git_with_an_empty_journal(scenario, state_dir):
    scenario.commit(0, files={".gitignore": ".ralph-state.json\n"})
    scenario.beat(5)
    scenario.check(10, "1.1")
    scenario.commit(10)
    scenario.fail(12, 20, task="1.2")
    scenario.review(25, "PASS", task="1.2")
    scenario.check(30, "1.2")
    scenario.commit(30)
    scenario.signal(40, task="1.3")
    index = (scenario.root / ".git/index").read_bytes()

    runs = [replayed(scenario, minute) for minute in (1, 6, 13, 21, 26, 31, 41)]
    assert [run["tasks"]["done"] for run in runs] == [0, 0, 1, 1, 1, 2, 2]
    assert [run["counts"]["signals"] for run in runs] == [0, 1, 1, 1, 1, 1, 2]
    assert [(run["convergence"]["deferred"], run["convergence"]["rounds"]) for run in runs[2:5]] == [
        (1, 0),
        (1, 1),
        (0, 0),
    ]
    assert [run["cause"] for run in (runs[2], runs[6])] == ["escalation_deferred", "open_signal"]
    assert [(run["phase"], run["not_recorded"]) for run in runs[4:6]] == [
        (None, [".ralph-state.json"]),
        ("execution", []),
    ]
    assert ((scenario.root / ".git/index").read_bytes(), list(state_dir.iterdir())) == (index, [])


def test_what_was_not_recorded_says_so_instead_of_showing_todays_text(scenario):
    scenario.check(50)
    scenario.write(".progress.md", "## Blockers\n- later news\n", 50)
    why = scenario.cli("why", 60, "--at", "30m").out
    assert "tasks.md was not recorded at this time" in why
    assert "later news" not in why
    assert replayed(scenario, 30)["attention"] == "unknown"


def test_nothing_leaks_from_later_through_invented_times_or_later_edits(scenario):
    scenario.review(5, resolved_at=iso(at(40)))
    scenario.append("task_review.md", "", 40)
    scenario.beat(30)
    scenario.beat(31, timestamp=iso(at(2)))
    run = replayed(scenario, 10)
    assert (run["convergence"]["rounds"], run["heartbeat"]["state"]) == (1, "absent")


def test_the_demo_rewinds_to_its_deferral_and_its_chains_replay(tmp_path):
    Player(tmp_path / "shop", START).advance(at(40))
    options = ["--now", iso(at(40)), "--at", iso(at(7))]
    why = cli("why", tmp_path / "shop", *options).out
    assert "Escalation deferred on task 2.3" in why
    assert "1m old, limit 10m" in why
    chain = cli("why", tmp_path / "shop", "--run", "totals", "--json", *options).json
    assert [hop["verdict"] for hop in chain["hops"]] == ["rework_required", None]


@drives
async def test_an_executor_that_may_have_finished_is_not_called_stopped(scenario):
    scenario.say(5, "OVER", writer="Spec-Executor")
    scenario.check(3000)
    scenario.state(4, taskIndex=1)
    async with watching(scenario, 3001) as pilot:
        pilot.app.dashboard.replay_from(at(400))
        await shows(pilot, "", "UNKNOWN", "Executor: not known")


def test_old_holds_do_not_decide_a_moment_whose_tasks_were_not_recorded(scenario):
    scenario.say(5, "DEADLOCK")
    scenario.check(3000)
    scenario.state(3000, taskIndex=3)

    def why(minute):
        return scenario.cli("why", 3001, "--json", "--at", iso(at(minute))).json

    assert why(6)["headline"].endswith("(unless finished: its tasks were not recorded)")
    assert (why(2000)["attention"], why(2000)["cause"]) == ("unknown", "not_recorded")


def test_whether_the_loop_continued_is_not_known_without_its_files(scenario):
    scenario.beat(5)
    scenario.check(50, "1.1")
    scenario.state(50, taskIndex=1)
    assert (
        scenario.cli("why", 60, "--json", "--at", "30m").json["will_the_loop_continue"]["continues"] is None
    )
    assert "Not known: " in scenario.cli("why", 60, "--at", "30m").out


def test_a_release_that_nobody_watched_leaves_the_past_as_it_was(scenario, monkeypatch):
    scenario.signal(5)
    before = replayed(scenario, 10)
    monkeypatch.setattr("reviewtop.actions.plan.system_clock", lambda: at(20))
    scenario.cli("release", 20, "--yes")
    after = replayed(scenario, 10)
    assert after["loop_gate"] == before["loop_gate"] == {"active_signal_count": 1, "chat_marker": False}
    assert replayed(scenario, 21)["loop_gate"]["active_signal_count"] == 0
