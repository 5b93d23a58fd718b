"""A run's signals, messages, reviews and notes, as its timeline tells them."""

from collections.abc import Iterator

from msgspec.structs import replace

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.chat import RELEASING
from reviewtop.formats.ralph.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS
from reviewtop.formats.ralph.parse.signals import BLOCKING, DEFICIENCY
from reviewtop.formats.ralph.rules.blockers import is_resolution, tasks_of
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT, Cycle
from reviewtop.formats.ralph.rules.cycles import cycle_reason, cycle_steps
from reviewtop.model.decisions import Decision
from reviewtop.model.events import LEARNED, Basis, Event, Kind, Mark
from reviewtop.model.times import time_in
from reviewtop.runs.facts import Review
from reviewtop.runs.history.story import Dating, Held, Story, claim, review_events
from reviewtop.runs.tasks import ALL_TASKS, role

_OBJECTING = frozenset((*BLOCKING, "INTENT-FAIL", DEFICIENCY))


def tell(case: RalphCase, dated: Dating, most_heartbeats: int | None) -> Story:
    files, settings = case.files, case.facts.settings
    fresh = files.signals.heartbeats.fresh_stretches(settings.stale_after)
    lapse = f"heartbeat turned STALE: none for {settings.stale_minutes}m"
    return Story(
        streams=[
            dated(SIGNALS, _signal_events(case, most_heartbeats)),
            dated.unless_unchanged(CHAT, _chat_events(case), files.chat, files.tasks),
            list(_with_cycles(dated(REVIEWS, review_events(case)), case)),
            *(dated(PROGRESS, notes) for notes in _note_events(case)),
        ],
        lapses=[
            Event(end, Basis.DERIVED, Kind.GATE, "clock", "", lapse, body=lapse)
            for _, end in (fresh[:-1] if case.life.finished else fresh)
        ],
        decisions=[cycle_decision(case, cycle) for cycle in case.facts.convergence.cycles if cycle.is_review],
        fresh=fresh,
        holds=list(_holds(case)) if files.signals.count or case.evidence.hold else None,
    )


def _holds(case: RalphCase) -> Iterator[Held]:
    ignored = {blocker.ref for blocker in case.standing.ignored}
    for hold in case.facts.holds:
        if raised := hold.events[0].time:
            ended = (hold.closed_by.time or raised) if hold.closed_by else None
            label, by_person = (
                f"{hold.name} on {hold.task or ALL_TASKS}",
                role(hold.events[0].sender) == "human",
            )
            yield Held(label, raised, ended, by_person, hold.events[-1].ref in ignored)
    if flag := case.evidence.hold:
        yield Held(f"HOLD on {flag.task}", flag.time, None, by_person=True)


def _with_stance(event: Event, resolves: bool = False) -> Event:
    """What a signal or a message means for a dispute."""
    raised = () if resolves else event.label.split("+")
    return replace(
        event,
        mark=Mark.ESCALATION if "DEADLOCK" in raised else None,
        resolves=resolves,
        objects=not _OBJECTING.isdisjoint(raised),
        lets_go=event.label in RELEASING and event.agent not in ("executor", "coordinator"),
    )


def _signal_events(case: RalphCase, most_heartbeats: int | None) -> Iterator[Event]:
    log = case.files.signals
    beats = log.heartbeats.newest(most_heartbeats or len(log.heartbeats))
    signals = [*((beat, Kind.HEARTBEAT) for beat in beats), *((event, Kind.SIGNAL) for event in log.events)]
    for signal, kind in sorted(signals, key=lambda pair: pair[0].ref.line or 0):
        task = ",".join(tasks_of(signal, case.facts.names))
        status = signal.status if signal.status in ("resolved", "superseded") else ""
        words = " ".join(filter(None, (status, task if kind is Kind.SIGNAL else "", signal.reason)))
        sender = "reviewtop" if signal.on_behalf else signal.sender
        event = claim(signal.time, kind, sender, task, signal.name, words, signal.ref)
        yield event if kind is Kind.HEARTBEAT else _with_stance(event, is_resolution(signal))


def _chat_events(case: RalphCase) -> Iterator[Event]:
    for said in case.files.chat.messages:
        task, label = ",".join(case.facts.names.resolve(said.task)), "+".join(said.signals)
        label = label or "+".join(f"{name} RESOLVED" for name in said.lifts)
        event = _with_stance(claim(said.time, Kind.CHAT, said.writer, task, label, said.summary, said.ref))
        lets_go = said.lifts and not event.objects and event.agent not in ("executor", "coordinator")
        yield replace(event, lets_go=True) if lets_go else event


def _note_events(case: RalphCase) -> Iterator[list[Event]]:
    """A stream for each section of the progress file, since they grow side by side."""
    progress = case.files.progress
    for label, notes in ((LEARNED, progress.learnings), ("", progress.notices)):
        yield [
            claim(None if label else time_in(note.text), Kind.NOTE, "", "", label, note.text, note.ref)
            for note in notes
            if note.text
        ]


def cycle_decision(case: RalphCase, cycle: Cycle) -> Decision:
    settings = case.facts.settings
    summary = f"{cycle.label} on {cycle.task}: {cycle.outcome}; {cycle_reason(cycle, settings)}"
    log = cycle.heartbeat.deferral_line(cycle.time) if cycle.heartbeat and cycle.time else None
    outcome = "deferred" if cycle.deferred else "counted"
    return Decision(
        "cycle", cycle.time, outcome, summary, cycle.task, cycle_steps(case.files, cycle, settings), log or ""
    )


def _with_cycles(reviews: list[Event], case: RalphCase) -> Iterator[Event]:
    """Each review, followed by what the gate made of it."""
    by_line: dict[int | None, list[Cycle]] = {}
    for cycle in case.facts.convergence.cycles:
        if isinstance(cycle.source, Review):
            by_line.setdefault(cycle.source.ref.line, []).append(cycle)
    for review in reviews:
        its_cycles = by_line.get(review.ref.line if review.ref else None, [])
        yield replace(review, decision=cycle_decision(case, its_cycles[0])) if its_cycles else review
        for cycle in its_cycles:
            outcome = "escalation deferred" if cycle.deferred else f"round {cycle.rounds} of {ROUND_LIMIT}"
            yield Event(
                review.time,
                Basis.DERIVED if review.basis is Basis.CLAIMED else review.basis,
                Kind.GATE,
                "gate",
                cycle.task,
                f"{outcome} on {cycle.task}; {cycle_reason(cycle, case.facts.settings)}",
                review.ref,
                mark=Mark.DEFERRAL if cycle.deferred else Mark.ROUND,
                decision=cycle_decision(case, cycle),
            )
