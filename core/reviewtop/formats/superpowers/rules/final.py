"""The review of the whole branch, which the ledger reports in free text. A failure stands on the run."""

import re
from collections.abc import Iterator, Sequence

from reviewtop.formats.superpowers.parse.ledger import Entry, Ledger, Said
from reviewtop.formats.superpowers.rules.reviews import review_at, says_clean
from reviewtop.runs.facts import Review, TaskReviews
from reviewtop.runs.tasks import ALL_TASKS

_VERDICT_WIDTH = 240  # further on, the words are about single findings
_OPENS = r"(?:^[^:：—–]*[:：—–]|\bverdict\b|\breview(?: \([^)]*\))?)\W{0,6}"
_GRAVE = r"(?<![\w/.-])(?:[1-9]\d?|one|two|three) (?:new )?(?:criticals?|blocking|blockers?)\b"
_FAILED = re.compile(
    rf"{_OPENS}(?:fail(?:ed|s)?|rejected|needs (?:work|fix\w*)|changes (?:requested|required))(?![\w-])"
    r"|\bnot (?:yet )?(?:approved|ready|mergeable|safe to merge)\b|\b(?:do not|don't|cannot) merge\b"
    rf"|\bmerge ?[?:]\W{{0,4}}no\b(?! (?:critical|block|issue|finding))|{_OPENS}not clean\b"
    rf"|{_GRAVE}(?: \w+){{0,2}} (?:open|remains?|unresolved)\b",
    re.IGNORECASE,
)
_COUNTED = re.compile(_GRAVE, re.IGNORECASE)
_PASSED = re.compile(
    rf"{_OPENS}(?:pass(?:ed)?|clean|approved|ready|merge(?:able)?|safe to merge|ok|lgtm)\b"
    r"(?!.{0,14}with fixes)",
    re.IGNORECASE,
)
# Narrow, since a finding may well be about a path that is resolved, or a buffer of a fixed size.
_FIXED = r"(?:fixed|addressed|resolved)(?![\w-])"
_MENDED = re.compile(
    rf"\b(?:all|both|[CI]?[1-9]\d?|findings?|criticals?|now|since)(?: \w+){{0,3}} {_FIXED}"
    rf"|(?:^|[:,—–>(-] ?){_FIXED}|\b{_FIXED} (?:both|all|them)\b"
    r"|\bfix(?:e[ds])?(?: wave)?:? (?:in|at|by|commits?) [0-9a-f]{7}"
    r"|\bre-?review\b.{0,60}\b(?:clean|approved|passed)\b|\breview clean\b|\b0 open\b"
    r"|\bfix(?:es| wave)?:? (?:applied|landed|completed?|done)\b|已解决|已修",
    re.IGNORECASE,
)
_UNMENDED = re.compile(
    r"\b(?:not|never|be|being|until|once|if|partly|partially|none|nothing|0)(?: \w+){0,2} "
    r"(?:fixed|addressed|resolved|clean|approved)\b|\bnot all\b",
    re.IGNORECASE,
)
_STILL_OPEN = re.compile(
    r"\b(?:[1-9]\d?|one|two)(?: \w+){0,2} (?:open|remains?|unresolved)\b|(?<!none )\bstill open\b"
    r"|\b(\d\d?)(?: of |/)(?!\1\b)\d\d? (?:\w+ )?(?:fixed|addressed|resolved)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.;] ")


def passes(final_review: str) -> bool:
    head = final_review[:_VERDICT_WIDTH]
    # A "ready" that is not clean has been taken back.
    is_good = says_clean(final_review) or (_PASSED.search(head) and "ready" not in head.casefold())
    return bool(is_good) and not _fails(final_review)


def final_history(ledger: Ledger, finals: Sequence[Entry]) -> TaskReviews | None:
    """None unless it ever failed."""
    if not (reviews := tuple(_reviews(ledger, finals))):
        return None
    return TaskReviews(
        task_id=ALL_TASKS,
        task=None,
        reviews=reviews,
        standing=reviews[-1] if reviews[-1].is_cycle else None,
        objections=tuple(review for review in reviews if review.is_cycle),
    )


def _reviews(ledger: Ledger, finals: Sequence[Entry]) -> Iterator[Review]:
    stands, is_final = False, set(finals).__contains__
    for entry in sorted((*ledger.entries, *ledger.afterwords), key=lambda entry: entry.ref.line or 0):
        if is_final(entry) and _fails(entry.text):
            stands = True
            yield review_at(entry, ALL_TASKS, "FAIL")
        elif stands and is_final(entry) and passes(entry.text):
            stands = False
            yield review_at(entry, ALL_TASKS, "PASS")
        elif stands and entry.said not in (Said.PARKED, Said.RULING) and _says_mended(entry.text):
            stands = False
            yield review_at(entry, ALL_TASKS, "RESOLVED")


def _fails(text: str) -> bool:
    """The same entry may go on to record the fixes."""
    head = text[:_VERDICT_WIDTH]
    failed = [*_FAILED.finditer(head)] or ([] if _PASSED.search(head) else [*_COUNTED.finditer(head)])
    return bool(failed) and not _says_mended(text[failed[-1].start() :])


def _says_mended(text: str) -> bool:
    """Its last word on the matter counts."""
    for sentence in reversed(_SENTENCE_END.split(text)):
        if _UNMENDED.search(sentence):
            return False
        mended = max((found.end() for found in _MENDED.finditer(sentence)), default=0)
        if (left := max((found.end() for found in _STILL_OPEN.finditer(sentence)), default=0)) or mended:
            return mended > left
    return False
