from markdown_it import MarkdownIt

from reviewtop.demo.player import Player
from reviewtop.model.times import iso
from tests.scenario import START, at, cli

HOSTILE = "``x` <img src=x> [a](b) **b** @all\n# title"


def test_the_report_tells_the_night(tmp_path):
    Player(tmp_path / "shop", START).advance(at(40))
    report = cli("report", tmp_path / "shop", "--now", iso(at(40))).out
    parts = [
        "**NEEDS YOU**",
        "## What needs a person",
        "DEADLOCK on 2.3",
        "## Deferrals",
        "1m old, limit 10m",
        "signals.jsonl:9",
    ]
    parts += ["## Escalations", "2.3 Rotate refresh tokens`: 3 rounds, 2 deferred", "## Findings"]
    assert [part for part in parts if part not in report] == []
    assert (
        "## Deferrals\n\nNone."
        in cli("report", tmp_path / "shop", "--now", iso(at(40)), "--since", "20m").out
    )
    assert "Hop 3, to `totals-reviewer`: **pass**" in cli("report", tmp_path / "shop", "--run", "totals").out


def test_agent_text_stays_text(scenario):
    scenario.beat(1, HOSTILE)
    scenario.fail(2)
    scenario.signal(3, "DEADLOCK", task=HOSTILE, reason=HOSTILE, sender=HOSTILE, status=HOSTILE)
    inline = [
        child for token in MarkdownIt().parse(scenario.cli("report", 5).out) for child in token.children or ()
    ]
    carriers = {token.type for token in inline if "@all" in token.content or "<img" in token.content}
    assert carriers == {"code_inline"}


def test_an_escalation_written_to_log_and_chat_is_one_item(scenario):
    scenario.fail(1, 5)
    scenario.cli("gate", 10, "--apply")
    section = scenario.cli("report", 11).out.partition("## Escalations\n\n")[2].partition("\n\n")[0]
    assert [line.index("-") for line in section.splitlines()] == [0, 2]


def test_a_gate_that_was_only_asked_is_no_deferral(scenario):
    scenario.fail(1)
    scenario.beat(5)
    scenario.cli("gate", 6)
    assert "Gate asked" not in scenario.cli("report", 7).out
    scenario.cli("gate", 7, "--apply")
    assert "Gate applied" in scenario.cli("report", 8).out
