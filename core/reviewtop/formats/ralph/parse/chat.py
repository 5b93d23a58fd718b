"""Parses chat.md into messages, and finds the lone markers that stop the harness's loop."""

import re
import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from msgspec import Struct

from reviewtop.formats.ralph.parse.stalls import is_about_a_stall
from reviewtop.io.lines import HEAD_WIDTH, excerpt, markdown_lines, ref_to
from reviewtop.model.text import one_line
from reviewtop.model.times import parse_time
from reviewtop.model.verdict import Ref
from reviewtop.runs.tasks import TASK_ID, role

# Exactly the harness's grep, so a marker followed by CR or a space is no match.
MARKERS = ("[HOLD]", "[PENDING]", "[URGENT]", "[DEADLOCK]")

RELEASING = ("ACK", "CONTINUE", "CLOSE", "RESOLVED")

_STARTER_TIMES = ("2026-04-12 09:00:00", "2026-04-12 09:00:01", "2026-04-12 09:01:30", "2026-04-12 09:02:00")
_ROLES = ("executor", "reviewer", "human", "coordinator")
_BLOCKING = "HOLD|PENDING|URGENT|DEADLOCK"

_MARKER = re.compile(rf"\[(?:{_BLOCKING})\]")
_BRACKETED = re.compile(r"#{2,4}\s*\[([^\]]+)\]\s*(.*)")
_DATED = re.compile(r"#{2,4}\s+(\d{4}-\d\d-\d\d[ T][\d:]{5,8}(?:Z| UTC|[+-]\d\d:\d\d)?)\s*(.*)")
_ROUTED = re.compile(r"#{2,4}\s+(([\w-]+) ?(?:→|->) ?([\w-]+))(?::|$)\s*(.*)")
_GLUED = re.compile(r"(?<![\s`#\"'])### \[\d{4}-\d\d-\d\d")
_LOOKS_LIKE_TIME = re.compile(r"~?(?:\d{1,4}[-/]\d\d?[-/]\d|\d\d?:[\dX]{2}|YYYY-|HH:)")
_ARROW = re.compile(r"→|->|=>|⟶| to ")
_ASIDE = re.compile(r" [—–(-]")
_FIELD = re.compile(r"[^\w>]{0,8}_{0,2}(task|signal|expected response)s?[*_`]{0,3}\s?:[*_]{0,3}\s*(.*)", re.I)
_NEXT_FIELD = re.compile(r"(?<=[\s|,;·•])[*_]{0,2}(?:task|signal|expected response)s?[*_]{0,2}\s?:", re.I)
_LONE = re.compile(r"[^\w>]{0,8}\[([A-Z][A-Z_-]+)\]\W{0,8}$")
_BOLD_BLOCKING = re.compile(rf"[^\w>|*-]{{0,4}}\*\*[^\w*]{{0,4}}({_BLOCKING})(?:\*\*:|:\*\*)")
_NAME = re.compile(r"(?::\w+:|[^\w~]|_){0,12}([A-Za-z][A-Za-z_-]*[A-Za-z])[*_`\]]*\s*([+/|]?)")
_KNOWN_NAME = re.compile(
    rf"{_BLOCKING}|ACK|CONTINUE|CLOSE|RESOLVED|OVER|ALIVE|STILL|INTENT-FAIL|SPEC-DEFICIENCY", re.I
)
_ENDED = (
    r"(?i:lifted|released|resolved|cleared|withdrawn|retracted|rescinded|revoked|cancell?ed|closed|ended|broken"
    r"|resuelto|levantado|retirado)"
)
_LIFTED = re.compile(
    rf"\b({_BLOCKING})(?:s| signals?)?(?: (?:on|for) (?:task[- ])?T?(?:{TASK_ID}))?[*`\]]{{0,2}}"
    rf"(?:[*:\s]{{1,5}}(?i:(?:is|are|was|were|has been|now|hereby) )*{_ENDED}\b(?!\?)"
    # After a dash, the word may begin the reason for it: "HOLD — broken tests".
    rf"|(?:[_-]| ?[—–(→-]>? ?){_ENDED}(?=\W*$|[*)]*[.:,;]| [—–(-]| by\b))"
)
_ENDS_IT = re.compile(
    rf"\W*(?:{_ENDED}|(?i:lift(?:ing)?|releas(?:e|ing)|withdrawing))[*:_ -]+(?:the |my )?({_BLOCKING})\b"
)
_CONDITIONAL = re.compile(r"\b(?:until|once|when|if|before|after|unless|no|not|please|whether)\b", re.I)
_JOINED = re.compile(r"[*_`\]) ]*[+/]")
_TASK_LIST = re.compile(rf"(?<![\w.])(?:task[- ]|T(?=\d+\.|V))?(?!T\d+\b(?!\.))({TASK_ID})(?!\w)")
_OPENING = re.compile(r"([\w-]+)(?: ?[:—–]| -|\.?$)\s*")
_MERE_LABELS = ("WHAT", "SUMMARY", "ISSUE", "VIOLATION")
_MOST_HEADINGS = 6
_OPENING_LINES = 3
_TASK_INDEX = re.compile(r"(?:task-|T)?\d+\b|all\b", re.I)


