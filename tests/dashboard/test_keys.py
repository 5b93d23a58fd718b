"""Drives each key through the real app, monitor and files."""

import contextlib
import os
import shutil
import threading

from msgspec.structs import replace

from reviewtop.alerts.changes import Change
from reviewtop.demo.ccb import CcbProject
from reviewtop.formats.ralph.parse import chat
from reviewtop.journal.store import Journal
from reviewtop.model.settings import Settings
from reviewtop.model.verdict import Attention, Ref
from reviewtop.watch.workspace import Workspace
from reviewtop_tui import keys
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.editor import editor_command
from reviewtop_tui.session import Session
from tests.scenario import STARTER_CHAT, Scenario, at, entries_of
from tests.stage import drives, in_the_demo, play, screen_text, sees, settled, shows, until, watching

MARKUP = "[VERIFY] [/bold] z [b +"


async def move_clock(pilot, scenario, minute):
    scenario.minute = minute
    await settled(pilot)


@drives
async def test_the_heartbeat_turns_stale_at_exactly_ten_minutes_with_no_file_event(scenario):
    scenario.beat(0)
    async with watching(scenario, 10 - 1 / 60) as pilot:
        await shows(pilot, "", "Heartbeat: FRESH", "9m59s old · stale in 1s")
        scenario.minute = 10
        await sees(pilot, "Heartbeat: STALE")


@drives
async def test_markup_and_escapes_show_as_text_everywhere(tmp_path):
    said = f"{MARKUP} \x1b[2J"
    scenario = Scenario(tmp_path, "[b]x", {"1.1": MARKUP})
    scenario.beat(0, said)
    scenario.review(1, criterion_failed=said)
    scenario.signal(2, reason=said, status="odd [/b]")
    async with watching(scenario, 3) as pilot:
        assert screen_text(pilot.app).count(MARKUP) >= 6
        for opening in (
            "w",
            "b",
            "g",
            "d",
            "p",
            "2 enter",
            "5 enter",
            "5 enter enter",
            "v",
            "r",
            "6 home enter",
        ):
            await shows(pilot, opening, MARKUP)
            assert "\x1b" not in screen_text(pilot.app)
            await play(pilot, "escape", "escape")


@drives
async def test_why_opens_on_the_deciding_evidence_and_explains_past_cycles(tmp_path):
    async with in_the_demo(tmp_path, 24) as pilot:
        await shows(
            pilot, "w", "16m old, limit 10m (decided the verdict)", "signals.jsonl:10", '"signal":"STILL"'
        )
        await shows(pilot, "end" + " up" * 6, "✓ Signal count 0?")
        await shows(pilot, "end y", "REVIEWER: deferring escalation")
        assert "1m old, limit 10m" in pilot.app.clipboard
        await shows(pilot, "t", "REPLAY 14:07:00")


@drives
async def test_decisions_list_deferrals_and_the_timeline_leads_to_them(tmp_path):
    async with in_the_demo(tmp_path, 24) as pilot:
        await shows(pilot, "d", "3 deferred", "FAIL on 2.3: deferre")
        await shows(pilot, "q 6 w", "Decisions", "the count rises to 2 of 3")


@drives
async def test_enter_opens_whatever_has_the_focus(tmp_path):
    opened = {
        "1 enter": "Why? auth-refresh",
        "2 enter": "Do         Rotate refresh tokens",
        "3 enter": "Why? auth-refresh",
        "4 enter": "Task 2.3 Rotate refresh tokens: failed 4 times, still open",
        "5 down enter": "The Verify command exits 0.",
        "5 home enter": "fix: Freeze the clock in the test",
    }
    async with in_the_demo(tmp_path, 24) as pilot:
        for presses, words in opened.items():
            await shows(pilot, presses, words)
            await play(pilot, "escape")
        await pilot.press("6", "slash", *"kind:commit", "enter")
        await shows(pilot, "enter", "src/auth/refresh.py")
        await pilot.press("escape", "escape", "slash", *"kind:chat", "enter")
        await shows(pilot, "up enter", "**Signal**: INTENT-FAIL", "only claimed by the agent")


@drives
async def test_bootstrap_shows_the_write_copies_and_applies(scenario):
    async with watching(scenario) as pilot:
        await shows(pilot, "b y", "Set chat.reviewer.lastReadLine to 0", "git unavailable")
        assert pilot.app.clipboard.startswith("# Reviewer briefing: feed")
        await play(pilot, "escape")
        assert '"lastReadLine": 12' in scenario.read(".ralph-state.json")
        await shows(pilot, "b enter", "Bootstrapped.")
        assert '"lastReadLine": 0' in scenario.read(".ralph-state.json")


