"""What is asked of a loop, and what can be wrong with its file."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reviewtop.formats.ralph_loop.case import Ending, LoopCase, job_of
from reviewtop.formats.ralph_loop.state import FILE, State
from reviewtop.model.agents import Role
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import span
from reviewtop.model.verdict import Attention, Conclusion, Finding, Severity, Step
from reviewtop.runs.case import Outlook
from reviewtop.runs.evidence import Evidence
from reviewtop.runs.rules.agents import is_its_executor_at_work, session_of
from reviewtop.runs.rules.asking import Asked, Question, Rank, risk
from reviewtop.runs.rules.doubts import reservations_about
from reviewtop.runs.rules.hook import with_the_last_word
from reviewtop.runs.rules.questions import (
    are_its_tasks_checked,
    is_it_active,
    is_it_dormant,
    is_it_readable,
    is_it_within_its_limit,
)

MOST_BARREN = 3  # iterations
CANCEL = f"/cancel-ralph, or delete .claude/{FILE}"
_STRAY_OPTION = re.compile(r"(?:^|\s)(?:--?|[–—])(?:max[-_ ]?iter|completion[-_ ]?prom)\w*", re.IGNORECASE)


def outlook_of(evidence: Evidence, state: State) -> Outlook:
    left = not state.limit or state.iteration < state.limit
    checks = [
        Step("File usable?", not state.stops, state.stops or "the hook can read it"),
        Step(
            "Iterations left?",
            left,
            state.extent + ("" if state.limit else ", with no limit"),
            (state.refs["max_iterations"],),
        ),
    ]
    if has_left_its_session(evidence, state):
        checks.append(
            Step("Same session?", False, "its agent has gone on in another", (state.refs["session_id"],))
        )
    caveat = "Whether the agent is about to give the promise, which ends the loop." if state.promise else ""
    restart = "Nothing in the file starts an agent that has stopped: tell it to go on, or start a new loop."
    return with_the_last_word(
        Outlook(all(c.answer for c in checks), tuple(checks), caveat, restart), evidence
    )


def has_left_its_session(evidence: Evidence, state: State) -> bool:
    """As after /clear. The hook sends on only the session that the file names."""
    agent = evidence.agent(Role.EXECUTOR)
    return bool(agent and state.session and agent.session != state.session)


def has_it_ended(case: LoopCase) -> Asked:
    state, ending, told = case.state, case.standing.ending, case.standing.told
    if not state:
        # Its file is lost, or was not recorded, and is then judged as any list of tasks is.
        yield from are_its_tasks_checked(case) if FILE not in case.files.present else ()
        return
    rule = (
        "The file is deleted however the loop ends. The hook's last word in the transcript tells how; "
        "failing that, the last count against the limit."
    )
    detail = f"its file {'went' if ending else 'is there,'} at {state.extent}"
    yield Step(
        "Ended?",
        ending is not None,
        detail,
        (state.refs["iteration"],),
        rule,
        bool(ending and not told),
        hoped=None,
    )
    if ending:
        conclusion = _ended(case, state, ending)
        if counts := reservations_about(case):
            conclusion = replace(conclusion, headline=f"{conclusion.headline}: {counts}")
        is_over = case.life.dormant and conclusion.attention is Attention.DONE
        yield Rank.LONG_OVER if is_over else Rank.DONE, conclusion


def _ended(case: LoopCase, state: State, ending: Ending) -> Conclusion:
    look = f"read what each iteration changed ({case.how.to('5', 'history')})"
    promise, check = f"“{one_line(state.promise, 60)}”", f"Before you merge it, {look}."
    if ending is Ending.LIMIT:
        ran = plural(state.limit or state.iteration, "iteration")
        if not state.promise:
            return Conclusion(Attention.DONE, "iterations_done", f"Ran its {ran}", check)
        headline = f"It ended at its limit of {ran}, with the promise {promise} unmet"
        advice = f"To see how far it came, {look}. Then start it again, or acknowledge it."
        return Conclusion(Attention.NEEDS_YOU, "state_limit", headline, advice)
    if ending is Ending.PROMISE:
        headline = f"The agent gave the promise {promise} in {state.extent}"
        return Conclusion(Attention.DONE, "promise_met", headline, f"That is only its word: {look}.")
    if ending is Ending.BROKEN:
        why = state.stops or "it could not read the file or the transcript"
        headline = f"The hook gave up in {state.extent}: {why}"
        return Conclusion(Attention.NEEDS_YOU, "loop_broken", headline, "Start it again with /ralph-loop.")
    if ending is Ending.UNSEEN:
        headline = f"Its file went while nobody watched; it was last seen in {state.extent}"
        advice = f"See in its session how it ended, and acknowledge it ({case.how.to('a', 'ack')})."
        return Conclusion(Attention.UNKNOWN, "vanished", headline, advice)
    # A transcript that is being read would have told of a promise.
    if ending is Ending.CANCELLED or not state.promise or job_of(case.evidence.agent(Role.EXECUTOR)):
        how = "Cancelled" if ending is Ending.CANCELLED else "Its file was deleted"
        unmet = f", with no word of the promise {promise}" if state.promise else ""
        return Conclusion(Attention.IDLE, "loop_cancelled", f"{how} in {state.extent}{unmet}", check)
    headline = f"Ended in {state.extent}, by its promise or by a cancel: no session of it was found"
    return Conclusion(Attention.DONE, "loop_ended", headline, check)


def is_it_a_live_loop(case: LoopCase) -> Asked:
    state = case.state
    if case.standing.checked_out:
        rule = (
            "A file that git already had, and that no session here has taken up, is what a loop left behind."
        )
        yield Step("Written here?", False, "a checkout brought it", (case.files.ref(FILE),), rule)
        headline = "No live loop: a checkout brought its file"
        headline += f", which was committed in {state.extent}" if state else ""
        advice = f"Remove .claude/{FILE} from git, and ignore it."
        yield Rank.LONG_OVER, Conclusion(Attention.IDLE, "checked_out", headline, advice)
    elif state and case.life.live and has_left_its_session(case.evidence, state) and not case.unsure:
        rule = "The hook sends on only the session that the file names."
        yield Step(
            "Still in its session?", False, "its agent is in another", (state.refs["session_id"],), rule
        )
        headline = f"Orphaned in {state.extent}: its agent has left the session that it loops"
        where = session_of(case.evidence.agent(Role.EXECUTOR), case)
        advice = f"Start it again with /ralph-loop in {where}, or end it: {CANCEL}."
        yield Rank.WAITS, Conclusion(Attention.NEEDS_YOU, "agent_stopped", headline, advice)


def does_it_change_anything(case: LoopCase) -> Asked:
    if not case.life.live or not case.state:
        return
    barren, spun, limit = case.barren, case.spun, 2 * case.life.quiet_limit
    rule = (
        "Progress is a commit, or a write to a file that git does not ignore. "
        f"{MOST_BARREN} iterations in a row without any are a risk, and so is going round for {span(limit)}."
    )
    circles, unseen = barren >= MOST_BARREN or spun >= limit, not case.sees_every_change
    detail = f"{plural(barren, 'iteration')} in a row known to have changed nothing"
    answer = None if unseen and not circles else circles
    yield Step(
        "Going in circles?", answer, detail, (case.state.refs["iteration"],), rule, unseen, hoped=False
    )
    if circles:
        said = f"Its last {barren:,} iterations" if barren >= MOST_BARREN else f"For {span(spun)} it has"
        where = session_of(case.evidence.agent(Role.EXECUTOR), case)
        advice = f"Look at {where}: it may be finished, or stuck. To end it: {CANCEL}."
        headline = f"{said} changed nothing; now in {case.state.extent}"
        yield from risk(case, Conclusion(Attention.AT_RISK, "no_progress", headline, advice), Rank.CIRCLING)


QUESTIONS: Sequence[Question[LoopCase]] = (
    is_it_readable,
    has_it_ended,
    is_it_a_live_loop,
    is_it_active,
    is_it_dormant,
    is_its_executor_at_work,
    is_it_within_its_limit,
    does_it_change_anything,
)


def findings_in(case: LoopCase) -> Iterator[Finding]:
    if not (state := case.state) or case.standing.ending:
        return
    warning, refs = Severity.WARNING, state.refs
    if state.endless:
        stray = _STRAY_OPTION.search(state.prompt)
        typo = f" Its prompt has {stray[0].strip()}, which was not taken for an option." if stray else ""
        fix = f"Write a limit in the file, as `max_iterations: 20`, or end it: {CANCEL}."
        fix = fix if state.counts else "Put a space after `iteration:`."
        yield Finding(
            "loop_unbounded",
            warning,
            f"This loop can never end: {state.endless}.{typo}",
            fix,
            refs["max_iterations"],
        )
    elif state.unmeetable:
        message = f"Only its limit can end this loop: {state.unmeetable}."
        yield Finding(
            "promise_unmeetable",
            warning,
            message,
            "Write the promise as a few words on one line.",
            refs["completion_promise"],
        )
    elif not state.limit and not state.stops:
        message = f"This loop has no limit, so only its promise can end it; it is in {state.extent}."
        yield Finding(
            "loop_without_limit",
            Severity.NOTE,
            message,
            "Write one in the file, as `max_iterations: 20`.",
            refs["max_iterations"],
        )
    if state.stops:
        message = f"The loop will end at its next stop: {state.stops}."
        yield Finding(
            "loop_broken", warning, message, "Mend the file, or start the loop again.", refs["iteration"]
        )
    if state.says_inactive and not state.stops:
        message = "Its file says active: false, which the hook never reads."
        yield Finding("loop_still_active", warning, message, f"To end it: {CANCEL}.", refs["active"])
    if not state.session and not state.stops:
        message = "Its file names no session, so the plugin loops every Claude Code session in this project."
        severity = warning if case.standing.checked_out else Severity.NOTE
        yield Finding(
            "loop_for_every_session",
            severity,
            message,
            f"Before you open another, end it: {CANCEL}.",
            refs["iteration"],
        )
