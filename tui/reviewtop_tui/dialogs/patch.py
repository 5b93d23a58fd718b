"""The patch of some commits, or of a whole branch: its files, and the selected one's changes beside them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from textual.content import Content

from reviewtop.io.git import Repository
from reviewtop.model.commits import FileChange
from reviewtop.model.text import one_line, plural
from reviewtop_tui.background import in_background
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.browser import Browser, Item
from reviewtop_tui.widgets.cells import Cells, Line, Page, as_text
from reviewtop_tui.widgets.style import ACCENT, BAD, GOOD, MUTED, WARN, muted, text

_MOST_LINES = 5000
_LONGEST_LINE = 1000
_MOST_FILES_INLINE, _MOST_LINES_INLINE = 4, 150
_LINE_STYLES = {"+": GOOD, "-": BAD, "@": ACCENT, "\\": MUTED}


class PatchView(Browser):
    search_hint = "Show only the files with these words"

    def __init__(self, title: str, read: Callable[[], list[Item]]) -> None:
        super().__init__(title, "Files", share=0.34)
        self._read = read

    def on_mount(self) -> None:
        def show(items: list[Item]) -> None:
            self.show(items, next((n for n, item in enumerate(items) if item.tags), 0))

        in_background(self, self._read, show)

    def as_text(self) -> str:
        return as_text(self.panes.preview.page)


def commits_view(repository: Repository, labels: Mapping[str, str], run_folder: Path, of: str = "") -> Dialog:
    """`labels` has each commit by its id."""

    def read() -> list[Item]:
        items, changes = [], repository.changes(list(labels))
        for sha, label in labels.items():
            files, (short, _, subject) = (
                _in_order(repository, changes.get(sha, ()), run_folder),
                label.partition(" "),
            )
            row = Cells((f"{short} ", ACCENT), (subject, "bold"))
            items.append(Item(row, partial(_message, repository, sha, files), "The commit's message"))
            items += _file_items(repository, sha, None, files, "  ")
        return items

    count = plural(len(labels), "commit")
    several = of if of.startswith(count) else f"{count}: {of}"
    return PatchView(f"Commit {next(iter(labels.values()))}" if len(labels) == 1 else several, read)


def span_view(
    repository: Repository, span: tuple[str, str], files: Sequence[FileChange], run_folder: Path, title: str
) -> Dialog:
    ordered = _in_order(repository, files, run_folder)
    return PatchView(title, lambda: list(_file_items(repository, span[1], span[0], ordered, "")))


def commit_in_brief(repository: Repository, sha: str, run_folder: Path) -> Page:
    """Its message, and the start of its patch."""
    files = _in_order(repository, repository.changes([sha]).get(sha, ()), run_folder)
    lines = list(_message(repository, sha, files))
    for file in files[:_MOST_FILES_INLINE]:
        lines += ["", (one_line(file.path), "bold"), *_patch(repository, sha, None, file, _MOST_LINES_INLINE)]
    return lines


def sizes(files: Sequence[FileChange]) -> Content:
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return text((f"+{added:,}", GOOD if added else MUTED), " ", (f"-{removed:,}", BAD if removed else MUTED))


def file_row(file: FileChange, indent: str = "") -> Cells:
    """The name first, since a long path would lose it."""
    folder, _, name = one_line(file.path).rpartition("/")
    return Cells(indent, text(name, muted(f"  {folder}" if folder else "")), sizes([file]), verbatim=True)


def _in_order(repository: Repository, files: Sequence[FileChange], run_folder: Path) -> list[FileChange]:
    """The code first, then the run's tasks, its other files, and its hidden ones."""

    def place(file: FileChange) -> tuple[bool, ...]:
        path = repository.root / file.path
        is_own = path.is_relative_to(run_folder.parent)
        return is_own, is_own and path.stem != "tasks", is_own and path.name.startswith(".")

    return sorted(files, key=place)


def _file_items(
    repository: Repository, sha: str, base: str | None, files: Sequence[FileChange], indent: str
) -> Iterator[Item]:
    for file in files:
        path, read = one_line(file.path), partial(_patch, repository, sha, base, file, _MOST_LINES)
        yield Item(file_row(file, indent), read, path, tags=[path.casefold()])


def _message(repository: Repository, sha: str, files: Sequence[FileChange]) -> Page:
    subject, _, body = repository.message(sha)[:50_000].partition("\n")
    return [(subject, "bold"), *([body] if body else []), "", *map(file_row, files[:200])]


def _patch(repository: Repository, sha: str, base: str | None, file: FileChange, most: int) -> Page:
    lines = repository.patch(sha, file.path, base).split("\n")
    shown: list[Line] = []
    for line in lines[:most]:
        words = line[:_LONGEST_LINE].expandtabs(4) + ("…" if len(line) > _LONGEST_LINE else "")
        style = _LINE_STYLES.get(line[:1], "")
        sign, rest = (f"{words[:1]} ", words[1:]) if words[:1] in ("+", "-", " ") else ("", words)
        shown.append(Cells((sign, style), (rest, style), verbatim=True))
    if len(lines) > most:
        command = f"git diff {base[:10]} {sha[:10]}" if base else f"git show {sha[:10]}"
        where = f": see {command}" if most == _MOST_LINES else ""
        shown.append((f"{len(lines) - most:,} more lines{where}", WARN))
    return shown
