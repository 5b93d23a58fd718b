"""What an agent's records and process make of its run."""

import json

import pytest

from reviewtop.journal.store import Journal
from reviewtop.model.times import iso
from reviewtop.watch.recorder import Recorder
from tests.scenario import at, configure, record


def verdict(scenario, minute):
    found = scenario.run(minute).verdict
    return f"{found.attention} {found.cause}"


def end_turn(writer, minute):
    writer.record(at(minute), "assistant", message={"content": [], "stop_reason": "end_turn"})
    writer.status("idle")


def hit_limit(writer, minute, resets):
    writer.record(
        at(minute),
        "assistant",
        isApiErrorMessage=True,
        error="rate_limit",
        quotaLimits={"resetsAt": at(resets).timestamp()},
    )
    writer.status("idle")


def watch(scenario, workspace, minute):
    record(recorder := Recorder(Journal()), workspace, at(minute))
    recorder.turns.give_up()


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (lambda w: None, {5: "working recent_activity", 31: "at_risk overdue", 61: "needs_you stopped"}),
        (lambda w: w.kill(), {1: "needs_you agent_gone"}),
        (
            lambda w: (w.kill(), w.pid_file.unlink()),
            {1.9: "working recent_activity", 2: "needs_you agent_gone"},
        ),
        (
            lambda w: w.ask_permission(at(2), "Bash"),
            {2.4: "working recent_activity", 2.5: "needs_you agent_waiting"},
        ),
        (lambda w: w.call(at(2), "AskUserQuestion"), {3: "needs_you agent_waiting"}),
        (lambda w: end_turn(w, 2), {3.9: "working recent_activity", 4: "needs_you agent_stopped"}),
        (
            lambda w: (w.prompt(at(2), "[Request interrupted by user]"), w.status("idle")),
            {4: "needs_you agent_stopped"},
        ),
        (lambda w: hit_limit(w, 2, 300), {304: "at_risk agent_limited", 305: "needs_you agent_limited"}),
        (
            lambda w: w.record(at(2), "system", subtype="api_error"),
            {3: "working recent_activity", 4: "at_risk agent_retrying"},
        ),
        (lambda w: w.status("busy", startedAt=1000), {1: "needs_you agent_gone"}),  # its pid was reused
        (lambda w: (w.kill(), w.status("busy", pidDomain="linux:0:pid:[1]")), {5: "working recent_activity"}),
    ],
)
def test_the_executors_state_decides(scenario, executor, story, expected):
    story(executor)
    assert {minute: verdict(scenario, minute) for minute in expected} == expected


def test_it_says_what_the_executor_does_or_waits_for_and_where(scenario, executor):
    assert scenario.run(5).verdict.headline == "Running Bash for 4m on task 1.1 Parse the feed"
    executor.status("waiting", waitingFor="permission prompt", tmux="shop:@0.%3")
    found = scenario.run(7).verdict
    assert (found.headline, found.next_step) == (
        "Needs your permission to run Bash: the executor has waited 6m",
        "Answer it in tmux pane shop:@0.%3.",
    )
    assert "tied by the command that started it" in scenario.cli("why", 7).out


def test_a_live_reviewer_or_a_chat_is_no_live_executor(scenario, executor, session):
    executor.kill()
    reviewer, chat = session("reviewer"), session("chat")
    reviewer.prompt(at(89), "Act as external-reviewer for specs/feed")
    chat.prompt(at(89), "What does this do?")
    chat.call(at(89), "Read", file_path=str(scenario.folder / "tasks.md"))
    run = scenario.status(90)
    assert (run["cause"], run["activity"]["executor"]) == ("agent_gone", iso(at(1)))
    assert [(a["role"], a["alive"]) for a in run["agents"]] == [
        ("executor", False),
        ("reviewer", True),
        (None, True),
    ]


def test_an_executor_that_finished_or_was_replaced_is_no_alarm(scenario, executor):
    executor.kill()
    scenario.check(5, "1.1")
    assert verdict(scenario, 6) == "working recent_activity"
    scenario.finish(1)
    assert verdict(scenario, 6) == "done all_tasks_checked"


def test_huge_unknown_and_half_written_lines_are_ordinary(scenario, executor):
    executor.result(at(2), "x" * 5_000_000)
    executor.call(at(3), "Edit")
    executor.record(at(3), "something-new", message=7)
    with executor.transcript.open("a") as file:
        file.write('{"type": "assistant", "timest')
    run = scenario.status(4)
    assert (run["agents"][0]["tool"], run["agents"][0]["role"], run["findings"]) == ("Edit", "executor", [])


def test_records_that_make_no_sense_give_one_finding_and_no_verdict(scenario, executor):
    executor.transcript.write_bytes(b"\x00\xff not json\n" * 9)
    assert (scenario.codes(90), verdict(scenario, 90)) == (["agent_records_unreadable"], "needs_you stopped")


def test_agent_dirs_turns_the_reading_off(scenario, executor):
    configure("agent_dirs = []")
    assert scenario.status(2)["agents"] == []


def test_a_usage_limit_reaches_the_timeline_replay_and_the_report(scenario, executor):
    workspace = scenario.workspace()
    watch(scenario, workspace, 1)
    hit_limit(executor, 10, 300)
    watch(scenario, workspace, 10)
    executor.call(at(300), "Edit")
    watch(scenario, workspace, 300)
    assert "stopped 09:10 to 14:00 on a usage limit (4h50m)" in scenario.cli("report", 301).out
    assert "Claude Code is at its usage limit" in scenario.cli("history", 301).out
    assert scenario.status(301, "--at", iso(at(60)))["cause"] == "agent_limited"


@pytest.mark.parametrize("odd", ["/\ud800", "/a\0b", "/caf\udce9"])
def test_a_path_that_no_file_can_have_spoils_nothing(scenario, executor, session, config_dir, odd):
    session("stranger").status("busy", cwd=odd)
    executor.call(at(1), "Edit", file_path=f"{scenario.folder}{odd}")
    executor.command(at(1), "ralphharness:implement", odd.lstrip("/"))
    rollout = config_dir / "codex/sessions/2026/03/02/rollout-odd.jsonl"
    rollout.parent.mkdir(parents=True)
    rollout.write_text(json.dumps({"payload": {"id": "odd", "cwd": odd}}) + "\n")
    (scenario.root / ".claude").mkdir()
    settings = f"---\nspecs_dirs: [{json.dumps(odd)}]\n---\n"
    (scenario.root / ".claude/ralphharness.local.md").write_text(settings)
    assert [(agent["role"], agent["alive"]) for agent in scenario.status(2)["agents"]] == [("executor", True)]
