"""Words the bootstrap's briefing, to be pasted to a reviewer that starts cold."""

from collections.abc import Iterator

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS, STATE, TASKS, SpecFiles
from reviewtop.formats.ralph.rules.blockers import SpecBlocker
from reviewtop.formats.ralph.rules.convergence import TaskHistory
from reviewtop.formats.ralph.rules.heartbeat import judge
from reviewtop.model.commits import Branch
from reviewtop.model.text import one_line, plural, some
from reviewtop.runs.briefing import branch_sections, section
from reviewtop.runs.tasks import task_field

_CONSEQUENCES = {
    "DEADLOCK": "Stop: a person must decide.",
    "HOLD": "Defer cycle 1 until it is released.",
    "PENDING": "Defer cycle 1 until it is released.",
    "URGENT": "Deal with it before anything else.",
}


def phase_of(files: SpecFiles) -> str:
    if files.state and files.state.phase:
        return files.state.phase
    if files.tasks.finished:
        return "finished (inferred: every task is checked)"
    return f"unknown ({files.absence(STATE) or 'the state file names none'})"


def mental_model(case: RalphCase, branch: Branch | None, git_note: str) -> str:
    facts, now = case.facts, case.now
    files, tasks = facts.files, facts.files.tasks
    signals = [
        f"{b.label}{' (inferred from chat)' if b.inferred else ''}"
        for b in case.blockers
        if b.signal in _CONSEQUENCES
    ]
    done = [task.id for task in tasks.tasks if task.done and task.id]
    latest = f" (latest in the list: {', '.join(done[-5:])})" if done else ""
    current = case.current.label if case.current else "none open"
    heartbeat = judge(facts.last_heartbeat, now, facts.settings)
    return "\n".join(
        (
            f"- Active signals: {some(signals) or 'none'}",
            f"- Completed tasks: {tasks.done}/{tasks.total}{latest}",
            f"- Current task: {current}",
            f"- Phase: {phase_of(files)}",
            f"- Branch: {branch.summary if branch else git_note}",
            f"- Heartbeat: {heartbeat.state} ({heartbeat.explain(now, facts.settings)})",
        )
    )


def briefing(
    case: RalphCase, model: str, branch: Branch | None, git_note: str, goal: str, task_body: str
) -> str:
    """Most urgent first, in about two screens. `task_body` is the current task's text."""
    files, issues = case.files, case.facts.convergence.issues
    doubts = case.evidence.inspection.doubts if case.evidence.inspection else ()
    said = [
        f"{message.writer or '?'} → {message.addressee or 'all'}"
        + "".join(f", {part}" for part in ("+".join(message.signals), message.task) if part)
        + f": {message.summary} ({message.ref.label})"
        for message in files.chat.messages
    ]
    sections = [
        f"# Reviewer briefing: {one_line(files.folder.name)}\n\n{model}",
        section(
            "Open holds and blockers", list(_blockers(case)), 8, f"{SIGNALS} and {CHAT}" if said else SIGNALS
        ),
        section("Standing review issues", [_issue_lines(issue) for issue in issues], 5, REVIEWS),
        section("Ticks in doubt", [doubt.message for doubt in doubts], 8, "`reviewtop audit`"),
        _current_task(case, task_body),
        _unreviewed(case),
        goal and f"## Goal\n{one_line(goal, 500)}",
        section("Last exchanges in chat, newest first", said[::-1], 5, CHAT),
        section(
            "Learnings, newest first",
            [one_line(n.text, 160) for n in files.progress.learnings[::-1]],
            6,
            PROGRESS,
        ),
        *branch_sections(branch, git_note, files.folder.name),
    ]
    return "\n\n".join(filter(None, sections))


def _blockers(case: RalphCase) -> Iterator[str]:
    gate = case.facts.loop_gate
    yield from map(_blocker_line, case.blockers)
    for held in case.facts.leftovers[:5]:
        yield (
            f"Never released, though every task is checked: {held.label}: "
            f"{held.reason} ({held.ref.label}, inferred)"
        )
    if case.gate_stops_loop:
        yield f"The loop will stop at its next pause: {gate.summary}."


def _issue_lines(issue: TaskHistory) -> str:
    review = issue.verdict
    count = f"{plural(issue.rounds, 'round')} (derived)"
    if len(issue.objections) > issue.rounds or issue.deferrals:
        count = f"{plural(len(issue.objections), 'objection')}: {count}, {issue.deferrals} deferred"
    state = ", ".join(filter(None, (review.severity, count)))
    checked = ", checked all the same" if issue.task and issue.task.done else ""
    fix = f"\n  Fix hint: {one_line(review.fix_hint, 400)}" if review.fix_hint else ""
    return f"{issue.task_id} {review.status}, {state}{checked}: {review.summary} ({review.ref.label}){fix}"


def _current_task(case: RalphCase, body: str) -> str:
    if not (task := case.current):
        return ""
    fields = {"Done when": task_field(body, "done when"), "Verify": task_field(body, "verify")}
    lines = [f"- {name}: {one_line(words, 500) or 'not given'}" for name, words in fields.items()]
    return "\n".join((f"## Current task: {task.label} ({task.ref.label})", *lines))


def _unreviewed(case: RalphCase) -> str:
    newest_first = [task.id for task in reversed(case.facts.unreviewed) if task.id]
    heading = f"## Checked, but not reviewed: {plural(len(newest_first), 'task')}"
    return f"{heading}\n{some(newest_first, 20)} (last in {TASKS} first)" if newest_first else ""


def _blocker_line(blocker: SpecBlocker) -> str:
    said = f"{blocker.label}: {blocker.reason}" if blocker.signal in _CONSEQUENCES else blocker.reason
    source = f"{blocker.ref.label}{', inferred' if blocker.inferred else ''}"
    return f"{said} ({source}). {_CONSEQUENCES.get(blocker.signal, '')}".strip()
