"""OpenSpec: a change in openspec/changes/, until it is filed in the archive there."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from reviewtop.formats.plans.lists import every_box
from reviewtop.formats.plans.plan import TASKS, Plan, PlanCase, PlanFacts
from reviewtop.io.files import has_any, read_optional
from reviewtop.model.agents import Clues
from reviewtop.model.decisions import RoundAction
from reviewtop.model.jobs import Hiring
from reviewtop.model.settings import Settings
from reviewtop.model.text import plural
from reviewtop.model.verdict import Attention, Conclusion, Step
from reviewtop.runs.evidence import Placement
from reviewtop.runs.files import Location, Parser, Parsers, RunFiles
from reviewtop.runs.format import Found
from reviewtop.runs.rules.asking import Asked, Question, Rank
from reviewtop.runs.rules.doubts import reservations_about, to_the_audit

_ARCHIVE = "archive"
_SCHEMA = re.compile(r"^schema: *[\"']?([\w-][\w.-]*)", re.MULTILINE)
_TRACKS = re.compile(r"^ +tracks: *[\"']?((?:[\w-][\w.-]*/)*[\w-][\w.-]*)[\"']? *(?:#.*)?$", re.MULTILINE)
_COMMAND = r"(?:[\w-]+:)?(?:opsx|openspec)[:-]"


class OpenSpec(Plan):
    name, title, home = "openspec", "OpenSpec", "openspec/changes"
    where = "openspec/changes/NAME/"
    papers: ClassVar[dict[str, str]] = {"proposal.md": "requirements", "design.md": "design"}
    parsers: ClassVar[Parsers] = {TASKS: Parser(every_box)}
    example = "- [ ] 1.1 Title"
    clues = Clues(
        format=name,
        hiring=Hiring(
            starts=re.compile(rf"{_COMMAND}apply(?:-change)?"),
            ends=re.compile(rf"{_COMMAND}(?:propose|proposal|new|ff|explore|(?:bulk-)?archive)(?:-change)?"),
            run=re.compile(
                r"openspec/changes/([^/\s\"']+)|\bopenspec\b[^\n;|&]{0,80}--change[ =][\"']?([\w.-]+)"
            ),
            ticked=TASKS,
        ),
    )

    def resume(self, name: str) -> str:
        return f"with /opsx:apply {name}"

    def is_plan(self, folder: Path) -> bool:
        return folder.name != _ARCHIVE and (
            super().is_plan(folder) or has_any(folder, (".openspec.yaml", "specs"))
        )

    def location(self, folder: Path) -> Location:
        location = super().location(folder)
        return replace(location, files={**location.files, TASKS: _tracked_file(folder)})

    def find(self, project: Path, parts: Sequence[Path]) -> Found:
        """The archive is never listed. A change in it is read only if it is named."""
        found = super().find(project, parts)
        named = ((self.location(part), Placement(project)) for part in parts if _is_archived(part))
        return replace(found, runs=(*found.runs, *named))

    def is_run(self, folder: Path) -> bool:
        return super().is_run(folder) or _is_archived(folder)

    def encloses(self, folder: Path) -> bool:
        """Its specs folders hold requirements, and no runs."""
        top, found, _ = f"{folder}/".rpartition("/openspec/")
        return bool(found) and self.is_project(Path(top)) and not os.path.lexists(folder / ".git")

    def facts(self, files: RunFiles, acts: Sequence[RoundAction], settings: Settings) -> PlanFacts:
        return replace(super().facts(files, acts, settings), says_complete=_is_archived(files.folder))

    def questions(self) -> Sequence[Question[PlanCase]]:
        return (_is_it_archived, *super().questions())

    def may_vanish(self, case: PlanCase) -> bool:
        folder = case.files.folder
        with suppress(OSError):
            filed = re.compile(rf"(?:[\d-]+-)?{re.escape(folder.name)}")
            if any(map(filed.fullmatch, os.listdir(folder.parent / _ARCHIVE))):
                return True
        return super().may_vanish(case)


def _is_archived(folder: Path) -> bool:
    return str(folder.parent).endswith(f"/{OpenSpec.home}/{_ARCHIVE}")


def _is_it_archived(case: PlanCase) -> Asked:
    if case.facts.says_complete and case.files.tasks_known:
        tasks, rule = case.facts.tasks, "A change in the archive is over, whatever its boxes say."
        yield Step("Archived?", True, f"it lies in {_ARCHIVE}/", (), rule, hoped=None)
        headline = f"Archived with {tasks.done} of {plural(tasks.total, 'task')} checked"
        headline += f": {counts}" if (counts := reservations_about(case)) else ""
        advice = f"To judge it, {to_the_audit(case)}." if tasks.total else ""
        yield Rank.LONG_OVER, Conclusion(Attention.DONE, "archived", headline, advice)


def _tracked_file(change: Path) -> str:
    """A schema of the project's own may keep its tasks under another name."""
    top = str(change).rpartition("/changes/")[0]
    if not os.path.isdir(f"{top}/schemas"):
        return TASKS
    named = (
        _SCHEMA.search(read_optional(file)) for file in (change / ".openspec.yaml", f"{top}/config.yaml")
    )
    schema = next(filter(None, named), None)
    tracks = schema and _TRACKS.search(read_optional(f"{top}/schemas/{schema[1]}/schema.yaml"))
    return tracks[1] if tracks else TASKS
