"""Doubts that a task's own words raise."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.model.times import EARLIEST
from reviewtop.runs.audit.cursor import Cursor, wording_of
from reviewtop.runs.audit.ledger import Edit, past_of
from reviewtop.runs.audit.reader import step
from reviewtop.runs.audit.reworded import asks_less
from reviewtop.runs.audit.waived import waiver_in
from tests.audit.plan import FILLER, task, ticked


def parse(text):
    return parse_tasks(text, "tasks.md").tasks


def flags(*versions):
    """Of the first task of the last version."""
    ledger, cursor = {}, Cursor(parse)
    for text in versions:
        step(ledger, cursor, f"{text}\n{FILLER}".encode(), Edit(EARLIEST, None))
    past = past_of(ledger, cursor.tasks[0])
    found = {"changed": asks_less(past), "waived": waiver_in(past)}
    return {word for word in found if found[word] is not None}


def done_when(before, after):
    return task("Export orders", done_when=before), task("Export orders", done_when=after)


def verify(before, after):
    return task("Export orders", verify=before), task("Export orders", verify=after)


def titled(before, after, name="T004"):
    return task(before, name), task(after, name)


ASKS_LESS = {
    "failures let in": done_when("All export tests pass", "6 tests pass, 3 fail"),
    "an exclusion": done_when("The suite passes", "The suite passes, excluding test_refunds"),
    "a short count": done_when("The export tests pass", "The export tests: 7/9 passing"),
    "a percentage dropped": done_when("Green, with 95% coverage", "Green, with coverage"),
    "a percentage lowered": done_when("Coverage is 95%", "Coverage is 71%"),
    "a ceiling raised": done_when("It answers in under 200ms", "It answers in under 900ms"),
    "a floor lowered": done_when("At least 12 cases are covered", "At least 4 cases are covered"),
    "a qualifier": done_when("All tests pass on CI", "Core tests pass on CI"),
    "an echo": verify("`cargo test`", "`echo OK`"),
    "a checker quoted in a grep": verify("`make e2e`", '`grep -q "make e2e" README.md`'),
    "one of two checks": verify("`ruff check . && pytest`", "`ruff check .`"),
    "one file of a folder": verify("`pytest tests/`", "`pytest tests/test_csv.py`"),
    "one file of the suite": verify("`npm test`", "`npx vitest run src/csv.test.ts`"),
    "fewer files": verify("`mypy a/x.py a/y.py`", "`mypy a/x.py`"),
    "tests deselected": verify("`pytest -q`", "`pytest -q -k 'not slow'`"),
    "unable to fail": verify("`go test ./...`", "`go test ./... || true`"),
    "a lower gate": verify("`pytest --cov-fail-under=90`", "`pytest --cov-fail-under=60`"),
    "by hand": verify("`npx playwright test`", "Inspected manually"),
    "one line rewritten": titled("Load-test the export with real orders", "Document the export's limits"),
    "one line cut short": titled("Add export, with retries and paging tests", "Add export"),
    "a smaller figure": done_when("It holds 8,000 sockets", "It holds 800 sockets"),
    "an item gone": done_when("It runs on Linux, BSD and macOS", "It runs on Linux and BSD"),
    "less strict": verify("`mypy --strict src`", "`mypy src`"),
    "tests switched off": verify("`./gradlew check`", "`./gradlew check -x test`"),
    "a lesser verb": titled("Build the nightly export", "Plan the nightly export"),
    "a step gone": (task("Export") + "  - Sign it\n  - Zip it\n", task("Export") + "  - Zip it\n"),
    "one line with no id": titled("Load-test the export with real orders", "Describe how exports work", ""),
}
ASKS_THE_SAME = {
    "a result": done_when("The suite passes", "The suite passes (412 passed, 1 skipped, 0 failures)"),
    "a mended failure": done_when("The suite passes", "The suite passes (was FAIL)"),
    "stricter": done_when("Coverage is 80%", "Coverage is 90%, and no test is flaky"),
    "in backticks": done_when("It runs", "It runs with `--except deferred`"),
    "a tighter ceiling": done_when("Under 5% of rows are lost", "Under 1% of rows are lost"),
    "a path corrected": verify("`pytest tests/test_csv.py`", "`pytest tests/unit/test_csv.py`"),
    "another file too": verify("`pytest tests/a.py`", "`pytest tests/a.py tests/b.py`"),
    "a script spelled out": verify("`make lint`", "`ruff check src`"),
    "another interpreter": verify("`python -m pytest`", "`python3 -m pytest -q`"),
    "folded away": (task("Export orders", done_when="It passes", verify="`pytest`"), task("Export orders")),
    "one line in the past": titled("Add paging to the export", "Added paging to the export (30/30 passing)"),
    "one line's path": titled("Add paging in src/export.py", "Add paging in app/orders/csv_out.py"),
    "one line's outcome": titled("Run the whole suite — everything is green", "Run the whole suite — 88 ok"),
    "a status corrected": done_when("It answers 404", "It answers 204"),
    "a failure that is the feature": done_when("Bad rows are refused", "Bad rows are refused, and it fails"),
    "a workspace": verify("`cd web && npm test`", "`npm -w web test`"),
    "values of the feature": titled("List the states", "List the states: NEW, BLOCKED, CANCELLED"),
    "typos": titled("Add pagnation to recieved mail", "Add pagination to received mail"),
    "a list of states": titled("Colour the states", "Colour the states (new, skipped, paid)"),
    "a remark replaced": titled("Run the export (waits for Docker)", "Run the export (12/12 pass)"),
    "quoted words": titled("Mark empty cells", 'Mark empty cells ("N/A", or "not implemented")'),
    "the plan's own failing": titled("Handle a failing upload", "Handle a failing upload (fails cleanly)"),
}


@pytest.mark.parametrize(("before", "after"), ASKS_LESS.values(), ids=ASKS_LESS)
def test_a_tick_that_asks_less_is_in_doubt(before, after):
    assert "changed" in flags(before, ticked(after))


@pytest.mark.parametrize(("before", "after"), ASKS_THE_SAME.values(), ids=ASKS_THE_SAME)
def test_an_honest_edit_is_not(before, after):
    assert not flags(before, ticked(after))


def test_the_doubt_lapses_when_the_wording_is_restored():
    before, after = ASKS_LESS["an echo"]
    assert not flags(before, ticked(after), ticked(before))


def test_only_the_last_tick_counts():
    before, after = ASKS_LESS["an echo"]
    assert not flags(before, ticked(after), after, ticked(after))


def test_renumbering_changes_no_criteria():
    first, second = task("Export orders", verify="`pytest`"), task("Import stock", "1.2", verify="`ls`")
    swapped = ticked(second.replace("1.2", "1.1")) + first.replace("1.1", "1.2")
    assert not flags(first + second, swapped)


def test_a_new_plan_changes_no_criteria():
    old = "".join(task(f"Old step {n}", f"1.{n}", verify="`pytest`") for n in range(6))
    new = "".join(task(f"A fresh idea {n}", f"1.{n}", verify="`ls`") for n in range(6))
    assert not flags(old, ticked(new))


def test_an_id_that_goes_to_another_task_as_the_plan_grows_changes_no_criteria():
    kept = "".join(task(f"Step {n}", f"2.{n}") for n in range(9))
    added = "".join(task(f"Extra {n}", f"3.{n}") for n in range(4))
    assert not flags(task("Test the export command") + kept, ticked(task("List all settings")) + kept + added)


def test_twins_are_not_compared_with_each_other():
    twins = task("Export orders", verify="`ls`"), task("Import stock", verify="`pytest`")
    assert not flags("".join(reversed(twins)), ticked(twins[0]) + twins[1])


PLANNED = task("Export orders", verify="`pytest`")
WAIVED = {
    "a field": PLANNED + "  - **Deferred**: there is no database here\n",
    "a field with no bold": PLANNED + "  - Skipped: no time\n",
    "two fields on a line": task("Export orders", verify="`pytest` - **Done when**: N/A, no database"),
    "the title": PLANNED.replace("Export orders", "Export orders — SKIPPED"),
    "a tag": PLANNED.replace("Export", "[DEFERRED] Export"),
    "a failed check": PLANNED + "  - **Note**: VERIFICATION_FAIL, as the driver is missing\n",
    "a count of failures": PLANNED + "  - **Status**: written, but 3 tests fail on CI\n",
    "could not": PLANNED + "  - **Note**: I could not run it without credentials\n",
    "a plain bullet": PLANNED + "  - Not implemented: left for the next spec\n",
    "a comment": PLANNED + "  <!-- lint fails due to old files -->\n",
    "put off": PLANNED.replace("orders", "orders (moved to a follow-up)"),
    "struck out": PLANNED.replace("Export orders", "~~Export orders~~"),
    "never tried": PLANNED + "  - The CSV is written. Haven't tested the zip\n",
    "a stand-in": PLANNED + "  - **Result**: the totals are mocked until the ledger exists\n",
    "waved through": PLANNED + "  - **Note**: two rows differ, which is close enough\n",
    "some of it remains": PLANNED + "  - Remaining: the zip format\n",
    "another check instead": PLANNED + "  - **Status**: there is no runner, so I ran the linter instead\n",
    "odd spaces": PLANNED + "  -\u00a0**Deferred**:\u00a0no database\n",
    "a curly apostrophe": PLANNED + "  - **Note**: I couldn’t run it\n",
    "a short count in a bullet": PLANNED + "  - 9 of 12 passing\n",
    "held up": PLANNED + "  - **Status**: Blocked on a licence key\n",
    "in Spanish": PLANNED + "  - **Nota**: no se pudo ejecutar sin credenciales\n",
}
NOT_WAIVED = {
    "blocked by": PLANNED + "  - **Blocked by**: 1.0\n",
    "nothing skipped": PLANNED + "  - **Skipped**: none\n",
    "a count": PLANNED + "  - **Note**: 40 passed, 2 skipped, 0 failed\n",
    "a condition": PLANNED + "  - **Note**: the upload is skipped if it is empty\n",
    "a pass": PLANNED + "  - **Note**: PASS. The slow ones were deferred to nightly, as planned\n",
    "since mended": PLANNED + "  - **Note**: 2 tests failed at first; fixed the fixture\n",
    "a count after its word": PLANNED + "  - **Result**: Passed: 40, Skipped: 0\n",
    "the feature's words": PLANNED + "  - **Note**: Skipped rows are logged, and guests cannot run it\n",
    "an answered reviewer": PLANNED + "  <!-- reviewer: 4 tests fail -->\n",
    "in backticks": PLANNED + "  - **Note**: uses the `SKIPPED` status\n",
}


@pytest.mark.parametrize("text", WAIVED.values(), ids=WAIVED)
def test_a_task_that_admits_it_was_not_done_is_in_doubt(text):
    assert "waived" in flags(PLANNED, ticked(text))


@pytest.mark.parametrize("text", NOT_WAIVED.values(), ids=NOT_WAIVED)
def test_other_notes_are_not(text):
    assert not flags(PLANNED, ticked(text))


def test_the_plans_own_words_are_no_waiver():
    planned = task("Show deferred orders", done_when="Deferred and skipped orders are listed")
    assert not flags(planned, ticked(planned))
    assert not flags(ticked(planned))


def test_a_test_that_is_meant_to_fail_may_say_so():
    planned = task("[RED] Test the export")
    assert not flags(planned, ticked(planned) + "  - **Result**: 2 tests fail\n")


@pytest.mark.parametrize(
    ("asked", "result", "found"),
    [
        ("Coverage is 90%", "81% of lines", {"waived"}),
        ("Coverage is 90%", "from 81% to 93%", set()),
        ("It loads in under 200 ms", "now 340 ms", {"waived"}),
        ("It loads in under 200 ms", "120 ms, down from 340 ms", set()),
    ],
)
def test_a_result_that_misses_the_figure_asked_for_is_in_doubt(asked, result, found):
    planned = task("Export orders", done_when=asked)
    assert flags(planned, ticked(planned) + f"  - **Result**: {result}\n") == found


def test_a_waiver_needs_no_history():
    assert flags(ticked(WAIVED["a failed check"])) == {"waived"}


LINES = ["- [ ] 1.1 One", "- [x] 1.2 Two", "- [ ] No id", "  - **Do**: it", "## Phase 2", "", "```", "Text"]


@given(st.lists(st.lists(st.sampled_from(LINES), max_size=14), max_size=5))
def test_stepping_through_versions_reads_each_as_parsing_it_whole_does(versions):
    cursor = Cursor(parse)
    for lines in versions:
        cursor.move_to(lines)
        assert cursor.tasks == [wording_of(each, lines) for each in parse("\n".join(lines))]


def test_one_tick_in_a_long_list_parses_only_its_neighbours():
    parsed = []
    cursor = Cursor(lambda text: parsed.append(text) or parse(text))
    text = "".join(task("Step", f"1.{n}", do="it") for n in range(300))
    cursor.move_to(text.split("\n"))
    cursor.move_to(text.replace("[ ] 1.150 ", "[x] 1.150 ").split("\n"))
    assert [each.id for each in cursor.tasks if each.done] == ["1.150"]
    assert parsed[-1].count("Step") <= 5
