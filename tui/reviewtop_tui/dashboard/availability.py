"""When a key is off, and when it would work but have nothing to do. Only the rest are offered."""

from typing import NamedTuple

from reviewtop.actions.jump import NO_AGENT
from reviewtop.model.verdict import OVER_OBJECTION, Attention
from reviewtop.runs.detail import Detail
from reviewtop.runs.spec_run import SpecRun
from reviewtop_tui.dashboard.hosts import is_in_sight, remote_refusal
from reviewtop_tui.dialogs.ralph import ralph_case
from reviewtop_tui.keymap import Keymap
from reviewtop_tui.keys import Key

READ_ONLY = "Read-only: this key writes, so it is off."
_FOR_A_REVIEWER = {
    "bootstrap": "The bootstrap",
    "gate": "The heartbeat gate",
    "apply_gate": "The heartbeat gate",
}
_WRITING = ("signal", "reopen", "apply_gate")
_ON_THE_LIVE_RUN = (*_FOR_A_REVIEWER, *_WRITING, "acknowledge", "go_to_agent", "digest", "audit")
_ON_A_RUN = (
    *_ON_THE_LIVE_RUN,
    "why",
    "dispute",
    "decisions",
    "replay",
    "edit",
    "zoom",
    "open",
    "panel",
    "jump",
)


class Situation(NamedTuple):
    run: Detail | None
    task: str  # the selected one, if any
    replaying: bool
    read_only: bool
    acknowledged: bool
    idle: frozenset[str]  # the actions for which the screen has nothing, such as `fold` with no run to fold


def refusal(action: str, now: Situation) -> str:
    """Why a key does not work just now; empty if it does."""
    run, action = now.run, action.partition("(")[0]
    if run and run.summary.host and (why := remote_refusal(run.summary, action)):
        return why
    if action not in _ON_A_RUN:
        return ""
    if now.replaying and action in _ON_THE_LIVE_RUN:
        return "Actions are off in replay. Esc returns to live."
    if not run:
        return "There is no run to act on."
    if action == "go_to_agent" and not run.summary.agents:
        return NO_AGENT
    if action == "dispute" and not (now.task or run.subject):
        return "No task is open or in dispute."
    if action == "audit" and not _has_work_to_audit(run):
        return f"{run.name} has no tasks to audit."
    if action == "bootstrap" and isinstance(run, SpecRun):
        return ""
    if action in _FOR_A_REVIEWER and not ralph_case(run):
        return str(run.refusal(_FOR_A_REVIEWER[action]))
    if action == "signal" and not run.offers():
        return str(run.refusal("A signal"))
    if action == "reopen" and not any(offer.command == action for offer in run.offers()):
        return str(run.refusal("Reopening"))
    return READ_ONLY if action in _WRITING and now.read_only else ""


def is_of_use(action: str, now: Situation) -> bool:
    run, action = now.run, action.partition("(")[0]
    if refusal(action, now) or action in now.idle:
        return False
    if not run:
        return True
    case, summary = ralph_case(run), run.summary
    if action == "go_to_agent":
        return any(agent.pane for agent in summary.agents)
    if action == "acknowledge":
        is_calm = summary.conclusion.attention in (Attention.WORKING, Attention.IDLE, Attention.DONE)
        return now.acknowledged or not is_calm or (summary.is_done and bool(summary.doubts))
    if action == "reopen":
        return _can_be_sent_back(run, now.task)
    if action in ("gate", "apply_gate") and case:
        return not case.life.finished and bool(case.facts.convergence.issues)
    if action == "bootstrap" and isinstance(run, SpecRun):
        return not run.case.life.finished and bool(run.case.facts.tasks.total)
    return not summary.is_done if action == "signal" else True


def label(action: str, now: Situation) -> str:
    """What a key is called on this run, if not by its usual name."""
    if action == "open" and now.run and is_in_sight(now.run.summary):
        return f"Open on {now.run.summary.host}"
    if action == "acknowledge" and now.run:
        return "Take back" if now.acknowledged else "Accept as it is" if is_finished(now.run) else ""
    return ""


def offered(keymap: Keymap, now: Situation) -> list[Key]:
    """On the dashboard. Enter is worth a place, the first, only where it has a name of its own."""
    keys = []
    for key in (key for key in keymap.in_scope("run", "main", "replay") if is_of_use(key.action, now)):
        named = label(key.action, now)
        keys.append(key._replace(label=named, rank=key.rank or 1) if named else key)
    return sorted(keys, key=lambda key: not (key.action == "open" and key.rank))


def is_finished(run: Detail) -> bool:
    return run.summary.is_done or run.verdict.cause == OVER_OBJECTION


def _has_work_to_audit(run: Detail) -> bool:
    return bool(run.summary.extent) and not run.summary.stands_in


def _can_be_sent_back(run: Detail, name: str) -> bool:
    if not (case := ralph_case(run)) or case.why_no_loop:
        return False
    tasks = (task for task in case.facts.tasks.tasks if name in ("", task.name))
    return any(task.done for task in tasks) or any(task.name == name for task in case.skipped)
