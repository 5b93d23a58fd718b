"""Files as people save them, files past the limits, and files that are nonsense."""

import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from reviewtop.cli.output import run_json
from reviewtop.formats.ralph.format import Ralph
from reviewtop.formats.ralph.parse.files import PARSERS, RUN_FILES, location_of
from reviewtop.io import files
from reviewtop.journal.store import Journal
from reviewtop.journal.summaries import Shelf
from reviewtop.model.settings import Settings
from reviewtop.model.times import parse_time
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import parse_appended, parse_file
from reviewtop.runs.reading import Reading, Shared
from reviewtop.runs.sources.agents import AgentSource
from reviewtop.runs.sources.git import GitSource
from reviewtop.runs.sources.journal import JournalSource
from tests.scenario import Scenario, at

FRAGMENTS = [
    *[
        "\n",
        "\n",
        "\n",
        "{",
        "}",
        "[",
        "]",
        '"',
        ":",
        ",",
        "|",
        "#",
        "##",
        "###",
        "```",
        "<!--",
        "-->",
        "→",
        "**",
        "-",
        "1.1",
        "T2",
        "²",
        "é",
        "\x1b[31m",
        "\r",
        "\x00",
        "\u2028",
    ],
    *(
        "- [ ] ",
        "- [x] 1.2 ",
        "  - **Do**: ",
        "## Blockers\n",
        "## Learnings\n",
        "[HOLD]\n",
        "**Signal**: ",
        "**Task**: ",
    ),
    *(
        "DEADLOCK",
        "RESOLVED",
        "FAIL",
        "PASS",
        "2026-03-02T09:00:00Z",
        "0001-01-01T00:00+23:00",
        "\n- status: ",
    ),
    *(
        "\n- reviewed_at: ",
        "### [task-1.2] ",
        "### [2026-03-02 09:00] Reviewer → Human\n",
        "| FAIL | major | ",
    ),
    '{"type":"control","signal":"ALIVE","timestamp":"2026-03-02T09:00:00Z"}\n',
    '{"type":"control","signal":"ALIVE","timestamp":[],"task":{},"reason":"\\u001b\\ud800"}\n',
    '{"signal":"HOLD","status":"active","taskIndex":1}\n',
    '{"phase":"execution","taskIndex":9,"fixTaskMap":{"1":{"fixTaskIds":["1"]}}}',
]
CONTENTS = (
    st.lists(st.sampled_from(FRAGMENTS), max_size=40).map(lambda parts: "".join(parts).encode()) | st.binary()
)


@contextmanager
def spec_folder(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, ".specify/specs/feed" if "speckit" in name else "specs/feed")
        folder.mkdir(parents=True)
        yield folder


def reading(folder):
    journal = Journal()
    shelf = Shelf(journal.path.parent)
    shared = Shared(GitSource(), JournalSource(journal), AgentSource(journal), Settings(), shelf)
    return Reading(Ralph(), location_of(folder), folder, shared, waits=True)


def judged(read):
    read.refresh()
    return run_json(read.judge(Placement(read.reader.files.folder), at(5)), at(5))


def strings(value):
    if isinstance(value, dict | list):
        return [s for item in (value.values() if isinstance(value, dict) else value) for s in strings(item)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("name", PARSERS)
@given(data=CONTENTS)
def test_no_contents_raise_or_let_a_control_character_through(name, data):
    with spec_folder(name) as folder:
        (folder / name).write_bytes(data)
        run = judged(reading(folder))
    assert "internal_error" not in strings(run["findings"])
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "".join(strings(run)))


@pytest.mark.parametrize("name", PARSERS)
@settings(max_examples=30)
@given(data=CONTENTS, cuts=st.lists(st.integers(0, 400), max_size=4))
def test_a_file_read_in_pieces_ends_up_equal_to_the_file_read_whole(name, data, cuts):
    with spec_folder(name) as folder:
        in_pieces, whole = reading(folder), reading(folder)
        for cut in (*sorted(cuts), len(data)):
            (folder / name).write_bytes(data[:cut])
            in_pieces.refresh()
        results = judged(in_pieces), judged(whole)
        if name in whole.reader.files.unreadable:  # then the last good value stands, and says so
            results = [[p.code for p in each.reader.files.problems] for each in (in_pieces, whole)]
        assert results[0] == results[1]


@given(
    st.lists(st.sampled_from([*FRAGMENTS[:9], *FRAGMENTS[-4:], "{\n", '"a":1\n', "}\n"]), max_size=12),
    st.integers(0, 12),
)
def test_a_signal_log_resumed_after_an_append_equals_the_log_parsed_whole(parts, cut):
    def facts(log):
        return log.events, log.bad_lines, list(reversed(log.heartbeats)), log.heartbeats.times

    head, tail, log = "".join(parts[:cut]).encode(), "".join(parts[cut:]).encode(), PARSERS["signals.jsonl"]
    resumed = parse_appended(log, "log", tail, parse_file(log, "log", head))
    assume(resumed)
    assert facts(resumed.value) == facts(parse_file(log, "log", head + tail).value)


