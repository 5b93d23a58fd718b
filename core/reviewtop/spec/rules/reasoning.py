"""The questions behind a spec run's verdict, each answered with its evidence."""

from datetime import datetime

from reviewtop.model.decisions import RoundAction
from reviewtop.model.settings import QUIET_AFTER, ROUND_LIMIT, Settings
from reviewtop.model.times import iso, rough_span
from reviewtop.model.verdict import Step
from reviewtop.spec.parse.chat import Message
from reviewtop.spec.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS, STATE, TASKS, SpecFiles
from reviewtop.spec.parse.reviews import Review
from reviewtop.spec.rules import convergence, heartbeat
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.convergence import Cycle, TaskHistory
from reviewtop.spec.rules.heartbeat import Heartbeat
from reviewtop.spec.rules.liveness import Liveness


def run_steps(analysis: Analysis, life: Liveness, now: datetime) -> dict[str, Step]:
    """By topic, in the order asked."""
    files, gate, issue = analysis.files, analysis.loop_gate, analysis.convergence.issue
    logged = [blocker for blocker in analysis.blockers if blocker.source == "signals"]
    first_open, latest = files.tasks.first_open, life.latest
    return {
        "signals": Step(
            "Blocking signal?",
            None if SIGNALS in files.not_recorded else bool(logged),
            _listed(logged) or files.absence(SIGNALS) or "none open in the log",
            tuple(blocker.ref for blocker in logged[:3]) or (files.ref(SIGNALS),),
            "HOLD, PENDING, URGENT and DEADLOCK stay open until a later event resolves them.",
        ),
        "tasks": Step(
            "All tasks checked?",
            files.tasks.finished if files.tasks_known else None,
            f"{files.tasks.done} of {files.tasks.total}" if files.tasks_known else files.absence(TASKS),
            (first_open.ref if first_open else files.ref(TASKS),),
            "Progress is counted from tasks.md, since the state file's counters drift.",
        ),
        "blockers": _other_blockers_step(analysis),
        "heartbeat": heartbeat_step(files, life.heartbeat, now, analysis.settings),
        "issue": issue_step(files, issue),
        **({"reply": _reply_step(analysis.reply)} if analysis.reply else {}),
        **({"acknowledged": _acknowledged_step(said)} if (said := analysis.acknowledgement) else {}),
        "rounds": rounds_step(issue, issue.rounds if issue else 0),
        "loop": Step(
            "Loop gate closed?",
            gate.closed,
            gate.summary,
            gate.refs,
            "An active signal or a lone chat marker stops the harness at its next pause.",
        ),
        "activity": Step(
            "Active lately?",
            not life.quiet,
            f"{latest.what} {rough_span(now - latest.time)} ago" if latest else "nothing is dated before now",
            (latest.ref,) if latest and latest.ref else (),
            f"A fresh heartbeat, or a file change or commit within {rough_span(QUIET_AFTER)}. "
            "A file that equals HEAD takes its commit's time.",
        ),
    }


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
    if cycle.heartbeat and cycle.time:
        return f"heartbeat: {cycle.heartbeat.explain(cycle.time, settings)}"
    return "its time is unusable"


def _other_blockers_step(analysis: Analysis) -> Step:
    files, question = analysis.files, "Other blocker?"
    rule = (
        "Until every task is checked, a chat DEADLOCK, an awaited approval or a tripped limit needs a "
        "person. Chat holds end informally, so they are inferred."
    )
    others = [blocker for blocker in analysis.blockers if blocker.source != "signals"]
    if listed := others or list(analysis.left_in_chat):
        detail = ("" if others else "finished, but chat never released ") + _listed(listed)
        refs = tuple(blocker.ref for blocker in listed[:3])
        return Step(question, bool(others), detail, refs, rule, inferred=listed[0].inferred)
    if files.tasks.finished:
        return Step(question, False, "none counts once every task is checked", rule=rule)
    if unknown := [name for name in (CHAT, PROGRESS, STATE) if name in files.not_recorded]:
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
