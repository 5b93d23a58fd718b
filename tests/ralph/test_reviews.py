import pytest

from reviewtop.formats.ralph.parse.reviews import parse_reviews

TABLE = "| status | severity | reviewed_at | task_id | criterion_failed | evidence | fix_hint | resolved_at |\n|--|--|\n"
GATE_TABLE = "| Task | Quality Gate | Result | Evidence |\n|---|---|---|---|\n"


def parse(text):
    return parse_reviews(text, "task_review.md")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("### [task-1.2] t\n- status: PASS (corrected)", [("task-1.2", "PASS")]),
        ("### task-1.2 t\n- **Status**: fail", [("task-1.2", "FAIL")]),
        ("### [V1] t\n#### Verdict\n- **status:** WARNING", [("V1", "WARNING")]),
        ("### [task-1.2] A title — FAIL", [("task-1.2", "FAIL")]),
        ("### [task-1.2] Why the FAIL path matters\nprose", []),
        ("<!--\n### [task-0] sample\n- status: FAIL\n-->\n## Reviews\n- status: FAIL | WARNING | PASS", []),
        (
            "### [1.1] t\n- status: FAIL\n- evidence: a --> b\n### [1.2] t\n- status: PASS",
            [("1.1", "FAIL"), ("1.2", "PASS")],
        ),
        (
            TABLE
            + "| [STATUS] | [severity] | [ISO timestamp] | [task_id] |\n| FAIL | major | 2026-03-02 | 1.1 |",
            [("1.1", "FAIL")],
        ),
        (TABLE + "| PASS | 2026-03-02T09:00:00Z | task-43 | - | ok |", [("task-43", "PASS")]),
        (GATE_TABLE + "| 1.1 | a | b | [PASS] | ok |", [("1.1", "PASS")]),
        (GATE_TABLE + "| 1.1 | a | FAIL | no |\n### [task-1.1] t\n- status: FAIL", [("task-1.1", "FAIL")]),
        ("| Module | Claim | Result |\n|---|---|---|\n| trip | all | PASS |", []),
    ],
)
def test_dialects(text, expected):
    assert [(review.task, review.status) for review in parse(text)] == expected


def test_a_block_keeps_its_fields_and_lines():
    text = "\n### [1.1] t\n- status: FAIL\n- severity: Critical\n- evidence: |\n  one\n  two\n- fix_hint: N/A\n\n"
    (review,) = parse(text)
    assert (review.severity, review.evidence, review.fix_hint) == ("critical", "one\ntwo", "")
    assert (review.ref.line, review.ref.last_line) == (2, 8)


def test_bars_inside_evidence_do_not_shift_the_last_columns():
    (review,) = parse(TABLE + "| FAIL | major | 2026-03-02 | 1.1 | c | ls | wc | mend it | 2026-03-03 |")
    assert (review.evidence, review.fix_hint, review.resolved) == ("ls | wc", "mend it", True)


@pytest.mark.parametrize(
    ("written", "resolved"),
    [
        ("2026-03-02T09:00:00Z (by hand)", True),
        ("already-handled", True),
        ("2 March 2026", True),
        ("", False),
        ("pending", False),
        ("<!-- 2026-03-02 -->", False),
    ],
)
def test_only_a_date_resolves(written, resolved):
    assert parse(f"### [1.1] t\n- status: FAIL\n- resolved_at: {written}")[0].resolved is resolved