@drives
async def test_a_bootstrap_with_nothing_to_write_offers_no_apply(scenario):
    scenario.drop_state()
    async with watching(scenario) as pilot:
        await shows(pilot, "b", "Nothing to write", "y Copy")
        assert "Apply" not in screen_text(pilot.app)


@drives
async def test_the_gate_always_answers_and_is_applied_only_on_enter(scenario):
    scenario.fail(1, 4)
    scenario.beat(5)
    async with watching(scenario, 6) as pilot:
        await shows(pilot, "g", "DEFERRED", "REVIEWER: deferring escalation")
        await move_clock(pilot, scenario, 20)
        await shows(pilot, "escape G", "Append to signals.jsonl")
        await play(pilot, "escape")
        assert "DEADLOCK" not in scenario.read("signals.jsonl")
        await shows(pilot, "G enter", "Applied, and journalled.")
        await shows(pilot, "escape", "NEEDS YOU", "Convergence: ~3 of 3")


@drives
async def test_read_only_says_so_and_writes_nothing(scenario):
    before = scenario.contents()
    async with watching(scenario, read_only=True) as pilot:
        await shows(pilot, "G s", "READ-ONLY", "this key writes")
        await shows(pilot, "b", "Read-only: the reviewer's place")
        await play(pilot, "enter")
    assert scenario.contents() == before


@drives
async def test_hold_say_and_release(scenario):
    scenario.write("chat.md", STARTER_CHAT)
    async with watching(scenario) as pilot:
        await shows(pilot, "s down down down up enter", "A hold needs a reason.")
        await pilot.press(*"yes quit", "tab", *"1.2")
        await shows(pilot, "enter", '"reason":"yes quit"')
        await shows(pilot, "enter escape", "HOLD on 1.2")
        await shows(pilot, "s h i down down down enter", "> hi")
        await play(pilot, "enter", "escape")
        await shows(pilot, "s enter", "becomes [RESOLVED]")
        await shows(pilot, "enter", "counts 0 active signals and 0 chat markers")
    kinds = [entry.kind for entry in entries_of(Journal(), str(scenario.folder)) if entry.kind != "verdict"]
    assert kinds == ["hold", "say", "release"]


@drives
async def test_the_fleet_keeps_its_selection_filters_folds_and_acknowledges(scenario):
    other, finished = Scenario(scenario.root, "other"), Scenario(scenario.root, "shipped")
    finished.finish(-2000)
    for path in finished.folder.iterdir():
        os.utime(path, (at(-2000).timestamp(),) * 2)
    async with watching(scenario) as pilot:
        assert "shipped" not in screen_text(pilot.app)
        await shows(pilot, "f", "shipped")
        await shows(pilot, "f end enter home", "shipped")
        other.signal(0)
        await sees(pilot, "1 NEEDS YOU")
        assert pilot.app.dashboard.selected_id == str(scenario.folder)
        await shows(pilot, "slash z z z", 'No run matches "zzz"')
        await shows(pilot, "escape slash o t h enter", "1 of 3")
        await shows(pilot, "a escape", "1 acknowledged", "3 runs")
    async with watching(scenario) as pilot:
        other.beat(0)
        await shows(pilot, "", "1 acknowledged")
        other.signal(0, "DEADLOCK")
        await sees(pilot, "1 NEEDS YOU")


@drives
async def test_the_timeline_follows_stops_when_scrolled_and_marks_what_is_new(scenario):
    for count in range(40):
        scenario.say(0, "OVER", text=f"message {count}")
    async with watching(scenario) as pilot:
        scenario.say(0, "OVER", text="the latest")
        await shows(pilot, "6", "the latest", "following")
        await play(pilot, "pageup", "pageup", "k")
        scenario.say(0, "OVER", text="while away")
        await sees(pilot, "1 new below")
        assert "while away" not in screen_text(pilot.app)
        await shows(pilot, "down pagedown end", "while away", "following")
    scenario.say(3, "OVER", text="overnight")
    async with watching(scenario, 5) as pilot:
        await sees(pilot, "1 new since you last looked")
        lines = [line for line in screen_text(pilot.app).split("\n") if "OVER" in line]
        assert ("•" in lines[-1], len({line.rindex("OVER") for line in lines})) == (True, 1)


