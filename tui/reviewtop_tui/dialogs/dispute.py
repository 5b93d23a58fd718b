"""One task's dispute, top to bottom as it happened. It follows the run, so a reply shows in it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from msgspec.structs import replace

from reviewtop.ccb.detail import ChainDetail
from reviewtop.io.git import find_repository
from reviewtop.model.dispute import Dispute, Entry
from reviewtop.model.echoes import without_echoes
from reviewtop.model.events import Kind
from reviewtop.model.text import one_line
from reviewtop.runs.detail import Detail, History, HistoryQuery
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.browser import Browser, Item
from reviewtop_tui.dialogs.event import event_in_full, event_title, event_view
from reviewtop_tui.dialogs.evidence import task_in_full, time_column
from reviewtop_tui.dialogs.hops import comparison, hop_in_full
from reviewtop_tui.dialogs.patch import commit_in_brief
from reviewtop_tui.widgets.cells import Cells, Page, as_text, labelled
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, MUTED, WARN, advice, column, muted, text
from reviewtop_tui.widgets.wording import agent_label, event_words

_WHO = 10
_WIDEST_LABEL = 9


class DisputeView(Browser):
    def __init__(self, run: Detail, history: History | None, task: str, now: datetime, replay: bool) -> None:
        offers = ("signal", "reopen", "audit")
        super().__init__("Dispute", "Thread", intro=[muted("Reading…")], offers=offers, share=0.54)
        self._run, self._history, self._disputed = run, history, task
        self._query = HistoryQuery(now, replay, most_routine=1)
        self._dispute: Dispute | None = None
        self._reading = True

    def on_mount(self) -> None:
        self._read(self._run, self._history)

    def follow(self, run: Detail, history: History | None) -> None:
        super().follow(run, history)
        if history and history is not self._history and history.run.id == self._run.id and not self._reading:
            self._read(history.run, history)

    def as_text(self) -> str:
        if not (dispute := self._dispute):
            return ""
        rows = self.items[-len(dispute.thread) :] if dispute.thread else ()
        told = (
            line
            for row, entry in zip(rows, dispute.thread, strict=True)
            for line in (row.label, *(f"    {label}: {words}" for label, words in entry.notes))
        )
        return as_text((self.heading, *_asks(dispute), "", *told, "", dispute.closing))

    def _read(self, run: Detail, history: History | None) -> None:
        def read() -> Dispute:
            known = history if history and history.run is run else run.history(self._query)
            return run.dispute(known, self._disputed)

        self._run, self._history, self._reading = run, history, True
        in_background(self, read, self._show, instead_of="thread")

    def _show(self, dispute: Dispute) -> None:
        self._reading = False
        # A message has the person's own words, so of the echoes only the signals go.
        told = set(map(id, without_echoes([entry.event for entry in dispute.thread])))
        kept = (entry for entry in dispute.thread if id(entry.event) in told or entry.event.kind is Kind.CHAT)
        dispute = replace(dispute, thread=tuple(kept))
        if dispute == self._dispute:
            return
        self._dispute, style = dispute, {"you": BAD, "nobody": GOOD}.get(dispute.move, WARN)
        name = one_line(f"Task {dispute.name}", max(20, self.app.size.width - len(dispute.standing) - 16))
        closing = dispute.closing.replace(f" (press {self.host.keymap.shown('dispute')})", "")  # this is it
        self.heading, self.intro = f"{name}: {dispute.standing}", [advice(closing, f"bold {style}")]
        items = list(self._items(dispute))
        reviews = (entry for entry in dispute.thread if entry.event.kind is Kind.REVIEW)
        chosen = next(iter(dispute.objections), None) or next(reviews, None)
        first = dispute.thread.index(chosen) if chosen else None
        self.show(items, 0 if first is None else len(items) - len(dispute.thread) + first)

    def _items(self, dispute: Dispute) -> Iterator[Item]:
        run, now = self._run, self._history.time if self._history else self._query.time
        times = time_column([entry.event.time for entry in dispute.thread], now)
        if (ref := dispute.ref) and not isinstance(run, ChainDetail):
            label = "Done when" if dispute.done_when else "Verify" if dispute.verify else "The task"
            lead = column(muted(label), max(map(len, times), default=0) + _WHO)
            yield Item(
                Cells(lead, one_line(dispute.done_when or dispute.verify or dispute.name, 600)),
                partial(task_in_full, ref, run.past_contents),
                "What it asks",
                ref,
                task=dispute.id,
                key="asks",
            )
        for entry, time in zip(dispute.thread, times, strict=True):
            yield _entry_item(
                run, entry, time[:-2] + ("~ " if entry.event.basis.unsure else "  "), dispute.id
            )
        if not dispute.thread:
            yield Item(muted("Nothing has been recorded about it."))


def _asks(dispute: Dispute) -> Page:
    asks = (("Done when", dispute.done_when), ("Verify", dispute.verify))
    return [labelled(label, words, _WIDEST_LABEL) for label, words in asks if words]


def _entry_item(run: Detail, entry: Entry, time: str, task: str) -> Item:
    event, hops = entry.event, run.chain.hops if isinstance(run, ChainDetail) else ()
    who = "commit" if entry.commit else agent_label(event)
    speaks = event.kind in (Kind.CHAT, Kind.REVIEW, Kind.HOP)
    hop = entry.hop or 0
    return Item(
        Cells(text(muted(time), column((who, "bold" if speaks else MUTED), _WHO)), event_words(event)),
        partial(_in_full, run, entry),
        f"Commit {entry.commit[:7]}" if entry.commit else event_title(event),
        event.ref,
        event.time,
        partial(comparison, hops[hop - 2], hops[hop - 1]) if hop > 1 else None,
        task,
        ("Patch", partial(event_view, run, event)) if entry.commit else None,
        key=(event.kind, event.ref, event.text, event.time),
    )


def _in_full(run: Detail, entry: Entry) -> Page:
    if entry.commit and (repository := find_repository(run.path)):
        return [
            *(muted(words) for _, words in entry.notes),
            "",
            *commit_in_brief(repository, entry.commit, run.path),
        ]
    notes = [
        Cells(
            (f"{label}: ", WARN if label.startswith("again") else ACCENT if label == "fix" else MUTED), words
        )
        for label, words in entry.notes
    ]
    if entry.hop and isinstance(run, ChainDetail):
        # The hop has its findings; only that one is not new needs saying.
        again = [
            note for note, (label, _) in zip(notes, entry.notes, strict=True) if label.startswith("again")
        ]
        return [event_words(entry.event), *again, "", *hop_in_full(run.chain.hops[entry.hop - 1])]
    gist: Page = [event_words(entry.event), *notes, ""] if notes else []
    return [*gist, *event_in_full(run, entry.event)]