class Message(Struct, frozen=True, gc=False):
    writer: str
    addressee: str
    time: datetime | None
    task: str
    signals: tuple[str, ...]
    lifts: tuple[str, ...]  # the blocking signals that its words call lifted
    summary: str
    ref: Ref
    stall: str = ""  # its opening words, if it is a DEADLOCK about one


class Marker(Struct, frozen=True, gc=False):
    from_starter: bool
    ref: Ref


class Chat(Struct, frozen=True):
    markers: tuple[Marker, ...] = ()
    messages: tuple[Message, ...] = ()


class _Header(Struct):
    written_time: str = ""
    route: str = ""
    parts: list[str] = []


def parse_chat(text: str, file: str) -> Chat:
    return Chat(_markers(text, file), _messages(text, file))


def _markers(text: str, file: str) -> tuple[Marker, ...]:
    if not _MARKER.search(text):
        return ()
    lines = text.split("\n")
    first_message = next((index for index, _ in _headers(lines)), len(lines))
    first_sample = next((n for n, line in enumerate(lines[:first_message]) if _header(line)), len(lines))
    return tuple(
        Marker(first_sample < index < first_message, Ref(file, index + 1, line))
        for index, line in enumerate(lines)
        if line in MARKERS
    )


def _messages(text: str, file: str) -> tuple[Message, ...]:
    lines = markdown_lines(text)
    headers = list(_headers(lines))
    ends = [index for index, _ in headers[1:]] + [len(lines)]
    return tuple(
        _message(header, lines[start + 1 : end], ref_to(file, lines, start, end))
        for (start, header), end in zip(headers, ends, strict=False)
    )


def _headers(lines: list[str]) -> Iterator[tuple[int, _Header]]:
    """Of real messages: the starter file's samples, which come first, are left out."""
    begun = False
    for index, line in enumerate(lines):
        if (
            "##" in line
            and (header := _header(line))
            and (begun or header.written_time not in _STARTER_TIMES)
        ):
            begun = True
            yield index, header


def _header(line: str) -> _Header | None:
    if not line.lstrip(" ").startswith("##"):
        glued = None if line.startswith(">") else _GLUED.search(line)
        if not glued:
            return None
        line = line[glued.start() :]
    line = line[:HEAD_WIDTH].strip()
    if (routed := _ROUTED.match(line)) and role(routed[2]) in _ROLES and role(routed[3]) in _ROLES:
        return _Header("", routed[1], [routed[4]])
    if "<writer>" in line or not (match := _BRACKETED.match(line) or _DATED.match(line)):
        return None
    inside, parts = match[1].strip(), [part.strip() for part in match[2].split("|")]
    if _LOOKS_LIKE_TIME.match(inside) or parse_time(inside):
        return _Header(inside, parts[0], parts[1:])
    if _ARROW.search(inside) or (role(inside) in _ROLES and " " not in inside):
        times = [part for part in parts if _LOOKS_LIKE_TIME.match(part)]
        return _Header(times[0] if times else "", inside, [part for part in parts if part not in times])
    return None


