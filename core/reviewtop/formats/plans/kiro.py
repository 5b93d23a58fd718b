"""Kiro: a spec in .kiro/specs/. Its own records cannot be read, but other agents work on its specs."""

import re
from pathlib import Path
from typing import ClassVar

from reviewtop.formats.plans.lists import leaves
from reviewtop.formats.plans.plan import TASKS, Plan
from reviewtop.model.agents import Clues
from reviewtop.model.jobs import Hiring
from reviewtop.runs.files import Parser, Parsers


class Kiro(Plan):
    name, title, home = "kiro", "Kiro", ".kiro/specs"
    where = ".kiro/specs/NAME/"
    papers: ClassVar[dict[str, str]] = {
        "bugfix.md": "requirements",
        "requirements.md": "requirements",
        "design.md": "design",
    }
    parsers: ClassVar[Parsers] = {TASKS: Parser(leaves)}
    example = "- [ ] 1. Title"
    clues = Clues(
        format=name,
        hiring=Hiring(
            starts=re.compile(r"kiro[:-](?:spec-)?impl"),
            ends=re.compile(r"kiro[:-]spec-(?:init|requirements|design|tasks)"),
            run=re.compile(r"\.kiro/specs/([^/\s\"']+)"),
            ticked=TASKS,
        ),
    )

    def resume(self, name: str) -> str:
        return "by starting its next task"

    def encloses(self, folder: Path) -> bool:
        return folder.name == ".kiro" or "/.kiro/specs/" in f"{folder}/"
