"""What the commands print of a run of any format. Each has every key; its format fills in what it knows."""

from collections import Counter
from datetime import datetime

from reviewtop.model.documents import Json, agent_json, ref_json, step_json, time_json
from reviewtop.model.prose import Sections, step_lines
from reviewtop.runs.case import Case
from reviewtop.runs.facts import Blocker
from reviewtop.runs.rules.doubts import unreviewed


class SpecOutput:
    def __init__(self, case: Case) -> None:
        self.case = case

    def json(self, now: datetime) -> Json:
        case = self.case
        facts, life, place, current = case.facts, case.life, case.evidence.place, case.current
        issue, inspection = facts.convergence.issue, case.evidence.inspection
        return {
            "current": place.is_current,
            "phase": facts.phase,
            "harness": case.standing.harness,
            "stage": case.stage[0],
            "epic": place.epic,
            "waits_for": list(place.waits_for),
            "activity": {
                "executor": time_json(life.executor.time if life.executor else None),
                "reviewer": time_json(life.reviewer.time if life.reviewer else None),
                "quiet_limit_seconds": int(life.quiet_limit.total_seconds()),
            },
            "agents": [agent_json(agent) for agent in case.evidence.agents],
            "recovery": None,
            "loop": None,
            "tasks": {
                "done": facts.tasks.done,
                "total": facts.tasks.total,
                "current": current
                and {"id": current.id, "title": current.title, "ref": ref_json(current.ref)},
                "loop_points_at": facts.pointed and facts.pointed.id,
                "skipped": [task.id for task in case.skipped],
                "in_doubt": inspection.tasks if inspection and not inspection.fault else None,
                "unreviewed": [task.name for task in unreviewed(case)],
            },
            "heartbeat": {
                "state": "absent",
                **dict.fromkeys(("age_seconds", "signal", "timestamp", "sender", "reason", "ref")),
                "stale_minutes": case.evidence.settings.stale_minutes,
            },
            "convergence": {
                "rounds": facts.convergence.rounds,
                "limit": facts.convergence.limit,
                "task": issue and issue.task_id,
                "deferred": issue.deferrals if issue else 0,
            },
            "blockers": [blocker_json(blocker) for blocker in case.blockers],
            "loop_gate": {"active_signal_count": 0, "chat_marker": False},
            "counts": self.counts(),
            "not_recorded": sorted(case.files.ref(name).label for name in case.files.not_recorded),
        }

    def counts(self) -> Json:
        return {
            "signals": 0,
            "messages": 0,
            "reviews": Counter(review.status for review in self.case.facts.reviews),
        }

    def reasoning_json(self) -> Json:
        outlook = self.case.standing.outlook
        steps = list(map(step_json, outlook.checks)) if outlook else []
        loop = {"continues": outlook.continues if outlook else None, "steps": steps}
        return {"cycles": [], "will_the_loop_continue": loop}

    def reasoning(self) -> Sections:
        if not (outlook := self.case.standing.outlook):
            return {}
        return {f"Will the loop continue? {outlook.answer}": step_lines(outlook.checks, evidence=False)}

    def metrics(self) -> dict[str, float | None]:
        facts, life = self.case.facts, self.case.life
        return {
            "tasks": facts.tasks.total,
            "tasks_done": facts.tasks.done,
            "convergence_rounds": facts.convergence.rounds,
            "last_executor_activity_timestamp_seconds": life.executor.time.timestamp()
            if life.executor
            else None,
            "quiet_limit_seconds": life.quiet_limit.total_seconds(),
        }


def blocker_json(blocker: Blocker) -> Json:
    return {
        "source": blocker.source,
        "signal": blocker.signal,
        "task": blocker.task or None,
        "reason": blocker.reason,
        "inferred": blocker.inferred,
        "since": time_json(blocker.since),
        "ref": ref_json(blocker.ref),
    }