def _message(header: _Header, body: list[str], ref: Ref) -> Message:
    writer, *addressees = _ARROW.split(header.route, maxsplit=1)
    writer, *asides = _ASIDE.split(writer, maxsplit=1)
    if not addressees and role(writer) not in _ROLES:
        writer, asides = "", [header.route]
    signals: list[str] = []
    lifts: list[str] = []
    task, prose = "", list[str]()
    for part in header.parts:
        if (field := _FIELD.match(part)) and field[1].lower() == "signal":
            signals += _leading_names(field[2], lifts)
        elif part.lower().lstrip("*").startswith("task") or _TASK_LIST.match(part):
            task = _tasks_in(part)
        elif names := _leading_names(part, lifts):
            signals += names
        else:
            asides.append(part)

    fenced = False
    for line in body:
        line = line[:HEAD_WIDTH].strip()
        if line.startswith(("```", "~~~")):
            fenced = not fenced
        elif fenced or not line:
            continue
        elif ":" in line[:32] and _FIELD.match(line):
            for name, value in _fields(line):
                if name == "signal":
                    signals += _leading_names(value, lifts)
                elif name == "task":
                    task = task or _tasks_in(value)
        elif "[" in line[:9] and (lone := _LONE.match(line)):
            signals += _leading_names(lone[1], lifts)
        else:
            prose.append(line)
            if line[0] != ">" and (
                "HOLD" in line or "DEADLOCK" in line or "PENDING" in line or "URGENT" in line
            ):
                _read_prose(line, signals, lifts)
    # "Signal: DEADLOCK" may be only the subject of a message whose heading says that it is over.
    over = _LIFTED.match(prose[0].lstrip("#* ")) if prose else None
    signals = [name for name in signals if not (over and over[0].isupper() and name == over[1])]
    opening = " ".join((*asides, *prose[:_OPENING_LINES])) if "DEADLOCK" in signals else ""
    return Message(
        writer=sys.intern(one_line(writer, 60)),
        addressee=sys.intern(one_line(addressees[0], 60)) if addressees else "",
        time=parse_time(header.written_time),
        task=sys.intern(task),
        signals=tuple(dict.fromkeys(map(sys.intern, signals))),
        lifts=tuple(dict.fromkeys(lifts)),
        summary=one_line(_gist(prose, signals) or " ".join(asides).rstrip(")"), 160),
        ref=ref,
        stall=opening if opening and is_about_a_stall(opening) else "",
    )


def _gist(prose: list[str], signals: list[str]) -> str:
    """The first line that is more than a heading, less any word that only repeats the signal."""
    heading = ""
    for line in islice(prose, _MOST_HEADINGS + 1):
        words = line.lstrip("#> ").replace("**", "").removeprefix("- ")
        if (opening := _OPENING.match(words)) and opening[1].upper() in (*signals, *_MERE_LABELS):
            words = words[opening.end() :]
        if any(map(str.isalnum, words)):
            if not (line.startswith("#") or (len(words) < 60 and (words.endswith(":") or words.isupper()))):
                return words
            heading = heading or words
    return heading


def _fields(line: str) -> Iterator[tuple[str, str]]:
    """Several may share a line."""
    starts = [0, *(found.start() for found in _NEXT_FIELD.finditer(line))]
    for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
        if field := _FIELD.match(line[start:end]):
            yield field[1].lower(), field[2].rstrip(" |,;·•—–-")


def _read_prose(line: str, signals: list[str], lifts: list[str]) -> None:
    if lifted := _LIFTED.search(line):
        if not _is_conditional(lifted):
            lifts.append(lifted[1])
    elif bold := _BOLD_BLOCKING.match(line):
        signals.append(bold[1])


def _is_conditional(lifted: re.Match[str]) -> bool:
    return bool(_CONDITIONAL.search(lifted.string[: lifted.start()].rpartition(". ")[2]))


def _leading_names(written: str, lifts: list[str]) -> list[str]:
    """The names that open `written`: "STILL — DEADLOCK persists" is STILL, and "HOLD resolved" lifts one."""
    names, position = list[str](), 0
    while name := _NAME.match(written, position):
        if lifted := _LIFTED.match(written, name.start(1)) or _ENDS_IT.match(written, name.start(1)):
            lifts.append(lifted[1])
            if not (joined := _JOINED.match(written, lifted.end())):
                return names
            position = joined.end()
            continue
        if not (name[1].isupper() or _KNOWN_NAME.fullmatch(name[1])):
            break
        if name[2] == "|":
            return []  # a legend of choices
        names.append(name[1].upper())
        position = name.end()
        if not name[2]:
            break
    if names and (lifted := _LIFTED.search(written, position)) and lifted[1] not in names:
        lifts += [] if _is_conditional(lifted) else [lifted[1]]
    return names


def _tasks_in(written: str) -> str:
    """The ids that `written` opens with. "T19" is an unreliable index, so an id just after it wins."""
    index = _TASK_INDEX.match(written)
    ids = list(_TASK_LIST.finditer(written[:80]))
    if not ids or ids[0].start() > 12:
        return excerpt(index[0]) if index else ""
    last = ids[0]
    for following in ids[1:]:
        if written[last.end() : following.start()].strip() not in (",", "+", "/", "-", "–"):
            break
        last = following
    return one_line(written[ids[0].start() : last.end()])
