"""One line of a task list: its box and its id, in the many ways that models write them."""

import re
from typing import NamedTuple

from reviewtop.io.lines import HEAD_WIDTH
from reviewtop.runs.tasks import TASK_ID

_BLANK = r"[\s\u200b-\u200d\u2060\ufeff]"
_BULLET = r"(?:[-*+•]|\d{1,4}[.)])"
_DONE = r"[xX✓✔✅☑]\ufe0f?|(?i:done|completed?)"
# Any other letter or digit is a tag, such as [P], or a footnote.
_OPEN = r"[^\w\s\]\\]\ufe0f?|[_o]|(?i:blocked|todo|wip|pending|in.progress|skip(?:ped)?|deferred|fail(?:ed)?)"
_BRACKETS = rf"\\?\[{_BLANK}{{0,4}}(?:(?P<done>{_DONE})|{_OPEN})?{_BLANK}{{0,4}}\\?\](?!\(|: ?http)"
# An edit that went wrong leaves a second box, or the end of one.
_DEBRIS = r"(?: - \[[ xX]\])*(?:[ .\\]{1,3}\])?(?:\* )?"
_BOX = re.compile(
    rf"\ufeff?(?P<indent>\s*)(?:(?P<bullet>{_BULLET}){_BLANK}*)?"
    rf"(?:[*_`]{{0,2}}(?P<id>{TASK_ID})[:.]?[*_`]{{0,2}}[:.]?\s+)?"
    rf"(?:(?P<bold>\*\*)?{_BRACKETS}(?(bold)(?:\*\*)?){_DEBRIS}|(?P<drawn>[☐⬜☑])\ufe0f?)\s*"
)
_LOOSE_BOX = re.compile(rf"(?:^[\s>#]+(?:{_BULLET}\s*)?|\|\s*(?:- )?)(?:\[{_BLANK}\]|[☐⬜])(?!\()")
_CUT_BOX = re.compile(rf"\s*{_BULLET}\s*\[.?")
_TAGS, _EMPHASIS = r"((?:\[[^\]]*\] *)*)", r"[*_`]{0,3}"
_END = rf"[:.]?{_EMPHASIS}[:.]?(?:\s+|$)"
_ID = re.compile(rf"{_TAGS}{_EMPHASIS}(?:Task )?({TASK_ID}|[A-Z]\d+-[A-Z]\d+|\d+(?:\\\.\d+)+){_END}")
_NUMBER = re.compile(rf"{_TAGS}{_EMPHASIS}(?:Task )?(\d{{1,3}}[a-z]?){_EMPHASIS}[.:)]{_EMPHASIS}\s+")
_CAPITALS = re.compile(rf"{_TAGS}{_EMPHASIS}([A-Z][A-Z\d]*(?:[-.][A-Z\d]+)+){_END}")
_MENTION = re.compile(rf"(?<![\w.])(?:{TASK_ID})(?!\w)")


class Name(NamedTuple):
    id: str = ""
    tags: str = ""  # that came before it
    end: int = 0


class Box(NamedTuple):
    indent: int
    checked: bool
    name: Name  # it ends where the title starts


def read_box(line: str) -> Box | None:
    start = line[:48]
    if "[" not in start and "☐" not in start and "⬜" not in start and "☑" not in start:
        return None
    head = line[:HEAD_WIDTH]
    if not (box := _BOX.match(head)):
        return None
    name = Name(box["id"], "", box.end()) if box["id"] else read_name(head, box.end())
    if not name.id and (number := _NUMBER.match(head, box.end())):
        name = Name(number[2], number[1], number.end())
    # Without a bullet and brackets, only an id tells it from decoration.
    if not name.id and (box["drawn"] == "☑" or not box["bullet"]):
        return None
    return Box(len(box["indent"]), bool(box["done"]) or box["drawn"] == "☑", name)


def read_name(line: str, start: int) -> Name:
    named = _ID.match(line, start, HEAD_WIDTH)
    return Name(named[2].replace("\\", ""), named[1], named.end()) if named else Name(end=start)


def name_in_capitals(line: str, start: int, has_fields: bool) -> Name:
    """Such as LINT-FIX. A criterion starts that way too (AC-4, UTF-8), so a tag or fields must follow."""
    named = _CAPITALS.match(line, start, HEAD_WIDTH)
    if named and (has_fields or line.startswith("[", named.end())):
        return Name(named[2], named[1], named.end())
    return Name(end=start)


def has_loose_box(line: str) -> bool:
    """An open one in a quotation, a heading or a table."""
    return line.lstrip()[:1] in (">", "#", "|") and bool(_LOOSE_BOX.search(line, 0, HEAD_WIDTH))


def is_cut_box(line: str) -> bool:
    """As a file's last line is, if it was half written."""
    return len(line) < HEAD_WIDTH and bool(_CUT_BOX.fullmatch(line))


def first_id(line: str) -> str:
    found = _MENTION.search(line, 0, 40)
    return found[0] if found else ""
