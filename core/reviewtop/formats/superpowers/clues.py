"""How the controller gives itself away in its records. Patterns that only a transcript needs stay as text."""

import re

from reviewtop.model.agents import Clues
from reviewtop.model.jobs import Hiring

_FOLDER = r"\bsdd/([^/\s\"'$]{1,200})/|\b(sdd)/"  # the flat layout's run is the folder itself
_SCRIPT = r"(?:sdd-workspace|task-brief|review-package|task-done)"
_SKILL = r"(?:superpowers:)?"

CLUES = Clues(
    format="superpowers",
    hiring=Hiring(
        starts=re.compile(rf"{_SKILL}(?:subagent-driven-development|executing-plans|execute-plan)"),
        ends=re.compile(rf"{_SKILL}(?:brainstorming|writing-plans)"),
        run=re.compile(r"([^/]+)\.md$"),
        endings=(("finishing-a-development-branch", "wound_up"),),
        keeps=rf"(?:>|\btee(?: -a)?) ?(?!/dev/)[^>|;&\n]{{0,400}}?(?:{_FOLDER})progress\.md",
        hands_out=rf"(?:{_FOLDER})task-\w+-brief\.md",
        scripts=rf"\b{_SCRIPT}[\"']? +[\"']?(?:\S*/)?([^/\s]+)\.md\b",
        roams=True,
        delegates=(
            ("implementer", r"(?i)^\W*(?:implement|fix|finish|resume)\w*\b(?:.*?\btasks? ?T?(\d{1,4})\b)?"),
            ("reviewer", r"(?i)^(?=.*\b(?:re-?)?review)(?:.*?\btasks? ?T?(\d{1,4})\b)?"),
            ("implementer", r"(?i)^\W*tasks? ?T?(\d{1,4})\b"),
        ),
    ),
)
