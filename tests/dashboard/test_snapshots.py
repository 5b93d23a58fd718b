"""Pictures of sizes, themes and states. Look at each one before accepting it with --snapshot-update."""

import pytest

from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.watch.workspace import Workspace
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.session import Session
from tests.agents.ralph_loop import Loop
from tests.scenario import at
from tests.stage import demo_app, play, steady_pid

# name: (the demo's minute, terminal size, keys)
DEMO_PICTURES = {
    "at_risk": (24, (120, 36), ""),
    "common_run": (24, (120, 36), "home"),
    "common_run_small": (12, (80, 24), "end up"),
    "superpowers": (37, (120, 36), "down " * 4),
    "deferred_light": (13, (120, 36), "T"),
    "deadlock_large": (34, (200, 60), ""),
    "small": (24, (80, 24), ""),
    "small_why": (24, (80, 24), "w"),
    "small_bootstrap_light": (24, (80, 24), "T b"),
    "chain_dispute": (34, (120, 36), "down down v"),
    "dispute": (31, (120, 36), "v"),
    "small_dispute": (31, (80, 24), "v"),
    "patch": (31, (100, 30), "v down down down enter"),
    "digest": (50, (100, 40), "r"),
    "tasks": (24, (100, 30), "2 enter"),
    "broken_chain": (34, (120, 36), "down"),
    "hop": (34, (100, 36), "down down v enter"),
    "replay": (31, (120, 36), "left_square_bracket " * 5),
    "audit": (31, (120, 36), "m"),
    "small_audit_light": (31, (80, 24), "T m"),
    "release": (31, (100, 30), "s enter"),
}


@pytest.mark.parametrize("name", DEMO_PICTURES)
def test_demo(snap_compare, tmp_path, name):
    minute, size, presses = DEMO_PICTURES[name]
    with steady_pid() as pid:
        app = demo_app(tmp_path, minute, pid)
        assert snap_compare(app, terminal_size=size, run_before=lambda pilot: play(pilot, *presses.split()))


def test_no_color(snap_compare, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert snap_compare(demo_app(tmp_path, 24), terminal_size=(120, 36), run_before=play)


def test_only_tasks_and_progress(snap_compare, scenario):
    (scenario.folder / ".ralph-state.json").unlink()
    scenario.write("tasks.md", scenario.read("tasks.md").replace("[ ]", "[x]", 1), 20)
    scenario.spec.learn(at(21), "Feeds repeat their items: key them by link.")
    app = Reviewtop(
        Session(Workspace([scenario.root], Settings(), Journal()), lambda: at(45), read_only=True)
    )
    assert snap_compare(app, terminal_size=(120, 30), run_before=play)


@pytest.mark.parametrize("size", [(120, 36), (80, 24)], ids=["wide", "small"])
def test_ralph_loop(snap_compare, tmp_path, size):
    loop = Loop(tmp_path / "charts", limit=8)
    loop.look(0)
    for minute, name in ((4, "bay.txt"), (9, "shore.txt")):
        loop.write(minute, name, "Ten fathoms\n")
        loop.commit(minute, f"Chart {name}")
        loop.goes_round(minute + 1)
        loop.look(minute + 1)
    loop.goes_round(13)
    loop.look(13)
    app = Reviewtop(Session(loop.workspace(), lambda: at(15)))
    assert snap_compare(app, terminal_size=size, run_before=play)
