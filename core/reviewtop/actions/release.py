"""A release that really opens the harness's gate, which appending a resolution does not."""

import re
from collections.abc import Iterator
from datetime import datetime

from reviewtop.actions.formats import chat_message, signal_line
from reviewtop.actions.intervene import checked_text
from reviewtop.actions.plan import Plan
from reviewtop.actions.writes import Append, Replace, Write, read_for_edit, with_final_newline
from reviewtop.files import decode
from reviewtop.journal.entries import Entry
from reviewtop.policy import ROUND_LIMIT
from reviewtop.spec.analysis import Analysis, analyse
from reviewtop.spec.blockers import Blocker, tasks_of
from reviewtop.spec.chat import Marker
from reviewtop.spec.load import read_spec
from reviewtop.spec.loop import RESUME, loop_checks
from reviewtop.spec.names import ALL_TASKS
from reviewtop.spec.records import CHAT, SIGNALS, Act, Surroundings
from reviewtop.spec.signals import Signal, parse_signals
from reviewtop.text import clean, one_line, plural, some

DEFAULT_REASON = "released by a person"
_ACTIVE = re.compile(rb'("status"\s*:\s*)"active"')


def plan_release(analysis: Analysis, now: datetime, task: str | None, reason: str, markers: bool) -> Plan:
    """Releases `task`, or with None everything. With `markers`, also rewrites the stale ones in chat."""
    reason = checked_text(reason or DEFAULT_REASON, "A release needs a reason.")
    wanted = set(analysis.names.resolve(one_line(task or ALL_TASKS)))

    def covers(name: str) -> bool:
        return ALL_TASKS in wanted or name in wanted

    # Stamped before reading, so that a write by somebody who skips the lock cannot slip in between.
    folder = analysis.files.folder
    (signals_was, signals_data), (chat_was, chat_data) = (
        read_for_edit(folder / SIGNALS),
        read_for_edit(folder / CHAT),
    )
    analysis = analyse(read_spec(folder), analysis.acts, analysis.policy)
    files, names = analysis.files, analysis.names

    kept_open = {
        e.ref.line for h in analysis.holds if not h.closed_by and not covers(h.task) for e in h.events
    }
    counted = [
        event
        for event in files.signals.events
        if event.counted and event.ref.line not in kept_open and any(map(covers, tasks_of(event, names)))
    ]
    closing = {
        (event.name, task): event for event in counted for task in tasks_of(event, names) if covers(task)
    }
    closing |= {(h.name, h.task): h.events[-1] for h in analysis.holds if not h.closed_by and covers(h.task)}
    resolutions = "".join(
        signal_line(
            files,
            name,
            event.task if tasks_of(event, names) == (task,) and not event.by_position else task,
            "resolved",
            reason,
            now,
            **_reference(event),
        )
        for (name, task), event in closing.items()
    )
    in_chat = [b for b in analysis.blockers if b.source == "chat"]
    stale = list(_stale_markers(analysis, [b for b in in_chat if not covers(b.task)])) if markers else []
    released = {task for _, task in closing} | {b.task for b in in_chat if covers(b.task)}
    # Agents read the chat, and a hold in the log may have its twin there.
    message = chat_message("All", ", ".join(sorted(wanted)), "RESOLVED", reason, now) if released else ""
    acts = [
        Act("release", issue.task_id, now, *issue.anchor())
        for issue in analysis.convergence.issues
        if covers(issue.task_id)
        and (
            issue.rounds >= (ROUND_LIMIT if ALL_TASKS in wanted else 1)
            or released & {issue.task_id, ALL_TASKS, ""}
        )
    ]

    writes: list[Write] = []
    if counted:
        edited = with_final_newline(_deactivated(signals_data, counted)) + resolutions.encode()
        writes.append(Replace(folder / SIGNALS, signals_was, edited))
    elif resolutions:
        writes.append(Append(folder / SIGNALS, resolutions))
    if stale:
        edited = _neutralised(chat_data, stale)
        writes.append(
            Replace(
                folder / CHAT, chat_was, with_final_newline(edited) + message.encode() if message else edited
            )
        )
    elif message:
        writes.append(Append(folder / CHAT, message))

    edits = [f'Edit {e.ref.label}: {e.name} status "active" becomes "resolved"' for e in counted]
    edits += [
        f"Edit {m.ref.label}: {m.ref.excerpt} becomes [RESOLVED]{' (the starter sample)' * m.from_starter}"
        for m in stale
    ]
    edits += [f"Reset the rounds of task {act.task} to 0" for act in acts]
    appended = [Append(folder / SIGNALS, resolutions)] * bool(counted) + [
        Append(folder / CHAT, message)
    ] * bool(stale and message)
    originals = [f"{e.ref.label}: {clean(decode(_lines_of(signals_data, e)))}" for e in counted]
    originals += [f"{marker.ref.label}: {marker.ref.excerpt}" for marker in stale]
    labels = [f"{name} on {task}" if task else name for name, task in closing] + [
        b.label for b in in_chat if covers(b.task)
    ]
    labels += [plural(len(stale), "chat marker")] * bool(stale) + [
        f"the rounds of {act.task}" for act in acts
    ]
    summary = f"Released {some(labels)}" if labels else "Nothing to release"
    detail = "Original lines:\n" + "\n".join(originals) if originals else ""
    entry = Entry("release", now, "released", summary, ", ".join(sorted(wanted)), detail=detail)
    return Plan(
        entry, tuple(writes), (*edits, *Plan(entry, tuple(appended)).preview), tuple(acts), needs_journal=True
    )


