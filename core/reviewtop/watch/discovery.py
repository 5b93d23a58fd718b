"""Finds projects and their spec folders, with no configuration."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from reviewtop.formats.ralph.parse.files import PARSERS, RUN_FILES, STATE, TASKS
from reviewtop.formats.ralph.parse.harnesses import SPECKIT
from reviewtop.formats.ralph.plugins import (
    EPIC_STATE,
    SETTINGS_FILES,
    Epic,
    parse_epic,
    read_hooks,
    read_settings,
)
from reviewtop.io.files import read_optional, subfolders
from reviewtop.io.git import Repository, find_repository
from reviewtop.io.jsonl import BadJson
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity
from reviewtop.runs.evidence import Hook, Placement

_POINTER = ".current-spec"


class Project(Struct, frozen=True):
    root: Path
    repository: Repository | None
    specs: tuple[Path, ...]
    spec_count: int  # with any that the user's path left out
    current: tuple[Path, ...]  # speckit has a pointer of its own
    hooks: tuple[Hook, ...]
    epics: tuple[Epic, ...]
    has_ccb: bool
    roots: tuple[Path, ...]  # the folders that hold its specs
    searched: tuple[Path, ...]
    problems: tuple[Finding, ...]

    def placement(self, spec: Path) -> Placement:
        """As far as it can be told without reading the other specs."""
        is_current = spec in self.current
        in_hand = is_current or (not self.current and self.spec_count == 1)
        return Placement(self.root, is_current, in_hand, self.hooks)


def starting_points(paths: Sequence[str | Path]) -> list[Path]:
    """The folders that the user means; with none given, the project around the current folder."""
    try:
        if not paths:
            here = Path.cwd()
            return [here if not find_repository(here) and _member_projects(here) else _project_around(here)]
        resolved = [Path(os.path.realpath(os.path.expanduser(path))) for path in paths]
    except OSError as error:
        raise UsageError(f"The current folder cannot be read: {error.strerror}.") from error
    for given, path in zip(paths, resolved, strict=True):
        if not os.path.isdir(path):
            problem = "is not a folder" if os.path.exists(path) else "does not exist"
            raise UsageError(f"{one_line(str(given), 400)} {problem}.")
    return [_widened(path) for path in resolved]


def default_point() -> Path | None:
    """What a command with no PATH means here. None if the current folder cannot be read."""
    try:
        return starting_points(())[0]
    except UsageError:
        return None


def is_in_a_project() -> bool:
    here = default_point()
    return here is not None and (find_repository(here) is not None or _is_project(here) or _is_spec(here))


def path_to(project: Path, default: Path | None) -> tuple[str, ...]:
    """The PATH that a command typed here needs, if it needs one."""
    if project == default:
        return ()
    try:
        relative = os.path.relpath(project)
    except OSError:  # the current folder has gone
        relative = str(project)
    if relative.startswith(("-", "~")):
        relative = f"./{relative}"
    return (one_line(min(relative, str(project), key=len), 400),)


def discover(points: Sequence[Path]) -> list[Project]:
    """What the starting points hold now. It is asked again and again, since specs come and go."""
    wanted: dict[Path, list[Path] | None] = {}  # None: all of that project
    for point in points:
        if _is_project(point) or os.path.exists(point / ".git"):
            wanted.update(dict.fromkeys(_with_worktrees([point])))
        elif members := _member_projects(point):
            wanted.update(dict.fromkeys(_with_worktrees(members)))
        elif _is_spec(point) or _is_specs_folder(point):
            if (parts := wanted.setdefault(_project_around(point), [])) is not None:
                parts.append(point)
        else:
            wanted[point] = None
    return [_project(root, parts) for root, parts in wanted.items()]


def _project(root: Path, only: list[Path] | None) -> Project:
    settings = read_settings(root)
    named = {
        Path(os.path.realpath(root / name)): file for file in settings for name in settings[file].specs_dirs
    }
    roots = list(dict.fromkeys([*named, Path(os.path.realpath(root / "specs"))]))
    hooks = read_hooks(root, settings)
    pointed = [_current_spec(root, [*roots, *(only or ())]), *(h.spec for h in hooks if h.harness is SPECKIT)]
    current = tuple(folder for folder in pointed if folder and os.path.isdir(folder))
    roots += [root / SPECKIT.specs_folder] if os.path.isdir(root / SPECKIT.specs_folder) else []
    specs: list[Path] = []
    problems = [problem for found in settings.values() for problem in found.problems]
    for folder in roots if only is None else only:
        try:
            specs += (
                [folder] if only and _is_spec(folder) and not _is_specs_folder(folder) else _specs_in(folder)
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
    if only is None:
        specs += current
    epics = [_read_epic(epic, problems) for folder in roots for epic in _children(folder / "_epics")]
    return Project(
        root=root,
        repository=find_repository(root),
        specs=tuple(dict.fromkeys(specs)),
        spec_count=len(set(specs))
        if only is None
        else sum(len(_children(folder)) for folder in roots) or len(specs),
        current=current,
        hooks=hooks,
        epics=tuple(filter(None, epics)),
        has_ccb=only is None and os.path.isdir(root / ".ccb"),
        roots=tuple(dict.fromkeys([*roots, *(spec.parent for spec in specs if only)])),
        searched=(*roots, root / ".ccb") if only is None else tuple(only),
        problems=tuple(problems),
    )


def _specs_in(folder: Path) -> Iterator[Path]:
    for child in subfolders(folder):
        if child.name.startswith("_"):
            yield from (held for held in _children(child) if _has_any(held, (TASKS, STATE)))
        else:
            yield child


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


def _with_worktrees(projects: Iterable[Path]) -> Iterator[Path]:
    for project in projects:
        yield project
        if repository := find_repository(project):
            inside = project.relative_to(repository.root)
            # CCB gives each coder a worktree, but keeps all their records in the project.
            others = (tree / inside for tree in repository.worktrees() if ".ccb" not in tree.parts)
            yield from filter(_is_project, others)


def _widened(path: Path) -> Path:
    """A subfolder that holds no runs stands for the project around it."""
    if _is_project(path) or _is_spec(path) or _is_specs_folder(path) or _member_projects(path):
        return path
    return _project_around(path)


def _project_around(folder: Path) -> Path:
    repository = find_repository(folder)
    if repository and _has_any(repository.root, SETTINGS_FILES):
        return repository.root
    for candidate in (folder, *folder.parents):
        if candidate == Path.home() != folder:
            break  # ~/.ccb holds CCB's own settings
        if _is_project(candidate) or (repository and candidate == repository.root):
            return candidate
    return folder


def _is_project(folder: Path) -> bool:
    # Agents that lose their way make a specs folder inside a spec.
    is_spec = folder.parent.name == "specs" and _has_any(folder, PARSERS)
    has_specs = os.path.isdir(folder / "specs") and folder.name != ".specify" and not is_spec
    return has_specs or _has_any(folder, (".ccb", SPECKIT.specs_folder, *SETTINGS_FILES))


def _is_spec(folder: Path) -> bool:
    return _has_any(folder, RUN_FILES) or (folder.parent.name == "specs" and not folder.name.startswith("_"))


def _is_specs_folder(folder: Path) -> bool:
    if folder.name == "specs" or _has_any(folder, PARSERS):  # agents leave stray pointers inside a spec
        return folder.name == "specs"
    return _has_any(folder, (_POINTER,)) or any(_has_any(child, PARSERS) for child in _children(folder))


def _member_projects(folder: Path) -> list[Path]:
    if _has_any(folder, PARSERS):
        return []
    return [child for child in _children(folder) if _is_project(child) or os.path.exists(child / ".git")]


def _children(folder: Path) -> list[Path]:
    try:
        return subfolders(folder)
    except OSError:
        return []


def _has_any(folder: Path, names: Iterable[str]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)
