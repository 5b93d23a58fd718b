"""Local times, the status line and the test alert."""

import json
import sys

import pytest

from reviewtop.cli.main import main
from reviewtop.model.times import iso
from tests.scenario import Scenario, at, cli


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("2026-03-02T18:10", "2026-03-02T09:10:00Z"),
        ("2 Mar 2026 6:10pm", "2026-03-02T09:10:00Z"),
        ("2026-03-02T09:10Z", "2026-03-02T09:10:00Z"),
        ("2026-03-02 09:10 UTC", "2026-03-02T09:10:00Z"),
        ("2026-03-02T01:10-08:00", "2026-03-02T09:10:00Z"),
        ("18:10", "2026-03-02T09:10:00Z"),
        ("11:30pm", "2026-03-01T14:30:00Z"),
    ],
)
def test_a_typed_time_is_local_unless_it_has_a_zone(scenario, local_zone, typed, meant):
    assert scenario.cli("status", 60, "--json", "--at", typed).json["now"] == meant


def test_text_shows_local_times_and_a_files_times_stay_utc(scenario, local_zone, capsys, monkeypatch):
    scenario.review(10, reviewed_at="2026-03-02 09:10:00")
    assert "2026-03-02T18:10:00+09:00" in scenario.cli("history", 60).out
    assert scenario.cli("history", 60, "--json").json["timeline"][-1]["time"] == "2026-03-02T09:10:00Z"
    assert "10:00 UTC" in scenario.cli("report", 60).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for command, shown in (("history", "2026-03-02 18:10:00 "), ("report", "19:00 JST")):
        main([command, str(scenario.root), "--now", iso(at(60))])
        assert shown in capsys.readouterr().out


def test_the_status_line_names_the_runs_that_need_you_with_their_projects(tmp_path):
    for project in ("api", "blog", "docs", "shop"):
        Scenario(tmp_path / project).signal(1, "DEADLOCK")
    line = cli("status", tmp_path, "--line", "--now", iso(at(2))).out
    assert line == "4 NEEDS YOU (api/feed, blog/feed, docs/feed and 1 more)\n"


def test_a_test_alert_goes_to_the_command_in_the_settings(config_dir, tmp_path):
    (config_dir / "config.toml").write_text(f'on_change = "cat > {tmp_path}/event"\n')
    result = cli("test-alert")
    event = json.loads((tmp_path / "event").read_text())
    assert (result.status, result.out) == (0, "Sent to your on-change command.\n")
    assert (event["cause"], event["attention"], event["alert"]) == ("test", "needs_you", True)


@pytest.mark.parametrize(
    ("options", "said"),
    [(("--on-change", "echo no mail >&2; exit 3"), "exited with 3: no mail"), ((), "no terminal")],
)
def test_a_test_alert_that_reaches_nobody_says_so(options, said):
    result = cli("test-alert", *options)
    assert (result.status, result.out, said in result.err) == (1, "", True)


def test_a_person_has_one_name_on_the_timeline(scenario):
    scenario.say(1, "ACK", writer="Human")
    scenario.cli("hold", 2, "--reason", "wait", "--yes")
    timeline = scenario.cli("history", 10**7, "--json").json["timeline"]
    assert {entry["agent"] for entry in timeline if entry["kind"] in ("chat", "signal", "action")} == {"you"}


def test_a_place_in_the_list_is_no_task_in_the_digest(scenario):
    scenario.say(1, "DEADLOCK", task="T89")
    assert [dispute["id"] for dispute in scenario.cli("report", 5, "--json").json["runs"][0]["disputes"]] == [
        "all"
    ]
