"""`report`: a Markdown account of a run, fit to paste into a pull request."""

from reviewtop.cli.context import Context, with_context
from reviewtop.cli.markdown import cited, code
from reviewtop.cli.options import JUDGING, NOW, PATH, RUN, SINCE, command, together
from reviewtop.cli.output import output_of
from reviewtop.cli.prose import Sections
from reviewtop.model.times import iso


@command("report", "a Markdown account, for a pull request")
@together(PATH, RUN, NOW, SINCE, JUDGING)
@with_context
def report(context: Context) -> int:
    history, start = context.history(), context.since
    run, verdict, output = history.run, history.run.verdict, output_of(history.run)
    next_step = [f"- Next: {code(verdict.next_step)}"] if verdict.calls_for_action else []
    sections: Sections = {
        "Outcome": [
            f"**{verdict.attention.label}**: {code(verdict.headline)}\n",
            f"- Progress: {run.extent or 'no tasks'}",
            *output.outcome(history, start),
        ],
        "What needs a person": [*next_step, *output.blockers()],
        **output.story(history, start),
        "Findings": [
            f"- **{f.severity}** `{f.code}`: {code(f.message)}{cited(f.ref)}\n  - Fix: {code(f.fix)}"
            for f in run.findings
        ],
    }
    period = f"from {iso(start)} to {iso(history.time)}" if start else f"up to {iso(history.time)}"
    print(f"# Run report: {code(run.name)}\n")
    print(f"Covers the run {period}. Rounds and deferrals are derived from the files.")
    for title, lines in sections.items():
        print(f"\n## {title}\n", "\n".join(lines) or "None.", sep="\n")
    return 0
