"""Words events and messages in the harness's formats, so that a person's text stays text."""

import json
from datetime import UTC, datetime

from reviewtop.model.text import clean, one_line
from reviewtop.model.times import iso
from reviewtop.spec.parse.files import SpecFiles
from reviewtop.spec.parse.progress import OPERATOR_NOTE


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
