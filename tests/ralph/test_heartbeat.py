import pytest


def state(scenario, minute, *options):
    return scenario.status(minute, *options)["heartbeat"]["state"]


@pytest.mark.parametrize(
    ("minute", "expected"), [(0, "fresh"), (10 - 1 / 60, "fresh"), (10, "stale"), (-60, "fresh")]
)
def test_fresh_is_under_ten_minutes_or_in_the_future(scenario, minute, expected):
    scenario.beat(0)
    assert state(scenario, minute) == expected


def test_none_is_absent(scenario):
    assert state(scenario, 0) == "absent"


def test_the_last_in_file_order_counts_whatever_its_time(scenario):
    scenario.beat(20)
    scenario.beat(1)
    assert scenario.status(21)["heartbeat"]["age_seconds"] == 20 * 60


def test_any_sender_and_still_count(scenario):
    scenario.signal(0, "STILL", sender="external-reviewer")
    assert state(scenario, 1) == "fresh"


@pytest.mark.parametrize("fields", [{"type": "note"}, {"signal": "alive"}])
def test_only_control_events_spelled_exactly_count(scenario, fields):
    scenario.beat(0, **fields)
    assert state(scenario, 1) == "absent"


@pytest.mark.parametrize(
    "fields", [{"timestamp": "$(date -u)"}, {"timestamp": None, "ts": "2026-03-02T09:00:00Z"}]
)
def test_a_bad_timestamp_does_not_fall_back_on_an_earlier_heartbeat(scenario, fields):
    scenario.beat(0)
    scenario.beat(0, **fields)
    assert state(scenario, 1) == "malformed"


def test_a_time_without_a_zone_is_utc(scenario, local_zone):
    scenario.beat(0, timestamp="2026-03-02T09:00:00")
    assert scenario.status(1)["heartbeat"]["age_seconds"] == 60


def test_a_bad_line_is_skipped_and_reported(scenario):
    scenario.append("signals.jsonl", "oops\n")
    scenario.beat(0)
    run = scenario.status(1)
    assert run["heartbeat"]["state"] == "fresh"
    assert [(f["code"], f["ref"]["line"]) for f in run["findings"]] == [("bad_signal_line", 1)]


def test_the_limit_can_be_changed_and_why_names_it(scenario):
    scenario.beat(0)
    assert state(scenario, 12, "--stale-minutes", "15") == "fresh"
    assert "12m old, limit 15m" in scenario.cli("why", 12, "--stale-minutes", "15").out
