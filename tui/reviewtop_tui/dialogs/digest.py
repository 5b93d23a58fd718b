"""What happened in every run since the person last looked, or over a period that they choose."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from reviewtop.model.text import capitalised
from reviewtop.model.times import DAY
from reviewtop.report.digest import RunDigest
from reviewtop.report.text import DigestText
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Box
from reviewtop_tui.widgets.cells import Page, as_text
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.style import ACCENT, Part, muted, text

_PERIODS = {"the last 8 hours": timedelta(hours=8), "the last day": DAY, "the last week": 7 * DAY}


class DigestView(Box):
    DEFAULT_CLASSES = "-full"
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("run", "reader", "pager")

    def __init__(
        self, read: Callable[[datetime | None], RunDigest], now: datetime, last_looked: datetime | None
    ) -> None:
        super().__init__("Digest")
        self._read, self._pages, self._chosen = read, Pages(id="digest"), 0
        self._periods: list[tuple[str, datetime | None]] = [
            *([("since you last looked", last_looked)] if last_looked and last_looked < now else []),
            *((name, now - length) for name, length in _PERIODS.items()),
            ("the whole of each run", None),
        ]

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._pages

    def on_mount(self) -> None:
        self.action_turn(0)

    def action_turn(self, step: int) -> None:
        chosen = self._chosen + step
        if not 0 <= chosen < len(self._periods):
            return
        self._chosen = chosen
        name, start = self._periods[chosen]
        self.frame.border_title = Content(f"Digest: {name}")
        self._pages.show([muted("Reading…")])
        labels = dict(enumerate(_short(name) for name, _ in self._periods))
        self.offer(copy=True, **{f"turn({n})": labels.get(chosen + n) for n in (-1, 1)})
        in_background(
            self,
            lambda: _digest_text(DigestText(self._read(start), None)),
            self._pages.show,
            instead_of="period",
        )

    def action_copy(self) -> None:
        self.copy(as_text(self._pages.page))


def _short(period: str) -> str:
    return capitalised(period.removeprefix("the ").replace("whole of each run", "everything"))


def _digest_text(digest: DigestText) -> Page:
    lines: list[Part] = [muted(f"{digest.period}; keys named here work on the dashboard")]
    lines += [digest.totals] if digest.totals else []
    for section in digest.sections():
        lines += ["", (section.title, f"bold {ACCENT}" if section.level == 1 else "bold")]
        lines += [
            text(
                muted("  " * line.depth + ("• " if line.depth == 1 else "  " if line.depth else "")),
                (f"{line.lead} " if line.lead else "", "bold"),
                line.text,
                muted(f"  {line.ref.label}" if line.ref else ""),
            )
            for line in section.lines
        ]
    return lines
