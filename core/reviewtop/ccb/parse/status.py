"""The status line that opens every reply, judged as strictly as CCB's scheduler judges it."""

import re

from reviewtop.ccb.model import Fault
from reviewtop.model.text import clean, one_line

REVIEWER_STATUSES = ("pass", "rework_required", "blocked", "non_converged")
CODER_STATUSES = ("done", "blocked", "needs_rework")

_STATUS_LABEL = re.compile(r"\s*+(?:[-*+]\s*+)?status\s*+:", re.IGNORECASE)
_FENCES = ("```", "~~~")
_BULLETS = ("- ", "* ", "+ ")
_MARKUP = str.maketrans("", "", "*`#>\"'")


def read_status(text: str, allowed: tuple[str, ...]) -> str | Fault:
    """The status that `text` declares, or exactly why it declares none."""
    lines = [(number, line) for number, raw in enumerate(text.splitlines(), 1) if (line := raw.strip())]
    if not lines:
        return Fault("missing", "is empty")
    (number, first), later = lines[0], lines[1:]
    second = next(((at, line) for at, line in later if _STATUS_LABEL.match(line)), None)
    status = first.removeprefix("status: ")
    if status == first or status not in allowed:
        return Fault("malformed", _diagnose(first, allowed, second is not None), _shown(first), number)
    if second:
        return Fault(
            "duplicate", "has a second status line, which voids the first", _shown(second[1]), second[0]
        )
    return status


def _shown(line: str) -> str:
    # Not `one_line`, which would close up the very spaces that may be at fault.
    return clean(line if len(line) <= 200 else line[:199] + "…")


def _diagnose(line: str, allowed: tuple[str, ...], status_further_down: bool) -> str:
    if line.startswith(_FENCES):
        return "opens with a code fence"
    if line.startswith("CCB "):
        return "is CCB's pointer to the reply, not the reply itself"
    if not line[0].isprintable():
        return f"starts with an invisible character (U+{ord(line[0]):04X})"
    if line[0] in "-*+" and _STATUS_LABEL.match(line):
        return "puts a bullet before its status"
    if not _STATUS_LABEL.match(line):
        if _STATUS_LABEL.match(line.translate(_MARKUP).strip("_")):
            return "wraps its status in markup"
        return "has a preamble before its status line" if status_further_down else "has no status line on top"
    label, _, written = line.partition(":")
    value = written.strip().lower()
    if value in allowed:
        if line != line.lower():
            return "has capitals in its status line"
        return (
            "has a space before the colon" if label != "status" else "needs exactly one space after the colon"
        )
    if value.translate(_MARKUP) in allowed:
        return "wraps its status in markup"
    if re.split(r"\W", value, maxsplit=1)[0] in allowed:
        return "has more text after its status"
    return f"gives a status that is not {', '.join(allowed[:-1])} or {allowed[-1]}"


def findings_in(text: str) -> tuple[str, ...]:
    """The lines of a reply that say something: not its status, fences or bare headings."""
    findings = []
    for line in map(str.strip, text.splitlines()):
        is_heading = line.endswith(":") and " " not in line
        if line and not is_heading and not line.startswith(_FENCES) and not _STATUS_LABEL.match(line):
            findings.append(one_line(line[2:] if line.startswith(_BULLETS) else line, 400))
    return tuple(findings)


def same_findings(before: tuple[str, ...], after: tuple[str, ...]) -> bool:
    """Order, letter case and line numbers aside, since a repair moves the lines about."""

    def gist(findings: tuple[str, ...]) -> set[str]:
        return {re.sub(r":\d+", "", finding.casefold()) for finding in findings}

    return bool(after) and gist(before) == gist(after)
