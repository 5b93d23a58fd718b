"""Keys that arrive together, as they do over SSH or from a key held down."""

import asyncio
import random
import shutil
import threading

import pytest
from textual import events
from textual.widgets._toast import Toast

from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs import ralph, why
from tests.scenario import Scenario
from tests.stage import drives, in_the_demo, play, screen_text, sees, settled, until, watching


def burst(pilot, *names):
    for name in names:
        pilot.app.post_message(events.Key(name, name if len(name) == 1 else None))


def open_views(pilot):
    return [type(screen).__name__ for screen in pilot.app.screen_stack[1:]]


@pytest.mark.parametrize(
    ("before", "together", "views"),
    [
        ("ctrl+p h e l p", "enter enter", None),
        ("ctrl+p", "escape escape escape", []),
        ("2 enter", "enter " * 60, None),
        ("", "w w w w", ["Browser"]),
        ("", "w escape " * 10, []),
        ("", "s G q escape", []),
    ],
)
@drives
async def test_each_key_acts_on_what_the_one_before_left(tmp_path, monkeypatch, before, together, views):
    async with in_the_demo(tmp_path, 31) as pilot:
        monkeypatch.setattr(pilot.app, "action_quit", lambda: None)
        await play(pilot, *before.split())
        burst(pilot, *together.split())
        await settled(pilot)
        assert open_views(pilot) == views if views is not None else len(open_views(pilot)) <= 3
        assert open_views(pilot).count("DisputeView") <= 1


@pytest.mark.parametrize("opening", ["v", "2 enter enter", "v down enter"])
@drives
async def test_it_can_be_quit_straight_after_a_replay_is_asked_for(tmp_path, opening):
    async with in_the_demo(tmp_path, 31) as pilot:
        await play(pilot, *opening.split())
        burst(pilot, "t", "q", "q")
        while pilot.app.return_code is None:
            await asyncio.sleep(0.01)
    assert pilot.app.return_code == 0


@drives
async def test_words_typed_straight_after_the_slash_are_the_filter(tmp_path):
    async with in_the_demo(tmp_path, 31) as pilot:
        burst(pilot, "slash", *"auth", "enter")
        await settled(pilot)
        assert ('"auth"' in screen_text(pilot.app), pilot.app.dashboard.replay_at) == (True, None)


@drives
async def test_a_list_may_close_while_its_detail_loads(tmp_path, monkeypatch):
    async with in_the_demo(tmp_path, 31) as pilot:
        for hops in range(12):
            go = threading.Event()
            monkeypatch.setattr(why, "step_in_full", lambda *_, go=go: go.wait() and ["late"])
            await pilot.press("w")
            pilot.app.screen.action_back()
            for _ in range(hops):
                await asyncio.sleep(0)
            go.set()
            await settled(pilot)
        assert open_views(pilot) == []


@drives
async def test_a_run_deleted_while_its_history_loads_leaves_the_next_one_its_timeline(scenario, monkeypatch):
    Scenario(scenario.root, "shipped").finish(0)
    scenario.say(0, "OVER", text="Still here.")
    async with watching(scenario) as pilot:
        go, read = threading.Event(), SpecRun.history

        def history(run, *given):
            if run.name == "shipped":
                go.wait()
                raise StopIteration
            return read(run, *given)

        monkeypatch.setattr(SpecRun, "history", history)
        await pilot.press("down")
        shutil.rmtree(scenario.root / "specs/shipped")
        await until(pilot, lambda: len(pilot.app.dashboard.snapshot.runs) == 1)
        go.set()
        await sees(pilot, "Still here.")


@pytest.mark.parametrize("seconds_left", [-5, -0.001, 0])
@drives
async def test_a_toast_may_run_out_just_as_a_view_opens(tmp_path, monkeypatch, seconds_left):
    late, make = [], Toast.__init__

    def make_late(toast, notification):
        late.append(notification.message)
        end = notification.raised_at + notification.timeout
        monkeypatch.setattr("textual.notifications.time", lambda: end - seconds_left)
        make(toast, notification)

    async with in_the_demo(tmp_path, 31) as pilot:
        pilot.app.notify("Nearly over.", timeout=600)
        await sees(pilot, "Nearly over.")
        monkeypatch.setattr(Toast, "__init__", make_late)
        await play(pilot, "w")
        await until(pilot, lambda: late and not pilot.app.screen.query(Toast))
        await play(pilot, "escape")
        assert (late, open_views(pilot)) == (["Nearly over."], [])


@drives
async def test_news_may_come_while_the_screen_is_being_taken_down(tmp_path, monkeypatch):
    go, late = threading.Event(), []
    async with in_the_demo(tmp_path, 31) as pilot:
        app, close = pilot.app, pilot.app._close_all
        in_background(app, go.wait, late.append)

        async def close_and_hear_more():
            await close()
            go.set()
            app.on_reviewtop_looked()
            await app.workers.wait_for_complete()

        monkeypatch.setattr(app, "_close_all", close_and_hear_more)
    assert (go.is_set(), late) == (True, [])


@drives
async def test_a_late_answer_over_the_palette_does_not_let_a_second_one_open(tmp_path, monkeypatch):
    go, brief = threading.Event(), ralph.prepare_bootstrap
    monkeypatch.setattr(ralph, "prepare_bootstrap", lambda case: go.wait() and brief(case))
    async with in_the_demo(tmp_path, 31) as pilot:
        await pilot.press("b", "ctrl+p")
        await until(pilot, lambda: open_views(pilot) == ["CommandPalette"])
        go.set()
        await play(pilot, "ctrl+p")
        assert open_views(pilot) == ["CommandPalette", "Sheet"]
        await play(pilot, "escape", "escape")
        assert open_views(pilot) == []


@pytest.mark.parametrize("seed", range(6))
@drives
async def test_no_burst_of_random_keys_breaks_it(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    names = [name for key in keys.KEYS for name in key.keys.split(",")] + ["enter", "escape", "down"] * 5
    async with in_the_demo(tmp_path, 31, size=chance.choice([(120, 36), (80, 24)])) as pilot:
        monkeypatch.setattr(pilot.app, "action_quit", lambda: None)
        for _ in range(25):
            burst(pilot, *chance.choices(names, k=chance.randint(2, 9)))
            await (pilot.pause() if chance.random() < 0.7 else asyncio.sleep(0))
        await settled(pilot)
        while open_views(pilot):
            await play(pilot, "escape")
        await play(pilot, *["escape"] * 5, "question_mark")
        await sees(pilot, "Keys and words")
