"""What the commands print of a spec run alone."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from reviewtop.formats.ralph.rules.convergence import Cycle
from reviewtop.formats.ralph.rules.reasoning import cycle_reason
from reviewtop.model.documents import (
    Json,
    agent_json,
    blocker_json,
    heartbeat_json,
    ref_json,
    step_json,
    time_json,
)
from reviewtop.model.prose import Sections, step_lines, table
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.runs.case import SpecRun


class SpecOutput(NamedTuple):
    run: SpecRun

    def json(self, now: datetime) -> Json:
        run = self.run
        files, analysis = run.files, run.analysis
        tasks, issue, current, state = files.tasks, analysis.convergence.issue, run.current, files.state
        pointed, life = tasks.pointed_at(state.task_index) if state else None, run.life
        return {
            "current": run.is_current,
            "phase": files.state.phase if files.state else None,
            "harness": run.harness.name,
            "stage": run.stage[0],
            "epic": run.evidence.place.epic,
            "waits_for": list(run.evidence.place.waits_for),
            "activity": {
                "executor": time_json(life.executor.time if life.executor else None),
                "reviewer": time_json(life.reviewer.time if life.reviewer else None),
                "quiet_limit_seconds": int(run.standing.quiet_limit.total_seconds()),
            },
            "agents": [agent_json(agent) for agent in run.evidence.agents],
            "recovery": state
            and {
                "mode": state.recovery_mode,
                "fix_attempts": {task: fix.attempts for task, fix in state.fixes.items()},
                "repair_iteration": state.repair_iteration,
                "failed_story": state.failed_story or None,
                "ci": state.ci,
            },
            "tasks": {
                "done": tasks.done,
                "total": tasks.total,
                "current": current
                and {"id": current.id, "title": current.title, "ref": ref_json(current.ref)},
                "loop_points_at": pointed and pointed.id,
                "skipped": [task.id for task in run.skipped],
            },
            "heartbeat": heartbeat_json(run.life.heartbeat, now)
            | {"stale_minutes": analysis.settings.stale_minutes},
            "convergence": {
                "rounds": analysis.convergence.rounds,
                "limit": ROUND_LIMIT,
                "task": issue and issue.task_id,
                "deferred": issue.deferrals if issue else 0,
            },
            "blockers": [blocker_json(blocker) for blocker in run.blockers],
            "loop_gate": {
                "active_signal_count": len(analysis.loop_gate.counted),
                "chat_marker": bool(analysis.loop_gate.markers),
            },
            "counts": {
                "signals": files.signals.count,
                "messages": len(files.chat.messages),
                "reviews": Counter(review.status for review in files.reviews),
            },
            "not_recorded": sorted(files.not_recorded),
        }

    def reasoning_json(self) -> Json:
        outlook = self.run.standing.outlook
        cycles = [
            {
                "task": cycle.task,
                "time": time_json(cycle.time),
                "source": cycle.label,
                "deferred": cycle.deferred,
                "rounds": cycle.rounds,
                "reason": reason,
            }
            for cycle, reason in self._cycles()
        ]
        loop = {"continues": outlook.continues, "steps": list(map(step_json, outlook.checks))}
        return {"cycles": cycles, "will_the_loop_continue": loop}

    def reasoning(self) -> Sections:
        outlook = self.run.standing.outlook
        rows = [
            (f"  {time_json(c.time) or 'undated'}", c.label, c.outcome, why)
            for c, why in self._cycles()[-20:]
        ]
        return {
            "Review cycles (derived)": table(rows),
            f"Will the loop continue? {outlook.answer}": step_lines(outlook.checks, evidence=False),
        }

    def metrics(self) -> dict[str, float | None]:
        analysis, heartbeat, tasks = self.run.analysis, self.run.life.heartbeat, self.run.files.tasks
        return {
            "tasks": tasks.total,
            "tasks_done": tasks.done,
            "heartbeat_timestamp_seconds": heartbeat.time.timestamp() if heartbeat.time else None,
            "heartbeat_fresh": heartbeat.fresh,
            "convergence_rounds": analysis.convergence.rounds,
            "open_signals": sum(blocker.is_open_signal for blocker in analysis.blockers),
            "loop_gate_closed": analysis.loop_gate.closed,
            "last_executor_activity_timestamp_seconds": sign.time.timestamp()
            if (sign := self.run.life.executor)
            else None,
            "quiet_limit_seconds": self.run.standing.quiet_limit.total_seconds(),
        }

    def _cycles(self) -> list[tuple[Cycle, str]]:
        issue, settings = self.run.analysis.convergence.issue, self.run.analysis.settings
        return [(cycle, cycle_reason(cycle, settings)) for cycle in (issue.open_cycles if issue else ())]
