"""Panel 2, with what the state file and the progress notes add."""

from collections.abc import Iterator

from textual.content import Content

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import SIGNALS
from reviewtop.formats.ralph.rules.limits import MOST_REPAIRS
from reviewtop.formats.ralph.rules.standing import STAGES
from reviewtop.model.text import some
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.ralph import ralph_case
from reviewtop_tui.panels.spec import SpecPanel
from reviewtop_tui.widgets.style import ACCENT, BAD, MUTED, WARN, field, muted, text


class RalphSpecPanel(SpecPanel[RalphCase]):
    def subject(self, run: Detail) -> RalphCase | None:
        return ralph_case(run)

    def blocking(self, run: RalphCase) -> Iterator[Content]:
        yield from super().blocking(run)
        if run.gate_stops_loop and not any(blocker.is_open_signal for blocker in run.blockers):
            yield text(("loop will stop: ", BAD), run.facts.loop_gate.summary)
        if SIGNALS in run.files.not_recorded | run.files.unreadable:
            yield muted(run.files.absence(SIGNALS))

    def particulars(self, run: RalphCase) -> Iterator[Content]:
        state, pointed = run.files.state, run.facts.pointed
        if state and not run.life.finished:
            if state.executing and run.current and pointed and pointed is not run.current:
                yield field("Loop at", (pointed.label, WARN))
            if state.fixes or state.recovery_mode:
                tries = ", ".join(f"{task} ×{fix.attempts}" for task, fix in state.fixes.items())
                yield field(
                    "Fixes", tries or "none yet", muted(" (recovery mode)" if state.recovery_mode else "")
                )
            if state.failed_story:
                yield field(
                    "Repair", (f"{state.repair_iteration} of {MOST_REPAIRS}: ", WARN), state.failed_story
                )
            if state.ci:
                yield field(
                    "CI",
                    (f"{some(state.failing_checks)} failing", BAD) if state.failing_checks else "passing",
                )
        yield from super().particulars(run)

    def track(self, stage: str, width: int) -> list[Content]:
        here = STAGES.index(stage)
        names = (
            text((f"[{name}]", f"bold {ACCENT}"))
            if n == here
            else text((name, MUTED if n < here else "$foreground 40%"))
            for n, name in enumerate(STAGES[:-1])
        )
        return list(muted(" › ").join(names).wrap(width)) if here < STAGES.index("execution") else []

    def filler(self, run: RalphCase, room: int) -> list[Content]:
        learnings = run.files.progress.learnings[::-1][:room]
        return [field("" if n else "Learned", note.text) for n, note in enumerate(learnings)]

    def note(self, run: RalphCase) -> str:
        files = run.files
        absence = "" if files.state or files.lost_tasks else files.absence(files.state_name)
        return absence.replace(files.state_name, "state file")
