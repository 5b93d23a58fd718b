"""The request packet that a coder sends its reviewer: reading one and writing one."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from posixpath import normpath

from reviewtop.ccb.model import Field, Request, Source
from reviewtop.ccb.parse.status import REVIEWER_STATUSES
from reviewtop.model.text import clean
from reviewtop.model.verdict import Ref

# Each label with its key in a JSON description.
LINE_FIELDS = {
    "Node": "node",
    "Workgroup": "workgroup",
    "Visible workspace identity": "workspace",
    "Canonical node work packet ref": "work_packet_ref",
}
LIST_FIELDS = {
    "Allowed paths": "allowed_paths",
    "Acceptance refs": "acceptance_refs",
    "Verification refs": "verification_refs",
    "Verification results": "verification_results",
    "Changed paths": "changed_paths",
    "Blockers": "blockers",
}
FIELDS = LINE_FIELDS | LIST_FIELDS
STATUS_LINES = tuple(f"status: {status}" for status in REVIEWER_STATUSES)

_INSTRUCTION = (
    "Review the current node against the supplied work packet and acceptance refs.",
    "Your first non-empty reply line must be exactly one of:",
    *(f"- {line}" for line in STATUS_LINES),
    "Do not put a preamble or code fence before that machine line.",
)
_PATH = re.compile(r"`?(?P<path>[\w.@+*?\[\]/-]{1,300}+)`?(?: \([^()]*+\))?")
_MOST_GLOBS = 64


def parse_request(
    raw: str, source: Source = Source.INLINE, cut: bool = False, ref: Ref | None = None
) -> Request:
    """A cut text proves nothing missing, as the rest may have held it."""
    text = clean(raw)
    found: dict[str, list[str]] = {}
    open_list: list[str] | None = None
    for line in map(str.strip, text.splitlines()):
        label, colon, value = line.partition(":")
        if colon and label in FIELDS:
            open_list = found.setdefault(label, [])
            open_list.extend(filter(None, [value.strip()]))
        elif open_list is not None and line.startswith(("- ", "* ", "+ ")):
            if line[2:] not in STATUS_LINES:
                open_list.append(line[2:].strip())
        elif line:
            open_list = None
    fields = tuple(
        Field(label, tuple(found.get(label, ())), label in found, label not in found and not cut)
        for label in FIELDS
    )
    missing_statuses = () if cut else tuple(line for line in STATUS_LINES if line not in text)
    return Request(text, fields, missing_statuses, source, cut, ref)


def compose_request(description: Mapping[str, object]) -> tuple[str, list[str]]:
    """The request's text, and what is wrong with the description. The text is complete only if nothing is."""
    problems = [f"{clean(key)} is not a request field." for key in description if key not in FIELDS.values()]
    lines = []
    for label, key in FIELDS.items():
        given = description.get(key)
        items = (
            given if isinstance(given, list) and label in LIST_FIELDS else [] if given is None else [given]
        )
        # One line each, so that no value can pose as another field.
        values = [clean(" ".join(item.split())) for item in items if isinstance(item, str) and item.strip()]
        if not all(isinstance(item, str) for item in items):
            problems.append(
                f"{key} must be a string{' or a list of strings' if label in LIST_FIELDS else ''}."
            )
        elif not values and (key == "blockers" or (key == "changed_paths" and given == [])):
            values = ["none"]
        elif not values:
            problems.append(f"{key} is missing or empty.")
        if label in LINE_FIELDS:
            lines.append(f"{label}: {''.join(values)}")
        else:
            lines += [f"{label}:", *(f"- {value}" for value in values)]
    return "\n".join([*lines, *_INSTRUCTION]) + "\n", problems


def paths_outside(request: Request, allowed: tuple[str, ...] = ()) -> list[str]:
    """The paths that a request admits to changing beyond `allowed`, or else beyond its own allowed paths.

    Agents write prose here too, so only what is plainly a project-relative path is judged.
    """
    scopes: list[str | None] = [*map(normpath, allowed)] or [*map(_path, request.values("Allowed paths"))]
    exact = {scope for scope in scopes if scope}
    globs = [scope for scope in exact if "*" in scope or "?" in scope]
    if not scopes or not all(scopes) or "." in exact or len(globs) > _MOST_GLOBS:
        return []

    def is_allowed(path: str) -> bool:
        parts = path.split("/")
        inside = any("/".join(parts[:depth]) in exact for depth in range(1, len(parts) + 1))
        return inside or any(
            fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", "")) for glob in globs
        )

    changed = filter(None, map(_path, request.values("Changed paths")))
    return [path for path in changed if ("/" in path or "." in path) and not is_allowed(path)]


def _path(written: str) -> str | None:
    match = _PATH.fullmatch(written)
    if not match or written.startswith(("/", "`/")) or written.lower().rstrip(".") in ("none", "n/a"):
        return None
    return normpath(match["path"])
