"""Whole runs as models really leave them: dialects mixed in one file, bad times, and holds that nobody released."""

import json

import pytest

from tests.scenario import STARTER_CHAT, Scenario, cli
from tests.writers.documents import pick, runs_at, time_at, verdict_of

DAY = 1440

CHAT = f"""{STARTER_CHAT}
### [2026-03-02 09:05:00] Spec-Executor → External-Reviewer
**Task**: T0 — 1.1 Parse the feed
**Signal**: OVER
**Expected Response**: ACK

The parser is in.

## Results
```
12 passed
### [2026-03-02 HH:MM:SS] External-Reviewer -> Spec-Executor | ACK
**Task**: 1.1, 1.2 and then perhaps 1.3

Reading it now.
### reviewer → executor: CONTINUE
Go ahead.### [2026-03-02T09:02:00Z] Coordinator to Humano
- **Signal:** STILL — the DEADLOCK of last week is history

Nothing new.
### [2026-03-02 09:20 UTC] external-reviewer (cycle 4)
**Task**: 1.2
**Signal**: HOLD

Wait for the schema.
"""

REVIEWS = """<!--
### [task-0.0] An example
- status: FAIL | WARNING | PASS
-->
| status | severity | reviewed_at | task_id | criterion_failed | evidence | fix_hint | resolved_at |
|---|---|---|---|---|---|---|---|
| [STATUS] | [severity] | [ISO timestamp] | [task_id] | | | | |
| PENDING | none | 2026-03-02T09:04:00Z | 1.1 | | not run yet | | |
| PENDING | none | 2026-03-02T09:04:00Z | 1.3 | | not begun | | |

### [task-1.1] Parse the feed
- **status**: PASS (second look)
- reviewed_at: 2026-03-02T09:08:00Z

### Notes on style
Short functions, please.

### [T1.2] Store the items
- status: FAIL
- severity: major
- reviewed_at: 2026-03-02T09:XX:00Z
- evidence: |
  rows --> none
- resolved_at: <!-- the executor fills this in -->

| Task | Quality Gate | Result | Evidence |
|---|---|---|---|
| 1.1 | tests | [PASS] | green |
"""

EVENTS = [
    json.dumps({"type": "DEADLOCK", "ts": time_at(3), "reviewer": "reviewer", "task": "T1.1", "detail": "no feed"}, indent=2),
    json.dumps({"type": "DEADLOCK_RESOLVED", "ts": time_at(4), "resolved_by": "coordinator", "prior_signal_ts": time_at(3)}),
    # Many brackets, and little depth.
    json.dumps({"op": "INDEXING_QUEUED", "source": "indexer", "files": [{"path": f"{n}.py"} for n in range(120)]}),
    json.dumps({"type": "control", "signal": "ALIVE", "from": "executor", "status": "alive", "timestamp": "$(date -u)"}),
    json.dumps({"type": "control", "signal": "ALIVE", "from": "executor", "status": "alive", "timestamp": time_at(18)}),
    json.dumps({"type": "control", "signal": "DEADLOCK", "task": "task-1.3", "status": "escalation", "timestamp": time_at(19)}),
]  # fmt: skip
SIGNALS = '# For example: {"signal":"HOLD","status":"active"}\n' + "\n".join(EVENTS) + "\n"


@pytest.fixture(params=["\n", "\r\n"], ids=["LF", "CRLF"])
def ending(request):
    return request.param


@pytest.fixture
def untidy(scenario, ending):
    scenario.check(6, "1.1")
    for name, text in {"chat.md": CHAT, "task_review.md": REVIEWS, "signals.jsonl": SIGNALS}.items():
        scenario.write(name, text.replace("\n", ending), 20)
    return scenario


def document(scenario, command, minute, *options):
    return scenario.cli(command, minute, "--json", *options).json


def codes(run):
    return [finding["code"] for finding in run["findings"]]


def test_the_status_counts_real_records_and_no_examples(untidy, ending):
    run = untidy.status(21)
    expected = {
        "counts": {"signals": 6, "messages": 5, "reviews": {"PENDING": 2, "PASS": 1, "FAIL": 1}},
        "heartbeat.timestamp": time_at(18),
        "heartbeat.state": "fresh",
        "convergence.task": "1.2",
        "convergence.rounds": 1,
        "loop_gate": {"active_signal_count": 0, "chat_marker": ending == "\n"},
    }
    assert pick(run, expected) == expected
    blockers = [(blocker["source"], blocker["signal"], blocker["task"]) for blocker in run["blockers"]]
    assert blockers == [("signals", "DEADLOCK", "1.3"), ("chat", "HOLD", "1.2")]


def test_the_timeline_keeps_the_chats_own_order(untidy):
    timeline = document(untidy, "history", 21)["timeline"]
    assert [
        (event["agent"], event["task"], event["text"]) for event in timeline if event["kind"] == "chat"
    ] == [
        ("executor", "1.1", "OVER The parser is in."),
        ("reviewer", "1.1,1.2", "ACK Reading it now."),
        ("reviewer", None, "CONTINUE"),
        ("coordinator", None, "STILL Nothing new."),
        ("reviewer", "1.2", "HOLD Wait for the schema."),
    ]


