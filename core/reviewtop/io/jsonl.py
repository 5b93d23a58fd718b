"""Decodes JSON objects and files of them, whatever state their writer left them in."""

import json
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

import msgspec

MAX_RECORD_BYTES = 1024 * 1024
MAX_RECORD_LINES = 200
MAX_NESTING = 100
# Garbage is followed onto later lines only this often, so that a file full of it stays linear.
_MOST_FAULTS_FOLLOWED = 1000

Record = dict[str, Any]

_decode_line = msgspec.json.Decoder().decode
_decode_start = json.JSONDecoder().raw_decode


class JsonFault(StrEnum):
    """Each completes "The record ..."."""

    NOT_JSON = "is not JSON"
    NOT_AN_OBJECT = "is not a JSON object"
    TOO_LARGE = f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB"
    TOO_LONG = f"is over the limit of {MAX_RECORD_LINES} lines for one record"
    TOO_DEEP = f"nests more than {MAX_NESTING} deep"


class BadJson(Exception):
    def __init__(self, fault: JsonFault, detail: str = "") -> None:
        super().__init__(f"{fault} ({detail})" if detail else fault)
        self.fault, self.detail = fault, detail


class JsonLine(NamedTuple):
    """One record or fault, with the text that it was read from and the line that it starts on."""

    number: int
    source: str
    value: Record | JsonFault


def decode_object(text: str, longest: int = MAX_RECORD_BYTES) -> Record:
    """Raises `BadJson`."""
    if len(text) > longest:
        raise BadJson(JsonFault.TOO_LARGE)
    try:
        try:
            value = _decode_line(text)
        except (msgspec.DecodeError, ValueError):  # before msgspec 0.21, the first is not the second
            value = json.loads(text)  # Python writes what msgspec refuses: NaN and lone surrogates
    except RecursionError:
        raise BadJson(JsonFault.TOO_DEEP) from None
    except ValueError as error:
        raise BadJson(JsonFault.NOT_JSON, str(error)) from None
    if isinstance(checked := _checked(value, text), JsonFault):
        raise BadJson(checked)
    return checked


def one_per_line(lines: Iterable[str], first_number: int = 1) -> Iterator[JsonLine]:
    """A log that a program wrote."""
    for number, line in enumerate(lines, first_number):
        if line and not line.isspace():
            try:
                yield JsonLine(number, line, decode_object(line))
            except BadJson as bad:
                yield JsonLine(number, line, bad.fault)


class ValueStream:
    """A log that models wrote, read as jq reads it: values may share a line or span several. Lines that
    start with # are comments. After a fault it resumes at the next line."""

    def __init__(self, lines: list[str], first_number: int = 1) -> None:
        self._lines, self._first_number = lines, first_number
        self._next = 0
        self._faults = 0
        self._unsettled_until = 0
        self.ends_midway = False

    @property
    def settled(self) -> bool:
        """Once it is read: whether nothing appended could change how these lines read."""
        return not self._lines[-1] and self._unsettled_until < len(self._lines)

    def __iter__(self) -> Iterator[JsonLine]:
        for index, line in enumerate(self._lines):
            if index < self._next:
                continue
            try:
                yield JsonLine(self._first_number + index, line, decode_object(line))
            except BadJson:
                if line.strip() and not _is_comment(line):
                    yield from self._values_from(index)

    def _values_from(self, index: int) -> Iterator[JsonLine]:
        number, rest = self._first_number + index, self._lines[index].strip()
        while rest:
            source, value = (
                (rest, JsonFault.TOO_LARGE) if len(rest) > MAX_RECORD_BYTES else self._value(rest, index)
            )
            if value is None:
                self.ends_midway = True
                self._next = self._unsettled_until = len(self._lines)
                return
            if isinstance(value, JsonFault):
                self._faults += 1
            yield JsonLine(number, self._lines[index] if isinstance(value, JsonFault) else source, value)
            rest = rest[len(source) :].lstrip()

    def _value(self, text: str, index: int) -> tuple[str, Record | JsonFault | None]:
        """The value that `text` starts with, and its source. None if it is still being written."""
        source, value, stopped_at = _leading_value(text)
        if value is JsonFault.NOT_JSON and stopped_at >= len(text) and self._faults < _MOST_FAULTS_FOLLOWED:
            following = list(islice(self._continuation(index), MAX_RECORD_LINES + 1))
            self._unsettled_until = index + len(following) + 1
            text = "\n".join([text, *following[:MAX_RECORD_LINES]])
            source, value, stopped_at = _leading_value(text)
            cut_short = value is JsonFault.NOT_JSON and stopped_at >= len(text)
            if len(text) > MAX_RECORD_BYTES or (cut_short and len(following) > MAX_RECORD_LINES):
                self._next = self._unsettled_until = index + 1 + sum(1 for _ in self._continuation(index))
                return text, JsonFault.TOO_LARGE if len(text) > MAX_RECORD_BYTES else JsonFault.TOO_LONG
            if isinstance(value, dict) or value is JsonFault.NOT_AN_OBJECT:
                self._next = index + 1 + source.count("\n")
                self._unsettled_until = self._next
        at_the_end = index + text.count("\n", 0, stopped_at) == len(self._lines) - 1
        if value is JsonFault.NOT_JSON and at_the_end and (self._lines[-1].strip() or text.startswith("{\n")):
            return text, None
        return source, value

    def _continuation(self, index: int) -> Iterator[str]:
        """The lines onto which an unfinished value may run: those before the next record."""
        for position in range(index + 1, len(self._lines)):
            line = self._lines[position]
            if line.startswith("{") or line.lstrip().startswith('{"'):
                return
            yield "" if _is_comment(line) else line


def _leading_value(text: str) -> tuple[str, Record | JsonFault, int]:
    """Its source (all of `text` if it does not decode), the value, and where decoding stopped."""
    try:
        value, end = _decode_start(text)
    except RecursionError:
        return text, JsonFault.TOO_DEEP, 0
    except ValueError as error:
        return text, JsonFault.NOT_JSON, getattr(error, "pos", 0)
    return text[:end], _checked(value, text[:end]), end


def _checked(value: object, source: str) -> Record | JsonFault:
    may_nest = len(source) > 2 * MAX_NESTING and source.count("[") + source.count("{") > MAX_NESTING
    if may_nest and _nests_too_deeply(value):
        return JsonFault.TOO_DEEP
    return value if isinstance(value, dict) else JsonFault.NOT_AN_OBJECT


def _nests_too_deeply(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
