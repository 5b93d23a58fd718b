"""Panel 6: a timeline row, and the run at a glance."""

from datetime import datetime

from textual.content import Content

from reviewtop.model.text import one_line
from reviewtop.model.times import wall_time
from reviewtop.model.verdict import Basis, Kind, Mark, Moment
from reviewtop.spec.rules.overview import Glance
from reviewtop_tui.views.style import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    MUTED,
    WARN,
    colour,
    column,
    muted,
    spread,
    text,
)

_MARKS = {Mark.DEFERRAL: ("◇", ACCENT), Mark.ROUND: ("◆", WARN), Mark.ESCALATION: ("■", BAD)}
_STATES = {"none": ("·", FAINT), "fresh": ("━", GOOD), "stale": ("┅", WARN), "blocked": ("▓", BAD)}
_HEIGHTS = "▁▂▃▄▅▆▇█"
_LABEL = 7
BASES = {
    Basis.SEEN: "when reviewtop saw it arrive",
    Basis.LOGGED: "as logged",
    Basis.COMMIT: "the time of its commit",
    Basis.DERIVED: "derived",
    Basis.CLAIMED: "only claimed by the agent",
    Basis.UNKNOWN: "no time is known",
}


def moment_row(moment: Moment, width: int, now: datetime, unseen: bool, dated: bool) -> Content:
    when = wall_time(moment.time, now) if moment.time else "undated"
    first, space, rest = moment.text.partition(" ")
    routine = moment.kind is Kind.HEARTBEAT or moment.agent == "reviewtop"
    said = muted(moment.text) if routine else text((first, colour(first)), space, rest)
    if moment.mark:
        glyph, style = _MARKS[moment.mark]
        said = text((f"{glyph} {moment.text}", style))
    line = text(
        ("•" * unseen, ACCENT),
        muted(f"{when:>{12 if dated else 8}}{'~' if moment.basis.unsure else ' '} "),
        column(muted(_short_name(moment.agent or moment.kind)), 10),
        said,
    )
    return spread(line, muted(moment.ref.label), width) if moment.ref and width >= 96 else line


def glance_lines(glance: Glance, width: int, now: datetime, with_figures: bool) -> list[Content]:
    cells = glance.cells(width - _LABEL)
    run = text(*(_MARKS[cell.mark] if cell.mark else _STATES[cell.state] for cell in cells))
    done = "".join(" " if cell.done is None else _HEIGHTS[round(cell.done * 7)] for cell in cells)
    lines = [text(muted("run".ljust(_LABEL)), run)] * bool(glance.fresh or glance.blocked or glance.marks)
    lines += [text(muted("done".ljust(_LABEL)), (done, "$primary 70%"))] * (len(glance.tallies) > 1)
    if not lines:
        return []
    first, last = wall_time(glance.start, now), wall_time(glance.end, now)
    kinds = [
        (_STATES[state], state)
        for state in ("fresh", "stale", "blocked")
        if any(c.state == state for c in cells)
    ]
    kinds += [(_MARKS[mark], mark) for mark in Mark if any(cell.mark is mark for cell in cells)]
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
        figures = [text(muted(f"{name} "), value) for name, value in glance.figures.rows()]
        for figure in figures:
            if figure is figures[0] or lines[-1].cell_length + figure.cell_length + 3 > width:
                lines.append(text(" " * _LABEL, figure))
            else:
                lines[-1] = text(lines[-1], "   ", figure)
    return [*lines, Content()]


def _short_name(agent: str) -> str:
    return "coord." if agent == "coordinator" else one_line(agent, 9)
