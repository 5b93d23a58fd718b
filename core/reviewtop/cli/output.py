"""What several commands print: documents, warnings, runs and their disputes."""

import json
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

from reviewtop.model.audit import Doubt
from reviewtop.model.dispute import Dispute
from reviewtop.model.documents import Json, event_json, finding_json, time_json
from reviewtop.model.events import Event
from reviewtop.model.prose import table
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import as_local, iso
from reviewtop.runs.detail import Detail
from reviewtop.watch.snapshot import Snapshot


def status_json(snapshot: Snapshot) -> Json:
    return {
        "now": iso(snapshot.now),
        "runs": [
            run_json(snapshot.open(run), snapshot.now, run.id in snapshot.acknowledged)
            for run in snapshot.runs
        ],
        "searched": [str(path) for path in snapshot.searched],
        "problems": [finding_json(problem) for problem in snapshot.problems],
    }


def run_json(run: Detail, now: datetime, acknowledged: bool = False) -> Json:
    shared: Json = {
        "kind": run.summary.kind,
        "name": run.summary.name,
        "id": run.id,
        "host": run.summary.host,
        "path": str(run.path),
        "project": str(run.project),
        "attention": run.verdict.attention.value,
        "cause": run.verdict.cause,
        "headline": run.verdict.headline,
        "next_step": run.verdict.next_step,
        "active_at": time_json(run.summary.active_at),
        "dormant": run.summary.dormant,
        "acknowledged": acknowledged,
    }
    own = {key: value for key, value in run.output().json(now).items() if key not in shared}
    return shared | own | {"findings": [finding_json(finding) for finding in run.findings]}


def doubt_json(doubt: Doubt) -> Json:
    return {"task": doubt.task, "code": doubt.code, "message": doubt.message, "commit": doubt.commit}


_MOST_NOTE_LINES = 12


def dispute_json(dispute: Dispute) -> Json:
    return {
        "id": dispute.id,
        "title": dispute.title,
        "done": dispute.done,
        "done_when": dispute.done_when or None,
        "verify": dispute.verify or None,
        "standing": dispute.standing,
        "move": dispute.move,
        "closing": dispute.closing,
        "thread": [
            event_json(entry.event)
            | {
                "text": "\n".join((entry.event.text, *(f"{label}: {words}" for label, words in entry.notes))),
                "commit": entry.commit,
                "objection": entry.objects,
            }
            for entry in dispute.thread
        ],
    }


def dispute_lines(dispute: Dispute) -> Iterator[str]:
    yield f"Task {dispute.name}: {dispute.standing}"
    for label, words in (("Done when", dispute.done_when), ("Verify", dispute.verify)):
        yield from _noted(label, words, "  ")
    rows = [
        (
            when(event),
            one_line(event.agent or event.kind, 20),
            event.text + (f"  ({event.ref.label})" if event.ref else ""),
        )
        for event in (entry.event for entry in dispute.thread)
    ]
    yield "" if rows else "\nNothing has been recorded about it."
    for entry, line in zip(dispute.thread, table(rows), strict=True):
        yield line
        for label, words in entry.notes:
            yield from _noted(label, words, " " * 6)
    yield f"\n{dispute.closing}"


def _noted(label: str, words: str, indent: str) -> Iterator[str]:
    lines = words.splitlines()
    for number, line in enumerate(lines[:_MOST_NOTE_LINES]):
        yield f"{indent}{' ' * (len(label) + 1) if number else label + ':'} {line}".rstrip()
    if len(lines) > _MOST_NOTE_LINES:
        yield f"{indent}({plural(len(lines) - _MOST_NOTE_LINES, 'more line')})"


def print_document(document: Json) -> None:
    print(json.dumps({"schema": 1} | document, indent=2))


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        print(f"reviewtop: {message}", file=sys.stderr)


def signal_terminal(sequence: str) -> bool:
    """On standard error, so that an alert comes even if the output is piped. False if that is no terminal."""
    if is_a_terminal := sys.stderr.isatty():
        print(sequence, end="", file=sys.stderr, flush=True)
    return is_a_terminal


def shown_time(time: datetime) -> str:
    """Local. In a pipe it keeps its zone, since it may be read by a program, or somewhere else."""
    local = as_local(time)
    if sys.stdout.isatty():
        return f"{local:%Y-%m-%d %H:%M:%S}"
    return local.isoformat(timespec="seconds") if local.utcoffset() else iso(time)


def when(event: Event) -> str:
    return f"{'~' if event.basis.unsure else ' '}{shown_time(event.time) if event.time else 'undated'}"
