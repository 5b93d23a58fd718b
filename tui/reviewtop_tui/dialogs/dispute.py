"""One task's dispute, top to bottom as it happened."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from reviewtop.ccb.detail import ChainDetail
from reviewtop.model.dispute import Dispute, Entry
from reviewtop.model.events import Kind
from reviewtop.model.text import one_line
from reviewtop.model.verdict import Ref
from reviewtop.runs.detail import Detail
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog, Sheet
from reviewtop_tui.dialogs.event import event_view
from reviewtop_tui.dialogs.evidence import sources, time_column
from reviewtop_tui.dialogs.hops import hop_list
from reviewtop_tui.editor import open_in_editor
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, MUTED, WARN, column, muted, spread, stack, text
from reviewtop_tui.widgets.wording import agent_label, event_words

_MOST_LINES = 3  # of any one text; Enter shows it whole
_WHO = 10


class _Row(NamedTuple):
    line: Content
    entry: Entry | None = None  # on the first row of each
    is_ask: bool = False


class DisputeView(Dialog):
    DEFAULT_CSS = """
    DisputeView {
        & #thread { max-height: 100%; }
        & #closing { dock: bottom; padding: 0 1; border-top: solid $foreground 22%; }
    }
    """

    def __init__(
        self, run: Detail, read: Callable[[], Dispute], now: datetime, signal: Callable[[str], None] | None
    ) -> None:
        """`signal` opens the form for a task."""
        super().__init__("Dispute")
        self._run, self._read, self._now, self._signal = run, read, now, signal
        self._dispute: Dispute | None = None
        self._list = _Thread(lambda row, _: row.line, lambda row: row.is_ask or bool(row.entry), id="thread")
        self._whose_move = Static(muted("Reading…"), id="closing")

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._list
            yield self._whose_move

    def on_mount(self) -> None:
        self.offer()
        in_background(self, self._read, self._show)

    def on_resize(self) -> None:
        if self._dispute:
            self._lay_out(self._dispute, self._entry)

    def on_row_list_moved(self) -> None:
        entry = self._entry
        self.offer(
            confirm="Patch" if entry and entry.commit else "Whole",
            signal=bool(self._signal),
            copy=True,
            edit=bool(self._ref),
            replay=bool(entry and entry.event.time) and "Replay",
            compare=bool(entry and (entry.hop or 0) > 1),
        )

    def action_confirm(self, comparing: bool = False) -> None:
        entry, run = self._entry, self._run
        if entry and entry.hop and isinstance(run, ChainDetail):
            self.app.push_screen(
                hop_list(run.chain, run.chain.hops[entry.hop - 1], self._now, comparing), self._pass_on
            )
        elif entry and not comparing:
            self.app.push_screen(event_view(run, entry.event), self._pass_on)
        elif (ref := self._ref) and not comparing:
            self.app.push_screen(
                Sheet("The task", lambda: stack(sources([ref], run.past_contents, 0)[1:]), ref=ref)
            )

    def action_compare(self) -> None:
        self.action_confirm(comparing=True)

    def action_signal(self) -> None:
        if self._signal and self._dispute:
            self.close()  # it would be out of date afterwards
            self._signal(self._dispute.id)

    def action_edit(self) -> None:
        open_in_editor(self.app, self._ref)

    def action_replay(self) -> None:
        self._pass_on(self._entry.event.time if self._entry else None)

    def action_copy(self) -> None:
        if dispute := self._dispute:
            self.copy(
                stack((_heading(dispute, 200), *(row.line for row in self._list.rows), dispute.closing)).plain
            )

    @property
    def _entry(self) -> Entry | None:
        return self._list.current.entry if self._list.current else None

    @property
    def _ref(self) -> Ref | None:
        return self._entry.event.ref if self._entry else self._dispute.ref if self._dispute else None

    def _pass_on(self, moment: datetime | None) -> None:
        if moment:
            self.close(moment)

    def _show(self, dispute: Dispute) -> None:
        self._dispute = dispute
        style = {"you": BAD, "nobody": GOOD}.get(dispute.move, WARN)
        self._whose_move.update(text((dispute.closing, f"bold {style}")))
        self._lay_out(dispute, next(iter(dispute.objections), None))

    def _lay_out(self, dispute: Dispute, chosen: Entry | None) -> None:
        width = max(40, min(self.app.size.width, 116) - 8)
        self.frame.border_title = Content(_heading(dispute, width))
        rows = list(_asks(dispute, width))
        times = time_column([entry.event.time for entry in dispute.thread], self._now)
        for entry, time in zip(dispute.thread, times, strict=True):
            rows += _entry_rows(entry, time.rstrip() + ("~" if entry.event.basis.unsure else " "), width)
        rows += [] if dispute.thread else [_Row(muted("Nothing has been recorded about it."))]
        self._list.styles.height = len(rows)
        self._list.show(rows, next((n for n, row in enumerate(rows) if chosen and row.entry is chosen), 0))
        self.on_row_list_moved()


class _Thread(RowList[_Row]):
    rows_below = 3 * _MOST_LINES


def _heading(dispute: Dispute, width: int) -> str:
    return (
        f"{one_line('Task ' + dispute.name, max(12, width - len(dispute.standing) - 4))}: {dispute.standing}"
    )


def _asks(dispute: Dispute, width: int) -> Iterator[_Row]:
    asks = [
        (label, words)
        for label, words in (("Done when", dispute.done_when), ("Verify", dispute.verify))
        if words
    ]
    for label, words in asks:
        first, *rest = _cut(text(one_line(words, 600)), width - _WHO - 1, 2)
        yield _Row(text(column(muted(label), _WHO + 1), first), is_ask=label == asks[0][0])
        yield from (_Row(text(" " * (_WHO + 1), line)) for line in rest)
    if asks:
        yield _Row(Content())


def _entry_rows(entry: Entry, time: str, width: int) -> Iterator[_Row]:
    event = entry.event
    who = "commit" if entry.commit else agent_label(event)
    margin = text(
        muted(f"{time} "),
        column((who, "bold" if event.kind in (Kind.CHAT, Kind.REVIEW, Kind.HOP) else MUTED), _WHO),
    )
    place = muted(event.ref.label if event.ref and width >= 96 else "")
    room = width - margin.cell_length
    first, *rest = _cut(event_words(event), room - (place.cell_length + 2 if place else 0), _MOST_LINES)
    yield _Row(text(margin, spread(first, place, room)), entry)
    for label, words in entry.notes:
        style = WARN if label.startswith("again") else ACCENT if label == "fix" else MUTED
        rest += _cut(
            text(
                (f"{label}: ", style),
                (
                    one_line(" · ".join(filter(str.strip, words.splitlines())), 600),
                    MUTED if entry.commit else "",
                ),
            ),
            room,
            _MOST_LINES,
        )
    yield from (_Row(text(" " * margin.cell_length, line)) for line in rest)


def _cut(content: Content, width: int, most: int) -> list[Content]:
    lines = content.wrap(max(width, 8)) or [content]
    if len(lines) > most:
        lines[most - 1] = lines[most - 1].rstrip().truncate(width - 1) + muted("…")
    return list(lines[:most])
