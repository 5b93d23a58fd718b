"""`gate` and `bootstrap`, which write only for RalphHarness's reviewer."""

import click

from reviewtop.actions.plan import Operator
from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import DRY_RUN, ONE_RUN, command, flag, together
from reviewtop.cli.output import print_document, warn
from reviewtop.formats.ralph.actions.bootstrap import apply_bootstrap, prepare_bootstrap
from reviewtop.formats.ralph.actions.gate import apply_gate, force_gate
from reviewtop.formats.ralph.case import RalphCase
from reviewtop.formats.ralph.output import heartbeat_json
from reviewtop.formats.ralph.rules.convergence import ROUND_LIMIT
from reviewtop.model.documents import step_json
from reviewtop.model.prose import step_lines
from reviewtop.model.times import iso
from reviewtop.runs.briefing import NO_WRITE, Briefing, brief
from reviewtop.runs.output import blocker_json
from reviewtop.runs.spec_run import SpecRun


@command("gate", "what a review cycle would do now")
@ONE_RUN
@flag("--apply", "make it a real cycle, which counts and may raise a DEADLOCK")
@with_context
def gate(context: Context, as_json: bool, apply: bool) -> int:
    operator, case = _target(context)
    outcome = (apply_gate if apply else force_gate)(operator, case)
    result = outcome.result
    warn(outcome.warnings)
    if as_json:
        print_document(
            {
                "now": iso(outcome.time),
                "name": case.files.location.name,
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
    run, _ = context.one_run()
    if not isinstance(run, SpecRun) or not run.format.name:  # one that stands for a folder has no format
        raise run.refusal("bootstrap")
    case, was_reset, said = run.case, False, NO_WRITE
    if isinstance(case, RalphCase):
        own = prepare_bootstrap(case, base)
        prepared = Briefing(own.mental_model, own.briefing, own.branch, own.git_note)
        said = f"Dry run. Without --dry-run: {own.write}"
        if not dry_run:
            was_reset, said, warnings = apply_bootstrap(Operator(context.journal, context.clock), own)
            warn(warnings)
    else:
        prepared = brief(run, base)
    if not as_json:
        print(prepared.text)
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
            "name": case.files.location.name,
            "mental_model": prepared.mental_model,
            "briefing": prepared.text,
            "cursor_reset": was_reset,
            "write": said,
            "blockers": list(map(blocker_json, case.blockers)),
            "git": git,
            "git_note": prepared.git_note or None,
        }
    )
    return 0


def _target(context: Context) -> tuple[Operator, RalphCase]:
    run, _ = context.one_run()
    if not (isinstance(run, SpecRun) and isinstance(run.case, RalphCase)):
        raise run.refusal(str(click.get_current_context().command.name))
    return Operator(context.journal, context.clock), run.case
