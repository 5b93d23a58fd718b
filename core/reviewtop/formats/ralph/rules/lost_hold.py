"""A person's hold that is no longer in the state file, though nobody released it."""

from collections.abc import Iterator

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.model.decisions import FlagHold
from reviewtop.model.text import one_line
from reviewtop.model.times import MINUTE
from reviewtop.model.verdict import Attention, Conclusion, Finding, Ref, Severity, Step
from reviewtop.runs.rules.asking import Asked, waiting

_CODE = "hold_overwritten"


def does_your_hold_stand(case: RalphCase) -> Asked:
    if not (hold := _lost_hold(case)):
        return
    rule = "The hold is a flag in a file that the agent rewrites. Without the flag, nothing holds the loop."
    yield Step("Your hold stands?", False, _evidence(case, hold), (_ref(case),), rule)
    if case.standing.executing and not hold.resumed:
        headline = f"Not held: your HOLD on {hold.task} was overwritten ({one_line(hold.reason, 120)})"
        yield from waiting(case, Conclusion(Attention.NEEDS_YOU, _CODE, headline, _advice(case, hold)))


def lost_hold_findings(case: RalphCase) -> Iterator[Finding]:
    if hold := _lost_hold(case):
        fate = "ended when the run was resumed" if hold.resumed else "was overwritten"
        message = f"Your HOLD on {hold.task} {fate}: {_evidence(case, hold)}."
        yield Finding(_CODE, Severity.WARNING, message, _advice(case, hold), _ref(case))


def _lost_hold(case: RalphCase) -> FlagHold | None:
    hold = case.evidence.hold
    if not (hold and hold.lost and any(harness.holds_by_flag for harness in case.harness.candidates)):
        return None
    # A watcher can look between our write to the journal and ours to the file.
    return None if hold.in_doubt and case.now - hold.lost < MINUTE else hold


def _evidence(case: RalphCase, hold: FlagHold) -> str:
    name = case.files.state_name
    found = f"{name} no longer sets it" if case.files.state else f"{name} has gone"
    return f"it set awaitingApproval {case.ago(hold.time)} ago, and {found}"


def _ref(case: RalphCase) -> Ref:
    state = case.files.state
    return state.ref("awaitingApproval") if state else case.files.ref(case.files.state_name)


def _advice(case: RalphCase, hold: FlagHold) -> str:
    release = f"release the hold ({case.how.to_release()})"
    if hold.resumed or not case.standing.executing:
        return f"See what the run has done since, then {release}."
    return (
        f"To stop the run, press Esc in its session or hold it again ({case.how.to_hold()}). "
        f"If it may go on, {release}."
    )
