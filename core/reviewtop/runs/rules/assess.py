"""Decides how much attention a spec run needs, and says why."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import asdict, replace

from reviewtop.formats.ralph.facts import Analysis
from reviewtop.formats.ralph.parse.files import SIGNALS
from reviewtop.formats.ralph.parse.tasks import Task
from reviewtop.formats.ralph.rules import findings
from reviewtop.formats.ralph.rules.blockers import tasks_of
from reviewtop.formats.ralph.rules.conclusions import conclude
from reviewtop.formats.ralph.rules.loop import UNSEEN_CAUSES
from reviewtop.formats.ralph.rules.reasoning import run_steps
from reviewtop.formats.ralph.rules.standing import standing
from reviewtop.model.agents import Role
from reviewtop.model.text import one_line
from reviewtop.model.times import MINUTE, next_change, span
from reviewtop.model.verdict import Severity, decided, ranked
from reviewtop.runs.case import Case, SpecRun
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.agents import agent_deadlines
from reviewtop.runs.rules.liveness import Liveness, liveness
from reviewtop.runs.rules.pace import current_task


def assess_spec(evidence: Evidence, analysis: Analysis, now: datetime) -> SpecRun:
    stands = standing(evidence, analysis, now)
    life = liveness(analysis, evidence, stands, now)
    case = Case(
        evidence, analysis, stands, life, current_task(evidence, _task_named(evidence, analysis, life)), now
    )
    conclusion = conclude(case)
    found = () if conclusion.cause == "frozen_copy" else ranked(findings.in_the_run(case))
    serious = next((finding for finding in found if finding.severity is not Severity.NOTE), None)
    if serious and not conclusion.advice:
        conclusion = replace(conclusion, advice=f"{serious.message} {serious.fix}")
    steps, deciding = run_steps(case, conclusion.cause)
    folder = evidence.files.folder
    return SpecRun(
        **asdict(case),
        id=str(folder),
        name=one_line(folder.name),
        verdict=decided(
            conclusion, deciding, steps, _would_change(case), (*_not_known(case), *evidence.gaps)
        ),
        findings=found,
        valid_until=_valid_until(case),
    )


def _task_named(evidence: Evidence, analysis: Analysis, life: Liveness) -> Task | None:
    """By a fresh heartbeat, or else by the executor's records."""
    tasks, beat, agent = evidence.files.tasks, life.heartbeat.event, evidence.agent(Role.EXECUTOR)
    if beat and life.heartbeat.fresh and not beat.on_behalf:
        named = tasks_of(beat, analysis.names)
        if task := next(
            (task for task in tasks.tasks if task.id and task.id in named and not task.done), None
        ):
            return task
    return tasks.pointed_at(agent.task_index) if agent else None


def _valid_until(case: Case) -> datetime:
    """Most thresholds are whole minutes from a time that is shown, so they fall on a change of its span."""
    life, evidence, now = case.life, case.evidence, case.now
    anchors = [life.latest.time if life.latest else None]
    anchors += [time for time in evidence.written.values() if time > now]
    anchors += [sign.time for sign in evidence.activity if sign.time > now]
    deadlines = [time for agent in evidence.agents for time in agent_deadlines(agent) if time > now]
    if not life.dormant:
        anchors += [life.heartbeat.time, *(blocker.since for blocker in case.blockers[:20])]
        anchors += [sign.time for sign in (life.executor, life.reviewer, life.last_commit) if sign]
        anchors += [
            time for agent in evidence.agents for time in (agent.since, agent.last_event, agent.resets_at)
        ]
        anchors += [evidence.modified.get(SIGNALS) if case.files.signals.cut_off else None]
        anchors += [
            evidence.written.get(case.files.state_name) if life.spinning or case.standing.outrun else None
        ]
    return min([next_change(now, anchors, finest=MINUTE), *deadlines])


def _would_change(case: Case) -> Iterator[str]:
    life, limit = case.life, case.standing.quiet_limit
    if any(blocker.is_open_signal for blocker in case.blockers):
        yield "A release closes the signal; a fresh heartbeat does not."
    if life.finished:
        return
    if life.live and life.silence is not None and life.silence < limit:
        yield f"{span(limit)} without a sign of the executor: overdue. {span(2 * limit)}: stopped."
    elif life.live or life.dormant:
        yield "Any sign of the executor: working again."
    if life.heartbeat.fresh:
        yield f"{case.analysis.settings.stale_minutes}m without a heartbeat: failed reviews count as rounds."
    if issue := case.analysis.convergence.issue:
        if not life.heartbeat.fresh:
            yield f"A new heartbeat: counting pauses at {issue.rounds}."
        yield f"Task {issue.task_id} passed, resolved or released: back to 0."


def _not_known(case: Case) -> Iterator[str]:
    executor = case.evidence.agent(Role.EXECUTOR)
    if case.analysis.convergence.issue:
        yield "The reviewer's own count, which it keeps in memory."
    if case.life.finished:
        return
    if not executor:
        yield (
            "Whether the executor's process is alive: no session of it was found, so its files alone decide."
        )
    elif executor.alive is None:
        yield "Whether the executor's process is alive: it cannot be checked from here."
    if case.standing.outlook.continues:
        yield UNSEEN_CAUSES
