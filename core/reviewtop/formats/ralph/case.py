"""A run of this family at one moment, not yet judged."""

import os
from datetime import datetime

from reviewtop.formats.ralph.facts import RalphFacts, facts_of
from reviewtop.formats.ralph.parse.files import SIGNALS, SpecFiles
from reviewtop.formats.ralph.parse.harnesses import SPECKIT
from reviewtop.formats.ralph.plugins import hooks_of
from reviewtop.formats.ralph.rules.blockers import SpecBlocker
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT
from reviewtop.formats.ralph.rules.harness import HarnessGuess
from reviewtop.formats.ralph.rules.heartbeat import Heartbeat
from reviewtop.formats.ralph.rules.standing import RalphStanding, stage_of
from reviewtop.model.agents import IN_TURN, Role
from reviewtop.model.times import iso
from reviewtop.runs.case import Case
from reviewtop.runs.rules.objections import stuck


class RalphCase(Case, frozen=True):
    standing: RalphStanding

    @property
    def facts(self) -> RalphFacts:
        return facts_of(self.evidence)

    @property
    def files(self) -> SpecFiles:
        return self.facts.files

    @property
    def blockers(self) -> tuple[SpecBlocker, ...]:
        return self.standing.blockers

    @property
    def harness(self) -> HarnessGuess:
        return self.standing.guess

    @property
    def heartbeat(self) -> Heartbeat:
        return self.standing.heartbeat

    @property
    def gate_stops_loop(self) -> bool:
        return self.facts.loop_gate.closed and self.harness.may_read_signals and not self.files.complete

    @property
    def sends_heartbeats(self) -> bool:
        """Not if the executor has worked on long past its last one."""
        heartbeat, sign = self.heartbeat, self.life.executor
        if not heartbeat.time or not sign:
            return heartbeat.event is not None
        return sign.time - heartbeat.time <= self.life.quiet_limit

    @property
    def is_busy(self) -> bool:
        """Whether the executor is known to be within a turn."""
        if agent := self.evidence.agent(Role.EXECUTOR):
            return agent.state in IN_TURN
        return self.heartbeat.fresh and self.life.live

    @property
    def stage(self) -> tuple[str, bool]:
        return stage_of(self.evidence, self.standing, self.life.finished)

    @property
    def shown_as(self) -> str:
        """So that it is not taken for spec-kit."""
        return SPECKIT.title if self.harness.known is SPECKIT else ""

    @property
    def caution(self) -> str:
        if self.gate_stops_loop:
            gate = self.facts.loop_gate
            return (
                f"The loop will stop at its next pause: {gate.summary}. Release it ({self.how.to_release()})."
            )
        held = next((blocker for blocker in self.blockers if blocker.source == "chat"), None)
        return (
            f"A {held.label} seems unreleased: see at {held.ref.label} whether it still stands."
            if held
            else ""
        )

    @property
    def takes_tasks_back(self) -> bool:
        return not self.why_no_loop

    @property
    def why_no_loop(self) -> str:
        """Why no hook would drive this run, whatever its own files said."""
        hooks = [hook for hook in hooks_of(self.evidence.place) if hook.harness in self.harness.candidates]
        led = [hook for hook in hooks if hook.spec == self.files.folder]
        if not led:
            pointer = os.path.basename(self.harness.candidates[0].pointer)
            return f"no loop would obey, since {pointer} does not lead to this run; switch to it first"
        return (
            "" if any(hook.enabled for hook in led) else "no loop would obey, since its settings turn it off"
        )

    @property
    def anchors(self) -> list[datetime | None]:
        hold = self.evidence.hold
        return [
            *((hold.time, hold.lost) if hold and hold.lost else ()),
            self.heartbeat.time,
            self.standing.reopened_at,
            self.evidence.modified.get(SIGNALS) if self.files.signals.cut_off else None,
            self._state_written if self.life.spinning or self.standing.outrun else None,
        ]

    @property
    def is_settled(self) -> bool:
        return super().is_settled and not self.heartbeat.fresh and not self.evidence.hold

    @property
    def obstacles(self) -> frozenset[str]:
        """Each phase's approval is another."""
        return frozenset(
            b.reason if b.signal == "APPROVAL" else b.label for b in self.blockers[:20] if b.needs_a_person
        )

    @property
    def substance(self) -> tuple[str, ...]:
        return (
            *super().substance,
            *(blocker.label for blocker in self.blockers[:20] if blocker.is_open_signal),
        )

    @property
    def record_counts(self) -> tuple[int, ...]:
        return len(self.files.signals.events), len(self.files.chat.messages), len(self.files.reviews)

    @property
    def requests(self) -> tuple[str, ...]:
        asked = [blocker for blocker in self.blockers if blocker.source == "state"]
        may_recur = any(blocker.signal in ("APPROVAL", "INPUT") for blocker in asked)
        when = [iso(self._state_written)] if may_recur and self._state_written else []
        lost = [iso(hold.time)] if (hold := self.evidence.hold) and hold.lost else []
        return (*(blocker.reason for blocker in asked), *when, *lost)

    @property
    def log_line(self) -> str:
        return self.heartbeat.deferral_line(self.now) or ""

    def why_it_is_yours(self, task: str) -> str:
        history = self.facts.convergence.histories.get(task)
        is_due = history and history.rounds >= ROUND_LIMIT and not self.heartbeat.fresh
        due = f"after {history.rounds} rounds a DEADLOCK is due" if history and is_due else ""
        if history and not due and any(issue is history for issue in stuck(self)):
            due = f"after {len(history.objections)} objections it is not converging"
        return super().why_it_is_yours(task) or due

    @property
    def _state_written(self) -> datetime | None:
        return self.evidence.written.get(self.files.state_name)
