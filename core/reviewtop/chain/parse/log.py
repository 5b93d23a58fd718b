"""Turns the bytes of CCB's JSON files into values, whatever state they are in."""

import zlib
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from reviewtop.io.files import MAX_NESTING, MAX_RECORD_BYTES, decode, nests_too_deeply
from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Finding, Ref, Severity

Row = TypeVar("Row")
Record = dict[str, object]

_BOM = b"\xef\xbb\xbf"
_EXCERPT_BYTES = 160


class BadRecord(Exception):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason

    def finding(self, ref: Ref, others: int = 0) -> Finding:
        also = f", along with {plural(others, 'later line')}" if others else ""
        message = f"{ref.label} {self.reason} and was skipped{also}."
        return Finding(
            self.code, Severity.WARNING, message, "Check what wrote it; a chain may be incomplete.", ref
        )


def decode_record(data: bytes) -> Record:
    """One JSON object. Raises `BadRecord`."""
    if len(data) > MAX_RECORD_BYTES:
        raise BadRecord("record_too_large", f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
    data = data.removeprefix(_BOM).strip()
    try:
        value = _decode(data) if data.startswith(b"{") and data.endswith(b"}") else None
        too_deep = data.count(b"{") + data.count(b"[") > MAX_NESTING and nests_too_deeply(value)
    except RecursionError:
        value, too_deep = None, True
    if too_deep:
        raise BadRecord("record_too_deep", f"nests more than {MAX_NESTING} levels deep")
    if not isinstance(value, dict):
        raise BadRecord("bad_record", "is not a JSON object")
    return value


def _decode(data: bytes) -> object:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        pass
    # CCB writes with Python's json, which allows what msgspec refuses: NaN and lone surrogates.
    import json

    try:
        return json.loads(decode(data))
    except ValueError:
        return None


class Log(Struct, Generic[Row], frozen=True):
    """A JSONL file as last read, with enough about its finished lines to skip them next time."""

    finished: tuple[Row, ...] = ()
    unterminated: tuple[Row, ...] = ()
    bad_lines: int = 0
    first_bad: tuple[str, str, Ref] | None = None
    lines: int = 0
    length: int = 0
    checksum: int = 0
    overrun: Finding | None = None  # the unterminated line is already past a limit

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.finished + self.unterminated

    @property
    def problem(self) -> Finding | None:
        if self.first_bad is None:
            return self.overrun
        code, reason, ref = self.first_bad
        return BadRecord(code, reason).finding(ref, self.bad_lines - 1)


def read_log(
    data: bytes, file: str, parse: Callable[[Record, Ref], Row | None], earlier: Log[Row] | None = None
) -> Log[Row]:
    """The rows that `parse` accepts. `earlier` saves work if the file has only grown, and changes nothing."""
    view = memoryview(data)
    if (
        earlier is None
        or len(data) < earlier.length
        or zlib.crc32(view[: earlier.length]) != earlier.checksum
    ):
        earlier = Log()
    rows: list[Row] = []
    start, number = earlier.length, earlier.lines
    bad_lines, first_bad = earlier.bad_lines, earlier.first_bad

    def read_line(end: int) -> list[Row]:
        line = data[start : min(end, start + MAX_RECORD_BYTES + 1)]
        if not line.removeprefix(_BOM).strip():
            return []
        row = parse(decode_record(line), _ref(file, number, line))
        return [] if row is None else [row]

    while (end := data.find(b"\n", start)) >= 0:
        number += 1
        try:
            rows += read_line(end)
        except BadRecord as bad:
            bad_lines += 1
            first_bad = first_bad or (bad.code, bad.reason, _ref(file, number, view[start:end]))
        start = end + 1

    lines, number = number, number + 1
    unterminated, overrun = [], None
    try:
        unterminated = read_line(len(data))
    except BadRecord as bad:
        # A half-written line is judged once its newline arrives, unless nothing could mend it.
        if bad.code != "bad_record":
            overrun = bad.finding(_ref(file, number, view[start:]))
    checksum = zlib.crc32(view[earlier.length : start], earlier.checksum)
    finished = (*earlier.finished, *rows)
    return Log(finished, tuple(unterminated), bad_lines, first_bad, lines, start, checksum, overrun)


def _ref(file: str, number: int, line: bytes | memoryview) -> Ref:
    head = bytes(line[: 2 * _EXCERPT_BYTES]).removeprefix(_BOM).decode(errors="replace")
    return Ref(file, number, one_line(head, _EXCERPT_BYTES))
