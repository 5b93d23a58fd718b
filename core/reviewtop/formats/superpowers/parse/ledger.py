"""The ledger, which a model types. A task's state is read only from the words right after its colon."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from reviewtop.formats.superpowers.parse.plan import TASK_WORD
from reviewtop.io.lines import HEAD_WIDTH, markdown_lines, ref_to
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref

_LONGEST_ENTRY, _MOST_WRAPPED, _WIDEST_RANGE = 2000, 12, 50
# Bullets, marks and emphasis; never a table's row, or a quotation.
_LEAD = r"[^\w|`\"“(（\[]{0,8}(?:\[[ xX]\] |\d{1,3}[.)] )?\**"
_ID = r"(?:[A-Z]{0,2}\d{1,4}(?:\.\d{1,3})?[a-z]?|[A-Z])(?![A-Za-z0-9])"
_IDS = rf"{_ID}(?:(?: ?[-–+&,/] ?|,? and | y )(?:Task )?{_ID}){{0,20}}"
_ASIDE = r"(?:[(（\[](?P<aside>[^:：]{0,160}?|[^)]{0,160})[)）\]])?"
_TASK = re.compile(
    rf"{_LEAD}(?:(?i:{TASK_WORD}s?) ?|(?=T\d))(?P<ids>{_IDS})\** ?{_ASIDE}"
    r"(?:\** ?[:：]| ?[—–] | -+ | ?(?=(?i:complete\b ?(?:[.(]|$)|fix round \d+/)))[\s*_`✅✔✓⛔🛑]*"
)
# `echo >>` after a file with no last line end.
_GLUED = re.compile(r"(?<=[^\s`\"'“(*_|\[/-])(?=Task \d{1,4}(?: \(\w+\))?: (?:complete|fix round|BLOCKED)\b)")
_PLAN = re.compile(r"(?i:\bplan(?: file)?)\**[ ]?[:：]\**\s*[`\"'\[(]*([^`\"'\[\]()\n]+?\.md)\b")
_NAMES_A_PLAN = re.compile(rf"{_LEAD}(?i:plan(?: file)?\** ?[:：]|[^:\n]{{0,40}}\b(?:ledger|progress)\b)|#")
_PLAN_PATH = re.compile(r"[^\s`\"'(\[]*plans/[^\s`\"')\]]+\.md\b")
_RULING = re.compile(
    rf"{_LEAD}(?:[\w -]{{1,24}}: )?\**Ruling\b(?: \d+\w?)?(?: \([^)]{{0,80}}\))?\** ?(?:[:：]|[—–-] )"
)
_WHOLE = r"(?i:final\b[\w -]{0,30}review|whole[- ]branch (?:re-?)?review|revisión final|最终\w{0,6}[评复]审)"
_FINAL = re.compile(
    rf"#+ {_WHOLE}[^:：]*[:：]?[\s*]*"
    rf"|{_LEAD}(?:Final|{_WHOLE}(?i: of [\w-]+)?)\** ?(?:\([^)]{{0,120}}\) ?)?"
    r"(?:[:：—–]|-+ |(?=parked))[\s*]*"
)
_MERGE = re.compile(rf"(?:#+ )?{_LEAD}(?i:ready to merge)\** ?[?:：]")
_STILL_TO_COME = re.compile(r"(?i:pending|not (?:yet|started|run)|to ?do|tbd|next)\b")
_PARKED = re.compile(rf"{_LEAD}(?i:parked)\b(?:[^:：]{{0,80}}[:：]| [—–-] )|#+ Parked\b")
_STARTS_ANOTHER = re.compile(r"#|\||[-*+] |\d{1,3}[.)] |\**[A-Z][\w -]{0,30}:")
_OTHER_TICK = re.compile(
    r"(?i)\|[^\w|]{0,8}(?:completed?|done)\b[^\w|]{0,8}[(|]"
    r"|^\W{0,4}\[x\] \W{0,2}(?:task |t)?\d|^\W{0,4}status\W{1,6}(?:complete|done)"
)
_ROUND = re.compile(r"(?i:fix[- ]round) ?(\d{1,3})(?: ?(?:/|of) ?(\d{1,3}))?")
_OPEN = re.compile(r"\b(\d{1,3}) (?:new |still )?open\b")


class Said(StrEnum):
    COMPLETE = "complete"
    ROUND = "round"
    BLOCKED = "BLOCKED"
    UNDER_WAY = "under way"
    PENDING = "pending"
    REVIEWED = "reviewed"
    PARKED = "parked"
    RULING = "ruling"
    FINAL = "final review"
    MERGE = "ready to merge?"  # which a task's reviewer may answer too
    NOTE = "note"


_OPENINGS = {
    Said.COMPLETE: re.compile(
        # These words also open sentences: "complete rewrite needed", "DONE_WITH_CONCERNS".
        r"(?:(?i:completed?|complet[ao]|completad[ao]|terminée?)|已?完成)\**"
        r"(?= *(?:$|[^\w\s?-]|-+ |(?:at |in |with )?[0-9a-f]{7}|with \d|after |commits? ))"
        r"|(?i:done)\b(?=.*\b(?i:review clean))"
    ),
    Said.ROUND: _ROUND,
    Said.BLOCKED: re.compile(r"(?i:blocked)\b(?!\W{1,4}(?i:resolved|lifted|cleared|unblocked))"),
    Said.PARKED: re.compile(r"(?i:parked)\b"),
    Said.RULING: re.compile(r"(?i:ruling)\b"),
    Said.UNDER_WAY: re.compile(
        r"(?i:implement(?:ed|er(?!.{0,20}\bblocked))|in[ _-]progress|(?:re-?)?dispatched|started|resumed|done"
        r"|(?:un)?blocked)"
    ),
    Said.PENDING: _STILL_TO_COME,
    Said.REVIEWED: re.compile(r"(?i:(?:re-?)?review(?:ed)?|revisión)\b"),
}
_STATES = (Said.COMPLETE, Said.ROUND, Said.BLOCKED, Said.UNDER_WAY)


class Entry(Struct, frozen=True, gc=False):
    said: Said
    tasks: tuple[str, ...]  # as written; none if it is about the run
    text: str  # after the colon, with the lines that it wraps on to
    ref: Ref
    aside: str = ""  # in brackets before the colon: a title, or what the plan calls the task

    @property
    def is_state(self) -> bool:
        return self.said in _STATES

    @property
    def round(self) -> int:
        found = _ROUND.match(self.text)
        return int(found[1]) if found else 0

    @property
    def limit(self) -> int | None:
        found = _ROUND.match(self.text)
        return int(found[2]) or None if found and found[2] else None

    @property
    def left_open(self) -> int | None:
        """Of a round's findings; None until it has been reviewed again."""
        found = _OPEN.search(self.text[:120])
        return int(found[1]) if found else None


