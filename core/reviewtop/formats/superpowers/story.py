"""The ledger's lines, and each task's brief and report, as events."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from reviewtop.formats.superpowers.case import LedgerCase
from reviewtop.formats.superpowers.parse.files import LEDGER
from reviewtop.formats.superpowers.parse.ledger import Entry, Said
from reviewtop.io.files import Unreadable, decode, read_within
from reviewtop.model.audit import Remark
from reviewtop.model.events import Basis, Event, Kind, Mark
from reviewtop.model.text import clean, one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.facts import CLOSED
from reviewtop.runs.history.story import Dating, Story, claim
from reviewtop.runs.tasks import ALL_TASKS

_PAPER = re.compile(r"task-0*(\w+?)-(brief|(?:fix-)?report)\.md")
_LONGEST_PAPER, _LONGEST_REMARK = 20_000, 1200
_LABELS = {Said.BLOCKED: "BLOCKED", Said.PARKED: "parked", Said.RULING: "Ruling"}


def tell(case: LedgerCase, dated: Dating) -> Story:
    papers = sorted(_papers(case), key=lambda event: (event.time or case.now, event.label))
    lines = dated(LEDGER, _lines(case))
    # A ledger has no times, and git ignores it. What nobody watched is placed by its last write.
    if lines and not lines[-1].time and (written := case.evidence.written.get(LEDGER)):
        lines[-1] = replace(lines[-1], time=written, basis=Basis.DERIVED)
    return Story([lines, papers])


def remarks(case: LedgerCase) -> Iterator[Remark]:
    """What is neither a verdict nor a doubt."""
    verdicts = {review.ref for review in case.facts.reviews}
    for task, thread in case.facts.threads.items():
        for entry in thread:
            if entry.said not in (Said.ROUND, Said.PARKED, Said.RULING) and entry.ref not in verdicts:
                yield Remark(task, "Ledger", entry.text)
    for report in (paper for paper in _papers(case) if paper.label != "brief"):
        rest = f"… (the rest is in its {report.label})" if len(report.body) > _LONGEST_REMARK else ""
        yield Remark(report.task, "Report", report.body[:_LONGEST_REMARK] + rest)


def _lines(case: LedgerCase) -> Iterator[Event]:
    facts = case.facts
    statuses = {review.ref: review.status for review in facts.reviews}
    tasks: dict[Entry, list[str]] = {entry: [] for entry in facts.ledger.entries}
    for name, thread in facts.threads.items():
        for entry in thread:
            tasks[entry].append(name)
    if whole := facts.convergence.histories.get(ALL_TASKS):
        about_the_run = {review.ref for review in whole.reviews}
        for entry in (*facts.ledger.entries, *facts.ledger.afterwords):
            if entry.ref in about_the_run:
                tasks.setdefault(entry, []).append(ALL_TASKS)
    for entry, names in sorted(tasks.items(), key=lambda each: each[0].ref.line or 0):
        task, status = ",".join(names), statuses.get(entry.ref)
        if status:
            by = "executor" if status in (CLOSED, "RESOLVED") else "reviewer"
            event = claim(None, Kind.REVIEW, by, task, status, f"{task} {one_line(entry.text)}", entry.ref)
            yield replace(event, objects=status == "FAIL", mark=Mark.ROUND if entry.round else None)
            continue
        label, is_block = _LABELS.get(entry.said, ""), entry.said is Said.BLOCKED
        words = one_line(f"Task {task}: {entry.text}" if task and not label else entry.text)
        label = label if words.startswith(label) else ""
        event = claim(None, Kind.SIGNAL if is_block else Kind.NOTE, "executor", task, "", words, entry.ref)
        yield replace(event, label=label, objects=is_block, mark=Mark.ESCALATION if is_block else None)


def _papers(case: LedgerCase) -> Iterator[Event]:
    files, written = case.files, case.evidence.written
    kept = files.past_contents
    for name, time in written.items():
        if not (paper := _PAPER.fullmatch(name)) or paper[1] not in case.facts.names:
            continue
        path, data = files.location.path(name), None
        with suppress(Unreadable):
            data = read_within(path, case.evidence.place.project) if kept is None else kept.get(path)
        if text := clean(decode((data or b"")[:_LONGEST_PAPER])).strip():
            task, what = paper[1], paper[2].replace("-", " ")
            by = "executor" if what == "brief" else "subagent"
            yield Event(
                time,
                Basis.DERIVED,
                Kind.NOTE,
                by,
                task,
                f"{what} of task {task}",
                Ref(path),
                text,
                label=what,
            )
