"""The reviewer's bootstrap: a briefing, and one write that rewinds its place in the chat."""

import json
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from reviewtop.actions.plan import Operator, Plan
from reviewtop.actions.writes import Replace, read_for_edit
from reviewtop.io.files import Unreadable, decode
from reviewtop.io.git import NO_REPOSITORY, Branch, GitUnavailable, find_repository
from reviewtop.model.decisions import Decision
from reviewtop.model.errors import WriteError
from reviewtop.spec.parse.files import STATE
from reviewtop.spec.parse.state import decode_state
from reviewtop.spec.rules.analysis import Analysis
from reviewtop.spec.rules.blockers import Blocker
from reviewtop.spec.rules.briefing import briefing, mental_model

CURSOR = "chat.reviewer.lastReadLine"


class Bootstrap(Struct, frozen=True):
    folder: Path
    mental_model: str
    briefing: str
    blockers: tuple[Blocker, ...]
    branch: Branch | None
    git_note: str
    write: str  # the one write, or why there is none


class _Reset(Struct, frozen=True):
    possible: bool
    description: str
    write: Replace | None = None


def prepare_bootstrap(operator: Operator, folder: Path, base: str | None = None) -> Bootstrap:
    branch, git_note = None, NO_REPOSITORY
    if repository := find_repository(folder):
        try:
            branch, git_note = repository.branch(base), ""
        except GitUnavailable as error:
            git_note = f"git unavailable: {error}"
    analysis = operator.read(folder)
    model = mental_model(analysis, branch, git_note, operator.clock())
    text, reset = briefing(analysis, model, branch, git_note), _reset(folder)
    return Bootstrap(folder, model, text, analysis.blockers, branch, git_note, reset.description)


def apply_bootstrap(operator: Operator, bootstrap: Bootstrap) -> tuple[bool, str, list[str]]:
    """Whether the cursor is now 0, a sentence that says so, and any warnings."""

    def planner(_: Analysis, now: datetime) -> Plan:
        reset = _reset(bootstrap.folder)
        summary = f"{CURSOR} is now 0." if reset.possible else reset.description
        entry = Decision(
            "bootstrap", now, "reset" if reset.possible else "briefed", summary, detail=bootstrap.briefing
        )
        return Plan(entry, (reset.write,) if reset.write else ())

    # The harness replaces the state without a lock, so this relies on noticing a change and retrying.
    plan, warnings = operator.apply(bootstrap.folder, planner, locks=())
    return plan.entry.outcome == "reset", plan.entry.summary, warnings


def _reset(folder: Path) -> _Reset:
    try:
        was, data = read_for_edit(folder / STATE)
        if was is None:
            return _Reset(False, f"Nothing to write: there is no {STATE}, and none is created.")
        state = decode_state(decode(data), STATE)
    except (Unreadable, WriteError):
        return _Reset(False, f"Nothing to write: {STATE} cannot be read as JSON, and is left alone.")
    reviewer = state
    for name in ("chat", "reviewer"):
        if reviewer.get(name) is None:
            reviewer[name] = {}
        reviewer = reviewer[name]
        if not isinstance(reviewer, dict):
            return _Reset(
                False, f"Nothing to write: `{name}` in {STATE} is not an object, and is left alone."
            )
    before = json.dumps(reviewer.get("lastReadLine"))
    if before == "0":
        return _Reset(True, f"Nothing to write: {CURSOR} is already 0.")
    reviewer["lastReadLine"] = 0
    # Bytes that are not UTF-8 were replaced on reading, and writing that back would lose them.
    if "\ufffd" in decode(data) and "\ufffd".encode() not in data:
        return _Reset(False, f"Nothing to write: {STATE} is not UTF-8, and is left alone.")
    edited = (json.dumps(state, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    description = f"Set {CURSOR} to 0 in {STATE} (now {'unset' if before == 'null' else before[:20]})."
    return _Reset(True, description, Replace(folder / STATE, was, edited))
