"""A spec run's records as timeline events, each at the time that it claims."""

from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec.structs import replace

from reviewtop.formats.ralph.parse.reviews import Review
from reviewtop.formats.ralph.rules.blockers import is_resolution, tasks_of
from reviewtop.formats.ralph.rules.convergence import Cycle
from reviewtop.formats.ralph.rules.reasoning import cycle_reason, cycle_steps
from reviewtop.io.git import Commit
from reviewtop.model.agents import Agent, AgentState
from reviewtop.model.decisions import Decision
from reviewtop.model.events import LEARNED, Basis, Event, Kind, Mark
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.times import time_in
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import SpecRun
from reviewtop.runs.rules.agents import describe_agent
from reviewtop.runs.tasks import role


def cycle_decision(run: SpecRun, cycle: Cycle) -> Decision:
    settings = run.analysis.settings
    summary = f"{cycle.label} on {cycle.task}: {cycle.outcome}; {cycle_reason(cycle, settings)}"
    log = cycle.heartbeat.deferral_line(cycle.time) if cycle.heartbeat and cycle.time else None
    outcome = "deferred" if cycle.deferred else "counted"
    return Decision(
        "cycle", cycle.time, outcome, summary, cycle.task, cycle_steps(run.files, cycle, settings), log or ""
    )


def _claim(
    time: datetime | None,
    kind: Kind,
    agent: str,
    task: str,
    label: str,
    words: str,
    ref: Ref,
    escalates: bool = False,
) -> Event:
    basis, mark = Basis.CLAIMED if time else Basis.UNKNOWN, Mark.ESCALATION if escalates else None
    repeats = f"{words} ".startswith(f"{label} ")
    text = (words if repeats else f"{label} {words}").strip() or "(no text)"
    return Event(time, basis, kind, role(agent), task, text, ref, mark=mark, label=label)


def _task(run: SpecRun, written: str) -> str:
    return ",".join(run.analysis.names.resolve(written))


def signal_events(run: SpecRun, most_heartbeats: int | None) -> Iterator[Event]:
    log = run.files.signals
    beats = log.heartbeats.newest(most_heartbeats or len(log.heartbeats))
    signals = [*((beat, Kind.HEARTBEAT) for beat in beats), *((event, Kind.SIGNAL) for event in log.events)]
    for signal, kind in sorted(signals, key=lambda pair: pair[0].ref.line or 0):
        task = ",".join(tasks_of(signal, run.analysis.names))
        status = signal.status if signal.status in ("resolved", "superseded") else ""
        words = " ".join(filter(None, (status, task if kind is Kind.SIGNAL else "", signal.reason)))
        escalates = signal.name == "DEADLOCK" and not is_resolution(signal)
        sender = "reviewtop" if signal.on_behalf else signal.sender
        event = _claim(signal.time, kind, sender, task, signal.name, words, signal.ref, escalates)
        yield replace(event, resolves=True) if is_resolution(signal) else event


def chat_events(run: SpecRun) -> Iterator[Event]:
    for said in run.files.chat.messages:
        task, label = _task(run, said.task), "+".join(said.signals)
        yield _claim(
            said.time, Kind.CHAT, said.writer, task, label, said.summary, said.ref, "DEADLOCK" in said.signals
        )


def review_events(run: SpecRun) -> Iterator[Event]:
    for review in run.files.reviews:
        task = _task(run, review.task)
        yield _claim(
            review.time,
            Kind.REVIEW,
            "reviewer",
            task,
            review.status,
            review.summary if review.summary == task else f"{task} {review.summary}",
            review.ref,
        )


def note_events(run: SpecRun) -> Iterator[list[Event]]:
    """A stream for each section of the progress file, since they grow side by side."""
    progress = run.files.progress
    for label, notes in ((LEARNED, progress.learnings), ("", progress.notices)):
        yield [
            _claim(None if label else time_in(note.text), Kind.NOTE, "", "", label, note.text, note.ref)
            for note in notes
            if note.text
        ]


def with_cycles(reviews: list[Event], run: SpecRun) -> Iterator[Event]:
    """Each review, followed by what the gate made of it."""
    by_line: dict[int | None, list[Cycle]] = {}
    for cycle in run.analysis.convergence.cycles:
        if isinstance(cycle.source, Review):
            by_line.setdefault(cycle.source.ref.line, []).append(cycle)
    for review in reviews:
        its_cycles = by_line.get(review.ref.line if review.ref else None, [])
        yield replace(review, decision=cycle_decision(run, its_cycles[0])) if its_cycles else review
        for cycle in its_cycles:
            outcome = "escalation deferred" if cycle.deferred else f"round {cycle.rounds} of {ROUND_LIMIT}"
            yield Event(
                review.time,
                Basis.DERIVED if review.basis is Basis.CLAIMED else review.basis,
                Kind.GATE,
                "gate",
                cycle.task,
                f"{outcome} on {cycle.task}; {cycle_reason(cycle, run.analysis.settings)}",
                review.ref,
                mark=Mark.DEFERRAL if cycle.deferred else Mark.ROUND,
                decision=cycle_decision(run, cycle),
            )


def silences(run: SpecRun, now: datetime) -> Iterator[Event]:
    settings = run.analysis.settings
    stretches = run.files.signals.heartbeats.fresh_stretches(settings.stale_after)
    text = f"heartbeat turned STALE after {settings.stale_minutes}m of silence"
    for _, end in stretches[:-1] if run.life.finished else stretches:
        if end <= now:
            yield Event(end, Basis.DERIVED, Kind.GATE, "clock", "", text, body=text)


def commit_events(run: SpecRun, commits: list[Commit], own: Collection[str]) -> list[Event]:
    """Of `commits`, oldest first: those that touch the spec, and any others made while it was worked on."""
    positions = [position for position, commit in enumerate(commits) if commit.sha in own]
    in_hand, branch = run.evidence.place.in_hand, run.evidence.branch
    ongoing = in_hand and not run.life.finished
    if not positions:
        shown = commits[-len(branch.commits) :] if ongoing and branch and branch.commits else []
    elif in_hand:
        shown = commits[positions[0] : None if ongoing else positions[-1] + 1]
    else:
        shown = [commits[position] for position in positions]
    return [Event(c.time, Basis.COMMIT, Kind.COMMIT, "git", "", c.label, body=c.sha) for c in shown]


def agent_event(time: datetime, agent: Agent) -> Event:
    said = "at work" if agent.state is AgentState.WORKING else describe_agent(agent, time)
    text = f"{agent.title} is {said}"
    return Event(time, Basis.SEEN, Kind.AGENT, agent.role or "", "", text, body=text, agent_state=agent.state)
