"""A chain's hops, each in full or compared with the one before."""

from datetime import datetime
from functools import partial

from textual.content import Content

from reviewtop.ccb.model import ChainRun, Hop, HopVerdict, Reply, Request
from reviewtop.ccb.rules.dispute import compare_hops
from reviewtop.model.times import span
from reviewtop_tui.dialogs.base import Browser, Dialog, Item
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
    stack,
    text,
)


def hop_line(hop: Hop, now: datetime) -> Content:
    took = hop.duration or (now - hop.asked_at if hop.asked_at and not hop.reply else None)
    verdict = column(
        coloured(hop.verdict) if hop.verdict else ("awaited", ACCENT), len(HopVerdict.REWORK_REQUIRED)
    )
    retries = f", {hop.attempts} attempts" if hop.attempts > 1 else ""
    return text((f"Hop {hop.number}  ", "bold"), verdict, muted(f"  {span(took) if took else ''}{retries}"))


def hop_in_full(hop: Hop) -> Content:
    return stack((*_reply(hop.reply, hop.reviewer), "", *_request(hop.request)))


def comparison(lines: list[str]) -> Content:
    return stack((line, {"+": GOOD, "-": BAD}.get(line[:1], MUTED)) for line in lines)


def _request(request: Request) -> list[Part]:
    lines: list[Part] = [("Request", "bold")]
    for part in request.fields:
        absent = (
            text(("MISSING", f"bold {WARN}")) if part.missing else muted("" if part.present else "cut off")
        )
        first, *others = part.values or (absent,)
        lines += [text(muted(f"{part.label:<32}"), first), *(f"{'':<32}{value}" for value in others)]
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


def hop_list(run: ChainRun, selected: Hop, now: datetime, comparing: bool = False) -> Dialog:
    def compare(before: Hop, after: Hop) -> Content:
        return comparison(compare_hops(before, after))

    width = max(hop_line(hop, now).cell_length for hop in run.hops) + 2
    items = [
        Item(
            text(column(hop_line(hop, now), width), next(iter(hop.findings), "")),
            partial(hop_in_full, hop),
            hop.reply.ref if hop.reply else hop.ref,
            hop.answered_at or hop.asked_at,
            partial(compare, before, hop) if before else None,
        )
        for before, hop in zip((None, *run.hops), run.hops, strict=False)
    ]
    return Browser(f"Hops: {run.name}", Content(), items, selected.number - 1, comparing)
