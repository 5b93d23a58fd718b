"""Can I merge this? Every task with its evidence, doubts first. It is made again when the run changes."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby

from textual.content import Content
from textual.message import Message

from reviewtop.io.git import Repository, find_repository
from reviewtop.model import audit as model
from reviewtop.model.audit import Audit, Subject
from reviewtop.model.errors import ReviewtopError
from reviewtop.model.text import one_line, plural
from reviewtop.report.audit import CAVEAT, AuditMarkdown
from reviewtop.runs.detail import Detail, History
from reviewtop_tui.background import in_thread
from reviewtop_tui.dialogs.audit_evidence import evidence, mark
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.browser import Browser, Item, heading
from reviewtop_tui.dialogs.patch import commits_view, sizes, span_view
from reviewtop_tui.dialogs.tasks import id_width
from reviewtop_tui.widgets.cells import Cells, Page
from reviewtop_tui.widgets.style import ACCENT, BAD, MUTED, WARN, bar, coloured, column, muted, text

_PROGRESS_SECONDS = 0.1
_BESIDE = "Beside the tasks"
_MOST_COMMITS = 200  # in one patch


class AuditView(Browser):
    search_hint = "Words, or: doubt, objection, unreviewed, reworded, changed-after-review, uncommitted, open"

    class Progressed(Message):
        def __init__(self, done: int, total: int) -> None:
            super().__init__()
            self.done, self.total = done, total

    def __init__(self, run: Detail, now: datetime, task: str) -> None:
        super().__init__(f"Audit: {run.name}", "Tasks", intro=[muted("Reading its history…")], share=0.5)
        self._run, self._now, self._first_task = run, now, task
        self._audit: Audit | None = None
        self._making, self._reported_at = False, 0.0
        self._revision: object = None

    def on_mount(self) -> None:
        self.follow(self._run, None)

    def follow(self, run: Detail, history: History | None) -> None:
        super().follow(run, history)
        if run.id == self._run.id and not self._making and run.revision not in (None, self._revision):
            self._run, self._revision, self._making = run, run.revision, True
            self._now = history.time if history else self._now
            self.run_worker(self._make())

    def offered(self, item: Item) -> Sequence[str]:
        return ("dispute", "reopen", "acknowledge") if item.task else ("acknowledge",)

    def as_text(self) -> str:
        return "\n".join(AuditMarkdown(self._audit, self._run.project).lines()) + "\n" if self._audit else ""

    def on_audit_view_progressed(self, message: Progressed) -> None:
        if self._making and not self._audit:
            count = f" Reading its history: {message.done:,} of {message.total:,}"
            self.intro = [text(bar(message.done / (message.total or 1), 20, ACCENT), muted(count))]
            self.draw_bars()

    async def _make(self) -> None:
        try:
            audit, items = await in_thread(partial(self._read, self._run))
        except Exception as error:
            said = (
                str(error)
                if isinstance(error, ReviewtopError)
                else f"The audit failed: {one_line(repr(error))}"
            )
            self.intro = [(said, f"bold {WARN}")]
            self.draw_bars()
        else:
            self._audit, self.intro = audit, [_summary(audit)]
            self.listed = "Tasks" if _has_tasks(audit) else "Its work"
            wanted = (n for n, item in enumerate(items) if item.task and item.task == self._first_task)
            self.show(items, next(wanted, 0))
        self._making = False

    def _read(self, run: Detail) -> tuple[Audit, list[Item]]:
        audit = run.audit(self._report)
        return audit, list(_Rows(audit, run, self._now).items())

    def _report(self, done: int, total: int) -> None:
        if time.monotonic() - self._reported_at > _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            self.post_message(self.Progressed(done, total))


def _summary(audit: Audit) -> Content:
    style = BAD if any(item.objection for item in audit.items) else WARN if audit.is_flagged else ""
    extent, _, found = audit.summary.partition(": ")
    return text((f"{extent}: ", "bold"), (found, f"bold {style}".strip()))


def _has_tasks(audit: Audit) -> bool:
    return any(item.subject is Subject.TASK for item in audit.items)


def _group(item: model.Item) -> str:
    names = {Subject.TASK: "Not flagged", Subject.DELETED: "Deleted from the list"}
    return "Look at these first" if item.is_flagged else names.get(item.subject, _BESIDE)


class _Rows:
    def __init__(self, audit: Audit, run: Detail, now: datetime) -> None:
        self._audit, self._run, self._now = audit, run, now
        self._repository = find_repository(run.path)
        self._own = (
            f"{os.path.relpath(run.path, self._repository.root if self._repository else run.project)}/"
        )
        tasks = [item for item in audit.items if item.subject is Subject.TASK]
        self._id_width = id_width(item.id for item in audit.items)
        self._review_width = max((len(item.review) for item in tasks), default=0)
        self._size_width = max((self._size(item).cell_length for item in tasks), default=0)

    def items(self) -> Iterator[Item]:
        gaps = self._audit.not_checked
        for name, items in groupby(self._audit.items, _group):
            if gaps and name != "Look at these first":
                yield _not_checked(gaps)
                gaps = ()
            if name != _BESIDE or _has_tasks(self._audit):
                yield heading(name)
            yield from map(self._item, items)
        if gaps:
            yield _not_checked(gaps)

    def _item(self, item: model.Item) -> Item:
        is_task = item.subject is Subject.TASK
        lead, tail = mark(item), self._size(item)
        if item.id:
            lead = text(lead, (f"{item.id:<{self._id_width}} ", "bold"))
        if is_task:
            review = column(
                coloured(item.review) or muted("-"), self._review_width and self._review_width + 1
            )
            tail = text(review, " " * (self._size_width - tail.cell_length), tail)
        opens = self._patch(self._repository, item) if self._repository else None
        return Item(
            Cells(lead, (item.title, f"strike {MUTED}" if item.subject is Subject.DELETED else ""), tail),
            partial(evidence, item, self._now, self._own, self._run.past_contents),
            item.label,
            item.ref,
            task=item.name if is_task else "",
            opens=("Patch", opens) if opens else None,
            tags=item.flags,
            key=(
                item.subject,
                item.id,
                "" if item.subject in (Subject.STRAY, Subject.BRANCH) else item.title,
            ),
        )

    def _size(self, item: model.Item) -> Content:
        if item.changed_files:
            return sizes(item.changed_files)
        return muted("no commit" if self._repository and item.subject is Subject.TASK and item.done else "")

    def _patch(self, repository: Repository, item: model.Item) -> Callable[[], Dialog] | None:
        if item.span and item.files:
            return partial(span_view, repository, item.span, item.files, self._run.path, item.title)
        cited = {doubt.commit for doubt in item.doubts}
        changes = sorted(item.changes, key=lambda change: change.commit.sha not in cited)[:_MOST_COMMITS]
        labels = {change.commit.sha: change.commit.label for change in changes}
        return partial(commits_view, repository, labels, self._run.path, item.label) if labels else None


def _not_checked(gaps: Sequence[str]) -> Item:
    page: Page = [*(Cells(("· ", WARN), gap) for gap in gaps), "", muted(CAVEAT)]
    label = Cells(("· ", WARN), (f"{plural(len(gaps), 'thing')} could not be checked", WARN))
    return Item(label, lambda: page, "Not checked", key="not checked")
