"""Words the bootstrap's briefing, to be pasted to a reviewer that starts cold."""

from collections.abc import Sequence

from reviewtop.io.git import Branch
from reviewtop.model.text import one_line, plural, some
from reviewtop.spec.parse.files import CHAT, STATE, SpecFiles
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.heartbeat import judge
from reviewtop.spec.rules.run import Case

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


def mental_model(case: Case, branch: Branch | None, git_note: str) -> str:
    analysis, now = case.analysis, case.now
    files, tasks = analysis.files, analysis.files.tasks
    signals = [
        f"{b.label}{' (inferred from chat)' if b.inferred else ''}"
        for b in case.blockers
        if b.signal in _CONSEQUENCES
    ]
    done = [task.id for task in tasks.tasks if task.done and task.id]
    latest = f" (latest in the list: {', '.join(done[-5:])})" if done else ""
    current = case.current.label if case.current else "none open"
    heartbeat = judge(analysis.last_heartbeat, now, analysis.settings)
    return "\n".join(
        (
            f"- Active signals: {some(signals) or 'none'}",
            f"- Completed tasks: {tasks.done}/{tasks.total}{latest}",
            f"- Current task: {current}",
            f"- Phase: {phase_of(files)}",
            f"- Branch: {branch.summary if branch else git_note}",
            f"- Heartbeat: {heartbeat.state} ({heartbeat.explain(now, analysis.settings)})",
        )
    )


def briefing(case: Case, model: str, branch: Branch | None, git_note: str) -> str:
    analysis = case.analysis
    files, progress = analysis.files, analysis.files.progress
    issues = [
        f"{issue.task_id} {issue.reviews[-1].status}, {plural(issue.rounds, 'round')} (derived): "
        f"{issue.reviews[-1].summary} ({issue.reviews[-1].ref.label})"
        for issue in analysis.convergence.issues
    ]
    blockers = [_blocker_line(blocker) for blocker in case.blockers]
    blockers += [
        f"Never released, though every task is checked: {b.label}: {b.reason} ({b.ref.label}, inferred)"
        for b in analysis.left_in_chat[:5]
    ]
    if analysis.loop_gate.closed and not files.tasks.finished:
        blockers.append(f"The loop's gate is closed: {analysis.loop_gate.summary}.")
    sections = [
        f"# Reviewer briefing: {one_line(files.folder.name)}\n\n{model}",
        _section("Learnings", [note.text for note in progress.learnings], most=20),
        _section("Blockers", blockers, most=len(blockers) or 1),
        _section("Open review issues", issues[::-1], most=10),
    ]
    if progress.current or progress.completed:
        noted = [f"Completed: {note.text}" for note in progress.completed[-5:]]
        noted += [f"Current: {note.text}" for note in progress.current[:2]]
        sections.append(_section("Progress notes (may be stale)", noted, most=7))
    if CHAT in files.present:
        said = [
            f"{message.writer or '?'} → {message.addressee or 'all'} {'+'.join(message.signals)}".strip()
            + f": {message.summary}"
            for message in files.chat.messages
        ]
        sections.append(_section(f"Chat ({plural(len(said), 'message')} read)", said, most=5))
    if branch and branch.base:
        sections.append(_section("Commits", [commit.label for commit in reversed(branch.commits)], most=30))
        changes = sorted(branch.changes, key=lambda change: change.added + change.removed)
        rows = [f"{change.path} +{change.added} -{change.removed}" for change in changes]
        sections.append(_section(f"Diff stat: {branch.diff_summary}", rows, most=30, rest="smaller"))
    else:
        sections.append(f"## Commits and diff stat\nNot available: {branch.note if branch else git_note}.")
    return "\n\n".join(sections)


def _blocker_line(blocker: Blocker) -> str:
    said = f"{blocker.label}: {blocker.reason}" if blocker.signal in _CONSEQUENCES else blocker.reason
    source = f"{blocker.ref.label}{', inferred' if blocker.inferred else ''}"
    return f"{said} ({source}). {_CONSEQUENCES.get(blocker.signal, '')}".strip()


def _section(title: str, items: Sequence[str], most: int, rest: str = "earlier") -> str:
    """The last `most` items."""
    lines = [f"- {item}" for item in items[-most:]] or ["None."]
    if len(items) > most:
        lines.insert(0, f"({len(items) - most:,} {rest} left out)")
    return "\n".join((f"## {title}", *lines))
