"""A host that cannot be seen, or cannot be believed."""

from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from reviewtop.alerts.ledger import matter_of
from reviewtop.cli.context import Context
from reviewtop.hosts import host, link
from reviewtop.hosts.messages import MOST_LINE_BYTES, Ended, Extras, Failed, Listed, Printed, Run, encode
from reviewtop.model.summary import RunSummary
from reviewtop.model.times import iso, parse_time, system_clock
from reviewtop.model.verdict import Attention, Conclusion, Finding, Ref, Severity
from tests.scenario import cli, eventually

STUCK = RunSummary(
    id="/work/shop/specs/feed",
    kind="spec",
    name="feed",
    project=Path("/work/shop"),
    path=Path("/work/shop/specs/feed"),
    conclusion=Conclusion(Attention.NEEDS_YOU, "stopped", "It has stopped", "Start it again."),
)


def outage(host):
    result = cli("status", f"{host}:code", "--json", "--check")
    [run] = result.json["runs"]
    assert (result.status, run["host"], run["attention"], run["cause"]) == (
        1,
        host,
        "unknown",
        "host_unreachable",
    )
    return f"{run['headline']} / {run['next_step']}"


@pytest.mark.parametrize(
    ("options", "reason", "fix"),
    [
        (None, "Unreachable: Connection refused (127.0.0.1 port", "`ssh odd reviewtop --version`"),
        (("HostKeyAlias stranger",), "Host key verification failed", "accept its host key"),
        (("PubkeyAuthentication no", "BatchMode no"), "Permission denied", "`ssh-copy-id odd`"),
    ],
)
def test_ssh_gives_its_reason(site, sshd, options, reason, fix):
    login = site.host("odd")
    sshd.route("odd", options and login, *options or ())
    headline, _, advice = outage("odd").partition(" / ")
    assert (reason in headline, fix in advice) == (True, True), (headline, advice)


def test_an_ssh_config_made_for_a_person_does_no_harm(site, sshd):
    forward = f"LocalForward 127.0.0.1:{sshd.port} 127.0.0.1:{sshd.closed_port}"
    sshd.route(
        "odd", site.host("odd"), "RequestTTY force", "RemoteCommand tmux", forward, "ExitOnForwardFailure yes"
    )
    assert [run["name"] for run in cli("status", "odd:code", "--json").json["runs"]] == ["feed"]


def test_a_missing_or_older_reviewtop_is_named(site):
    login = site.host("odd")
    login.program.write_text('#!/bin/sh\necho "reviewtop: No such option: $1" >&2; exit 2')
    assert "is older, and cannot stream to this one / Install the same version" in outage("odd")
    refused = cli("why", "odd:code")
    assert (refused.status, refused.out, "is older" in refused.err) == (2, "", True)
    login.program.unlink()
    assert all(
        words in outage("odd") for words in ("reviewtop was not found there", "program under [hosts.odd]")
    )
    site.reciting("odd", protocol=2)
    assert "reviewtop 9.9 there cannot stream" in outage("odd")
    site.set("odd", command=[str(login.home / "docker")])
    assert "docker cannot be run (No such file or directory) / Correct command" in outage("odd")


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([b"You have mail\x1b[2J\n"], "a line that makes no sense: “You have mail\ufffd[2J”"),
        ([b'{"type":"Run","key":1}\n'], "makes no sense"),
        ([b"[" * 100_000 + b"\n"], "makes no sense"),
        ([b"\xff\xfe\n"], "makes no sense"),
        ([encode(Run("k", STUCK, "")).replace(b'00Z"', b'00"')], "makes no sense"),
        ([Ended(0)], "makes no sense: Ended in a list"),
        ([b"x" * (MOST_LINE_BYTES + 1)], "a line of over 8 MiB"),
        ([Failed("config.toml: bad")], "reviewtop there says: config.toml: bad"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_refused_by_name(site, lines, reason):
    site.reciting("odd", *lines, Listed())
    assert reason in outage("odd")


def test_half_a_list_or_an_endless_banner_is_no_answer(site):
    site.reciting("odd", Run("k", STUCK, ""), then="echo 'Broken pipe' >&2")
    assert "the link was lost (Broken pipe)" in outage("odd")
    site.set("odd", command=["sh", "-c", "yes"])
    assert "a banner that does not end" in outage("odd")


@pytest.mark.parametrize("greets", [True, False])
def test_a_host_that_hangs_with_the_link_open(site, monkeypatch, greets):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.3)
    site.reciting("odd", then="exec sleep 600") if greets else site.set(
        "odd", command=["sh", "-c", "exec sleep 600"]
    )
    assert "silent for 0.3s" in outage("odd")


