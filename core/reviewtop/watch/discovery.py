"""Finds the projects that the user means, and asks each format what they hold."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats import FORMATS
from reviewtop.io.files import folders_in, has_any
from reviewtop.io.git import Repository, find_repository
from reviewtop.model.errors import UsageError
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, internal_error
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location
from reviewtop.runs.format import Format, Found

_Subfolders = Callable[[Path], Iterable[Path]]


class Project(Struct, frozen=True):
    root: Path
    repository: Repository | None
    found: tuple[tuple[Format[Any], Found], ...]
    has_ccb: bool
    searched: tuple[Path, ...]

    @property
    def locations(self) -> list[Location]:
        return [location for _, found in self.found for location, _ in found.runs]

    @property
    def problems(self) -> list[Finding]:
        return [problem for _, found in self.found for problem in found.problems]


def looked_for() -> list[tuple[str, str]]:
    """Each kind of run, and its usual place in a project."""
    return [*((format.title or format.name, format.where) for format in FORMATS), ("CCB", ".ccb/")]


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
            raise UsageError(f"{one_line(str(given), 400)} {_why_no_folder(path)}.")
    return [_widened(path) for path in resolved]


def _why_no_folder(path: Path) -> str:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return "does not exist"
    except OSError as error:
        return f"cannot be reached ({error.strerror})"
    return "is not a folder"


def default_point() -> Path | None:
    """What a command with no PATH means here. None if the current folder cannot be read."""
    try:
        return starting_points(())[0]
    except UsageError:
        return None


def is_in_a_project() -> bool:
    here = default_point()
    return here is not None and (find_repository(here) is not None or _is_project(here) or _is_part(here))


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


def discover(points: Sequence[Path], worked_in: _Subfolders = lambda project: ()) -> list[Project]:
    """What the starting points hold now. It is asked again and again, since runs come and go. Of a
    project's subfolders, only those that it has been `worked_in` are searched for runs of their own."""
    wanted: dict[Path, list[Path] | None] = {}  # the parts that were named, or None for all
    for point in points:
        if _is_project(point) or os.path.exists(point / ".git"):
            wanted.update(dict.fromkeys(_with_worktrees(_with_packages([point], worked_in))))
        elif members := _member_projects(point):
            wanted.update(dict.fromkeys(_with_worktrees(_with_packages(members, worked_in))))
        elif _is_part(point):
            if (parts := wanted.setdefault(_project_around(point), [])) is not None:
                parts.append(point)
        else:
            wanted[point] = None
    return [_project(root, parts or ()) for root, parts in wanted.items()]


def narrowed(project: Project, names: Collection[str]) -> Project:
    """With only the runs whose folders have these names, and those that must be read to place them."""

    def needed(format: Format[Any], found: Found) -> Found:
        named = [place for location, place in found.runs if _is_called(location, names)]
        needs = {*names, *(name for place in named for name, _ in place.needs)}
        rivals = any(not place.has_pointer for place in named)
        runs = (
            run
            for run in found.runs
            if _is_called(run[0], needs) or (rivals and format.may_be_running(run[0]))
        )
        return replace(found, runs=tuple(runs))

    return replace(project, found=tuple((format, needed(format, found)) for format, found in project.found))


def _is_called(location: Location, names: Collection[str]) -> bool:
    return location.folder.name in names or location.title in names


def _project(root: Path, parts: Sequence[Path]) -> Project:
    found = tuple(_each_once((format, _found(format, root, parts)) for format in FORMATS))
    searched = parts or [*(path for _, each in found for path in each.roots), root / ".ccb"]
    has_ccb = not parts and os.path.isdir(root / ".ccb")
    return Project(root, find_repository(root), found, has_ccb, tuple(dict.fromkeys(searched)))


def _each_once(finds: Iterable[tuple[Format[Any], Found]]) -> Iterator[tuple[Format[Any], Found]]:
    """A folder that several formats find belongs to the first."""
    taken: set[Path] = set()
    earlier: Sequence[tuple[Location, Placement]] = ()
    for format, found in finds:
        if found.runs:
            taken.update(location.folder for location, _ in earlier)
            if taken:
                found = replace(found, runs=tuple(run for run in found.runs if run[0].folder not in taken))
            earlier = found.runs
        yield format, found


def _found(format: Format[Any], root: Path, parts: Sequence[Path]) -> Found:
    try:
        found = format.find(root, parts)
    except Exception as error:
        what = f"{one_line(str(root), 400)} could not be searched for {format.name} runs"
        return Found(problems=(internal_error(what, error, Ref(str(root))),))
    if not parts:
        return found
    parts = [part for part in parts if not any(f.encloses(part) for f in FORMATS if f is not format)]
    named = [run for run in found.runs if any(map(run[0].folder.is_relative_to, parts))]
    return replace(found, runs=(*named, *_rivals(format, root, named)))


def _rivals(
    format: Format[Any], root: Path, named: Sequence[tuple[Location, Placement]]
) -> Iterator[tuple[Location, Placement]]:
    """With no pointer, the live run is the one that was active last, which may be one that was not named."""
    if any(not place.has_pointer and format.may_be_running(location) for location, place in named):
        known = {location.id for location, _ in named}
        for location, place in _found(format, root, ()).runs:
            if location.id not in known and format.may_be_running(location):
                yield location, replace(place, unlisted=True)


def _is_project(folder: Path) -> bool:
    is_claimed = os.path.lexists(folder / ".ccb") or any(_claims(format, folder) for format in FORMATS)
    return is_claimed and not any(format.encloses(folder) for format in FORMATS)


def _claims(format: Format[Any], folder: Path) -> bool:
    try:
        return format.is_project(folder)
    except Exception:  # searching it will meet the fault again, and report it
        return False


def _is_part(folder: Path) -> bool:
    return any(format.is_part(folder) for format in FORMATS)


def _with_packages(projects: Iterable[Path], worked_in: _Subfolders) -> Iterator[Path]:
    for project in projects:
        yield project
        for package in map(_project_around, worked_in(project)):
            if package != project and package.is_relative_to(project) and _is_project(package):
                yield package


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
    if _is_project(path) or _is_part(path) or _member_projects(path):
        return path
    return _project_around(path)


def _project_around(folder: Path) -> Path:
    repository = find_repository(folder)
    if repository and any(has_any(repository.root, format.settings_files) for format in FORMATS):
        return repository.root
    for candidate in (folder, *folder.parents):
        if candidate == Path.home() != folder:
            break  # ~/.ccb holds CCB's own settings
        if _is_project(candidate) or (repository and candidate == repository.root):
            return candidate
    return folder


def _member_projects(folder: Path) -> list[Path]:
    if any(format.is_run(folder) for format in FORMATS):
        return []
    return [child for child in folders_in(folder) if _is_project(child) or os.path.exists(child / ".git")]
