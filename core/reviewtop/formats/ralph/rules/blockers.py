"""What stands in a run's way, by source: the signal log, chat, the progress notes and the state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.formats.ralph.parse.chat import RELEASING, Message
from reviewtop.formats.ralph.parse.files import SpecFiles
from reviewtop.formats.ralph.parse.signals import BLOCKING, DEFICIENCY, Signal
from reviewtop.formats.ralph.rules.convergence import Rounds
from reviewtop.formats.ralph.rules.limits import MOST_REPAIRS, limits
from reviewtop.model.decisions import RoundAction
from reviewtop.model.text import plural
from reviewtop.model.verdict import Ref
from reviewtop.runs.facts import Blocker
from reviewtop.runs.tasks import ALL_TASKS, TaskNames, role

_BLOCKING = frozenset(BLOCKING)
_DEFICIENCIES = frozenset((DEFICIENCY, DEFICIENCY.replace("-", "_")))
_CLOSED = ("resolved", "superseded")


class SpecBlocker(Blocker, frozen=True):
    source: Literal["signals", "chat", "progress", "state"]
    stall: str = ""  # as in `Message`
    follows: "SpecBlocker | None" = None  # the unreleased dispute on the same task, from before that stall

    @property
    def inferred(self) -> bool:
        return self.source in ("chat", "progress")

    @property
    def needs_a_person(self) -> bool:
        return not self.inferred or self.signal in ("DEADLOCK", DEFICIENCY)

    @property
    def is_note(self) -> bool:
        return self.source == "progress"

    @property
    def is_open_signal(self) -> bool:
        return self.source == "signals" and self.signal in BLOCKING


class Hold(Struct):
    """One blocking signal on one task, from the event that raised it to the one that closed it."""

    task: str
    events: list[Signal]
    closed_by: Signal | None = None

    @property
    def name(self) -> str:
        return self.events[0].name


def tasks_of(event: Signal, names: TaskNames) -> tuple[str, ...]:
    if event.by_position and event.task:
        return (names.at_position(event.task),)
    return names.resolve(event.task) or ("",)


def is_resolution(event: Signal) -> bool:
    return event.name.endswith("RESOLVED") or (event.name in BLOCKING and event.status in _CLOSED)


def fold_signals(events: Sequence[Signal], names: TaskNames) -> list[Hold]:
    """Every hold in the log, open or closed, in the order raised."""
    holds: list[Hold] = []
    open_holds: dict[str, dict[str, Hold]] = {name: {} for name in BLOCKING}
    raised_at: dict[str, list[Hold]] = defaultdict(list)

    def close(hold: Hold, event: Signal) -> None:
        if hold.closed_by is None:
            hold.closed_by = event
            del open_holds[hold.name][hold.task]

    for event in events:
        if not is_resolution(event):
            for task in tasks_of(event, names) if event.name in BLOCKING else ():
                if task not in open_holds[event.name]:
                    holds.append(open_holds[event.name].setdefault(task, Hold(task, [])))
                open_holds[event.name][task].events.append(event)
                raised_at[event.timestamp].append(open_holds[event.name][task])
        elif event.name not in BLOCKING and event.prior_timestamp and event.prior_timestamp in raised_at:
            for hold in raised_at[event.prior_timestamp]:
                if event.name in ("RESOLVED", hold.name, f"{hold.name}_RESOLVED"):
                    close(hold, event)
            raised_at[event.prior_timestamp].clear()
        elif any(open_holds.values()):
            tasks = tasks_of(event, names)
            named = event.name.removesuffix("RESOLVED").rstrip("_-")
            everywhere = ALL_TASKS in tasks or (tasks == ("",) and event.name not in BLOCKING)
            for name, by_task in open_holds.items():
                if named in ("", name):
                    for task in list(by_task) if everywhere else [t for t in tasks if t in by_task]:
                        close(by_task[task], event)
    return holds


def releases_by_people(
    events: Sequence[Signal], names: TaskNames, actions: Sequence[RoundAction]
) -> list[RoundAction]:
    """Releases that a person wrote into the log, less those that the journal already holds."""
    known = {action.time.replace(microsecond=0) for action in actions if action.kind == "release"}
    return [
        RoundAction("release", task or ALL_TASKS, event.time)
        for event in events
        if event.time and event.time not in known and is_resolution(event) and role(event.sender) == "human"
        for task in tasks_of(event, names)
    ]


def find_blockers(
    files: SpecFiles, names: TaskNames, holds: Sequence[Hold], convergence: Rounds
) -> tuple[SpecBlocker, ...]:
    """The most serious first. Only the log can block a finished run: the rest is left over from its past."""
    blockers = []
    for hold in holds:
        if hold.closed_by is None:
            first, last = hold.events[0], hold.events[-1]
            blockers.append(
                SpecBlocker("signals", hold.name, hold.task, last.reason, last.ref, last.sender, first.time)
            )
    blockers.sort(key=lambda blocker: blocker.signal != "DEADLOCK")
    if files.complete:
        return tuple(blockers)
    in_chat = only_in_chat(files, names, blockers, convergence)
    return (
        *blockers,
        *_deficiency(files, names),
        *_state_blockers(files),
        *in_chat,
        *_progress_blockers(files),
    )


def only_in_chat(
    files: SpecFiles, names: TaskNames, in_the_log: Sequence[SpecBlocker], convergence: Rounds
) -> tuple[SpecBlocker, ...]:
    logged = {(blocker.signal, blocker.task) for blocker in in_the_log}
    latest: dict[tuple[str, str], SpecBlocker] = {}
    for blocker in _chat_holds(files, names, convergence):
        later = latest.setdefault(key := (blocker.signal, blocker.task), blocker)
        if later.stall and not blocker.stall:
            latest[key] = replace(later, follows=blocker)
    in_chat = [blocker for key, blocker in latest.items() if key not in logged]
    return tuple(sorted(in_chat, key=lambda blocker: blocker.signal != "DEADLOCK"))


def _chat_holds(files: SpecFiles, names: TaskNames, convergence: Rounds) -> Iterator[SpecBlocker]:
    """Walks backwards, so that each hold is checked against everything said after it in one pass."""
    messages = files.chat.messages
    first = next(
        (n for n, message in enumerate(messages) if not _BLOCKING.isdisjoint(message.signals)), len(messages)
    )
    if first == len(messages):
        return
    released: set[tuple[str, str, str]] = set()  # by whom, which signal, which task; "" is any
    raised: set[tuple[str, str, bool]] = set()  # which signal, which task, whether about a stall
    resolutions: dict[str, Signal] = {}
    for event in files.signals.events:
        if is_resolution(event):
            resolutions.update(dict.fromkeys(tasks_of(event, names), event))

    def ended_elsewhere(message: Message, task: str) -> bool:
        endings = [event.time for key in (task, ALL_TASKS) if (event := resolutions.get(key))]
        if (history := convergence.histories.get(task)) and history.verdict.status == "PASS":
            endings.append(history.verdict.time)
        return any(time is None or message.time is None or time >= message.time for time in endings)

    for message in reversed(messages[first:]):
        if not message.signals and not message.lifts:
            continue
        writer, tasks = role(message.writer), names.resolve(message.task) or ("",)
        for signal in (signal for signal in message.signals if signal in BLOCKING):
            for task in tasks:
                scopes = ("", task) if task in names else ("any",)
                keys = {(by, name, scope) for by in (writer, "") for name in (signal, "") for scope in scopes}
                stall = message.stall if signal == "DEADLOCK" else ""
                kind = signal, task, bool(stall)
                if kind not in raised and not keys & released and not ended_elsewhere(message, task):
                    said = message.summary, message.ref, message.writer, message.time
                    yield SpecBlocker("chat", signal, task, *said, stall)
                raised.add(kind)
        released.update(_releases(message, writer, [task for task in tasks if task in names]))


def _releases(message: Message, writer: str, tasks: list[str]) -> Iterator[tuple[str, str, str]]:
    for scope in ("any", *(tasks or [""])):
        if any(signal in RELEASING for signal in message.signals):
            yield "" if writer == "human" else writer, "", scope
        for signal in message.lifts:
            yield writer if writer == "executor" else "", signal, scope
    if any(signal in RELEASING for signal in message.signals):
        # Whoever raised a hold and then carries on has let it go; a DEADLOCK takes more than that.
        yield from ((writer, signal, "") for signal in BLOCKING if signal != "DEADLOCK" and writer != "human")


def _deficiency(files: SpecFiles, names: TaskNames) -> Iterator[SpecBlocker]:
    """The last SPEC-DEFICIENCY, unless a person has spoken since, or it was resolved."""
    events, messages = files.signals.events, files.chat.messages
    raised = [
        SpecBlocker("signals", DEFICIENCY, ",".join(tasks_of(e, names)), e.reason, e.ref, e.sender, e.time)
        for e in events
        if e.name in _DEFICIENCIES and e.status not in (*_CLOSED, "released")
    ][-1:] + [
        SpecBlocker("chat", DEFICIENCY, ",".join(names.resolve(m.task)), m.summary, m.ref, m.writer, m.time)
        for m in messages
        if not _DEFICIENCIES.isdisjoint(m.signals)
    ][-1:]
    if not raised:
        return
    answers = [(m.ref, m.time) for m in messages if role(m.writer) == "human"] + [
        (e.ref, e.time)
        for e in events
        if (role(e.sender) == "human" and e.name not in BLOCKING)
        or e.name == "RESOLVED"
        or (
            e.name.removesuffix("RESOLVED").rstrip("_-") in _DEFICIENCIES
            and (e.status in _CLOSED or is_resolution(e))
        )
    ]
    for blocker in raised:
        if not any(_follows(ref, time, blocker) for ref, time in answers):
            yield blocker
            return


def _follows(ref: Ref, time: datetime | None, blocker: SpecBlocker) -> bool:
    if ref.file == blocker.ref.file:
        return (ref.line or 0) > (blocker.ref.line or 0)
    return time is not None and blocker.since is not None and time >= blocker.since


def _state_blockers(files: SpecFiles) -> Iterator[SpecBlocker]:
    if not (state := files.state):
        return
    if state.awaiting_approval:
        reason = f"the {state.phase or 'current'} phase awaits your approval"
        yield SpecBlocker("state", "APPROVAL", "", reason, state.ref("awaitingApproval"))
    if state.awaiting_human_input:
        yield SpecBlocker("state", "INPUT", "", "the run awaits your input", state.ref("awaitingHumanInput"))
    if state.breaker_open:
        reason = f"the circuit breaker is open: {state.breaker_reason or 'no reason given'}"
        yield SpecBlocker("state", "BREAKER", "", reason, state.ref("circuitBreaker"))
    if state.failed_story and state.repair_iteration >= MOST_REPAIRS:
        reason = f"{plural(state.repair_iteration, 'repair')} did not mend the story {state.failed_story}"
        yield SpecBlocker("state", "REPAIR", "", reason, state.ref("repairIteration"))
    for limit in limits(state, files.tasks):
        if limit.reached and not limit.task_is_done:
            yield SpecBlocker("state", "LIMIT", limit.task, limit.label, limit.ref)


def _progress_blockers(files: SpecFiles) -> Iterator[SpecBlocker]:
    for note in (*files.progress.blockers, *files.progress.stops[-1:]):
        yield SpecBlocker("progress", "NOTE", "", note.text, note.ref)
