"""A release that really opens the harness's gate, which appending a resolution does not."""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.actions.plan import Plan, checked_text, describe_append
from reviewtop.actions.writes import Append, Replace, Write, read_for_edit, with_final_newline
from reviewtop.formats.ralph.actions.edits import (
    chat_message,
    deactivated,
    neutralised,
    reread,
    set_approval_flag,
    signal_line,
)
from reviewtop.formats.ralph.actions.intervene import chosen_task
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.chat import Marker
from reviewtop.formats.ralph.parse.files import CHAT, SIGNALS
from reviewtop.formats.ralph.parse.signals import Signal
from reviewtop.formats.ralph.rules.blockers import tasks_of
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT
from reviewtop.formats.ralph.rules.loop import RESUME, outlook
from reviewtop.io.files import decode, stamp
from reviewtop.model.decisions import Decision, RoundAction
from reviewtop.model.errors import WriteError
from reviewtop.model.text import capitalised, clean, one_line, plural, some
from reviewtop.runs.rules.objections import stuck, unanswered
from reviewtop.runs.tasks import ALL_TASKS

DEFAULT_REASON = "released by a person"


def plan_release(
    facts: RalphFacts, now: datetime, case: RalphCase, task: str | None, reason: str, markers: bool
) -> Plan:
    """Releases `task`, or with None everything. With `markers`, also rewrites the stale ones in chat."""
    files, known, hold = facts.files, case.harness.known, case.evidence.hold
    plan = _release_signals(facts, now, case, task, reason, markers)
    flagged = files.state is not None and files.state.awaiting_approval
    wanted = facts.names.resolve(one_line(task or ALL_TASKS))
    is_wanted = hold is not None and (ALL_TASKS in wanted or hold.task in wanted)
    if hold and is_wanted and hold.lost and not flagged:
        label = f"HOLD on {hold.task}"
        return replace(
            plan,
            entry=plan.entry if plan.writes else replace(plan.entry, summary=f"Released {label}"),
            edits=(f"Forget the {label}, whose flag is no longer in {files.state_name}", *plan.edits),
            ends_hold=True,
        )
    if hold and is_wanted and flagged:
        found = stamp(files.folder / files.state_name)
        if (
            hold.in_doubt
            or hold.lost
            or (found and found.modified) != case.evidence.modified.get(files.state_name)
        ):
            raise WriteError(
                f"Nothing was written: {files.state_name} was rewritten after the hold, so the flag may "
                f"be the agent's own request. Look in its session, and resume it there {case.harness.resume}."
            )
        label = f"HOLD on {hold.task}"
        return replace(
            plan,
            entry=plan.entry if plan.writes else replace(plan.entry, summary=f"Released {label}"),
            writes=(*plan.writes, set_approval_flag(files.folder / files.state_name, False)),
            edits=(
                f"Edit {files.state_name}: awaitingApproval, which our hold set, becomes false",
                *plan.edits,
            ),
            lifts=(*plan.lifts, label),
            ends_hold=True,
        )
    if known and not plan.preview:
        if not known.stops_for_approval:
            raise WriteError(
                f"Nothing was written: {known.title} has no holds. Resume it {case.harness.resume}."
            )
        if known.holds_by_flag and flagged and not hold:
            raise WriteError(
                "Nothing was written: awaitingApproval was not set by a hold of reviewtop's, so clearing it "
                "would approve something. Approve it in the agent's session."
            )
    return plan


def _release_signals(
    facts: RalphFacts, now: datetime, case: RalphCase, task: str | None, reason: str, markers: bool
) -> Plan:
    reason = checked_text(reason or DEFAULT_REASON, "A release needs a reason.")
    # The bytes come before the parse, so that a write in between fails the check made before renaming.
    folder = facts.files.folder
    before = {name: read_for_edit(folder / name) for name in (SIGNALS, CHAT)}
    scope = _Scope(reread(case, facts.actions), task, case)
    stale, actions = list(scope.stale_markers()) if markers else [], tuple(scope.resets(now))
    named = ", ".join(sorted(scope.wanted))

    edited = {
        SIGNALS: deactivated(before[SIGNALS][1], scope.counted) if scope.counted else None,
        CHAT: neutralised(before[CHAT][1], stale) if stale else None,
    }
    appended = {
        SIGNALS: "".join(scope.resolutions(reason, now)),
        # The agents read the chat, and a hold in the log may have its twin there.
        CHAT: "".join(chat_message("All", name, "CONTINUE", reason, now) for name in scope.continued()),
    }
    edits = [f'Edit {e.ref.label}: {e.name} status "active" becomes "resolved"' for e in scope.counted]
    edits += [
        f"Edit {m.ref.label}: {'the sample ' if m.from_starter else ''}{m.ref.excerpt} becomes [RESOLVED]"
        for m in stale
    ]
    edits += [f"End the {b.label} at {b.ref.label}, with the message below" for b in scope.chat_holds]
    failed = {issue.task_id for issue in facts.convergence.failures if case.life.finished}
    edits += [
        f"Reset the rounds of task {action.task} to 0"
        + (", and let the run be done over its FAIL" if action.task in failed else "")
        for action in actions
    ]
    writes: list[Write] = []
    # The log goes last, so that a release that is cut short leaves its hold open, and in view.
    for name, text in appended.items():
        if (data := edited[name]) is not None:
            data = with_final_newline(data) + text.encode() if text else data
            writes.insert(0, Replace(folder / name, before[name][0], data))
            edits += describe_append(name, text) if text else []
        elif text:
            writes.append(Append(folder / name, text))

    lines = before[SIGNALS][1].split(b"\n")
    originals = [
        f"{event.ref.label}: {clean(decode(line))}"
        for event in scope.counted
        for line in lines[(event.ref.line or 1) - 1 : event.ref.last_line]
    ]
    originals += [f"{marker.ref.label}: {marker.ref.excerpt}" for marker in stale]
    released = [f"{name} on {task}" if task else name for name, task in scope.holds]
    refs = [event.ref for event in scope.counted] + [marker.ref for marker in stale]
    lifts = (*released, *(f"the line at {ref.label}" for ref in refs))
    if stale:
        released.append(plural(len(stale), "chat marker"))
    done = {"released": released, "reset the rounds of": [action.task for action in actions]}
    summary = (
        ", and ".join(f"{verb} {some(what)}" for verb, what in done.items() if what) or "nothing to release"
    )
    detail = "\n".join(("The lines as they were:", *originals)) if originals else ""
    entry = Decision("release", now, "released", capitalised(summary), named, detail=detail)
    effect = (
        "Takes effect at once, but restarts nothing: if the agent has stopped, "
        f"resume it {case.harness.resume}."
    )
    return Plan(entry, tuple(writes), tuple(edits), actions, needs_journal=True, lifts=lifts, effect=effect)


