"""The rows of task_review.md's tables, as the fields of a review."""

import re

from reviewtop.formats.ralph.parse.verdicts import is_unfilled, verdicts_in
from reviewtop.io.lines import HEAD_WIDTH
from reviewtop.model.times import parse_time

TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d)?)?")

_USUAL = (
    "status",
    "severity",
    "reviewed_at",
    "task",
    "criterion_failed",
    "evidence",
    "fix_hint",
    "resolved_at",
)
_ALIASES = {
    **dict.fromkeys(("verdict", "result", "veredicto", "estado"), "status"),
    **dict.fromkeys(("task_id", "tarea"), "task"),
    **dict.fromkeys(("notes", "reviewer_notes", "comment", "comments", "reason"), "evidence"),
    **dict.fromkeys(("date", "time", "timestamp"), "reviewed_at"),
    "quality_gate": "title",
}
_BORDER = re.compile(r"(?<!\\)\|")
_SEVERITIES = ("critical", "major", "minor", "none")


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in _BORDER.split(line.strip().removesuffix("|"))[1:]]


def is_rule(line: str) -> bool:
    return line.startswith("|") and not line.strip("|-: \t")


def columns_of(header: list[str]) -> list[str]:
    """Empty unless it is a table of verdicts: others name a task too, beside a bug's or a file's status."""
    names = [cell.strip("*`").casefold().replace(" ", "_") for cell in header]
    columns = [_ALIASES.get(name, name) for name in names]
    is_about_tasks = columns[:1] == ["task"] or "verdict" in names or "severity" in names
    return columns if is_about_tasks and {"task", "status"} <= set(columns) else []


def read_row(cells: list[str], columns: list[str]) -> dict[str, str]:
    """Empty if it is no review."""
    # Rows get appended far below their header, so the usual ones are known by shape.
    if row := _usual_row(cells, columns[:1] in ([], ["status"])):
        return row
    if not columns or columns[:4] == list(_USUAL[:4]):
        return {}
    at = columns.index("status")
    found = next((n for n in range(at, len(cells)) if _is_verdict(cells[n])), None)
    if found is not None and found > at and columns[at - 1 : at] == ["title"]:
        cells = [*cells[: at - 1], " | ".join(cells[at - 1 : found]), *cells[found:]]
    row = dict(zip(columns, _joined(cells, columns), strict=False))
    row["task"] = row.get("task", "").strip("*`")
    status = row.get("status", "")
    # Such a table may as well track progress, so only a full entry's odd word is worth a finding.
    is_review = _is_verdict(status) or ("severity" in row and not is_unfilled(status))
    return row if row["task"] and is_review else {}


def _usual_row(cells: list[str], may_lack_a_time: bool) -> dict[str, str]:
    if len(cells) >= 3 and TIME.match(cells[1]):
        cells = [cells[0], "", *cells[1:]]  # the severity was left out
    if len(cells) < 4 or is_unfilled(cells[0][:HEAD_WIDTH]):
        return {}
    if _is_verdict(cells[0]):
        fits = bool(parse_time(cells[2]) or (may_lack_a_time and re.search(r"\d", cells[3][:20])))
    else:
        fits = cells[1].casefold() in _SEVERITIES and bool(parse_time(cells[2]))
        fits = fits and not re.search(r"\d", cells[0])  # that is a task, in some other table
    return dict(zip(_USUAL, _joined(cells, list(_USUAL)), strict=False)) if fits else {}


def _is_verdict(cell: str) -> bool:
    return bool(verdicts_in(cell[:HEAD_WIDTH]))


def _joined(cells: list[str], columns: list[str]) -> list[str]:
    """Any surplus comes from bars inside the evidence."""
    if "evidence" not in columns or len(cells) <= len(columns):
        return cells
    start = columns.index("evidence")
    end = start + 1 + len(cells) - len(columns)
    return [*cells[:start], " | ".join(cells[start:end]), *cells[end:]]
