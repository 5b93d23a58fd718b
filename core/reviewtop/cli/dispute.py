"""A dispute as `why --task` prints it."""

from collections.abc import Iterator

from reviewtop.cli.documents import Json, event_json
from reviewtop.cli.prose import table, when
from reviewtop.model.dispute import Dispute
from reviewtop.model.text import one_line, plural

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
