"""How the ralph plugins' agents give themselves away in their records."""

import re

from reviewtop.formats.ralph.parse.files import REVIEWS, TASKS
from reviewtop.model.agents import Clues, HookEnding

_COMMANDS = (
    *("implement", "start", "new", "research", "requirements", "design", "tasks", "specify", "plan"),
    *("continue", "resume"),  # Codex's main skill routes these words
)
_LINK = r"(?:\]\([^)]{0,400}\))?"  # Codex writes a skill that was picked from its list as a Markdown link

CLUES = Clues(
    plugin="ralph",
    commands=_COMMANDS,
    skill=re.compile(
        rf"\$(?:[\w-]{{1,60}}:)?(ralph[\w-]{{0,60}}?){_LINK}"
        rf"(?:[-:]|\s+)({'|'.join(_COMMANDS)})\b{_LINK}[ \t]*(\S*)"
    ),
    hook=re.compile(r"Continue (?:spec|feature): (\S+) \(|Continue spec phase: \S+ for (\S+?)\.?(?:\s|$)"),
    hook_endings=(
        # It searches the last 500 lines, where the implement command's own text has the word.
        HookEnding("ALL_TASKS_COMPLETE detected", "it found ALL_TASKS_COMPLETE in the transcript", lasts=480),
        HookEnding("stop_hook_active=true", "it had already sent it on once in that turn"),
        HookEnding("awaitingApproval=true", "the run waited for approval"),
        HookEnding("Maximum global iterations", "the limit of iterations was reached"),
        HookEnding("ERROR: Max fix", "a limit of fixes was reached"),
        HookEnding("HOLD gate active", "a hold was open"),
        HookEnding("VERIFY gate blocked", "an earlier VERIFY task had not passed"),
        HookEnding("All tasks verified complete", "it found every task complete"),
    ),
    delegation=re.compile(r"^Spec: (\S+)$", re.MULTILINE),
    path=re.compile(r"^Path: (\S+)", re.MULTILINE),
    task_index=re.compile(r"(?:^Task index|\| Index): (\d{1,6})\b", re.MULTILINE),
    executor="spec-executor",
    reviewer="external-reviewer",
    tasks_file=TASKS,
    reviews_file=REVIEWS,
)