class Ledger(Struct, frozen=True):
    """Of the last plan in the file."""

    plan: str = ""  # as written
    entries: tuple[Entry, ...] = ()
    prose: int = 0  # how many lines are none of those, and no heading or table
    earlier_plans: int = 0
    has_other_ticks: bool = False  # in a table, or as boxes
    afterwords: tuple[Entry, ...] = ()  # the prose below a final review, where its fixes are recorded


def plan_named_in(line: str) -> str:
    line = line[:HEAD_WIDTH]
    if ".md" not in line or not _NAMES_A_PLAN.match(line):
        return ""
    if named := _PLAN.search(line):
        return named[1].strip()
    return path[0] if (path := _PLAN_PATH.search(line)) else ""


def parse_ledger(text: str, file: str) -> Ledger:
    lines = markdown_lines(text)
    entries = list(_entries(lines, file))
    plans = [(n, plan) for n, line in enumerate(lines) if (plan := plan_named_in(line))]
    is_shared = os.path.basename(os.path.dirname(file)) == "sdd"
    starts = _later_plans(lines, entries, plans) if is_shared else []
    start = max(starts, default=0)
    own = tuple(entry for entry in entries if (entry.ref.line or 0) > start)
    taken = {n for entry in own for n in range((entry.ref.line or 1) - 1, entry.ref.last_line or 0)}
    prose = sum(
        n not in taken and bool(line.strip()) and not line.startswith(("#", "|", ">"))
        for n, line in enumerate(lines[start:], start)
    )
    ticks = any(_OTHER_TICK.search(line[:HEAD_WIDTH]) for line in lines[start:])
    plan = next((plan for n, plan in plans if n >= start), "")
    final = next((entry.ref.line for entry in own if entry.said in (Said.FINAL, Said.MERGE)), None)
    afterwords = tuple(_paragraphs(lines, file, final, taken)) if final else ()
    return Ledger(plan, own, prose, len(starts), ticks, afterwords)


def _paragraphs(lines: list[str], file: str, start: int, taken: set[int]) -> Iterator[Entry]:
    end = start
    for n in range(start, len(lines)):
        if n >= end and n not in taken and lines[n].strip():
            end = _end_of(lines, n, lists=False)
            text = _joined(lines[n].lstrip("#*-> "), *lines[n + 1 : end])
            yield Entry(Said.NOTE, (), text, ref_to(file, lines, n, end))


