"""Panel 6: the timeline, under the run's strip. It follows the tail until it is scrolled."""

from datetime import datetime

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from reviewtop.live.search import select
from reviewtop.model.times import EARLIEST
from reviewtop.model.verdict import Moment
from reviewtop.spec.rules.overview import Glance
from reviewtop_tui.views.style import MUTED, title
from reviewtop_tui.views.timeline import glance_lines, moment_row
from reviewtop_tui.widgets.lines import Lines, entitle
from reviewtop_tui.widgets.rows import RowList

_ROOM_FOR_STRIP = 11
_ROOM_FOR_FIGURES = 18


class TimelinePanel(Vertical):
    def __init__(self) -> None:
        super().__init__(id="timeline", classes="box")
        self.list = RowList[Moment](self._draw, id="moments", always_marked=False)
        self.search = ""
        self._strip = Lines(id="glance")
        self._moments: list[Moment] | None = None
        self._glance: Glance | None = None
        self._now = EARLIEST
        self._looked_at: datetime | None = None
        self._opened_at = EARLIEST
        self._unseen = 0
        self._spans_days = False
        self._length_when_left = 0

    @property
    def following(self) -> bool:
        return self.list.shows_last_row and self.list.cursor >= len(self.list.rows) - 1

    def compose(self) -> ComposeResult:
        yield self._strip
        yield self.list

    def on_mount(self) -> None:
        self.watch(self.list, "scroll_y", self._label, init=False)

    def on_resize(self) -> None:
        self._draw_strip()

    def on_row_list_moved(self) -> None:
        self._label()

    def reset(self, looked_at: datetime | None, now: datetime) -> None:
        """Another run is selected."""
        self._opened_at = now
        self._moments, self._glance, self._looked_at, self._unseen = None, None, looked_at, 0
        self.list.show((), 0)
        self._draw_strip()
        self._label()

    def show(
        self, moments: list[Moment], glance: Glance | None, now: datetime, to_the_end: bool = False
    ) -> None:
        if self._looked_at and (self._moments is None or to_the_end):
            self._unseen = sum(map(self._is_unseen, moments))
        self._moments, self._glance, self._now = moments, glance, now
        first = next((moment.time for moment in moments if moment.time), now)
        self._spans_days = first.astimezone().date() != now.astimezone().date()
        self._fill(to_the_end or self.following)
        self._draw_strip()

    def filter(self, search: str) -> None:
        self.search = search
        self._fill(follow=True)

    def say(self, status: str) -> None:
        self.border_subtitle = Content(status)

    def _fill(self, follow: bool) -> None:
        rows = select(self._moments or (), self.search) if self.search else self._moments or []
        if follow:
            self._length_when_left = len(rows)
        self.list.show(rows, len(rows) if follow else None)
        self._label()

    def _label(self) -> None:
        rows = self.list.rows
        if self.following:
            self._length_when_left = len(rows)
        parts = ["~ claimed or derived"] if any(moment.basis.unsure for moment in rows[-200:]) else []
        parts += [f"• {self._unseen:,} new since you last looked"] * bool(self._unseen)
        new = len(rows) - self._length_when_left
        parts.append("following" if self.following else f"{f'{new:,} new below, ' * (new > 0)}end follows")
        matches = f'{len(rows):,} match "{self.search}"' if self.search else ""
        entitle(self, title(6, "Timeline", matches), " · ".join(parts) if rows else "")

    def _draw_strip(self) -> None:
        width, height = self.content_size.width - 2, self.content_size.height
        lines = []
        if not self._moments:
            lines = [
                Content.styled(
                    "Reading…" if self._moments is None else "Nothing has been recorded yet.", MUTED
                )
            ]
        elif self._glance and height >= _ROOM_FOR_STRIP and width > 30:
            lines = glance_lines(self._glance, width, self._now, with_figures=height >= _ROOM_FOR_FIGURES)
        self._strip.display = bool(lines)
        self._strip.show(*lines)

    def _is_unseen(self, moment: Moment) -> bool:
        return bool(self._looked_at and moment.time and self._looked_at < moment.time <= self._opened_at)

    def _draw(self, moment: Moment, width: int) -> Content:
        return moment_row(moment, width, self._now, self._is_unseen(moment), self._spans_days)
