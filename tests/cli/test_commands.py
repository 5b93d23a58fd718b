import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reviewtop import __version__
from reviewtop.cli.main import COMMANDS
from reviewtop.demo.player import Player
from reviewtop.model.times import iso, system_clock
from tests.scenario import PROGRAM, START, Scenario, at, cli

DOCS = Path(__file__).parents[2] / "docs"
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_and_version(command):
    assert cli(*command.split(), "--help").out.startswith(f"Usage: reviewtop {command}")
    assert cli(*command.split(), "--version")[:2] == (0, f"reviewtop {__version__}\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "status /no/such",
        "stauts",
        "status --now 01/02/2026",
        "status --json --line",
        "why --run other",
        "gate --bogus",
        "status --stale-minutes 0",
        "history --since soon",
        "wait",
        "chain",
        "hold --yes",
    ],
)
def test_bad_usage_is_one_sentence_and_exit_2(scenario, monkeypatch, arguments):
    monkeypatch.chdir(scenario.root)
    result = cli(*arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)


def test_status_json_holds_the_contracts_names(scenario):
    scenario.beat(1, "reading")
    scenario.signal(2)
    scenario.fail(12)
    document = scenario.cli("status", 15, "--json").json
    (run,) = document["runs"]
    assert (document["schema"], document["now"]) == (1, iso(at(15)))
    expected = {
        "tasks": {"done": 0, "total": 3},
        "heartbeat": {
            "state": "stale",
            "age_seconds": 840,
            "signal": "ALIVE",
            "timestamp": iso(at(1)),
            "sender": "spec-executor",
            "reason": "reading",
        },
        "convergence": {"rounds": 1, "limit": 3, "task": "1.1"},
        "loop_gate": {"active_signal_count": 1, "chat_marker": False},
        "counts": {"signals": 2, "messages": 0, "reviews": {"FAIL": 1}},
    }
    assert {name: {key: run[name][key] for key in part} for name, part in expected.items()} == expected
    assert (run["kind"], run["name"], run["path"], run["phase"]) == (
        "spec",
        "feed",
        str(scenario.folder),
        "execution",
    )
    assert run["blockers"][0]["ref"]["line"] == 2


def test_check_and_line(scenario):
    assert scenario.cli("status", 1, "--check", "--line")[:2] == (0, "1 working\n")
    Scenario(scenario.root, "#(date)").signal(0)
    assert cli("status", scenario.root, "--check", "--line", "--now", iso(at(20)))[:2] == (
        1,
        "1 NEEDS YOU (shop/(date)), 1 idle\n",
    )


def test_spec_commands_say_why_they_do_not_apply_to_a_chain(tmp_path):
    Player(tmp_path / "shop", START).advance(at(40))
    for command in ("gate", "bootstrap", "release"):
        result = cli(command, tmp_path / "shop", "--run", "totals")
        assert (result.status, "is a CCB chain" in result.err) == (2, True)


def test_the_chain_commands_are_wired_up(tmp_path):
    (tmp_path / "reply").write_text("status: rework_required\n")
    assert (
        cli("chain", "reply", tmp_path / "reply", "--hop", "2", "--max-rework-rounds", "1", "--json").json[
            "terminal"
        ]
        == "needs_rework"
    )
    assert cli("chain", "request", tmp_path / "reply").status == 1


def test_no_escape_sequence_in_agent_text_reaches_the_output(tmp_path):
    evil = "\x1b[2J\x1b]0;x\a\x9b\u202e"
    scenario = Scenario(tmp_path, f"feed{evil}", {"1.1": evil})
    scenario.beat(1, evil, sender=evil)
    scenario.review(2, evidence=evil, fix_hint=evil, criterion_failed=evil)
    scenario.say(3, "DEADLOCK", writer=evil, text=evil)
    scenario.signal(4, reason=evil, task=evil, sender=evil, status=evil)
    scenario.append("signals.jsonl", f"{evil}\n")
    scenario.write(".progress.md", f"## Learnings\n- {evil}\n## Blockers\n- x{evil}\n")
    scenario.state(phase=evil, circuitBreaker={"state": "open", "trippedReason": evil})
    scenario.commit(5, evil, {f"a{evil}": ""})
    for command in (
        "status",
        "why",
        "gate",
        "bootstrap",
        "doctor",
        "history",
        "report",
        "why --task 1.1",
        "metrics",
        "release --yes",
    ):
        name, *options = command.split()
        result = scenario.cli(name, 6, *options)
        assert result.out
        assert not re.search("[\x1b\a\x9b\u202e]", result.out + result.err), command


def test_commands_never_import_textual_and_without_a_terminal_the_dashboard_is_status(scenario):
    for arguments in (["status", "--line"], ["why"], ["history"], ["bootstrap"], []):
        command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
        result = subprocess.run(command, cwd=scenario.root, capture_output=True, text=True, check=True)
        assert " reviewtop.cli" in result.stderr
        assert " textual" not in result.stderr
    assert result.stdout.startswith("IDLE  feed")


