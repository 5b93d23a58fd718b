"""Each action does what that harness's stop hook obeys, or is refused."""

import json

import pytest

from tests.scenario import cli

STATE = ".ralph-state.json"


@pytest.fixture
def plain(scenario):
    """Nothing in it tells the harnesses apart."""
    scenario.spec.reviewed = False
    scenario.state()
    return scenario


def act(scenario, command, harness, *options):
    named = ["--harness", harness] if harness else []
    return scenario.cli(command, 1, "--reason", "wait for me", "--yes", *named, *options)


def continues(scenario, harness):
    return scenario.cli("why", 1, "--json", "--harness", harness).json["will_the_loop_continue"]["continues"]


@pytest.mark.parametrize("harness", ["ralphharness", "smart-ralph", "codex"])
@pytest.mark.parametrize("is_known", [True, False])
def test_a_hold_stops_that_loop_until_it_is_released(plain, harness, is_known):
    told = harness if is_known else None
    assert continues(plain, harness)
    assert "Takes effect when the agent next pauses" in act(plain, "hold", told).out
    assert (continues(plain, harness), plain.status(1)["attention"]) == (False, "needs_you")
    assert act(plain, "release", told).status == 0
    assert (continues(plain, harness), plain.status(1)["blockers"]) == (True, [])


def test_a_release_never_approves_what_was_not_our_hold(plain):
    plain.state(awaitingApproval=True)
    before = plain.contents()
    assert [act(plain, command, "smart-ralph").status for command in ("hold", "release")] == [3, 3]
    assert plain.contents() == before


def test_nor_a_request_for_approval_that_followed_our_hold(plain):
    act(plain, "hold", "smart-ralph")
    plain.state(1, phase="design", awaitingApproval=True)
    assert act(plain, "release", "smart-ralph").status == 3
    assert json.loads(plain.read(STATE))["awaitingApproval"] is True


def test_a_hold_that_the_run_has_ticked_past_says_so(scenario):
    scenario.commit(0)
    act(scenario, "hold", None)
    scenario.check(5, "1.1")
    assert "has not taken effect yet" in scenario.run(6).verdict.headline


@pytest.mark.parametrize(
    ("harness", "files"),
    [("ralphharness", {"chat.md"}), ("smart-ralph", {".progress.md"}), (None, {"chat.md", ".progress.md"})],
)
def test_say_writes_where_that_harness_reads(plain, harness, files):
    act(plain, "say", harness)
    assert {name for name, data in plain.contents().items() if b"wait for me" in data} == files


def test_speckit_is_found_and_refuses_a_hold(tmp_path):
    folder = tmp_path / ".specify/specs/001-feed"
    folder.mkdir(parents=True)
    (folder / "tasks.md").write_text("- [ ] T001 Parse the feed\n")
    (folder / ".speckit-state.json").write_text('{"phase": "execution", "taskIndex": 0, "totalTasks": 1}')
    (tmp_path / ".specify/.current-feature").write_text("001-feed\n")
    why = cli("why", tmp_path, "--json").json
    assert (why["harness"], why["current"], why["will_the_loop_continue"]["continues"]) == (
        "speckit",
        True,
        True,
    )
    statuses = [
        cli(command, tmp_path, "--reason", "x", "--yes").status for command in ("hold", "release", "say")
    ]
    assert statuses == [3, 3, 0]


def test_the_harness_is_inferred_and_an_unknown_one_answers_only_what_all_agree_on(plain):
    plain.signal(0, sender="human")
    why = plain.cli("why", 1, "--json").json
    assert (why["harness"], why["will_the_loop_continue"]["continues"]) == (None, None)
    (plain.root / ".claude").mkdir()
    (plain.root / ".claude/settings.json").write_text('{"enabledPlugins": {"ralph-specum@market": true}}')
    assert plain.status(1)["harness"] == "smart-ralph"
    plain.beat(1)
    assert plain.status(1)["harness"] == "ralphharness"
