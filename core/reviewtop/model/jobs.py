"""Work that any session may take up, and drop again, with no loop to give it a role."""

import re
import zlib
from datetime import datetime

from msgspec import Struct


class Hiring(Struct, frozen=True, kw_only=True):
    """How a session shows that it has taken up a run of one format."""

    starts: re.Pattern[str]  # the whole name of a command or skill that sets it to work
    ends: re.Pattern[str] | None = None  # likewise, of one that turns it to something else
    run: re.Pattern[str] | None = None  # in a path or a command: a run's name, if it has one
    ticked: str = ""  # the file in a run's folder in which whoever checks a box is at work on it
    lap: re.Pattern[str] | None = None  # in a stop hook's message: the number of the iteration that it begins
    claim: re.Pattern[str] | None = None  # in a reply: the words by which it says that it has finished
    # What a stop hook prints, or a command is called, when the run ends; and the format's word for that.
    endings: tuple[tuple[str, str], ...] = ()
    # For a run that one session leads, and its subagents only read. These patterns find the run's name in
    # what the leader alone does, the surest first: a write, as `> PATH`; a subagent's task; a shell command.
    keeps: str = ""
    hands_out: str = ""
    scripts: str = ""
    roams: bool = False  # it may work in a worktree from a session in the main checkout
    # A subagent's role, with a pattern for its description that may find its task. The first that fits.
    delegates: tuple[tuple[str, str], ...] = ()


class Lap(Struct, frozen=True):
    """One iteration of a loop."""

    number: int
    began: datetime
    files: tuple[str, ...] = ()  # that its agent's editing tools wrote
    busy: bool = False  # it called a tool, or the records that would say so were skipped


class Job(Struct, frozen=True, kw_only=True):
    format: str
    tie: str = ""  # completes "It is tied to this run by ...". Empty once it has turned to something else
    evidence: str = ""
    time: datetime | None = None  # when it last showed this
    runs: tuple[str, ...] = ()  # the names that its run may have, the likeliest first
    sure: int = 0  # how many of those it named or ticked, and did not merely touch
    settled: bool = False  # it has touched a run, so it is on none but those
    session: str = ""  # in which it was taken up
    laps: tuple[Lap, ...] = ()  # the latest, oldest first
    ending: str = ""
    claim: int | None = None  # the `claim_mark` of its last reply


def claim_mark(words: str) -> int:
    """Enough to tell whether they are the expected ones, without keeping them."""
    return zlib.crc32(" ".join(words.split()).encode(errors="replace"))
