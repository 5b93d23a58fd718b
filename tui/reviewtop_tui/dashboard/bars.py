"""The lines around the panels: the header, the one-sentence answer, the problems and the empty screen."""

from datetime import datetime
from pathlib import Path

from textual.content import Content

from reviewtop.model.prose import table
from reviewtop.model.summary import HOST
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import as_local, span, wall_time
from reviewtop.model.verdict import Attention, Finding, Severity
from reviewtop.runs.detail import Detail
from reviewtop.watch.discovery import looked_for
from reviewtop.watch.monitor import SWEEP_SECONDS
from reviewtop.watch.snapshot import Snapshot
from reviewtop_tui.widgets.cells import with_code
from reviewtop_tui.widgets.style import (
    ACCENT,
    BAD,
    MUTED,
    SEVERITY,
    WARN,
    attention_colour,
    muted,
    spread,
    stack,
    text,
)
from reviewtop_tui.widgets.wording import answer_lines

_MOST_BANNER_LINES = 2  # of the verdict, and again of its next step
STALLED_AFTER_SECONDS = 4.5 * SWEEP_SECONDS  # a sweep that is a little late is no stall


def tally_line(snapshot: Snapshot) -> Content:
    parts = [
        text((f"{count} {attention.label}", f"bold {BAD}"))
        if attention is Attention.NEEDS_YOU
        else text((f"{count} {attention.label.lower()}", attention_colour(attention)))
        for attention, count in snapshot.tally().items()
    ]
    parts += [muted(f"{count} {name}") for name, count in snapshot.set_aside().items()]
    return Content("  ").join(parts)


def clock_label(
    snapshot: Snapshot,
    now: datetime,
    demo_speed: int | None,
    replay_at: datetime | None,
    wide: bool,
    fixed: bool,
) -> Content:
    """Never looks calm unless the files really are being checked."""
    if replay_at:
        local = as_local(replay_at)
        day = "" if local.date() == as_local(now).date() else f"{local:%b %d} "
        return text((f" REPLAY {day}{local:%H:%M:%S}, actions off ", "bold reverse"))
    if demo_speed:
        return text((f" DEMO {demo_speed}× ", f"bold reverse {ACCENT}"), f" {wall_time(now, now)}")
    age = now - snapshot.checked_at if snapshot.checked_at else None
    if age is None or age.total_seconds() > STALLED_AFTER_SECONDS:
        return text(
            (
                f" STALLED: files {f'last checked {span(age)} ago' if age else 'not checked'} ",
                f"bold reverse {BAD}",
            )
        )
    return text(
        ("CLOCK FIXED " if fixed else "LIVE ", "bold"),
        wall_time(now, now),
        (f" · {'files ' if wide else ''}checked {span(age)} ago", MUTED),
    )


def header_line(counts: Content, place: str, state: Content, mode: str, width: int) -> Content:
    right = text((f"{mode}  " if mode else "", f"bold {WARN}"), state)
    left = text(("reviewtop", f"bold {ACCENT}"), (f"  {place}", MUTED), "   ", counts)
    if left.cell_length + right.cell_length + 2 > width:
        left = counts
    return text(left.truncate(max(1, width - right.cell_length - 1), ellipsis=True, pad=True), " ", right)


def projects_label(snapshot: Snapshot) -> str:
    projects = {(run.host, run.project) for run in snapshot.runs if run.kind != HOST}
    if len(projects) > 1:
        return plural(len(projects), "project")
    return one_line(projects.pop()[1].name, 30) if projects else ""


def banner(run: Detail, width: int) -> list[Content]:
    said = answer_lines(run, run.name if width >= 100 else "")
    return [line for each in said for line in each.lines(width, _MOST_BANNER_LINES)]


def problem_line(findings: tuple[Finding, ...], key: str, width: int) -> Content:
    if not findings:
        return Content()
    worst = findings[0]
    style = SEVERITY[worst.severity]
    mark = text(("· " if worst.severity is Severity.NOTE else "! ", f"bold {style}"), (worst.message, style))
    return spread(
        with_code(mark), text((key, f"bold {ACCENT}"), f" {plural(len(findings), 'finding')}"), width
    )


def nothing_found(searched: tuple[Path, ...]) -> Content:
    places = [muted(f"  {one_line(str(path), 400)}") for path in searched[:4]]
    if len(searched) > 4:
        places.append(muted(f"  and {len(searched) - 4} more"))
    return stack(
        (
            ("No runs here yet.", "bold"),
            "",
            "Looked for:",
            *(muted(f"  {line}") for line in table(looked_for())),
            "In:",
            *places,
            "",
            "A run that starts there will appear by itself.",
            text("To watch somewhere else:  ", ("reviewtop PATH", ACCENT)),
            text("To see a scripted run:    ", ("reviewtop demo", ACCENT)),
        )
    )
