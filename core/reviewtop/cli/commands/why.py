"""`why`: one run's reasoning."""

import click

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.options import AT, ONE_RUN, command, together
from reviewtop.cli.output import dispute_json, dispute_lines, print_document, run_json, shown_time
from reviewtop.model.documents import step_json
from reviewtop.model.prose import Sections, finding_lines, step_lines
from reviewtop.model.times import iso
from reviewtop.watch.acknowledgements import acknowledged


@command("why", "one run's reasoning, with the evidence")
@together(ONE_RUN, AT)
@click.option("--task", metavar="ID", help="that task's dispute: objections, replies, commits, whose move")
@with_context
def why(context: Context, as_json: bool, task: str | None) -> int:
    run, now = context.one_run(with_history=task is not None)
    dispute = None if task is None else run.dispute(context.history_of(run, now), task)
    verdict, output = run.verdict, run.output()
    if as_json:
        print_document(
            {"now": iso(now), "replay": context.at is not None}
            | run_json(run, now, bool(acknowledged(context.workspace.marks, [run.summary])))
            | {"steps": list(map(step_json, verdict.steps))}
            | output.reasoning_json()
            | {"would_change": verdict.would_change, "not_known": verdict.not_known}
            | ({"task": dispute_json(dispute)} if dispute else {})
        )
        return 0
    replay = f"REPLAY as of {shown_time(now)}: " if context.at else ""
    if dispute:
        print(replay + "\n".join(dispute_lines(dispute)))
        return 0
    answer = f"{replay}{run.name} is {verdict.attention.label}. {verdict.headline}"
    sections: Sections = {
        answer: [f"Next: {verdict.next_step}", "", *step_lines(verdict.steps)],
        **output.reasoning(),
        "Findings": [line for finding in run.findings for line in finding_lines(finding)],
        "What would change this": [f"  {line}" for line in verdict.would_change],
        "Not known": [f"  {line}" for line in verdict.not_known],
    }
    print("\n\n".join(f"{title}\n{body}" for title, lines in sections.items() if (body := "\n".join(lines))))
    return 0
