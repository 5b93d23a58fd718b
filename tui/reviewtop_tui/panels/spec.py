"""Panel 2 of a run with tasks: its stage, its tasks, what blocks it, and its branch."""

from collections.abc import Iterator
from datetime import datetime
from typing import cast

from textual.content import Content

from reviewtop.model.text import some
from reviewtop.runs.detail import Detail
from reviewtop.runs.rules.liveness import AnyCase
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.tasks import task_list
from reviewtop_tui.panels.base import PanelView, TextPanel, case_of
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, WARN, bar, field, muted, text
from reviewtop_tui.widgets.wording import branch_lines


class SpecPanel(TextPanel[AnyCase]):
    number, label = 2, "Spec"

    def subject(self, run: Detail) -> AnyCase | None:
        return cast("AnyCase | None", case_of(run))

    def detail(self, run: AnyCase) -> Dialog:
        return task_list(run)

    def view(self, run: AnyCase, now: datetime, width: int, height: int) -> PanelView:
        files, tasks, current = run.files, run.facts.tasks, run.current
        (stage, inferred), count = run.stage, tasks.count
        share, style = tasks.done / (tasks.total or 1), GOOD if tasks.finished else ACCENT
        if tasks.total:
            doing = (
                text(current.label)
                if current
                else muted("not known" if tasks.open_ended else "all are checked")
            )
            progress = bar(share, max(4, min(40, width - 10 - len(count))), style)
            lines = [field("Tasks", (count, "bold"), " ", progress)]
            lines += [field("Current", doing)] if current else []
        else:
            doing = muted(files.absence(files.location.ticks) or f"{files.tasks_name} lists none yet")
            lines = [field("Tasks", doing)]
        blocking, rest = list(self.blocking(run)), list(self.particulars(run))
        shown = blocking[: max(1, height - len(lines) - len(rest))]
        more = f"+{len(blocking) - len(shown)}" if len(blocking) > len(shown) else ""
        lines += [field(more if n == 1 else "" if n else "Blocking", line) for n, line in enumerate(shown)]
        lines += rest
        if len(track := self.track(stage, width)) <= height - len(lines):
            lines = track + lines
        if current and current.phase:
            lines.append(field("Section", current.phase))
        # A note or two, unless it is zoomed: the rest would only make the row of panels taller.
        room = max(0, height - len(lines))
        lines += self.filler(run, room // 2 if self.is_maximized else int(room > 3))
        answer = f"~{stage}" if inferred else stage
        start = text(bar(share, 10, style), f" {count}  ") if tasks.total else text(f"{answer} stage; ")
        ref = current.ref if current else files.ref(files.location.ticks)
        return PanelView(
            answer, "", lines, text(start, blocking[0] if blocking else doing), ref, self.note(run)
        )

    def blocking(self, run: AnyCase) -> Iterator[Content]:
        for blocker in run.blockers[:20]:
            named = not blocker.is_note and (blocker.source != "state" or blocker.signal == "HOLD")
            mark = ("~" if blocker.inferred else "") + (f"{blocker.label}: " if named else "")
            yield text((mark, WARN if blocker.inferred else BAD), blocker.reason)

    def particulars(self, run: AnyCase) -> Iterator[Content]:
        place = run.evidence.place
        if (inspection := run.evidence.inspection) and inspection.tasks:
            counted = f"{len(inspection.tasks)} tasks: " if len(inspection.tasks) > 3 else ""
            yield field("In doubt", (counted + some(inspection.tasks, 3), WARN))
        if run.skipped and run.facts.reviews:  # the pace panel has them otherwise
            yield field("Skipped", (some([task.id for task in run.skipped]), WARN))
        if place.waits_for and not run.life.finished:
            yield field("Needs", some(list(place.waits_for)))
        yield from branch_lines(run.evidence)

    def track(self, stage: str, width: int) -> list[Content]:
        """The stages, with the present one picked out."""
        return []

    def filler(self, run: AnyCase, room: int) -> list[Content]:
        return []

    def note(self, run: AnyCase) -> str:
        return ""
