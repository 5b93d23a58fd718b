"""`ack`: a person has seen how a run stands."""

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.documents import print_document
from reviewtop.cli.options import ONE_RUN, command, flag
from reviewtop.live.acknowledgements import acknowledge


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
