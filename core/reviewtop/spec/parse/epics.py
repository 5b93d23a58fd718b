"""Parses .epic-state.json, which lists an epic's specs and what each depends on."""

from msgspec import Struct

from reviewtop.io.jsonl import decode_object
from reviewtop.model.text import one_line

EPIC_STATE = ".epic-state.json"


class EpicSpec(Struct, frozen=True):
    dependencies: tuple[str, ...]
    said_done: bool  # statuses go stale, so this counts only for a spec with no folder


class Epic(Struct, frozen=True):
    name: str
    specs: dict[str, EpicSpec]


def parse_epic(name: str, text: str) -> Epic:
    """Raises `BadJson`."""
    listed = decode_object(text).get("specs")
    specs = {}
    for spec in listed if isinstance(listed, list) else ():
        if isinstance(spec, dict) and isinstance(spec.get("name"), str):
            needs = spec.get("dependencies")
            specs[one_line(spec["name"])] = EpicSpec(
                tuple(one_line(str(need)) for need in needs) if isinstance(needs, list) else (),
                str(spec.get("status")).lower().startswith(("complete", "done", "cancel")),
            )
    return Epic(one_line(name), specs)
