"""The ways in which agents' prose admits to less than was asked. Code in backticks is never read as prose."""

import re

from reviewtop.runs.audit.parts import prose

_CONCESSION = re.compile(
    r"\b(?:pre-?exist\w+|except(?: for)?|excluding|excepto|deferred|not applicable|lowered|relaxed"
    r"|partial(?:ly)?(?= (?:done|complete|implemented|pass|met|—|-|\())|known (?:issues?|failures?)"
    r"|best.effort|good enough|for now|mostly|apart from|other than)\b",
    re.IGNORECASE,
)
_FAILURE = re.compile(r"(?<![\w-])(?:fail(?:s|ed|ing|ures?)?|fallan?|fall[oó]s?)(?![\w-])|❌", re.IGNORECASE)
_NO_FAILURE = re.compile(
    r"\b(?:0|no|zero|sin|without|was|were|previously|initially|fix(?:ed|es)?|resolved|never|not|if|when|on)\b"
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
    r"\b(?:fixed|resolved|now (?:\S+ ){0,2}pass\w*|as expected|expected to)\b", re.IGNORECASE
)
_PASSING = re.compile(r"(?<![\w./])(\d{1,6}) ?(?:/|of|out of) ?(\d{1,6})(?: [\w-]+){0,2}? (?i:pass)")
_NUMBER = r"(\d{1,9}(?:\.\d+)?)(?![\w.]*\.\w)"
_PERCENTAGE = re.compile(rf"(?<![\w.]){_NUMBER} ?%")
_FLOOR = re.compile(rf"(?:≥|>=|\bat least|\bminimum(?: of)?|fail.under[= ]|-ge) ?{_NUMBER}", re.IGNORECASE)
_CEILING = re.compile(
    rf"(?:≤|<=?|\b(?:at most|(?<!fail.)under|within|less than|fewer than|max(?:imum)?)\b"
    rf"|max-warnings[= ]) ?{_NUMBER} ?([a-z]*)",
    re.IGNORECASE,
)


def gains(pattern: re.Pattern[str], before: str, after: str) -> bool:
    return len(pattern.findall(prose(after))) > len(pattern.findall(prose(before)))


def concedes(before: str, after: str) -> bool:
    if gains(_CONCESSION, before, after) and not is_mended(after):
        return True
    said = prose(after)
    fails = _short_count(said) is not None or _FAILURE.search(_NO_FAILURE.sub("", said))
    return bool(fails) and not _FAILURE.search(prose(before)) and _short_count(before) is None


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
