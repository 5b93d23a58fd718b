"""One line's verdict, in the many words that reviewers have for one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from reviewtop.runs.facts import LIFTING, OBJECTIONS

_WORDS = {
    "FAIL": (
        r"(?:not|no|un|dis|(?:does|did|can|could) ?n[o']t(?: be)?)[ -]?(?:yet |an? )?"
        r"(?:pass(?:ed|ing)?|approved?|accept(?:ed|able)?|ok|aprobad[oa]|pasa)|no[ -]go"
        r"|(?:(?:review|verification|hard)[ -])?fail(?:s|ed|ing|ure)?|reject(?:ed|ion)?|denied|declined"
        r"|(?:changes?|fix(?:es)?|revisions?|rework)[ -](?:requested|required|needed)|revise|rework|redo"
        r"|(?:request(?:s|ed)?|needs?|requires?)[ -](?:more )?"
        r"(?:changes?|work|fix(?:es|ing)?|revisions?|rework)"
        r"|refused|nack|nok|ko|rechazad[oa]|fall(?:o|a|id[oa])"
    ),
    "PASS": (
        r"(?:(?:review|verification|red)[ -])?pass(?:es|ed|ing)?|approved?|accept(?:ed)?|lgtm|ok|verified"
        r"|aprobad[oa]|aceptad[oa]"
    ),
    "WARNING": r"warn(?:ings?|ed)?|advertencia",
    "PENDING": r"pending|pendiente|(?:in|under|awaiting|needs)[ -](?:re-?)?(?:review|progress)",
    "RESOLVED": r"resolved|resuelt[oa]",
    "INFO": r"info",
    "DEADLOCK": r"deadlock(?:ed)?",
    "BUG_DISCOVERY": r"bug[ -]discovery",
}
_WORD = re.compile(
    rf"(?<![^\W_])(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _WORDS.items())})(?![^\W_])", re.I
)
_SIGNS = {"❌": "FAIL", "✗": "FAIL", "✘": "FAIL", "⚠": "WARNING", "✅": "PASS", "✓": "PASS", "✔": "PASS"}
_WITHDRAWN = re.compile(r"~~.*?~~|(?<![\w~])~\w+~|<(s|del|strike)>.*?</\1>|<!--.*?(?:-->|$)|\s#\s.*", re.I)
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_EMPHASIS = str.maketrans("_\xa0’", "  '", "*`")

# What comes just before a word, or just after it, says what the word is doing there.
_CHANGE = re.compile(
    r"(?:[→⇒⟶➜➔➡]\ufe0f?|[-=]>|\b(?:now|then|ahora|actually|finally|correction|update"
    r"|(?:chang|correct|revis|updat|\w+grad|amend|flipp|revert|overturn|overrul)ed(?: to)?"
    r"|from \w+ to))\W*(?:an? )?$",
    re.I,
)
_PAST = re.compile(
    r"\b(?:was|were|previous(?:ly)?|prior|earlier|former(?:ly)?|original(?:ly)?|initial(?:ly)?|from|antes|era"
    r"|claim(?:s|ed)?|sa(?:ys|id)|report(?:s|ed)|expected|(?:instead|in place) of|super[sc]edes|replaces|not?"
    r"|last (?:time|cycle|round)|would(?: be)?|will(?: be)?|should(?: be)?|cannot)\W*(?:an? |the |my )?$",
    re.I,
)
_CLAUSE = re.compile(r"(?:[,;/—–|]|\.\s|\s-|\bbut)\W*$")
_NOT_YET = re.compile(
    r"\s*(?:\?|(?:only )?(?:if|once|when|until|unless|requires?|needs|is|was|would)\b)", re.I
)
_OVER = re.compile(
    r"\W*(?:now )?(?:resolved|fixed|lifted|withdrawn|retracted|revoked|earlier|before|previously|above"
    r"|as expected|last (?:time|cycle|round))\b",
    re.I,
)
_CONDITION = re.compile(r"\b(?:if|once|when|until|unless)\b", re.I)
_PART = re.compile(r"\s*(?:(?:for|on)\b([^;()]*)|\(([^()]*)\))", re.I)
_CHOICES = re.compile(r"\W*(?:status|verdict|\w+(?: ?(?:[|/]|\bor\b) ?[A-Z_]+)+)\W*", re.I)
_OPENS_PART = re.compile(r"(?:^|[—–:|] |\s- )\W*(?=[A-Z]{2})")
_ENDS_TITLE = re.compile(r"\W*$|\s*(?:[(\[→]|[-=]>)")


class Said(NamedTuple):
    verdict: str
    part: str = ""  # what it is given for, if it says: "lint", "1.2 and 1.3"


def is_unfilled(written: str) -> bool:
    """A template's blank, or its list of choices."""
    words = _WITHDRAWN.sub("", written).strip()
    return "~" not in written and (not words or bool(_CHOICES.fullmatch(words) and not _is_a_change(words)))


