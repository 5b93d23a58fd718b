"""A whole run in a few lines: its stretches, its progress and its figures."""

from datetime import datetime

from textual.content import Content

from reviewtop.model.events import Mark
from reviewtop.model.times import wall_time
from reviewtop.runs.history.overview import Overview
from reviewtop_tui.widgets.style import ACCENT, BAD, FAINT, GOOD, MUTED, WARN, muted, text

MARKS = {Mark.DEFERRAL: ("◇", ACCENT), Mark.ROUND: ("◆", WARN), Mark.ESCALATION: ("■", BAD)}
_STATES = {"none": ("·", FAINT), "fresh": ("━", GOOD), "stale": ("┅", WARN), "blocked": ("▓", BAD)}
_HEIGHTS = "▁▂▃▄▅▆▇█"
_LABEL = 7


def overview_lines(overview: Overview, width: int, now: datetime, with_figures: bool) -> list[Content]:
    cells = overview.cells(width - _LABEL)
    run = text(*(MARKS[cell.mark] if cell.mark else _STATES[cell.state] for cell in cells))
    done = "".join(" " if cell.done is None else _HEIGHTS[round(cell.done * 7)] for cell in cells)
    lines = (
        [text(muted("run".ljust(_LABEL)), run)]
        if overview.fresh or overview.blocked or overview.marks
        else []
    )
    if len(overview.tallies) > 1 and done.strip():
        lines.append(text(muted("done".ljust(_LABEL)), (done, "$primary 70%")))
    if not lines:
        return []
    first, last = wall_time(overview.start, now), wall_time(overview.end, now)
    kinds = [
        (_STATES[state], state)
        for state in ("fresh", "stale", "blocked")
        if any(c.state == state for c in cells)
    ]
    kinds += [(MARKS[mark], mark) for mark in Mark if any(cell.mark is mark for cell in cells)]
    room = width - _LABEL - len(first) - len(last)
    while kinds and sum(len(name) + 4 for _, name in kinds) > room:
        del kinds[0]  # the marks are harder to guess than the stretches
    legend = Content("  ").join(text(glyph, (f" {name}", MUTED)) for glyph, name in kinds)
    lines.append(
        text(" " * _LABEL, muted(first), " " * ((room - legend.cell_length) // 2), legend).truncate(
            width - len(last), pad=True
        )
        + muted(last)
    )
    if with_figures:
        figures = [text(muted(f"{name} "), value) for name, value in overview.figures.rows()]
        for figure in figures:
            if figure is figures[0] or lines[-1].cell_length + figure.cell_length + 3 > width:
                lines.append(text(" " * _LABEL, figure))
            else:
                lines[-1] = text(lines[-1], "   ", figure)
    return [*lines, Content()]
