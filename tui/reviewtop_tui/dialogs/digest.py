"""What happened in every run since the person last looked, or over a period that they choose."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType

from reviewtop.model.text import capitalised, plural
from reviewtop.model.times import DAY, EARLIEST, rough_span
from reviewtop.report.digest import RunDigest, make_digest
from reviewtop.report.text import DigestText, Section
from reviewtop.report.text import Line as Told
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.browser import Browser, Item
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.widgets.cells import Cells, Line, Page, as_text
from reviewtop_tui.widgets.style import advice, badge, column, muted, named_keys, text

_A_NIGHT = timedelta(hours=8)
_PERIODS = {"the last 8 hours": _A_NIGHT, "the last day": DAY, "the last week": 7 * DAY}
_LAST_WORK = "the last work"
_WIDEST_LIST = 60  # a verdict and a name


class DigestView(Browser):
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("pager")

    def __init__(self, snapshot: Snapshot, last_looked: datetime | None, selected: str) -> None:
        super().__init__("Digest", "Runs", share=0.38)
        self.panes.widest = _WIDEST_LIST
        self._snapshot, self._selected_run, now = snapshot, selected, snapshot.now
        self._latest = max(filter(None, (run.active_at for run in snapshot.runs)), default=None)
        starts = {name: now - length for name, length in _PERIODS.items()}
        first = next(iter(starts))
        if last_looked and last_looked < now:
            starts[first := "since you last looked"] = last_looked
        # It opens on something to read.
        if self._latest and self._latest < starts[first]:
            starts[first := _LAST_WORK] = self._latest - _A_NIGHT
        self._periods: list[tuple[str, datetime | None]] = [
            *sorted(starts.items(), key=lambda period: period[1], reverse=True),
            ("the whole of each run", None),
        ]
        self._chosen = [name for name, _ in self._periods].index(first)
        self._digest: RunDigest | None = None

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, step: int) -> None:
        if 0 <= self._chosen + step < len(self._periods):
            self._chosen += step
            name, start = self._periods[self._chosen]
            self.heading, self.intro = f"Digest: {name}", [muted("Reading…")]
            self.draw_bars()
            in_background(self, partial(make_digest, self._snapshot, start), self._show, instead_of="period")

    def more_keys(self) -> dict[str, str | None]:
        labels = dict(enumerate(_short(name) for name, _ in self._periods))
        return {f"turn({step})": labels.get(self._chosen + step) for step in (-1, 1)}

    def as_text(self) -> str:
        whole = _page(DigestText(self._digest).sections()) if self._digest else ()
        return as_text((self.heading, *self.intro, "", *whole))

    def _show(self, digest: RunDigest) -> None:
        told, self._digest = DigestText(digest), digest
        lull = ""
        if self._periods[self._chosen][0] == _LAST_WORK:
            lull = f"; the last was {rough_span(digest.now - (self._latest or EARLIEST))} ago"
        self.intro = [text((told.totals or "Nothing happened", "bold"), muted(f"  {told.period}{lull}"))]
        items = list(_items(digest, self.host.keymap))
        urgent = any(chapter.urgent for chapter in digest.chapters)
        mine = (n for n, item in enumerate(items) if item.run_id == self._selected_run and not urgent)
        self.show(items, next(mine, 0))


def _short(period: str) -> str:
    return capitalised(period.removeprefix("the ").replace("whole of each run", "everything"))


def _items(digest: RunDigest, keymap: Keymap) -> Iterator[Item]:
    for chapter in digest.chapters:
        run, done = chapter.run, len(chapter.account.finished)
        label = Cells(column(badge(run.verdict.attention), 13), chapter.title)
        title = ", ".join(filter(None, (chapter.title, run.summary.extent)))
        offers = ["why", *keymap.actions(named_keys(run.verdict.advice)), *["audit"] * bool(done)]
        detail = partial(_told, replace(digest, chapters=[chapter], quiet=[]), chapter.title)
        yield Item(label, detail, title, run_id=run.id, offers=() if run.summary.host else offers, key=run.id)
    if digest.quiet:
        label = Cells(" " * 13 * bool(digest.chapters), muted(plural(len(digest.quiet), "quiet run")))
        yield Item(label, partial(_told, replace(digest, chapters=[]), ""), "Quiet", key="quiet")


def _told(digest: RunDigest, name: str) -> Page:
    """Without the run's name and state, which its row and its frame have."""

    def bare(line: Told) -> Told:
        if name and line.lead.startswith(f"{name}, "):
            return Told(line.text, "", line.ref, 0)
        return line._replace(depth=0) if line.text.startswith("Next: ") else line

    sections = DigestText(digest).sections()
    return _page(
        [s._replace(title=s.title * (s.level > 1), lines=list(map(bare, s.lines))) for s in sections]
    )


def _page(sections: list[Section]) -> Page:
    lines: list[Line] = []
    for section in sections:
        lines += ["", (section.title, "bold")] if section.title else [""]
        for line in section.lines:
            lead = (f"{line.lead} " if line.lead else "", "bold")
            said = text(lead, advice(line.text), muted(f"  {line.ref.label}" if line.ref else ""))
            lines.append(Cells(muted(("", "• ", "  · ")[min(line.depth, 2)]), said))
    return lines[1:]
