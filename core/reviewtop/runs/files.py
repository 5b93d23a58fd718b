"""Where a run's files are, and each of them parsed or failed."""

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.io.files import Unreadable, decode
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity


class Location(Struct, frozen=True):
    """A format names each file by its role in the run. The files may lie anywhere."""

    folder: Path  # its id, which keys the journal
    files: Mapping[str, str]  # by role, as a path from the folder
    ticks: str  # the role of the file whose versions tell when tasks were ticked
    others: str = ""  # a pattern for more files in the folder, of which only the times count
    title: str = ""  # if it is not called as its folder is
    papers: str = ""  # a pattern for those of the others that are journalled, to be read once they have gone

    @property
    def id(self) -> str:
        return str(self.folder)

    @property
    def name(self) -> str:
        return one_line(self.title or self.folder.name)

    def path(self, role: str) -> str:
        """One of the `others` is its own role."""
        return os.path.normpath(os.path.join(self.folder, self.files.get(role, role)))


class Parser(Struct, frozen=True):
    """How one role's file is read. A file with no parser counts by its time alone."""

    parse: Callable[[str, str], Any]  # given its text and its path; it may raise `Unreadable`
    # The rest is optional. For a file that grows: its value after more text, or None to parse it whole.
    parse_more: Callable[[str, str, Any], Any] | None = None
    fails_if_cut: bool = False  # so there is no need to wait and see whether it is half written
    # For replay of a log: where each record is, with the time that it claims; and its value at a past time.
    records: Callable[[Any], Iterable[tuple[datetime | None, Ref]]] | None = None
    as_it_stood: Callable[[Any, datetime], Any] | None = None
    # For dating its records: whether a line may start one, and whether it is one of very many routine ones.
    starts_record: Callable[[str], bool] = bool
    is_routine: Callable[[str], bool] | None = None
    identity: Callable[[str], str] = str  # a record's first line, less what may be edited later


Parsers = Mapping[str, Parser]


class Parsed(Struct, frozen=True):
    """One file's value. After a failed read it is the last good one, or None."""

    value: Any = None
    problem: Finding | None = None
    out_of_reach: bool = False  # not merely caught half written


def failed(error: Unreadable, last_good: Any) -> Parsed:
    kept = "" if last_good is None else " Showing its last good contents."
    return Parsed(
        last_good,
        replace(error.finding, message=error.finding.message + kept),
        error.finding.code == "unreadable_file",
    )


class Gone(Struct, frozen=True):
    """That a run's tool, or somebody, has deleted its files."""

    time: datetime  # if it was not `witnessed`, when the file of its ticks was last written
    witnessed: bool  # a watcher saw them go. Otherwise the run may have gone on after their last versions


class RunFiles(Struct, frozen=True):
    location: Location
    values: Mapping[str, Any] = {}  # by role, as are the sets
    present: frozenset[str] = frozenset()
    unreadable: frozenset[str] = frozenset()
    problems: tuple[Finding, ...] = ()
    lost_tasks: bool = False  # the file of its ticks was there, and has gone
    # In replay: the files of which nothing is known for that moment, and the others as they stood, by path.
    not_recorded: frozenset[str] = frozenset()
    past_contents: dict[str, bytes] | None = None
    gone: Gone | None = None  # so all of this is as it last stood, and `past_contents` holds the files
    replayed: bool = False

    @property
    def folder(self) -> Path:
        return self.location.folder

    @property
    def tasks_name(self) -> str:
        return self.ref(self.location.ticks).label

    @property
    def tasks_unrecorded(self) -> bool:
        return self.location.ticks in self.not_recorded

    @property
    def tasks_known(self) -> bool:
        return self.location.ticks not in self.unreadable and not self.tasks_unrecorded

    def ref(self, role: str) -> Ref:
        return Ref(self.location.path(role))

    def problem_with(self, role: str) -> Finding:
        return next(p for p in self.problems if p.ref and p.ref.file == self.location.path(role))

    def absence(self, role: str) -> str:
        """Why a file has nothing to show; empty if it was read."""
        name = self.ref(role).label
        if role in self.not_recorded:
            return f"{name} was not recorded at this time"
        if role in self.unreadable:
            return f"{name} cannot be read"
        return "" if role in self.present else f"there is no {name}"


def parse_file(parser: Parser, file: str, data: bytes, last_good: Any = None) -> Parsed:
    text = decode(data)
    try:
        if "\0" in text[:16]:
            raise Unreadable(file, "not_utf8", "is not UTF-8 text (UTF-16, perhaps)", "Save it as UTF-8.")
        value = parser.parse(text, file)
    except Unreadable as error:
        return failed(error, last_good)
    # The last character may just be half written.
    if (position := text.find("\ufffd", 0, -1)) >= 0 and "\ufffd".encode() not in data:
        ref = Ref(file, text.count("\n", 0, position) + 1)
        message = f"{ref.label} has bytes that are not UTF-8; they show as \ufffd."
        return Parsed(value, Finding("not_utf8", Severity.WARNING, message, "Save the file as UTF-8.", ref))
    return Parsed(value)


def parse_appended(parser: Parser, file: str, tail: bytes, before: Parsed) -> Parsed | None:
    """None if the file has to be parsed whole."""
    if not parser.parse_more or before.value is None or before.problem:
        return None
    text = tail.decode(errors="replace")
    if "\n" not in text or "\ufffd" in text or "\0" in text:
        return None
    value = parser.parse_more(text, file, before.value)
    return None if value is None else Parsed(value)


def assemble(location: Location, parsed: Mapping[str, Parsed]) -> RunFiles:
    return RunFiles(
        location=location,
        values={role: file.value for role, file in parsed.items() if file.value is not None},
        present=frozenset(parsed),
        unreadable=frozenset(
            role for role, file in parsed.items() if file.value is None or file.out_of_reach
        ),
        problems=tuple(
            file.problem for role in location.files if (file := parsed.get(role)) and file.problem
        ),
    )
