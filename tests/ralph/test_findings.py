import pytest

from tests.scenario import STARTER_CHAT, Scenario


def beats(s, reason):
    for minute in range(0, 35, 5):
        s.beat(minute, reason.format(minute))


def resolved_hold(s):
    s.signal(1)
    s.signal(2, status="resolved")


# code: (fires, stays quiet), each judged at minute 31
CASES = {
    "starter_marker_stops_loop": (
        lambda s: s.write("chat.md", STARTER_CHAT),
        lambda s: s.write("chat.md", STARTER_CHAT.replace("\n", "\r\n")),
    ),
    "chat_marker_stops_loop": (lambda s: s.say(1, "ACK", text="[URGENT]"), lambda s: s.say(1, "URGENT")),
    "resolved_but_still_counted": (resolved_hold, lambda s: (resolved_hold(s), s.cli("release", 3, "--yes"))),
    "blocker_unseen_by_loop/chat": (lambda s: s.say(1, "HOLD"), lambda s: s.say(1, "HOLD", text="[HOLD]")),
    "blocker_unseen_by_loop/status": (lambda s: s.signal(1, status="escalation"), lambda s: s.signal(1)),
    "blocker_unseen_by_loop/bad line": (
        lambda s: (s.append("signals.jsonl", "oops\n"), s.signal(1)),
        lambda s: (s.signal(1), s.append("signals.jsonl", "oops\n")),
    ),
    "heartbeat_not_from_executor": (
        lambda s: s.beat(30, sender="external-reviewer"),
        lambda s: s.beat(30, sender="executor"),
    ),
    "heartbeat_in_future": (lambda s: s.beat(90), lambda s: s.beat(31.5)),
    "heartbeat_bad_timestamp": (
        lambda s: s.beat(1, timestamp="now"),
        lambda s: (s.beat(1, timestamp="now"), s.beat(2)),
    ),
    "heartbeat_off_format": (lambda s: s.beat(1, type="beat"), lambda s: (s.beat(1, type="beat"), s.beat(2))),
    "alive_without_progress/step": (
        lambda s: beats(s, "step 2/5: try {}"),
        lambda s: beats(s, "step {}/99: on"),
    ),
    "alive_without_progress/commit": (lambda s: beats(s, "busy"), lambda s: (beats(s, "busy"), s.commit(20))),
    "commit_without_heartbeat": (lambda s: (s.beat(1), s.commit(29)), lambda s: (s.beat(1), s.commit(2))),
    "task_pointer_drift": (
        lambda s: (s.check(1, "1.1", "1.2"), s.state(taskIndex=0)),
        lambda s: s.check(1, "1.1"),
    ),
    "task_pointer_drift/total": (
        lambda s: s.state(totalTasks=9),
        lambda s: s.state(totalTasks=9, phase="tasks"),
    ),
    "checked_but_failed": (
        lambda s: (s.fail(1), s.check(2, "1.1")),
        lambda s: (s.fail(1), s.review(2, "PASS"), s.check(2, "1.1")),
    ),
    "unreviewed_tasks": (
        lambda s: (s.review(1, "PASS"), s.check(2, "1.1", "1.2")),
        lambda s: s.check(2, "1.1", "1.2"),
    ),
    "attempts_high": (
        lambda s: s.state(taskIteration=2, external_unmarks={"1.1": 1}),
        lambda s: s.state(taskIteration=2, external_unmarks={"1.2": 1}),
    ),
    "limit_near": (lambda s: s.state(globalIteration=80), lambda s: s.state(globalIteration=79)),
    "limit_reached": (lambda s: s.state(globalIteration=100), lambda s: s.state(globalIteration=99)),
    "limit_reached/depth": (
        lambda s: s.state(
            maxFixTaskDepth=1, fixTaskMap={"1.1": {"fixTaskIds": ["1.1.1"]}, "1.1.1": {"attempts": 1}}
        ),
        lambda s: s.state(fixTaskMap={"1.1": {"fixTaskIds": ["1.1.1"]}, "1.1.1": {"attempts": 1}}),
    ),
    "breaker_open": (
        lambda s: s.state(circuitBreaker={"state": "open"}),
        lambda s: s.state(circuitBreaker={"state": "closed"}),
    ),
    "state_unparsable": (
        lambda s: s.write(".ralph-state.json", "{"),
        lambda s: s.write(".ralph-state.json", "{}"),
    ),
    "bad_signal_line": (
        lambda s: s.append("signals.jsonl", '{"a\n'),
        lambda s: s.append("signals.jsonl", '{"a'),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_finding_fires_with_evidence_and_a_fix(scenario, name):
    CASES[name][0](scenario)
    (finding,) = [f for f in scenario.run(31).findings if f.code == name.partition("/")[0]]
    assert finding.fix
    assert finding.ref.file.startswith(str(scenario.folder))


@pytest.mark.parametrize("name", CASES)
def test_a_finding_stays_quiet(scenario, name):
    CASES[name][1](scenario)
    assert name.partition("/")[0] not in scenario.codes(31)


def test_a_finished_healthy_run_says_nothing(scenario):
    scenario.write("chat.md", STARTER_CHAT)
    scenario.beat(1, sender="external-reviewer")
    scenario.review(2, "PASS", task="1.1-1.3")
    scenario.check(3)
    assert scenario.cli("doctor", 60)[:2] == (0, "No findings in 1 run.\n")


def test_doctor_ranks_findings_and_fails_on_more_than_a_note(tmp_path):
    scenario = Scenario(tmp_path)
    scenario.state(totalTasks=9)
    assert scenario.cli("doctor", 1).status == 0
    scenario.beat(90)
    scenario.write("chat.md", STARTER_CHAT)
    result = scenario.cli("doctor", 1, "--json")
    assert (result.status, [f["severity"] for f in result.json["findings"]]) == (
        1,
        ["error", "warning", "note"],
    )


def test_a_flood_of_bad_lines_is_summed_up(scenario):
    scenario.write("signals.jsonl", "oops\n" * 500)
    findings = scenario.run(1).findings
    assert (len(findings), findings[-1].message.endswith("So were 495 more.")) == (5, True)