def _is_a_change(words: str) -> bool:
    """PASS/FAIL offers a choice, but PASS / RESOLVED or N/A does not."""
    found = {word.lastgroup for word in _WORD.finditer(words)}
    return any(mark in words for mark in "|/ ") and not {"PASS", "FAIL"} <= found


@lru_cache(maxsize=512)
def verdicts_in(written: str) -> tuple[Said, ...]:
    """The one that stands or, if each is given for a part of the work, all of them, the worst first.
    Empty if that cannot be told."""
    text = _WITHDRAWN.sub(" ", written).translate(_EMPHASIS).strip()
    if _CHOICES.fullmatch(text) and not _is_a_change(text):
        return ()
    text = text[:1] + _QUOTATION.sub(" ", text[1:].replace('"', "", text.startswith('"')))
    said: list[Said] = []
    for new, replaces in _candidates(text):
        if said and not replaces and new.part and (said[-1].part or new.verdict in OBJECTIONS):
            said.append(new)
        elif not (said and said[-1].verdict == "FAIL") or new.verdict in (*LIFTING, *OBJECTIONS):
            said = [new] if replaces or not said or new.verdict in (*LIFTING, *OBJECTIONS) else said
    if not said and (sign := _SIGNS.get(text.replace("\ufe0f", ""))):
        return (Said(sign),)
    return tuple(sorted(said, key=lambda one: (one.verdict != "FAIL", one.verdict != "WARNING")))


def _candidates(text: str) -> Iterator[tuple[Said, bool]]:
    """The words that are verdicts, and not talk of one; each with whether it is marked as a change."""
    is_first = True
    for word in _WORD.finditer(text):
        verdict, before, after = word.lastgroup or "", text[: word.start()], text[word.end() :]
        opens, changes = not any(map(str.isalnum, before)), bool(_CHANGE.search(before))
        in_aside = before.count("(") > before.count(")")
        if after.startswith("?") or (not opens and (_PAST.search(before) or _NOT_YET.match(after))):
            continue
        if opens:
            counts = True
        elif changes:
            # An arrow in a remark is as likely about a test: "PASS (red → FAIL, as planned)".
            own = not in_aside or _CHANGE.match(before.rpartition("(")[2].strip())
            counts = (
                bool(own)
                and not _CONDITION.search(before)
                and (word[0].isupper() or is_first or _ends(after))
            )
        elif not word[0].isupper() or _OVER.match(after):
            counts = False
        elif is_first:
            counts = verdict in OBJECTIONS or before.rstrip().lower().endswith(
                (":", "—", "-", "all", "still")
            )
        elif in_aside:
            counts = verdict == "RESOLVED" and before.endswith("(") and after.startswith(")")
        else:
            counts = bool(_CLAUSE.search(before)) and not after.startswith(":")
        if counts:
            part, is_first = _PART.match(after), False
            yield Said(verdict, (part[1] or part[2] or "").strip() if part else ""), changes


def _ends(after: str) -> bool:
    return bool(_ENDS_TITLE.match(after)) or after.lstrip().startswith(("after", ",", "—", "-"))


def verdict_in_title(title: str) -> str:
    """The part of a heading that is its verdict. It opens or ends the title, in capitals."""
    plain = _WITHDRAWN.sub(" ", title).translate(_EMPHASIS)
    for opening in _OPENS_PART.finditer(plain):
        word = _WORD.match(plain, opening.end())
        if word and word[0].isupper() and word.lastgroup in ("PASS", *OBJECTIONS):
            if _ENDS_TITLE.match(plain, word.end()):
                return plain[word.start() :]
            if not opening.start():
                return word[0]
    return ""
