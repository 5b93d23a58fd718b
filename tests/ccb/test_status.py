import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewtop.ccb.model import Fault
from reviewtop.ccb.parse.status import (
    CODER_STATUSES,
    REVIEWER_STATUSES,
    findings_in,
    read_status,
    same_findings,
)

statuses = st.sampled_from(REVIEWER_STATUSES)
blank = st.text(" \t\r\n\x0b\x0c\u00a0\u2028")
prose = st.text().filter(lambda text: "status" not in text.casefold())
fragments = ["status", "Status", ":", " ", "\n", "\r", "- ", "**", "`", "pass", "done", "\x1b", "\ufeff"]
near_misses = st.lists(st.sampled_from(fragments)).map("".join)


@pytest.mark.parametrize(
    ("text", "kind", "reason", "line_number"),
    [
        ("", "missing", "is empty", None),
        (" \n\t\n", "missing", "is empty", None),
        ("All good.\n\nstatus: pass", "malformed", "preamble", 1),
        ("All good.", "malformed", "no status line", 1),
        ("\n```\nstatus: pass\n```", "malformed", "code fence", 2),
        ("- status: pass", "malformed", "bullet", 1),
        ("**status: pass**", "malformed", "markup", 1),
        ("`status: pass`", "malformed", "markup", 1),
        ("status: **pass**", "malformed", "markup", 1),
        ("Status: pass", "malformed", "capitals", 1),
        ("status: PASS", "malformed", "capitals", 1),
        ("status:pass", "malformed", "exactly one space", 1),
        ("status:  pass", "malformed", "exactly one space", 1),
        ("status : pass", "malformed", "before the colon", 1),
        ("status: pass.", "malformed", "more text", 1),
        ("status: done", "malformed", "is not pass, rework_required", 1),
        ("pass", "malformed", "no status line", 1),
        ("\u200bstatus: pass", "malformed", "U+200B", 1),
        ("CCB stored this elsewhere", "malformed", "pointer", 1),
        ("status: pass\nstatus: pass", "duplicate", "second status line", 2),
        ("status: pass\n```\n  * STATUS : green\n```", "duplicate", "second status line", 3),
        ("status: pass\u2028status: blocked", "duplicate", "second status line", 2),
    ],
)
def test_a_fault_is_named_and_placed(text, kind, reason, line_number):
    fault = read_status(text, REVIEWER_STATUSES)
    assert (fault.kind, fault.line_number) == (kind, line_number)
    assert reason in fault.reason
    assert fault.line == (text.splitlines()[line_number - 1].strip() if line_number else "")


def test_each_role_has_its_own_statuses():
    assert read_status("status: done", CODER_STATUSES) == "done"
    assert isinstance(read_status("status: pass", CODER_STATUSES), Fault)


def test_a_status_in_the_middle_of_a_later_line_is_harmless():
    assert read_status("status: pass\nexit status: 0\nstatuses: fine", REVIEWER_STATUSES) == "pass"


@given(blank, statuses, blank, prose)
def test_padding_and_prose_keep_the_status(before, status, after, rest):
    assert read_status(f"{before}status: {status}{after}\n{rest}", REVIEWER_STATUSES) == status


@given(prose.filter(str.strip), statuses)
def test_any_preamble_voids_it(preamble, status):
    assert read_status(f"{preamble}\nstatus: {status}", REVIEWER_STATUSES).kind == "malformed"


@given(statuses, prose, st.from_regex(r"[ \t]*[-*+]?[ \t]*(status|Status|STATUS)[ \t]*:.*", fullmatch=True))
def test_any_second_status_line_voids_it(status, between, second):
    assert read_status(f"status: {status}\n{between}\n{second}", REVIEWER_STATUSES).kind == "duplicate"


@given(st.text() | near_misses)
def test_any_text_gives_an_exact_status_or_a_printable_fault(text):
    outcome = read_status(text, REVIEWER_STATUSES)
    if isinstance(outcome, Fault):
        assert outcome.reason
        assert "\x1b" not in outcome.line
    else:
        assert text.strip().splitlines()[0].strip() == f"status: {outcome}"


def test_findings_leave_out_the_scaffolding():
    assert findings_in("status: pass\n\nFindings:\n```\n- one\n```\nTwo: yes") == ("one", "Two: yes")


def test_findings_are_the_same_despite_order_case_and_line_numbers():
    assert same_findings(("a.py:3 leaks", "No test"), ("no test", "a.py:9 leaks"))
    assert not same_findings(("a.py:3 leaks", "No test"), ("No test",))
    assert not same_findings((), ())
