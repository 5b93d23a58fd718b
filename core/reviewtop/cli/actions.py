"""The commands that may write: `gate`, `bootstrap`, `hold`, `release` and `say`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from reviewtop.actions.bootstrap import apply_bootstrap, prepare_bootstrap
from reviewtop.actions.gate import apply_gate, force_gate
from reviewtop.actions.intervene import checked_text, plan_hold, plan_say
from reviewtop.actions.plan import Operator, Planner
from reviewtop.actions.release import plan_release, what_still_blocks
from reviewtop.cli.context import Context
from reviewtop.cli.documents import blocker_json, heartbeat_json, print_document, step_json
from reviewtop.cli.prose import step_lines, warn
from reviewtop.model.errors import WriteError
from reviewtop.model.settings import ROUND_LIMIT
from reviewtop.model.times import iso
from reviewtop.spec.parse.files import CHAT, SIGNALS
from reviewtop.spec.rules.assess import SpecRun


def gate(arguments: Namespace) -> int:
    operator, run = _target(arguments)
    outcome = (apply_gate if arguments.apply else force_gate)(operator, run.path)
    result = outcome.result
    warn(outcome.warnings)
    if arguments.json:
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


def bootstrap(arguments: Namespace) -> int:
    operator, run = _target(arguments)
    prepared = prepare_bootstrap(operator, run.path, arguments.base)
    was_reset, said = False, f"Dry run. {prepared.write}"
    if not arguments.dry_run:
        was_reset, said, warnings = apply_bootstrap(operator, prepared)
        warn(warnings)
    if not arguments.json:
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


def hold(arguments: Namespace) -> int:
    planner = partial(plan_hold, task=arguments.task, reason=_words(arguments))
    return _intervene(arguments, *_target(arguments), planner, (SIGNALS,))


def say(arguments: Namespace) -> int:
    planner = partial(plan_say, task=arguments.task, text=_words(arguments))
    return _intervene(arguments, *_target(arguments), planner, (CHAT,))


def release(arguments: Namespace) -> int:
    operator, run = _target(arguments)
    markers = not arguments.keep_markers
    if markers and run.analysis.loop_gate.markers and not (arguments.yes or arguments.dry_run) and _can_ask():
        markers = _ask("chat.md has lone markers that stop the loop. Change them to [RESOLVED] too?")
    planner = partial(plan_release, task=arguments.task, reason=arguments.reason, markers=markers)
    return _intervene(
        arguments,
        operator,
        run,
        planner,
        (SIGNALS, CHAT),
        lambda released: what_still_blocks(operator.read(run.path), run.around, released),
    )


def _intervene(
    arguments: Namespace,
    operator: Operator,
    run: SpecRun,
    planner: Planner,
    locks: tuple[str, ...],
    afterwards: Callable[[bool], list[str]] = lambda applied: [],
) -> int:
    plan = operator.plan(run.path, planner)
    applied, warnings = bool(plan.preview) and not arguments.dry_run, list(plan.warnings)
    if applied and not arguments.yes:
        print(*plan.preview, *plan.warnings, sep="\n", file=sys.stderr)
        if not _can_ask():
            raise WriteError("Nothing was written: there is no terminal to ask on, so confirm with --yes.")
        if not _ask(f"Write this to {run.name}?"):
            raise WriteError("Nothing was written.")
    elif plan.preview and not arguments.json:
        print(*plan.preview, sep="\n")
    if applied:
        plan, warnings = operator.apply(run.path, planner, locks, None if arguments.yes else plan)
    notes = [] if arguments.dry_run and plan.preview else afterwards(applied)
    warn(warnings)
    if arguments.json:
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


def _words(arguments: Namespace) -> str:
    return checked_text(arguments.reason, f'{arguments.command} needs your words: add --reason "TEXT".')


def _target(arguments: Namespace) -> tuple[Operator, SpecRun]:
    context = Context(arguments)
    return Operator(context.journal, context.clock, context.policy), context.spec_run(arguments.command)


def _can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def _ask(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
