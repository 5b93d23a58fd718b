"""The commands that take in every host, and those that are sent to one."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

from reviewtop.model.addresses import Address, address_of
from reviewtop.model.times import iso
from tests.scenario import PATIENCE_SECONDS, PROGRAM, Scenario, at, cli, configure
from tests.writers.claude import ClaudeSession

NOW = ("--now", iso(at(20)))
COMMANDS = re.compile(r"`reviewtop [^`]*`| on box|On build: ")  # which differ, so as to work from here
AWKWARD = """it's "so"; $HOME `id` * \\ é"""


@pytest.mark.parametrize(
    ("word", "address"),
    [
        ("build:code", Address("build", "code")),
        ("build:", Address("build", "")),
        ("me@gpu-1.lan:/a:b c", Address("me@gpu-1.lan", "/a:b c")),
        ("[::1]:~/x", Address("[::1]", "~/x")),
        *((word, None) for word in ("code", "./a:b", "/a:b", "~/a:b", ":b", "a b:c", "a;b:c", "$(a):c")),
        *((word, None) for word in ("-oProxyCommand=x:y", "-v:y", "me@-v:y", "-l@a:y")),
    ],
)
def test_what_is_an_address(word, address):
    assert address_of(word) == address


def test_a_local_folder_with_a_colon_is_local(config_dir, tmp_path):
    Scenario(tmp_path / "here/down:shop")
    Scenario(config_dir / "down:blog")
    configure('paths = ["down:blog"]')
    for paths, project in ((["down:shop"], "down:shop"), ([], "down:blog")):
        [run] = cli("status", *paths, "--json").json["runs"]
        assert (run["host"], os.path.basename(run["project"])) == (None, project)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ('[hosts."-oX"]', "no name for a host"),
        ("[hosts.a]\nport = 1", "hosts.a.port is not a setting"),
        ("[hosts.a.lan]", 'as [hosts."a.lan"]'),
        ('[hosts.a]\ncommand = "docker exec"', "hosts has a bad value"),
        ('[hosts.a]\ncommand = [""]', "hosts.a has a bad value"),
        ('[hosts.a]\nprogram = "-v"', "hosts.a has a bad value"),
        ("hosts = 1", "hosts has a bad value"),
    ],
)
def test_a_bad_setting_is_named(written, complaint):
    configure(written)
    result = cli("status")
    assert (result.status, complaint in result.err) == (2, True), result.err


