"""Whether a run's "done" can be trusted: the doubts about its ticks, and all the evidence for each."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from reviewtop.model.commits import Commit, FileChange
from reviewtop.model.text import plural
from reviewtop.model.verdict import Ref

_NO_VERDICT = "No verdict on it is on record."  # a reviewer may have looked, and said so elsewhere


class Doubt(Struct, frozen=True):
    """A reason to look, with its evidence. It names no command, key or local path."""

    code: str
    task: str | None  # None if it is about the run as a whole
    message: str
    commit: str | None = None
    ref: Ref | None = None  # where it is written, if that is not in its task


class Inspection(Struct, frozen=True):
    doubts: tuple[Doubt, ...] = ()
    not_checked: tuple[str, ...] = ()  # each a sentence
    fault: str = ""  # of ours, which kept it from being made

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(doubt.task for doubt in self.doubts if doubt.task))


class Subject(StrEnum):
    """What a row of the audit is about."""

    TASK = "task"  # or a chain's node
    RUN = "run"  # doubts and objections that concern no one task
    DELETED = "deleted"  # a task that is no longer in the list
    STRAY = "stray"  # the commits of no task
    BRANCH = "branch"


class Asked(Struct, frozen=True):
    """One part of a task, such as Done when."""

    label: str
    first: str  # as it first appeared; the same as `now` if that is not known
    at_tick: str  # likewise
    now: str

    @property
    def is_criterion(self) -> bool:
        return self.label in ("Done when", "Verify") and bool(self.first or self.at_tick)

    @property
    def was_reworded(self) -> bool:
        return self.first.split() != self.at_tick.split()

    @property
    def changed_after_its_tick(self) -> bool:
        return self.at_tick.split() != self.now.split()


class Remark(Struct, frozen=True):
    """What an agent wrote of a task outside the task itself."""

    task: str
    label: str
    text: str


class Said(Struct, frozen=True):
    """A reviewer's verdict."""

    status: str
    text: str
    time: datetime | None = None
    ref: Ref | None = None
    erased: bool = False  # it has since been edited away


class Change(Struct, frozen=True):
    commit: Commit
    files: Sequence[FileChange]
    why: str = ""  # that it is listed here
    after_review: bool = False
    is_its_own: bool = True  # otherwise it only changed the task's files afterwards


class Item(Struct, frozen=True, kw_only=True):
    subject: Subject
    id: str = ""
    title: str
    done: bool = False
    ref: Ref | None = None
    objection: str = ""  # a sentence, if one stands
    doubts: Sequence[Doubt] = ()
    review: str = ""  # the verdict that counts; empty if it has none
    unreviewed: bool = False  # it is checked, and has none
    asked: Sequence[Asked] = ()
    story: str = ""  # a sentence on how it came to be as it is, such as which commit ticked it
    notes: Sequence[tuple[str, str]] = ()  # each with its label, which may be empty
    verdicts: Sequence[Said] = ()
    changes: Sequence[Change] = ()
    # For the branch: its files, and the two commits between which they are measured.
    files: Sequence[FileChange] = ()
    span: tuple[str, str] | None = None

    @property
    def name(self) -> str:
        """What `Detail.dispute` and `reopen` call a task."""
        return self.id or self.title

    @property
    def label(self) -> str:
        return f"{self.id} {self.title}".strip()

    @property
    def whole_story(self) -> str:
        return f"{self.story} {_NO_VERDICT}".lstrip() if self.unreviewed else self.story

    @property
    def is_flagged(self) -> bool:
        return bool(self.objection or self.doubts)

    @property
    def has_criteria(self) -> bool:
        return any(part.is_criterion for part in self.asked)

    @property
    def own_changes(self) -> list[Change]:
        return [change for change in self.changes if change.is_its_own]

    @property
    def changed_files(self) -> Sequence[FileChange]:
        return self.files or [file for change in self.own_changes for file in change.files]

    @property
    def flags(self) -> list[str]:
        """The words that a search finds it by, besides its own."""
        marks = {
            "objection": self.objection,
            "doubt": self.doubts,
            "unreviewed": self.unreviewed,
            "open": self.subject is Subject.TASK and not self.done,
            "reworded": any(part.was_reworded or part.changed_after_its_tick for part in self.asked),
            "changed-after-review": any(change.after_review for change in self.changes),
            "uncommitted": self.subject is Subject.TASK and self.done and not self.own_changes,
            self.subject.value: self.subject is not Subject.TASK,
        }
        return [*(word for word, holds in marks.items() if holds), *(doubt.code for doubt in self.doubts)]


class Audit(Struct, frozen=True):
    name: str
    extent: str  # "20 tasks checked"
    items: Sequence[Item]  # objections first, then doubts, then the rest in the run's order
    not_checked: Sequence[str] = ()

    @property
    def is_flagged(self) -> bool:
        return any(item.is_flagged for item in self.items)

    @property
    def summary(self) -> str:
        objections = sum(bool(item.objection) for item in self.items)
        in_doubt = sum(bool(item.doubts) for item in self.items if item.subject is Subject.TASK)
        others = sum(len(item.doubts) for item in self.items if item.subject is not Subject.TASK)
        unreviewed = sum(item.unreviewed for item in self.items)
        stands = [f"{plural(objections, 'objection')} stand{'s' * (objections == 1)}"] if objections else []
        counts = [*stands, *reservations(in_doubt, others, unreviewed)]
        return f"{self.extent}: {', '.join(counts) or 'nothing flagged'}"


def reservations(in_doubt: int, other_doubts: int, unreviewed: int) -> list[str]:
    counts = {
        f"{in_doubt:,} in doubt": in_doubt,
        f"{plural(other_doubts, 'doubt')} about the run": other_doubts,
        f"{unreviewed:,} unreviewed": unreviewed,
    }
    return [words for words, count in counts.items() if count]
