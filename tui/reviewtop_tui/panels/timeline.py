"""Panel 6: the timeline, under the run's overview. It follows the tail until it is scrolled."""

from datetime import datetime

from textual.app import ComposeResult
from textual.reactive import var

from reviewtop.model.decisions import Decision
from reviewtop.model.echoes import without_echoes
from reviewtop.model.events import SEARCH_HELP, Event, Kind, folded, select
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Ref
from reviewtop.runs.detail import Detail, History
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.event import event_view
from reviewtop_tui.panels.base import Panel
from reviewtop_tui.widgets.cells import Cells
from reviewtop_tui.widgets.lines import Lines
from reviewtop_tui.widgets.overview import overview_lines
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import ACCENT, column, muted, text
from reviewtop_tui.widgets.wording import agent_label, event_words

_ROOM_FOR_OVERVIEW = 10
_ROOM_FOR_FIGURES = 18


class TimelinePanel(Panel[Detail], can_focus=False):
    DEFAULT_CSS = """
    TimelinePanel {
        & > #overview { padding: 0 1; }
        & > #events { height: 1fr; }
    }
    """

    number, label = 6, "Timeline"
    search_hint = f"Search the timeline: {SEARCH_HELP}"

    search: var[str] = var("", init=False)

    def __init__(self, follow_key: str) -> None:
        super().__init__()
        self._follow_key = follow_key
        self.list = RowList[Event](self._draw_event, id="events", always_marked=False)
        self._overview = Lines(id="overview")
        self._away: tuple[datetime, datetime] | None = None  # from when it was last looked at until now
        self._unseen = 0
        self._length_when_left = 0

    @property
    def following(self) -> bool:
        return self.list.shows_last_row and self.list.cursor >= len(self.list.rows) - 1

    def compose(self) -> ComposeResult:
        yield self._overview
        yield self.list

    def on_mount(self) -> None:
        self.watch(self.list, "scroll_y", self._label, init=False)

    def on_resize(self) -> None:
        self._draw_overview()

    def on_row_list_moved(self) -> None:
        self._label()

    def draw(self, run: Detail) -> None:
        """It draws the run's history, which comes later."""

    def evidence(self) -> Ref | None:
        return self.list.current.ref if self.list.current else None

    def disputed(self, run: Detail) -> str | None:
        event = self.list.current
        opens = event and (event.kind in (Kind.REVIEW, Kind.TASK) or (event.kind is Kind.GATE and event.mark))
        return event.tasks[0] if event and opens else None

    def decision(self) -> Decision | None:
        return self.list.current.decision if self.list.current else None

    def detail(self, run: Detail) -> Dialog | None:
        event = self.list.current
        return event_view(run, event) if event and event.kind not in (Kind.GATE, Kind.ACTION) else None

    def reset(self, looked_at: datetime | None, now: datetime) -> None:
        """Another run is selected."""
        self._away = (looked_at, now) if looked_at else None

    def watch_history(self, before: History | None, history: History | None) -> None:
        afresh = not (before and history) or before.replayed or history.replayed
        events = history.events if history else []
        if afresh:
            self._unseen = sum(map(self._is_unseen, without_echoes(events))) if self._away else 0
        self._fill(afresh or self.following)
        self._draw_overview()

    def watch_search(self) -> None:
        self._fill(follow=True)

    def _fill(self, follow: bool) -> None:
        events = self.history.events if self.history else []
        rows = select(events, self.search) if self.search else folded(without_echoes(events))
        if follow:
            self._length_when_left = len(rows)
        self.list.show(rows, len(rows) if follow else None)
        self._label()

    def _label(self) -> None:
        rows = self.list.rows
        if self.following:
            self._length_when_left = len(rows)
        parts = ["~ claimed or derived"] if any(event.basis.unsure for event in rows[-200:]) else []
        if self._unseen:
            parts.append(f"• {self._unseen:,} new since you last looked")
        below = f"{new:,} new below, " if (new := len(rows) - self._length_when_left) > 0 else ""
        parts.append("following" if self.following else f"{below}{self._follow_key} follows")
        self.entitle(
            f'{len(rows):,} match "{self.search}"' if self.search else "",
            note=" · ".join(parts) if rows else "",
        )

    def _draw_overview(self) -> None:
        history, width, height = self.history, self.size.width - 2, self.size.height
        lines = []
        if not history or not (self.list.rows or self.search):
            lines = [muted("Nothing has been recorded yet." if history else "Reading…")]
        elif history.overview and height >= _ROOM_FOR_OVERVIEW and width > 30:
            lines = overview_lines(
                history.overview, width, history.time, with_figures=height >= _ROOM_FOR_FIGURES
            )
        self._overview.show(*lines)

    def _is_unseen(self, event: Event) -> bool:
        return bool(self._away and event.time and self._away[0] < event.time <= self._away[1])

    @property
    def _time_width(self) -> int:
        """Dates take room only while one is in view."""
        top = self.list.scroll_offset.y
        shown = next(
            (event.time for event in self.list.rows[top : top + self.size.height] if event.time), None
        )
        return len(wall_time(shown or self.now, self.now))

    def _draw_event(self, event: Event, width: int) -> Cells:
        when = wall_time(event.time, self.now) if event.time else "undated"
        lead = text(
            ("•" if self._is_unseen(event) else " " if self._unseen else "", ACCENT),
            muted(f"{when:>{self._time_width}}{'~' if event.basis.unsure else ' '} "),
            column(muted(agent_label(event)), 10),
        )
        return Cells(lead, event_words(event), muted(event.ref.label if event.ref and width >= 96 else ""))
