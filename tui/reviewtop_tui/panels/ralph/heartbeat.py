"""Panel 3: the heartbeat's age against its limit, or why there is none."""

from datetime import datetime, timedelta

from textual.content import Content

from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.parse.files import SIGNALS
from reviewtop.formats.ralph.parse.signals import HEARTBEATS, Heartbeats
from reviewtop.model.text import capitalised
from reviewtop.model.times import EARLIEST, MINUTE, exact_span, parse_time, span, wall_time
from reviewtop.runs.detail import Detail
from reviewtop.runs.tasks import role
from reviewtop_tui.dialogs.ralph import ralph_case
from reviewtop_tui.panels.base import PanelView, TextPanel
from reviewtop_tui.panels.executor import ExecutorPanel
from reviewtop_tui.widgets.style import BAD, FAINT, GOOD, MUTED, WARN, colour, field, gauge, muted, text
from reviewtop_tui.widgets.wording import agent_line

# The bar runs to one and a half times the limit.
_LIMIT_AT = 2 / 3
_BANDS = ((0.4, GOOD), (_LIMIT_AT, WARN), (1.0, BAD))


class HeartbeatPanel(TextPanel[RalphCase]):
    number, label = 3, "Heartbeat"
    shows_ages = True

    def subject(self, run: Detail) -> RalphCase | None:
        return case if (case := ralph_case(run)) and case.sends_heartbeats else None

    def view(self, run: RalphCase, now: datetime, width: int, height: int) -> PanelView:
        heartbeat, limit = run.heartbeat, run.facts.settings.stale_after
        beat, age = heartbeat.event, heartbeat.age(now)
        assert beat, "it applies only to a run with heartbeats"
        word = "FRESH" if heartbeat.fresh else "STALE"
        style = MUTED if run.life.finished and not heartbeat.fresh else colour(word)
        own = run.facts.last_from_executor
        words = (
            text((f"“{own.reason}”", "italic")) if own and own.reason else muted("No words from the executor")
        )
        if age is None or not beat.time:
            summary = text(("unusable timestamp ", WARN), beat.timestamp)
            lines = [summary, muted("The reviewer tries no earlier one.")]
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
                    f"{beat.name} {wall_time(beat.time, now)}",
                    muted(f" on {beat.task}" if beat.task else ""),
                )
            )
        lines += [agent_line(agent, now) for agent in run.evidence.agents[:2]]
        if beat.on_behalf:
            lines.append(field("From", "reviewtop, with --beat"))
        elif role(beat.sender) != "executor":
            lines.append(field("From", (f"{beat.sender or 'nobody named'}, not the executor", WARN)))
        lines.append(text(words))
        if (
            (sign := run.life.executor)
            and not heartbeat.fresh
            and sign.time > (beat.time or EARLIEST) + MINUTE
        ):
            lines.append(field("Since", f"{sign.what} {run.ago(sign.time)} ago"))
        if age is not None and age < 3 * limit:
            lines.append(_pulse(run.files.signals.heartbeats, now, 3 * limit, min(width, 61)))
        small = "" if age is None else _freshness(age, limit, 10, faded=style == MUTED)[0]
        brief = text(small, (f" {word} ", f"bold {style}"), summary, "  ", words)
        return PanelView(word, style, lines, brief, beat.ref)


def _freshness(age: timedelta, limit: timedelta, width: int, faded: bool) -> list[Content]:
    cells = max(6, (width - 1) // 3 * 3)
    mark, label = cells * 2 // 3, span(limit)
    scale = "0".ljust(mark - len(label) // 2) + f"{label} limit"
    return [gauge(age / limit * _LIMIT_AT, cells, ((1.0, FAINT),) if faded else _BANDS, [mark]), muted(scale)]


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


class RalphExecutorPanel(ExecutorPanel[RalphCase]):
    def subject(self, run: Detail) -> RalphCase | None:
        return ralph_case(run)

    def notes(self, run: RalphCase) -> list[Content]:
        return [muted(why)] if (why := _why_no_heartbeats(run)) else []


def _why_no_heartbeats(run: RalphCase) -> str:
    """Only where one might expect them."""
    files, beat = run.files, run.heartbeat
    if SIGNALS in files.not_recorded | files.unreadable:
        return capitalised(files.absence(SIGNALS))
    if beat.time:
        return f"Its heartbeats ended {run.ago(beat.time)} ago"
    if any(signal in HEARTBEATS for message in files.chat.messages[-50:] for signal in message.signals):
        return "It writes ALIVE only in chat, where the reviewer's gate does not look"
    return ""
