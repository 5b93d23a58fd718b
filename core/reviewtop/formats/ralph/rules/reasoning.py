"""The questions behind a spec run's verdict, each answered with its evidence."""

from datetime import datetime

from reviewtop.formats.ralph.parse.chat import Message
from reviewtop.formats.ralph.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS, TASKS, SpecFiles
from reviewtop.formats.ralph.parse.reviews import Review
from reviewtop.formats.ralph.rules import convergence, heartbeat
from reviewtop.formats.ralph.rules.blockers import Blocker
from reviewtop.formats.ralph.rules.convergence import Cycle, TaskHistory
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat
from reviewtop.formats.ralph.rules.life_steps import (
    activity_step,
    agent_step,
    dormant_step,
    limit_step,
    live_step,
    progress_step,
    reviewer_step,
)
from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import ROUND_LIMIT, Settings
from reviewtop.model.times import iso
from reviewtop.model.verdict import Step
from reviewtop.runs.case import Case
from reviewtop.runs.rules.liveness import counts_disagree

# The step that decides each cause.
_TOPICS = {
    "signals": ("open_signal",),
    "readable": ("unreadable",),
    "tasks": ("not_recorded", "all_tasks_checked", "finishing", "counts_disagree", "vanished"),
    "heartbeat": ("heartbeat_stale", "escalation_deferred", "heartbeat_fresh"),
    "rounds": ("deadlock_due", "rounds_counted"),
    "loop": ("loop_gate_closed",),
    "activity": ("frozen_copy", "recent_activity", "quiet", "reading_git"),
    "dormant": ("dormant",),
    "agent": ("agent_gone", "agent_waiting", "agent_stopped", "agent_limited", "agent_retrying"),
    "limit": ("overdue", "stopped"),
    "progress": ("no_progress",),
    "reviewer": ("review_ignored", "reviewer_silent"),
}


def run_steps(case: Case, cause: str) -> tuple[list[Step], Step]:
    """In the order asked, and the one that decided."""
    analysis, files, life = case.analysis, case.files, case.life
    issue, gate = analysis.convergence.issue, analysis.loop_gate
    topic = next((topic for topic, causes in _TOPICS.items() if cause in causes), "blockers")
    if cause == "recent_activity" and life.live:
        topic = "limit"
    unfinished = not life.finished
    steps = {
        "signals": _signals_step(case),
        "readable": topic == "readable" and _readable_step(case),
        "tasks": _tasks_step(case),
        "blockers": _other_blockers_step(case),
        "heartbeat": heartbeat_step(files, life.heartbeat, case.now, analysis.settings),
        "issue": issue_step(files, issue),
        "reply": analysis.reply and _reply_step(analysis.reply),
        "acknowledged": analysis.acknowledgement and _acknowledged_step(analysis.acknowledgement),
        "rounds": rounds_step(issue, issue.rounds if issue else 0),
        "loop": Step(
            "Loop stopped by a hold?",
            gate.closed and case.harness.may_read_signals,
            gate.summary if case.harness.may_read_signals else "its harness reads neither signals nor chat",
            gate.refs,
            "An active signal or a lone chat marker stops RalphHarness at its next pause.",
        ),
        "activity": activity_step(case),
        "dormant": life.dormant and dormant_step(case),
        "agent": (unfinished and case.evidence.agents) and agent_step(case),
        "live": unfinished and live_step(case),
        "limit": life.live and limit_step(case),
        "progress": (life.live or topic == "progress") and progress_step(case),
        "reviewer": (unfinished and (life.reviewer or topic == "reviewer")) and reviewer_step(case),
        "harness": unfinished and case.harness.step,
    }
    asked = {name: step for name, step in steps.items() if isinstance(step, Step)}
    return list(asked.values()), asked[topic]


def _signals_step(case: Case) -> Step:
    files, logged = case.files, [blocker for blocker in case.blockers if blocker.is_open_signal]
    return Step(
        "Blocking signal?",
        bool(logged)
        or (
            None
            if SIGNALS in files.not_recorded | files.unreadable or case.standing.hidden_blocker
            else False
        ),
        _listed(logged) or files.absence(SIGNALS) or "none open in the log",
        tuple(blocker.ref for blocker in logged[:3]) or (files.ref(SIGNALS),),
        "HOLD, PENDING, URGENT and DEADLOCK stay open until a later event resolves them.",
    )


def _readable_step(case: Case) -> Step:
    files, bad = case.files, case.standing.hidden_blocker
    rule = "A run whose tasks, state or signals cannot be read is unknown, never calm."
    if unreadable := sorted(files.unreadable):
        return Step("Files readable?", False, files.absence(unreadable[0]), (files.ref(unreadable[0]),), rule)
    line = bad or files.signals.bad_lines[0]
    return Step("Files readable?", False, f"{line.ref.label} {line.fault}", (line.ref,), rule)


def _tasks_step(case: Case) -> Step:
    files, state = case.files, case.files.state
    detail = (
        f"{files.tasks.done} of {files.tasks.total}"
        if files.tasks.total
        else files.absence(TASKS) or "none found"
    )
    if state and (files.complete or counts_disagree(files)):
        detail += (
            f"; the state says {state.phase or 'no phase'}, "
            f"task {state.task_index or 0} of {state.total_tasks or 0}"
        )
    return Step(
        "All tasks checked?",
        files.tasks.finished if files.tasks_known else None,
        detail,
        (case.current.ref if case.current else files.ref(TASKS),),
        "Progress is counted from tasks.md, since the state's counters drift. A run is done when its tasks "
        "are, unless its state counts more of them, or it is still active, or its loop would go on.",
    )


