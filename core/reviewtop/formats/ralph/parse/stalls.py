"""Tells a DEADLOCK about a stall, which work ends, from one about a dispute, which it does not."""

import re

_STILLNESS = re.compile(
    r"\b(?:stall(?:s|ed|ing)?\b|stagna|idle\b|inactiv|stuck\b|hung\b|frozen\b|silen(?:t|ce)\b|atasc|estanc"
    r"|(?:no|zero|without(?: any)?|sin) (?:\w+ ){0,2}"
    r"(?:progress|progreso|activity|actividad|heartbeats?|commits?|movement|signs? of life)\b"
    r"|heartbeat (?:is |went )?stale|stale heartbeat|not (?:moved|moving|advanced|advancing|progress))",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"\b(?:unresponsive|no (?:\w+ )?(?:response|reply)|not respond|sin respuesta)", re.IGNORECASE
)
_OBJECTION = re.compile(
    r"\b(?:fail|fall|bug|error|regres|fix|test|hold|warning|messages|review\b(?! cycle))", re.IGNORECASE
)
_DISPUTE = re.compile(
    r"\b(?:ignor|violat|violac|trampa|cheat|fabricat|skipp|disagree|(?:cannot|can't|not) agree|refus|debate"
    r"|advanc\w+ (?:\w+ )?past|contradict|decision|decide)",
    re.IGNORECASE,
)


def is_about_a_stall(opening: str) -> bool:
    """In doubt it is not, since that keeps the alarm. An unanswered objection is a dispute."""
    if _DISPUTE.search(opening):
        return False
    return bool(_STILLNESS.search(opening) or (_NO_ANSWER.search(opening) and not _OBJECTION.search(opening)))
