import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reviewtop.demo.player import Player
from reviewtop.model.times import iso
from reviewtop.report.markdown import inert
from tests.scenario import START, Scenario, at, cli, git

HOSTILE = "``x` <img src=x> [a](b) **b** @all #12 https://a.example _c_ ~~d~~ :smile: &amp; \\\n# title"


def missing(text, *parts):
    return [part for part in parts if part not in text]


def test_the_report_tells_the_night(tmp_path):
    player = Player(tmp_path / "shop", START)
    player.advance(at(40))
    report = cli("report", *player.projects, "--now", iso(at(40))).out
    assert not missing(
        report,
        "auth-refresh, NEEDS YOU:** DEADLOCK on 2.3",
        "### Finished: 5 tasks",
        "**2.2** Revoke tokens at logout (09:02)",
        "Revoke tokens at logout (09:02)\n- ",
        "**2.3** Rotate refresh tokens: failed 5 times, still open",
        "4m old, limit 10m",
        "signals.jsonl:11",
        "3 rounds, 2 deferred",
        "**1.2** Add the refresh_tokens table: failed once, then passed",
        "stopped since 09:29 under a DEADLOCK on 2.3",
        "### Left: 4 tasks",
        "### Findings",
        "## catalogue/search-index",
    )
    assert report.index("## What needs you") < report.index("### ")
    assert "None." not in report
    later = cli("report", tmp_path / "shop", "--now", iso(at(40)), "--since", "20m").out
    assert missing(later, "### Finished", "**1.2**") == ["### Finished", "**1.2**"]
    assert "Nothing happened in totals (done), checkout-docs (done)." in later.replace(
        "checkout-docs (done), totals", "totals (done), checkout-docs"
    )
    assert "Hop 3, to totals-reviewer: pass" in cli("report", tmp_path / "shop", "--run", "totals").out


def test_the_json_has_the_same_story(scenario):
    scenario.commit(0)
    scenario.check(5, "1.1")
    scenario.commit(5, "Parse it")
    scenario.check(205, "1.2")
    scenario.commit(205, "Store them")
    Scenario(scenario.root, "other").finish(-600)
    (scenario.root / "specs/.current-spec").write_text("feed")
    digest = cli("report", scenario.root, "--json", "--now", iso(at(206)), "--since", iso(at(1))).json
    (run,) = digest["runs"]
    assert [tick["task"] for tick in run["finished"]] == ["1.1", "1.2"]
    assert run["commits"][-1]["commit"] == git(scenario.root, "rev-parse", "HEAD")
    assert [(s["start"], s["end"], s["cause"]) for s in run["standstills"]] == [
        (iso(at(5)), iso(at(205)), "silence")
    ]
    assert ([task["id"] for task in run["left"]], [quiet["name"] for quiet in digest["quiet"]]) == (
        ["1.3"],
        ["other"],
    )


def test_agent_text_stays_text(scenario):
    scenario.beat(1, HOSTILE)
    scenario.fail(2)
    scenario.signal(3, "DEADLOCK", task=HOSTILE, reason=HOSTILE, sender=HOSTILE, status=HOSTILE)
    scenario.commit(4, HOSTILE)
    tokens = MarkdownIt().enable("strikethrough").parse(scenario.cli("report", 5).out)
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    live = ("@all", "#12", "https://", ":smile:")
    assert {token.type for token in inline if any(word in token.content for word in live)} == {"code_inline"}
    assert any("<img src=x> [a](b) **b**" in token.content for token in inline if token.type == "text")


@given(st.text("ab1 .-+=>#`*_\\[]()<!~|&@:", min_size=1, max_size=25))
def test_any_words_read_the_same_and_open_nothing(words):
    tokens = MarkdownIt().enable("strikethrough").parse(f"- x\n- {inert(words)} end")
    assert [token.type for token in tokens].count("inline") == 2
    assert len(tokens) == 12
    assert {child.type for child in tokens[8].children} <= {"text", "code_inline"}
    read = "".join(child.content for child in tokens[8].children)
    assert re.sub("[` ]", "", read) == re.sub("[` ]", "", words) + "end"


def test_an_escalation_written_to_log_and_chat_is_one_item(scenario):
    scenario.fail(1, 5)
    scenario.cli("gate", 10, "--apply")
    assert scenario.cli("report", 11).out.partition("### Fought over")[2].count("“DEADLOCK") == 1


def test_a_gate_that_was_only_asked_is_no_deferral(scenario):
    scenario.fail(1)
    scenario.beat(5)
    scenario.cli("gate", 6)
    assert "Gate checked" not in scenario.cli("report", 7).out
    scenario.cli("gate", 7, "--apply")
    assert "Gate applied" in scenario.cli("report", 8).out
