"""A chain's hops, each in full or compared with the one before."""

from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.ccb.model import ChainRun, Hop, HopVerdict, Reply, Request
from reviewtop.ccb.rules.dispute import compare_hops
from reviewtop.model.times import span
from reviewtop_tui.dialogs.base import Dialog
from reviewtop_tui.dialogs.browser import Browser, Item
from reviewtop_tui.widgets.cells import Cells, Line, Page, labelled
from reviewtop_tui.widgets.style import (
    ACCENT,
    BAD,
    GOOD,
    MUTED,
    WARN,
    Part,
    coloured,
    column,
    muted,
    text,
)

_SHORT = {"Visible workspace identity": "Workspace", "Canonical node work packet ref": "Work packet"}


def hop_line(hop: Hop, now: datetime) -> Content:
    took = hop.duration or (now - hop.asked_at if hop.asked_at and not hop.reply else None)
    verdict = column(
        coloured(hop.verdict) if hop.verdict else ("awaited", ACCENT), len(HopVerdict.REWORK_REQUIRED)
    )
    retries = f", {hop.attempts} attempts" if hop.attempts > 1 else ""
    return text((f"Hop {hop.number}  ", "bold"), verdict, muted(f"  {span(took) if took else ''}{retries}"))


def hop_in_full(hop: Hop) -> Page:
    return [*_reply(hop.reply, hop.reviewer), "", *_request(hop.request)]


def comparison(before: Hop, after: Hop) -> Page:
    styled = ((line, {"+": GOOD, "-": BAD}.get(line[:1], MUTED)) for line in compare_hops(before, after))
    return [Cells((line[:2], style), (line[2:], style)) for line, style in styled]


def _request(request: Request) -> Page:
    lines: list[Line] = [("Request", "bold")]
    for part in request.fields:
        absent = (
            text(("MISSING", f"bold {WARN}")) if part.missing else muted("" if part.present else "cut off")
        )
        lines.append(labelled(_SHORT.get(part.label, part.label), "\n".join(part.values) or absent, 20))
    if request.missing_statuses:
        lines.append((f"The reviewer was not offered {', '.join(request.missing_statuses)}.", WARN))
    return [*lines, "", ("Request, as sent", "bold"), muted(request.text[:50_000])]


def _reply(reply: Reply | None, reviewer: str) -> list[Part]:
    if not reply:
        return [muted(f"No reply yet from {reviewer}.")]
    lines: list[Part] = [
        text(
            ("Reply", "bold"),
            muted(f" from {reviewer} ({reply.source.replace('_', ' ')}{', cut short' if reply.cut else ''})"),
        )
    ]
    if reply.fault:
        lines.append((f"The reply {reply.fault.reason}.", BAD))
        if reply.fault.line:
            lines.append((f"  {reply.fault.line}", BAD))
    return [*lines, reply.text[:50_000]]


def hop_list(run: ChainRun, selected: Hop, now: datetime) -> Dialog:
    items = [
        Item(
            hop_line(hop, now),
            partial(hop_in_full, hop),
            f"Hop {hop.number}",
            hop.reply.ref if hop.reply else hop.ref,
            hop.answered_at or hop.asked_at,
            partial(comparison, before, hop) if before else None,
        )
        for before, hop in zip((None, *run.hops), run.hops, strict=False)
    ]
    return Browser(f"Hops: {run.name}", "Hops", items, selected.number - 1, share=0.33)
