"""Turns the bytes of one of CCB's logs into rows, and says what had to be skipped."""

import json
from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from reviewtop.io.files import Digest, decode
from reviewtop.io.jsonl import JsonFault, Record, one_per_line
from reviewtop.model.text import one_line, plural
from reviewtop.model.verdict import Finding, Ref, Severity

Row = TypeVar("Row")

_CODES = {JsonFault.TOO_LARGE: "record_too_large", JsonFault.TOO_DEEP: "record_too_deep"}
_EXCERPT_WIDTH = 160


class Log(Struct, Generic[Row], frozen=True):
    """A JSONL file as last read, with enough about its finished lines to skip them next time."""

    finished: tuple[Row, ...] = ()
    unterminated: tuple[Row, ...] = ()
    first_fault: tuple[JsonFault, Ref] | None = None
    faults: int = 0
    overrun: Finding | None = None  # the unterminated line is already past mending
    unknown_version: Finding | None = None
    lines: int = 0
    digest: Digest = Digest()
    half_written: Ref | None = None

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.finished + self.unterminated

    @property
    def problem(self) -> Finding | None:
        if self.first_fault:
            return skipped(*self.first_fault, others=self.faults - 1)
        return self.overrun or self.unknown_version


def read_log(
    data: bytes,
    file: str,
    parse: Callable[[Record, Ref], Row | None],
    earlier: Log[Row] | None = None,
    version: int = 1,
) -> Log[Row]:
    """The rows that `parse` accepts. `earlier` saves work if the file has only grown, and changes nothing."""
    unread = earlier.digest.growth(data) if earlier else None
    if earlier is None or unread is None:
        earlier, unread = Log(), data
    lines = [decode(line) for line in unread.split(b"\n")]
    finished_lines = earlier.lines + len(lines) - 1
    rows: list[Row] = []
    unterminated: list[Row] = []
    first_fault, faults, overrun, unknown = earlier.first_fault, earlier.faults, None, earlier.unknown_version
    half_written = None
    for number, source, value in one_per_line(lines, earlier.lines + 1):
        ref, finished = (
            Ref(file, number, one_line(source[: 2 * _EXCERPT_WIDTH], _EXCERPT_WIDTH)),
            number <= finished_lines,
        )
        if isinstance(value, dict):
            unknown = unknown or (unknown_version(value, version, ref) if finished else None)
            if (row := parse(value, ref)) is not None:
                (rows if finished else unterminated).append(row)
        elif finished:
            first_fault, faults = first_fault or (value, ref), faults + 1
        elif value in _CODES or "\0" in source:  # a crash leaves zeros where it had yet to write
            overrun = skipped(value, ref)
        else:
            half_written = ref
    digest = earlier.digest.extended(unread[: unread.rfind(b"\n") + 1])
    return Log(
        (*earlier.finished, *rows),
        tuple(unterminated),
        first_fault,
        faults,
        overrun,
        unknown,
        finished_lines,
        digest,
        half_written,
    )


def skipped(fault: JsonFault, ref: Ref, others: int = 0) -> Finding:
    also = f", along with {plural(others, 'later line')}" if others else ""
    message = f"{ref.label} {fault if fault in _CODES else JsonFault.NOT_AN_OBJECT} and was skipped{also}."
    fix = "Check what wrote it; a chain may be incomplete."
    return Finding(_CODES.get(fault, "bad_record"), Severity.WARNING, message, fix, ref)


def unknown_version(record: Record, known: int, ref: Ref) -> Finding | None:
    if (version := record.get("schema_version", known)) == known:
        return None
    message = (
        f"{ref.label} has schema_version {one_line(json.dumps(version), 20)}, and reviewtop knows {known}: "
        "it was read as that, so a chain may be misjudged."
    )
    return Finding("unknown_schema_version", Severity.WARNING, message, "Upgrade reviewtop.", ref)
