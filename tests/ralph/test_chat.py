import pytest

from reviewtop.formats.ralph.parse.chat import parse_chat
from tests.scenario import STARTER_CHAT

HEADER = "### [2026-03-02 09:00:00] Reviewer → Executor\n"


def parse(text):
    return parse_chat(text, "chat.md")


@pytest.mark.parametrize(
    ("header", "writer", "addressee", "dated", "signals"),
    [
        (HEADER, "Reviewer", "Executor", True, ()),
        ("### [2026-03-02T09:00Z] a -> b + c | HOLD", "a", "b + c", True, ("HOLD",)),
        ("### [2026-03-02 09:00 UTC] Executor to Humano", "Executor", "Humano", True, ()),
        ("### [2026-03-02 09:00] external-reviewer (cycle 12)", "external-reviewer", "", True, ()),
        ("### [2026-03-02 09:00] Cycle 31 report", "", "", True, ()),
        ("### [2026-03-02 HH:MM:SS] a → b", "a", "b", False, ()),
        ("### [~18:30] a → b", "a", "b", False, ()),
        ("### [YYYY-MM-DD HH:MM:SS] a → b", "a", "b", False, ()),
        ("### [a → b] 10:00:00 | task-1.1 | OVER", "a", "b", False, ("OVER",)),
        ("### [Reviewer] Cycle 2 | 2026-03-02T09:00:00Z", "Reviewer", "", True, ()),
        ("### [Human] CONTINUE", "Human", "", False, ("CONTINUE",)),
        ("### 2026-03-02 14:00", "", "", True, ()),
        ("## 2026-03-02T14:00:00Z | a title", "", "", True, ()),
        ("the end.### [2026-03-02 09:00:00] a → b", "a", "b", True, ()),
    ],
)
def test_header_dialects(header, writer, addressee, dated, signals):
    (message,) = parse(header).messages
    assert (message.writer, message.addressee, bool(message.time), message.signals) == (
        writer,
        addressee,
        dated,
        signals,
    )


@pytest.mark.parametrize(
    "line", ["### [VERIFY] Task 2", "## Results", "### [2.3] title", f"> {HEADER}", f"use `{HEADER}`"]
)
def test_other_headings_are_body_text(line):
    assert len(parse(HEADER + line).messages) == 1


@pytest.mark.parametrize(
    ("body", "signals", "lifts"),
    [
        ("**Signal**: HOLD", ("HOLD",), ()),
        ("- **Signal:** ack", ("ACK",), ()),
        ("[URGENT]\n**Signal**: BLOCKAGE", ("URGENT", "BLOCKAGE"), ()),
        ("**HOLD**: wait", ("HOLD",), ()),
        ("**Signal**: ACK + INVESTIGATING / OVER", ("ACK", "INVESTIGATING", "OVER"), ()),
        ("**Signal**: STILL — DEADLOCK persists", ("STILL",), ()),
        ("**Signal**: HOLD resolved at last", (), ("HOLD",)),
        ("**Signal**: ACK | HOLD | PENDING", (), ()),
        ("The HOLD is lifted.", (), ("HOLD",)),
        ("Wait until the HOLD is lifted.", (), ()),
        ("```\n**Signal**: HOLD\n```", (), ()),
        ("> **Signal**: HOLD\n> HOLD lifted", (), ()),
    ],
)
def test_signal_forms(body, signals, lifts):
    (message,) = parse(HEADER + body).messages
    assert (message.signals, message.lifts) == (signals, lifts)


@pytest.mark.parametrize(
    ("written", "task"),
    [("T19 — 2.3 Rotate", "2.3"), ("T19", "T19"), ("T1.19, V4 (both)", "T1.19, V4"), ("Poll", "")],
)
def test_an_id_is_preferred_to_an_index(written, task):
    assert parse(f"{HEADER}**Task**: {written}").messages[0].task == task


def test_the_starter_samples_are_no_messages_but_their_marker_counts():
    chat = parse(STARTER_CHAT + HEADER + "[HOLD]\n")
    assert len(chat.messages) == 1
    assert [marker.from_starter for marker in chat.markers] == [True, False]


def test_a_stray_fence_hides_nothing_and_identical_headers_are_kept():
    assert [m.signals for m in parse(f"{HEADER}```\n{HEADER}**Signal**: ACK\n").messages] == [(), ("ACK",)]


@pytest.mark.parametrize("line", ["[HOLD]\r", "[HOLD] ", " [HOLD]", "[hold]", "**Signal**: HOLD"])
def test_only_an_exact_line_is_a_marker(line):
    assert parse(f"{HEADER}{line}\n").markers == ()