def heartbeat_step(files: SpecFiles, beat: Heartbeat, now: datetime, settings: Settings) -> Step:
    ref = beat.event.ref if beat.event else files.ref(SIGNALS)
    return Step("Heartbeat fresh?", beat.fresh, beat.explain(now, settings), (ref,), heartbeat.rule(settings))


def issue_step(files: SpecFiles, issue: TaskHistory | None) -> Step:
    return Step(
        "Task unresolved?",
        issue is not None,
        f"{issue.task_id} is still {issue.reviews[-1].status}" if issue else "no standing FAIL or WARNING",
        (issue.reviews[-1].ref if issue else files.ref(REVIEWS),),
        "Its last review, unless resolved: a FAIL, or a WARNING that is critical or on an open task.",
    )


def rounds_step(issue: TaskHistory | None, rounds: int) -> Step:
    counted = [cycle.source for cycle in issue.open_cycles if not cycle.deferred] if issue else []
    return Step(
        "Three rounds yet?",
        rounds >= ROUND_LIMIT,
        f"{rounds} counted, {issue.deferrals} deferred" if issue else "nothing to count",
        tuple(source.ref for source in counted[-3:] if isinstance(source, Review)),
        convergence.RULE,
        inferred=True,
    )


def cycle_steps(files: SpecFiles, cycle: Cycle, settings: Settings) -> tuple[Step, ...]:
    """Why one past cycle was counted or deferred."""
    source = cycle.source
    if isinstance(source, RoundAction):
        first = Step("Review cycle?", True, f"the gate was applied at {iso(source.time)}")
        gate = Step("Heartbeat fresh?", source.deferred, source.reason, rule=heartbeat.rule(settings))
    else:
        detail = f"{source.status} on {cycle.task}: {source.summary}"
        first = Step("Review cycle?", True, detail, (source.ref,), convergence.RULE)
        if cycle.heartbeat and source.time:
            gate = heartbeat_step(files, cycle.heartbeat, source.time, settings)
        else:
            detail = f"the entry's time is unusable ({source.reviewed_at or 'none'})"
            gate = Step(
                "Heartbeat fresh?", None, detail, (source.ref,), "An undated cycle counts as a round."
            )
    outcome = f"{'stays at' if cycle.deferred else 'rises to'} {cycle.rounds} of {ROUND_LIMIT}"
    return (
        first,
        Step(gate.question, gate.answer, gate.detail, gate.refs, gate.rule, deciding=True),
        Step(
            "Round counted?", not cycle.deferred, f"the count {outcome}", rule=convergence.RULE, inferred=True
        ),
    )


def cycle_reason(cycle: Cycle, settings: Settings) -> str:
    if isinstance(cycle.source, RoundAction):
        return f"heartbeat: {cycle.source.reason}"
    if cycle.heartbeat and cycle.heartbeat.state == "absent":
        return "the executor had sent no heartbeat"
    if cycle.heartbeat and cycle.time:
        return f"heartbeat: {cycle.heartbeat.explain(cycle.time, settings)}"
    return "its time is unusable"


def _other_blockers_step(case: Case) -> Step:
    files, question = case.files, "Other blocker?"
    rule = (
        "Until every task is checked, a chat DEADLOCK, a SPEC-DEFICIENCY, an awaited approval or a "
        "tripped limit needs a person, unless a later tick has outrun it. "
        "Chat holds end informally, so they are inferred."
    )
    others = [blocker for blocker in case.blockers if not blocker.is_open_signal]
    if listed := others or list(case.analysis.left_in_chat):
        detail = ("" if others else "finished, but chat never released ") + _listed(listed)
        refs = tuple(blocker.ref for blocker in listed[:3])
        return Step(question, bool(others), detail, refs, rule, inferred=listed[0].inferred)
    if outrun := list(case.standing.outrun):
        return Step(
            question, False, f"outrun by a later tick: {_listed(outrun)}", (outrun[0].ref,), rule, True
        )
    if files.complete:
        return Step(question, False, "none counts once every task is checked", rule=rule)
    if unknown := [name for name in (CHAT, PROGRESS, files.state_name) if name in files.not_recorded]:
        return Step(question, None, f"none seen, but {files.absence(unknown[0])}", rule=rule)
    return Step(question, False, "none in chat, progress or state", rule=rule)


def _acknowledged_step(message: Message) -> Step:
    rule = "The reviewer may have settled it in chat. Only its review entry resets our count."
    return Step("Reviewer moved on?", None, message.summary, (message.ref,), rule, inferred=True)


def _reply_step(reply: Message) -> Step:
    rule = "A substantive reply resets the reviewer's count. Only it can judge that, so ours stands."
    return Step("Executor replied?", True, reply.summary, (reply.ref,), rule)


def _listed(blockers: list[Blocker]) -> str:
    if not blockers:
        return ""
    first = blockers[0]
    more = f" (+{len(blockers) - 1} more)" if len(blockers) > 1 else ""
    said = (
        first.reason
        if first.source in ("state", "progress")
        else f"{first.label}: {first.reason or 'no reason given'}"
    )
    return said + more