def test_a_host_that_fails_after_each_answer_is_lost_once(site, monkeypatch):
    monkeypatch.setattr(host, "_SOONEST_RETRY_SECONDS", 0.01)
    tries, states = site.folder / "tries", []
    tries.touch()
    site.reciting("odd", Run("k", STUCK, ""), Listed(), b"You have mail\n", then=f"echo >> {tries}")
    hosts = Context(("odd:code",)).workspace.hosts
    hosts.start(lambda: states.append(bool(hosts.by_name["odd"].heard.outage)), by_keys=False, remapped=())
    eventually(lambda: tries.stat().st_size > 3)
    hosts.stop()
    assert states == [False, True]


def test_a_write_that_is_cut_off_does_not_claim_to_have_failed(site):
    site.reciting("odd", then="true")
    result = cli("hold", "odd:code", "--reason", "x", "--yes")
    assert (result.status, "may have been carried out" in result.err) == (2, True)


def test_what_a_host_sends_is_cleaned(site):
    dirt = "a\x1b]0;b\a\u202e\nc"
    finding = Finding("x", Severity.ERROR, dirt, dirt, Ref("/etc/hostname", 1, dirt))
    said = Conclusion(Attention.NEEDS_YOU, dirt, dirt, dirt)
    dirty = replace(STUCK, name=dirt, project=Path(dirt), host="other", conclusion=said, findings=(finding,))
    site.reciting(
        "odd",
        Run("k", dirty, "", extras=Extras(document={"phase": dirt, "host": "other"})),
        Listed((), (finding,)),
    )
    for command in ("status", "doctor", "report"):
        _, out, err = cli(command, "odd:code")
        assert "\ufffd c" in out
        assert not any(bad in out + err for bad in ("\x1b", "\a", "\u202e", "\nc"))
    [run] = cli("status", "odd:code", "--json").json["runs"]
    assert (run["host"], run["phase"]) == ("odd", "a\ufffd]0;b\ufffd\ufffd\nc")
    assert Context(("odd:code",)).snapshot().runs[0].findings[0].ref.file == "odd:/etc/hostname"
    site.reciting("odd", Printed(dirt), Ended(1))
    assert cli("why", "odd:code") == (1, "a\ufffd]0;b\ufffd\ufffd\nc", "")


@pytest.mark.parametrize("hours", [3, -3])
def test_ages_are_right_when_the_clocks_differ(site, hours):
    lag = timedelta(hours=hours)
    there = system_clock().replace(microsecond=0) - lag - timedelta(minutes=10)
    extras = Extras(
        document={"activity": {"executor": iso(there)}, "heartbeat": {"timestamp": iso(there)}},
        metrics={"heartbeat_timestamp_seconds": there.timestamp()},
    )
    sent = replace(STUCK, active_at=there)
    site.reciting("odd", Run("k", sent, "", extras=extras), Listed(), lag=lag)
    [run] = cli("status", "odd:code", "--json").json["runs"]
    snapshot = Context(("odd:code",)).snapshot()
    beaten = snapshot.open(snapshot.runs[0]).output().metrics()["heartbeat_timestamp_seconds"]
    times = (
        parse_time(run["active_at"]).timestamp(),
        parse_time(run["activity"]["executor"]).timestamp(),
        beaten,
    )
    assert times == pytest.approx([(there + lag).timestamp()] * 3, abs=300, rel=0)
    assert run["heartbeat"]["timestamp"] == iso(there)
    assert matter_of(snapshot.runs[0]) == matter_of(sent)
    assert run["next_step"] == "On odd: Start it again."
