"""What a person's action adds to a run's files, or changes in them. A person's text stays text."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from reviewtop.actions.writes import Replace
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts, analyse
from reviewtop.formats.ralph.parse.chat import Marker
from reviewtop.formats.ralph.parse.files import PARSERS, SIGNALS, SpecFiles
from reviewtop.formats.ralph.parse.progress import OPERATOR_NOTE
from reviewtop.formats.ralph.parse.signals import Signal, parse_signals
from reviewtop.formats.ralph.parse.state import decode_state
from reviewtop.io.files import Stamp, Unreadable, decode, read_bytes, stamp
from reviewtop.io.jsonl import Record
from reviewtop.model.decisions import RoundAction
from reviewtop.model.errors import WriteError
from reviewtop.model.text import clean, one_line
from reviewtop.model.times import iso
from reviewtop.runs.sources.files import read_run


def signal_line(
    files: SpecFiles, name: str, task: str, status: str, reason: str, now: datetime, **extra: str
) -> str:
    event = {
        "type": "control",
        "signal": name,
        "from": "human",
        "to": "coordinator",
        "task": task,
        "status": status,
        "timestamp": iso(now),
        "iteration": files.state.global_iteration if files.state else 1,
        "reason": reason,
    }
    return json.dumps(event | extra, separators=(",", ":")) + "\n"


def chat_message(addressee: str, task: str, signal: str, text: str, now: datetime) -> str:
    """Every line of the text is quoted, so that none can be taken for a marker, a header or a fence."""
    quoted = "\n".join(f"> {clean(line)}".rstrip() for line in text.strip().splitlines())
    header = f"### [{now.astimezone(UTC):%Y-%m-%d %H:%M:%S}] Human → {addressee}"
    return f"\n{header}\n**Task**: {one_line(task)}\n**Signal**: {signal}\n\n{quoted}\n"


def progress_note(task: str, text: str, now: datetime) -> str:
    """A list item, so that it opens no section. Its words are quoted, so that none passes for a notice."""
    quoted = "\n".join(f"  > {clean(line)}".rstrip() for line in text.strip().splitlines())
    return f"\n- {OPERATOR_NOTE} ({iso(now)}, task {one_line(task)}):\n{quoted}\n"


_ACTIVE = re.compile(rb'("status"\s*:\s*)"active"')


def deactivated(data: bytes, events: list[Signal]) -> bytes:
    lines = data.split(b"\n")
    for event in events:
        span = slice((event.ref.line or 1) - 1, event.ref.last_line)
        source = b"\n".join(lines[span])
        for match in _ACTIVE.finditer(source):
            # The match may belong to a nested object, or to a neighbour on the same line.
            edited = source[: match.start()] + match[1] + b'"resolved"' + source[match.end() :]
            if _still_counted(edited, event) < _still_counted(source, event):
                lines[span] = edited.split(b"\n")
                break
    return b"\n".join(lines)


def neutralised(data: bytes, markers: list[Marker]) -> bytes:
    """Line for line, since the agents keep their places as line numbers."""
    words = {marker.ref.line: marker.ref.excerpt.encode() for marker in markers}
    return b"\n".join(
        line.replace(words[number], b"[RESOLVED]") if number in words else line
        for number, line in enumerate(data.split(b"\n"), 1)
    )


def _still_counted(source: bytes, event: Signal) -> int:
    events = parse_signals(decode(source) + "\n", SIGNALS).events
    return sum(other.counted and (other.name, other.task) == (event.name, event.task) for other in events)


def read_state(path: Path) -> tuple[Stamp, Record]:
    """Raises `WriteError`, whose message says why it must be left alone."""
    if not (was := stamp(path)):
        raise WriteError(f"there is no {path.name}, and none is created")
    try:
        data = read_bytes(path) or b""
        state = decode_state(decode(data), path.name)
    except Unreadable:
        raise WriteError(f"{path.name} cannot be read as JSON, and is left alone") from None
    # Bytes that are not UTF-8 were replaced on reading, and writing that back would lose them.
    if "\ufffd" in decode(data) and "\ufffd".encode() not in data:
        raise WriteError(f"{path.name} is not UTF-8, and is left alone")
    return was, state


def rewritten(path: Path, was: Stamp, state: Record) -> Replace:
    text = json.dumps(state, indent=2, ensure_ascii=False) + "\n"
    return Replace(path, was, text.encode(errors="backslashreplace"))


def set_approval_flag(path: Path, value: bool) -> Replace:
    try:
        was, state = read_state(path)
    except WriteError as error:
        raise WriteError(f"Nothing was written: {error}.") from None
    return rewritten(path, was, state | {"awaitingApproval": value})


def reread(case: RalphCase, acts: Sequence[RoundAction]) -> RalphFacts:
    """The run as it is on disk this instant."""
    return analyse(
        read_run(case.files.location, case.evidence.place.project, PARSERS), acts, case.facts.settings
    )
