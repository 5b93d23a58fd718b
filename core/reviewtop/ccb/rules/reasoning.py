"""The questions asked of a chain, in order. The most urgent conclusion decides, or the first of equals."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from reviewtop.ccb.model import Chain, Daemon, DaemonState, HopVerdict, Stage, Terminal, Wait
from reviewtop.ccb.parse.logs import ChainEvidence
from reviewtop.ccb.rules.audit import RULES, describe, verdict_is_lost
from reviewtop.ccb.rules.continuation import continuation
from reviewtop.model.settings import NO_PROGRESS_AFTER, QUIET_AFTER
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import MINUTE, span
from reviewtop.model.verdict import Attention, Conclusion, Ref, Severity, Step

HANDOVER_WITHIN = MINUTE  # CCB takes well under a second
HUNG_AFTER = 2 * NO_PROGRESS_AFTER
_START_CCB = "Start CCB in the project (`ccb`), then check that the chain moves on."


SILENT_AFTER = timedelta(seconds=15)  # CCB's own threshold

Question = tuple[Step, Conclusion | None]


def questions(chain: Chain, daemon: Daemon, now: datetime) -> Iterator[Question]:
    yield _boundaries(chain)
    yield _last_verdict(chain), None
    yield _ending(chain)
    if wait := chain.waiting:
        waited = now - wait.since if wait.since else timedelta()
        yield _daemon(daemon, now)
        if chain.hops and (chain.hops[-1].reply or chain.hops[-1].edge_failure):
            yield _handover(chain, wait, waited)
        if chain.hops:
            yield _convergence(chain)
        yield _turn(chain, wait, waited)
    if ruling := chain.ruling:
        accepted = False if ruling.failed else ruling.status in ("integration_ready", "integrated") or None
        detail = f"Its ruling: {ruling.summary}."
        if accepted is None:
            detail += " It rules only after the coder's final reply."
        yield Step("Did CCB accept the node?", accepted, detail, (ruling.ref,)), None


def _thread(chain: Chain) -> str:
    return f"({chain.how.to('v', 'why', '--task', 'all')})"


def _refs(*refs: Ref | None) -> tuple[Ref, ...]:
    return tuple(filter(None, refs))


def _boundaries(chain: Chain) -> Question:
    question = "Did the chain break a boundary?"
    broken = [finding for finding in chain.violations if finding.severity is Severity.ERROR]
    if not broken:
        lapses = f", beyond {plural(len(chain.violations), 'warning')}" if chain.violations else ""
        return Step(question, False, f"None that leaves a record{lapses}.", hoped=False), None
    first, shown = broken[0], broken[:3]
    detail = " ".join(finding.message for finding in shown)
    step = Step(question, True, detail, _refs(*(finding.ref for finding in shown)), hoped=False)
    more = f" (and {len(broken) - 1} more)" if broken[1:] else ""
    return step, Conclusion(
        Attention.NEEDS_YOU,
        "boundary_broken",
        f"{RULES[first.code][1]}{more}.",
        f"{first.fix} Read its hops {_thread(chain)}.",
    )


def _last_verdict(chain: Chain) -> Step:
    question = "Did the reviewer pass the work?"
    rule = "Only a first line of exactly `status: pass`, with no second status line, is a pass."
    if not chain.hops:
        return Step(
            question, False, "No review has been asked for in the chain.", _refs(chain.ref), rule, hoped=None
        )
    hop = chain.hops[-1]
    if hop.reply is None:
        return Step(question, None, f"Hop {hop.number} has no reply on record.", (hop.ref,), rule)
    said = describe(hop.fault) if hop.fault else f"says {hop.verdict}"
    passed = None if verdict_is_lost(hop) else hop.verdict is HopVerdict.PASS
    return Step(question, passed, f"The reply to hop {hop.number} {said}.", (hop.reply.ref,), rule)


def _ending(chain: Chain) -> Question:
    question = "Has the coder finished?"
    if final := chain.final_reply:
        said = describe(final.fault) if final.fault else f"says {chain.terminal}"
        return Step(question, True, f"Its final reply {said}.", (final.ref,)), _outcome(chain)
    if chain.waiting:
        return Step(question, False, "It has given no final reply.", _refs(chain.ref), hoped=None), None
    step = Step(question, None, f"The loop names job {chain.root_job_id}, but no log does.", _refs(chain.ref))
    next_step = f"If CCB's state was wiped, only its ruling is left ({chain.how.to('w', 'why')})."
    return step, Conclusion(
        Attention.UNKNOWN, "no_records", "CCB's logs hold nothing of this chain.", next_step
    )


def _outcome(chain: Chain) -> Conclusion:
    last = chain.hops[-1] if chain.hops else None
    fault = chain.final_reply.fault if chain.final_reply else None
    if (fault and fault.kind == "lost") or (
        chain.terminal is Terminal.DONE and last and verdict_is_lost(last)
    ):
        headline = f"Finished, but the {'coder' if fault else 'reviewer'}'s reply is not on record."
        return Conclusion(
            Attention.UNKNOWN,
            "reply_lost",
            headline,
            "Check the work in the coder's worktree before relying on it.",
        )
    if chain.terminal is Terminal.DONE:
        if chain.ruling and chain.ruling.failed:
            next_step = f"CCB's ruling: {chain.ruling.summary}. Run the node again in CCB to have it merged."
            return Conclusion(
                Attention.DONE,
                "passed_but_rejected",
                "Not merged by CCB, though its reviewer passed it.",
                next_step,
            )
        when = (
            f"after {plural(chain.rework_rounds, 'rework round')}"
            if chain.rework_rounds
            else "its first review"
        )
        return Conclusion(Attention.DONE, "passed", f"Passed {when}.")

    verdict = last.verdict if last else None
    if chain.terminal is Terminal.MALFORMED:
        cause, headline = "coder_failed", "The coder's job ended without a result."
        next_step = f"See why in {one_line(chain.coder, 60)}'s pane of CCB, then give it the task again."
    elif chain.terminal is Terminal.BLOCKED:
        cause, next_step = (
            "blocked",
            f"Read the last reply {_thread(chain)}, clear what blocks it, and run it again.",
        )
        headline = {
            HopVerdict.BLOCKED: "The reviewer blocked the work.",
            HopVerdict.NO_VERDICT: "Blocked: the review ended without a verdict.",
        }.get(verdict or HopVerdict.PASS, "The coder reports that it is blocked.")
    else:
        cause, next_step = (
            "needs_rework",
            f"Read the findings {_thread(chain)}, then narrow the task or settle the point.",
        )
        headline = "Ended with rework still to do."
        if verdict is HopVerdict.NON_CONVERGED:
            headline = f"The review did not converge in {plural(len(chain.hops), 'hop')}."
    return Conclusion(Attention.NEEDS_YOU, cause, headline, next_step)


def _daemon(daemon: Daemon, now: datetime) -> Question:
    question, refs = "Is CCB's daemon running?", _refs(daemon.ref)
    rule = (
        f"A heartbeat over {span(SILENT_AFTER)} old is stale. After {span(QUIET_AFTER)} it counts as stopped."
    )
    if daemon.state is DaemonState.STOPPED:
        headline = "CCB is stopped, so the chain cannot move."
        step = Step(question, False, "Its lease says that it was shut down.", refs)
        return step, Conclusion(Attention.NEEDS_YOU, "daemon_stopped", headline, _START_CCB)
    if daemon.lease_lost:
        headline = "CCB's lease.json is missing or damaged, so CCB may have stopped."
        step = Step(question, None, daemon.lease_lost.message, refs)
        return step, Conclusion(Attention.UNKNOWN, "lease_lost", headline, daemon.lease_lost.fix)
    if daemon.last_heartbeat is None:
        return Step(question, None, "No heartbeat is recorded for this time.", refs), None
    if daemon.state is DaemonState.RUNNING:
        return Step(question, True, "Its heartbeat is fresh.", refs, rule), None
    age = now - daemon.last_heartbeat
    step = Step(question, False, f"Its last heartbeat was {span(age)} ago.", refs, rule)
    headline = f"CCB has been silent for {span(age)}."
    if age >= QUIET_AFTER:
        return step, Conclusion(Attention.NEEDS_YOU, "daemon_dead", headline, _START_CCB)
    return step, Conclusion(
        Attention.AT_RISK,
        "daemon_silent",
        headline,
        "Check that CCB is still running; `ccb` in the project starts it.",
    )


def _handover(chain: Chain, wait: Wait, waited: timedelta) -> Question:
    question, hop = "Did the review reach the coder?", chain.hops[-1]
    rule = f"CCB should hand the coder a continuation within {span(HANDOVER_WITHIN)} of the reply."
    next_step = f"Copy the review {_thread(chain)} to the coder's pane, or run the task again."
    if hop.edge_failure:
        step = Step(question, False, f"CCB gave up on hop {hop.number}: {hop.edge_failure}.", (hop.ref,))
        headline = f"CCB gave up on hop {hop.number}; the coder will not hear back."
        return step, Conclusion(Attention.NEEDS_YOU, "hop_failed", headline, next_step)
    if wait.started:
        return Step(question, True, "The coder took up its continuation.", _refs(wait.ref)), None
    if wait.stage is Stage.CODER:
        detail, overdue = "Its continuation is queued", waited >= QUIET_AFTER
        rule = f"The coder should take up its continuation within {span(QUIET_AFTER)}."
    else:
        detail, overdue = "It has no continuation", waited >= HANDOVER_WITHIN
    step = Step(question, False, f"{detail}, {span(waited)} after the reply.", _refs(wait.ref), rule)
    headline = f"The review ended {span(waited)} ago and never reached the coder."
    return step, Conclusion(
        Attention.NEEDS_YOU, "continuation_lost", headline, next_step
    ) if overdue else None


def _convergence(chain: Chain) -> Question:
    question = "Is the review getting anywhere?"
    limit = "no limit" if chain.max_rework_rounds is None else f"a limit of {chain.max_rework_rounds}"
    rounds = f"{plural(chain.rework_rounds, 'rework round')} used, with {limit}."
    hop = next((hop for hop in reversed(chain.hops) if hop.reply), None)
    risk = None
    if hop and hop.repeats_findings:
        detail = f"Hop {hop.number} repeats the findings of hop {hop.number - 1}."
        next_step = f"Compare the replies {_thread(chain)}: the coder may not understand the finding."
        risk = Conclusion(
            Attention.AT_RISK, "repeated_findings", "The reviewer is repeating itself.", next_step
        )
    elif hop is chain.hops[-1] and hop.verdict is HopVerdict.NO_VERDICT:
        detail = f"Hop {hop.number} ended without a verdict."
        risk = Conclusion(
            Attention.AT_RISK, "no_verdict", detail, f"Look in on {one_line(hop.reviewer, 60)}'s pane of CCB."
        )
    if hop is None or hop.reply is None or risk is None:
        return Step(question, True if hop else None, rounds, (chain.hops[-1].ref,)), None
    step = Step(question, False, f"{detail} {rounds}", (hop.reply.ref,), inferred=hop.repeats_findings)
    return step, risk


def _turn(chain: Chain, wait: Wait, waited: timedelta) -> Question:
    hop = chain.hops[-1] if chain.hops else None
    who = "CCB" if wait.stage is Stage.HANDOVER else f"the {wait.stage}"
    how_long = f" for {span(waited)}" if wait.since else ""
    detail = f"Waiting{how_long} on {wait.agent}"
    detail += "." if wait.started or wait.stage is Stage.HANDOVER else ", whose job is still queued."
    if hop and wait.stage is Stage.REVIEWER and hop.attempts > 1:
        detail += f" This is CCB's attempt {hop.attempts} at the review."
    if hop and hop.verdict:
        due = continuation(hop.verdict, hop.number, chain.max_rework_rounds)
        detail += f" Due from the coder: {due.instruction}"
    rule = f"A turn of {span(NO_PROGRESS_AFTER)} is at risk, and one of {span(HUNG_AFTER)} needs you."
    loop_over = chain.ruling is not None and chain.ruling.loop_result is not None
    moving = waited < NO_PROGRESS_AFTER and not loop_over
    step = Step("Is the chain moving?", moving, detail, _refs(wait.ref), rule)

    context = "" if hop is None else f" after {hop.verdict}" if hop.verdict else f" at hop {hop.number}"
    headline = f"Waiting{how_long} on {who}{context}."
    if moving:
        return step, Conclusion(Attention.WORKING, f"awaiting_{wait.stage}", headline, "Nothing to do yet.")
    attention = Attention.NEEDS_YOU if waited >= HUNG_AFTER else Attention.AT_RISK
    if loop_over:
        next_step = "CCB will not integrate this node. Run it again in a new loop."
        return step, Conclusion(attention, "loop_ended", "The loop ended before this chain did.", next_step)
    return step, Conclusion(
        attention, "long_wait", headline, f"Look in on {one_line(wait.agent, 60)}'s pane of CCB."
    )


def daemon_at(evidence: ChainEvidence, now: datetime) -> Daemon:
    lease, lost = evidence.lease, evidence.lease_lost
    if lease is None or lost:
        return Daemon(DaemonState.NOT_RECORDED, ref=lost.ref if lost else None, lease_lost=lost)
    if lease.stopped:
        state = DaemonState.STOPPED
    elif lease.last_heartbeat is None:
        state = DaemonState.NOT_RECORDED
    else:
        state = DaemonState.SILENT if now - lease.last_heartbeat > SILENT_AFTER else DaemonState.RUNNING
    return Daemon(state, lease.last_heartbeat, lease.ref)
