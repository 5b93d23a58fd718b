"""Panel 2 of a spec run: its stage, its tasks, what blocks it, and its branch."""

from collections.abc import Iterator
from datetime import datetime

from textual.content import Content

from reviewtop.formats.ralph.parse.files import SIGNALS, TASKS
from reviewtop.formats.ralph.rules.limits import MOST_REPAIRS
from reviewtop.formats.ralph.rules.standing import STAGES
from reviewtop.io.git import diff_summary
from reviewtop.model.text import some
from reviewtop.runs.case import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import task_list
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, MUTED, WARN, bar, field, muted, text


class SpecPanel(TextPanel[SpecRun]):
    number, label = 2, "Spec"

    def detail(self, run: SpecRun) -> Dialog:
        return task_list(run)

    def view(self, run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
        files, tasks, current = run.files, run.files.tasks, run.current
        (stage, inferred), count = run.stage, f"{tasks.done}/{tasks.total}"
        share, style = tasks.done / (tasks.total or 1), GOOD if tasks.finished else ACCENT
        if tasks.total:
            doing = text(current.label) if current else muted("none: all are checked")
            progress = bar(share, max(4, min(40, width - 10 - len(count))), style)
            lines = [field("Tasks", (count, "bold"), " ", progress), field("Current", doing)]
        else:
            doing = muted(files.absence(TASKS) or "tasks.md lists none yet")
            lines = [field("Tasks", doing)]
        blocking, rest = list(_blocking(run)), list(_particulars(run))
        shown = blocking[: max(1, height - len(lines) - len(rest))]
        more = f"+{len(blocking) - len(shown)}" if len(blocking) > len(shown) else ""
        lines += [field(more if n == 1 else "" if n else "Blocking", line) for n, line in enumerate(shown)]
        lines += rest
        if len(track := _track(stage, width)) <= height - len(lines):
            lines = track + lines
        if current and current.phase:
            lines.append(field("Section", current.phase))
        learnings = files.progress.learnings[::-1][: max(0, height - len(lines))]
        lines += [field("" if n else "Learned", note.text) for n, note in enumerate(learnings)]
        answer = f"~{stage}" if inferred else stage
        start = text(bar(share, 10, style), f" {count}  ") if tasks.total else text(f"{answer} stage; ")
        note = (
            ""
            if files.state or files.lost_tasks
            else files.absence(files.state_name).replace(files.state_name, "state file")
        )
        ref = current.ref if current else files.ref(TASKS)
        return PanelView(answer, "", lines, text(start, blocking[0] if blocking else doing), ref, note)


def _track(stage: str, width: int) -> list[Content]:
    """The stages up to execution, with the present one picked out."""
    here = STAGES.index(stage)
    names = (
        text((f"[{name}]", f"bold {ACCENT}"))
        if n == here
        else text((name, MUTED if n < here else "$foreground 40%"))
        for n, name in enumerate(STAGES[:-1])
    )
    return list(muted(" › ").join(names).wrap(width)) if stage != STAGES[-1] else []


def _blocking(run: SpecRun) -> Iterator[Content]:
    for blocker in run.blockers[:20]:
        named = blocker.source not in ("state", "progress") or blocker.signal == "HOLD"
        mark = ("~" if blocker.inferred else "") + (f"{blocker.label}: " if named else "")
        yield text((mark, WARN if blocker.inferred else BAD), blocker.reason)
    if run.gate_stops_loop and not any(blocker.is_open_signal for blocker in run.blockers):
        yield text(("loop will stop: ", BAD), run.analysis.loop_gate.summary)
    if SIGNALS in run.files.not_recorded | run.files.unreadable:
        yield muted(run.files.absence(SIGNALS))


def _particulars(run: SpecRun) -> Iterator[Content]:
    state, place, branch = run.files.state, run.evidence.place, run.evidence.branch
    if state and not run.life.finished:
        pointed = run.files.tasks.pointed_at(state.task_index)
        if state.executing and run.current and pointed and pointed is not run.current:
            yield field("Loop at", (pointed.label, WARN))
        if state.fixes or state.recovery_mode:
            tries = ", ".join(f"{task} ×{fix.attempts}" for task, fix in state.fixes.items())
            yield field(
                "Fixes", tries or "none yet", muted(" (recovery mode)" if state.recovery_mode else "")
            )
        if state.failed_story:
            yield field("Repair", (f"{state.repair_iteration} of {MOST_REPAIRS}: ", WARN), state.failed_story)
        if state.ci:
            yield field(
                "CI", (f"{some(state.failing_checks)} failing", BAD) if state.failing_checks else "passing"
            )
    if run.skipped and run.files.reviews:  # the pace panel has them otherwise
        yield field("Skipped", (some([task.id for task in run.skipped]), WARN))
    if place.waits_for and not run.life.finished:
        yield field("Needs", some(list(place.waits_for)))
    if branch and branch.base and not branch.commits:
        yield field("Branch", branch.name, muted(f", as {branch.base}"))
    else:
        yield field("Branch", branch.summary if branch else muted(run.evidence.git_note))
    if branch and branch.changes:
        yield field("Changes", diff_summary(branch.changes))
