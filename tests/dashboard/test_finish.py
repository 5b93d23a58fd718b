"""What is shown, offered and left out, so that the screen needs no decoding."""

import pytest
from textual.content import Content

from reviewtop.model.times import DAY, MINUTE
from reviewtop_tui.dialogs.evidence import unfenced
from reviewtop_tui.panels.runs import shortened
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.style import BAD, GOOD
from tests.scenario import Scenario
from tests.stage import drives, in_the_demo, play, screen_text, shows, watching

A_DAY = DAY // MINUTE


def footer(pilot):
    return screen_text(pilot.app).splitlines()[-1]


def palette(pilot):
    return [command.title for command in pilot.app.get_system_commands(pilot.app.dashboard)]


@pytest.mark.parametrize(
    ("cells", "cut", "wrapped"),
    [
        (Cells("> ", "run `make all` now"), "> run make all now", ["> run make all now"]),
        (Cells("> ", "run `make a…"), "> run make a…", ["> run make a…"]),
        (Cells("", "`a` and `b", verbatim=True), "`a` and `b", ["`a` and `b"]),
        (
            Cells("1 ", "one two three four five six seven", "OK"),
            "1 one two three fou…  OK",
            ["1 one two three four  OK", "  five six seven"],
        ),
        (Cells("", "- aaa bbb ccc ddd eee fff ggg"), None, ["- aaa bbb ccc ddd eee", "  fff ggg"]),
    ],
)
def test_a_row_is_cut_or_wrapped_under_itself(cells, cut, wrapped):
    assert [line.plain for line in cells.lines(24)] == wrapped
    assert cut in (None, cells.line(24).plain)


@drives
async def test_the_selected_row_is_wrapped_and_the_list_holds_still(scenario):
    Scenario(scenario.root, "other")
    scenario.signal(0, reason="the migration needs a decision from the owner about its last column")
    async with watching(scenario, 1, (80, 24)) as pilot:
        runs = pilot.app.dashboard.board.runs

        def listed():
            return " ".join(runs.render_line(y).text for y in range(runs.size.height))

        height = runs.size.height
        assert "last column" in listed()
        await play(pilot, "j")
        assert ("last column" in listed(), runs.size.height) == (False, height)
        await pilot.click(runs, offset=(5, 1))
        await pilot.click(runs, offset=(5, 2))  # the second line of the same row
        assert runs.selected_id == str(scenario.folder)


@pytest.mark.parametrize(
    ("room", "shown"),
    [(40, "box:shop/2026-03-01-gift-cards"), (28, "box:…/2026-03-01-gift-cards"), (20, "box:…gift-cards")],
)
def test_a_long_name_keeps_its_host(room, shown):
    assert shortened("box:shop/2026-03-01-gift-cards", "box", "2026-03-01-gift-cards", room) == shown


@drives
async def test_a_long_name_loses_its_date_before_its_words(scenario):
    Scenario(scenario.root, "2026-03-01-adaptive-colours")
    async with watching(scenario, size=(80, 24)) as pilot:
        await shows(pilot, "", "…adaptive-colours")


@drives
async def test_why_colours_answers_by_their_news_and_folds_the_rest(tmp_path):
    async with in_the_demo(tmp_path, 24) as pilot:
        await shows(pilot, "w", "more questions that found nothing of note")
        view = pilot.app.screen
        assert (view.item.title, "Blocking signal?" in screen_text(pilot.app)) == ("Heartbeat fresh?", False)
        while not view.item.folded:
            await pilot.press("j")
        await shows(pilot, "enter", "Blocking signal?")
        leads = {item.title: item.label.lead for item in view.items if isinstance(item.label, Cells)}

        def answer(question):
            lead: Content = leads[question]
            return lead.plain[0], lead.plain.split()[-1], lead.spans[0].style

        assert answer("Heartbeat fresh?") == ("✗", "NO", BAD)
        assert answer("Blocking signal?") == ("✓", "NO", GOOD)
        assert answer("Task unresolved?") == ("✗", "YES", BAD)
        assert answer("Executor replied?") == ("✓", "YES", GOOD)
        assert answer("All tasks checked?")[:2] == ("·", "NO")


@drives
async def test_only_what_works_on_the_run_is_offered(tmp_path):
    for_the_loop = ("Signal", "Reopen", "Bootstrap", "Gate", "Apply gate")
    async with in_the_demo(tmp_path, 31, (200, 50)) as pilot:
        assert all(f" {label} " in footer(pilot) for label in (*for_the_loop, "Ack"))
        await shows(pilot, "j j", "Request: hop 1")
        offered = footer(pilot) + " ".join(palette(pilot))
        assert "Audit" in offered
        assert [word for word in (*for_the_loop, "Jump", "Ack", "Fold", "Previous") if word in offered] == []


