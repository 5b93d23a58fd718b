"""All that the audit knows of one task: the doubts, what it asked then and now, its verdicts and commits."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from textual.content import Content

from reviewtop.model.audit import Asked, Change, Item, Said, Subject
from reviewtop.model.commits import FileChange
from reviewtop.model.text import capitalised, plural
from reviewtop.model.times import wall_time
from reviewtop_tui.dialogs.evidence import PastContents, part_of_a_task, sources, unfenced
from reviewtop_tui.dialogs.patch import file_row, sizes
from reviewtop_tui.widgets.cells import Cells, Line, Page
from reviewtop_tui.widgets.rewording import rewording
from reviewtop_tui.widgets.style import ACCENT, BAD, DOUBT, MUTED, WARN, colour, muted, text

_MOST_FILES, _MOST_BRANCH_FILES, _MOST_COMMITS = 5, 300, 100
_LONG_NOTE = 1000  # such as a whole report, which would bury the verdicts and commits


def mark(item: Item) -> Content:
    if item.objection:
        return text(("■ ", f"bold {BAD}"))
    if item.doubts:
        return text((DOUBT, f"bold {WARN}"))
    # A tick in green would say that it was verified.
    return muted("✓ " if item.done else "○ " if item.subject is Subject.TASK else "  ")


def evidence(item: Item, now: datetime, own: str, past: PastContents) -> Page:
    """`own` starts the paths of the run's own files, which are listed after the code."""
    kept = [a for a in item.asked if not (a.was_reworded or a.changed_after_its_tick or a.label == "Title")]
    criteria = ("", [part_of_a_task(part.label, part.now) for part in kept if part.is_criterion])
    written = [
        (len(words) > _LONG_NOTE, part_of_a_task(label * (label != "Note"), words))
        for label, words in item.notes
    ]
    quoted_in_part = (doubt.ref for doubt in item.doubts if doubt.ref and "…”" in doubt.message)
    notes = ("Notes", [note for is_long, note in written if not is_long])
    sections: list[tuple[str, Page]] = [
        ("", [Cells(("■ ", f"bold {BAD}"), (item.objection, BAD))] if item.objection else []),
        *(("", [Cells((DOUBT, f"bold {WARN}"), (doubt.message, WARN))]) for doubt in item.doubts),
        *_changes_of_wording(item.asked),
        # A doubt often quotes a note, which a long Verify would push out of sight.
        *((notes, criteria) if item.doubts else (criteria, notes)),
        ("Reviews", list(_verdicts(item.verdicts, now))),
        ("Commits", list(_commits(item.own_changes, now, own))),
        (
            "Later changes to its files",
            list(_commits([c for c in item.changes if not c.is_its_own], now, own)),
        ),
        ("", [muted(item.whole_story)] if item.whole_story else []),
        (
            "The rest of the task",
            [part_of_a_task(part.label, part.now) for part in kept if not part.is_criterion],
        ),
        ("As it is written", sources(quoted_in_part, past, 0)[1:]),
        ("Longer notes", [note for is_long, note in written if is_long]),
        ("", list(_files(item.files, _MOST_BRANCH_FILES, "", own))),
    ]
    page: list[Line] = []
    for title, lines in sections:
        page += ["", *([(title, "bold")] if title else []), *lines] if lines else []
    return page[1:]


def _changes_of_wording(asked: Sequence[Asked]) -> Iterator[tuple[str, Page]]:
    for part in sorted(asked, key=lambda part: not part.is_criterion):
        if part.was_reworded:
            fate = _fate(part.first, part.at_tick)
            yield (
                f"{part.label}, {fate} by the time of its tick",
                rewording(unfenced(part.first), unfenced(part.at_tick)),
            )
        if part.changed_after_its_tick:
            fate = _fate(part.at_tick, part.now)
            yield (
                f"{part.label}, {fate} after its tick",
                rewording(unfenced(part.at_tick), unfenced(part.now)),
            )


def _fate(before: str, after: str) -> str:
    return "changed" if before and after else "removed" if before else "added"


def _verdicts(verdicts: Sequence[Said], now: datetime) -> Iterator[Line]:
    for place, said in enumerate(verdicts):
        style = f"{'strike' if said.erased else 'bold'} {colour(said.status)}".strip()
        is_repeat = place and said.text and said.text == verdicts[place - 1].text
        notes = (f"  {wall_time(said.time, now)}" if said.time else "") + (
            ", the same words" if is_repeat else ""
        )
        erased = ("  later edited away" if said.erased else "", WARN)
        status = (said.status.replace("_", " "), style)
        yield Cells("", text(status, muted(notes), erased), muted(said.ref.label if said.ref else ""))
        if said.text and not is_repeat:
            yield Cells("  ", unfenced(said.text))


def _commits(changes: Sequence[Change], now: datetime, own: str) -> Iterator[Line]:
    for change in changes[:_MOST_COMMITS]:
        commit, indent = change.commit, " " * 8
        yield Cells((f"{commit.sha[:7]} ", ACCENT), commit.subject, sizes(change.files))
        about = "; ".join(filter(None, (wall_time(commit.time, now), change.why)))
        late = ("After the review. " if change.after_review else "", WARN)
        yield Cells(indent, text(late, (capitalised(about), MUTED)))
        yield from _files(change.files, _MOST_FILES, indent, own)
    if len(changes) > _MOST_COMMITS:
        yield muted(f"and {plural(len(changes) - _MOST_COMMITS, 'more commit')}")


def _files(files: Sequence[FileChange], most: int, indent: str, own: str) -> Iterator[Line]:
    largest = sorted(files, key=lambda file: (file.path.startswith(own), -file.added - file.removed))
    yield from (file_row(file, indent) for file in largest[:most])
    if len(files) > most:
        yield Cells(indent, muted(f"and {plural(len(files) - most, 'more file')}"))