def test_with_no_hosts_none_of_their_code_is_loaded(scenario):
    script = (
        "import sys, reviewtop_tui.launch; from reviewtop.cli.main import main; "
        "main(['status', sys.argv[1]]); main(['why', sys.argv[1]]); "
        "sys.exit(any(name.startswith(('reviewtop.hosts', 'reviewtop.cli.serving')) for name in sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script, scenario.root], capture_output=True).returncode == 0


def test_a_run_there_has_the_json_and_the_report_that_it_has_here(site, scenario):
    build = site.host("build")
    build.profile.write_text("echo 'Welcome {'; printf 'no newline'; echo 'Last login' >&2")
    build.run.check(3, "1.1")
    build.run.fail(5, 9, task="1.2")
    build.run.signal(10, task="1.2")
    for command in ("status", "report"):
        runs = {
            run["host"]: run
            for run in cli(command, build.run.root, "build:code", "--json", *NOW).json["runs"]
        }
        there, here = runs["build"], runs[None]
        assert there["id"] == f"build:{here['id']}"
        told = [COMMANDS.sub("", json.dumps(run | {"host": "", "id": ""})) for run in (there, here)]
        assert json.loads(told[0]) == json.loads(told[1])
    assert there["disputes"]


def test_one_list_and_one_count(site, scenario):
    site.host("gpu1").run.signal(1)
    site.host("gpu2", by_command=True)
    scenario.drop_state()
    site.usual(scenario.root, "gpu1:code", "gpu2:~/code/shop", "down:code")
    listed = cli("status", "--check", *NOW)
    rows = [re.split(r"\s\s+", line)[:2] for line in listed.out.splitlines() if line[:1].isupper()]
    assert listed.status == 1
    assert rows == [
        ["NEEDS YOU", "gpu1:shop/feed"],
        ["UNKNOWN", "down"],
        ["IDLE", "feed"],
        ["IDLE", "gpu2:shop/feed"],
    ]
    assert cli("status", "--line", *NOW).out == "1 NEEDS YOU (gpu1:shop/feed), 1 unknown, 2 idle\n"
    found = cli("doctor", "--json", *NOW)
    assert found.status == 1
    assert ("down", "host_unreachable") in [(f["host"], f["code"]) for f in found.json["findings"]]
    metrics = cli("metrics", *NOW).out
    assert re.findall(r'^reviewtop_tasks\{(?:host="(\w+)",)?kind.* 3.0', metrics, re.MULTILINE) == [
        "gpu1",
        "",
        "gpu2",
    ]
    assert re.search(
        r'^reviewtop_attention\{attention="unknown",host="down",kind="host".* 1.0', metrics, re.MULTILINE
    )
    report = cli("report", *NOW).out
    assert all(words in report for words in ("gpu1:shop/feed", "gpu2:shop/feed", "down, UNKNOWN"))
    why = cli("why", "--run", "gpu1:shop/feed", "--json", *NOW).json
    assert (why["host"], why["cause"], why["id"][:6]) == ("gpu1", "open_signal", "gpu1:/")


def test_a_path_and_a_reason_arrive_as_typed_and_the_next_step_works_from_here(site):
    build = site.host("build", f"code/{AWKWARD}", program="~/my bin/reviewtop")
    build.program.parent.rename(build.home / "my bin")
    build.run.state(1)
    path = f"build:~/code/{AWKWARD}"
    unconfirmed = cli("hold", path, "--reason", AWKWARD, *NOW)
    assert (unconfirmed.status, "confirm with --yes" in unconfirmed.err) == (3, True)
    assert cli("hold", path, "--reason", AWKWARD, "--yes", *NOW).status == 0
    [run] = cli("status", path, "--json", *NOW).json["runs"]
    assert run["blockers"][0]["reason"] == AWKWARD
    _, *release = shlex.split(re.search(r"`(reviewtop release .*)`", run["next_step"])[1])
    assert release[1] == f"build:{build.run.root}"
    released = cli(*release, "--yes", "--json", *NOW).json
    assert (released["applied"], released["host"]) == (True, "build")


@pytest.mark.parametrize(
    "words",
    [
        "why --task 1.1",
        "why --task 9.9",
        "audit",
        "history --filter kind:review",
        "gate",
        "bootstrap --dry-run",
        "say --reason hello --dry-run",
        "reopen --reason again --dry-run",
        "ack --undo",
    ],
)
def test_a_command_there_answers_as_it_would_here(site, words):
    box = site.host("box", by_command=True)
    box.run.state(1)
    box.run.check(2, "1.1")
    box.run.fail(3)
    command, *options = words.split()
    here, there = (cli(command, path, *options, *NOW) for path in (box.run.root, "box:code/shop"))
    assert [there.status, *(COMMANDS.sub("", said) for said in there[1:])] == [
        here.status,
        *(COMMANDS.sub("", said) for said in here[1:]),
    ]


@pytest.mark.parametrize(("answer", "status"), [(b"y\n", 0), (b"n\n", 3)])
def test_the_preview_and_the_question_come_to_this_terminal(site, answer, status):
    build = site.host("build")
    build.run.state(1)
    keys, terminal = pty.openpty()
    command = [*PROGRAM, "hold", "build:code/shop", "--reason", "wait for me", *NOW]
    with subprocess.Popen(
        command, stdin=terminal, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        said = b""
        while not said.endswith(b"Write this to feed on build? [y/N] "):
            said += os.read(process.stderr.fileno(), 4096) or pytest.fail(said.decode())
        assert b"wait for me" in said
        os.write(keys, answer)
        assert process.wait(PATIENCE_SECONDS) == status
    os.close(keys)
    os.close(terminal)
    assert (b"wait for me" in b"".join(build.run.contents().values())) == (status == 0)


def test_a_typed_time_is_in_the_zone_of_the_person(site, local_zone):
    site.host("box", by_command=True).profile.write_text("export TZ=UTC+5")
    why = cli("why", "box:code", "--at", "18:10", "--now", "2026-03-02T18:20", "--json").json
    assert why["now"] == iso(at(10))


def test_a_shown_time_is_in_the_zone_of_the_person(site, local_zone, spawn):
    box = site.host("box", by_command=True)
    box.profile.write_text("export TZ=UTC+5")
    box.run.state(1)
    box.run.fail(3)
    claude = ClaudeSession(box.home / "claude", box.run.root, spawn())
    claude.command(1, "ralphharness:implement", "feed").hit_limit(2, "2pm (UTC)", None)
    assert "2026-03-02T18:03:00+09:00" in cli("history", "box:code", *NOW).out
    assert "resets at 23:00" in cli("status", "box:code", "--json", *NOW).json["runs"][0]["headline"]


def test_wait_hears_from_every_host(site):
    site.host("build").run.finish(1)
    done = cli("wait", "build:code", "--until", "done", "--json", "--timeout", PATIENCE_SECONDS).json
    assert (done["met"], done["runs"][0]["host"], done["runs"][0]["tasks"]["done"]) == (True, "build", 3)
    assert cli("wait", "down:", "--until", "done", "--timeout", 0).status == 1
    blind = cli("wait", "down:", "--run", "feed", "--until", "needs-you", "--timeout", PATIENCE_SECONDS)
    assert (blind.status, blind.out.startswith("UNKNOWN  down: Unreachable")) == (0, True)


def test_a_host_alone_means_its_own_paths_but_not_its_own_hosts(site):
    build = site.host("build")
    (build.home / "config/config.toml").write_text('paths = ["~/code", "down:code"]')
    runs = cli("status", "build:", "build:nowhere", "--json", *NOW).json["runs"]
    assert sorted((run["host"], run["name"], run["cause"] == "missing_path") for run in runs) == [
        ("build", "feed", False),
        ("build", "nowhere", True),
    ]