@drives
async def test_read_only_offers_no_write(scenario):
    scenario.check(0, "1.1")
    async with watching(scenario, read_only=True) as pilot:
        assert ("Signal" in footer(pilot), "Reopen" in footer(pilot), "Why" in footer(pilot)) == (
            False,
            False,
            True,
        )


@drives
async def test_a_key_works_in_the_view_that_names_it_and_on_the_run_that_it_is_said_of(scenario):
    held = Scenario(scenario.root, "held")
    held.fail(1)
    held.signal(2, "DEADLOCK")
    async with watching(scenario, 3) as pilot:
        await shows(pilot, "w", "(press v), then release it (press s)", "v Dispute", "s Signal")
        await shows(pilot, "s", "Signal: held")
        await shows(pilot, "escape escape j r", "(press v)")
        await shows(pilot, "v", "Task 1.1 Parse the feed: failed once")
        assert pilot.app.dashboard.selected_id == str(held.folder)
        await shows(pilot, "r j enter", "Timeline")
        assert pilot.app.dashboard.selected_id == str(scenario.folder)


@drives
async def test_a_refusal_that_names_a_key_lets_it_be_pressed_and_keeps_the_words(scenario):
    async with watching(scenario) as pilot:
        await pilot.press("o", *"quickly", "tab", *"1.2")
        await shows(pilot, "enter", "(press s)")
        await shows(pilot, "s", "Signal: feed", "quickly")


@drives
async def test_last_nights_runs_stay_in_view_and_old_siblings_fold(scenario):
    scenario.drop_state()
    for name, minute in (("ancient", 0), ("overnight", 3 * A_DAY)):
        Scenario(scenario.root, name).finish(minute)
    epic = scenario.root / "specs/_epics/store"
    epic.mkdir(parents=True)
    (epic / ".epic-state.json").write_text('{"specs": [{"name": "ancient"}, {"name": "overnight"}]}')
    async with watching(scenario, 3 * A_DAY + 300) as pilot:
        await shows(pilot, "", "── epic store · 2 of 2 done ──", "└ overnight", "1 done; f unfolds")
        rows = [row.run.name for row in pilot.app.dashboard.board.runs.rows if row.run]
        assert rows == ["overnight", "feed"]


@drives
async def test_a_first_digest_goes_back_to_the_last_work(scenario):
    scenario.commit(0)
    scenario.check(5, "1.1")
    scenario.commit(5, "Parse it")
    async with watching(scenario, 9 * A_DAY) as pilot:
        await shows(pilot, "r", "Digest: the last work", "Finished: 1 task", "Parse it")


@drives
async def test_the_timeline_tells_a_release_once_and_asking_the_gate_leaves_no_entry(scenario):
    scenario.write("chat.md", "# Chat\n")
    scenario.signal(0, "DEADLOCK")
    scenario.say(0, "DEADLOCK", text="We cannot agree.")
    async with watching(scenario, 5) as pilot:
        await play(pilot, "g", "escape", "s", "enter", "enter", "escape")
        await shows(pilot, "", "WORKING")
        dashboard = pilot.app.dashboard
        told = [(event.kind, event.agent) for event in dashboard.board.timeline.list.rows]
        assert told == [("chat", "reviewer"), ("action", "you")]
        assert len(dashboard.board.history.events) > len(told)
        assert all(decision.kind != "gate" for decision in dashboard.board.history.decisions)


@drives
async def test_panels_are_as_tall_as_what_they_hold(scenario):
    async with watching(scenario, size=(200, 50)) as pilot:
        facts = pilot.app.screen.query_one("#facts")
        before = facts.size.height
        assert before == 2 + max(len(panel.lines) for panel in facts.children if panel.display)
        assert "requirements ›" not in screen_text(pilot.app)
        scenario.signal(0)
        await shows(pilot, "", "Blocking")
        assert facts.size.height == before + 1


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        (lambda run: run.signal(4, "DEADLOCK"), ("Convergence: DEADLOCK", "DEADLOCK raised")),
        (lambda run: run.finish(4), ("Convergence: unsettled", "open when the run ended")),
    ],
)
@drives
async def test_the_convergence_panel_agrees_with_itself(scenario, ending, said):
    scenario.beat(0)
    scenario.fail(1)
    ending(scenario)
    async with watching(scenario, 5) as pilot:
        await shows(pilot, "", *said)


@drives
async def test_the_task_list_opens_with_the_next_tasks_in_view(tmp_path):
    scenario = Scenario(tmp_path / "long", "port", {f"1.{n}": f"Port module {n}" for n in range(1, 61)})
    scenario.check(1, *(f"1.{n}" for n in range(1, 45)))
    async with watching(scenario, 2) as pilot:
        await play(pilot, "2", "enter")
        await shows(pilot, "", "44/60 checked")
        assert "Port module 50" in screen_text(pilot.app)


def test_a_step_loses_its_stars_and_code_keeps_them():
    assert unfenced("- **Step 1: Test**\n```\nf(**a, **b)\n```") == "- Step 1: Test\nf(**a, **b)"
