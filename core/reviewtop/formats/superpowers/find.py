"""Finds the ledgers in every layout that the plugin has had, and the plan of each."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from reviewtop.formats.superpowers.parse.files import LEDGER, PLAN
from reviewtop.io.files import Stamp, folders_in, is_path, read_optional, stamp, subfolders
from reviewtop.io.git import find_repository
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Finding, Ref, Severity
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location
from reviewtop.runs.format import Found

HOME = ".superpowers/sdd"
_OTHERS, _PAPERS = "*-*.[dlmt]*", "task-*.md"  # briefs, reports, review packages and test logs
_USUAL_PLANS = ("docs/superpowers/plans", "docs/plans")
_MOST_PLANS_SEARCHED, _HEADER_LINES = 40, 40


def find_runs(project: Path) -> Found:
    homes = homes_in(project)
    runs, problems = [], []
    for home in homes:
        shared = [_location(project, home)] if os.path.lexists(home / LEDGER) else []
        try:
            folders = subfolders(home)
        except OSError as error:
            message = f"{one_line(str(home), 400)} cannot be listed: {error.strerror}."
            problems.append(
                Finding(
                    "unreadable_folder", Severity.ERROR, message, "Check its permissions.", Ref(str(home))
                )
            )
            continue
        for folder in folders:
            # With no ledger of its own, it may be kept in the shared one.
            if os.path.lexists(folder / LEDGER) or (
                _briefs_and_reports(folder) and folder.name not in (run.name for run in shared)
            ):
                runs.append(_location(project, folder))
        runs += shared
    place = Placement(project)
    return Found(tuple((run, place) for run in runs), tuple(homes), tuple(problems))


def homes_in(project: Path) -> list[Path]:
    """The first releases kept theirs in the git directory."""
    homes = [project / HOME, project / ".git/sdd"]
    if os.path.isfile(project / ".git") and (repository := find_repository(project)):
        homes.append(repository.git_dir / "sdd")
    return [home for home in homes if os.path.isdir(home)]


def is_home(folder: Path) -> bool:
    return folder.parts[-2:] == (".superpowers", "sdd")


def has_runs(project: Path) -> bool:
    return any(os.path.lexists(home / LEDGER) or folders_in(home) for home in homes_in(project))


def _briefs_and_reports(folder: Path) -> list[str]:
    with suppress(OSError):
        return [name for name in os.listdir(folder) if name.startswith("task-") and name.endswith(".md")]
    return []


def _location(project: Path, folder: Path) -> Location:
    written = _plan_written(project, folder, stamp(f"{folder}/{LEDGER}"), stamp(f"{folder}/plan-path"))
    places = _places(project, folder, written)
    plan = next(filter(os.path.isfile, places), None) or _plan_of_its_briefs(project, folder)
    name = os.path.basename(plan or written).removesuffix(".md")
    # One that is named and missing may be in git's history, or come with the next checkout.
    plan = plan or (places[0] if written and places else "")
    files = {LEDGER: LEDGER} | ({PLAN: os.path.relpath(plan, folder)} if plan else {})
    return Location(
        folder, files, LEDGER, _OTHERS, name or ("superpowers" if folder.name == "sdd" else ""), _PAPERS
    )


@lru_cache(maxsize=2048)
def _plan_written(project: Path, folder: Path, *stamps: Stamp | None) -> str:
    from reviewtop.formats.superpowers.parse.ledger import (
        parse_ledger,
        plan_named_in,
    )  # most projects have none

    written = read_optional(folder / "plan-path", project).strip().partition("\n")[0]
    if not written:
        text = read_optional(folder / LEDGER, project)
        if folder.name == "sdd":
            written = parse_ledger(text, str(folder / LEDGER)).plan
        else:
            written = next(
                filter(None, map(plan_named_in, text.split("\n", _HEADER_LINES)[:-1] or [text])), ""
            )
    return written.replace("\\", "/") if is_path(written) else ""


@lru_cache(maxsize=2048)
def _places(project: Path, folder: Path, written: str) -> tuple[str, ...]:
    """The likeliest first. A path may be another worktree's or another machine's, and an uncommitted plan
    stays in the main checkout."""
    whole = os.path.normpath(project / os.path.expanduser(written))
    steps = [step for step in written.split("/") if step not in ("", ".", "..")]
    tails = ["/".join(steps[start:]) for start in range(max(1, len(steps) - 1))] if steps else []
    usual = [f"{plans}/{name}" for name in (*steps[-1:], f"{folder.name}.md") for plans in _USUAL_PLANS]
    repository = find_repository(project)
    roots = (project, *([repository.common_dir.parent] if repository else ()))
    inside = [whole] if written and Path(whole).is_relative_to(project) else []
    # A ledger must not publish just any file of the person's.
    outside = [whole] if whole.endswith(".md") and not os.path.islink(whole) else []
    found = (*inside, *(f"{project}/{tail}" for tail in tails), *outside)
    found += tuple(f"{root}/{tail}" for root in roots for tail in (*tails, *usual))
    return tuple(path for path in dict.fromkeys(found) if path.endswith(".md"))


def _plan_of_its_briefs(project: Path, folder: Path) -> str:
    """A brief is cut from its plan. Older ones may be an earlier plan's."""
    briefs = ((stamp(folder / n), n) for n in _briefs_and_reports(folder) if n.endswith("-brief.md"))
    newest = max(((found.modified_ns, name) for found, name in briefs if found and found.size), default=None)
    plans = tuple(stamp(project / plans) for plans in _USUAL_PLANS)
    return _plan_that_has(project, folder / newest[1], newest[0], plans) if newest else ""


@lru_cache(maxsize=256)
def _plan_that_has(project: Path, brief: Path, *stamps: object) -> str:
    heading = read_optional(brief, project).strip().partition("\n")[0].strip()
    if not heading.startswith("#") or len(heading.split()) < 4:
        return ""
    having = [plan for plan in _recent_plans(project) if heading in read_optional(plan, project)]
    return having[0] if len(having) == 1 else ""


def _recent_plans(project: Path) -> Iterator[str]:
    for plans in _USUAL_PLANS:
        with suppress(OSError):
            names = sorted(name for name in os.listdir(project / plans) if name.endswith(".md"))
            yield from (f"{project}/{plans}/{name}" for name in names[-_MOST_PLANS_SEARCHED:])
