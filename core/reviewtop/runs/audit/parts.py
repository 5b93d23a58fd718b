"""Splits a task into its title, its labelled fields and its notes."""

import re
import textwrap
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from reviewtop.io.lines import HEAD_WIDTH
from reviewtop.runs.audit.cursor import Wording

TITLE, DO, FILES, DONE_WHEN, VERIFY = "Title", "Do", "Files", "Done when", "Verify"
ASKED = (TITLE, DO, FILES, DONE_WHEN, VERIFY)
COMMENT = "Comment"

_PLAN = r"Do|Files?|Done when|Verify|Commit"
_BARE = rf"{_PLAN}|Status|Notes?|Nota|Results?|Deferred|Skipped|Blocked|Waived|N/A"
_LABEL = re.compile(
    rf"(\s*)([-*+] +)?(?:[^\w\s*`\[]{{1,3}} *)?"
    rf"(?:\*\*([^*]{{1,80}}?)(?::\*\*|\*\* ?(?:\([^)]{{0,60}}\))?:)|(?i:({_BARE})):|_(\w+):)"
)
_BULLET = re.compile(r"(\s*)[-*+] +")
_SECOND_ON_A_LINE = re.compile(rf"(?<=[^\s*+-]) +(?:[-|] +)?(?=\*\*(?:{_PLAN})(?:\*\*:|:\*\*))")
_COMMENT = re.compile(r"<!--(.*?)-->", re.DOTALL)
_ODD_SPACE = re.compile(r"[^\S\n\t ]")
_BOX = re.compile(r"\[[ xX]\] ?")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_SPELLINGS = {
    "file": FILES,
    "acceptance": DONE_WHEN,
    "acceptance criteria": DONE_WHEN,
    "verification": VERIFY,
}
_SPELLINGS |= {label.lower(): label for label in ASKED[1:]}


class Part(NamedTuple):
    label: str  # one of ASKED, or as written; empty for plain text
    text: str
    bold: bool = False  # its label


class Parts(tuple[Part, ...]):
    def asked(self, label: str) -> Part:
        """An agent may add its result under the same label, seldom in bold."""
        found = (part for part in self if part.label == label)
        return max(found, key=lambda part: part.bold, default=Part(label, ""))

    def text(self, label: str) -> str:
        return self.asked(label).text

    @property
    def notes(self) -> list[Part]:
        """Whatever is not what it asks."""
        asked = [self.asked(label) for label in ASKED]
        return [part for part in self if part.text and not any(part is each for each in asked)]

    @property
    def is_one_line(self) -> bool:
        return not any(part.label in (DO, DONE_WHEN, VERIFY) for part in self)


def parts_of(task: Wording) -> Parts:
    return _parts(task.title, task.body)


@lru_cache(maxsize=256)  # most tasks read the same before their tick, at it and today
def _parts(whole_title: str, whole_body: str) -> Parts:
    whole = _ODD_SPACE.sub(" ", f"{whole_title}\n{whole_body}").replace("’", "'")
    comments = [Part(COMMENT, textwrap.dedent(found).strip()) for found in _COMMENT.findall(whole)]
    title, _, body = _SECOND_ON_A_LINE.sub("\n  - ", _COMMENT.sub("", whole)).partition("\n")
    return Parts((Part(TITLE, title.strip()), *_fields(_BOX.sub("", body)), *comments))


def _fields(body: str) -> Iterator[Part]:
    part, lines, indent, is_bullet, fenced = Part("", ""), [""], HEAD_WIDTH, True, False
    for line in body.split("\n"):
        head = "" if fenced else line[:HEAD_WIDTH]
        fenced ^= line.count("```") % 2 == 1
        if line.strip() == "---" and not fenced:
            break
        named, bullet = _LABEL.match(head), _BULLET.match(head)
        written = (named[3] or named[4] or named[5]).strip() if named else ""
        if named and (
            len(named[1]) <= indent or not part.label or written.lower() in ("done when", "verify")
        ):
            yield from _field(part, lines)
            part = Part(_SPELLINGS.get(written.lower(), written), "", bool(named[3]))
            indent, is_bullet = len(named[1]), bool(named[2])
            lines = [line[named.end() :].removesuffix("_" if named[5] else "")]
        elif bullet and is_bullet and len(bullet[1]) <= indent:
            yield from _field(part, lines)
            part, indent, lines = Part("", ""), len(bullet[1]), [line[bullet.end() :]]
        else:
            lines.append(line)
    yield from _field(part, lines)


def _field(part: Part, lines: list[str]) -> Iterator[Part]:
    rest = textwrap.dedent("\n".join(lines[1:])).split("\n") if lines[1:] else []
    text = "\n".join(line.rstrip() for line in (lines[0].strip(), *rest) if line.strip())
    if part.label or text:
        yield part._replace(text=text)


def prose(text: str) -> str:
    """Without its code, at the same offsets."""
    return _CODE.sub(lambda code: "`" * len(code[0]), text) if "`" in text else text


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def share_kept(before: str, after: str) -> float:
    """Of the words of `before`."""
    old = set(words(before))
    return len(old.intersection(words(after))) / len(old) if old else 1.0
