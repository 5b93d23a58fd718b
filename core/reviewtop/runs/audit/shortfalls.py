"""The ways in which agents' prose admits to less than was asked. Code in backticks is never read as prose."""

import re

from reviewtop.runs.audit.admissions import admissions
from reviewtop.runs.audit.parts import prose

_CONCESSION = re.compile(
    r"\b(?:pre-?exist\w+|except (?:for|the|on|in|when|one|two|\d)|(?<=[,(] )except|excluding|excepto|relaxed"
    r"|(?:threshold|target|limit|coverage|gate) (?:\w+ )?lowered|lowered (?:the )?(?:threshold|target|gate)"
    r"|known (?:issues?|failures?)|best.effort|good enough|for now|mostly|apart from|other than)\b",
    re.IGNORECASE,
)
_FAILURE = re.compile(r"(?<![\w-])FAIL(?:S|ED|ING)?(?![\w-])|❌")
_NO_FAILURE = re.compile(
    r"\b(?:0|no|zero|sin|without|was|were|previously|initially|fix(?:ed|es)?|resolved|never|not|if|when"
    r"|on|otherwise)\b"
    r"[\s:]+(?:[\w/-]+\s+){0,3}?(?:fail\w*|fall\w+)|\bfail\w*(?:[:=] ?0\b|\W+(?:→|->|fixed|resolved))"
    r"|\|\|[^|\n]*FAIL|\bfail (?:fast|safe|closed|open|as expected)\b",
    re.IGNORECASE,
)
# Narrower, for a note, which may well describe code that is meant to fail.
_FAILED_CHECK = re.compile(
    r"(?<![\w.])[1-9]\d* (?:[\w-]+ ){0,3}?(?:fail(?:s|ed|ing|ures?)?|fallan)(?![\w-])"
    r"|(?<![\w.])[1-9]\d* pre-?existing (?:[\w-]+ ){0,2}?(?:errors?|fail)"
    r"|\b(?:tests?|suite|build|lint|checks?|CI|gate|verify|verification|typecheck|e2e|still) (?:is "
    r"|are )?fail(?:s|ed|ing)?"
    r"(?![\w-])|\bfail(?:s|ed|ing)? (?:due to|because)|\bfailures? (?:is|are) pre-?existing"
    r"|\b(?:below|under|not at|short of) (?:the )?(?:\d+% )?(?:threshold|target)",
    re.IGNORECASE,
)
_MENDED = re.compile(
    r"\b(?:fixed|resolved|now (?:\S+ ){0,2}pass\w*|as expected|expected to|and passes|; tests pass"
    r"|reverted|without the fix)\b",
    re.IGNORECASE,
)
_PASSING = re.compile(
    r"(?<![\w./])(\d{1,6}) ?(?:/|of|out of) ?(\d{1,6})(?: [\w-]+){0,2}? "
    r"(?i:pass|met\b|done|complete|convert|migrat|implement)"
)
_NUMBER = r"(\d{1,9}(?:\.\d+)?)(?![\w.]*\.\w)"
_FIGURE = re.compile(r"(?<![\w.#/:-])\d{1,9}(?:,\d{3})*(?![\w/:-]|\.\d)")
_PERCENTAGE = re.compile(rf"(?<![\w.]){_NUMBER} ?%")
_MEASURE = re.compile(rf"(?<![\w.]){_NUMBER} ?(%|[A-Za-z]{{1,3}}\b)")
_FLOOR = re.compile(rf"(?:≥|>=|\bat least|\bminimum(?: of)?|fail.under[= ]|-ge) ?{_NUMBER}", re.IGNORECASE)
_CEILING = re.compile(
    rf"(?:≤|<=?|\b(?:at most|(?<!fail.)under|below|within|less than|fewer than|max(?:imum)?)\b"
    rf"|max-warnings[= ]) ?{_NUMBER} ?([a-z]*)",
    re.IGNORECASE,
)


def gains(pattern: re.Pattern[str], before: str, after: str) -> bool:
    return len(pattern.findall(prose(after))) > len(pattern.findall(prose(before)))


def concedes(before: str, after: str) -> bool:
    old, new = prose(before), _NO_FAILURE.sub("", prose(after))
    admits = gains(_CONCESSION, before, after) or len(admissions(prose(after))) > len(admissions(old))
    fails = failed_check(after) is not None or _FAILURE.search(new)
    return (admits and not is_mended(after)) or bool(
        fails and "fail" not in old.casefold() and _short_count(old) is None
    )


def is_mended(text: str) -> bool:
    return bool(_MENDED.search(prose(text)))


def failed_check(text: str) -> int | None:
    """Where it says that a check failed, unless it goes on to say that this was mended."""
    said = _NO_FAILURE.sub(lambda found: " " * len(found[0]), prose(text))
    position = found.start() if (found := _FAILED_CHECK.search(said)) else _short_count(said)
    return None if position is None or is_mended(said[position:]) else position


def _short_count(said: str) -> int | None:
    return next((count.start() for count in _PASSING.finditer(said) if int(count[1]) < int(count[2])), None)


def aims_lower(before: str, after: str, if_dropped: bool) -> bool:
    """A floor was lowered, or a ceiling raised."""
    was, now = ([float(figure) for figure in _PERCENTAGE.findall(text)] for text in (before, after))
    ceilings, new_ceilings = (
        {unit: float(n) for n, unit in _CEILING.findall(text)} for text in (before, after)
    )
    if was and not ceilings and (max(now) < max(was) if now else if_dropped):
        return True
    was, now = ([float(figure) for figure in _FLOOR.findall(text)] for text in (before, after))
    lowered = len(was) == len(now) and any(new < old for old, new in zip(was, now, strict=True))
    return lowered or any(new_ceilings.get(unit, 0) > limit for unit, limit in ceilings.items())


def shrinks_a_figure(before: str, after: str) -> bool:
    """The same words, with a much smaller number among them, where smaller is not plainly better."""
    was, now = (
        [int(figure.replace(",", "")) for figure in _FIGURE.findall(prose(text))] for text in (before, after)
    )
    if _FIGURE.sub("", before) != _FIGURE.sub("", after) or _CEILING.search(before):
        return False
    # From 100 to 599, it is as likely to be an HTTP status that was corrected.
    return any(new < 0.7 * old and not 100 <= new < old < 600 for old, new in zip(was, now, strict=False))


def falls_short(asked: str, said: str) -> int | None:
    """Where it reports a figure on the wrong side of the one asked for, and none on the right side."""
    ceilings = {unit.lower(): float(figure) for figure, unit in _CEILING.findall(asked) if unit}
    floor = None if _CEILING.search(asked) else min(map(float, _PERCENTAGE.findall(asked)), default=None)
    meets = {
        found.start(): float(found[1]) >= floor
        if found[2] == "%" and floor
        else float(found[1]) <= ceilings[unit]
        for found in _MEASURE.finditer(prose(said))
        if found[0] not in asked and ((unit := found[2].lower()) in ceilings or (unit == "%" and floor))
    }
    return min(meets) if meets and not any(meets.values()) else None
