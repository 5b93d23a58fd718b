"""The briefing for a reviewer that starts cold, on a run of any format."""

from collections.abc import Sequence

from msgspec import Struct

from reviewtop.io.git import NO_REPOSITORY, GitUnavailable, find_repository
from reviewtop.io.lines import SourceFiles
from reviewtop.model.commits import Branch, diff_summary
from reviewtop.model.text import one_line, some
from reviewtop.runs.case import Case
from reviewtop.runs.rules.doubts import unreviewed
from reviewtop.runs.spec_run import SpecRun

_MOST_TASK_LINES = 15
NO_WRITE = "Nothing to write: only RalphHarness's reviewer keeps a place in the chat."


class Briefing(Struct, frozen=True):
    mental_model: str
    text: str
    branch: Branch | None
    git_note: str


def brief(run: SpecRun, base: str | None = None) -> Briefing:
    """It asks git."""
    case, branch, git_note = run.case, None, NO_REPOSITORY
    if repository := find_repository(run.project):
        try:
            branch, git_note = repository.branch(base), ""
        except GitUnavailable as error:
            git_note = f"git unavailable: {error}"
    facts = case.facts
    model = "\n".join(
        (
            f"- Verdict: {run.verdict.attention.label}. {run.verdict.headline}",
            f"- Progress: {case.extent or 'none yet'}",
            f"- Current task: {case.current.label if case.current else 'none open'}",
            f"- Branch: {branch.summary if branch else git_note}",
        )
    )
    issues = [f"{i.task_id}: {i.verdict.summary} ({i.verdict.ref.label})" for i in facts.convergence.issues]
    blockers = [f"{blocker.label}: {blocker.reason} ({blocker.ref.label})" for blocker in case.blockers]
    waiting = [task.name for task in unreviewed(case)]
    sections = [
        f"# Reviewer briefing: {run.name}\n\n{model}",
        section("Blockers", blockers, 8, "`reviewtop why`"),
        section("Standing review issues", issues, 5, "`reviewtop why`"),
        section("In doubt", [doubt.message for doubt in run.summary.doubts], 8, "`reviewtop audit`"),
        _current_task(case),
        f"## Checked, but not reviewed\n{some(waiting, 20)}" if waiting else "",
        *branch_sections(branch, git_note, case.files.folder.name),
    ]
    return Briefing(model, "\n\n".join(filter(None, sections)), branch, git_note)


def _current_task(case: Case) -> str:
    if not (task := case.current):
        return ""
    body = SourceFiles(case.files.past_contents).body(task.ref)
    lines = [
        one_line(line) for line in body.split("\n") if line.strip() and not line.lstrip().startswith("```")
    ]
    lines = [f"    {line}" if line.startswith("#") else line for line in lines]  # no heading of ours
    more = [f"(the rest is in {task.ref.label})"] if len(lines) > _MOST_TASK_LINES else []
    return "\n".join((f"## Current task: {task.label} ({task.ref.label})", *lines[:_MOST_TASK_LINES], *more))


def branch_sections(branch: Branch | None, git_note: str, own_folder: str) -> list[str]:
    if not (branch and branch.base):
        return [f"## Commits and diff stat\nNot available: {branch.note if branch else git_note}."]
    changes = sorted(branch.changes, key=lambda change: -change.added - change.removed)
    changes.sort(key=lambda change: f"/{own_folder}/" in change.path)  # the code matters more
    log, diff = f"`git log {branch.base}..HEAD`", f"`git diff --stat {branch.base}...HEAD`"
    return [
        section("Commits, newest first", [one_line(commit.label, 120) for commit in branch.commits], 6, log),
        section(f"Diff stat: {diff_summary(changes)}", [change.label for change in changes], 5, diff),
    ]


def section(title: str, items: Sequence[str], most: int, source: str) -> str:
    lines = [f"- {item}" for item in items[:most]]
    if len(items) > most:
        lines.append(f"({len(items) - most:,} more left out: see {source})")
    return "\n".join((f"## {title}", *lines)) if items else ""
