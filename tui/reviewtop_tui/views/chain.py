"""Panels 2 to 4 for a chain: the request, the daemon and the rework count. And a hop in full."""

from datetime import datetime

from textual.content import Content

from reviewtop.chain.model import ChainRun, DaemonState, Hop, HopVerdict, Reply, Request, Stage, Terminal
from reviewtop.model.text import one_line, plural
from reviewtop.model.times import exact_span, span, wall_time
from reviewtop.model.verdict import Attention
from reviewtop_tui.views.style import (
    ACCENT,
    BAD,
    GOOD,
    MUTED,
    WARN,
    PanelView,
    Part,
    colour,
    coloured,
    column,
    field,
    muted,
    pips,
    stack,
    text,
    title,
)

_SUMMARY_FIELDS = {"Changed": "Changed paths", "Verified": "Verification results", "Blockers": "Blockers"}


def request_panel(run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
    lines = [field("Coder", run.coder), field("Reviewer", run.reviewer)]
    if not run.hops:
        said = muted("The coder has not asked for a review.")
        return PanelView(title(2, "Request", "none"), [*lines, said], said, run.ref)
    hop = run.hops[-1]
    request = hop.request
    values = {name: one_line(", ".join(request.values(label))) for name, label in _SUMMARY_FIELDS.items()}
    lines += [field(name, value or muted("not given")) for name, value in values.items()]
    missing = request.missing_fields
    state = (
        text((f"{len(missing)} missing: {', '.join(missing)}", WARN))
        if missing
        else muted("cut short" if request.cut else "all present")
    )
    lines += [
        field("Allowed", ", ".join(run.allowed_paths or request.values("Allowed paths"))),
        field("Fields", state),
    ]
    brief = text(f"hop {hop.number} to {hop.reviewer}", muted("; fields: "), state)
    return PanelView(title(2, "Request", f"hop {hop.number}"), lines, brief, hop.ref)


def daemon_panel(run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
    daemon, wait = run.daemon, run.waiting
    # Once a chain has ended, the daemon no longer matters to it.
    style = MUTED if run.terminal or daemon.state is DaemonState.NOT_RECORDED else colour(daemon.state.value)
    beat = f"{exact_span(now - daemon.last_heartbeat)} ago" if daemon.last_heartbeat else "not recorded"
    lines = [field("Beat", beat, muted(", limit 15s" * bool(daemon.last_heartbeat)))]
    if wait:
        who = "CCB, to continue the coder" if wait.stage is Stage.HANDOVER else wait.agent
        since = (
            f"{exact_span(now - wait.since)}, since {wall_time(wait.since, now)}"
            if wait.since
            else "not known"
        )
        lines += [
            field("Waiting", (who, "bold")),
            field("For", since),
            field("Job", "running" if wait.started else "not started"),
        ]
        brief = text(f"waiting for {who}", muted(f", {since}"))
    else:
        brief = muted("Nobody is waited for.")
        lines.append(brief)
    word = daemon.state.label.upper()
    return PanelView(
        title(3, "Daemon", word, style), lines, text((f"{word}  ", f"bold {style}"), brief), daemon.ref
    )


def rework_panel(run: ChainRun, now: datetime, width: int, height: int) -> PanelView:
    used, limit = run.rework_rounds, run.max_rework_rounds
    count = f"{used}, no limit" if limit is None else f"{used} of {limit}"
    over = limit is not None and used > limit
    track = text(
        pips(used, limit or 0, BAD if over else WARN),
        plural(used, "repair"),
        (", over the limit" * over, BAD),
    )
    ours = coloured(run.terminal) if run.terminal else muted("still in flight")
    if run.terminal is Terminal.DONE and run.verdict.attention is not Attention.DONE:
        ours = text(("claims done", WARN))
    ruling = (
        text((run.ruling.status, BAD if run.ruling.failed else ""))
        if run.ruling
        else muted("none: not in a loop")
    )
    lines = [track, field("Coder", ours), field("CCB", ruling)]
    for reason in run.ruling.failure_reasons if run.ruling else ():
        lines += muted(reason).wrap(max(width, 10))
    lines += [
        text((f"Hop {hop.number} repeats the findings before it", WARN))
        for hop in run.hops
        if hop.repeats_findings
    ]
    brief = text(count, muted("; coder: "), ours, muted("; CCB: "), ruling)
    return PanelView(
        title(4, "Rework", count, BAD if over else ""), lines, brief, run.ruling.ref if run.ruling else None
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
            muted(f" from {reviewer} ({reply.source.replace('_', ' ')}{', cut short' * reply.cut})"),
        )
    ]
    if reply.fault:
        lines += [
            (f"The reply {reply.fault.reason}.", BAD),
            *[(f"  {reply.fault.line}", BAD)] * bool(reply.fault.line),
        ]
    return [*lines, reply.text[:50_000]]
