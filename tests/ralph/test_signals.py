import json

import pytest

from reviewtop.formats.ralph.parse.signals import parse_signals
from reviewtop.io.jsonl import MAX_RECORD_BYTES

HOLD = '{"type":"control","signal":"HOLD","task":"1.1","status":"active"}'


def parse(text):
    return parse_signals(text, "signals.jsonl")


@pytest.mark.parametrize(
    ("text", "event_lines", "bad_lines"),
    [
        (f"  # {HOLD}\n\n{HOLD}", [3], []),
        (f"{HOLD}{HOLD} {HOLD}\n", [1, 1, 1], []),
        (json.dumps(json.loads(HOLD), indent=2) + f"\n{HOLD}\n", [1, 7], []),
        (f"oops\n{HOLD}\n", [2], [1]),
        (f'{{"reason":\n{HOLD}\n', [2], [1]),
        (f'{HOLD}\n{{"reason":\n', [1], [2]),
        (f"{HOLD} trailing\n", [1], [1]),
        (f"[1]\n{HOLD}\n", [2], [1]),
        (f"{HOLD}\n{HOLD[:30]}", [1], []),
        (f'{HOLD}\n{{\n  "type": "control",\n', [1], []),
    ],
)
def test_the_log_is_a_stream_of_values(text, event_lines, bad_lines):
    log = parse(text)
    assert [event.ref.line for event in log.events] == event_lines
    assert [bad.ref.line for bad in log.bad_lines] == bad_lines


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ({"signal": "hold", "from": "a", "reason": "b", "task": "1.1"}, ("HOLD", "a", "b", "1.1")),
        ({"type": "DEADLOCK", "reviewer": "a", "detail": "b", "taskIndex": 0}, ("DEADLOCK", "a", "b", "0")),
        ({"op": "INDEXING_QUEUED", "source": "a"}, ("INDEXING_QUEUED", "a", "", "")),
        (
            {"type": "security-decision", "agent": "a", "task": ["1", "2"]},
            ("SECURITY-DECISION", "a", "", "1,2"),
        ),
    ],
)
def test_aliases(event, expected):
    (signal,) = parse(json.dumps(event | {"ts": "2026-03-02 09:00"})).events
    assert (signal.name, signal.sender, signal.reason, signal.task) == expected
    assert signal.time.isoformat() == "2026-03-02T09:00:00+00:00"


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (json.dumps({"reason": "x" * MAX_RECORD_BYTES}), "record_too_large"),
        ('{"a":' * 150 + "1" + "}" * 150, "nested_too_deeply"),
        ("[" * 100_000, "nested_too_deeply"),
    ],
    ids=["size", "depth", "unclosed"],
)
def test_a_record_past_a_limit_is_skipped_and_named(line, code):
    log = parse(f"{line}\n{HOLD}\n")
    assert ([bad.code for bad in log.bad_lines], log.count) == ([code], 1)
