"""The two edits that a release makes in place. Each changes one word, and no other byte."""

import re

from reviewtop.io.files import decode
from reviewtop.spec.parse.chat import Marker
from reviewtop.spec.parse.files import SIGNALS
from reviewtop.spec.parse.signals import Signal, parse_signals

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
