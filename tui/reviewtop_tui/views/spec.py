"""Panels 2 to 4 for a spec run: its state, its heartbeat and its convergence."""

from datetime import datetime, timedelta

from textual.content import Content

from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.text import plural
from reviewtop.model.times import exact_span, parse_time, rough_span, span, wall_time
from reviewtop.spec.parse.files import REVIEWS, SIGNALS, STATE, TASKS
from reviewtop.spec.parse.names import role
from reviewtop.spec.parse.signals import Heartbeats
from reviewtop.spec.rules.assess import SpecRun
from reviewtop.spec.rules.convergence import Cycle
from reviewtop.spec.rules.heartbeat import Heartbeat
from reviewtop_tui.views.style import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    MUTED,
    WARN,
    PanelView,
    bar,
    colour,
    coloured,
    column,
    field,
    gauge,
    muted,
    pips,
    text,
    title,
)

# The bar runs to one and a half times the limit.
_LIMIT_AT = 2 / 3
_BANDS = ((0.4, GOOD), (_LIMIT_AT, WARN), (1.0, BAD))


def spec_panel(run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
    files, analysis, branch = run.files, run.analysis, run.around.branch
    tasks, state, current = files.tasks, files.state, files.tasks.first_open
    count = f"{tasks.done}/{tasks.total}"
    share, style = tasks.done / (tasks.total or 1), GOOD if tasks.finished else ACCENT
    if tasks.total:
        lines = [
            field("Tasks", (count, "bold"), " ", bar(share, max(4, min(40, width - 10 - len(count))), style))
        ]
        doing = text(current.label) if current else muted("none: all are checked")
        lines.append(field("Current", doing))
    else:
        doing = muted(files.absence(TASKS) or "tasks.md lists none yet")
        lines = [field("Tasks", doing)]
    pointed = tasks.pointed_at(state.task_index) if state and state.task_index is not None else None
    if current and pointed and pointed is not current:
        lines.append(field("Loop at", (pointed.label, WARN)))

    blocking = [
        text(
            (
                "~" * b.inferred + ("" if b.source in ("state", "progress") else f"{b.label}: "),
                WARN if b.inferred else BAD,
            ),
            b.reason,
        )
        for b in analysis.blockers[:20]
    ]
    if analysis.loop_gate.closed and not tasks.finished:
        blocking.insert(1, text(("loop gate closed: ", BAD), analysis.loop_gate.summary))
    unknown = SIGNALS in files.not_recorded or SIGNALS in files.unreadable
    rest = [
        field(
            "Branch",
            branch.summary if branch else muted(run.around.git_note),
        )
    ]
    if branch and branch.base:
        rest.append(field("Changes", branch.diff_summary))
    shown = blocking[: max(1, height - len(lines) - len(rest))] or [
        muted(files.absence(SIGNALS) if unknown else "nothing")
    ]
    more = f"+{len(blocking) - len(shown)}" if len(blocking) > len(shown) else ""
    lines += [field(more if n == 1 else "" if n else "Blocking", line) for n, line in enumerate(shown)] + rest
    if current and current.phase:
        lines.append(field("Stage", current.phase))
    learnings = files.progress.learnings[::-1][: max(0, height - len(lines))]
    lines += [field("" if n else "Learned", note.text) for n, note in enumerate(learnings)]

    phase = state.phase if state and state.phase else "~finished" if tasks.finished else "phase not known"
    brief = (
        text(bar(share, 10, style), f" {count}  ", blocking[0] if blocking else doing)
        if tasks.total
        else doing
    )
    note = "" if state else files.absence(STATE).replace(STATE, "state file")
    return PanelView(
        title(2, "Spec", phase), lines, brief, current.ref if current else files.ref(TASKS), note
    )


def heartbeat_panel(run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
    heartbeat, limit = run.life.heartbeat, run.analysis.policy.stale_after
    beat, age = heartbeat.event, heartbeat.age(now)
    if not beat:
        return _no_heartbeat(run, now)
    word = "FRESH" if heartbeat.fresh else "STALE"
    style = MUTED if run.files.tasks.finished and not heartbeat.fresh else colour(word)
    own = run.analysis.last_from_executor
    words = text((f"“{own.reason}”", "italic")) if own and own.reason else muted("none from the executor")
    if age is None or not beat.time:
        summary = text(("unusable timestamp ", WARN), beat.timestamp)
        lines = [summary, muted("The gate does not fall back on an earlier one.")]
    else:
        summary = text(
            (exact_span(age) + " old" if age >= timedelta() else f"{span(-age)} ahead", f"bold {style}")
        )
        countdown = (
            f"stale in {exact_span(limit - age)}"
            if heartbeat.fresh
            else f"stale since {wall_time(beat.time + limit, now)}"
        )
        summary = text(summary, muted(f" · {countdown}"))
        lines = [summary, *_freshness(age, limit, min(width, 61), faded=style == MUTED)]
        lines.append(
            field(
                "Last",
                f"{beat.name} at {wall_time(beat.time, now)}",
                muted(f" task {beat.task}" * bool(beat.task)),
            )
        )
    if role(beat.sender) != "executor":
        lines.append(field("From", (f"{beat.sender or 'nobody named'}, not the executor", WARN)))
    lines.append(text(words))
    if age is not None and age < 3 * limit:
        lines += [Content()] * (height - len(lines) > 2) + [
            _pulse(run.files.signals.heartbeats, now, 3 * limit, min(width, 61))
        ]
    small = "" if age is None else _freshness(age, limit, 10, faded=style == MUTED)[0]
    brief = text(small, (f" {word} ", f"bold {style}"), summary, "  ", words)
    return PanelView(title(3, "Heartbeat", word, style), lines, brief, beat.ref)


def convergence_panel(run: SpecRun, now: datetime, width: int, height: int) -> PanelView:
    convergence, files = run.analysis.convergence, run.files
    issue = convergence.issue
    if not issue:
        said = (
            "No task has an open issue."
            if files.reviews
            else f"Nothing to count: {files.absence(REVIEWS) or 'no reviews yet'}."
        )
        lines = [text(pips(0, ROUND_LIMIT)), text(said)]
        past = [cycle for history in convergence.histories.values() for cycle in history.cycles]
        if past:
            deferred = sum(cycle.deferred for cycle in past)
            lines.append(muted(f"Earlier: {plural(len(past) - deferred, 'round')}, {deferred} deferred."))
        elif not files.reviews:
            lines = [
                lines[0],
                text("Nothing to count:"),
                muted(f"{files.absence(REVIEWS) or 'no reviews yet'}."),
            ]
        return PanelView(title(4, "Convergence", f"0 of {ROUND_LIMIT}"), lines, muted(said))
    count = f"~{issue.rounds} of {ROUND_LIMIT}"
    style = BAD if issue.rounds >= ROUND_LIMIT else WARN if issue.rounds else ""
    track = text(
        pips(issue.rounds, ROUND_LIMIT, style),
        ("→ DEADLOCK", BAD if style == BAD else MUTED),
        f"  task {issue.task_id}",
    )
    others = len(convergence.issues) - 1
    lines = [
        track,
        *(cycle_row(cycle, now) for cycle in issue.open_cycles[::-1][: height - 1 - bool(others)]),
    ]
    lines += [muted("Released: counting starts afresh.")] * (not issue.open_cycles)
    lines += [muted(f"and {plural(others, 'other open issue')}")] * bool(others)
    brief = text(
        pips(issue.rounds, ROUND_LIMIT, style),
        (count, style),
        f" on task {issue.task_id}",
        muted(f", {issue.deferrals} deferred (derived)"),
    )
    return PanelView(
        title(4, "Convergence", count, style),
        lines,
        brief,
        issue.reviews[-1].ref,
        "~ derived from the reviews",
    )


def cycle_row(cycle: Cycle, now: datetime) -> Content:
    when = wall_time(cycle.time, now) if cycle.time else "undated"
    outcome = text(("deferred", ACCENT)) if cycle.deferred else text((f"counted #{cycle.rounds}", WARN))
    return text(
        muted(f"{when:<8} "),
        column(coloured(cycle.label[:4]), 5),
        column(outcome, 11),
        muted(_gate_word(cycle)),
    )


def _gate_word(cycle: Cycle) -> str:
    heartbeat = cycle.heartbeat or Heartbeat("fresh" if cycle.deferred else "stale")
    return "no beat" if heartbeat.state == "absent" else heartbeat.state * bool(cycle.time)


def _no_heartbeat(run: SpecRun, now: datetime) -> PanelView:
    files, latest = run.files, run.life.latest
    known = SIGNALS not in files.not_recorded and SIGNALS not in files.unreadable
    lines = (
        [text("This run sends no heartbeats."), muted("That is normal, and not a fault.")]
        if known
        else [muted(files.absence(SIGNALS))]
    )
    seen = f"{latest.what} {rough_span(now - latest.time)} ago" if latest else "nothing is dated"
    changes = sorted(
        (c for c in run.around.changes if c.time <= now), key=lambda change: change.time, reverse=True
    )
    lines += [Content(), *(text(muted(f"{rough_span(now - c.time):>6} ago  "), c.name) for c in changes[:4])]
    return PanelView(
        title(3, "Heartbeat", "NONE", MUTED),
        lines,
        text(("NONE  ", f"bold {MUTED}"), seen),
        note="last file changes" * bool(changes),
    )


def _freshness(age: timedelta, limit: timedelta, width: int, faded: bool) -> list[Content]:
    cells = max(6, (width - 1) // 3 * 3)
    mark, label = cells * 2 // 3, span(limit)
    scale = "0".ljust(mark - len(label) // 2) + f"{label} limit"
    return [gauge(age / limit * _LIMIT_AT, cells, ((1.0, FAINT),) if faded else _BANDS, mark), muted(scale)]


def _pulse(beats: Heartbeats, now: datetime, window: timedelta, width: int) -> Content:
    """The recent heartbeats, each at its time."""
    start = f"-{span(window)} "
    cells = max(4, width - len(start) - 4)
    ages = (now - time for stamp in beats.timestamps[-200:] if (time := parse_time(stamp)))
    hit = {int(age / window * cells) for age in ages}
    return text(
        muted(start),
        *(("●", GOOD) if cell in hit else ("·", FAINT) for cell in reversed(range(cells))),
        muted(" now"),
    )
