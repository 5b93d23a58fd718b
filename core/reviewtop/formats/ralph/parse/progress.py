"""Parses .progress.md: free text that goes stale, so it is quoted and never decides a status."""

import re

from msgspec import Struct

from reviewtop.io.lines import EXCERPT_WIDTH, HEAD_WIDTH, excerpt, markdown_lines, ref_to
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref

_HEADING = re.compile(r"(#{1,6})\s+\W*(.*)")
_SECTIONS = (
    ("goal", ("original goal", "goal", "current goal")),
    ("completed", ("completed",)),
    ("current", ("current task", "current:")),
    ("learnings", ("learning", "key learning")),
    ("blockers", ("blocker",)),
    ("next", ("next",)),
)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s*)?")
_NOTHING = re.compile(r"\W*(?:none|n/a|no (?:\w+ )?blockers?|ningun[oa])\b|~~|\W*$", re.IGNORECASE)
_STOPS = ("COORDINATOR BLOCKED", "COORDINATOR STOPPED", "[pre-exec] PAUSE", "[pre-exec] HARD-STOP")
OPERATOR_NOTE = "NOTE FROM THE HUMAN OPERATOR"
_NOTICES = (
    OPERATOR_NOTE,
    *_STOPS,
    "STATE DRIFT",
    "MALFORMED SIGNAL LINE",
    "[ralphharness] WARN: legacy control signal",
    "<!-- REVIEWER INTERVENTION",
)


class Note(Struct, frozen=True, gc=False):
    ref: Ref
    start: int  # where the note's own words begin in the line

    @property
    def text(self) -> str:
        return one_line(self.ref.excerpt[self.start :].replace("**", "").removesuffix("-->"), EXCERPT_WIDTH)


class Progress(Struct, frozen=True):
    goal: tuple[Note, ...] = ()
    completed: tuple[Note, ...] = ()
    current: tuple[Note, ...] = ()
    learnings: tuple[Note, ...] = ()
    blockers: tuple[Note, ...] = ()
    next: tuple[Note, ...] = ()
    notices: tuple[Note, ...] = ()  # appended by the harness or the reviewer
    stops: tuple[Note, ...] = ()  # the notices that say that the run halted


def parse_progress(text: str, file: str) -> Progress:
    lines = markdown_lines(text)
    notes: dict[str, list[Note]] = {name: [] for name, _ in _SECTIONS} | {"notices": [], "stops": []}
    notices = [notice for notice in _NOTICES if notice in text]
    section, level, in_intervention = "", 0, False
    for index, line in enumerate(lines):
        if (
            notices
            and not line.startswith("  >")
            and (notice := next((notice for notice in notices if notice in line), None))
        ):
            # It may be glued to the end of another line.
            ref = Ref(file, index + 1, excerpt(line[line.index(notice) :]))
            notes["notices"].append(Note(ref, len("<!--") if notice.startswith("<!--") else 0))
            notes["stops"] += notes["notices"][-1:] if notice in _STOPS else []
            in_intervention = notice.startswith("<!--")
        elif in_intervention and line.strip() and not line.startswith("#"):
            in_intervention = "END REVIEWER INTERVENTION" not in line
        elif line.startswith("#") and (heading := _HEADING.match(line[:HEAD_WIDTH])):
            in_intervention = False
            named = _section_named(heading[2])
            if named or len(heading[1]) <= level or section == "blockers":
                section, level = named, len(heading[1])
                if named in ("current", "blockers", "next"):
                    notes[named].clear()  # these describe the present, so the last one stands
        elif section and line[:1].strip() and not line.startswith(("```", "<!--", "|")):
            bullet = _BULLET.match(line[:HEAD_WIDTH])
            start = bullet.end() if bullet else 0
            if not _NOTHING.match(line[start:HEAD_WIDTH]):
                notes[section].append(Note(ref_to(file, lines, index), start))
    return Progress(**{name: tuple(found) for name, found in notes.items()})


def _section_named(heading: str) -> str:
    folded = heading.casefold().strip(" *:") + ":"
    return next((name for name, starts in _SECTIONS if folded.startswith(starts)), "")
