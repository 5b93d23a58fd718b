"""Panels 2 to 5 of a loop that repeats one prompt: what it was asked, its count, and what it changed."""

from datetime import datetime

from textual.content import Content

from reviewtop.formats.ralph_loop.case import Iteration, LoopCase
from reviewtop.formats.ralph_loop.rules import MOST_BARREN
from reviewtop.formats.ralph_loop.state import FILE
from reviewtop.model.text import plural
from reviewtop.model.times import rough_span, span
from reviewtop.runs.detail import Detail
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.panels.base import ListPanel, PanelView, TextPanel, case_of
from reviewtop_tui.panels.executor import ExecutorPanel
from reviewtop_tui.widgets.style import ACCENT, BAD, MUTED, WARN, bar, field, muted, text
from reviewtop_tui.widgets.wording import branch_lines


def _loop_of(run: Detail) -> LoopCase | None:
    return case if isinstance(case := case_of(run), LoopCase) else None


def _no_state(run: LoopCase) -> PanelView:
    said = muted(f"Not known: {run.files.absence(FILE)}.")
    return PanelView("", "", [said], said)


class PromptPanel(TextPanel[LoopCase]):
    number, label = 2, "Loop"

    def subject(self, run: Detail) -> LoopCase | None:
        return _loop_of(run)

    def view(self, run: LoopCase, now: datetime, width: int, height: int) -> PanelView:
        if not (state := run.state):
            return _no_state(run)
        rest = [
            field("Promise", state.promise or muted("none")),
            field("Session", state.session[:8] or text(("any in the project", WARN))),
            *branch_lines(run.evidence),
        ]
        prompt = Content(state.prompt).wrap(max(10, width - 9))[: max(1, height - len(rest))]
        lines = [field("" if n else "Prompt", line) for n, line in enumerate(prompt)]
        answer = "ended" if run.standing.ending else "checked out" if run.standing.checked_out else ""
        return PanelView(answer, "", lines + rest, Content(state.prompt), state.refs["completion_promise"])


class LoopExecutorPanel(ExecutorPanel[LoopCase]):
    def subject(self, run: Detail) -> LoopCase | None:
        return _loop_of(run)

    def answer(self, run: LoopCase) -> tuple[str, str]:
        """The commit that brought a checked-out file may be fresh, and is no sign of a loop here."""
        return ("none", MUTED) if run.standing.checked_out else super().answer(run)


class CountPanel(TextPanel[LoopCase]):
    number, label = 4, "Iteration"
    shows_ages = True

    def subject(self, run: Detail) -> LoopCase | None:
        return _loop_of(run)

    def view(self, run: LoopCase, now: datetime, width: int, height: int) -> PanelView:
        if not (state := run.state):
            return _no_state(run)
        answer = state.extent.removeprefix("iteration ")
        style = WARN if run.life.live and state.limit and state.iteration >= state.limit else ""
        if state.limit:
            bound = bar(min(1, state.iteration / state.limit), max(4, min(40, width)), style or ACCENT)
        else:
            bound = text(("No limit, and it can never end", BAD)) if state.endless else muted("No limit")
        lines, iterations = [bound], () if run.standing.checked_out else run.standing.iterations
        if over := [each for each in iterations if each.ended]:
            count = sum(each.through - each.number + 1 for each in over)
            took = ((over[-1].ended or now) - over[0].began) / count
            lines.append(field("Each", span(took), muted(f", over {plural(count, 'iteration')}")))
            if run.life.live and state.limit and state.limit >= state.iteration:
                lines.append(field("Limit", f"in ~{span(took * (state.limit - state.iteration + 1))}"))
        if iterations and run.life.live:
            lines.append(field("This one", f"began {rough_span(now - min(iterations[-1].began, now))} ago"))
            if barren := run.barren:
                said = f"nothing in the last {barren:,}" if barren > 1 else "nothing in the last one"
                lines.append(field("Changed", (said, WARN if barren >= MOST_BARREN else "")))
        return PanelView(
            answer, style, lines, text((answer, f"bold {style}".strip())), state.refs["iteration"]
        )


class IterationsPanel(ListPanel[LoopCase, Iteration | Content]):
    number, label = 5, "Changes"
    _drawn: LoopCase | None = None
    _name_width = 0

    def subject(self, run: Detail) -> LoopCase | None:
        return _loop_of(run)

    def draw(self, run: LoopCase) -> None:
        before, self._drawn = self._drawn, run
        iterations = () if run.standing.checked_out else run.standing.iterations
        if not iterations:
            said = muted("No iteration ran here." if run.standing.checked_out else "None is on record.")
            self.entitle(brief=said)
            self.show([said], 0)
            return
        self._name_width = max(len(each.name) for each in iterations)
        latest = next((each for each in reversed(iterations) if each.changes), iterations[-1])
        self.entitle(note="by iteration", brief=text(muted(f"{latest.name}: "), run.changed_in(latest)))
        kept = self.cursor if before and before.files.folder == run.files.folder and self.has_focus else None
        self.show(iterations, len(iterations) - 1 if kept is None else kept)

    def draw_row(self, row: Iteration | Content, width: int) -> Content:
        if isinstance(row, Content) or not self._drawn:
            return row if isinstance(row, Content) else Content()
        lasted = muted(f"{span(row.ended - row.began):>6}") if row.ended else text((f"{'►':>6}", ACCENT))
        changed = self._drawn.changed_in(row), "" if row.changes else MUTED
        return text((f"{row.name:>{self._name_width}} ", "bold"), lasted, "  ", changed)

    def is_selectable(self, row: Iteration | Content) -> bool:
        return isinstance(row, Iteration)

    def detail(self, run: LoopCase) -> Dialog | None:
        if not isinstance(row := self.current, Iteration):
            return None
        lines = [*(commit.label for commit in row.commits), *row.files] or [run.changed_in(row)]
        return Sheet(f"What iteration {row.name} changed", [Content(line) for line in lines])
