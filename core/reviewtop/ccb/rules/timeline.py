"""A chain's story as timeline events."""

from datetime import datetime

from reviewtop.ccb.model import ChainRun, HopVerdict, Reply, Terminal, in_words
from reviewtop.model.events import Basis, Event, Kind, Mark
from reviewtop.model.text import one_line
from reviewtop.model.times import LATEST
from reviewtop.model.verdict import Ref

_MARKS = {
    HopVerdict.REWORK_REQUIRED: Mark.ROUND,
    HopVerdict.BLOCKED: Mark.ESCALATION,
    HopVerdict.NON_CONVERGED: Mark.ESCALATION,
}


def chain_events(run: ChainRun) -> list[Event]:
    """Oldest first."""
    story: list[Event] = []

    def tell(
        time: datetime | None,
        agent: str,
        text: str,
        ref: Ref | None,
        body: str = "",
        mark: Mark | None = None,
    ) -> None:
        basis = Basis.LOGGED if time else Basis.UNKNOWN
        story.append(Event(time, basis, Kind.HOP, agent, run.node or "", one_line(text), ref, body, mark))

    if run.root_job_id:
        tell(
            run.started_at,
            "coder",
            f"The task went to {run.coder}, with {run.reviewer} to review",
            run.ref,
            run.assignment,
        )
    for hop in run.hops:
        asked = f"Hop {hop.number}: asked for a review by {hop.reviewer}"
        tell(hop.asked_at, "coder", asked, hop.ref, hop.request.text)
        if hop.reply and hop.verdict:
            text = f"Hop {hop.number}: {_gist(hop.verdict, hop.reply)}"
            tell(hop.answered_at, "reviewer", text, hop.reply.ref, hop.reply.text, _MARKS.get(hop.verdict))
    for ask in run.side_asks:
        tell(ask.at, "coder", f"Asked {ask.target} outside the chain", ask.ref)
    if (final := run.final_reply) and run.terminal:
        # After a verdict that escalated, the coder's status is the same event over again.
        escalates = run.terminal is not Terminal.DONE and not any(
            told.mark is Mark.ESCALATION for told in story
        )
        text = f"Ended {_gist(run.terminal, final)}"
        tell(final.at, "coder", text, final.ref, final.text, Mark.ESCALATION if escalates else None)
    if (ruling := run.ruling) and (ruling.failed or ruling.status not in ("created", "worker_pending")):
        text = f"CCB's ruling: {ruling.summary}"
        tell(ruling.at, "CCB", text, ruling.ref, text)
    return sorted(story, key=lambda event: event.time or LATEST)


def _gist(outcome: str, reply: Reply) -> str:
    detail = f"the reply {reply.fault.reason}" if reply.fault else next(iter(reply.findings), "")
    return in_words(outcome) + (f" · {detail}" if detail else "")
