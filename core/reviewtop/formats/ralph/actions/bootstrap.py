"""The reviewer's bootstrap: a briefing, and one write that rewinds its place in the chat."""

import json
from datetime import datetime

from msgspec import Struct

from reviewtop.actions.plan import Operator, Plan
from reviewtop.actions.writes import Replace
from reviewtop.formats.ralph.actions.briefing import briefing, mental_model
from reviewtop.formats.ralph.actions.edits import read_state, rewritten
from reviewtop.formats.ralph.actions.offers import action
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.facts import RalphFacts
from reviewtop.formats.ralph.parse.files import STATE
from reviewtop.formats.ralph.parse.harnesses import RALPHHARNESS
from reviewtop.formats.ralph.parse.progress import parse_progress
from reviewtop.formats.ralph.rules.blockers import SpecBlocker
from reviewtop.io.files import read_optional
from reviewtop.io.git import NO_REPOSITORY, GitUnavailable, find_repository
from reviewtop.io.lines import SourceFiles
from reviewtop.model.commits import Branch
from reviewtop.model.decisions import Decision
from reviewtop.model.errors import WriteError
from reviewtop.runs.briefing import NO_WRITE

CURSOR = "chat.reviewer.lastReadLine"


class Bootstrap(Struct, frozen=True):
    case: RalphCase
    mental_model: str
    briefing: str
    blockers: tuple[SpecBlocker, ...]
    branch: Branch | None
    git_note: str
    write: str  # the one write, or why there is none
    can_reset: bool


class _Reset(Struct, frozen=True):
    possible: bool
    description: str
    write: Replace | None = None


def prepare_bootstrap(case: RalphCase, base: str | None = None) -> Bootstrap:
    folder, branch, git_note = case.files.folder, None, NO_REPOSITORY
    if repository := find_repository(folder):
        try:
            branch, git_note = repository.branch(base), ""
        except GitUnavailable as error:
            git_note = f"git unavailable: {error}"
    model = mental_model(case, branch, git_note)
    task_body = SourceFiles().body(case.current.ref) if case.current else ""
    text, reset = briefing(case, model, branch, git_note, _goal(case), task_body), _reset(case)
    return Bootstrap(case, model, text, case.blockers, branch, git_note, reset.description, reset.possible)


def apply_bootstrap(operator: Operator, bootstrap: Bootstrap) -> tuple[bool, str, list[str]]:
    """Whether the cursor is now 0, a sentence that says so, and any warnings."""

    def planner(_: RalphFacts, now: datetime) -> Plan:
        reset = _reset(bootstrap.case)
        summary = f"{CURSOR} is now 0." if reset.possible else reset.description
        entry = Decision(
            "bootstrap", now, "reset" if reset.possible else "briefed", summary, detail=bootstrap.briefing
        )
        return Plan(entry, (reset.write,) if reset.write else ())

    # RalphHarness replaces the state without a lock, so this relies on noticing a change and retrying.
    plan, warnings = operator.apply(action(bootstrap.case, planner))
    return plan.entry.outcome == "reset", plan.entry.summary, warnings


def _goal(case: RalphCase) -> str:
    """The fullest section of that name, since the progress notes often give only a title."""
    planned = (
        parse_progress(read_optional(case.files.folder / name, case.evidence.place.project), name)
        for name in ("requirements.md", "spec.md")
    )
    return max(
        (" ".join(note.text for note in notes.goal) for notes in (case.files.progress, *planned)), key=len
    )


def _reset(case: RalphCase) -> _Reset:
    folder = case.files.folder
    try:
        was, state = read_state(folder / STATE)
    except WriteError as error:
        return _Reset(False, f"Nothing to write: {error}.")
    if case.harness.known is not RALPHHARNESS:
        return _Reset(False, NO_WRITE)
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
    description = f"Set {CURSOR} to 0 in {STATE} (now {'unset' if before == 'null' else before[:20]})."
    return _Reset(True, description, rewritten(folder / STATE, was, state))