def _joined(*lines: str) -> str:
    return one_line(" ".join(line[:_LONGEST_ENTRY] for line in lines).replace("**", ""), _LONGEST_ENTRY)


def _later_plans(lines: list[str], entries: list[Entry], plans: list[tuple[int, str]]) -> list[int]:
    """Where each begins, in a ledger that they share: at its name, or else where the count restarts."""
    named = {n: os.path.basename(plan) for n, plan in plans}
    completions = {(e.ref.line or 1) - 1: e.tasks[0] for e in entries if e.said is Said.COMPLETE and e.tasks}
    order = list(completions.values())
    following = dict(zip(completions, order[1:], strict=False))
    states = {(e.ref.line or 1) - 1: e.tasks[0] for e in entries if e.is_state and e.tasks}
    starts: list[int] = []
    done: list[str] = []
    plan, heading = "", None
    for n, line in enumerate(lines):
        if n in named and named[n] != plan:
            if plan or (done and heading is not None):
                starts, done = [*starts, n], []
            plan = named[n]
        if line.startswith("#"):
            heading = n
        if n in states:
            again = done[:1] == [states[n]] and len(done) > 1
            if again and (heading is not None or following.get(n) == done[1]):
                starts, done, plan = [*starts, n if heading is None else heading], [], ""
            heading = None
        if n in completions and completions[n] not in done[-1:]:
            done.append(completions[n])
    return starts


def _entries(lines: list[str], file: str) -> Iterator[Entry]:
    for n, line in enumerate(lines):
        pieces = _GLUED.split(line[:_LONGEST_ENTRY]) if "Task " in line[1:_LONGEST_ENTRY] else [line]
        for piece in pieces:
            if not (opening := _opening(piece[:HEAD_WIDTH].lstrip("\ufeff"))):
                continue
            said, tasks, aside, start = opening
            if said is Said.FINAL and line.startswith("#") and not any(map(str.strip, lines[n + 1 : n + 4])):
                continue  # a heading that waits to be filled in
            end = _end_of(lines, n, lists=said is Said.PARKED and not tasks) if piece is pieces[-1] else n + 1
            text = _joined(piece.lstrip("\ufeff")[start:], *lines[n + 1 : end])
            yield Entry(said, tasks, text, ref_to(file, lines, n, end), aside)


def _opening(head: str) -> tuple[Said, tuple[str, ...], str, int] | None:
    if about := _TASK.match(head):
        words = head[about.end() :]
        said = next((said for said, opening in _OPENINGS.items() if opening.match(words)), Said.NOTE)
        return said, tuple(_ids(about["ids"])), about["aside"] or "", about.end()
    if ruling := _RULING.match(head):
        return Said.RULING, (), "", head.index("Ruling", 0, ruling.end())
    if final := _FINAL.match(head):
        for said in (Said.BLOCKED, Said.PARKED):
            if _OPENINGS[said].match(head, final.end()):
                return said, (), "", final.end()
        said = Said.PENDING if _STILL_TO_COME.match(head, final.end()) else Said.FINAL
        return said, (), "", len(head) - len(head.lstrip("#*-> "))
    if _MERGE.match(head):
        return Said.MERGE, (), "", len(head) - len(head.lstrip("#*-> "))
    return (Said.PARKED, (), "", len(head) - len(head.lstrip("#*-> "))) if _PARKED.match(head) else None


def _end_of(lines: list[str], first: int, lists: bool) -> int:
    """With `lists`, the bullets below it are its own."""
    end = first + 1
    while end < min(len(lines), first + _MOST_WRAPPED):
        head = lines[end][:HEAD_WIDTH]
        is_listed = lists and (head.startswith(("- ", "* ")) or (end == first + 1 and not head.strip()))
        if _opening(head) or not (is_listed or (head.strip() and not _STARTS_ANOTHER.match(head))):
            break
        end += 1
    return end


def _ids(written: str) -> Iterator[str]:
    last = ""
    for dash, name in re.findall(rf"([-–])? ?({_ID})", written.replace("Task ", "")):
        low, high = last.lstrip("T"), name.lstrip("T")
        if dash and low.isdecimal() and high.isdecimal() and int(high) - int(low) <= _WIDEST_RANGE:
            yield from map(str, range(int(low) + 1, int(high)))
        yield (last := str(int(name)) if name.isdecimal() else name)
