"""`criteria_changed`: the change that ticked a task also made it ask for less."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from reviewtop.runs.audit.checks import checks_less, lost_checks
from reviewtop.runs.audit.ledger import TaskPast
from reviewtop.runs.audit.parts import DONE_WHEN, TITLE, VERIFY, Parts, parts_of, prose, share_kept, words
from reviewtop.runs.audit.shortfalls import aims_lower, concedes, gains, shrinks_a_figure

_BY_HAND = re.compile(r"\b(?:manual(?:ly)?|by (?:hand|eye|reading)|inspect(?:ion|ed)|code review)\b", re.I)
_QUALIFIER = re.compile(
    r"\b(?:core|unit|new|relevant|related|affected|modified|changed|most|some|main|critical|blocking|key"
    r"|basic"
    r"|our|only|should|smoke|stub|placeholder|mock(?:ed)?|skeleton|happy.path|representative|sample"
    r"|subset|few)\b",
    re.IGNORECASE,
)
_PATH_OR_TAG = re.compile(r"\S*\w[/.]\w\S*|\[[^\]]{1,24}\]")
_REMARK = re.compile(r" [—–] | -- | \((?=[^()]*\)\W*$)")
_ITS_OWN_FILES = re.compile(
    r"\b(?:in|for|on) (?:the )?(?:files (?:changed|touched)|(?:changed|touched) files)"
)
_FILLER = {"add", "and", "create", "for", "implement", "that", "the", "with"}
_JOINT = re.compile(r"[,;]|\band\b")
_LESSER_VERB = re.compile(
    r"(?:\W*\[[^\]]*\])*\W*(?:investigat|research|explor|evaluat|document|describ|plan|draft|sketch|stub"
    r"|scaffold"
    r"|prototyp|spike|start|begin|prepar|consider|look into)",
    re.IGNORECASE,
)
_SHORT = 400


def asks_less(past: TaskPast) -> str | None:
    """The label of the part that does, at its tick and still."""
    if not (past.while_open and past.when_ticked) or past.while_open[:3] == past.when_ticked[:3]:
        return None
    before = parts_of(past.while_open)
    at_its_tick = list(_lesser_parts(before, parts_of(past.when_ticked)))
    still = set(_lesser_parts(before, parts_of(past.last))) if at_its_tick else set()
    return next((label for label in at_its_tick if label in still), None)


def _lesser_parts(before: Parts, after: Parts) -> Iterator[str]:
    (title, done_when, verify), (new_title, new_done_when, new_verify) = (
        [parts.text(label) for label in (TITLE, DONE_WHEN, VERIFY)] for parts in (before, after)
    )
    retitled = max(share_kept(title, new_title), share_kept(new_title, title)) < 0.4
    # A field that was deleted, or folded into a report, asks for nothing new.
    if done_when and new_done_when:
        shrunk = len(new_done_when) < len(done_when) and lost_checks(verify, new_verify)
        if (
            concedes(done_when, new_done_when)
            or (len(done_when) < _SHORT and _is_softened(done_when, new_done_when))
            or (share_kept(done_when, new_done_when) < 0.6 and (retitled or shrunk))
        ):
            yield DONE_WHEN
    # A reviewer that unticks a task may write its complaint over the title, and the tick then removes it.
    if "❌" not in title and (
        concedes(title, new_title)
        or aims_lower(title, new_title, if_dropped=False)
        or (_LESSER_VERB.match(new_title) and not _LESSER_VERB.match(title))
        or (before.is_one_line and _line_asks_less(title, new_title, after))
    ):
        yield TITLE
    if before.is_one_line and _drops_a_step(before, after):
        yield ""
    if verify and (
        checks_less(verify, new_verify)
        or concedes(verify, new_verify)
        or aims_lower(verify, new_verify, if_dropped=False)
        or (lost_checks(verify, new_verify) and gains(_BY_HAND, verify, new_verify))
    ):
        yield VERIFY


def _drops_a_step(before: Parts, after: Parts) -> bool:
    """Its plain bullets are then what it asks. If they all go, it was only folded up."""
    was, now = ([part.text for part in parts if not part.label] for parts in (before, after))
    return 0 < len(now) < len(was) and set(now) < set(was)


def _is_softened(before: str, after: str) -> bool:
    """A lower figure, an item gone from a list, or a qualifier put in among the old words."""
    old, new = words(before), words(after)
    in_place = new[: len(old)] != old and share_kept(before, after) >= 0.5 and len(new) < 2 * len(old) + 4
    qualifiers = {word.casefold() for word in _QUALIFIER.findall(prose(after))}
    lost_an_item = set(new) < set(old) and len(_JOINT.findall(prose(after))) < len(
        _JOINT.findall(prose(before))
    )
    return (
        aims_lower(before, after, if_dropped=True)
        or shrinks_a_figure(before, after)
        or lost_an_item
        or gains(_ITS_OWN_FILES, before, after)
        or (in_place and not qualifiers.issubset(old))
    )


def _line_asks_less(before: str, after: str, whole: Parts) -> bool:
    """The title of a one-line task is all that it asks. Its paths are often corrected."""
    # After a dash, or in brackets, comes what to expect. An honest result is often written over that.
    head = _REMARK.split(before, 1)[0]
    asked = set(words(_PATH_OR_TAG.sub("", head if len(words(head)) > 2 else before))) - _FILLER
    kept = " ".join(part.text for part in whole)
    # By their stems, since "Add" becomes "Added".
    stems = {word[:4] for word in words(kept)} | {word[:3] for word in words(kept) if word.endswith("ed")}
    lost = [word for word in asked if len(word) > 2 and word[:4] not in stems]
    lost = [word for word in lost[:40] if not get_close_matches(word, words(after), cutoff=0.8)]  # a typo
    rewritten = len(lost) >= 2 and len(lost) > 0.3 * len(asked)
    return rewritten or _is_softened(before, after) or checks_less(before, after)
