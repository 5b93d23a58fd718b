"""Keys that the settings change."""

from pathlib import Path

import pytest

from reviewtop.cli.config import load_settings
from reviewtop.model.errors import UsageError
from reviewtop_tui.app import Reviewtop
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.keys import KEYS
from reviewtop_tui.session import Session
from tests.scenario import Scenario, configure
from tests.stage import drives, play, screen_text, shows


@drives
async def test_a_new_key_works_everywhere_and_is_the_one_that_is_named(scenario):
    configure('[keys]\ndispute = "ctrl+x"\nwhy = ["v", ","]\njump = "j"\ndown = ["down", "n"]\n')
    Scenario(scenario.root, "other")
    scenario.fail(1)
    scenario.signal(2, "DEADLOCK")
    app = Reviewtop(Session(scenario.workspace(load_settings()), lambda: scenario.clock().replace(minute=3)))
    async with app.run_test(size=(120, 36), notifications=True) as pilot:
        await shows(pilot, "w", "Read its dispute (press ^x)", "v Why", "^x Dispute")
        assert "Why?" not in screen_text(app)
        await shows(pilot, "comma", "Why? feed")
        await shows(pilot, "ctrl+x", "Task 1.1 Parse the feed")
        await shows(pilot, "v", "Why? feed")
        await play(pilot, "escape", "j")
        assert app.dashboard.selected_id == str(scenario.folder)
        await shows(pilot, "n v", "Why? other")


@pytest.mark.parametrize(
    ("chosen", "complaint"),
    [
        ({"audi": "M"}, "keys.audi names no key; choose from audit"),
        ({"back": "x"}, "keys.back names no key"),
        ({"audit": "w"}, "keys.audit takes w, which is also why; give why another key too"),
        ({"audit": "y"}, "keys.audit takes y, which is also copy"),
        ({"audit": "q", "quit": "Q"}, "keys.audit takes q, which is also back."),
        ({"audit": "hyper+m"}, 'keys.audit cannot be "hyper+m"'),
        ({"audit": "ctrl+c"}, 'keys.audit cannot be "ctrl+c"'),
        ({"audit": []}, 'keys.audit cannot be ""'),
    ],
)
def test_a_bad_key_is_refused_with_what_to_do(chosen, complaint):
    with pytest.raises(UsageError) as refused:
        Keymap(chosen)
    assert complaint in str(refused.value)


def test_every_character_is_shown_as_it_was_written():
    for character in "!#$%&()*+,-.:;<=>@^_`{|}~'\"\\":
        assert Keymap({"audit": character}).shown("audit") == character


def test_a_file_with_no_keys_loads_and_one_with_a_bad_table_says_so():
    configure("dormant_days = 3\n")
    assert Keymap(load_settings().keys).by_id == {}
    configure("keys = 3\n")
    with pytest.raises(UsageError, match="a table of keys by name"):
        load_settings()


def test_the_guide_lists_every_key_by_its_name():
    rows = (Path(__file__).parents[2] / "docs/guide.md").read_text().splitlines()
    for key in (key for key in KEYS if key.name and not key.name.startswith("panel_")):
        row = next(row for row in rows if row.startswith("| `") and f"`{key.name}`" in row.split("|")[2])
        assert f"`{key.shown}`" in row.split("|")[1]
