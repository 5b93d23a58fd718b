"""What the commands print of a review chain alone."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from reviewtop.ccb.model import ChainRun, Fault, Hop
from reviewtop.model.documents import Json, ref_json, time_json
from reviewtop.model.prose import Sections


class ChainOutput(NamedTuple):
    run: ChainRun

    def json(self, now: datetime) -> Json:
        """The keys of `status --json` that only a chain has."""
        run = self.run
        wait, daemon, ruling, final = run.waiting, run.daemon, run.ruling, run.final_reply
        return {
            "loop": run.loop,
            "node": run.node,
            "root_job_id": run.root_job_id or None,
            "root_message_id": run.root_message_id,
            "coder": run.coder or None,
            "reviewer": run.reviewer or None,
            "rework_rounds": run.rework_rounds,
            "max_rework_rounds": run.max_rework_rounds,
            "hops": [_hop_json(hop) for hop in run.hops],
            "terminal": run.terminal and run.terminal.value,
            "terminal_fault": fault_json(final.fault if final else None),
            "waiting": wait
            and {
                "for": wait.stage.value,
                "agent": wait.agent,
                "since": time_json(wait.since),
                "started": wait.started,
            },
            "daemon": {"state": daemon.state.value, "last_heartbeat": time_json(daemon.last_heartbeat)},
            "ccb": ruling
            and {
                "status": ruling.status,
                "rework_count": ruling.rework_count,
                "failure_source": ruling.failure_source,
                "failure_reasons": list(ruling.failure_reasons),
                "loop_result": ruling.loop_result,
                "loop_failure": ruling.loop_failure,
            },
        }

    def reasoning_json(self) -> Json:
        return {"cycles": [], "will_the_loop_continue": None}

    def reasoning(self) -> Sections:
        return {}

    def metrics(self) -> dict[str, float | None]:
        return {"chain_hops": len(self.run.hops), "chain_rework_rounds": self.run.rework_rounds}


def _hop_json(hop: Hop) -> Json:
    return {
        "number": hop.number,
        "job_id": hop.job_id,
        "reviewer": hop.reviewer,
        "verdict": hop.verdict and hop.verdict.value,
        "fault": fault_json(hop.fault),
        "asked_at": time_json(hop.asked_at),
        "answered_at": time_json(hop.answered_at),
        "attempts": hop.attempts,
        "reply_source": hop.reply and hop.reply.source.value,
        "missing_fields": list(hop.request.missing_fields),
        "findings": list(hop.findings),
        "repeats_findings": hop.repeats_findings,
        "ref": ref_json(hop.ref),
    }


def fault_json(fault: Fault | None) -> Json | None:
    return msgspec.structs.asdict(fault) if fault else None
