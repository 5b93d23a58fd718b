"""A subagent's role and task, from the description that it was given. None of its words is kept."""

import re
from collections.abc import Sequence
from contextlib import suppress

from reviewtop.agents.notes import words
from reviewtop.io.files import Unreadable, decode, read_bytes
from reviewtop.io.jsonl import BadJson, decode_object
from reviewtop.model.agents import Clues, Delegate

_SEARCHED = 200


def description_of(transcript: str) -> str | None:
    """None until the file beside a subagent's transcript can be read."""
    with suppress(Unreadable, BadJson):
        if data := read_bytes(transcript.removesuffix(".jsonl") + ".meta.json"):
            return words(decode_object(decode(data)).get("description"))
    return None


def delegate_in(description: str, known: Sequence[Clues]) -> Delegate | None:
    for role, pattern in (pair for clues in known if clues.hiring for pair in clues.hiring.delegates):
        if found := re.search(pattern, description[:_SEARCHED]):
            return Delegate(role, str(int(found[1])) if found[1] else "")
    return None
