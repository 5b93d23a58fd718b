"""The commands that may write: `gate`, `bootstrap`, `hold`, `release` and `say`."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import click

from reviewtop.actions.plan import Operator, Planner
from reviewtop.actions.writes import require_locks
from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import DRY_RUN, ONE_RUN, command, flag, together
from reviewtop.formats.ralph.actions.bootstrap import apply_bootstrap, prepare_bootstrap
from reviewtop.formats.ralph.actions.gate import apply_gate, force_gate
from reviewtop.formats.ralph.actions.intervene import checked_text, locks_for, plan_hold, plan_say
from reviewtop.formats.ralph.actions.release import plan_release, what_still_blocks
from reviewtop.formats.ralph.parse.files import CHAT_LOCK, SIGNALS_LOCK, STATE_LOCK
from reviewtop.model.documents import blocker_json, heartbeat_json, print_document, step_json
from reviewtop.model.errors import UsageError, WriteError
from reviewtop.model.prose import step_lines, warn
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.text import some
from reviewtop.model.times import iso
from reviewtop.runs.case import SpecRun
from reviewtop.watch.acknowledgements import acknowledge

_INTERVENING = together(
    ONE_RUN,
    click.option(
        "--task", metavar="ID", help="a task id, or all (default: the current task; for release, all)"
    ),
    click.option("--reason", default="", metavar="TEXT", help="your words, as the agents will read them"),
    DRY_RUN,
    flag("--yes", "do not ask for confirmation"),
)


class _Manner(NamedTuple):
    as_json: bool
    dry_run: bool
    yes: bool


@command("gate", "what a review cycle would do now")
@ONE_RUN
@flag("--apply", "make it a real cycle, which counts and may raise a DEADLOCK")
@with_context
def gate(context: Context, as_json: bool, apply: bool) -> int:
    operator, run = _target(context)
    outcome = (apply_gate if apply else force_gate)(operator, run)
    result = outcome.result
    warn(outcome.warnings)
    if as_json:
        print_document(
            {
                "now": iso(outcome.time),
                "name": run.name,
                "decision": result.decision,
                "applied": outcome.applied,
                "rounds": result.rounds,
                "limit": ROUND_LIMIT,
                "task": result.task,
                "summary": result.summary,
                "wrote_deadlock": outcome.applied and result.deadlock_reason is not None,
                "heartbeat": heartbeat_json(result.heartbeat, outcome.time),
                "log": result.log,
                "steps": list(map(step_json, result.steps)),
            }
        )
        return 0
    print(
        f"{result.heading(outcome.applied)}: {result.summary}",
        *filter(None, [result.log]),
        "",
        *step_lines(result.steps),
        sep="\n",
    )
    if not outcome.applied:
        print("\nNothing was counted or written; --apply makes this a real cycle.")
    elif outcome.preview:
        print("\nDone:", *outcome.preview, sep="\n")
    return 0


@command("bootstrap", "brief a reviewer, and rewind its place in the chat")
@together(ONE_RUN, DRY_RUN)
@click.option(
    "--base", metavar="REV", help="measure from the merge base with REV (default: the default branch)"
)
@with_context
def bootstrap(context: Context, as_json: bool, dry_run: bool, base: str | None) -> int:
    operator, run = _target(context)
    prepared = prepare_bootstrap(operator, run, base)
    was_reset, said = False, f"Dry run. Without --dry-run: {prepared.write}"
    if not dry_run:
        was_reset, said, warnings = apply_bootstrap(operator, prepared)
        warn(warnings)
    if not as_json:
        print(prepared.briefing)
        warn([said])  # not on standard output, which is for pasting
        return 0
    branch = prepared.branch
    git = branch and {
        "branch": branch.name,
        "base": branch.base,
        "commits": len(branch.commits) if branch.base else None,
        "files_changed": len(branch.changes) if branch.base else None,
        "note": branch.note or None,
    }
    print_document(
        {
            "name": run.name,
            "mental_model": prepared.mental_model,
            "briefing": prepared.briefing,
            "cursor_reset": was_reset,
            "write": said,
            "blockers": list(map(blocker_json, prepared.blockers)),
            "git": git,
            "git_note": prepared.git_note or None,
        }
    )
    return 0


@command("hold", "stop the loop at its next pause")
@_INTERVENING
@with_context
def hold(context: Context, task: str | None, reason: str, as_json: bool, dry_run: bool, yes: bool) -> int:
    words, (operator, run) = _words(reason), _target(context)
    planner = partial(plan_hold, run=run, task=task, reason=words)
    return _intervene(_Manner(as_json, dry_run, yes), operator, run, planner, (SIGNALS_LOCK, STATE_LOCK))


@command("say", "write to the agents, where they will read it")
@_INTERVENING
@with_context
def say(context: Context, task: str | None, reason: str, as_json: bool, dry_run: bool, yes: bool) -> int:
    words, (operator, run) = _words(reason), _target(context)
    planner = partial(plan_say, run=run, task=task, text=words)
    return _intervene(_Manner(as_json, dry_run, yes), operator, run, planner, (CHAT_LOCK,))


@command("release", "lift holds, so that the loop can go on")
@_INTERVENING
@flag("--keep-markers", "leave lone markers such as [HOLD] in chat.md")
@with_context
def release(
    context: Context,
    task: str | None,
    reason: str,
    as_json: bool,
    dry_run: bool,
    yes: bool,
    keep_markers: bool,
) -> int:
    operator, run = _target(context)
    markers = not keep_markers
    if markers and run.analysis.loop_gate.markers and not (yes or dry_run) and _can_ask():
        lines = some([f"{m.ref.excerpt} at {m.ref.label}" for m in run.analysis.loop_gate.markers], 3)
        markers = _ask(f"The loop stops for these lone markers: {lines}. Change them to [RESOLVED] too?")
    planner = partial(plan_release, run=run, task=task, reason=reason, markers=markers)
    return _intervene(
        _Manner(as_json, dry_run, yes),
        operator,
        run,
        planner,
        (SIGNALS_LOCK, CHAT_LOCK, STATE_LOCK),
        lambda released: what_still_blocks(operator.read(run), run, released),
    )


def _intervene(
    manner: _Manner,
    operator: Operator,
    run: SpecRun,
    planner: Planner,
    locks: tuple[str, ...],
    afterwards: Callable[[bool], list[str]] = lambda applied: [],
) -> int:
    as_json, dry_run, yes = manner
    if not dry_run:
        require_locks()
    plan = operator.plan(run, planner)
    applied, warnings = bool(plan.preview) and not dry_run, list(plan.warnings)
    if applied and not yes:
        print(*plan.preview, *plan.warnings, sep="\n", file=sys.stderr)
        if not _can_ask():
            raise WriteError("Nothing was written: there is no terminal to ask on, so confirm with --yes.")
        if not _ask(f"Write this to {run.name}?"):
            raise WriteError("Nothing was written.")
    elif plan.preview and not as_json:
        print(*plan.preview, sep="\n")
    if applied:
        plan, warnings = operator.apply(run, planner, locks_for(run, *locks), None if yes else plan)
    notes = [] if dry_run and plan.preview else afterwards(applied)
    warn(warnings)
    if as_json:
        print_document(
            {
                "name": run.name,
                "applied": applied,
                "summary": plan.entry.summary,
                "writes": plan.preview,
                "notes": notes,
            }
        )
    else:
        print(
            "Dry run: nothing was written." if plan.preview and not applied else plan.entry.summary,
            *notes,
            sep="\n",
        )
    return 0


def _words(reason: str) -> str:
    ctx = click.get_current_context()
    if (path := ctx.params["path"]) and not reason and not os.path.lexists(os.path.expanduser(path)):
        ctx.fail(f"{path} does not exist; your words go after --reason")
    return checked_text(reason, f'{ctx.command.name} needs your words: add --reason "TEXT".')


def _target(context: Context) -> tuple[Operator, SpecRun]:
    run, _ = context.one_run()
    if not isinstance(run, SpecRun):
        name = click.get_current_context().command.name
        raise UsageError(
            f"{name} is for spec runs: {run.name} is a CCB chain, whose state reviewtop never writes."
        )
    return Operator(context.journal, context.clock, context.settings), run


def _can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def _ask(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@command("ack", "acknowledge a run until something about it changes")
@ONE_RUN
@flag("--undo", "take the acknowledgement back")
@with_context
def ack(context: Context, as_json: bool, undo: bool) -> int:
    run, _ = context.one_run()
    marks = context.workspace.marks
    marks.later = lambda write: write(context.journal)  # so that a failure is this command's
    acknowledge(marks, run, undo)
    if as_json:
        print_document({"name": run.name, "acknowledged": not undo, "attention": run.verdict.attention.value})
    elif undo:
        print(f"{run.name} is no longer acknowledged.")
    else:
        print(
            f"Acknowledged until it changes: {run.name}, "
            f"{run.verdict.attention.label}. {run.verdict.headline}"
        )
    return 0
