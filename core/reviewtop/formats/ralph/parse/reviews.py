"""Parses task_review.md, in its block form and its two table forms."""

import re
import sys
from collections import Counter
from datetime import datetime

from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.model.text import clean, one_line
from reviewtop.model.times import parse_time
from reviewtop.model.verdict import Ref
from reviewtop.runs.facts import OBJECTIONS, Review
from reviewtop.runs.tasks import TASK_ID

_STATUSES = "PASS|FAIL|WARNING|PENDING|RESOLVED|INFO|DEADLOCK|BUG_DISCOVERY"
_KEYS = (
    "status|severity|reviewed.at|criterion.failed|evidence|fix.hint|resolved.at|review.submode|task(?:.id)?"
)
_COLUMNS = ("status", "severity", "reviewed_at", "task", "criterion_failed", "evidence", "fix_hint")
_LONGEST_FIELD = 4000
_GIST = 160

_HEADING = re.compile(r"(#{2,4})\s+(?:\[([^\]]+)\]|(task[- ]\S+?):?(?!\S))?\s*(.*)", re.I)
_FIELD = re.compile(rf"(?:[-*]\s+)?\*{{0,2}}({_KEYS})\*{{0,2}}\s?:(?:\*\*)?\s*", re.I)
_STATUS = re.compile(rf"\W*({_STATUSES})(?:ED)?\b(?! \| (?:{_STATUSES})\b)", re.I)
_HEADING_STATUS = re.compile(r"^\W*(PASS|FAIL|WARNING)\b|[—–:-] \W*(PASS|FAIL|WARNING)(?: \([^)]*\))?\W*$")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d)?)?")
_TASK_IN_TITLE = re.compile(rf"(?:^(?:T(?=\d+\.))?|\b[Tt]ask[- ])({TASK_ID})(?!\w)")
_NONE_BUT = re.compile(r"^none [—–-] ", re.I)
_NOT_A_LETTER = re.compile(r"\W")
_FILLER = ("", "-", "none", "n/a")


def parse_reviews(text: str, file: str) -> tuple[Review, ...]:
    lines = markdown_lines(text)
    reviews: list[Review] = []
    gate_rows: set[int] = set()
    block: dict[str, list[str]] = {}
    start, value, table, in_comment = 0, list[str](), "", False

    def close(end: int) -> None:
        fields = {key: "\n".join(parts) for key, parts in block.items()}
        block.clear()
        if "status" not in fields and fields.get("heading"):
            verdict = _HEADING_STATUS.search(fields["title"])
            fields["status"] = verdict[1] or verdict[2] if verdict else ""
        if fields and (review := _review(fields | _subject(fields), ref_to(file, lines, start, end))):
            reviews.append(review)

    for index, line in enumerate(lines):
        if in_comment or (line.startswith("<!--") and not reviews and "status" not in block):
            in_comment = "-->" not in line  # only leading comments: evidence can hold a stray end mark
        elif line.startswith("##") and (heading := _HEADING.match(line[:HEAD_WIDTH])):
            task = heading[2] or heading[3] or ""
            if task or len(heading[1]) < 4:
                close(index)
                block.update(heading=[task], title=[heading[4]])
                start, value = index, []
        elif line.startswith("|"):
            cells = [cell.strip() for cell in _CELL_BORDER.split(line.strip().removesuffix("|"))[1:]]
            following = lines[index + 1] if index + 1 < len(lines) else ""
            if following.startswith("|") and not following.strip("|-: \t"):
                table = _table_kind(cells)
            elif (row := _row(cells, table)) and (review := _review(row, ref_to(file, lines, index))):
                close(index)
                reviews.append(review)
                if "reviewed_at" not in row:
                    gate_rows.add(index + 1)
        elif block and (field := _FIELD.match(line[:HEAD_WIDTH])):
            value = [line[field.end() :]]
            block.setdefault(_NOT_A_LETTER.sub("_", field[1].lower()), value)
        elif line.startswith((" ", "\t")) or not line:
            value.append(line.removeprefix("  "))
        else:
            value = []
    close(len(lines))
    return _without_repeats(reviews, gate_rows)


