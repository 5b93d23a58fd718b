"""The command line's wording, its completion and config.toml."""

import os
import subprocess
import sys

import pytest

from reviewtop.demo.ccb import CcbProject
from reviewtop.formats.ralph.parse.files import PARSERS
from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.model.times import iso
from reviewtop.runs.files import Parser
from tests.scenario import PROGRAM, Scenario, at, cli, configure, eventually, git


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("gate --bogus", "--bogus"),
        ("why . extra", "extra"),
        ("wait", "--until"),
        ("wait --until never", "never"),
        ("status --stale-minutes x", "--stale-minutes"),
        ("why --run", "--run"),
        ("hold --yes --reason --dry-run", "--reason"),
        ("hold --yes --reason x --task --dry-run", "--task"),
        ("status --js", "--json"),
        ("chain", "request or reply"),
    ],
)
def test_a_slip_is_named_in_one_line_and_nothing_is_written(scenario, monkeypatch, arguments, said):
    monkeypatch.chdir(scenario.root)
    before, result = scenario.contents(), cli(*arguments.split())
    assert (result.status, said in result.err, result.err.count("\n")) == (2, True, 1), result.err
    assert (result.err.endswith("--help).\n"), scenario.contents()) == (True, before)


def test_an_option_may_stand_anywhere(scenario):
    document = cli("status", "--json", scenario.root, f"--now={iso(at(1))}", "--stale-minutes", "5").json
    assert (document["now"], document["runs"][0]["heartbeat"]["stale_minutes"]) == (iso(at(1)), 5)
    assert cli("status", "-h").out.startswith("Usage: reviewtop status")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("st", ["plain,status"]),
        ("chain rep", ["plain,reply"]),
        ("--read", ["plain,--read-only"]),
        ("release --k", ["plain,--keep-markers"]),
        ("wait --until d", ["plain,done"]),
        ("why --run ", ["plain,feed", "plain,parser"]),
        ("why ../other --run ", ["plain,elsewhere"]),
        ("../ot", ["dir,../ot"]),
    ],
)
def test_shell_completion(scenario, typed, offered):
    CcbProject(scenario.root).loop("lp1").start(at(0), "parser")
    Scenario(scenario.root.parent / "other", "elsewhere")
    asked = {
        "_REVIEWTOP_COMPLETE": "bash_complete",
        "COMP_WORDS": f"reviewtop {typed}",
        "COMP_CWORD": str(typed.count(" ") + 1),
    }
    result = subprocess.run(
        PROGRAM, cwd=scenario.root, env=os.environ | asked, capture_output=True, text=True, check=True
    )
    assert result.stdout.split() == offered


def test_the_config_names_the_usual_projects_and_an_option_beats_it(
    scenario, config_dir, tmp_path, monkeypatch
):
    other = Scenario(tmp_path / "other", "elsewhere")
    monkeypatch.setenv("HOME", str(tmp_path))
    (config_dir / "config.toml").write_text(
        '\ufeff# mine\npaths = ["~/shop"]\nstale_minutes = 20\n', newline="\r\n"
    )

    def seen(*arguments):
        (run,) = cli("status", "--json", *arguments).json["runs"]
        return run["name"], run["heartbeat"]["stale_minutes"]

    monkeypatch.chdir(config_dir)
    assert (seen(), seen(other.root, "--stale-minutes", "5")) == (("feed", 20), ("elsewhere", 5))
    assert "feed" in cli().out
    assert cli("why", "--json").json["name"] == "feed"
    monkeypatch.chdir(other.root)
    assert cli("why", "--json").json["name"] == "elsewhere"


def test_the_config_gives_the_alert_command(scenario, resting, config_dir, tmp_path):
    (config_dir / "config.toml").write_text(
        f'dormant_days = 10000\npaths = ["{scenario.root}"]\non_change = "cat > {tmp_path}/event"'
    )
    with subprocess.Popen([*PROGRAM, "watch"], stdout=subprocess.PIPE) as watch:
        try:
            watch.stdout.readline()
            scenario.signal(0)
            assert "needs_you" in eventually(
                lambda: (tmp_path / "event").exists() and (tmp_path / "event").read_text()
            )
        finally:
            watch.kill()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("stale = 5", "stale is not a setting"),
        ("stale_minutes = 0", "stale_minutes has a bad value"),
        ('harness = "ralf"', "harness has a bad value"),
        ('desktop = "yes"', "desktop has a bad value"),
        ('paths = "~/code"', "paths has a bad value"),
        ('paths = ["/no\\u0000such"]', "paths has a bad value"),
        ('agent_dirs = ["~\\u0000"]', "agent_dirs has a bad value"),
        ("paths = [", "Invalid"),
    ],
)
def test_a_bad_config_names_its_file_and_key(config_dir, text, said):
    (config_dir / "config.toml").write_text(text)
    result = cli("status")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert f"{config_dir}/config.toml: {said}" in result.err


def test_without_flock_a_hold_is_one_sentence_and_reading_still_works(scenario):
    def run(*arguments):
        script = "import sys; sys.modules['fcntl'] = None; from reviewtop_tui.__main__ import main; sys.exit(main())"
        return subprocess.run(
            [sys.executable, "-c", script, *arguments, scenario.root], capture_output=True, text=True
        )

    held = run("hold", "--reason", "x")
    assert (held.returncode, held.stderr.count("\n"), "WSL" in held.stderr) == (3, 1, True)
    assert run("status").returncode == 0


def test_one_run_is_read_without_the_others(scenario, monkeypatch):
    Scenario(scenario.root, "other")
    read = []
    spy = Parser(lambda text, file: read.append(file) or parse_tasks(text, file))
    monkeypatch.setitem(PARSERS, "tasks.md", spy)
    assert cli("why", scenario.root, "--run", "feed", "--json").json["name"] == "feed"
    assert read == [str(scenario.folder / "tasks.md")]


@pytest.mark.parametrize(
    ("folder", "reported"),
    [
        ("shop/specs/feed", ["feed"]),
        ("other", ["elsewhere"]),
        ("empty", None),
        ("away", ["elsewhere", "feed"]),
    ],
)
def test_a_report_with_no_path_is_of_the_project_that_i_am_in(
    scenario, tmp_path, monkeypatch, folder, reported
):
    other = Scenario(tmp_path / "other", "elsewhere")
    (tmp_path / "away").mkdir()
    git(tmp_path, "init", "empty")
    configure(f'paths = ["{scenario.root}", "{other.root}"]')
    monkeypatch.chdir(tmp_path / folder)
    result = cli("report", "--json", "--now", iso(at(1)))
    assert (sorted(run["name"] for run in result.json["runs"]) if result.out else None) == reported


def test_the_status_line_imports_nothing_that_only_other_commands_need(scenario):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    trace = subprocess.run(
        [*PROGRAM, "status", "--line", scenario.root], env=environment, capture_output=True, text=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    unwanted = ("textual", "demo", "actions", "ccb", "history", "report", "alerts")
    assert "reviewtop.watch.workspace" in imported
    assert [name for name in imported if not set(name.split(".")).isdisjoint(unwanted)] == []
