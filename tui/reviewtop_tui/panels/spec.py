"""Panel 2 of a spec run: its tasks, what blocks it, and its branch."""

from datetime import datetime

from reviewtop.spec.parse.files import SIGNALS, STATE, TASKS
from reviewtop.spec.rules.run import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import task_list
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, WARN, bar, field, muted, text


class SpecPanel(TextPanel[SpecRun]):
    number, label = 2, "Spec"

    def detail(self, run: SpecRun) -> Dialog:
        return task_list(run)

    def view(self, run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
        files, analysis, branch = run.files, run.analysis, run.evidence.branch
        tasks, state, current = files.tasks, files.state, files.tasks.first_open
        count = f"{tasks.done}/{tasks.total}"
        share, style = tasks.done / (tasks.total or 1), GOOD if tasks.finished else ACCENT
        if tasks.total:
            lines = [
                field(
                    "Tasks", (count, "bold"), " ", bar(share, max(4, min(40, width - 10 - len(count))), style)
                )
            ]
            doing = text(current.label) if current else muted("none: all are checked")
            lines.append(field("Current", doing))
        else:
            doing = muted(files.absence(TASKS) or "tasks.md lists none yet")
            lines = [field("Tasks", doing)]
        pointed = tasks.pointed_at(state.task_index) if state and state.task_index is not None else None
        if current and pointed and pointed is not current:
            lines.append(field("Loop at", (pointed.label, WARN)))

        blocking = [
            text(
                (
                    ("~" if b.inferred else "")
                    + ("" if b.source in ("state", "progress") else f"{b.label}: "),
                    WARN if b.inferred else BAD,
                ),
                b.reason,
            )
            for b in analysis.blockers[:20]
        ]
        if analysis.loop_gate.closed and not tasks.finished:
            blocking.insert(1, text(("loop gate closed: ", BAD), analysis.loop_gate.summary))
        unknown = SIGNALS in files.not_recorded or SIGNALS in files.unreadable
        rest = [
            field(
                "Branch",
                branch.summary if branch else muted(run.evidence.git_note),
            )
        ]
        if branch and branch.base:
            rest.append(field("Changes", branch.diff_summary))
        shown = blocking[: max(1, height - len(lines) - len(rest))] or [
            muted(files.absence(SIGNALS) if unknown else "nothing")
        ]
        more = f"+{len(blocking) - len(shown)}" if len(blocking) > len(shown) else ""
        lines += [
            field(more if n == 1 else "" if n else "Blocking", line) for n, line in enumerate(shown)
        ] + rest
        if current and current.phase:
            lines.append(field("Stage", current.phase))
        learnings = files.progress.learnings[::-1][: max(0, height - len(lines))]
        lines += [field("" if n else "Learned", note.text) for n, note in enumerate(learnings)]

        phase = state.phase if state and state.phase else "~finished" if tasks.finished else "phase not known"
        brief = (
            text(bar(share, 10, style), f" {count}  ", blocking[0] if blocking else doing)
            if tasks.total
            else doing
        )
        note = "" if state else files.absence(STATE).replace(STATE, "state file")
        return PanelView(phase, "", lines, brief, current.ref if current else files.ref(TASKS), note)
