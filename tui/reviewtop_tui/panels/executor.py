"""Panel 3 of a spec run that sends no heartbeats: its last sign of life, against its quiet limit."""

from datetime import datetime, timedelta
from typing import cast

from textual.content import Content

from reviewtop.model.agents import AgentState, Role
from reviewtop.model.settings import QUIET_AFTER
from reviewtop.model.times import exact_span, rough_span, span
from reviewtop.runs.case import Case
from reviewtop.runs.detail import Detail
from reviewtop.runs.evidence import ActivityKind
from reviewtop.runs.rules.agents import describe_agent, is_overtaken, may_be_restarted
from reviewtop.runs.rules.liveness import FAST_CLOCK, AnyCase
from reviewtop_tui.panels.base import PanelView, TextPanel, case_of
from reviewtop_tui.widgets.style import BAD, GOOD, MUTED, WARN, field, gauge, muted, text
from reviewtop_tui.widgets.wording import agent_line, agent_style, process_line

# The bar runs to two and a half times the limit, so that "stopped" has room to show.
_SPAN = 2.5
_BANDS = ((1 / _SPAN, GOOD), (2 / _SPAN, WARN), (1.0, BAD))
# The border names the file, and the timeline the commit.
_IN_SHORT = {ActivityKind.WRITE: "a write", ActivityKind.COMMIT: "a commit"}
_STATE_WORDS = {AgentState.WAITING: "WAITING", AgentState.TURN_ENDED: "IDLE"}


class ExecutorPanel(TextPanel[AnyCase]):
    number, label = 3, "Executor"
    shows_ages = True

    def subject(self, run: Detail) -> AnyCase | None:
        return cast("AnyCase | None", case_of(run))

    def view(self, run: AnyCase, now: datetime, width: int, height: int) -> PanelView:
        sign, agent = run.life.executor, run.evidence.agent(Role.EXECUTOR)
        word, style = self.answer(run)
        if run.evidence.awaiting_git or not sign:
            said = muted("Reading git…" if run.evidence.awaiting_git else "No sign of it is on record.")
            return PanelView(word, style, [said], said)
        age, limit = max(now - sign.time, timedelta()), run.life.quiet_limit
        what = "its records" if sign.kind is ActivityKind.RECORD else sign.what
        ago = text((f"{exact_span(age)} ago", f"bold {style}"))
        seen = text(ago, muted(f" · {what}"))
        short = _IN_SHORT.get(sign.kind) if field("Seen", seen).cell_length > width else None
        lines = [process_line(agent)] if agent else []
        lines += [agent_line(each, now) for each in run.evidence.agents[:2]]
        lines += [field("Seen", text(ago, muted(f" · {short}")) if short else seen)]
        if run.life.live and not run.life.dormant:
            lines += _freshness(age, limit, min(width, 61))
        notes = self.notes(run)
        notes += [] if agent or run.life.finished else [muted("No session of it was found")]
        changes = sorted(
            (now - time, name) for name, time in run.evidence.written.items() if time <= now + FAST_CLOCK
        )
        room = max(0, height - len(lines) - len(notes)) if self.is_maximized else 0
        lines += [
            text(muted(f"{rough_span(age):>6} ago  "), run.files.ref(name).label)
            for age, name in changes[: room if room > 1 else 0]
        ]
        small = _freshness(age, limit, 12)[0] + " " if run.life.live and not run.life.dormant else ""
        doing = text(describe_agent(agent, now), muted("; seen "), seen) if agent else seen
        return PanelView(
            word, style, lines + notes, text(small, (f"{word} ", f"bold {style}"), doing), sign.ref
        )

    def answer(self, run: AnyCase) -> tuple[str, str]:
        return _answer(run)

    def notes(self, run: AnyCase) -> list[Content]:
        return []


def _answer(run: Case) -> tuple[str, str]:
    life, agent, limit = run.life, run.evidence.agent(Role.EXECUTOR), run.life.quiet_limit
    if life.finished or run.life.dormant:
        return "finished" if life.finished else "dormant", MUTED
    if run.evidence.awaiting_git or life.silence is None:
        return "not known", MUTED
    if agent and life.live and may_be_restarted(agent, run.now):
        return "EXITED", MUTED
    if agent and agent.state is not AgentState.WORKING and not is_overtaken(agent, run):
        return _STATE_WORDS.get(agent.state, agent.state.upper()), agent_style(
            agent
        ) if life.live or agent.state is AgentState.WAITING else MUTED
    if run.files.tasks_unrecorded and life.silence >= limit:  # it may have finished
        return "not known", MUTED
    if not life.live:
        return ("ACTIVE", GOOD) if life.silence < QUIET_AFTER else ("quiet", MUTED)
    return (
        ("ACTIVE", GOOD)
        if life.silence < limit
        else ("OVERDUE", WARN)
        if life.silence < 2 * limit
        else ("STOPPED", BAD)
    )


def _freshness(age: timedelta, limit: timedelta, width: int) -> list[Content]:
    cells = max(5, (width - 2) // 5 * 5)
    marks = cells * 2 // 5, cells * 4 // 5
    overdue, stopped = (
        f"{word} {span(after)}".replace("h00m", "h")
        for word, after in (("overdue", limit), ("stopped", 2 * limit))
    )
    scale = "0".ljust(marks[0] - len("overdue")) + overdue
    scale = f"{scale} ".ljust(marks[1] + 1 - len("stopped")) + stopped
    return [gauge(age / limit / _SPAN, cells, _BANDS, marks), muted(scale)]
