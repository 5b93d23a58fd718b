"""One timeline for a run, from its files, git and the journal."""

import sys
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from reviewtop.chain.model import ChainRun
from reviewtop.chain.rules import timeline as chain_timeline
from reviewtop.journal.entries import Entry
from reviewtop.journal.events import Journalled
from reviewtop.journal.store import Journal
from reviewtop.live.snapshot import Run
from reviewtop.model.events import merge
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.verdict import Basis, Kind, Mark, Moment, Ref
from reviewtop.spec.parse.chat import Chat
from reviewtop.spec.parse.files import CHAT, PROGRESS, REVIEWS, SIGNALS
from reviewtop.spec.parse.names import role
from reviewtop.spec.parse.reviews import Review
from reviewtop.spec.parse.signals import Signal, SignalLog
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.blockers import is_resolution
from reviewtop.spec.rules.convergence import Cycle
from reviewtop.spec.rules.reasoning import cycle_reason, cycle_steps
from reviewtop.spec.sources.first_seen import Arrivals
from reviewtop.spec.sources.ticks import Tally, Ticks
from reviewtop.spec.sources.versions import Past, Progress


class Timeline(Struct, frozen=True):
    moments: list[Moment] = []
    decisions: list[Entry] = []  # review cycles and journal entries, oldest first
    tallies: list[Tally] = []


class Historian:
    """Builds one run's timeline, again and again, reading each past version only once."""

    def __init__(self, run: Run, journal: Journal) -> None:
        self.past = Past(run.path, journal)
        self._arrivals = {name: Arrivals(self.past, name) for name in (SIGNALS, CHAT, REVIEWS, PROGRESS)}
        self._ticks = Ticks(self.past)
        self._journalled = Journalled(journal, run.id)
        self._signal_moments: tuple[SignalLog, list[Moment]] = SignalLog(), []
        self._chat_moments: tuple[Chat, list[Moment]] = Chat(), []

    def timeline(self, run: Run, now: datetime, progress: Progress = lambda done, total: None) -> Timeline:
        """`run` is live or replayed, and nothing after `now` is shown."""
        journalled, ours = self._journalled.until(now)
        if isinstance(run, ChainRun):
            return Timeline(merge([chain_timeline.moments(run), ours], now), journalled)

        self.past.refresh()
        for arrivals in self._arrivals.values():
            arrivals.refresh(progress)
        self._ticks.refresh(progress)
        histories = run.analysis.convergence.histories.values()
        cycles = [
            cycle for history in histories for cycle in history.cycles if isinstance(cycle.source, Review)
        ]
        streams = [
            self._dated(SIGNALS, self._signals(run), now),
            self._dated(CHAT, self._messages(run), now),
            *_with_cycles(self._dated(REVIEWS, list(_reviews(run)), now), cycles, run),
            *(self._dated(PROGRESS, notes, now) for notes in _notes(run)),
            [moment for moment in self._ticks.moments if moment.time and moment.time <= now],
            self._commits(run, now),
            list(_silences(run, now)),
            ours,
        ]
        decisions = [*(cycle_entry(run, cycle) for cycle in cycles), *journalled]
        decisions.sort(key=lambda entry: entry.time or now)
        return Timeline(merge(streams, now), decisions, [t for t in self._ticks.tallies if t.time <= now])

    def _dated(self, name: str, claims: list[Moment], now: datetime) -> list[Moment]:
        return self._arrivals[name].date(claims, now)

    def _signals(self, run: SpecRun) -> list[Moment]:
        log, beats = run.files.signals, run.files.signals.heartbeats
        earlier, moments = self._signal_moments
        known = len(earlier.heartbeats)
        only_appended = (
            earlier.complete_lines
            and beats.sources[:known] == earlier.heartbeats.sources
            and beats.lines[:known] == earlier.heartbeats.lines
            and log.events[: len(earlier.events)] == earlier.events
        )
        if not only_appended:
            earlier, moments, known = SignalLog(), [], 0
        new = [_signal_moment(run, beats[index], Kind.HEARTBEAT) for index in range(known, len(beats))]
        new += [_signal_moment(run, event, Kind.SIGNAL) for event in log.events[len(earlier.events) :]]
        self._signal_moments = log, moments + sorted(new, key=lambda m: (m.ref and m.ref.line) or 0)
        return self._signal_moments[1]

    def _messages(self, run: SpecRun) -> list[Moment]:
        if self._chat_moments[0] is not run.files.chat:
            self._chat_moments = run.files.chat, list(_messages(run))
        return self._chat_moments[1]

    def _commits(self, run: SpecRun, now: datetime) -> list[Moment]:
        """Those that touch the spec, and any others made while it was being worked on."""
        own, commits = self.past.own_commits(), [c for c in reversed(self.past.commits) if c.time <= now]
        positions = [position for position, commit in enumerate(commits) if commit.sha in own]
        ongoing = run.around.in_hand and not run.files.tasks.finished
        if not positions:
            branch = run.around.branch
            shown = commits[-len(branch.commits) :] if ongoing and branch and branch.commits else []
        elif run.around.in_hand:
            shown = commits[positions[0] : None if ongoing else positions[-1] + 1]
        else:
            shown = [commits[position] for position in positions]
        return [Moment(c.time, Basis.COMMIT, Kind.COMMIT, "git", "", c.label, body=c.sha) for c in shown]


