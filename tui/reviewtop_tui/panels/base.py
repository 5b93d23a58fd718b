"""What every panel has: a run, a title that carries its answer, and one line for a small terminal."""

from datetime import datetime
from itertools import pairwise
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual.content import Content
from textual.message import Message
from textual.reactive import var
from textual.strip import Strip
from textual.widget import Widget

from reviewtop.model.decisions import Decision
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Ref
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail, History
from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.widgets.cells import Cells, Line, with_code
from reviewtop_tui.widgets.lines import Lines, painted
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import FIELD_WIDTH, MUTED, Part, column, muted, text

Shown = TypeVar("Shown")
Row = TypeVar("Row")

_LEAST_ROOM, _MOST_WRAPPED = 7, 2


class Panel(Widget, Generic[Shown], can_focus=True):
    """It hides while it has no run. The stylesheet decides its size, and at one line it draws `brief`."""

    DEFAULT_CSS = """
    Panel {
        display: none;
        width: 1fr;
        height: 1fr;
        border: round $foreground 22%;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 55%;
        text-wrap: nowrap;
        text-overflow: ellipsis;

        &.-has-run { display: block; }
        &:focus-within { border: heavy $primary; }
        &.-maximized {
            width: 100% !important;
            height: 1fr !important;
            max-height: 100% !important;
            border: heavy $primary !important;
            background: $background !important;
            overflow-y: auto !important;
        }
    }
    """
    DEFAULT_CLASSES = "panel"
    ALLOW_MAXIMIZE = True
    number: ClassVar[int]
    label: ClassVar[str]
    short_label: ClassVar[str] = ""
    shows_ages: ClassVar[bool] = False  # so it is drawn again as time passes

    run: var[Shown | None] = var(None, toggle_class="-has-run")
    now: var[datetime] = var(EARLIEST)
    history: var[History | None] = var(None)  # None while it is being read
    brief = Content()

    def subject(self, run: Detail) -> Shown | None:
        """What it would draw of this run; None if it does not apply."""
        raise NotImplementedError

    def draw(self, run: Shown) -> None:
        raise NotImplementedError

    def evidence(self) -> Ref | None:
        """What `e` opens. With None, whatever decided the verdict."""
        return None

    def disputed(self, run: Shown) -> str | None:
        """The task whose dispute Enter opens."""
        return None

    def detail(self, run: Shown) -> Dialog | None:
        """What Enter opens otherwise. With None, the why view."""
        return None

    def decision(self) -> Decision | None:
        """What `w` explains. With None, the verdict."""
        return None

    def redraw(self) -> None:
        if self.run is not None:
            self.draw(self.run)

    def watch_run(self) -> None:
        self.redraw()

    def watch_now(self) -> None:
        if self.shows_ages:
            self.redraw()

    def entitle(
        self, answer: str = "", style: str = "", note: str = "", brief: Content | None = None
    ) -> None:
        said = text(": ", (answer, f"bold {style}".strip())) if answer else ""
        title = text((f"{self.number} ", MUTED), (self.label, "bold"), said)
        # Setting either repaints the whole box, so neither is set again unchanged.
        if (self.border_title, self.border_subtitle) != (title.markup, Content(note).markup):
            self.border_title, self.border_subtitle = title, Content(note)
        if brief is not None:
            self.brief = text(
                column(muted(f"{self.number} {self.short_label or self.label}"), 15), with_code(brief)
            )
            if self._is_brief:
                self.refresh()

    def render_line(self, y: int) -> Strip:
        return (
            painted(self, self.brief, self.size.width, self.visual_style)
            if self._is_brief
            else super().render_line(y)
        )

    @property
    def _is_brief(self) -> bool:
        return bool(self.brief) and self.outer_size.height == 1


class PanelView(NamedTuple):
    answer: str
    style: str
    lines: list[Content]
    brief: Content
    ref: Ref | None = None
    note: str = ""  # in the place of the reference's label


class TextPanel(Panel[Shown], Lines):
    DEFAULT_CSS = "TextPanel { padding: 0 1; }"

    class Grew(Message):
        """Or shrank."""

    _ref: Ref | None = None
    needs = 0  # lines
    is_fitted: ClassVar[bool] = True  # to what it holds; otherwise it is given the rest of the screen

    def view(self, run: Shown, now: datetime, width: int, height: int) -> PanelView:
        """`height` is the most that it can have."""
        raise NotImplementedError

    def draw(self, run: Shown) -> None:
        width, is_a_slot = max(self.size.width, 10), self.is_fitted and not self.is_maximized
        height = max(_LEAST_ROOM, self.app.size.height // 4 - 1) if is_a_slot else max(self.size.height, 1)
        view = self.view(run, self.now, width, height)
        self._ref = view.ref
        self.entitle(view.answer, view.style, view.note or (view.ref.label if view.ref else ""), view.brief)
        self.show(*_fitted(view.lines, width, height, _MOST_WRAPPED if is_a_slot else height))
        if is_a_slot and self.needs != len(self.lines):
            self.needs = len(self.lines)
            self.post_message(self.Grew())

    def evidence(self) -> Ref | None:
        return self._ref

    def on_resize(self) -> None:
        self.redraw()


def _fitted(lines: list[Content], width: int, height: int, most: int) -> list[Content]:
    """Long lines are wrapped, each to `most`, from the top down, for as long as there is room."""
    lines = [line for line, after in pairwise((*lines, Content())) if line or after][:height]
    fitted: list[Content] = []
    for place, line in enumerate(lines):
        is_field = any((span.start, span.end) == (0, FIELD_WIDTH) for span in line.spans)
        cells = Cells(line[:FIELD_WIDTH], line[FIELD_WIDTH:]) if is_field else Cells("", line)
        spare = height - len(fitted) - len(lines[place:])
        fitted += cells.lines(width, min(most, 1 + spare)) if spare else [cells.line(width)]
    return fitted


class ListPanel(Panel[Shown], RowList[Row], Generic[Shown, Row], inherit_bindings=False):
    # Textual inherits these through the first base alone.
    BINDINGS = RowList.BINDINGS
    DEFAULT_CSS = RowList.DEFAULT_CSS.replace("RowList", "ListPanel")
    COMPONENT_CLASSES = RowList.COMPONENT_CLASSES

    def __init__(self, always_marked: bool = False) -> None:
        super().__init__(self.draw_row, self.is_selectable, always_marked=always_marked)

    def draw_row(self, row: Row, width: int) -> Line:
        raise NotImplementedError

    def is_selectable(self, row: Row) -> bool:
        return True

    def aside(self, said: Part) -> list[Content]:
        """The lines of a remark under a row."""
        return Cells("  ", said).lines(max(self.size.width - 4, 20), 3)


def case_of(run: Detail) -> Case | None:
    return run.case if isinstance(run, SpecRun) else None
