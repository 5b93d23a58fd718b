"""spec-kit: a numbered feature in specs/, which the ralph family uses too."""

import os
import re
from pathlib import Path
from typing import ClassVar

from reviewtop.formats.plans.lists import boxes_with_ids
from reviewtop.formats.plans.plan import TASKS, Plan
from reviewtop.formats.ralph.find import has_a_loop
from reviewtop.io.files import folders_in, has_any, read_optional
from reviewtop.io.jsonl import BadJson, decode_object
from reviewtop.model.agents import Clues
from reviewtop.model.jobs import Hiring
from reviewtop.runs.files import Parser, Parsers

_NUMBERED = re.compile(r"\d{3,}-")
_COMMAND = r"(?:[\w-]+:)?speckit[.:-]"


class SpecKit(Plan):
    name, title, home = "spec-kit", "spec-kit", "specs"
    where = "specs/001-NAME/"
    papers: ClassVar[dict[str, str]] = {
        "spec.md": "requirements",
        "research.md": "design",
        "plan.md": "design",
    }
    parsers: ClassVar[Parsers] = {TASKS: Parser(boxes_with_ids)}
    example = "- [ ] T001 Title"
    clues = Clues(
        format=name,
        hiring=Hiring(
            starts=re.compile(rf"{_COMMAND}implement|implement"),  # early releases had no prefix
            ends=re.compile(rf"{_COMMAND}(?:specify|clarify|plan|tasks)|specify"),
            run=re.compile(r"(?<![\w.-])(?<!\.kiro/)(?<!\.specify/)specs/([^/\s\"']+)"),
            ticked=TASKS,
        ),
    )

    def resume(self, name: str) -> str:
        return "with /speckit.implement"

    def plans_in(self, home: Path) -> list[Path]:
        """A thousand other specs cost one listing. If that fails, the ralph family says so."""
        folders, installed = folders_in(home), _is_installed(home.parent)
        return [each for each in folders if (installed or _NUMBERED.match(each.name)) and self.is_plan(each)]

    def is_plan(self, folder: Path) -> bool:
        """Two of three signs will do: its number, its spec.md, and the tool's own folder."""
        numbered, installed = bool(_NUMBERED.match(folder.name)), _is_installed(folder.parent.parent)
        if not (numbered or installed):
            return False
        is_its = has_any(folder, ("spec.md",)) or (
            numbered and installed and super().is_plan(folder) and not has_any(folder, ("requirements.md",))
        )
        return is_its and not has_a_loop(folder)

    def is_run(self, folder: Path) -> bool:
        return super().is_run(folder) and self.is_plan(folder)

    def is_project(self, folder: Path) -> bool:
        return _is_installed(folder)

    def current(self, project: Path) -> str:
        try:
            named = decode_object(read_optional(project / ".specify/feature.json") or "{}")
        except BadJson:
            return ""
        return os.path.basename(str(named.get("feature_directory", "")).rstrip("/"))


def _is_installed(project: Path) -> bool:
    return os.path.isdir(f"{project}/.specify")