def cycle_entry(run: SpecRun, cycle: Cycle) -> Entry:
    policy = run.analysis.policy
    summary = f"{cycle.label} on {cycle.task}: {cycle.outcome}; {cycle_reason(cycle, policy)}"
    log = cycle.heartbeat.deferral_line(cycle.time) if cycle.heartbeat and cycle.time else None
    outcome = "deferred" if cycle.deferred else "counted"
    return Entry(
        "cycle", cycle.time, outcome, summary, cycle.task, cycle_steps(run.files, cycle, policy), log or ""
    )


def _claim(
    time: datetime | None, kind: Kind, agent: str, task: str, text: str, ref: Ref, mark: Mark | None = None
) -> Moment:
    return Moment(
        time,
        Basis.CLAIMED if time else Basis.UNKNOWN,
        kind,
        sys.intern(role(agent)),
        sys.intern(task),
        text,
        ref,
        mark=mark,
    )


def _task(run: SpecRun, written: str) -> str:
    return ",".join(run.analysis.names.resolve(written))


def _signal_moment(run: SpecRun, event: Signal, kind: Kind) -> Moment:
    task = _task(run, event.task)
    status = event.status if event.status in ("resolved", "superseded") else ""
    name = " ".join(filter(None, (event.name, status, task if kind is Kind.SIGNAL else "")))
    mark = Mark.ESCALATION if event.name == "DEADLOCK" and not is_resolution(event) else None
    return _claim(event.time, kind, event.sender, task, f"{name} {event.reason}".strip(), event.ref, mark)


def _messages(run: SpecRun) -> Iterator[Moment]:
    for message in run.files.chat.messages:
        text = f"{'+'.join(message.signals)} {message.summary}".strip()
        mark = Mark.ESCALATION if "DEADLOCK" in message.signals else None
        yield _claim(
            message.time, Kind.CHAT, message.writer, _task(run, message.task), text, message.ref, mark
        )


def _reviews(run: SpecRun) -> Iterator[Moment]:
    for review in run.files.reviews:
        task = _task(run, review.task)
        text = f"{review.status} {task} {review.summary}".strip()
        yield _claim(review.time, Kind.REVIEW, "reviewer", task, text, review.ref)


def _notes(run: SpecRun) -> Iterator[list[Moment]]:
    """A stream for each section of the progress file, since they grow side by side."""
    progress = run.files.progress
    for prefix, notes in (("learned: ", progress.learnings), ("", progress.notices)):
        yield [_claim(None, Kind.NOTE, "", "", prefix + note.text, note.ref) for note in notes]


def _with_cycles(reviews: list[Moment], cycles: list[Cycle], run: SpecRun) -> list[list[Moment]]:
    """Each review, followed by what the gate made of it. A commit comes later than the cycles in it, so
    those make a stream of their own."""
    together: list[Moment] = []
    apart: list[Moment] = []
    by_line: dict[int | None, list[Cycle]] = {}
    for cycle in cycles:
        if isinstance(cycle.source, Review):
            by_line.setdefault(cycle.source.ref.line, []).append(cycle)
    for review in reviews:
        together.append(review)
        for cycle in by_line.get(review.ref.line if review.ref else None, ()):
            outcome = "escalation deferred" if cycle.deferred else f"round {cycle.rounds} of {ROUND_LIMIT}"
            text = f"{outcome} on {cycle.task}; {cycle_reason(cycle, run.analysis.policy)}"
            mark = Mark.DEFERRAL if cycle.deferred else Mark.ROUND
            # Replay holds the entry from when it was seen, or else from the time it claims.
            time = review.time if review.basis is Basis.SEEN else cycle.time or review.time
            basis = Basis.SEEN if review.basis is Basis.SEEN else Basis.DERIVED
            stream = apart if review.basis is Basis.COMMIT and time != review.time else together
            stream.append(Moment(time, basis, Kind.GATE, "gate", cycle.task, text, review.ref, mark=mark))
    return [together, apart]


def _silences(run: SpecRun, now: datetime) -> Iterator[Moment]:
    policy = run.analysis.policy
    stretches = run.files.signals.heartbeats.fresh_stretches(policy.stale_after)
    text = f"heartbeat turned STALE after {policy.stale_minutes}m of silence"
    for _, end in stretches[:-1] if run.files.tasks.finished else stretches:
        if end <= now:
            yield Moment(end, Basis.DERIVED, Kind.GATE, "clock", "", text, body=text)
