"""The dashboard's panels, and how they share a terminal of any size."""

from datetime import datetime

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widget import Widget

from reviewtop.live.snapshot import Run
from reviewtop.model.text import plural
from reviewtop.spec.parse.files import REVIEWS as REVIEWS_FILE
from reviewtop.spec.rules.assess import SpecRun
from reviewtop_tui.views import chain, overview, spec
from reviewtop_tui.views.fleet import FOLD, FleetRow, fleet_row, only_row
from reviewtop_tui.views.reviews import ReviewRow, ReviewsView, review_row, reviews_view
from reviewtop_tui.views.style import PanelView, column, muted, text, title
from reviewtop_tui.widgets.lines import Lines, Panel, entitle
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.timeline import TimelinePanel

RUNS, SPEC, HEARTBEAT, CONVERGENCE, REVIEWS, TIMELINE = range(1, 7)
_FULL_SIZE = 100, 30
_TALL = 46
_SPEC_VIEWS = (spec.spec_panel, spec.heartbeat_panel, spec.convergence_panel)
_CHAIN_VIEWS = (chain.request_panel, chain.daemon_panel, chain.rework_panel)


class Board(Vertical):
    def __init__(self) -> None:
        super().__init__(id="board")
        self.runs = RowList[FleetRow](self._draw_run, lambda row: bool(row.id), id="runs", classes="box")
        self.facts = [Panel(name) for name in ("spec", "heartbeat", "convergence")]
        self.reviews = RowList[ReviewRow](
            review_row, lambda row: row.target is not None, "reviews", "box", always_marked=False
        )
        self.timeline = TimelinePanel()
        self.zoomed: int | None = None
        self._banner, self._briefs, self._empty = Lines(id="banner"), Lines(id="briefs"), Lines(id="empty")
        self._fact_row, self._detail_row = (
            Horizontal(*self.facts, id="facts"),
            Horizontal(self.reviews, self.timeline, id="details"),
        )
        self._panels: dict[int, Widget] = dict(
            enumerate((self.runs, *self.facts, self.reviews, self.timeline.list), 1)
        )
        self._name_width = 0
        self._shown: tuple[Run, datetime] | None = None
        self._reviews_view: ReviewsView | None = None
        self._only_run = False

    @property
    def compact(self) -> bool:
        width, height = self.app.size
        return width < _FULL_SIZE[0] or height < _FULL_SIZE[1]

    @property
    def focused_panel(self) -> int:
        return next((number for number, panel in self._panels.items() if panel is self.screen.focused), RUNS)

    def compose(self) -> ComposeResult:
        yield from (self.runs, self._banner, self._briefs, self._fact_row, self._detail_row, self._empty)

    def on_mount(self) -> None:
        self._lay_out()

    def on_resize(self) -> None:
        self._lay_out()

    def go_to(self, number: int) -> None:
        if self.zoomed or self.compact:
            self.zoom(
                None if self.compact and number in (RUNS, TIMELINE) and self.zoomed != TIMELINE else number
            )
        self.screen.set_focus(self._panels[number])

    def zoom(self, number: int | None) -> None:
        self.zoomed = number
        self._lay_out()
        if self.compact and number is None and self.focused_panel != TIMELINE:
            self.screen.set_focus(self.runs)

    def list_runs(self, rows: list[FleetRow], selected: str | None, total: int, search: str) -> None:
        ids, on_fold = (
            [row.id for row in rows],
            self.runs.current is not None and self.runs.current.id == FOLD,
        )
        cursor = next(
            (ids.index(wanted) for wanted in (FOLD if on_fold else None, selected) if wanted in ids), 0
        )
        only_run = total == 1 and len(rows) == 1 and not search
        resized = (len(rows), only_run) != (len(self.runs.rows), self._only_run)
        self._only_run, self._name_width = (
            only_run,
            max((len(row.label) for row in rows if row.run), default=0),
        )
        # Revealing it on every tick would undo the user's scrolling.
        self.runs.show(rows, cursor if resized or cursor != self.runs.cursor else None)
        matching = f"{sum(bool(row.run) for row in rows)} of " if search else ""
        count = f"{matching}{plural(total, 'run')}, most urgent first"
        entitle(self.runs, title(RUNS, "Runs", f'"{search}"' if search else ""), count)
        if resized:
            self._lay_out()

    def show_nothing(self, message: Content) -> None:
        self._empty.show(*message.split(allow_blank=True))
        if self._shown:
            self._shown, self.zoomed = None, None
            self._lay_out()

    def show(self, run: Run, now: datetime) -> None:
        before, self._shown = self._shown[0] if self._shown else None, (run, now)
        if run is not before and not _same_reviews(run, before):
            self._show_reviews(run, now, same_run=before is not None and before.id == run.id)
        if before is None:
            self._lay_out()
        else:
            self._draw(everything=run is not before)

    def _lay_out(self) -> None:
        compact, zoomed, has_run = self.compact, self.zoomed, self._shown is not None
        height = self.app.size.height
        single = self._only_run and not zoomed
        # Inline styles, since a class on the board would restyle everything in it.
        self.runs.set_class(single, "-single")
        self._fact_row.styles.height = "1fr" if zoomed else 12 if height >= _TALL else 9
        self._banner.styles.padding = (0, 1, 1, 1) if compact else (1, 1)

        def visible(number: int) -> bool:
            return has_run and (number == zoomed if zoomed else not compact or number in (RUNS, TIMELINE))

        self.runs.display = visible(RUNS)
        for number, panel in enumerate((*self.facts, self.reviews, self.timeline), SPEC):
            panel.display = visible(number)
        self._fact_row.display = any(map(visible, (SPEC, HEARTBEAT, CONVERGENCE)))
        self._detail_row.display = visible(REVIEWS) or visible(TIMELINE)
        self._banner.display = has_run and not zoomed
        self._briefs.display = has_run and compact and not zoomed
        self._empty.display = not has_run
        most = max(2, (height - 12) // 3 if compact else (height - 18) // 3)
        self.runs.styles.height = "1fr" if zoomed else 1 if single else min(len(self.runs.rows), most) + 2
        if has_run:
            self._draw(everything=True)
            if self.screen.focused is None:
                self.screen.set_focus(self.runs)

    def _show_reviews(self, run: Run, now: datetime, same_run: bool) -> None:
        def identity(row: ReviewRow | None) -> object:
            return row.key if row else None

        view = self._reviews_view = reviews_view(run, now)
        wanted = identity(self.reviews.current) if same_run and self.reviews.has_focus else None
        self.reviews.show(
            view.rows,
            next((n for n, row in enumerate(view.rows) if wanted and identity(row) == wanted), view.first),
        )
        entitle(self.reviews, view.title, view.summary)

    def _draw(self, everything: bool) -> None:
        """Between changes, only the heartbeat's age moves."""
        if not self._shown or not self._reviews_view:
            return
        run, now = self._shown
        width, height = self.app.size
        size = (width - 4, height - 5) if self.zoomed else (width // 3 - 4, 10 if height >= _TALL else 7)
        for index, panel in enumerate(self.facts):
            if everything or panel is self.facts[HEARTBEAT - SPEC]:
                if isinstance(run, SpecRun):
                    view = _SPEC_VIEWS[index](run, now, *size)
                else:
                    view = _CHAIN_VIEWS[index](run, now, *size)
                panel.present(view, wrap_at=size[0] if self.zoomed else None)
        if everything:
            self._banner.show(*overview.banner(run, width - 2).split())
        if self._briefs.display:
            views: list[PanelView | ReviewsView] = [panel.view for panel in self.facts if panel.view]
            views.append(self._reviews_view)
            names = [
                view.title.plain.partition(":")[0].replace("Review history", "Reviews") for view in views
            ]
            self._briefs.show(
                *(text(column(muted(name), 15), view.brief) for name, view in zip(names, views, strict=True))
            )

    def _draw_run(self, row: FleetRow, width: int) -> Content:
        if self._only_run and row.run:
            return only_row(row.run, width)
        return fleet_row(row, width, self._name_width)


def _same_reviews(run: Run, before: Run | None) -> bool:
    if not (isinstance(run, SpecRun) and isinstance(before, SpecRun)):
        return False
    files, earlier = run.files, before.files
    return (
        run.id == before.id
        and files.reviews is earlier.reviews
        and files.tasks is earlier.tasks
        and files.absence(REVIEWS_FILE) == earlier.absence(REVIEWS_FILE)
    )
