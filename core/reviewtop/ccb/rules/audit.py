"""Checks a chain against every boundary of the protocol that leaves evidence."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from reviewtop.ccb.model import Chain, Fault, Gap, Hop, HopVerdict, Source, Terminal, in_words
from reviewtop.ccb.parse.logs import ChainEvidence, Index, Logs
from reviewtop.ccb.parse.request import paths_outside
from reviewtop.ccb.rules.continuation import TERMINAL_AFTER, over_limit
from reviewtop.ccb.rules.gaps import find_gaps
from reviewtop.ccb.rules.join import join_chains
from reviewtop.model.text import plural, some
from reviewtop.model.verdict import Finding, Ref, Severity, ranked

ERROR, WARNING = Severity.ERROR, Severity.WARNING
_USE_CHAIN = "Have the coder ask only its reviewer, with `ask --chain --artifact-reply`."
_COMPOSE = "Have the coder build its requests with `reviewtop chain request`."
_REVIEW_AGAIN = "Treat the work as unreviewed, and have it reviewed again."

# Each code's severity, what to call it in a headline, and its fix.
# A warning is a lapse that CCB lets through and that leaves the verdict trustworthy.
RULES = {
    "wrong_reviewer": (ERROR, "The coder asked the wrong reviewer", _REVIEW_AGAIN),
    "plain_ask": (ERROR, "The coder sent a plain ask", _USE_CHAIN),
    "silence": (ERROR, "The coder asked with --silence", _USE_CHAIN),
    "multiple_targets": (ERROR, "The coder asked several agents at once", _USE_CHAIN),
    "reviewer_status_malformed": (
        ERROR,
        "The reviewer's status line is malformed",
        "Read the reply, then run the review again: CCB will not ask for a better one.",
    ),
    "coder_status_malformed": (
        ERROR,
        "The coder's status line is malformed",
        "Read the coder's reply, and have it open with its status line alone.",
    ),
    "done_without_pass": (ERROR, "The coder claimed done without a pass", _REVIEW_AGAIN),
    "hop_after_final_verdict": (
        ERROR,
        "The coder asked again after a final verdict",
        "Go by the first final verdict, and review any later change afresh.",
    ),
    "terminal_contradicts_verdict": (
        ERROR,
        "The coder's status contradicts the verdict",
        "Read both replies and decide which holds.",
    ),
    "rework_limit_exceeded": (
        ERROR,
        "The chain went past its rework limit",
        "Split the task or raise the limit, then run it again.",
    ),
    "edited_after_review": (ERROR, "Files changed after the review", _REVIEW_AGAIN),
    "coder_commit": (ERROR, "The coder made a commit", "Undo the commit in the node's worktree, and replan."),
    "path_outside_allowed": (
        ERROR,
        "A change lies outside the allowed paths",
        "Revert that change, or widen the allowed paths.",
    ),
    "authority_path_changed": (ERROR, "The coder changed CCB's own files", "Revert that change, and replan."),
    "coder_reply_spilled": (
        ERROR,
        "The coder's reply is too long for CCB to read",
        "Run the node again, with a final reply under 4096 bytes.",
    ),
    "done_claimed_while_awaiting_review": (
        WARNING,
        "The coder said done before its review",
        "Have the coder stop without a status after it asks.",
    ),
    "no_artifact_reply": (WARNING, "A hop lacks --artifact-reply", _USE_CHAIN),
    "missing_request_fields": (WARNING, "A request lacks fields", _COMPOSE),
    "missing_machine_line_instruction": (WARNING, "A request does not ask for a status line", _COMPOSE),
}

_LOOP_ABORTS = {
    "provider_created_authority_commit": ("coder_commit", "the coder made a commit"),
    "node_scope_violation": ("path_outside_allowed", "a change lies outside the allowed paths"),
    "node_authority_path_violation": ("authority_path_changed", "the coder changed a path that CCB owns"),
}


def audit(chain: Chain) -> tuple[Finding, ...]:
    checks = (_replies, _ending, _hop_order, _asks, _requests, _workspace)
    return ranked(finding for check in checks for finding in check(chain))


def violation(code: str, message: str, ref: Ref | None) -> Finding:
    severity, _, fix = RULES[code]
    return Finding(code, severity, message, fix, ref)


def describe(fault: Fault) -> str:
    """What is wrong with a reply, and the line at fault."""
    return f"{fault.reason} (line {fault.line_number}: {fault.line})" if fault.line else fault.reason


def verdict_is_lost(hop: Hop) -> bool:
    """The review ended, but what it said is not on record, so it may have been a pass."""
    if hop.fault:
        return hop.fault.kind == "lost"
    return hop.reply is None and hop.edge_state in ("child_completed", "continuation_submitted", "done")


def _replies(chain: Chain) -> Iterator[Finding]:
    for hop in chain.hops:
        if hop.verdict is HopVerdict.MALFORMED and hop.reply and hop.fault:
            message = f"The reply to hop {hop.number} {describe(hop.fault)}."
            yield violation("reviewer_status_malformed", message, hop.reply.ref)
    final = chain.final_reply
    if final and final.fault and final.fault.kind not in ("unanswered", "lost"):
        yield violation("coder_status_malformed", f"The coder's reply {describe(final.fault)}.", final.ref)
    if final and final.status and chain.loop and final.source in (Source.ARTIFACT, Source.PREVIEW):
        message = "The coder's reply went to an artifact, where CCB's scheduler does not look for its status."
        yield violation("coder_reply_spilled", message, final.ref)


def _ending(chain: Chain) -> Iterator[Finding]:
    for ref in chain.early_claims:
        message = "The coder ended a turn with `status: done` while its review was still out."
        yield violation("done_claimed_while_awaiting_review", message, ref)
    if chain.final_reply is None:
        return
    last, ref = chain.hops[-1] if chain.hops else None, chain.final_reply.ref
    if chain.terminal is Terminal.DONE:
        if last is None:
            yield violation("done_without_pass", "The coder said done without a review in the chain.", ref)
        elif last.verdict is not HopVerdict.PASS and not verdict_is_lost(last):
            outcome = f"ended in “{in_words(last.verdict)}”" if last.verdict else "is unanswered"
            message = f"The coder said done, but hop {last.number} {outcome}."
            yield violation("done_without_pass", message, ref)
    elif last and last.verdict in TERMINAL_AFTER and chain.final_reply.status:
        expected = TERMINAL_AFTER[last.verdict]
        if chain.terminal is not expected:
            message = f"The verdict {last.verdict} calls for {expected}, but the coder said {chain.terminal}."
            yield violation("terminal_contradicts_verdict", message, ref)


def _hop_order(chain: Chain) -> Iterator[Finding]:
    for before, hop in pairwise(chain.hops):
        if before.verdict in TERMINAL_AFTER:
            message = f"Hop {hop.number} follows the verdict {before.verdict}, which ends a chain."
            yield violation("hop_after_final_verdict", message, hop.ref)
    limit = chain.max_rework_rounds
    if limit is not None and over_limit(len(chain.hops), limit):
        message = f"The chain used {plural(chain.rework_rounds, 'rework round')}, and the limit is {limit}."
        yield violation("rework_limit_exceeded", message, chain.hops[limit + 1].ref)


def _asks(chain: Chain) -> Iterator[Finding]:
    for hop in chain.hops:
        if hop.reviewer and chain.reviewer and hop.reviewer != chain.reviewer:
            message = f"Hop {hop.number} went to {hop.reviewer}, but the reviewer is {chain.reviewer}."
            yield violation("wrong_reviewer", message, hop.ref)
        if hop.silenced:
            yield violation("silence", f"Hop {hop.number} was sent with --silence.", hop.ref)
        if hop.artifact_reply is False:
            yield violation(
                "no_artifact_reply", f"Hop {hop.number} was sent without --artifact-reply.", hop.ref
            )
    for ask in chain.side_asks:
        if ask.broadcast:
            yield violation("multiple_targets", f"The coder's broadcast reached {ask.target}.", ask.ref)
        elif ask.silenced:
            yield violation("silence", f"The coder asked {ask.target} with --silence.", ask.ref)
        else:
            yield violation("plain_ask", f"The coder asked {ask.target} without --chain.", ask.ref)


def _requests(chain: Chain) -> Iterator[Finding]:
    for hop in chain.hops:
        request, subject = hop.request, f"The request of hop {hop.number}"
        if missing := request.missing_fields:
            yield violation("missing_request_fields", f"{subject} lacks {', '.join(missing)}.", request.ref)
        if request.missing_statuses:
            message = f"{subject} does not offer {', '.join(request.missing_statuses)}."
            yield violation("missing_machine_line_instruction", message, request.ref)
        # A cut request may end in the middle of a path.
        if not request.cut and (outside := paths_outside(request, chain.allowed_paths)):
            message = f"{subject} reports a change outside the allowed paths: {some(outside)}."
            yield violation("path_outside_allowed", message, request.ref)


def _workspace(chain: Chain) -> Iterator[Finding]:
    """Only CCB's scheduler sees the node's worktree, so these rest on its word."""
    ruling = chain.ruling
    if ruling is None:
        return
    if "review_chain_tree_digest_mismatch" in ruling.failure_reasons:
        yield violation("edited_after_review", "The files differ from those the reviewer passed.", ruling.ref)
    if ruling.loop_failure in _LOOP_ABORTS:
        code, reason = _LOOP_ABORTS[ruling.loop_failure]
        yield violation(code, f"CCB aborted the loop because {reason}.", ruling.ref)


def with_logs(evidence: ChainEvidence, logs: Logs, gaps: tuple[Gap, ...] | None = None) -> ChainEvidence:
    """The evidence with these logs, their chains joined and audited. Replay brings its own `gaps`."""
    index = Index(logs)
    gaps = find_gaps(logs, index) if gaps is None else gaps
    chains = join_chains(index, gaps)
    placed = {id(gap) for chain in chains for gap in chain.gaps}
    gaps = tuple(gap for gap in gaps if not gap.only_in_a_chain or id(gap) in placed)
    # With the hops or replies out of sight, an obedient coder would look guilty.
    if evidence.blind_spot is None:
        chains = [c if c.is_incomplete else replace(c, violations=audit(c)) for c in chains]
    return replace(evidence, logs=logs, chains=tuple(chains), gaps=gaps)
