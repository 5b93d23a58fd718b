"""Parses task_review.md into reviews, each once, however it is laid out."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.review_entries import VERDICT_KEYS, Entry, entries_in
from reviewtop.formats.ralph.parse.review_tables import TIME
from reviewtop.formats.ralph.parse.verdicts import Said, is_unfilled, verdict_in_title, verdicts_in
from reviewtop.io.lines import markdown_lines, ref_to
from reviewtop.model.text import clean, one_line
from reviewtop.model.times import MINUTE, parse_time
from reviewtop.model.verdict import Ref
from reviewtop.runs.facts import OBJECTIONS, Review
from reviewtop.runs.tasks import TASK_ID

UNRECOGNISED = "?"  # the status of an entry whose verdict cannot be told; its criterion is what it says

_LONGEST_FIELD = 4000
_GIST = 160
_MOST_TRIED = 50  # entries for each row, which keeps the parse linear
_NONE_BUT = re.compile(r"^none [—–-] ", re.I)
_NOT_A_LETTER = re.compile(r"\W")
_FILLER = ("", "-", "none", "n/a")
_ONLY_TASKS = re.compile(rf"(?:(?:[Tt]asks?[- ])?(?:{TASK_ID})(?:,? and |[,–-] ?|\W*$))+")
_TASK_PREFIX = re.compile(r"^(?:tasks?[- ])?(?:t(?=\d+\.))?")


def parse_reviews(text: str, file: str) -> tuple[Review, ...]:
    lines = markdown_lines(text)
    found = [(review, entry) for entry in entries_in(lines) for review in _reviews(entry, file, lines)]
    return _without_repeats(found)


def _reviews(entry: Entry, file: str, lines: list[str]) -> Iterator[Review]:
    said = _verdicts(entry)
    if not said and not _is_meant_as_a_review(entry):
        return
    review = _review(
        entry, said[0].verdict if said else UNRECOGNISED, ref_to(file, lines, entry.start, entry.end)
    )
    if not said:
        yield replace(review, criterion=one_line(entry.line("status") or entry.line("verdict"), 60))
    elif len(said) == 2 and entry.verdict_line and all(_ONLY_TASKS.fullmatch(one.part) for one in said):
        other = _review(entry, said[1].verdict, ref_to(file, lines, entry.verdict_line))
        yield replace(review, task=one_line(said[0].part, 80))
        yield replace(other, task=one_line(said[1].part, 80))
    else:
        yield review


def _verdicts(entry: Entry) -> tuple[Said, ...]:
    """A field outranks the heading. Of a status and a verdict that differ, the objection counts."""
    status, verdict, result = (
        verdicts_in(entry.line(key)) if key in entry.fields else () for key in VERDICT_KEYS
    )
    if not entry.task:
        return status  # commentary has its verdicts and results too
    if status or verdict:
        is_worse = verdict and status and verdict[0].verdict == "FAIL" != status[0].verdict
        return verdict if is_worse or not status or (verdict and status[0].verdict == "PENDING") else status
    if _has_odd_verdict(entry):
        return ()
    return (verdicts_in(verdict_in_title(entry.title)) if entry.level else ()) or result


def _has_odd_verdict(entry: Entry) -> bool:
    return any(not is_unfilled(entry.line(key)) for key in VERDICT_KEYS[:2])


def _is_meant_as_a_review(entry: Entry) -> bool:
    has_its_fields = any(key in entry.fields for key in ("severity", "criterion_failed", "reviewed_at"))
    if _has_odd_verdict(entry):
        return has_its_fields or bool(re.search(rf"\d|{TASK_ID}", entry.task))
    # A template has the same fields, but no time in them.
    return bool(entry.task) and (
        entry.quotes_a_verdict or bool(TIME.match(entry.line("reviewed_at").strip()))
    )


def _review(entry: Entry, verdict: str, ref: Ref) -> Review:
    reviewed_at = one_line(entry.text("reviewed_at").strip() or entry.dated, 64)
    resolved_at = one_line(entry.text("resolved_at"), 64)
    resolved_time = _leading_time(resolved_at)
    return Review(
        task=one_line(entry.task or entry.title or "no task", 80),
        title=one_line(entry.title),
        status=verdict,
        severity=sys.intern(_NOT_A_LETTER.split(one_line(entry.line("severity")).strip("*`").lower())[0]),
        reviewed_at=reviewed_at,
        time=_leading_time(reviewed_at),
        criterion=_NONE_BUT.sub("", _prose(entry.text("criterion_failed"))),
        # Only an objection's evidence is kept whole. The rest is most of the file, and is seldom opened.
        evidence=_prose(entry.text("evidence")[: _LONGEST_FIELD if verdict in OBJECTIONS else _GIST]),
        fix_hint=_prose(entry.text("fix_hint")),
        resolved=bool(resolved_time or TIME.match(resolved_at)) or resolved_at.startswith("already-handled"),
        resolved_time=resolved_time,
        ref=ref,
    )


def _leading_time(written: str) -> datetime | None:
    """The time that `written` starts with; a remark may follow it, but no half-filled clock."""
    written = written.strip("`*\"' ")
    if whole := parse_time(written):
        return whole
    leading = TIME.match(written)
    return parse_time(leading[0]) if leading and written[leading.end() :].startswith((" ", ",")) else None


def _prose(written: str) -> str:
    first, _, rest = written[:_LONGEST_FIELD].partition("\n")
    text = (rest if first.strip() in ("|", "|-", ">", ">-") else f"{first}\n{rest}").strip()
    return "" if text.casefold() in _FILLER else clean(text)


def _without_repeats(found: list[tuple[Review, Entry]]) -> tuple[Review, ...]:
    """A review that is given both below a heading and as a row is kept once, where it says more."""

    def key(review: Review) -> tuple[str, str]:
        return _TASK_PREFIX.sub("", review.task.casefold()), review.status

    kept: list[Review | None] = [review for review, _ in found]
    blocks: dict[tuple[str, str], list[int]] = defaultdict(list)
    rows = [n for n, (_, entry) in enumerate(found) if not entry.level]
    for position, (review, entry) in enumerate(found if rows else ()):
        blocks[key(review)] += [position] if entry.level else []
    for position in rows:
        row, unmatched = found[position][0], blocks[key(found[position][0])]
        twin = next((n for n in unmatched[:_MOST_TRIED] if _at_one_time(found[n][0], row)), None)
        if twin is not None:
            unmatched.remove(twin)
            block = found[twin][0]
            stays, goes = (position, twin) if row.time and not block.time else (twin, position)
            resolved = row if row.resolved else block
            kept[stays] = replace(
                found[stays][0], resolved=resolved.resolved, resolved_time=resolved.resolved_time
            )
            kept[goes] = None
    return tuple(filter(None, kept))


def _at_one_time(one: Review, other: Review) -> bool:
    return not (one.time and other.time) or abs(one.time - other.time) < MINUTE
