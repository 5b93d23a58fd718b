import pytest

from reviewtop.formats.ralph.parse.tasks import parse_tasks
from reviewtop.runs.tasks import TaskNames


def tasks(text):
    return [(task.id, task.done) for task in parse_tasks(text, "tasks.md").tasks]


@pytest.mark.parametrize(
    "task_id",
    ["1.1", "1.10", "2.18.7.1", "1.5a", "1.G", "6.B.1", "V4", "V2b", "VE1", "VF", "V-P1", "T001", "C2-FIX"],
)
def test_every_style_of_id(task_id):
    assert tasks(f"- [ ] {task_id} [VERIFY] Do it\n") == [(task_id, False)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- [X] 1.1 a", [("1.1", True)]),
        ("- [~] 1.1 a\n- [BLOCKED] 1.2 b", [("1.1", False), ("1.2", False)]),
        ("- [x] - [x] 2.12.4 a", [("2.12.4", True)]),
        ("- [ ] **T001**: a", [("T001", False)]),
        ("- [ ] [P] 1.2 a", [("1.2", False)]),
        ("- [ ] E2E tests pass", [("", False)]),
        ("- [P] marks parallel work\n- [VERIFY] marks checks\n- [x](link)", []),
        ("- [ ] 1.1 a\n- [x] 1.1 again", [("1.1", False), ("1.1", True)]),
        (" - [x] 4.1 a\n  - **Do**: b", [("4.1", True)]),
        ("  - [x] 4.1 a\n  - **Do**: b", [("4.1", True)]),
        ("- [ ] 1.1 a\n  - [x] 1.1.1 sub\n  - **Verify**: b", [("1.1", False)]),
        ("```\n- [ ] 1.1 sample\n```\n- [ ] 1.2 a", [("1.2", False)]),
        ("- [ ] 1.1 a\n  ```\n- [ ] Tests pass\n  ```\n- [ ] 1.2 b", [("1.1", False), ("1.2", False)]),
        (
            "- [ ] 1.1 a\n  ```text\n  never closed\n- [ ] 1.2 b\n- [ ] note",
            [("1.1", False), ("1.2", False), ("", False)],
        ),
        (
            "- [ ] 1.1 a\n  `gh pr create --body \"$(cat <<'EOF'\n## Plan\n- [x] VE holds\n- [ ] CI\nEOF\n)\"`\n- [ ] b",
            [("1.1", False), ("", False)],
        ),
        ("- [ ] 1.1 a\n  cat <<-END > notes.md\n- [x] Read\n  END\n", [("1.1", False)]),
        ("- [ ] 1.1 Parse `<<EOF`\n- [ ] note\n", [("1.1", False), ("", False)]),
        (
            "- [x] 1.1 a\n  cat <<EOF\n- [ ] 1.2 b\n  cat <<EOF\n- [x] note\nEOF",
            [("1.1", True), ("1.2", False)],
        ),
    ],
)
def test_what_counts_as_a_task(text, expected):
    assert tasks(text) == expected


def test_a_task_keeps_its_title_phase_and_lines():
    text = "## Phase 2: Ship\n\n- [ ] 1.1 [VERIFY] [/bold] z [b +\n  - **Do**: x\n\n## Notes\n"
    (task,) = parse_tasks(text, "tasks.md").tasks
    assert (task.label, task.phase) == ("1.1 [VERIFY] [/bold] z [b +", "Phase 2: Ship")
    assert (task.ref.line, task.ref.last_line) == (3, 4)


def test_the_harness_pointer_skips_upper_case_boxes_and_is_blind_to_fences():
    listed = parse_tasks("- [X] 1.1 a\n```\n- [ ] sample\n```\n- [ ] 1.2 b\n", "tasks.md")
    assert [task and task.id for task in map(listed.pointed_at, range(3))] == [None, "1.2", None]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("task-1.1", ("1.1",)),
        ("T1.10", ("1.10",)),
        ("task 1.2", ("1.2",)),
        ("task-T077", ("T077",)),
        ("TVE1", ("VE1",)),
        ("T1.1, T1.2 + VE1", ("1.1", "1.2", "VE1")),
        ("1.1-1.10", ("1.1", "1.2", "1.10")),
        ("task-1.2-UPDATE", ("1.2",)),
        ("V-P1", ("V-P1",)),
        ("task-9.9", ("9.9",)),
        ("DEEP-REVIEW", ("DEEP-REVIEW",)),
        ("ALL", ("all",)),
    ],
)
def test_references_to_tasks(written, expected):
    assert TaskNames(["1.1", "1.2", "1.10", "T077", "VE1", "V-P1"]).resolve(written) == expected
