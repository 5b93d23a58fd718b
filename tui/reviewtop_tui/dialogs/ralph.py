"""The views that only the ralph family's runs have: the bootstrap, the gate and their review cycles."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from textual.app import App
from textual.content import Content

from reviewtop.formats.ralph.actions.bootstrap import Bootstrap, apply_bootstrap, prepare_bootstrap
from reviewtop.formats.ralph.actions.gate import GateOutcome, apply_gate, preview_gate
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.rules.convergence import Cycle
from reviewtop.formats.ralph.story import cycle_decision
from reviewtop.model.times import wall_time
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui.dialogs.base import Sheet
from reviewtop_tui.dialogs.briefing import briefing_text
from reviewtop_tui.dialogs.browser import Item, heading
from reviewtop_tui.dialogs.evidence import decision_item, step_table
from reviewtop_tui.dialogs.signal import act, writes_shown
from reviewtop_tui.session import Session
from reviewtop_tui.widgets.cells import Line, Page
from reviewtop_tui.widgets.style import ACCENT, WARN, colour, coloured, column, muted, text

Result = TypeVar("Result")

_SECONDS = re.compile(r"(?<=:\d\d):\d\d$")  # the panel has no room for them


def ralph_case(run: Detail) -> RalphCase | None:
    return run.case if isinstance(run, SpecRun) and isinstance(run.case, RalphCase) else None


def cycle_items(run: Detail, now: datetime) -> Iterator[Item]:
    """For the why view."""
    if (case := ralph_case(run)) and (issue := case.facts.convergence.issue) and issue.open_cycles:
        yield heading(f"Review cycles on task {issue.task_id}, derived")
        for cycle in issue.open_cycles[::-1][:100]:
            yield decision_item(
                cycle_decision(case, cycle), run.past_contents, text("  ", cycle_row(cycle, now))
            )


def cycle_row(cycle: Cycle, now: datetime) -> Content:
    when = _SECONDS.sub("", wall_time(cycle.time, now)) if cycle.time else "undated"
    outcome = text(("deferred", ACCENT)) if cycle.deferred else text((f"round {cycle.rounds}", WARN))
    return text(muted(f"{when} "), column(coloured(cycle.label[:4]), 5), outcome, muted(_gate_word(cycle)))


def _gate_word(cycle: Cycle) -> str:
    return "" if not cycle.time else ": alive" if cycle.deferred else ": no heartbeat"


class ReviewerKeys:
    """Each shows its plan, waits for Enter, and then says what happened."""

    def __init__(self, app: App[Any], session: Session, case: RalphCase) -> None:
        self._app, self._session, self._case = app, session, case
        self._operator, self._name = session.operator, case.files.location.name

    def bootstrap(self) -> None:
        self._work(partial(prepare_bootstrap, self._case), self._offer_bootstrap)

    def gate(self) -> None:
        self._work(partial(preview_gate, self._operator, self._case), self._show_gate)

    def applied_gate(self) -> None:
        self._work(partial(preview_gate, self._operator, self._case), self._offer_gate)

    def _work(self, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
        act(self._app, self._session, work, then)

    def _offer_bootstrap(self, prepared: Bootstrap) -> None:
        def done(outcome: tuple[bool, str, list[str]]) -> None:
            self._app.notify("\n".join((f"Bootstrapped. {outcome[1]}", *outcome[2])), markup=False)

        body = briefing_text(prepared.briefing)
        apply = partial(self._work, partial(apply_bootstrap, self._operator, prepared), done)
        if not prepared.can_reset:
            sheet = Sheet("Bootstrap", body, muted(prepared.write))
        elif self._session.read_only:
            sheet = Sheet(
                "Bootstrap", body, text(("Read-only: the reviewer's place in the chat is not reset.", WARN))
            )
        else:
            sheet = Sheet("Bootstrap", body, text((prepared.write, f"bold {ACCENT}")), ("Apply", apply))
        self._app.push_screen(sheet)

    def _offer_gate(self, outcome: GateOutcome) -> None:
        apply = partial(self._work, partial(apply_gate, self._operator, self._case), self._show_gate)
        effect = "This is a real review cycle" + (
            ", and writes the DEADLOCK above." if outcome.preview else "; it writes only to the journal."
        )
        question = text((effect, f"bold {ACCENT}"))
        self._app.push_screen(
            Sheet(f"Apply the gate to {self._name}?", _gate_text(outcome, True), question, ("Apply", apply))
        )

    def _show_gate(self, outcome: GateOutcome) -> None:
        note = "Applied, and journalled." if outcome.applied else "Nothing was counted or written."
        title = f"Gate {'applied' if outcome.applied else 'now'}: {self._name}"
        self._app.push_screen(
            Sheet(title, _gate_text(outcome, outcome.applied), None if outcome.warnings else muted(note))
        )


def _gate_text(outcome: GateOutcome, with_writes: bool) -> Page:
    result = outcome.result
    lines: list[Line] = [
        text((result.decision.upper(), f"bold {colour(result.decision)}"), f"  {result.summary}"),
        "",
    ]
    lines[:0] = (
        [] if outcome.applied else [muted("What a review cycle would come to, if there were one now:")]
    )
    lines += step_table(result.steps)
    lines += ["", (result.log, ACCENT)] if result.log else []
    lines += ["", *writes_shown(outcome.preview)] if with_writes and outcome.preview else []
    return [*lines, *((warning, WARN) for warning in outcome.warnings)]
