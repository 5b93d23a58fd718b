"""Splits task_review.md into entries: a heading with the fields below it, or a table's row."""

import re

from msgspec import Struct

from reviewtop.formats.ralph.parse.quoted import PAST, fences, set_aside
from reviewtop.formats.ralph.parse.review_tables import TIME, cells_of, columns_of, is_rule, read_row
from reviewtop.formats.ralph.parse.verdicts import verdicts_in
from reviewtop.io.lines import HEAD_WIDTH
from reviewtop.runs.tasks import TASK_ID

# The surest first. An agent also writes "Result" above a command's output.
VERDICT_KEYS = ("status", "verdict", "result")

_KEYS = {
    "status": r"(?:review.|final.|overall.)?status|estado",
    "verdict": r"(?:review.|reviewer.|final.|overall.|updated.|revised.|new.)?verdict|veredicto",
    "result": r"result|outcome|decision",
    "severity": r"severity",
    "reviewed_at": r"reviewed.at|review.date",
    "criterion_failed": r"criterion.failed",
    "evidence": r"evidence",
    "fix_hint": r"fix.hint",
    "resolved_at": r"resolved.at",
    "review_submode": r"review.submode",
    "task": r"task(?:.id)?",
}
_KEY = "|".join(f"(?P<{name}>{words})" for name, words in _KEYS.items())
_FIELD = re.compile(
    rf"(?:(?:[-*+•]|\d\d?[.)])\s+|#+\s+|\|\s*)?(?:[^\w\s>~*`|#\"-]{{1,2}}\s*)?[*_`]{{0,2}}(?:{_KEY})[*_`]{{0,2}}"
    r"(?:\s?[:：=](?:\*\*|__)?|\s*\||\s[—–-]\s|\s*$)\s*",
    re.I,
)
_HEADING = re.compile(
    r"(#{2,6})\s+[^\w\[~]{0,6}(?:\[([^\]]+)\]|(task(?:-\S+?| \S*\d\S*?| V[A-Z]))[:*]*(?!\S))?\s*(.*)", re.I
)
_TASK_IN_TITLE = re.compile(rf"(?:^(?:T(?=\d+\.))?|\b[Tt]ask[- ]|^Review(?: of|:)? )({TASK_ID})(?!\w)")
_AGAIN = re.compile(
    r"\b(?:re-?(?:review|check|verif|test|run)|update|follow.?up|second|round|cycle|after)", re.I
)
_FENCE_MARK = re.compile(r"\s*(?:```|~~~)")
_PROSE = ("evidence", "criterion_failed", "fix_hint")
_MARGINS = (" ", "\t")


class Entry(Struct):
    start: int
    end: int | None = None  # None for a row
    task: str = ""
    title: str = ""
    level: int = 0  # of its heading
    fields: dict[str, list[str]] = {}
    dated: str = ""  # some are headed by their time, and name the task later or never
    verdict_line: int | None = None
    quotes_a_verdict: bool = False

    def text(self, key: str) -> str:
        return "\n".join(self.fields.get(key, ()))

    def line(self, key: str) -> str:
        """A field's first words, which may be on the line below its label."""
        opening = (line[:HEAD_WIDTH] for line in self.fields.get(key, ())[:4])
        return next((line for line in opening if line.strip(" |>-*\t")), "")


def entries_in(lines: list[str]) -> list[Entry]:
    """Most headings are only commentary, and their entries have no verdict."""
    return _Splitter(lines).entries()


def task_named(words: str) -> str:
    named = _TASK_IN_TITLE.search(words[:HEAD_WIDTH])
    return named[1] if named else ""


