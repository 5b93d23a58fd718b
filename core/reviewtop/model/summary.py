"""All that a list, an alert or an acknowledgement needs of a run, whatever its kind."""

import zlib
from datetime import datetime, timedelta
from pathlib import Path

from msgspec import Struct

from reviewtop.model.agents import Agent
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import HOST_UNREACHABLE, READING_GIT, Attention, Conclusion, Finding, Severity

HOST = "host"  # the kind of the row that stands for a host out of sight


class RunSummary(Struct, frozen=True, kw_only=True):
    """It outlives the run's parsed files, and the journal stores it."""

    id: str
    kind: str
    name: str
    project: Path
    path: Path
    conclusion: Conclusion
    valid_until: datetime = LATEST  # the first moment at which time alone could change any of this
    host: str | None = None
    clock_lag: timedelta = timedelta()  # of its host, already added to every time here
    harness: str | None = None
    shown_as: str = ""  # on screen, where the harness's name would mislead
    long_name: str = ""  # tells it from a run of the same name in its project
    aliases: tuple[str, ...] = ()  # what else --run may call it
    group: str | None = None  # the heading that it is listed under
    extent: str = ""  # how far it has come, in a word or two
    findings: tuple[Finding, ...] = ()
    agents: tuple[Agent, ...] = ()
    active_at: datetime | None = None
    dormant: bool = False
    current: bool = False
    stands_in: bool = False  # for whatever runs a damaged file may hide
    moved_to: Path | None = None  # the worktree in which it went on
    obstacles: frozenset[str] = frozenset()  # its blockers by name, each of which is worth one alert
    obstacle_lines: tuple[int, ...] = ()  # where they are written, which tells one from its recurrence
    substance: tuple[str, ...] = ()  # what, beside the cause, makes a verdict a different one
    record_counts: tuple[int, ...] = ()  # grow as its agents write anything but heartbeats
    requests: tuple[str, ...] = ()  # what tells one request to a person from the next
    objections: tuple[str, ...] = ()  # a token for each FAIL that it finished over
    accepted: bool = False  # it is done because a person acknowledged those
    unreviewed: int = 0  # checked tasks, where it has a reviewer
    auditing: bool = False  # so its doubts may be about to change

    @property
    def short_name(self) -> str:
        """On another machine, even this says where."""
        return self.full_name if self.host else self.name

    def titled(self, name: str, folders: int = 1) -> str:
        """One of its names, after its host's and so many `folders` of its project's path."""
        if self.kind == HOST:
            return self.name
        project = "/".join(self.project.parts[1:][-folders:])
        return one_line(f"{self.host + ':' if self.host else ''}{project}/{name}")

    @property
    def is_cut_off(self) -> bool:
        """Its host is unreachable, and has a row of its own to say so."""
        return self.conclusion.cause == HOST_UNREACHABLE and self.kind != HOST

    @property
    def flavour(self) -> str:
        return self.shown_as or self.harness or {"chain": "CCB chain"}.get(self.kind, self.kind)

    @property
    def full_name(self) -> str:
        return self.titled(self.name)

    @property
    def signature(self) -> str:
        """Differs when the verdict does in substance, and not as its ages tick up."""
        return " ".join((self.conclusion.attention.value, self.conclusion.cause, *self.substance))

    @property
    def fingerprint(self) -> str:
        """An acknowledgement lasts while this stays the same. Journals hold it, so its recipe is fixed."""
        parts = [
            self.signature,
            self.extent,
            [finding.code for finding in self.findings if not finding.is_doubt],
            *self.record_counts,
        ]
        return ":".join(str(zlib.crc32(ascii(part).encode())) for part in (parts, self.requests))

    @property
    def serious_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is not Severity.NOTE]

    @property
    def doubts(self) -> list[Finding]:
        return [
            finding for finding in self.findings if finding.is_doubt and finding.severity is Severity.WARNING
        ]

    @property
    def is_done(self) -> bool:
        return self.conclusion.attention is Attention.DONE

    @property
    def awaits_its_audit(self) -> bool:
        """So that "done" is never announced without its doubts."""
        return self.auditing and self.is_done and not self.dormant

    @property
    def is_abandoned(self) -> bool:
        return self.dormant and not self.is_done

    @property
    def is_put_away(self) -> bool:
        """Whether lists fold it away."""
        return self.dormant or self.is_done or self.conclusion.cause == "frozen_copy"

    @property
    def is_unjudged(self) -> bool:
        return self.conclusion.cause == READING_GIT
