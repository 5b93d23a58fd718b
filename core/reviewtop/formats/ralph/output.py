"""What the commands print of this family's runs alone."""

from datetime import datetime

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.rules.convergence import Cycle
from reviewtop.formats.ralph.rules.cycles import cycle_reason
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat
from reviewtop.model.documents import Json, ref_json, time_json
from reviewtop.model.prose import Sections, table
from reviewtop.runs.output import SpecOutput


class RalphOutput(SpecOutput):
    case: RalphCase

    def json(self, now: datetime) -> Json:
        case, state, gate = self.case, self.case.files.state, self.case.facts.loop_gate
        return super().json(now) | {
            "recovery": state
            and {
                "mode": state.recovery_mode,
                "fix_attempts": {task: fix.attempts for task, fix in state.fixes.items()},
                "repair_iteration": state.repair_iteration,
                "failed_story": state.failed_story or None,
                "ci": state.ci,
            },
            "heartbeat": heartbeat_json(case.heartbeat, now)
            | {"stale_minutes": case.facts.settings.stale_minutes},
            "loop_gate": {"active_signal_count": len(gate.counted), "chat_marker": bool(gate.markers)},
        }

    def counts(self) -> Json:
        files = self.case.files
        return super().counts() | {"signals": files.signals.count, "messages": len(files.chat.messages)}

    def reasoning_json(self) -> Json:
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
        return super().reasoning_json() | {"cycles": cycles}

    def reasoning(self) -> Sections:
        rows = [
            (f"  {time_json(c.time) or 'undated'}", c.label, c.outcome, why)
            for c, why in self._cycles()[-20:]
        ]
        return {"Review cycles (derived)": table(rows), **super().reasoning()}

    def metrics(self) -> dict[str, float | None]:
        facts, heartbeat = self.case.facts, self.case.heartbeat
        return super().metrics() | {
            "heartbeat_timestamp_seconds": heartbeat.time.timestamp() if heartbeat.time else None,
            "heartbeat_fresh": heartbeat.fresh,
            "open_signals": sum(blocker.is_open_signal for blocker in facts.blockers),
            "loop_gate_closed": facts.loop_gate.closed,
        }

    def _cycles(self) -> list[tuple[Cycle, str]]:
        issue, settings = self.case.facts.convergence.issue, self.case.facts.settings
        return [(cycle, cycle_reason(cycle, settings)) for cycle in (issue.open_cycles if issue else ())]


def heartbeat_json(heartbeat: Heartbeat, now: datetime) -> Json:
    event, age = heartbeat.event, heartbeat.age(now)
    return {
        "state": heartbeat.state,
        "age_seconds": None if age is None else int(age.total_seconds()),
        "signal": event and event.name,
        "timestamp": event and event.timestamp,
        "sender": event and event.sender,
        "reason": event and event.reason,
        "ref": ref_json(event.ref if event else None),
    }