def _subject(fields: dict[str, str]) -> dict[str, str]:
    """A block's task. Some are headed by their time instead, and name the task later or not at all."""
    heading, stated = fields["heading"], fields.get("task_id") or fields.get("task", "")
    if heading and not _TIME.match(heading):
        return {"task": heading}
    named = _TASK_IN_TITLE.search(stated) or _TASK_IN_TITLE.search(fields["title"])
    return {"task": named[1] if named else "", "reviewed_at": fields.get("reviewed_at") or heading}


def _table_kind(cells: list[str]) -> str:
    names = [cell.strip("*").casefold() for cell in cells]
    return "gate" if names[:1] == ["task"] and names[2:3] == ["result"] else ""


def _row(cells: list[str], table: str) -> dict[str, str]:
    if len(cells) >= 3 and _STATUS.match(cells[0][:HEAD_WIDTH]):
        if _TIME.match(cells[1]):
            cells.insert(1, "")  # the severity was left out
        # Rows get appended far below their header, so they are known by shape.
        if len(cells) >= 4 and (parse_time(cells[2]) or re.search(r"\d", cells[3][:20])):
            surplus = max(0, len(cells) - 8)  # bars inside the evidence
            cells[5 : 6 + surplus] = [" | ".join(cells[5 : 6 + surplus])]
            return dict(zip((*_COLUMNS, "resolved_at"), cells, strict=False))
    if table == "gate":
        for position, cell in enumerate(cells[2:], 2):
            if _STATUS.match(cell[:HEAD_WIDTH]):
                title, evidence = " | ".join(cells[1:position]), " | ".join(cells[position + 1 :])
                return {"task": cells[0].strip("*"), "title": title, "status": cell, "evidence": evidence}
    return {}


def _review(fields: dict[str, str], ref: Ref) -> Review | None:
    status = _STATUS.match(fields.get("status", "")[:HEAD_WIDTH])
    if not status:
        return None
    verdict = sys.intern(status[1].upper())
    reviewed_at = one_line(fields.get("reviewed_at", ""), 64)
    resolved_at = one_line(fields.get("resolved_at", ""), 64)
    resolved_time = _leading_time(resolved_at)
    return Review(
        task=one_line(fields["task"] or fields.get("title") or "no task", 80),
        title=one_line(fields.get("title", "")),
        status=verdict,
        severity=sys.intern(_NOT_A_LETTER.split(one_line(fields.get("severity", "")).strip("*`").lower())[0]),
        reviewed_at=reviewed_at,
        time=_leading_time(reviewed_at),
        criterion=_NONE_BUT.sub("", _prose(fields.get("criterion_failed", ""))),
        # Only an objection's evidence is kept whole. The rest is most of the file, and is seldom opened.
        evidence=_prose(fields.get("evidence", "")[: _LONGEST_FIELD if verdict in OBJECTIONS else _GIST]),
        fix_hint=_prose(fields.get("fix_hint", "")),
        resolved=bool(resolved_time or _TIME.match(resolved_at)) or resolved_at.startswith("already-handled"),
        resolved_time=resolved_time,
        ref=ref,
    )


def _leading_time(written: str) -> datetime | None:
    """The time that `written` starts with; a remark may follow it, but no half-filled clock."""
    written = written.strip("`*\"' ")
    if whole := parse_time(written):
        return whole
    leading = _TIME.match(written)
    return parse_time(leading[0]) if leading and written[leading.end() :].startswith((" ", ",")) else None


def _prose(written: str) -> str:
    first, _, rest = written[:_LONGEST_FIELD].partition("\n")
    text = (rest if first.strip() in ("|", "|-", ">", ">-") else f"{first}\n{rest}").strip()
    return "" if text.casefold() in _FILLER else clean(text)


def _without_repeats(reviews: list[Review], gate_rows: set[int]) -> tuple[Review, ...]:
    """Drop each quality-gate row that only repeats a full entry."""

    def key(review: Review) -> tuple[str, str]:
        return review.task.casefold().removeprefix("task-"), review.status

    full = Counter(key(review) for review in reviews if review.ref.line not in gate_rows)
    kept = []
    for review in reviews:
        if review.ref.line in gate_rows and full[key(review)]:
            full[key(review)] -= 1
        else:
            kept.append(review)
    return tuple(kept)
