"""Judges each of a project's chains at one moment."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from pathlib import Path

from msgspec.structs import asdict, replace

from reviewtop.ccb.model import Chain, ChainRun, Daemon, DaemonState, Stage
from reviewtop.ccb.parse.logs import ChainEvidence
from reviewtop.ccb.rules.losses import (
    between_steps,
    gap_findings,
    hiding_a_chain,
    stand_in_for,
    whole_records,
)
from reviewtop.ccb.rules.reasoning import SILENT_AFTER, daemon_at, questions
from reviewtop.model.settings import DEFAULTS, Settings
from reviewtop.model.text import one_line
from reviewtop.model.times import EARLIEST, LATEST, next_change, span
from reviewtop.model.verdict import (
    Attention,
    Directions,
    Finding,
    Step,
    Verdict,
    decided,
    dormant_conclusion,
    dormant_rule,
    ranked,
)

# What cannot be seen may be worse than any risk.
_URGENCY = [Attention.NEEDS_YOU, Attention.UNKNOWN, Attention.AT_RISK, Attention.WORKING, Attention.DONE]
_NO_TRACE = "Asks that CCB refused, and any polling by the coder, leave no record."


def assess_chains(
    evidence: ChainEvidence,
    now: datetime,
    settings: Settings = DEFAULTS,
    how: Directions | None = None,
    but_for: Collection[str] = (),
) -> tuple[ChainRun, ...]:
    """Oldest first. If nothing could be read, one run stands in and says why. `but_for` has the root
    jobs of the chains that need no judging."""
    evidence, settled_at = between_steps(evidence, now)
    daemon, losses = daemon_at(evidence, now), gap_findings(evidence)
    chains, obstacle = evidence.chains, evidence.blind_spot
    if not obstacle and (hidden := hiding_a_chain(evidence)):
        chains = (*chains, stand_in_for(hidden))
    problems = dict.fromkeys((*evidence.problems, *filter(None, [evidence.lease_lost])))

    def findings(chain: Chain) -> tuple[Finding, ...]:
        # A loss that is never repaired would otherwise be held against every later chain.
        began = chain.started_at or EARLIEST
        recent = (finding for finding, at in losses if began - at < settings.dormant_after)
        return ranked((*chain.violations, *problems, *recent))

    if not chains and evidence.problems:
        chains, obstacle = (Chain(),), obstacle or ranked(evidence.problems)[0]
    names, how = Counter(map(_name, chains)), how or Directions()
    chains = tuple(
        replace(c, how=how.for_run(_name(c) if names[_name(c)] == 1 else c.root_job_id))
        for c in chains
        if c.root_job_id not in but_for
    )
    runs = (
        ChainRun(
            **asdict(chain),
            id=f"{evidence.project}#{chain.root_job_id or 'ccb'}",
            name=_name(chain),
            path=_path(evidence.project, chain),
            project=evidence.project,
            verdict=_unreadable(obstacle) if obstacle else _verdict(chain, daemon, now),
            findings=findings(chain),
            daemon=daemon,
            valid_until=min(settled_at, _valid_until(chain, daemon, now)),
        )
        for chain in chains
    )
    return tuple(_with_dormancy(run, now, settings) for run in runs)


def _with_dormancy(run: ChainRun, now: datetime, settings: Settings) -> ChainRun:
    verdict = run.verdict
    if not run.active_at or verdict.cause == "unreadable":
        return run
    if (rested := now - run.active_at) < settings.dormant_after:
        return replace(run, valid_until=min(run.valid_until, run.active_at + settings.dormant_after))
    if verdict.attention is not Attention.DONE:
        conclusion = dormant_conclusion(rested, verdict.headline)
        step = Step(
            "Dormant?", True, f"no record for {span(rested)}", rule=dormant_rule(settings), hoped=None
        )
        others = (replace(step, deciding=False) for step in verdict.steps)
        verdict = decided(conclusion, step, (*others, step), verdict.would_change, verdict.not_known)
    return replace(
        run,
        verdict=verdict,
        dormant=True,
        valid_until=min(run.valid_until, next_change(now, [run.active_at])),
    )


def _name(chain: Chain) -> str:
    if not chain.root_job_id:
        return "ccb"
    return one_line(chain.node or f"{chain.coder or 'chain'}-{chain.root_job_id[-6:]}", 48)


def _path(project: Path, chain: Chain) -> Path:
    return Path(chain.ruling.ref.file).parent if chain.ruling else project / ".ccb"


def _unreadable(problem: Finding) -> Verdict:
    refs = (problem.ref,) if problem.ref else ()
    step = Step("Can CCB's logs be read?", False, problem.message, refs, deciding=True)
    return Verdict(Attention.UNKNOWN, "unreadable", problem.message, problem.fix, steps=(step,))


def _verdict(chain: Chain, daemon: Daemon, now: datetime) -> Verdict:
    asked = list(questions(chain, daemon, now))
    if doubt := whole_records(chain):
        if chain.is_incomplete or not chain.root_job_id:
            # The other answers rest on what is left, and only those that admit to not knowing hold.
            known = (c.cause for _, c in asked if c and c.cause in ("reply_lost", "no_records"))
            cause = next(known, doubt[1].cause) if chain.root_job_id else doubt[1].cause
            return decided(replace(doubt[1], cause=cause), doubt[0], [doubt[0]])
        asked.append(doubt)
    deciding, conclusion = min(
        ((step, conclusion) for step, conclusion in asked if conclusion),
        key=lambda answer: _URGENCY.index(answer[1].attention),
    )
    conclusion = replace(conclusion, headline=conclusion.headline.removesuffix("."))
    steps = (step for step, _ in asked)
    return decided(conclusion, deciding, steps, _would_change(chain, daemon), _not_known(chain))


def _would_change(chain: Chain, daemon: Daemon) -> tuple[str, ...]:
    if chain.waiting is None:
        return ()
    move = {
        Stage.REVIEWER: "The reviewer's reply.",
        Stage.HANDOVER: "A continuation job for the coder.",
        Stage.CODER: "The coder's request for review, or its final reply.",
    }[chain.waiting.stage]
    is_down = daemon.state in (DaemonState.SILENT, DaemonState.STOPPED)
    return ("A heartbeat from CCB's daemon.", move) if is_down else (move,)


def _not_known(chain: Chain) -> tuple[str, ...]:
    gaps = [_NO_TRACE]
    if chain.loop is None:
        gaps.append("Outside a loop, nothing records commits or edits made after the review.")
    if any(hop.request.cut for hop in chain.hops):
        gaps.append("A request's artifact is gone, so its fields were not all checked.")
    if any(reply and reply.cut for reply in (chain.final_reply, *(hop.reply for hop in chain.hops))):
        gaps.append("A reply's artifact is gone, and what is left could hide a second status line.")
    return tuple(gaps)


def _valid_until(chain: Chain, daemon: Daemon, now: datetime) -> datetime:
    """The rules' other thresholds are whole minutes, so they fall on a change of the spans shown."""
    if not chain.waiting:
        return LATEST  # the daemon no longer matters to it
    until, anchors = LATEST, [chain.waiting.since]
    if daemon.state is DaemonState.RUNNING and daemon.last_heartbeat:
        until = daemon.last_heartbeat + SILENT_AFTER + timedelta.resolution
    elif daemon.state is DaemonState.SILENT:
        anchors.append(daemon.last_heartbeat)
    return min(until, next_change(now, anchors))