@drives
async def test_replay_steps_jumps_and_turns_actions_off(tmp_path):
    async with in_the_demo(tmp_path, 31) as pilot:
        await shows(pilot, "t", "REPLAY 14:31:08, actions off")
        await shows(pilot, "left_square_bracket " * 5, "REPLAY 14:12:00", "Escalation deferred")
        assert "three rounds" not in screen_text(pilot.app)
        await shows(pilot, "w", "4m old, limit 10m")
        await shows(pilot, "escape right", "REPLAY 14:18:00", "Heartbeat: STALE")
        await shows(pilot, "right_square_bracket", "Convergence: ~1 of 3")
        await shows(pilot, "left b", "REPLAY 14:18:00", "Actions are off in replay")
        await shows(pilot, "escape", "DEMO", "NEEDS YOU")


@drives
async def test_a_filter_that_matches_nothing_ends_a_replay(scenario):
    async with watching(scenario) as pilot:
        await shows(pilot, "t", "REPLAY")
        await shows(pilot, "slash x y z", 'No run matches "xyz"', "LIVE")


@drives
async def test_a_hop_appears_by_itself_opens_and_compares(scenario):
    ccb = CcbProject(scenario.root)
    shutil.rmtree(scenario.root / "specs")
    chain = ccb.loop("lp1").start(at(0), "node-1")
    chain.ask(at(1), "Node: node-1\nReply with status: pass")
    chain.review(at(2), "status: rework_required\nName it better.")
    async with watching(scenario, 4) as pilot:
        chain.ask(at(3))
        await shows(pilot, "", "Hop 2  awaited", "Rework: 1 of 1")
        await shows(pilot, "5 enter end c", "+ Workgroup")
        await shows(pilot, "up c", "Name it better.", "MISSING")
        await shows(
            pilot,
            "escape escape b g",
            "The bootstrap is for spec runs",
            "The heartbeat gate is for spec runs",
        )
        await shows(pilot, "w", "Why? node-1")


@drives
async def test_zoom_and_small_terminals(tmp_path):
    async with in_the_demo(tmp_path, 24) as pilot:
        await shows(pilot, "6 z", "Time per task")
        assert "Heartbeat: STALE" not in screen_text(pilot.app)
        await shows(pilot, "escape", "Heartbeat: STALE")
        await pilot.resize_terminal(80, 24)
        await shows(pilot, "4", "round 2")
        await shows(pilot, "escape", "4 Convergence")
        for size in ((20, 5), (1, 1), (3, 40), (250, 2)):
            await pilot.resize_terminal(*size)
            await play(pilot, "3", "w", "escape", "escape")
        await pilot.resize_terminal(120, 36)
        await sees(pilot, "Heartbeat: STALE")


@drives
async def test_help_and_palette_come_from_the_key_table_and_the_theme_is_remembered(scenario):
    async with watching(scenario, size=(120, 130)) as pilot:
        await shows(pilot, "question_mark", "Glossary", *(key.help for key in keys.KEYS))
        await pilot.press("escape", "ctrl+p", *"digest")
        await sees(pilot, "What happened since you last looked")
        await shows(pilot, "enter", "Digest: the last 8 hours")
        await shows(pilot, "escape p", "No findings in any run.")
        await play(pilot, "escape", "T")
        await pilot.press("q")
    assert pilot.app.return_code == 0
    async with watching(scenario) as pilot:
        assert pilot.app.theme == "reviewtop-light"


@drives
async def test_e_opens_the_evidence_at_its_line(scenario, tmp_path, monkeypatch):
    scenario.beat(0)
    scenario.signal(0)
    async with watching(scenario) as pilot:
        await shows(pilot, "e", "Set $EDITOR")
        monkeypatch.setattr(pilot.app, "suspend", contextlib.nullcontext)
        monkeypatch.setenv("EDITOR", f"sh -c 'echo $0 $1 >> {tmp_path}/opened'")
        await play(pilot, "e", "3", "e", "w", "slash", *"checked", "enter", "e")
    opened = [
        line.replace(str(scenario.folder), "") for line in (tmp_path / "opened").read_text().splitlines()
    ]
    assert opened == ["+2 /signals.jsonl", "+1 /signals.jsonl", "+5 /tasks.md"]
    assert editor_command("code -w", Ref("/a b", 3)) == ["code", "-w", "--goto", "/a b:3"]