def test_a_log_of_whole_lines_is_resumed_and_not_parsed_again(scenario, monkeypatch):
    scenario.beat(0)
    read = reading(scenario.folder)
    read.refresh()
    monkeypatch.setattr("reviewtop.runs.sources.files.parse_file", None)
    scenario.beat(1)
    assert judged(read)["counts"]["signals"] == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n", "  \n"),
        lambda text: (
            text.replace("status: FAIL", "Status: fail")
            .replace("[x]", "[X]")
            .replace("Signal**: HOLD", "signal**: Hold")
        ),
        lambda text: re.sub(r"2026-03-02T(\d\d:\d\d:\d\d)Z", r"2 Mar 2026 \1 UTC", text),
        lambda text: text.replace("the feed", "フィード ленту"),
    ],
    ids=[
        "bom",
        "crlf",
        "cr",
        "no-final-newline",
        "blank-lines",
        "trailing-spaces",
        "case",
        "dates",
        "scripts",
    ],
)
def test_a_resaved_run_reads_the_same(scenario, resave):
    def facts():
        run = scenario.status(30)
        blockers = [(blocker["source"], blocker["signal"], blocker["task"]) for blocker in run["blockers"]]
        return (
            run["tasks"]["done"],
            run["counts"],
            run["convergence"],
            run["heartbeat"]["age_seconds"],
            run["phase"],
            blockers,
        )

    scenario.check(1, "1.1")
    scenario.beat(2)
    scenario.fail(3, 20, task="1.2")
    scenario.say(21, "HOLD", task="1.2")
    scenario.signal(22, task="1.3")
    scenario.write(".progress.md", "## Blockers\n- no database\n")
    clean = facts()
    for name in PARSERS.keys() & set(RUN_FILES):
        scenario.write(name, resave(scenario.read(name)))
    assert facts() == clean


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named(scenario, encoding):
    scenario.write("tasks.md", "- [ ] 1.1 Añadir más\n".encode(encoding))
    assert "not_utf8" in scenario.codes(1)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *(
            (same, at(0))
            for same in (
                "2026-03-02 09:00",
                "2026-03-02t09:00:00z",
                "2026/3/2 9:00 am",
                "2026-03-02T10:00+01:00",
            )
        ),
        *(
            (same, at(0))
            for same in ("Mon, 02 Mar 2026 09:00:00 +0000", "March 2, 2026 9:00", " 2026-03-02 09:00:00 UTC ")
        ),
        *(
            (bad, None)
            for bad in (
                "02/03/2026 09:00",
                "2026-03-02T17:XX:00Z",
                "$(date -u)",
                "2026-13-01",
                "0001-01-01",
                5,
            )
        ),
    ],
)
def test_spellings_of_a_time(written, expected):
    assert parse_time(written) == expected


@pytest.mark.parametrize("name", [name for name in PARSERS if not name.endswith("state.json")])
@pytest.mark.parametrize(
    "unit", ["{", "{\n", " [\n", "```\n", "|", " ", "- [ ] [", "### [", "*", "<!--\n", "HOLD is "]
)
def test_a_flood_of_one_token_finishes_and_what_follows_is_read(name, unit):
    """At this size a quadratic parser would not finish at all."""
    flood = unit * (20_000 if "\n" in unit else 300_000) + "\n-->\n"
    last = (
        '- [ ] 1.1 a\n## Blockers\n- b\n### [1.1] t\n- status: FAIL\n### [10:00] a → b\n{"signal":"HOLD"}\n'
    )
    with spec_folder(name) as folder:
        (folder / name).write_text(flood + last)
        run = judged(reading(folder))
    counts = run["counts"]
    assert (
        run["tasks"]["total"]
        or counts["signals"]
        or counts["messages"]
        or counts["reviews"]
        or run["blockers"]
    )


def test_a_file_over_the_size_limit_gets_a_finding_and_spoils_no_other_run(scenario):
    other = Scenario(scenario.root, "other")
    with open(scenario.folder / "chat.md", "wb") as sparse:
        sparse.truncate(files.MAX_FILE_BYTES + 1)
    assert "file_too_large" in scenario.codes(1)
    assert (scenario.run(1).case.files.tasks.total, other.codes(1)) == (3, [])


def test_a_file_over_the_line_limit_gets_a_finding(scenario):
    scenario.write("chat.md", "\n" * (files.MAX_FILE_LINES + 1))
    assert scenario.codes(1) == ["file_too_large"]


def test_a_watched_file_can_grow_past_the_limit_of_lines_and_shrink_back(scenario, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_LINES", 100)
    workspace, seen = scenario.workspace(), []
    for lines in (60, 100, 101, 102, 100):
        scenario.write("chat.md", "x\n" * lines)
        workspace.refresh()  # a file that shrank is believed at the second look
        seen.append([finding.code for finding in workspace.read_once(at(1)).runs[0].findings])
    assert seen == [[], [], ["file_too_large"], ["file_too_large"], []]


@pytest.mark.parametrize("paint", ["\x1b[1;31m{}\x1b[0m", "\x1b[38;2;1;2;3m\x1b[K{}\x1b(B\x1b[m"])
def test_colour_codes_hide_no_entry(scenario, paint):
    scenario.check(1, "1.1")
    scenario.fail(2)
    scenario.say(3, "DEADLOCK")
    for name in ("tasks.md", "task_review.md", "chat.md"):
        scenario.write(name, "".join(f"{paint.format(line)}\n" for line in scenario.read(name).splitlines()))
    run = scenario.status(4)
    assert (run["tasks"]["done"], run["tasks"]["total"], run["counts"]["reviews"]) == (1, 3, {"FAIL": 1})
    assert run["cause"] == "chat_deadlock"


def test_a_record_over_the_line_limit_names_it_once_and_what_follows_is_read(scenario):
    scenario.write(
        "signals.jsonl", "{\n" + "".join(f'  "key{n}": 1,\n' for n in range(300)) + '  "last": 1\n}\n'
    )
    scenario.signal(1)
    run = scenario.run(2)
    assert [(f.code, "200 lines" in f.message) for f in run.findings] == [("record_too_large", True)]
    assert len(run.case.facts.loop_gate.counted) == 1