def what_still_blocks(facts: RalphFacts, case: RalphCase, released: bool = True) -> list[str]:
    gate, finished = facts.loop_gate, facts.files.complete
    counts = plural(len(gate.counted), "active signal"), plural(len(gate.markers), "chat marker")
    remaining = [
        f"{blocker.label}: {blocker.reason} ({blocker.ref.label})"
        for blocker in facts.blockers
        if blocker.source in ("signals", "chat")
    ]
    if not finished:
        ahead = outlook(facts.files, gate, case.evidence.place, case.harness.candidates)
        remaining += [check.detail for check in ahead.obstacles]
    lines = [f"The harness now counts {counts[0]} and {counts[1]}."] if case.harness.may_read_signals else []
    lines += [f"Still in the way: {cause}" for cause in remaining] or ["Nothing else blocks the loop."]
    return [*lines, RESUME] if released and not finished else lines


class _Scope:
    """What releasing one task, or all of them, takes in."""

    def __init__(self, facts: RalphFacts, task: str | None, case: RalphCase) -> None:
        self._facts, self._case, names = facts, case, facts.names
        self.wanted = set(names.resolve(one_line(task or ALL_TASKS)))
        open_holds = [hold for hold in facts.holds if not hold.closed_by]
        # Agents also hold tasks that tasks.md does not list.
        named = {hold.task for hold in facts.holds}
        named |= {blocker.task for blocker in (*facts.blockers, *facts.leftovers)}
        for name in self.wanted - named - facts.convergence.histories.keys():
            chosen_task(facts, name, case)
        # One event can hold several tasks, and stays active until all of them are released.
        kept = {event.ref.line for hold in open_holds if not self._covers(hold.task) for event in hold.events}
        self.counted = [
            event
            for event in facts.files.signals.events
            if event.counted and event.ref.line not in kept and any(map(self._covers, tasks_of(event, names)))
        ]
        logged = {(event.name, task): event for event in self.counted for task in tasks_of(event, names)}
        logged |= {(hold.name, hold.task): hold.events[-1] for hold in open_holds}
        self._logged = {key: event for key, event in logged.items() if self._covers(key[1])}
        self._in_chat = [b for b in (*facts.blockers, *facts.leftovers) if b.source == "chat"]
        self.chat_holds = [blocker for blocker in self._in_chat if self._covers(blocker.task)]
        self.holds = [*self._logged, *((blocker.signal, blocker.task) for blocker in self.chat_holds)]

    def resolutions(self, reason: str, now: datetime) -> Iterator[str]:
        for (name, task), event in self._logged.items():
            reference = {"prior_signal_ts": event.timestamp} if event.timestamp else {}
            written = self._as_written(event, task)
            yield signal_line(self._facts.files, name, written, "resolved", reason, now, **reference)

    def continued(self) -> list[str]:
        """The harness knows no task called all, so a hold on everything ends on the current task."""
        current = self._case.current.id if self._case.current else ""
        tasks = (task if task not in ("", ALL_TASKS) else current or ALL_TASKS for _, task in self.holds)
        return list(dict.fromkeys(tasks)) if self._case.harness.may_read_signals or self.chat_holds else []

    def stale_markers(self) -> Iterator[Marker]:
        standing = [blocker.ref for blocker in self._in_chat if not self._covers(blocker.task)]
        for marker in self._facts.loop_gate.markers:
            if not any(ref.includes(marker.ref) for ref in standing):
                yield marker

    def resets(self, now: datetime) -> Iterator[RoundAction]:
        """A blanket release resets only the tasks that were held, or that wait for a person."""
        case, held = self._case, {task for _, task in self.holds}
        waiting = {issue.task_id for issue in (unanswered(case) if case.life.finished else stuck(case))}
        for issue in self._facts.convergence.issues:
            is_named = issue.task_id in self.wanted and (issue.objections or issue.rounds)
            is_due = issue.rounds >= ROUND_LIMIT or (issue.task_id in waiting and issue.objections)
            if self._covers(issue.task_id) and (is_named or is_due or held & {issue.task_id, ALL_TASKS, ""}):
                yield RoundAction("release", issue.task_id, now, *issue.anchor(), accepts=case.life.finished)

    def _covers(self, task: str) -> bool:
        return ALL_TASKS in self.wanted or task in self.wanted

    def _as_written(self, event: Signal, task: str) -> str:
        """The harness's replay pairs events by the letter, so 2.3 would not resolve task-2.3."""
        return event.task if not event.by_position and tasks_of(event, self._facts.names) == (task,) else task
