"""One commit's patch, a file at a time."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from reviewtop.io.git import Repository
from reviewtop.model.commits import FileChange
from reviewtop.model.text import one_line
from reviewtop_tui import keys
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.widgets.pages import Pages
from reviewtop_tui.widgets.rows import RowList
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, WARN, Part, muted, spread, stack, text

_MOST_LINES = 5000
_LONGEST_LINE = 1000
_LINE_STYLES = {"+": GOOD, "-": BAD, "@": ACCENT}


class PatchView(Dialog):
    DEFAULT_CLASSES = "-full"
    DEFAULT_CSS = """
    PatchView {
        & #files { max-height: 25%; }
        & #patch { border-top: solid $foreground 22%; border-title-color: $foreground 60%; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = keys.bindings("reader", "pager")

    def __init__(self, repository: Repository, sha: str, label: str, run_folder: Path) -> None:
        super().__init__(f"Commit {label}")
        self._repository, self._sha, self._run_folder = repository, sha, run_folder
        # None stands for the commit's message.
        self._files = RowList[FileChange | None](_file_row, id="files")
        self._files.can_focus = False
        self._patch = Pages(id="patch")

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._files
            yield self._patch

    def on_mount(self) -> None:
        self.offer(copy=True)
        in_background(self, self._changes, self._list_files)

    def on_row_list_moved(self) -> None:
        self._load()

    def action_turn(self, step: int) -> None:
        self._files.action_move(step)

    def action_copy(self) -> None:
        self.copy(self._patch.content.plain)

    def _changes(self) -> list[FileChange]:
        changes, root = self._repository.changes([self._sha]).get(self._sha, ()), self._repository.root
        # The code first, and the run's own files last.
        return sorted(
            changes, key=lambda change: (root / change.path).is_relative_to(self._run_folder.parent)
        )

    def _list_files(self, changes: list[FileChange]) -> None:
        self._files.styles.height = len(changes) + 1
        self._files.show([None, *changes], min(1, len(changes)))
        self._load()

    def _load(self) -> None:
        position, change = self._files.cursor, self._files.current

        def show(content: Content) -> None:
            self._patch.show(content)
            self.offer(copy=True, **{"turn(-1)": "Previous file", "turn(1)": "Next file"})
            place = f"file {position} of {len(self._files.rows) - 1}" if change else "message"
            self._patch.border_title = Content(place)

        in_background(self, partial(self._read, change), show, instead_of="file")

    def _read(self, change: FileChange | None) -> Content:
        text = (
            self._repository.patch(self._sha, change.path) if change else self._repository.message(self._sha)
        )
        lines = text.split("\n")
        shown: list[Part] = [
            (
                line[:_LONGEST_LINE].expandtabs(4) + ("…" if len(line) > _LONGEST_LINE else ""),
                _LINE_STYLES.get(line[:1], "") if change else "",
            )
            for line in lines[:_MOST_LINES]
        ]
        if len(lines) > _MOST_LINES:
            shown.append((f"{len(lines) - _MOST_LINES:,} more lines: see git show {self._sha[:10]}", WARN))
        return stack(shown)


def _file_row(change: FileChange | None, width: int) -> Content:
    if not change:
        return muted("The commit's message")
    counts, path = text((f"+{change.added}", GOOD), " ", (f"-{change.removed}", BAD)), one_line(change.path)
    room = width - counts.cell_length - 2
    return spread(text(path if len(path) <= room else f"…{path[1 - room :]}"), counts, width)
