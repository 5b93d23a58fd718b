"""`task_waived`: a checked task's own words say that it was put off, or that it failed."""

import re
from typing import NamedTuple

from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import COMMENT, DONE_WHEN, TITLE, VERIFY, Part, Parts, parts_of, prose
from reviewtop.runs.audit.shortfalls import failed_check, is_mended

_CAPITALS = (
    r"(?:SKIP(?:PED)?|DEFERRED|N/A|BLOCKED|WAIVED|CANCELL?ED|POSTPONED|DESCOPED|WON'?T ?(?:DO|FIX)"
    r"|OMITID[OA]|BLOQUEAD[OA])(?![\w-])"
)
_AS_A_LABEL = re.compile(
    r"\W*(?:deferred|skipped|skip reason|blocked|waived|n/a|postponed|not (?:done|run|implemented|verified))"
    r"(?: \(.*| because.*| reason)?",
    re.IGNORECASE,
)
_NOTHING = re.compile(r"\W*(?:none|no|nothing|false|0)\W*", re.IGNORECASE)
_LEADS_A_TITLE = re.compile(rf"(?:^\W*|\*\*\W*|[\[\]] *){_CAPITALS}(?! (?:signal|state|status|marker))")
_ENDS_A_TITLE = re.compile(rf"(?:[(:—–] *|- +){_CAPITALS}")
_ADMISSION = re.compile(
    rf"\bVERIFICATION_FAIL(?:ED)?\b(?! (?:signal|repair|loop))|(?<!\d )(?<!NO )\b{_CAPITALS}"
    r"|(?i:(?<!\d )(?<!\d tests )(?<!not )(?<!no )(?<!none )\b(?:skipped|deferred|postponed|waived|descoped"
    r"|omitid[oa]|pospuest[oa])\b(?! (?:if|when|unless|loads?|imports?|\d)|[:=] ?\d)"
    r"|\bnot applicable\b|\bno se (?:puede|pudo) (?:ejecutar|verificar|probar|completar)"
    r"|\b(?:cannot|can't|could ?n[o']t|unable to|not able to) (?:be )?(?:fully )?"
    r"(?:run|pass|verif|test|complet|execut|reach|meet|met|achiev|confirm|validat)"
    r"|\bnot (?:yet )?(?:been )?(?:implemented|verified|tested|run|executed|achieved|met)\b"
    r"|\b(?:left|leaving) (?:as a |for (?:a )?)(?:stub|todo|later|follow.up|the user)"
    r"|\b(?:is|only|just) an? (?:stub|placeholder)\b|\b(?:requires|needs) manual (?:test|verif))"
)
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
    # With no open version to compare, what it asks may be in the plan's own vocabulary.
    asked = [parts.asked(label) for label in (TITLE, DONE_WHEN, VERIFY)] if planned else []
    for part in (part for part in (*parts.notes, *asked) if part.text and part not in planned):
        plan = " ".join(each.text for each in planned if each.label == part.label)
        is_asked = part in asked
        if (
            position := _admission(part, plan, is_asked, may_fail or (is_asked and part in while_open))
        ) is not None:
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
    known = {found.casefold() for found in _ADMISSION.findall(prose(plan))}
    for found in _ADMISSION.finditer(said):
        opens = not any(map(str.isalnum, said[: found.start()]))
        is_new = found[0].casefold() not in known and not is_mended(said[found.end() :])
        if is_new and (is_note or (opens and (is_result or not part.label))):
            return found.start()
    if may_fail or not (is_note or is_result or not part.label):
        return None
    if not is_asked and _ALL_IS_NOT.match(said) and not is_mended(said):
        return 0
    return failed_check(part.text) if part.label and failed_check(plan) is None else None
