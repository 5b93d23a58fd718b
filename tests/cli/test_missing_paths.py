"""One entry of `paths` that is not there stops nothing, and is not passed over."""

import json
import subprocess

import pytest

from tests.scenario import PROGRAM, Scenario, cli, configure


@pytest.fixture
def absent(resting, tmp_path):
    configure(f'dormant_days = 10000\npaths = ["{tmp_path}/blog", "{resting.root}"]')
    return tmp_path / "blog"


@pytest.mark.parametrize("is_a_file", [False, True])
def test_the_rest_is_shown_and_the_missing_one_is_named(absent, is_a_file):
    if is_a_file:
        absent.touch()
    document = cli("status", "--json").json
    assert [(run["name"], run["attention"]) for run in document["runs"]] == [
        ("blog", "unknown"),
        ("feed", "idle"),
    ]
    assert [(p["code"], str(absent) in p["message"]) for p in document["problems"]] == [
        ("missing_path", True)
    ]
    checked = cli("status", "--check")
    assert (checked.status, str(absent) in checked.out) == (1, True)
    assert cli("status", "--line").out == "1 unknown, 1 idle\n"
    assert [cli(command).status for command in ("doctor", "metrics")] == [1, 0]


def test_it_can_be_acknowledged(absent):
    assert (cli("ack", "--run", "blog").status, cli("status", "--check").status) == (0, 0)


def test_it_does_not_get_in_the_way_of_the_only_run(absent, resting, monkeypatch, config_dir):
    (resting.root / "specs/.current-spec").unlink()
    monkeypatch.chdir(config_dir)
    result = cli("why", "--json")
    assert (result.json["name"], str(absent) in result.err) == ("feed", True)


@pytest.mark.parametrize(
    "command", ["status", "doctor", "report", "history", "why --run blog", "wait --until done --timeout 0"]
)
@pytest.mark.parametrize("alone", [False, True])
def test_every_view_names_it(absent, monkeypatch, config_dir, command, alone):
    if alone:
        configure(f'paths = ["{absent}"]')
    monkeypatch.chdir(config_dir)
    result = cli(*command.split())
    assert (result.status < 2, f"{absent} does not exist" in result.out + result.err) == (True, True)


@pytest.mark.parametrize("command", ["hold --reason x --yes", "bootstrap", "gate --apply"])
def test_nothing_is_written_in_its_place(absent, monkeypatch, config_dir, command):
    monkeypatch.chdir(config_dir)
    assert (cli(*command.split(), "--run", "blog").status >= 2, absent.exists()) == (True, False)


def test_one_that_cannot_be_reached_says_why(absent):
    absent.symlink_to(absent)
    assert "cannot be reached (" in cli("status").out


def test_on_the_command_line_it_stays_an_error(absent):
    result = cli("status", absent)
    assert (result.status, result.err) == (2, f"reviewtop: {absent} does not exist.\n")


def test_a_watcher_alerts_for_it_and_takes_it_up_when_it_appears(absent, tmp_path, monkeypatch):
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1")  # so that it sweeps each second
    arriving = Scenario(tmp_path / "elsewhere", "posts")
    arriving.drop_state()
    with subprocess.Popen(
        [*PROGRAM, "watch", "--json"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as watch:
        try:
            events = (
                (e["name"], e["cause"] == "missing_path", e["alert"]) for e in map(json.loads, watch.stdout)
            )
            assert (next(events), next(events)) == (("blog", True, True), ("feed", False, False))
            arriving.root.rename(absent)
            assert ("posts", False, False) in events
            absent.rename(arriving.root)
            assert ("posts", True, True) in events
        finally:
            watch.kill()