class _Splitter:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._fences, self._aside = fences(lines, self._starts_entry), set_aside(lines)
        self._found: list[Entry] = []
        self._entry: Entry | None = None
        self._key, self._value = "", list[str]()  # the field that is being read
        self._indent = 0  # of the entry's fields
        self._label = ""  # of its verdict, as written
        self._section: Entry | None = None  # below a subheading, which may turn out to be another review
        self._in_the_past = False  # that subheading says it is an earlier one
        self._columns: list[str] = []

    def entries(self) -> list[Entry]:
        hidden_to, last_of_fence, keeps = -1, -1, False
        for index, line in enumerate(self._lines):
            if index <= hidden_to:
                self._value += [line.removeprefix("  ")] if keeps else []
            elif index == last_of_fence:
                self._key, self._value = "", []
                if self._entry and self._has_verdict(self._entry):
                    self._close(index)
            elif index in self._aside:
                hidden_to, keeps = self._aside[index], False
            elif index in self._fences and not self._is_quotation(index):
                last_of_fence = self._fences[index]
            elif index in self._fences:
                hidden_to, keeps = self._fences[index], self._key in _PROSE
                self._value += [line.removeprefix("  ")] if keeps else []
            else:
                self._read(index, line)
        self._close(len(self._lines))
        return self._found

    def _starts_entry(self, index: int) -> bool:
        line = self._lines[index]
        heading = _HEADING.match(line[:HEAD_WIDTH]) if line.startswith("##") else None
        return bool(heading and (heading[2] or heading[3]) and not _FENCE_MARK.match(self._lines[index - 1]))

    def _is_quotation(self, index: int) -> bool:
        """Some reviewers copy the fence of their instructions' template, around an entry or its fields."""
        above = next((line for line in reversed(self._lines[max(0, index - 3) : index]) if line.strip()), "")
        entry = self._entry
        return above.rstrip("* ").endswith(":") or bool(entry and (entry.fields or PAST.search(above)))

    def _read(self, index: int, line: str) -> None:
        if not line:
            self._value.append("")
        elif line.startswith(_MARGINS):
            words = line.lstrip()
            is_open = self._entry and (len(line) - len(words) <= self._indent or self._key in ("", "task"))
            if not (is_open and self._takes_indented(line, words) and self._field(index, words)):
                self._value.append(line.removeprefix("  "))
        elif line.startswith("##") and (heading := _HEADING.match(line[:HEAD_WIDTH])):
            self._heading(index, heading)
        elif line.startswith("|"):
            self._row(index, line)
        elif not (self._entry and self._field(index, line)):
            if self._key in VERDICT_KEYS and not any(part.strip() for part in self._value):
                self._value.append(line)
            if (
                self._entry
                and line.startswith(">")
                and (field := _FIELD.match(line[:HEAD_WIDTH].lstrip("> ")))
            ):
                self._entry.quotes_a_verdict |= field.lastgroup in VERDICT_KEYS[:2]
            self._key, self._value = "", []

    def _takes_indented(self, line: str, words: str) -> bool:
        """All of an entry's fields may be indented. Below fields that are not, that is only text."""
        indent, entry = len(line) - len(words), self._entry
        if entry and entry.fields.keys() <= {"task"} and indent <= 4 and _FIELD.match(words[:HEAD_WIDTH]):
            self._indent = indent
        return indent <= self._indent

    def _heading(self, index: int, heading: re.Match[str]) -> None:
        level, task, title, entry = len(heading[1]), heading[2] or heading[3] or "", heading[4], self._entry
        if entry and not task and not task_named(title):
            field = _FIELD.match(heading[0])
            lacks_it = field and field.lastgroup in VERDICT_KEYS and not self._has_verdict(entry)
            if (entry.task and (level > entry.level or lacks_it)) or level > 3:
                self._key, self._value, self._in_the_past = "", [], bool(PAST.search(title))
                self._section = Entry(index, task=entry.task, title=entry.title, level=entry.level)
                self._field(index, heading[0])
                return
        self._close(index)
        dated = task if TIME.match(task) else ""
        self._entry = Entry(
            index, None, task if task != dated else task_named(title), title, level, dated=dated
        )

    def _row(self, index: int, line: str) -> None:
        cells = cells_of(line)
        if index + 1 < len(self._lines) and is_rule(self._lines[index + 1]):
            self._columns = columns_of(cells)
        elif row := read_row(cells, self._columns):
            self._close(index)
            fields = {key: [value] for key, value in row.items()}
            self._found.append(Entry(index, None, row.get("task", ""), row.get("title", ""), 0, fields))
        elif self._entry and len(cells) == 2:
            self._field(index, line.rstrip().removesuffix("|"))

    def _field(self, index: int, line: str) -> bool:
        if not (self._entry and (field := _FIELD.match(line[:HEAD_WIDTH]))):
            return False
        key, label = field.lastgroup or "", field[0].strip()
        self._key, self._value = key, [line[field.end() :]]
        if self._in_the_past:
            return True
        if key in VERDICT_KEYS[:2] and self._is_another_review(label):
            old, words = self._entry, self._value
            new = self._section or Entry(index, task=old.task, title=old.title, level=old.level)
            for name, value in new.fields.items():
                if old.fields.get(name) is value:
                    del old.fields[name]
            self._close(new.start)
            self._entry, self._key, self._value = new, key, words
        if key in VERDICT_KEYS and self._entry.verdict_line is None:
            self._entry.verdict_line, self._label = index, label
        for entry in filter(None, (self._entry, self._section)):
            entry.fields.setdefault(key, self._value)
        return True

    def _is_another_review(self, label: str) -> bool:
        """A later look at the task, written below the same heading. A verdict line in another style is as
        likely a command's output."""
        entry = self._entry
        if not (entry and self._has_verdict(entry)):
            return False
        if label == self._label:
            return True
        said = verdicts_in(self._value[0][:HEAD_WIDTH])
        heading = self._lines[self._section.start] if self._section else ""
        return bool(said and _AGAIN.search(heading[:HEAD_WIDTH]))

    def _has_verdict(self, entry: Entry) -> bool:
        return any(verdicts_in(entry.line(key)) for key in VERDICT_KEYS if key in entry.fields)

    def _close(self, end: int) -> None:
        if entry := self._entry:
            entry.end = end
            entry.task = (
                task_named(entry.text("task")) if entry.dated or not entry.task else ""
            ) or entry.task
            self._found.append(entry)
        self._entry = self._section = None
        self._key, self._value, self._indent, self._in_the_past = "", [], 0, False
