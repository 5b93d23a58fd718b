"""What a person does to a run: `hold`, `say`, `release`, `reopen` and `ack`."""

import os
import sys

import click

from reviewtop.actions.plan import Action, Offer, Operator, checked_text
from reviewtop.actions.writes import require_locks
from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import DRY_RUN, ONE_RUN, command, flag, together
from reviewtop.cli.output import print_document, warn
from reviewtop.model.addresses import parse_address
from reviewtop.model.errors import WriteError
from reviewtop.model.verdict import OVER_OBJECTION
from reviewtop.runs.detail import Detail
from reviewtop.watch.acknowledgements import acknowledge

_WRITING = together(
    click.option("--reason", default="", metavar="TEXT", help="your words, as the agents will read them"),
    DRY_RUN,
    flag("--yes", "do not ask for confirmation"),
)
_INTERVENING = together(
    ONE_RUN,
    click.option(
        "--task", metavar="ID", help="a task id, or all (default: the current task; for release, all)"
    ),
    _WRITING,
)


@command("hold", "stop the loop at its next pause")
@_INTERVENING
@with_context
def hold(context: Context, task: str | None, reason: str, as_json: bool, dry_run: bool, yes: bool) -> int:
    words, (run, offer) = _words(reason), _offered(context)
    return _intervene(context, run, offer.prepare(task, words), as_json, dry_run, yes)


@command("say", "write to the agents, where they will read it")
@_INTERVENING
@with_context
def say(context: Context, task: str | None, reason: str, as_json: bool, dry_run: bool, yes: bool) -> int:
    words, (run, offer) = _words(reason), _offered(context)
    return _intervene(context, run, offer.prepare(task, words), as_json, dry_run, yes)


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
    run, offer = _offered(context)
    asks = offer.question and not (yes or dry_run or keep_markers) and _can_ask()
    if offer.lesser and (keep_markers or (asks and not _ask(offer.question))):
        offer = offer.lesser
    return _intervene(context, run, offer.prepare(task, reason), as_json, dry_run, yes)


@command("reopen", "send a task back, with your reason")
@together(
    ONE_RUN,
    click.option("--task", metavar="ID", help="a task id (default: the only one that fails)"),
    _WRITING,
)
@with_context
def reopen(context: Context, task: str | None, reason: str, as_json: bool, dry_run: bool, yes: bool) -> int:
    words, (run, offer) = _words(reason), _offered(context)
    return _intervene(context, run, offer.prepare(task, words), as_json, dry_run, yes)


def _offered(context: Context) -> tuple[Detail, Offer]:
    run, name = context.one_run()[0], str(click.get_current_context().command.name)
    if offer := next((offer for offer in run.offers() if offer.command == name), None):
        return run, offer
    raise run.refusal(name)


def _intervene(context: Context, run: Detail, action: Action, as_json: bool, dry_run: bool, yes: bool) -> int:
    if not dry_run:
        require_locks()
    operator = Operator(context.journal, context.clock)
    plan = operator.plan(action)
    applied, warnings = bool(plan.preview) and not dry_run, list(plan.warnings)
    if applied and not yes:
        print(*plan.preview, *plan.warnings, sep="\n", file=sys.stderr)
        if not _can_ask():
            raise WriteError("Nothing was written: there is no terminal to ask on, so confirm with --yes.")
        there = f" on {context.served.host}" if context.served else ""
        if not _ask(f"Write this to {run.name}{there}?"):
            raise WriteError("Nothing was written.")
    elif plan.preview and not as_json:
        print(*plan.preview, sep="\n")
    if applied:
        plan, warnings = operator.apply(action, None if yes else plan)
    notes = [] if dry_run and plan.preview else operator.afterwards(action, applied)
    warn(warnings)
    if as_json:
        said = {"name": run.name, "applied": applied, "summary": plan.entry.summary}
        print_document({**said, "writes": plan.preview, "notes": notes})
    else:
        print(
            "Dry run: nothing was written." if plan.preview and not applied else plan.entry.summary,
            *notes,
            sep="\n",
        )
    return 0


def _words(reason: str) -> str:
    ctx = click.get_current_context()
    path = ctx.params["path"]
    if path and not reason and not os.path.lexists(os.path.expanduser(path)) and not parse_address(path):
        ctx.fail(f"{path} does not exist; your words go after --reason")
    return checked_text(reason, f'{ctx.command.name} needs your words: add --reason "TEXT".')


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
    acknowledge(marks, run.summary, undo)
    if as_json:
        print_document({"name": run.name, "acknowledged": not undo, "attention": run.verdict.attention.value})
    elif undo:
        print(f"{run.name} is no longer acknowledged.")
    elif run.verdict.cause == OVER_OBJECTION:
        print(f"Accepted as it is, and so done: {run.name}. {run.verdict.headline}")
    else:
        print(
            f"Acknowledged until it changes: {run.name}, "
            f"{run.verdict.attention.label}. {run.verdict.headline}"
        )
    return 0