@drives
async def test_a_stalled_git_delays_no_key(scenario, stalled_git):
    scenario.commit(0)
    stalled_git.stall()
    async with Reviewtop(Session(scenario.workspace(), scenario.clock)).run_test(size=(120, 36)) as pilot:
        await sees(pilot, "reading git…")
        await pilot.press("b", "w")
        await sees(pilot, "Why? feed")
        stalled_git.resume()
        await sees(pilot, "Reviewer briefing")


@drives
async def test_with_no_runs_it_says_where_it_looked_and_no_key_breaks_it(scenario):
    shutil.rmtree(scenario.folder)
    async with watching(scenario) as pilot:
        await shows(pilot, "", "reviewtop demo", "shop/specs")
        for key in keys.in_scope("run", "main", "replay"):
            if key.action != "app.quit":
                await pilot.press(key.keys, "escape")
        Scenario(scenario.root)
        await sees(pilot, "Spec: execution")


@drives
async def test_a_dead_monitor_cannot_look_like_a_calm_run(scenario, monkeypatch):
    monkeypatch.setattr("reviewtop_tui.dashboard.screen.WATCHDOG_SECONDS", 0.05)
    async with watching(scenario) as pilot:
        await sees(pilot, "files checked 0s ago")
        pilot.app.session.monitor.stop()
        scenario.minute = 2
        await sees(pilot, "STALLED: files last checked 2m ago")


@drives
async def test_a_chat_is_parsed_once_and_never_on_the_ui_thread(scenario, monkeypatch):
    for number in range(12):
        Scenario(scenario.root, f"run-{number}").say(0, "OVER")
    parse, threads = chat._message, []
    monkeypatch.setattr(
        chat, "_message", lambda *given: threads.append(threading.current_thread()) or parse(*given)
    )
    async with watching(scenario) as pilot:
        await play(pilot, *["down", "a"] * 3, "w")
    assert (len(threads), threading.main_thread() in threads) == (12, False)


@drives
async def test_a_very_long_timeline_still_follows_and_replays(scenario):
    scenario.write("chat.md", "### [2026-03-02 09:00:00] Spec-Executor → All\nStill here.\n" * 5100)
    async with watching(scenario, 2) as pilot:
        scenario.say(2, "OVER", text="The newest word.")
        await sees(pilot, "The newest word.")
        await shows(pilot, "t", "REPLAY 09:02:00")


@drives
async def test_a_run_that_flaps_gets_one_toast_for_each_state(scenario):
    other = Scenario(scenario.root, "other")
    scenario.signal(0)
    other.signal(0)
    held = other.run(0).summary
    finished = replace(held, conclusion=replace(held.conclusion, attention=Attention.DONE))
    async with watching(scenario) as pilot:
        for run in (held, finished, held, held, finished):
            pilot.app.post_message(pilot.app.Alerted(Change(at(0), run, None, True)))
        await until(pilot, lambda: len(pilot.app._notifications) >= 2)
        titles = [toast.message.partition("\n")[0] for toast in pilot.app._notifications]
    assert titles == ["other: NEEDS YOU", "other: DONE"]


@drives
async def test_only_the_first_dashboard_rings_for_trouble_at_the_start_and_with_no_toast(
    scenario, monkeypatch
):
    written = []
    monkeypatch.setattr(Reviewtop, "_write_to_terminal", lambda _, sequence: written.append(sequence))
    for run in (scenario, Scenario(scenario.root, "other")):
        run.signal(0, "DEADLOCK")
    for _ in range(2):
        async with watching(scenario) as pilot:
            await until(pilot, lambda: sum(sequence.startswith("\a") for sequence in written) >= 2)
            assert not pilot.app._notifications
    assert sum(sequence.startswith("\a") for sequence in written) == 2


@drives
async def test_a_missing_path_is_listed_and_every_view_of_it_opens(scenario, tmp_path):
    settings = Settings(paths=(str(tmp_path / "blog"), str(scenario.root)))
    session = Session(Workspace([], settings, Journal()), scenario.clock)
    async with Reviewtop(session).run_test(size=(120, 36)) as pilot:
        await shows(pilot, "", "UNKNOWN", "feed", "Bring that folder back")
        await shows(pilot, "w", "Can it be seen?")
        await shows(pilot, "escape r escape d escape down", "WORKING")
