"""Where the agents cannot be seen, that is said, and once."""

import pytest

from tests.agents.looking import WAITING, WORKING, seen
from tests.scenario import configure
from tests.writers.codex import CodexSession

UNREADABLE = "agent_records_unreadable"
TASK = "Spec: feed\nPath: ./specs/feed/\nTask index: 0"


def garble(path):
    path.write_bytes(b"\x00\xff not json\n" * 9)


def make_a_folder(path):
    path.unlink()
    path.mkdir()


@pytest.mark.parametrize("damage", [garble, make_a_folder])
@pytest.mark.parametrize("record", ["transcript", "subagent", "pid file", "rollout", "all"])
def test_damaged_records_give_exactly_one_finding(scenario, new_executor, config_dir, record, damage):
    claude, other = new_executor(), new_executor("other")
    paths = {
        "transcript": claude.path,
        "subagent": other.delegate(2, TASK).path,
        "pid file": other.pid_file,
        "rollout": CodexSession(config_dir / "codex", scenario.root).prompt(1, "Hello").path,
    }
    for path in paths.values() if record == "all" else [paths[record]]:
        damage(path)
    assert scenario.codes(5) == [UNREADABLE]


def test_a_pid_file_caught_while_it_is_rewritten_keeps_its_last_value(new_executor, watcher):
    claude = new_executor().ask_permission(2, "Bash")
    before = watcher.look(5)
    claude.pid_file.write_text("")
    assert watcher.glance(5) == before == f"{WAITING}: executor waiting_for_you permission"


def test_a_pid_file_that_says_waiting_is_heard_with_its_transcript_gone(scenario, new_executor, watcher):
    claude = new_executor().ask_permission(2, "Bash")
    watcher.look(2)
    claude.path.unlink()
    run = scenario.status(5)
    assert run["headline"] == "Needs your permission: a session with no transcript has waited 3m"
    assert (run["cause"], scenario.codes(5)) == ("agent_waiting", [UNREADABLE])
    assert watcher.look(5) == f"{WAITING}: executor waiting_for_you permission"


def test_a_chat_with_no_transcript_does_not_speak_for_a_live_executor(scenario, new_claude, new_executor):
    new_executor()
    new_claude("chat").ask_permission(2, "Bash").path.unlink()
    assert seen(scenario, 5).startswith(WORKING)


@pytest.mark.parametrize(
    ("story", "codes"),
    [
        (lambda c: c, []),
        (lambda c: c.open_dialog(1), []),
        (lambda c: c.status("busy", minute=4.9), []),
        (lambda c: c.status("busy", minute=1), [UNREADABLE]),
    ],
    ids=["no prompt yet", "a dialog before any", "the first a moment ago", "in a turn"],
)
def test_a_session_has_no_transcript_until_its_first_prompt(scenario, new_claude, story, codes):
    story(new_claude())
    assert (seen(scenario, 5).partition(":")[0], scenario.codes(5)) == (WORKING, codes)


def test_a_missing_folder_in_agent_dirs_is_named_and_the_others_are_read(scenario, new_executor, config_dir):
    new_executor()
    configure(f'agent_dirs = ["{config_dir}/unmounted", "{config_dir}/claude"]')
    (finding,) = scenario.status(5)["findings"]
    assert (finding["code"], finding["severity"]) == ("agent_dir_missing", "warning")
    assert f"{config_dir}/unmounted" in finding["message"]
    assert seen(scenario, 5) == f"{WORKING}: executor working"


def test_the_usual_folders_need_not_exist(scenario):
    assert scenario.codes(5) == []
