import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewtop.ccb.parse.log import read_log
from reviewtop.io.jsonl import MAX_NESTING, MAX_RECORD_BYTES

record_lines = st.dictionaries(st.text(max_size=3), st.text(max_size=9) | st.integers(), max_size=3).map(
    lambda record: json.dumps(record, ensure_ascii=False).encode()
)
logs = st.lists(record_lines | st.binary(max_size=12) | st.sampled_from([b"{", b"}", b"\r"])).map(b"\n".join)


def read(data, earlier=None):
    return read_log(data, "log.jsonl", lambda record, ref: (record, ref.line), earlier)


@pytest.mark.parametrize(
    "data",
    [b'{"a":1}\n{"a":2}', b'{"a":1}\r\n{"a":2}\r\n', b'\xef\xbb\xbf{"a":1}\n{"a":2}\n\n \n'],
    ids=["no final newline", "CRLF", "BOM and blank lines"],
)
def test_files_as_people_save_them_read_like_clean_ones(data):
    log = read(data)
    assert (log.rows, log.problem) == ((({"a": 1}, 1), ({"a": 2}, 2)), None)


def test_only_a_newline_byte_ends_a_line():
    assert read('{"a":"x\u2028y"}\n'.encode()).rows == (({"a": "x\u2028y"}, 1),)


@pytest.mark.parametrize("line", [b'{"a":NaN}', b'{"a":"\\ud800"}', b'{"a":"\xff"}'])
def test_odd_values_do_not_cost_the_row(line):
    assert len(read(line + b"\n").rows) == 1


def test_a_half_written_line_waits_silently():
    log = read(b'{"a":1}\n{"a":')
    assert (len(log.rows), log.problem) == (1, None)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"oops", "bad_record"),
        (b"[1]", "bad_record"),
        (b"{" * 50_000, "bad_record"),
        (b'{"a":"' + b"x" * MAX_RECORD_BYTES + b'"}', "record_too_large"),
        (b'{"a":' + b"[" * (MAX_NESTING + 1) + b"]" * (MAX_NESTING + 1) + b"}", "record_too_deep"),
        (b'{"a":' * 50_000 + b"1" + b"}" * 50_000, "record_too_deep"),
    ],
    ids=["text", "list", "unclosed", "long", "deep", "very deep"],
)
def test_bad_lines_are_skipped_and_reported_once(line, code):
    log = read(b"\n".join([b"{}", line, line, b"{}", b""]))
    assert [number for _, number in log.rows] == [1, 4]
    assert (log.problem.code, log.problem.ref.line) == (code, 2)
    assert "1 later line" in log.problem.message


def test_an_endless_last_line_is_reported_without_its_newline():
    assert read(b"{" + b"x" * MAX_RECORD_BYTES).problem.code == "record_too_large"


@given(logs, st.lists(st.integers(0, 200)))
def test_read_in_pieces_equals_read_whole(data, cuts):
    log = None
    for cut in sorted(cuts):
        log = read(data[:cut], log)
    assert read(data, log) == read(data)


@given(logs, logs)
def test_a_rewritten_file_owes_nothing_to_the_old_one(old, new):
    assert read(new, read(old)) == read(new)
