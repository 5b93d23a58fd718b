"""`task_waived`: a checked task's own words say that it was put off, or that it failed."""

import re
from typing import NamedTuple

from reviewtop.runs.audit.admissions import CAPITALS, admissions
from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import COMMENT, DONE_WHEN, TITLE, VERIFY, Part, Parts, parts_of, prose, words
from reviewtop.runs.audit.shortfalls import failed_check, falls_short, is_mended

_AS_A_LABEL = re.compile(
    r"\W*(?:deferred|skipped|skip reason|blocked|waived|n/a|postponed|not (?:done|run|implemented"
    r"|verified)|remaining|outstanding)"
    r"(?: \(.*| because.*| reason)?",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"\W*(?:none|no|nothing|false|0)\W*", re.IGNORECASE)
_LEADS_A_TITLE = re.compile(rf"(?:^\W*|\*\*\W*|[\[\]] *){CAPITALS}|^(?:\[[^\]]*\] *)*~~.{{8,}}~~")
_ENDS_A_TITLE = re.compile(rf"(?:[(:—–] *|- +){CAPITALS}")
_NOTE = re.compile(r"\W*(?:\w+ )?(?:status|notes?|nota|estado|caveat|limitation)\b", re.IGNORECASE)
_RESULT = re.compile(r"\W*(?:(?:\w+ )?results?|resultado|outcome|verif\w+|done|completed?)\b", re.IGNORECASE)
_A_REVIEWERS = re.compile(r"\W*(?:external.)?(?:review|revisor)", re.IGNORECASE)
_ALL_IS_WELL = re.compile(r"\W*(?:(?:VERIFICATION_)?PASS|DONE|COMPLETE|FIXED|RESOLVED|✅)")
_ALL_IS_NOT = re.compile(r"\W*(?:FAIL(?:ED|ING)?|PARTIAL(?:LY)?|INCOMPLETE|NOT DONE)(?![\w-])")
_MEANT_TO_FAIL = re.compile(r"\bRED\b|(?i:\bfail|reproduc|baseline|reality check|characteri[sz])")


class Waiver(NamedTuple):
    part: Part
    position: int = 0  # of the words, in its text


def waiver_in(past: TaskPast) -> Waiver | None:
    parts = parts_of(past.last)
    planned = Parts() if past.first.done else parts_of(past.first)
    for part in parts:
        if _AS_A_LABEL.fullmatch(part.label) and not _NOTHING.fullmatch(part.text):
            return Waiver(part)
    title = prose(parts.text(TITLE))
    if found := _LEADS_A_TITLE.search(title) or (parts[0] not in planned and _ENDS_A_TITLE.search(title)):
        return Waiver(parts[0], found.start())
    while_open = parts_of(past.while_open) if past.while_open else planned or parts
    may_fail = bool(_MEANT_TO_FAIL.search(f"{while_open.text(TITLE)} {while_open.text(DONE_WHEN)[:30]}"))
    target = "" if may_fail else f"{while_open.text(TITLE)}\n{while_open.text(DONE_WHEN)}"
    # With no open version to compare, what it asks may be in the plan's own vocabulary.
    asked = [parts.asked(label) for label in (TITLE, DONE_WHEN, VERIFY)] if planned else []
    # A plain bullet may be a step of the plan, unless the task was seen without it.
    notes = [
        part
        for part in parts.notes
        if part.label or (past.while_open and part not in while_open) or _opens(part)
    ]
    for part in (part for part in (*notes, *asked) if part.text and part not in planned):
        plan = " ".join(each.text for each in planned if each.label == part.label)
        is_asked = part in asked
        if (
            position := _admission(part, plan, is_asked, may_fail or (is_asked and part in while_open))
        ) is not None:
            return Waiver(part, position)
        is_a_report = is_asked or _RESULT.match(part.label) or _NOTE.match(part.label)
        if (
            is_a_report
            and part not in while_open
            and (position := falls_short(target, part.text)) is not None
        ):
            return Waiver(part, position)
    return None


def _admission(part: Part, plan: str, is_asked: bool, may_fail: bool) -> int | None:
    said = prose(part.text)
    # A reviewer's complaint stays in the task after the executor has answered it.
    if not is_asked and (_ALL_IS_WELL.match(said) or _A_REVIEWERS.match(part.label or said)):
        return None
    if part.label == COMMENT and _A_REVIEWERS.match(said):
        return None
    is_note = is_asked or part.label == COMMENT or bool(_NOTE.match(part.label))
    is_result = bool(_RESULT.match(part.label))
    if may_fail and is_mended(said):
        return None
    known = {_bare(found[0]) for found in admissions(prose(plan))}
    for found in admissions(said) if is_note or is_result or not part.label else ():
        if _bare(found[0]) not in known and not is_mended(said[found.end() :]):
            return found.start()
    if may_fail or not (is_note or is_result or not part.label):
        return None
    if not is_asked and _ALL_IS_NOT.match(said) and not is_mended(said):
        return 0
    return failed_check(part.text) if failed_check(plan) is None else None


def _opens(part: Part) -> bool:
    return any(found.start() == 0 for found in admissions(prose(part.text)))


def _bare(phrase: str) -> str:
    return " ".join(words(phrase)[-2:])
