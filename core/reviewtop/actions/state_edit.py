"""Changes one value in a state file, keeping every other."""

import json
from pathlib import Path

from reviewtop.actions.writes import Replace
from reviewtop.io.files import Stamp, Unreadable, decode, read_bytes, stamp
from reviewtop.io.jsonl import Record
from reviewtop.model.errors import WriteError
from reviewtop.spec.parse.state import decode_state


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