def test_a_pending_review_is_no_first_verdict(untidy):
    figures = document(untidy, "history", 21)["figures"]
    assert (figures["tasks_reviewed"], figures["passed_first_review"]) == (2, 1)


@pytest.mark.parametrize("minute", [2 * DAY, 30 * DAY])
def test_a_replay_from_before_the_only_version_of_the_tasks_says_so(scenario, minute):
    scenario.beat(1)
    scenario.check(40 * DAY, "1.1")
    run = scenario.status(41 * DAY, "--at", time_at(minute))
    assert (verdict_of(run), "tasks.md" in run["not_recorded"]) == ("unknown not_recorded", True)


def logged(name="SPEC-DEFICIENCY", sender="coordinator", **fields):
    return lambda scenario: scenario.signal(3, name, sender=sender, **fields)


ANSWERS = {
    "nobody answers": (lambda s: None, True),
    "an agent speaks": (lambda s: s.say(3, "ACK", "Spec-Executor"), True),
    "a person speaks": (lambda s: s.say(3, "CONTINUE", "Human"), False),
    "a person signals": (logged("CONTINUE", "human"), False),
    "it is resolved by name": (logged("RESOLVED"), False),
    "it is resolved by status": (logged(status="resolved"), False),
    "another signal is resolved": (logged("HOLD", status="resolved"), True),
}


@pytest.mark.parametrize(("answer", "stands"), ANSWERS.values(), ids=ANSWERS)
def test_a_logged_spec_deficiency_stands_until_it_is_answered(scenario, answer, stands):
    scenario.signal(2, "SPEC-DEFICIENCY", sender="coordinator")
    answer(scenario)
    assert scenario.status(4)["cause"] == ("spec_deficiency" if stands else "recent_activity")


@pytest.mark.parametrize(
    ("signal", "task", "flagged"),
    [("DEADLOCK", "1.1", True), ("DEADLOCK", "1.2", False), ("HOLD", "1.1", False)],
)
def test_a_finished_run_is_briefed_on_what_was_left_in_chat(scenario, signal, task, flagged):
    scenario.fail(1)
    scenario.say(2, signal, task=task)
    scenario.append("chat.md", f"### [{time_at(3)}] Spec-Executor → All\nCarrying on.\n", 3)
    scenario.finish(5)
    run, briefed = scenario.status(90), document(scenario, "bootstrap", 90, "--dry-run")
    assert (run["attention"], run["blockers"], "blocker_unseen_by_loop" in codes(run)) == (
        "needs_you",
        [],
        flagged,
    )
    assert f"Never released, though every task is checked: {signal} on {task}" in briefed["briefing"]
    assert "Phase: finished (inferred" in briefed["mental_model"]
    assert "## Current task" not in briefed["briefing"]


def test_bootstrap_adds_the_reviewers_place_to_a_state_that_has_none(scenario):
    scenario.state(chat={"executor": {"lastReadLine": 40}})
    scenario.say(1, "ACK")
    assert document(scenario, "bootstrap", 2)["cursor_reset"]
    chat = json.loads(scenario.read(".ralph-state.json"))["chat"]
    assert chat == {"executor": {"lastReadLine": 40}, "reviewer": {"lastReadLine": 0}}


@pytest.mark.parametrize(("harness", "flagged"), [("ralphharness", True), ("smart-ralph", False)])
def test_used_up_fixes_of_a_checked_task_matter_only_to_the_hook_that_counts_them(scenario, harness, flagged):
    scenario.check(1, "1.1")
    scenario.state(1, fixTaskMap={"1.1": {"attempts": 3}})
    assert ("limit_reached" in codes(scenario.status(2, "--harness", harness))) is flagged


@pytest.mark.parametrize(("ticked", "cause"), [("1.1", "recent_activity"), ("1.2", "review_ignored")])
def test_ticking_the_failed_task_itself_does_not_ignore_its_review(scenario, ticked, cause):
    scenario.commit(0)
    scenario.review(2, severity="critical")
    scenario.check(5, ticked)
    scenario.commit(5)
    assert scenario.status(6)["cause"] == cause


def test_with_no_pointer_a_run_asked_for_alone_is_still_weighed_against_its_siblings(scenario):
    Scenario(scenario.root, "search").state(10)
    (scenario.root / "specs/.current-spec").unlink()
    verdicts = {"feed": "idle quiet", "search": "needs_you stopped"}
    assert {name: verdict_of(run) for name, run in runs_at(scenario.root, 200).items()} == verdicts
    for name, verdict in verdicts.items():
        assert (
            verdict_of(cli("why", scenario.root, "--run", name, "--json", "--now", time_at(200)).json)
            == verdict
        )


def test_the_report_tells_a_hold_from_a_silence(scenario):
    scenario.beat(1)
    scenario.signal(2)
    scenario.signal(50, status="resolved")
    scenario.beat(51)
    scenario.beat(100)
    (run,) = document(scenario, "report", 101, "--since", "8h")["runs"]
    assert [(stop["cause"], stop["start"], stop["end"]) for stop in run["standstills"]] == [
        ("held", time_at(2), time_at(50)),
        ("silence", time_at(51), time_at(100)),
    ]