def test_watch_streams_changes_runs_the_command_and_ends_quietly_when_its_pipe_closes(
    scenario, resting, tmp_path
):
    command = [*PROGRAM, "watch", scenario.root, "--json", "--on-change", f"cat > {tmp_path}/event"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            first = json.loads(watch.stdout.readline())
            scenario.signal(0)
            second = json.loads(watch.stdout.readline())
            watch.stdout.close()
            assert (watch.wait(30), watch.stderr.read()) == (0, b"")
        finally:
            watch.kill()
    assert [(event["attention"], event["alert"]) for event in (first, second)] == [
        ("idle", False),
        ("needs_you", True),
    ]
    assert json.loads((tmp_path / "event").read_text()) == second
    assert [d["outcome"] for d in cli("history", scenario.root, "--json").json["decisions"]] == [
        "idle",
        "needs_you",
    ]


def test_a_closed_pipe_ends_any_command_quietly(scenario):
    with subprocess.Popen(
        [*PROGRAM, "why", scenario.root], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as why:
        why.stdout.close()
        assert (why.stderr.read(), why.wait()) == (b"", 0)


def test_wait(scenario, resting):
    def wait(until, *options):
        return cli("wait", scenario.root, "--until", until, "--timeout", "0", *options).status

    Scenario(scenario.root, "finished").check(0)
    assert (wait("needs-you"), wait("done"), wait("done", "--run", "finished")) == (1, 1, 0)
    with subprocess.Popen(
        [*PROGRAM, "wait", scenario.root, "--until", "needs-you", "--timeout", "30"], stdout=subprocess.PIPE
    ) as waiting:
        scenario.signal(0)
        assert (waiting.stdout.read().startswith(b"NEEDS YOU  feed"), waiting.wait()) == (True, 0)


@needs_promtool
def test_metrics_satisfy_promtool(tmp_path):
    Player(tmp_path / "shop", START).advance(at(31))
    assert (
        cli("metrics", tmp_path / "shop", "--now", iso(at(31)), "--output", tmp_path / "runs.prom").status
        == 0
    )
    text = (tmp_path / "runs.prom").read_text()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    assert re.search(r'reviewtop_attention\{attention="needs_you",.*run="auth-refresh"\} 1', text)
    assert re.search(r'reviewtop_chain_hops\{.*run="invoices/totals"\} 3', text)


@needs_promtool
def test_the_documented_alert_rules_satisfy_promtool_and_name_real_metrics(scenario, tmp_path):
    (rules,) = re.findall(r"```yaml\n(.*?)```", (DOCS / "guide.md").read_text(), re.DOTALL)
    (tmp_path / "rules.yml").write_text(rules)
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yml"], check=True)
    named = set(re.findall(r"reviewtop_\w+", rules))
    assert named
    assert named <= set(re.findall(r"^reviewtop_\w+", scenario.cli("metrics", 1).out, re.MULTILINE))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda s: None,
        lambda s: s.beat(0, timestamp=iso(system_clock())),
        lambda s: s.check(0),
        lambda s: (s.folder / "tasks.md").touch(),
    ],
    ids=["just committed", "a fresh heartbeat", "finished", "restored without moving HEAD"],
)
def test_the_status_line_agrees_with_status(scenario, resting, stalled_git, arrange):
    scenario.commit(0)
    arrange(scenario)
    before, line = stalled_git.calls(), cli("status", scenario.root, "--line").out
    assert stalled_git.calls() > before
    assert line == f"1 {cli('status', scenario.root, '--json').json['runs'][0]['attention']}\n"


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("stauts", "try status"),
        (". why", "the command why must come first"),
        ("say hello", "your words go after --reason"),
        ("hold", 'add --reason "TEXT"'),
        ("release --task 9.9", "9.9"),
        ("history --filter kind:reveiw", "choose from signal"),
        ("why --at yesterday", "such as 8h"),
        ("why --at 2999-01-01", "is in the future"),
        ("demo", "needs a terminal"),
    ],
)
def test_a_slip_is_named(scenario, monkeypatch, arguments, hint):
    monkeypatch.chdir(scenario.root)
    result = cli(*arguments.split())
    assert result.status == 2
    assert hint in result.err


def test_status_gives_the_next_step_of_a_finished_run_with_a_standing_fail(scenario):
    scenario.finish(1)
    assert "Next:" not in scenario.cli("status", 3).out
    scenario.fail(2)
    assert "Next: Before merging, read its dispute" in scenario.cli("status", 3).out
    assert scenario.status(30 * 24 * 60)["next_step"].startswith("The FAIL on 1.1 still stands")


def test_a_gate_that_was_only_asked_says_so(scenario):
    scenario.fail(1)
    assert scenario.cli("gate", 10).out.startswith("COUNTED if applied: ")
    assert scenario.cli("gate", 10, "--apply").out.startswith("COUNTED: ")
