import pytest

from reviewtop.formats.ralph.parse.progress import parse_progress
from reviewtop.formats.ralph.parse.state import parse_state
from reviewtop.io.files import Unreadable


def texts(notes):
    return [note.text for note in notes]


def test_sections_repeat_take_suffixes_and_vary_in_case():
    text = "## learnings (design)\n- one\n## Current Task\nold\n### Learnings\n1. **two**\n## Current\n1.2 new\n## Completed\n- [x] 1.1 a"
    progress = parse_progress(text, ".progress.md")
    assert texts(progress.learnings) == ["one", "two"]
    assert (texts(progress.current), texts(progress.completed)) == (["1.2 new"], ["1.1 a"])
    assert progress.learnings[1].ref.line == 6


@pytest.mark.parametrize(
    "line", ["- None currently", "(none)", "- None. All settled", "None for now", "- ~~old~~", "---"]
)
def test_the_ways_to_say_no_blockers(line):
    assert parse_progress(f"## Blockers\n{line}\n", ".progress.md").blockers == ()


def test_appended_notices_are_found_even_when_glued_and_are_no_learnings():
    text = "## Learnings\n- oneCOORDINATOR BLOCKED: hold\n<!-- REVIEWER INTERVENTION [task-1.1] -->\nfix_hint: x\n"
    progress = parse_progress(text, ".progress.md")
    assert texts(progress.notices) == ["COORDINATOR BLOCKED: hold", "REVIEWER INTERVENTION [task-1.1]"]
    assert progress.learnings == ()


def test_state_fields_may_be_null_or_of_another_type():
    state = parse_state(
        '{"phase": null,\n"taskIndex": "3", "chat": [], "fixTaskMap": {"1": 2}, "maxTaskIterations": null}',
        "s",
    )
    assert (state.phase, state.task_index, state.max_task_iterations) == (None, 3, 5)
    assert state.ref("taskIndex").line == 2


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "state_unparsable"),
        ("{}{}", "state_unparsable"),
        ("[]", "state_unparsable"),
        ("[" * 9999, "nested_too_deeply"),
    ],
    ids=["empty", "two objects", "a list", "deep"],
)
def test_an_unusable_state_names_its_cause(text, code):
    with pytest.raises(Unreadable) as raised:
        parse_state(text, "s")
    assert raised.value.finding.code == code
