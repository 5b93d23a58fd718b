"""Finds a project's spec folders, with no configuration."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.files import (
    CHAT,
    PARSERS,
    PROGRESS,
    REVIEWS,
    RUN_FILES,
    SIGNALS,
    SPECKIT_PLANNING_FILES,
    SPECKIT_STATE,
    STATE,
    TASKS,
    location_of,
)
from reviewtop.formats.ralph.parse.harnesses import SPECKIT
from reviewtop.formats.ralph.plugins import (
    EPIC_STATE,
    SETTINGS_FILES,
    Epic,
    SpecPlacement,
    parse_epic,
    read_hooks,
    read_settings,
)
from reviewtop.io.files import folders_in, has_any, read_optional, subfolders
from reviewtop.io.jsonl import BadJson
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity
from reviewtop.runs.evidence import Placement
from reviewtop.runs.format import Found

_POINTER = ".current-spec"
_SIGNS_OF_A_RUN = (*RUN_FILES, SPECKIT_STATE, *SPECKIT_PLANNING_FILES)  # triage leaves a plan.md too
_ARCHIVE = re.compile(
    r"(?<![a-z])(?:archiv\w*|attic|old|done|completed?|finished|cancell?ed|abandoned|deprecated|obsolete"
    r"|superseded|shelved|legacy|backups?|bak|trash|templates?)(?![a-z])",
    re.IGNORECASE,
)


def find_specs(root: Path, only: Sequence[Path]) -> Found:
    settings = read_settings(root)
    named = {
        Path(os.path.realpath(root / name)): file for file in settings for name in settings[file].specs_dirs
    }
    roots = list(dict.fromkeys([*named, Path(os.path.realpath(root / "specs"))]))
    hooks = read_hooks(root, settings)
    # speckit has a pointer of its own.
    pointed = [_current_spec(root, [*roots, *only]), *(h.spec for h in hooks if h.harness is SPECKIT)]
    current = [folder for folder in pointed if folder and os.path.isdir(folder)]
    roots += [root / SPECKIT.specs_folder] if os.path.isdir(root / SPECKIT.specs_folder) else []
    specs: list[Path] = []
    problems = [problem for found in settings.values() for problem in found.problems]
    for folder in only or roots:
        try:
            specs += (
                [folder] if only and is_spec(folder) and not is_specs_folder(folder) else _specs_in(folder)
            )
        except (FileNotFoundError, NotADirectoryError):
            if folder in named:
                ref = Ref(str(root / named[folder]))
                message = (
                    f"specs_dirs in {ref.label} names {one_line(str(folder), 400)}, which is not a folder."
                )
                fix = "Correct the name, or create the folder."
                problems.append(Finding("specs_dir_missing", Severity.WARNING, message, fix, ref))
        except OSError as error:
            message = f"{one_line(str(folder), 400)} cannot be listed: {error.strerror}."
            fix = "Check its permissions and links."
            problems.append(Finding("unreadable_folder", Severity.ERROR, message, fix, Ref(str(folder))))
    specs = list(dict.fromkeys(specs if only else specs + current))
    count = (sum(len(folders_in(folder)) for folder in roots) if only else 0) or len(specs)
    epics = [
        epic
        for each in roots
        for folder in folders_in(each / "_epics")
        if (epic := _read_epic(folder, problems))
    ]

    usual = SpecPlacement(root, has_pointer=bool(current), in_hand=not current and count == 1, hooks=hooks)
    pointed_at = dict.fromkeys(current, replace(usual, is_current=True, in_hand=True))
    return Found(
        runs=tuple(
            (location_of(spec), _in_epics(pointed_at.get(spec, usual), spec, epics)) for spec in specs
        ),
        roots=tuple(dict.fromkeys([*roots, *(spec.parent for spec in specs if only)])),
        problems=tuple(problems),
    )


def _in_epics(place: Placement, spec: Path, epics: list[Epic]) -> Placement:
    for epic in epics:
        name = one_line(spec.name)
        is_epic = name == epic.name and spec.parent.name == "_epics" and bool(epic.specs)
        if is_epic or name in epic.specs:
            names = epic.specs if is_epic else epic.specs[name].dependencies
            needs = tuple((need, need in epic.specs and epic.specs[need].said_done) for need in names)
            place = replace(place, epic=epic.name, is_epic=is_epic, needs=needs)
    return place


def _specs_in(folder: Path) -> Iterator[Path]:
    for child in subfolders(folder):
        if not child.name.startswith("_"):
            yield from [child] if _may_hold_a_run(child) else []
        elif not _ARCHIVE.search(child.name):
            yield from (held for held in folders_in(child) if has_any(held, (TASKS, STATE)))


def _may_hold_a_run(folder: Path) -> bool:
    """One that is closed to us may. So may an empty one: a run starts that way, and its folder is watched."""
    if has_any(folder, _SIGNS_OF_A_RUN):
        return True
    try:
        return not os.listdir(folder) or not os.access(folder, os.X_OK)
    except OSError:
        return True


def _read_epic(folder: Path, problems: list[Finding]) -> Epic | None:
    try:
        return parse_epic(folder.name, read_optional(folder / EPIC_STATE) or "{}")
    except BadJson as bad:
        message = f"{EPIC_STATE} of {one_line(folder.name)} {bad.fault}, so its specs are not grouped."
        problems.append(
            Finding("bad_epic", Severity.WARNING, message, "Repair the JSON.", Ref(str(folder / EPIC_STATE)))
        )
        return None


def _current_spec(project: Path, roots: list[Path]) -> Path | None:
    for root in roots:
        if (name := read_optional(root / _POINTER).strip()) and "\0" not in name:
            # The harness joins "specs/x" to the specs folder, but whoever wrote it meant the project.
            bases = [project] if name.startswith("./") else [root, project, *roots]
            folder = next((base / name for base in bases if os.path.isdir(base / name)), None)
            return folder and Path(os.path.normpath(folder))
    return None


def is_project(folder: Path) -> bool:
    # Agents that lose their way make a specs folder inside a spec.
    is_spec = folder.parent.name == "specs" and has_any(folder, PARSERS)
    has_specs = os.path.isdir(folder / "specs") and folder.name != ".specify" and not is_spec
    return has_specs or has_any(folder, (SPECKIT.specs_folder, *SETTINGS_FILES))


def has_a_loop(folder: Path) -> bool:
    """Whether one of these plugins has run it, or is pointed at it. Other tools have a tasks.md too."""
    pointed = os.path.basename(read_optional(folder.parent / _POINTER).strip().rstrip("/"))
    return pointed == folder.name or has_any(folder, (STATE, SPECKIT_STATE, PROGRESS, SIGNALS, CHAT, REVIEWS))


def is_spec(folder: Path) -> bool:
    return has_any(folder, RUN_FILES) or (folder.parent.name == "specs" and not folder.name.startswith("_"))


def is_specs_folder(folder: Path) -> bool:
    if folder.name == "specs" or has_any(folder, PARSERS):  # agents leave stray pointers inside a spec
        return folder.name == "specs"
    return has_any(folder, (_POINTER,)) or any(has_any(child, PARSERS) for child in folders_in(folder))