def what_still_blocks(analysis: Analysis, around: Surroundings) -> list[str]:
    gate = analysis.loop_gate
    lines = [
        f"The harness now counts {plural(len(gate.counted), 'active signal')} and {plural(len(gate.markers), 'chat marker')}."
    ]
    remaining = [
        f"{b.label}: {b.reason} ({b.ref.label})" for b in analysis.blockers if b.source in ("signals", "chat")
    ]
    if not analysis.files.tasks.finished:
        remaining += [check.detail for check in loop_checks(analysis.files, gate, around) if not check.answer]
    lines += [f"Still in the way: {cause}" for cause in remaining] or ["Nothing else blocks the loop."]
    return lines if analysis.files.tasks.finished else [*lines, RESUME]


def _reference(event: Signal) -> dict[str, str]:
    return {"prior_signal_ts": event.timestamp} if event.timestamp else {}


def _stale_markers(analysis: Analysis, standing: list[Blocker]) -> Iterator[Marker]:
    for marker in analysis.loop_gate.markers:
        line = marker.ref.line or 0
        if not any((hold.ref.line or 0) <= line <= (hold.ref.last_line or 0) for hold in standing):
            yield marker


def _lines_of(data: bytes, event: Signal) -> bytes:
    return b"\n".join(data.split(b"\n")[(event.ref.line or 1) - 1 : event.ref.last_line])


def _deactivated(data: bytes, events: list[Signal]) -> bytes:
    """Changes each event's own status and no other byte."""
    lines = data.split(b"\n")
    for event in events:
        span = slice((event.ref.line or 1) - 1, event.ref.last_line)
        source = b"\n".join(lines[span])
        for match in _ACTIVE.finditer(source):
            # The match may belong to a nested object, or to a neighbour on the same line.
            edited = source[: match.start()] + match[1] + b'"resolved"' + source[match.end() :]
            if _still_counted(edited, event) < _still_counted(source, event):
                lines[span] = edited.split(b"\n")
                break
    return b"\n".join(lines)


def _still_counted(source: bytes, event: Signal) -> int:
    events = parse_signals(decode(source) + "\n", SIGNALS).events
    return sum(other.counted and (other.name, other.task) == (event.name, event.task) for other in events)


def _neutralised(data: bytes, markers: list[Marker]) -> bytes:
    """Line for line, since the agents keep their places as line numbers."""
    lines = data.split(b"\n")
    for marker in markers:
        if (marker.ref.line or 1) <= len(lines):
            index = (marker.ref.line or 1) - 1
            lines[index] = lines[index].replace(marker.ref.excerpt.encode(), b"[RESOLVED]")
    return b"\n".join(lines)
